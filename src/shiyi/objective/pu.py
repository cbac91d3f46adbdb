"""Positive-unlabelled (PU) learning: removing unreliable O labels, and negative sampling."""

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
"""The smallest share of O units to remove (lambda) that the PU paper tries."""
_LARGEST_SHARE = 0.9


def o_values(scores: Sequence[Floats], decoder: Decoder, kind: OValue) -> list[Floats]:
    """Return how likely each token is to be O, from each text's (positions, tags) scores.

    `kind` selects O's raw score, or its marginal probability, which finds missed entities better.
    """
    if kind == "score":
        return [text[:, OUTSIDE] for text in scores]
    return [marginals[:, OUTSIDE] for marginals in decoder.marginals(scores)]


def lowest_share(
    values: Sequence[NDArray[np.floating]], candidates: Sequence[Mask], share: float
) -> list[Mask]:
    """Return masks, one per text, of the fraction `share` of `candidates` with lowest `values`."""
    indices = np.flatnonzero(np.concatenate(candidates))
    ranked = indices[np.concatenate(values)[indices].argsort(kind="stable")]
    ends = np.cumsum([len(mask) for mask in candidates])
    removed = np.zeros(ends[-1], dtype=np.bool_)
    removed[ranked[: ceil(round(share * len(indices), 9))]] = True
    return np.split(removed, ends[:-1])


def share_to_remove(
    labelled_units: NDArray[np.floating], rates: NDArray[np.floating], outside: int
) -> float:
    """Estimate the share of O-tagged tokens (`outside` in number) that lie in missed entities.

    Per (file, type): `labelled_units` counts entity tokens, `rates` is the share that is labelled.
    """
    seen = labelled_units > 0
    missed = (labelled_units[seen] * (1 / rates[seen] - 1)).sum()
    return float(np.clip(missed / max(outside, 1), SMALLEST_SHARE, _LARGEST_SHARE))


def add_negatives(
    aligned: AlignedLabels, label: str, ratio: float, random: np.random.Generator, tracks: int = 1
) -> AlignedLabels:
    """Return the labels plus random spans of O tokens as non-entities (negative sampling).

    It draws `ratio` spans per token, uniformly, and skips any that overlaps an earlier draw.
    """
    free = aligned.outside & aligned.kept
    starts = np.flatnonzero(free)
    if not len(starts):
        return aligned
    goes_on = np.pad(free.reshape(tracks, -1)[:, 1:], [(0, 0), (0, 1)]).ravel()
    run_ends = np.flatnonzero(free & ~goes_on) + 1
    choices = run_ends[run_ends.searchsorted(starts, "right")] - starts  # Spans from each start.
    before = choices.cumsum() - choices
    draws = random.integers(choices.sum(), size=ceil(round(ratio * len(aligned), 9)))
    picked = before.searchsorted(draws, "right") - 1
    ends = starts[picked] + draws - before[picked] + 1

    taken = bytearray(len(aligned))
    negatives = []
    for start, end in zip(starts[picked].tolist(), ends.tolist(), strict=True):
        if taken.find(1, start, end) < 0:
            taken[start:end] = b"\1" * (end - start)
            negatives.append(TagSpan(start, end, label))
    return replace(aligned, entities=sorted([*aligned.entities, *negatives]))
