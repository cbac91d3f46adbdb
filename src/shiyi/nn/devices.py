"""Choosing the PyTorch device, and seeding its random numbers."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from shiyi.core.errors import ShiyiError

_RANDOM_STATE = threading.RLock()


def choose_device(name: str) -> torch.device:
    """Return the named device, or the best one for "auto". Raise if the machine lacks it."""
    present = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = ["cuda", *present] if present else []
    present += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    if name != "auto" and name not in present:
        choices = ", ".join(present)
        raise ShiyiError(f"this machine has no device {name!r}; choose from auto, {choices}")
    return torch.device(present[0] if name == "auto" else name)


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed PyTorch inside the block, then restore its random state. Other threads wait."""
    kind = device.type if device else "cpu"
    with _RANDOM_STATE, torch.random.fork_rng(None if kind == "cuda" else []):
        set_seed = torch.default_generator.manual_seed if kind == "cpu" else torch.manual_seed
        set_seed(seed)
        yield
