"""Tracks: the parallel CRF chains that let a model tag overlapping entities.

A text's tags and scores are stored track after track. With n units (tokens or characters), unit u
of track k has the *position* k * n + u, so code for flat entities also works on nested ones.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

from shiyi.core.document import DICTIONARY
from shiyi.core.span import AnyInterval, Interval, Span, SpanIndex

MAX_TRACKS = 4

_MIN_OVERLAP_SHARE = 0.02  # A type with a smaller share of overlaps gets no extra track.
_MIN_NESTED_SHARE = 0.1

_Labels = Sequence[Sequence[Span]]  # The spans of each text of one source.


@dataclass(frozen=True)
class Tracks:
    """The entity types that each of a model's parallel tag sequences ("tracks") may hold.

    One sequence cannot tag nested entities, so there may be several. An unlisted type may use any.
    """

    types: tuple[tuple[str, ...], ...] = ((),)

    def __len__(self) -> int:
        return len(self.types)

    def of(self, label: str) -> Sequence[int]:
        """Return the indices of the parallel tag sequences that may hold this entity type."""
        return [n for n, types in enumerate(self.types) if label in types] or range(len(self))

    def place(
        self, spans: Iterable[AnyInterval]
    ) -> tuple[list[list[AnyInterval]], list[AnyInterval]]:
        """Distribute spans over the parallel tag sequences, so that none overlap within one.

        Longest first, each takes the first free sequence that allows its type. Return the spans of
        each sequence, and the spans that fit in none.
        """
        placed: list[list[AnyInterval]] = [[] for _ in self.types]
        taken, left = [SpanIndex[AnyInterval]() for _ in self.types], []
        for span in sorted(spans, key=lambda span: (span.start - span.end, span)):
            free = (n for n in self.of(span.label) if not taken[n].overlapping(span))
            if (track := next(free, None)) is None:
                left.append(span)
            else:
                taken[track].add(span)
                placed[track].append(span)
        return placed, left

    def extended_for(self, sources: Sequence[_Labels], known: Collection[str]) -> "Tracks":
        """Return a copy with enough tag sequences for the nested entities of new training data.

        Types in `known`, which the model already has, keep their sequences. New types usually share
        the first, and inner entities spill into later ones. Sharing limits false positives, but an
        unlabelled outer entity puts its inner ones in the wrong sequence. So types get separate
        sequences if many entities are nested, or if no annotator or file has both types.
        """
        sources = [list(map(_one_type_each, source)) for source in sources]
        texts = [spans for source in sources for spans in source]
        counts = Counter(span.label for spans in texts for span in spans)
        new = sorted(counts.keys() - known, key=lambda label: (-counts[label], label))
        old = [[x for x in sorted(known) if n in self.of(x)] for n in range(len(self))]
        unrelated = _unrelated_pairs(sources, {*counts, *known})
        conflicts, by_type = unrelated + _overlapping_pairs(texts, counts), old
        for label in new:
            by_type = min(
                _with_one_more(by_type, label),
                key=lambda plan: sum(
                    {label, other} in conflicts
                    for group in plan
                    if label in group
                    for other in group
                ),
            )
        by_depth = [[*old[0], *new], *old[1:]]
        overlapping = [spans for spans in texts if FLAT.place(spans)[1]]
        typed, layered = (
            _with_extra_tracks(each, overlapping, counts) for each in (by_type, by_depth)
        )
        inner = sum(len(FLAT.place(spans)[1]) for spans in overlapping)
        suits_types = inner >= _MIN_NESTED_SHARE * counts.total() and len(typed) <= len(layered) + 1
        return typed if unrelated or suits_types else layered


FLAT = Tracks()


@dataclass(frozen=True, order=True, slots=True)
class TagSpan(Interval):
    """An entity whose offsets count tags, in a text's parallel tag sequences laid end to end."""

    def in_units(self, units: int) -> Self:
        """Return the span in token offsets, for a text of `units` tokens: start % units."""
        return self.shifted(-(self.start // units) * units) if self.start >= units else self


def _one_type_each(spans: Sequence[Span]) -> list[Span]:
    """Drop duplicate spans. Where a word list gave one range several types, keep the last."""
    listed = {(s.start, s.end): s for s in spans if s.source == DICTIONARY}
    return [*{*listed.values(), *(span for span in spans if span.source != DICTIONARY)}]


def _unrelated_pairs(sources: Sequence[_Labels], labels: Collection[str]) -> list[set[str]]:
    """Return the pairs of entity types that never occur in the same file's or annotator's data."""
    together = [{span.label for spans in source for span in spans} for source in sources]
    pairs = map(set, combinations(labels, 2))
    return [pair for pair in pairs if not any(pair <= types for types in together)]


def _overlapping_pairs(texts: _Labels, counts: Counter[str]) -> list[set[str]]:
    """Return the pairs of entity types whose spans often overlap."""
    overlaps = Counter(
        (span.label, other.label)
        for spans in texts
        for index in [SpanIndex(spans)]
        for span in spans
        for other in index.overlapping(span)
        if span.label < other.label
    )
    return [
        {*pair}
        for pair, count in overlaps.items()
        if count > _MIN_OVERLAP_SHARE * min(counts[label] for label in pair)
    ]


def _with_extra_tracks(types: list[list[str]], texts: _Labels, counts: Counter[str]) -> Tracks:
    """Add tag sequences until few nested spans are left without room, up to MAX_TRACKS.

    `types` lists the entity types of each sequence to start from.
    """
    tracks = Tracks(tuple(tuple(sorted(group)) for group in types))
    while len(tracks) < MAX_TRACKS:
        left = Counter(span.label for spans in texts for span in tracks.place(spans)[1])
        if not (crowded := [x for x in sorted(left) if left[x] >= _MIN_OVERLAP_SHARE * counts[x]]):
            break
        tracks = Tracks((*tracks.types, tuple(crowded)))
    return tracks if len(tracks) > 1 else FLAT


def _with_one_more(types: list[list[str]], label: str) -> Iterator[list[list[str]]]:
    """Yield each way to add the entity type `label` to one tag sequence, existing or new."""
    for number, group in enumerate(types):
        if label not in group:
            yield [*types[:number], [*group, label], *types[number + 1 :]]
    if len(types) < MAX_TRACKS:
        yield [*types, [label]]
