"""The PU paper's two edits to the labels: removing doubtful O units, and sampling negatives."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil

import numpy as np
from numpy.typing import NDArray

from shiyi.config.settings import OValue
from shiyi.core.tags import OUTSIDE
from shiyi.core.tracks import TagSpan
from shiyi.features.windows import Floats
from shiyi.objective.aligned_labels import AlignedLabels
from shiyi.runtime.decoder import Decoder

Mask = NDArray[np.bool_]

SMALLEST_SHARE = 0.1 * 2**-5
"""The smallest lambda that the paper tries, and the one it uses on complete labels."""
_LARGEST_SHARE = 0.9


def o_values(scores: Sequence[Floats], decoder: Decoder, kind: OValue) -> list[Floats]:
    """Return how surely each unit is O, from each text's (positions, tags) scores.

    The paper takes O's score. Even where scores sum to zero, that one is low wherever many tags are
    a little plausible, while a missed entity has one strong rival. O's probability sees that.
    """
    if kind == "score":
        return [text[:, OUTSIDE] for text in scores]
    return [marginals[:, OUTSIDE] for marginals in decoder.marginals(scores)]


def lowest_share(
    values: Sequence[NDArray[np.floating]], candidates: Sequence[Mask], share: float
) -> list[Mask]:
    """Mark, in each text, those of the whole corpus's candidates that have the lowest values."""
    indices = np.flatnonzero(np.concatenate(candidates))
    ranked = indices[np.concatenate(values)[indices].argsort(kind="stable")]
    ends = np.cumsum([len(mask) for mask in candidates])
    removed = np.zeros(ends[-1], dtype=np.bool_)
    removed[ranked[: ceil(round(share * len(indices), 9))]] = True
    return np.split(removed, ends[:-1])


def share_to_remove(
    labelled_units: NDArray[np.floating], rates: NDArray[np.floating], outside: int
) -> float:
    """Estimate lambda: the share of the `outside` O units that belong to missed entities.

    For each labelled unit, a rate of c implies (1 - c) / c missed ones. Both arrays are
    (sources, labels).
    """
    seen = labelled_units > 0
    missed = (labelled_units[seen] * (1 / rates[seen] - 1)).sum()
    return float(np.clip(missed / max(outside, 1), SMALLEST_SHARE, _LARGEST_SHARE))


def add_negatives(
    marks: AlignedLabels, label: str, ratio: float, random: np.random.Generator, tracks: int = 1
) -> AlignedLabels:
    """Label random spans as non-entities, on each track.

    ceil(ratio * units) spans are drawn uniformly from all that lie wholly in O units that were not
    removed. A draw that overlaps an earlier one is skipped, because a unit has one tag.
    """
    free = marks.outside & marks.kept
    starts = np.flatnonzero(free)
    if not len(starts):
        return marks
    goes_on = np.pad(free.reshape(tracks, -1)[:, 1:], [(0, 0), (0, 1)]).ravel()
    run_ends = np.flatnonzero(free & ~goes_on) + 1
    choices = run_ends[run_ends.searchsorted(starts, "right")] - starts  # Spans from each start.
    before = choices.cumsum() - choices
    draws = random.integers(choices.sum(), size=ceil(round(ratio * len(marks), 9)))
    picked = before.searchsorted(draws, "right") - 1
    ends = starts[picked] + draws - before[picked] + 1

    taken = bytearray(len(marks))
    negatives = []
    for start, end in zip(starts[picked].tolist(), ends.tolist(), strict=True):
        if taken.find(1, start, end) < 0:
            taken[start:end] = b"\1" * (end - start)
            negatives.append(TagSpan(start, end, label))
    return replace(marks, entities=sorted([*marks.entities, *negatives]))
