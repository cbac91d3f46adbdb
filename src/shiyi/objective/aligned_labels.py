"""A document's labels, moved from characters to the positions of its units on their tracks."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np
from numpy.typing import NDArray

from shiyi.core.document import DICTIONARY, RECOVERED, Document
from shiyi.core.span import SpanIndex
from shiyi.core.tags import OUTSIDE, TagSet
from shiyi.core.tracks import FLAT, TagSpan, Tracks
from shiyi.features.tokenizer import Units


class Change(Enum):
    """What can happen to a labelled span on its way into a tagger."""

    OVERLAPPING = "left out for lying inside or across a longer one"
    SHARED = "taken as one of several types that have the same span"
    INVISIBLE = "left out for covering no visible character"
    TRIMMED = "trimmed of the whitespace or invisible characters at an edge"
    WIDENED = "widened to whole tokens"


@dataclass(frozen=True, slots=True)
class AlignedLabels:
    """Labels whose offsets count positions.

    Attributes:
        entities: These never overlap, except that several labels on one range mean "one of these".
        unknown: (positions,) True where nobody looked.
        removed: (positions,) True for those that the loss leaves out, if there are any.
    """

    entities: list[TagSpan]
    unknown: NDArray[np.bool_]
    rejected: list[TagSpan]
    removed: NDArray[np.bool_] | None = None

    def __len__(self) -> int:
        return len(self.unknown)

    @property
    def kept(self) -> NDArray[np.bool_]:
        return np.ones_like(self.unknown) if self.removed is None else ~self.removed

    @property
    def outside(self) -> NDArray[np.bool_]:
        """(positions,) True where someone looked and marked nothing."""
        outside = ~self.unknown
        for span in self.entities:
            outside[span.start : span.end] = False
        return outside

    def was_missed(self, entity: TagSpan) -> bool:
        """Tell whether an audit recovered the entity from text that someone had looked at."""
        return entity.source == RECOVERED and not self.unknown[entity.start]

    def replaced_by(self, found: Sequence[TagSpan]) -> "AlignedLabels":
        """Return a network's entities in the place of these, but for what a review has settled."""
        accepted = [span for span in self.entities if span.source == RECOVERED]
        settled = SpanIndex([*accepted, *self.rejected])
        new = [
            span
            for span in found
            if not any(
                s.source == RECOVERED or s.label == span.label for s in settled.overlapping(span)
            )
        ]
        return replace(self, entities=sorted(accepted + new), unknown=np.zeros_like(self.unknown))

    def path(self, tagset: TagSet) -> NDArray[np.int64]:
        """(positions,) The tags as labelled, and -1 where they are unknown."""
        path = np.where(self.unknown, -1, OUTSIDE)
        for span in self.entities:
            path[span.start : span.end] = tagset.spell(span.label, span.end - span.start)
        return path


Answers = dict[int, AlignedLabels]
"""A text's labels, by the number of each source that labelled it."""


Changes = Counter[tuple[Change, str]]
"""How often each change befell each type."""


def align_labels(
    document: Document, units: Units, tracks: Tracks = FLAT, changes: Changes | None = None
) -> AlignedLabels:
    """Move a document's labels onto its tracks, counting in `changes` what does not fit."""
    changes = Counter() if changes is None else changes
    placed, left = tracks.place(_on_units(document, units, changes))
    ranges = [{(span.start, span.end) for span in own} for own in placed]
    for span in left:
        sharing = (n for n in tracks.of(span.label) if (span.start, span.end) in ranges[n])
        if (track := next(sharing, None)) is None:
            changes[Change.OVERLAPPING, span.label] += 1
        else:
            placed[track].append(span)
            changes[Change.SHARED, span.label] += span.source != DICTIONARY  # As a list means it.
    entities = [span.shifted(n * len(units)) for n, own in enumerate(placed) for span in own]

    unknown = np.zeros(len(units), dtype=np.bool_)
    for unseen in document.unknown:
        unknown[slice(*units.covering(*unseen))] = True
    rejected = [
        TagSpan(*edges, span.label).shifted(track * len(units))
        for span in document.rejected
        if (edges := units.covering(span.start, span.end))[0] < edges[1]
        for track in tracks.of(span.label)
    ]
    return AlignedLabels(sorted(entities), np.tile(unknown, len(tracks)), rejected)


def _on_units(document: Document, units: Units, changes: Changes) -> set[TagSpan]:
    spans = set()
    for span in set(document.entities):
        start, end = units.covering(span.start, span.end)
        if start >= end:
            changes[Change.INVISIBLE, span.label] += 1
            continue
        if units.starts[start] < span.start or units.ends[end - 1] > span.end:
            changes[Change.WIDENED, span.label] += 1
        elif (units.starts[start], units.ends[end - 1]) != (span.start, span.end):
            changes[Change.TRIMMED, span.label] += 1
        spans.add(TagSpan(start, end, span.label, source=span.source))
    return spans


def count_labels(
    answers: Iterable[AlignedLabels],
    labels: Sequence[str],
    measure: Callable[[AlignedLabels, TagSpan], int] = lambda *_: 1,
) -> NDArray[np.float32]:
    """(labels,) Count the entities of each type, or sum some other `measure` of them."""
    sums: Counter[str] = Counter()
    for marks in answers:
        for span in marks.entities:
            sums[span.label] += measure(marks, span)
    return np.array([sums[label] for label in labels], dtype=np.float32)


def by_source(texts: Iterable[Answers], count: int) -> list[list[AlignedLabels]]:
    """Return the labels of each of `count` sources."""
    answers: list[list[AlignedLabels]] = [[] for _ in range(count)]
    for text in texts:
        for source, marks in text.items():
            answers[source].append(marks)
    return answers
