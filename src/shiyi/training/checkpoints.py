"""The state of an unfinished run, kept beside the model that it is to become."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import safetensors
import torch
from torch import Tensor

from shiyi.core.errors import ShiyiError, explaining_os_errors
from shiyi.io.atomic import StrPath, atomic_output
from shiyi.io.cache import PRIVATE_FOLDER
from shiyi.io.terminal import tell
from shiyi.runtime.files import write_arrays
from shiyi.runtime.folder import load_model
from shiyi.runtime.pipeline import Pipeline
from shiyi.runtime.privacy import shareable_record

Tensors = dict[str, Tensor]

_PATTERN = "*.checkpoint"
_IDENTITY = "run.json"
_RESULT = "result.json"
_DRAFTS = ".*tmp*"  # What a kill leaves of a write.
_START_AGAIN = "pass --overwrite without --resume to start again"


class Checkpoints:
    """A file for each stage of a run, in `MODEL.unfinished`. Without an output, nothing is kept."""

    def __init__(
        self, output: StrPath | None = None, *, resume: bool = False, overwrite: bool = False
    ) -> None:
        self._folder = None if output is None else Path(f"{Path(output).resolve()}.unfinished")
        self._resume = resume
        if self._folder is None:
            if resume:
                raise ShiyiError("resume needs the output of the run that is to go on")
        elif self.exist and not (resume or overwrite):
            raise ShiyiError(
                "an unfinished run is here; pass --resume to go on, or --overwrite to start again",
                path=self._folder,
            )

    @property
    def exist(self) -> bool:
        return self._folder is not None and any(self._folder.glob(_PATTERN))

    @contextmanager
    def keeping(self, identity: dict[str, Any]) -> Iterator[None]:
        """Hold the checkpoints of a run until it has ended well."""
        self._begin(identity)
        try:
            yield
        except BaseException as error:
            if not self.exist:
                self.clear()
            if isinstance(error, KeyboardInterrupt) and self._folder is not None:
                tell("Interrupted. To go on, repeat the command with --resume.")
            raise
        self.clear()

    def expect(self, model: Pipeline) -> None:
        """Note the model that is about to be saved, in case a kill comes just after that."""
        self._write(_RESULT, shareable_record(model.record))

    def wrote(self, output: StrPath) -> bool:
        """Tell whether the run that is being resumed got as far as saving the model here."""
        with suppress(OSError, ValueError):
            if self._resume and self._folder is not None:
                expected: dict[str, Any] = json.loads((self._folder / _RESULT).read_bytes())
                return load_model(output).record == expected
        return False

    def _begin(self, identity: dict[str, Any]) -> None:
        """Take over the unfinished run, if `identity` is the same, or else start a new one.

        Writing the identity also proves, before any time is spent, that the output can be written.
        """
        if self._folder is None:
            return
        if self._resume and self.exist:
            self._check_same_run(self._folder / _IDENTITY, json.loads(json.dumps(identity)))
            return
        if self._resume:
            tell("No checkpoint was saved, so training starts from the beginning.")
        self.clear()
        with explaining_os_errors("cannot write here", self._folder):
            self._folder.mkdir(PRIVATE_FOLDER, exist_ok=True)
        self._write(_IDENTITY, identity)

    def _write(self, name: str, value: object) -> None:
        if self._folder is not None:
            with atomic_output(self._folder / name, overwrite=True) as draft:
                draft.write_text(json.dumps(value, indent=2))

    def save(self, stage: str, tensors: Tensors, state: object) -> None:
        if self._folder is not None:
            arrays = {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}
            with atomic_output(self._folder / f"{stage}.checkpoint", overwrite=True) as draft:
                write_arrays(arrays, draft, {"state": json.dumps(state)})

    def load(self, stage: str) -> tuple[Tensors, Any] | None:
        if self._folder is None or not (file := self._folder / f"{stage}.checkpoint").exists():
            return None
        with _expecting_sound(file), safetensors.safe_open(file, "numpy") as stored:
            names = stored.keys()
            tensors = {name: torch.from_numpy(stored.get_tensor(name)) for name in names}
            return tensors, json.loads(stored.metadata()["state"])

    def clear(self) -> None:
        """Delete this class's own files, and the folder if that empties it."""
        if self._folder is not None and self._folder.is_dir():
            for pattern in _PATTERN, _IDENTITY, _DRAFTS, _RESULT:
                for file in self._folder.glob(pattern):
                    if file.is_dir():
                        shutil.rmtree(file)
                    else:
                        file.unlink()
            with suppress(OSError):
                self._folder.rmdir()

    def _check_same_run(self, file: Path, identity: dict[str, Any]) -> None:
        with _expecting_sound(file):
            stored = json.loads(file.read_bytes())
        if changed := [key for key, value in identity.items() if stored.get(key) != value]:
            raise ShiyiError(
                f"the unfinished run differs from this one in: {', '.join(changed)}; repeat its "
                f"command, or {_START_AGAIN}",
                path=self._folder,
            )


@contextmanager
def _expecting_sound(file: Path) -> Iterator[None]:
    try:
        yield
    except (safetensors.SafetensorError, OSError, ValueError) as error:
        raise ShiyiError(f"the checkpoint is damaged; {_START_AGAIN}", path=file) from error
