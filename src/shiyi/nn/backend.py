"""The PyTorch backend, which runs a `Tagger` for prediction."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from copy import deepcopy
from math import inf
from typing import Any
from weakref import WeakSet

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from shiyi.config.architecture import Architecture
from shiyi.core.errors import ShiyiError
from shiyi.features.windows import Arrays, Window, collate
from shiyi.io.atomic import StrPath
from shiyi.nn.backbone import Backbone
from shiyi.nn.devices import choose_device, seeded
from shiyi.nn.tagger import Tagger
from shiyi.nn.threads import THREAD_TOKENS, map_in_threads
from shiyi.runtime.folder import damaged
from shiyi.runtime.manifest import MANIFEST
from shiyi.runtime.steps.tagger import TaggerStep

BATCH_TOKENS = 1024

Collate = Callable[[Sequence[Window]], Arrays]

_LOCKS: WeakSet[threading.Lock] = WeakSet()
_FORKING, _PAUSED = threading.Lock(), ExitStack()


def _pause() -> None:
    """Lock every backend before a fork, so that none is mid-batch in the child process."""
    _FORKING.acquire()
    for lock in _LOCKS:
        _PAUSED.enter_context(lock)


def _resume() -> None:
    _PAUSED.close()
    _FORKING.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_pause, after_in_parent=_resume, after_in_child=_resume)
    # A forked child has none of OpenMP's threads, and would wait for them for ever.
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


def to_tensors(arrays: Arrays, device: torch.device) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}


class TorchBackend:
    """Runs a PyTorch tagger on batches of text windows, and returns their tag scores."""

    def __init__(self, tagger: Tagger, collate: Collate = collate) -> None:
        self.tagger = tagger
        self._collate = collate
        # LEBERT adds hooks to its layers for each batch, so only one thread may run it at a time.
        self._lock = threading.Lock()
        with _FORKING:
            _LOCKS.add(self._lock)

    @classmethod
    def from_weights(
        cls, architecture: Architecture, tag_count: int, weights: Arrays, device: str = "cpu"
    ) -> "TorchBackend":
        """Rebuild a stored network. A missing, extra or misshapen weight is an error."""
        with seeded(0):
            tagger = Tagger.blank(architecture, tag_count)
        tagger.load_state_dict(to_tensors(weights, torch.device("cpu")), assign=True)
        return cls(tagger.to(device))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only the weights, since transformers adds hooks that cannot be pickled."""
        tagger = self.tagger
        weights = {name: tensor.cpu().numpy() for name, tensor in tagger.state_dict().items()}
        arguments = tagger.architecture, tagger.tag_count, weights, str(self._device)
        return self.from_weights, arguments

    def in_integers(self) -> "TorchBackend":
        """Return a faster int8 copy. Return self on a GPU, or without a BERT-family model."""
        backbones = [module for module in self.tagger.modules() if isinstance(module, Backbone)]
        if not backbones or self._device.type != "cpu":
            return self
        with self._lock:
            tagger = deepcopy(
                self.tagger, {id(module): module.in_integers() for module in backbones}
            )
        return _IntegerBackend(tagger, self._collate)

    @property
    def batch_limits(self) -> tuple[int, float]:
        return (BATCH_TOKENS, 100) if self._device.type == "cpu" else (8 * BATCH_TOKENS, inf)

    @property
    def _device(self) -> torch.device:
        return next(self.tagger.parameters()).device

    def score_batches(self, batches: Sequence[Sequence[Window]]) -> Iterable[NDArray[np.float32]]:
        return map(self, batches)

    def __call__(self, windows: Sequence[Window]) -> NDArray[np.float32]:
        """Return the tag scores of a batch of text windows, shape (batch, tokens, tags)."""
        with self._lock:
            return self._score(self.tagger, windows)

    @torch.no_grad()
    def _score(self, tagger: Tagger, windows: Sequence[Window]) -> NDArray[np.float32]:
        inputs = to_tensors(self._collate(windows), self._device)
        scores: NDArray[np.float32] = tagger.eval()(inputs).float().cpu().numpy()
        return scores


class _IntegerBackend(TorchBackend):
    @property
    def batch_limits(self) -> tuple[int, float]:
        return THREAD_TOKENS, 16

    def score_batches(self, batches: Sequence[Sequence[Window]]) -> Iterable[NDArray[np.float32]]:
        return map_in_threads(self._score, self.tagger, batches)


def torch_backend(step: TaggerStep, name: StrPath, device: str = "cpu") -> TorchBackend:
    """Return a PyTorch backend for a stored model. `name` is used in error messages."""
    if isinstance(step.weights, bytes):
        raise ShiyiError(
            "an exported model can only predict; use the original model that it was exported from",
            path=name,
        )
    try:
        backend = TorchBackend.from_weights(step.architecture, step.tagset.outputs, step.weights)
    except (RuntimeError, ValueError) as error:
        raise damaged(name, f"its weights do not fit the network in {MANIFEST}") from error
    backend.tagger.to(choose_device(device))
    return backend
