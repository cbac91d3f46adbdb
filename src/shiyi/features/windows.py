"""Overlapping windows, which let an encoder of fixed length read a text of any length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
Floats = NDArray[np.floating]


@dataclass(frozen=True, slots=True)
class Window:
    """A slice of a text that is short enough for the encoder. Neighbouring windows overlap.

    Only the tags of its middle part, the core, are used. Each token is in exactly one core.

    Attributes:
        inputs: The encoder's arrays, without a batch axis.
        core: The core's range of tagged tokens or characters, counted within the window.
        place: The same range, counted within the text.
    """

    inputs: Arrays
    core: slice
    place: slice

    def __len__(self) -> int:
        return len(self.inputs["token_ids"])


def plan_windows(length: int, size: int) -> Iterator[tuple[slice, slice]]:
    """Cover a text with overlapping windows. Yield (all tokens, tokens to tag) slices for each."""
    margin = size // 8
    start = 0
    while start < length:
        first = max(0, min(start - margin, length - size))
        last = min(first + size, length)
        end = length if last == length else last - margin
        yield slice(first, last), slice(start, end)
        start = end


def pad(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Stack arrays into a batch, padding the shorter ones with zeros along the first axis."""
    padded = np.zeros((len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]), arrays[0].dtype)
    for row, array in zip(padded, arrays, strict=True):
        row[: len(array)] = array
    return padded


def collate(windows: Sequence[Window]) -> Arrays:
    return {name: pad([window.inputs[name] for window in windows]) for name in windows[0].inputs}


def batches_by_length(
    lengths: Sequence[int], budget: int, max_padding: float = inf
) -> Iterator[list[int]]:
    """Group item indices into batches, longest items first.

    A batch holds at most `budget` tokens, including at most `max_padding` tokens of padding. An
    item longer than the budget is a batch of its own.
    """
    batch: list[int] = []
    filled = 0
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        filled += lengths[index]
        if batch and lengths[batch[0]] * (len(batch) + 1) > min(budget, filled + max_padding):
            yield batch
            batch, filled = [], lengths[index]
        batch.append(index)
    if batch:
        yield batch
