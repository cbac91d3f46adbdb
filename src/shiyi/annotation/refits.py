"""Saving the quick refit, without ever replacing a model that came from elsewhere."""

import hashlib
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from shiyi.core.errors import ShiyiError
from shiyi.io.atomic import atomic_output
from shiyi.runtime.folder import check_destination, save_model
from shiyi.runtime.manifest import MANIFEST
from shiyi.runtime.pipeline import Pipeline

MODEL = "model"
_RECEIPT = ".refits"
"""Lists the checksum of each manifest that was saved here. A manifest covers the weights."""


def refit_path(folder: Path) -> Path:
    """Return where the refit is or will be: at `model`, unless something else has that name."""
    names = chain([MODEL, "quick-model"], (f"quick-model-{number}" for number in count(2)))
    return next(folder / name for name in names if _is_replaceable(folder / name))


def save_refit(model: Pipeline, folder: Path) -> None:
    path = refit_path(folder)
    with suppress(_TakenError), atomic_output(path, overwrite=True) as draft:
        save_model(model, draft, overwrite=False)
        # Listed before it is in place, so that a kill cannot leave a refit that is not listed.
        with (folder / _RECEIPT).open("a", encoding="ascii") as receipt:
            receipt.write(f"{_checksum(draft)}\n")
        if not _is_replaceable(path):
            raise _TakenError
    if refit_path(folder) != path:
        save_refit(model, folder)


class _TakenError(Exception):
    """Another model arrived at the refit's path while that was being written."""


def _is_replaceable(path: Path) -> bool:
    if not (path.exists() or path.is_symlink()):
        return True
    with suppress(OSError, ShiyiError):
        check_destination(path, overwrite=True)  # It fails if a person has added a file.
        return _checksum(path).encode() in (path.parent / _RECEIPT).read_bytes()
    return False


def _checksum(model: Path) -> str:
    return hashlib.sha256((model / MANIFEST).read_bytes()).hexdigest()
