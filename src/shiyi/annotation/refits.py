"""Saving the model that `annotate` trains, without overwriting any other model."""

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
_CHECKSUMS = ".refits"  # Has the manifest checksum of each model that `annotate` saved.


def refit_path(folder: Path) -> Path:
    """Return `folder`/model, or `folder`/quick-model if saving would overwrite a user's model."""
    names = chain([MODEL, "quick-model"], (f"quick-model-{number}" for number in count(2)))
    return next(folder / name for name in names if _is_replaceable(folder / name))


def save_refit(model: Pipeline, folder: Path) -> None:
    path = refit_path(folder)
    with suppress(_TakenError), atomic_output(path, overwrite=True) as draft:
        save_model(model, draft, overwrite=False)
        # Record the checksum first, so that a crash cannot leave an unrecorded model.
        with (folder / _CHECKSUMS).open("a", encoding="ascii") as checksums:
            checksums.write(f"{_checksum(draft)}\n")
        if not _is_replaceable(path):
            raise _TakenError
    if refit_path(folder) != path:
        save_refit(model, folder)


class _TakenError(Exception):
    """Raised if another model appears at the destination path while a model is being saved."""


def _is_replaceable(path: Path) -> bool:
    if not (path.exists() or path.is_symlink()):
        return True
    with suppress(OSError, ShiyiError):
        check_destination(path, overwrite=True)  # It fails if a person has added a file.
        return _checksum(path).encode() in (path.parent / _CHECKSUMS).read_bytes()
    return False


def _checksum(model: Path) -> str:
    return hashlib.sha256((model / MANIFEST).read_bytes()).hexdigest()
