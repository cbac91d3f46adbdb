"""Converting a document's labels from character offsets to token positions."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from shiyi.core.document import CELL, DICTIONARY, RECOVERED, Document
from shiyi.core.span import Span, SpanIndex
from shiyi.core.tags import OUTSIDE, TagSet
from shiyi.core.tracks import FLAT, TagSpan, Tracks
from shiyi.features.tokenizer import Units


class Change(Enum):
    """How a labelled span can be changed or dropped when it is aligned to tokens."""

    OVERLAPPING = "left out for overlapping a longer entity"
    SHARED = "on the same span as another type, so training accepts either type"
    INVISIBLE = "left out for covering no visible character"
    TRIMMED = "trimmed of leading or trailing whitespace or invisible characters"
    WIDENED = "widened to whole tokens"


@dataclass(frozen=True, slots=True)
class AlignedLabels:
    """The labels that one annotator or file gave to one text, with offsets in token positions.

    Nested NER has one tag sequence per layer, concatenated: position = layer * tokens + token.

    Attributes:
        entities: They never overlap, except that several types on one span mean "any of these".
            One whose source is CELL is one of several places where a cell occurs, and may be O.
        unknown: (positions,) True where the text was not annotated.
        removed: (positions,) True for the positions that the loss leaves out.
        unknown_types: The types of a table's empty cells, whose entities may be anywhere.
    """

    entities: list[TagSpan]
    unknown: NDArray[np.bool_]
    rejected: list[TagSpan]
    removed: NDArray[np.bool_] | None = None
    unknown_types: frozenset[str] = frozenset()

    def __len__(self) -> int:
        return len(self.unknown)

    @property
    def kept(self) -> NDArray[np.bool_]:
        return np.ones_like(self.unknown) if self.removed is None else ~self.removed

    @property
    def outside(self) -> NDArray[np.bool_]:
        """A mask (positions,) of the tokens that are labelled O (annotated, but no entity)."""
        outside = ~self.unknown
        for span in self.entities:
            outside[span.start : span.end] = False
        return outside

    def was_missed(self, entity: TagSpan) -> bool:
        """Return whether the annotator missed this entity and a later review added it."""
        return entity.source == RECOVERED and not self.unknown[entity.start]

    def replaced_by(self, found: Sequence[TagSpan]) -> "AlignedLabels":
        """Return a copy whose entities are `found`, keeping what a reviewer added or rejected."""
        accepted = [span for span in self.entities if span.source == RECOVERED]
        settled = SpanIndex([*accepted, *self.rejected])
        new = [
            span
            for span in found
            if not any(
                s.source == RECOVERED or s.label == span.label for s in settled.overlapping(span)
            )
        ]
        return replace(
            self,
            entities=sorted(accepted + new),
            unknown=np.zeros_like(self.unknown),
            unknown_types=frozenset(),
        )

    def path(self, tagset: TagSet) -> NDArray[np.int64]:
        """Return the labelled tag ids (positions,), with -1 where the text was not annotated."""
        path = np.where(self.unknown, -1, OUTSIDE)
        for span in self.entities:
            path[span.start : span.end] = tagset.spell(span.label, span.end - span.start)
        return path


Answers = dict[int, AlignedLabels]
"""The labels of one text, keyed by the index of the source that supplied them."""

Changes = Counter[tuple[Change, str]]
"""Counts of the spans that alignment changed or dropped, by (change, entity type)."""


def align_labels(
    document: Document, units: Units, tracks: Tracks = FLAT, changes: Changes | None = None
) -> AlignedLabels:
    """Convert a document's spans to token positions. `changes` counts altered or lost spans."""
    changes = Counter() if changes is None else changes
    placed, left = tracks.place(_on_units(document, units, changes))
    ranges = [{(span.start, span.end) for span in spans} for spans in placed]
    for span in left:
        sharing = (n for n in tracks.of(span.label) if (span.start, span.end) in ranges[n])
        if (track := next(sharing, None)) is None:
            changes[Change.OVERLAPPING, span.label] += 1
        else:
            placed[track].append(span)
            changes[Change.SHARED, span.label] += (
                span.source != DICTIONARY
            )  # A word list intends it.
    entities = [span.shifted(n * len(units)) for n, spans in enumerate(placed) for span in spans]

    unknown = np.zeros(len(units), dtype=np.bool_)
    for unseen in document.unknown:
        unknown[slice(*units.covering(*unseen))] = True
    rejected = [
        TagSpan(*edges, span.label).shifted(track * len(units))
        for span in document.rejected
        if (edges := units.covering(span.start, span.end))[0] < edges[1]
        for track in tracks.of(span.label)
    ]
    gaps = frozenset(name for record in document.records for name in record.gaps)
    return AlignedLabels(sorted(entities), np.tile(unknown, len(tracks)), rejected, None, gaps)


def _on_units(document: Document, units: Units, changes: Changes) -> set[TagSpan]:
    spans, certain = set(), _one_mention_each(document)
    for span in set(document.entities):
        start, end = units.covering(span.start, span.end)
        if start >= end:
            changes[Change.INVISIBLE, span.label] += 1
            continue
        if units.starts[start] < span.start or units.ends[end - 1] > span.end:
            changes[Change.WIDENED, span.label] += 1
        elif (units.starts[start], units.ends[end - 1]) != (span.start, span.end):
            changes[Change.TRIMMED, span.label] += 1
        source = None if span.source == CELL and span in certain else span.source
        spans.add(TagSpan(start, end, span.label, source=source))
    return spans


def _one_mention_each(document: Document) -> set[Span]:
    """Return one place of each cell of the records, drawn by the text's hash, to count as certain.

    A cell is the field in at least one of its places. If all of them could be O, a type that
    always occurs twice, as the parties to a contract do, might never be learned.
    """
    cells: dict[tuple[int, str], list[Span]] = {}
    for row, record in enumerate(document.records):
        for span in record.entities:
            cells.setdefault((row, span.label), []).append(span)
    draw = crc32(document.text.encode(errors="surrogatepass")) if cells else 0
    return {spans[draw % len(spans)] for spans in cells.values()}


def count_labels(
    answers: Iterable[AlignedLabels],
    labels: Sequence[str],
    measure: Callable[[AlignedLabels, TagSpan], int] = lambda *_: 1,
) -> NDArray[np.float32]:
    """Count the entities of each type, shape (types,). `measure` gives each entity's weight."""
    sums: Counter[str] = Counter()
    for aligned in answers:
        for span in aligned.entities:
            sums[span.label] += measure(aligned, span)
    return np.array([sums[label] for label in labels], dtype=np.float32)


def by_source(texts: Iterable[Answers], count: int) -> list[list[AlignedLabels]]:
    """Turn each text's {annotator: labels} into a list of labels for each of `count` annotators."""
    answers: list[list[AlignedLabels]] = [[] for _ in range(count)]
    for text in texts:
        for source, aligned in text.items():
            answers[source].append(aligned)
    return answers
