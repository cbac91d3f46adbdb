"""Data-parallel training under `accelerate launch`. Every function also works in one process.

Each process takes a share of every batch, so their number changes no batch and no setting.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list
from torch import Tensor, distributed

from shiyi.core.errors import ShiyiError, log
from shiyi.io.terminal import messages
from shiyi.nn.devices import choose_device

T = TypeVar("T")

_SIZE_VARIABLES = "WORLD_SIZE", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE"


def were_launched_together() -> bool:
    return any(os.environ.get(name, "1") != "1" for name in _SIZE_VARIABLES)


def refuse_several(command: str) -> None:
    if were_launched_together():
        raise ShiyiError(f"{command} runs in one process; start it without `accelerate launch`")


@contextmanager
def joined(device: str) -> Iterator[None]:
    """Connect to the other training processes, if any, and silence all but the main one."""
    if were_launched_together():
        try:
            PartialState(cpu=choose_device(device).type != "cuda")
        except (RuntimeError, ValueError) as error:
            raise ShiyiError(
                f"cannot reach the other processes ({error}); start them with `accelerate launch`, "
                f"or unset {', '.join(_SIZE_VARIABLES)} to use one process"
            ) from error
    before = messages.quiet, log.disabled
    if rank():
        messages.quiet = log.disabled = True
    try:
        yield
    finally:
        messages.quiet, log.disabled = before


def count() -> int:
    connected = distributed.is_available() and distributed.is_initialized()
    return distributed.get_world_size() if connected else 1


def rank() -> int:
    """Return this process's index. The main process is 0, and only it writes files."""
    return distributed.get_rank() if count() > 1 else 0


def share_of(items: Sequence[T]) -> Sequence[T]:
    return items[rank() :: count()]


def share_on_this_machine(items: Sequence[T]) -> Sequence[T]:
    if count() == 1:
        return items
    neighbours = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return items[PartialState().local_process_index % neighbours :: neighbours]


def wait_for_all() -> None:
    if count() > 1:
        distributed.barrier()


def from_main(compute: Callable[[], T]) -> T:
    """Call `compute` in the main process only, and broadcast its result to every process."""
    if count() == 1:
        return compute()
    results: list[T] = broadcast_object_list([None if rank() else compute()])
    return results[0]


@torch.no_grad()
def copy_from_main(weights: Iterable[Tensor]) -> None:
    if count() > 1:
        for weight in weights:
            distributed.broadcast(weight, 0)


@torch.no_grad()
def sum_gradients(weights: Sequence[Tensor], loss: Tensor) -> float:
    """Sum each weight's gradient over the processes, in one message, and return the total loss."""
    if count() == 1:
        return loss.item()
    gradients = [torch.zeros_like(w) if w.grad is None else w.grad for w in weights]
    joint = torch.cat([*(gradient.flatten() for gradient in gradients), loss.view(1)])
    distributed.all_reduce(joint)
    for weight, total in zip(weights, joint[:-1].split([w.numel() for w in weights]), strict=True):
        weight.grad = total.view_as(weight)
    return joint[-1].item()
