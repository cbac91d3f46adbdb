"""Tracks: the few CRF chains over which entities that overlap are spread.

A text's labels and scores lie track after track, so with n units, unit u of track k has the
*position* k * n + u. To all that handles positions, a nested text is a flat one that is longer.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

from shiyi.core.document import DICTIONARY
from shiyi.core.span import AnyInterval, Interval, Span, SpanIndex

MAX_TRACKS = 4

_WORTH_A_PLACE = 0.02
"""Of a type's labels. Fewer overlaps than this are slips, or too few to learn from."""
_OFTEN_INNER = 0.1

_Labels = Sequence[Sequence[Span]]
"""What one source labelled in each of its texts."""


@dataclass(frozen=True)
class Tracks:
    """The types that each track tags. A type that none of them lists is on all."""

    types: tuple[tuple[str, ...], ...] = ((),)

    def __len__(self) -> int:
        return len(self.types)

    def of(self, label: str) -> Sequence[int]:
        """Return the numbers of the tracks that tag this type."""
        return [n for n, types in enumerate(self.types) if label in types] or range(len(self))

    def place(
        self, spans: Iterable[AnyInterval]
    ) -> tuple[list[list[AnyInterval]], list[AnyInterval]]:
        """Return the spans on each track, and those that found no room.

        The longest choose first, and take the first track of their type that is free there.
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

    def making_room_for(self, sources: Sequence[_Labels], known: Collection[str]) -> "Tracks":
        """Return tracks that hold these labels. The `known` types keep the places that they have.

        By depth, all types compete for a span on the first track, as in a flat model, which holds
        guesses down where labels are missing. But a missed entity then brings those inside it up
        to that track. So where many are inner ones, types that overlap get tracks of their own.
        """
        sources = [list(map(_one_type_each, source)) for source in sources]
        texts = [spans for source in sources for spans in source]
        counts = Counter(span.label for spans in texts for span in spans)
        new = sorted(counts.keys() - known, key=lambda label: (-counts[label], label))
        old = [[x for x in sorted(known) if n in self.of(x)] for n in range(len(self))]
        strangers = _strangers(sources, {*counts, *known})
        rivals, by_type = strangers + _rivals(texts, counts), old
        for label in new:
            by_type = min(
                _with_one_more(by_type, label),
                key=lambda layout: sum(
                    {label, other} in rivals for own in layout if label in own for other in own
                ),
            )
        by_depth = [[*old[0], *new], *old[1:]]
        overlapping = [spans for spans in texts if FLAT.place(spans)[1]]
        typed, layered = (_deepened(each, overlapping, counts) for each in (by_type, by_depth))
        inner = sum(len(FLAT.place(spans)[1]) for spans in overlapping)
        suits_types = inner >= _OFTEN_INNER * counts.total() and len(typed) <= len(layered) + 1
        return typed if strangers or suits_types else layered


FLAT = Tracks()


@dataclass(frozen=True, order=True, slots=True)
class TagSpan(Interval):
    """An entity in the network's coordinates: its offsets count positions, and not characters."""

    def in_units(self, units: int) -> Self:
        """Move the span to the first track of a text with this many units."""
        return self.shifted(-(self.start // units) * units) if self.start >= units else self


def _one_type_each(spans: Sequence[Span]) -> list[Span]:
    """A word list gives a word all its types, and means one of them."""
    listed = {(s.start, s.end): s for s in spans if s.source == DICTIONARY}
    return [*{*listed.values(), *(span for span in spans if span.source != DICTIONARY)}]


def _strangers(sources: Sequence[_Labels], labels: Collection[str]) -> list[set[str]]:
    """Return the pairs of types that no one source labels, and that so may overlap unseen."""
    together = [{span.label for spans in source for span in spans} for source in sources]
    pairs = map(set, combinations(labels, 2))
    return [pair for pair in pairs if not any(pair <= types for types in together)]


def _rivals(texts: _Labels, counts: Counter[str]) -> list[set[str]]:
    """Return the pairs of types that overlap."""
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
        if count > _WORTH_A_PLACE * min(counts[label] for label in pair)
    ]


def _deepened(types: list[list[str]], texts: _Labels, counts: Counter[str]) -> Tracks:
    """Add tracks for the types of which many labels still find no room."""
    tracks = Tracks(tuple(tuple(sorted(own)) for own in types))
    while len(tracks) < MAX_TRACKS:
        left = Counter(span.label for spans in texts for span in tracks.place(spans)[1])
        if not (crowded := [x for x in sorted(left) if left[x] >= _WORTH_A_PLACE * counts[x]]):
            break
        tracks = Tracks((*tracks.types, tuple(crowded)))
    return tracks if len(tracks) > 1 else FLAT


def _with_one_more(types: list[list[str]], label: str) -> Iterator[list[list[str]]]:
    """Yield each way to give a type another place, with that on a new track last."""
    for number, own in enumerate(types):
        if label not in own:
            yield [*types[:number], [*own, label], *types[number + 1 :]]
    if len(types) < MAX_TRACKS:
        yield [*types, [label]]
