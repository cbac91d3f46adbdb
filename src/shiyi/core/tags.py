"""The BIO or BIOES tags of a model, and the legal transitions between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from shiyi.core.tracks import FLAT, Tracks

Scheme = Literal["BIO", "BIOES"]

OUTSIDE = 0  # The index of the tag O in every TagSet.

BARRED = -1e4
"""The score of a forbidden tag. It is finite so that the loss stays finite if the data uses one."""


@dataclass(frozen=True)
class TagSet:
    """The tags of a model: O, and then the BIO or BIOES tags of each entity type in `labels`."""

    labels: tuple[str, ...]
    scheme: Scheme = "BIO"
    hidden: str | None = None  # A type that training and decoding use but no output shows.
    tracks: Tracks = FLAT

    def __len__(self) -> int:
        return 1 + len(self.labels) * len(self._letters)

    @property
    def outputs(self) -> int:
        """How many scores the network gives per token: one for each tag in each tag sequence."""
        return len(self.tracks) * len(self)

    @property
    def nests(self) -> bool:
        return len(self.tracks) > 1

    @cached_property
    def off_track(self) -> NDArray[np.bool_]:
        """A (tag sequences, tags) mask: True where a sequence may not hold that tag's type."""
        off = np.zeros((len(self.tracks), len(self)), dtype=np.bool_)
        for track, row in enumerate(off):
            absent = [n for n, x in enumerate(self.labels) if track not in self.tracks.of(x)]
            row[:] = np.isin(self.label_of, absent)
        return off

    @property
    def visible_labels(self) -> tuple[str, ...]:
        return tuple(label for label in self.labels if label != self.hidden)

    @cached_property
    def names(self) -> list[str]:
        return ["O", *(f"{letter}-{label}" for label in self.labels for letter in self._letters)]

    @cached_property
    def label_of(self) -> NDArray[np.int64]:
        """(tags,) The index in `labels` of each tag's entity type, or -1 for O."""
        return (np.arange(len(self)) - 1) // len(self._letters)

    @cached_property
    def begins(self) -> NDArray[np.bool_]:
        """A (tags,) mask of the B- and S- tags, which start an entity."""
        return self._with_letter("BS")

    @cached_property
    def continues(self) -> NDArray[np.bool_]:
        """A (tags,) mask of the I- and E- tags, which continue an entity."""
        return self._with_letter("IE")

    @cached_property
    def unfinished(self) -> NDArray[np.bool_]:
        """A (tags,) mask of the tags that cannot end an entity: B- and I- under BIOES."""
        return self._with_letter("BI" if self.scheme == "BIOES" else "")

    @cached_property
    def legal(self) -> NDArray[np.bool_]:
        """A (tags, tags) mask of legal transitions: [a, b] is True if tag b may follow a."""
        same_label = self.label_of[:, None] == self.label_of
        extensible = self._with_letter("BI")[:, None]
        return np.where(self.continues, same_label & extensible, ~self.unfinished[:, None])

    def spell(self, label: str, length: int) -> list[int]:
        """Return the tag ids for one entity. PER of length 3 is B-PER, I-PER, E-PER in BIOES."""
        letters = "B" + "I" * (length - 1)
        if self.scheme == "BIOES":
            letters = letters[:-1] + "E" if length > 1 else "S"
        first = 1 + self.labels.index(label) * len(self._letters)
        return [first + self._letters.index(letter) for letter in letters]

    def chunks(self, path: Sequence[int] | NDArray[np.int64]) -> list[tuple[int, int, str]]:
        """Return the (start, end, type) of each entity in a valid sequence of tag ids."""
        tags = np.asarray(path, dtype=np.int64)
        starts = np.flatnonzero(self.begins[tags])
        breaks = np.append(np.flatnonzero(~self.continues[tags]), len(tags))
        ends = breaks[np.searchsorted(breaks, starts, side="right")]
        return [
            (start, end, self.labels[self.label_of[tags[start]]])
            for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
        ]

    @property
    def _letters(self) -> str:
        return self.scheme.replace("O", "")

    def _with_letter(self, letters: str) -> NDArray[np.bool_]:
        return np.array([name[0] in letters for name in self.names])
