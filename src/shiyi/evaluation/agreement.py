"""Inter-annotator agreement. A "source" is one annotator or one file of labels."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, product
from typing import NamedTuple, TypeVar

from shiyi.core.annotators import SourceDocuments
from shiyi.core.document import Document
from shiyi.core.span import Span

# A word in scripts that use spaces, and otherwise a character.
_UNIT = re.compile(r"[0-9A-Za-z\u00c0-\u052f]+|\S")

_Value = TypeVar("_Value")
_Types = frozenset[str]
"""The entity types that cover a word or Chinese character. Nested entities give several."""


@dataclass(frozen=True)
class AgreementScore:
    """Two measures of agreement, each None if there is nothing to compare.

    Attributes:
        f1: Exact-match F1, pooled over all pairs of annotators or files.
        alpha: Krippendorff's nominal alpha of the entity type of each word or Chinese character.
    """

    f1: float | None
    alpha: float | None


@dataclass(frozen=True)
class PairAgreement(AgreementScore):
    first: str
    second: str
    texts: int


@dataclass(frozen=True)
class SourceAgreement(AgreementScore):
    """How well one annotator or file agrees with all the others."""

    name: str
    texts: int


@dataclass(frozen=True)
class Agreement(AgreementScore):
    """Inter-annotator agreement: overall, by entity type, by annotator or file, and by pair."""

    texts: int
    types: dict[str, AgreementScore]
    sources: list[SourceAgreement]
    pairs: list[PairAgreement]


class _Annotation(NamedTuple):
    """One annotator's labels for a text, as spans and as each word's types (None: not seen)."""

    source: int
    spans: frozenset[Span]
    units: list[_Types | None]


@dataclass
class _Comparison:
    """Counts for two annotators: all their spans (`marked`), and those both gave (`matched`)."""

    texts: int = 0
    matched: Counter[str] = field(default_factory=Counter)
    marked: Counter[str] = field(default_factory=Counter)
    units: Counter[tuple[_Types | None, _Types | None]] = field(default_factory=Counter)


def agreement(sources: Sequence[SourceDocuments]) -> Agreement:
    """Measure agreement between annotators or files, using each one's first copy of a text."""
    by_text = defaultdict[str, dict[int, Document]](dict)
    for number, source in enumerate(sources):
        for document in source.documents:
            by_text[document.text].setdefault(number, document)
    shared = {text: copies for text, copies in by_text.items() if len(copies) > 1}

    pairs = defaultdict[tuple[int, int], _Comparison](_Comparison)
    units = Counter[tuple[_Types | None, ...]]()
    for text, copies in shared.items():
        grid = _Grid(text)
        annotations = [grid.annotation(number, document) for number, document in copies.items()]
        units.update(zip(*(annotation.units for annotation in annotations), strict=True))
        for first, second in combinations(annotations, 2):
            _compare(first, second, grid, pairs[first.source, second.source])

    whole, coincident = _pooled(pairs.values()), coincidences(units)
    texts_of = Counter(number for copies in shared.values() for number in copies)
    return Agreement(
        _f1(whole.matched.total(), whole.marked.total()),
        alpha(coincident),
        len(shared),
        {
            label: AgreementScore(_f1(whole.matched[label], count), _type_alpha(coincident, label))
            for label, count in whole.marked.most_common()
        },
        [
            SourceAgreement(
                *_scores(_pooled(each for pair, each in pairs.items() if number in pair)),
                source.name,
                texts_of[number],
            )
            for number, source in enumerate(sources)
        ],
        [
            PairAgreement(*_scores(each), sources[first].name, sources[second].name, each.texts)
            for (first, second), each in sorted(pairs.items())
        ],
    )


def coincidences(
    units: Mapping[tuple[_Value | None, ...], int],
) -> dict[tuple[_Value, _Value], float]:
    """Return Krippendorff's coincidence matrix from {each rater's value or None: word count}."""
    matrix = defaultdict[tuple[_Value, _Value], float](float)
    for values, count in units.items():
        given = Counter(value for value in values if value is not None)
        if (others := given.total() - 1) > 0:
            for a, b in product(given, repeat=2):
                matrix[a, b] += count * given[a] * (given[b] - (a == b)) / others
    return matrix


def alpha(matrix: Mapping[tuple[_Value, _Value], float]) -> float | None:
    """Return nominal alpha: 1 - observed / expected disagreement (Krippendorff 2011)."""
    totals = defaultdict[_Value, float](float)
    for (value, _), weight in matrix.items():
        totals[value] += weight
    if len(totals) < 2:
        return None
    size = sum(totals.values())
    observed = sum(weight for (a, b), weight in matrix.items() if a != b)
    return 1 - observed * (size - 1) / (size**2 - sum(total**2 for total in totals.values()))


class _Grid:
    """Splits a text into words and Chinese characters, the units on which alpha is computed."""

    def __init__(self, text: str) -> None:
        bounds = [match.span() for match in _UNIT.finditer(text)]
        self._starts, self._ends = [start for start, _ in bounds], [end for _, end in bounds]

    def touched(self, start: int, end: int) -> range:
        return range(bisect_right(self._ends, start), bisect_left(self._starts, end))

    def annotation(self, source: int, document: Document) -> _Annotation:
        units: list[_Types | None] = [frozenset()] * len(self._starts)
        for start, end in document.unknown:
            for index in self.touched(start, end):
                units[index] = None
        for span in document.entities:
            for index in self.touched(span.start, span.end):
                units[index] = (units[index] or frozenset()) | {span.label}
        return _Annotation(source, frozenset(document.entities), units)


def _compare(first: _Annotation, second: _Annotation, grid: _Grid, sums: _Comparison) -> None:
    sums.texts += 1
    sums.units.update(zip(first.units, second.units, strict=True))
    for one, other in (first, second), (second, first):
        for span in one.spans:
            if span in other.spans:
                sums.matched[span.label] += 1
            elif any(other.units[index] is None for index in grid.touched(span.start, span.end)):
                continue
            sums.marked[span.label] += 1


def _pooled(comparisons: Iterable[_Comparison]) -> _Comparison:
    pool = _Comparison()
    for each in comparisons:
        pool.matched.update(each.matched)
        pool.marked.update(each.marked)
        pool.units.update(each.units)
    return pool


def _scores(sums: _Comparison) -> tuple[float | None, float | None]:
    units = Counter[tuple[_Types | None, ...]](dict(sums.units.items()))
    return _f1(sums.matched.total(), sums.marked.total()), alpha(coincidences(units))


def _f1(matched: int, marked: int) -> float | None:
    return matched / marked if marked else None


def _type_alpha(matrix: Mapping[tuple[_Types, _Types], float], label: str) -> float | None:
    binary = defaultdict[tuple[bool, bool], float](float)
    for (a, b), weight in matrix.items():
        binary[label in a, label in b] += weight
    return alpha(binary)
