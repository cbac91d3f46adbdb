"""What kind of text a model was trained on, and how to cut any other into pieces of that kind."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, PositiveInt

from shiyi.core.document import Document
from shiyi.core.errors import counted, log
from shiyi.features.sentences import CLOSERS, LINE_BREAKS, TITLE, Range, sentence_ends

Break = Literal["line", "tab"]
BREAKS: dict[Break, re.Pattern[str]] = {
    "line": re.compile(f"[{LINE_BREAKS}]"),
    "tab": re.compile("\t"),
}

_SENTENCE = "sentence"
_BEFORE_DIGIT = "0"
_CLAUSE_END = re.compile(rf"{TITLE}|([；，：]|[;,:．](?![\d/]))[{CLOSERS}]*+(?=\s*+(\S))")
_LAST_MARK = re.compile(rf"(?:([；，：;,:．])|[。｡！？!?.…])[{CLOSERS}]*$")

_TEXTS_WITH_BREAK = 0.05
"""A network learns what a break means if this share of its texts have one."""
_CROSSING_LABELS, _CROSSING_SHARE = 3, 0.01
"""If fewer of a type's labels than both of these cross a break or a seam, they are slips."""
_RARELY = 0.02
_FEWEST_ENDINGS = 10
_LONGEST_PER_99TH_PERCENTILE = 2.5


class _Seam(NamedTuple):
    """A place where a text could end. Its kind is "sentence", or a clause's mark such as ";".

    A mark before a digit is also of a kind such as ",0", since a date often opens the next entry.
    """

    offset: int
    kinds: set[str]


class Segmenter(BaseModel):
    """How the training texts are laid out. A text that is like them is one piece.

    Attributes:
        crossing: The breaks that a piece may hold, each with the types that may cross it.
        stops: The kinds of seam at which the texts hardly ever go on.
        pauses: The other kinds at which they more often end than go on. Only a text that is
            unlike them is cut at these.
        longest, most_sentences: A text with more characters or sentences is unlike them.
        usual: How many characters to aim for, where a text is cut for its length alone.
        whole_files: Whether most of the texts have several lines, so that a file is one text.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    crossing: dict[Break, tuple[str, ...]]
    stops: tuple[str, ...]
    pauses: tuple[str, ...]
    longest: PositiveInt
    most_sentences: PositiveInt
    usual: PositiveInt
    whole_files: bool = False

    @classmethod
    def of(cls, documents: Sequence[Document]) -> "Segmenter":
        names = [(s.label, d.text[s.start : s.end].strip()) for d in documents for s in d.entities]
        crossing = _learn_crossing(documents, names)
        texts = [d.text[a:b] for d in documents for a, b in _between_breaks(d.text, crossing)]
        usual, long = np.percentile([*map(len, texts)] or [1], [75, 99])
        longest = int(long * _LONGEST_PER_99TH_PERCENTILE)

        texts = [text for text in texts if len(text) <= longest]
        seams = [_kinds_in(text) for text in texts]
        inside, ending = Counter(k for kinds in seams for k in kinds), _count_endings(texts)
        held = [(label, set(_kinds_in(name))) for label, name in names]
        safe = [k for k in ending if not _shown([(label, k in kinds) for label, kinds in held])]
        stops = [kind for kind in safe if inside[kind] <= _RARELY * ending[kind]]
        pauses = [kind for kind in safe if inside[kind] < ending[kind] and kind not in stops]
        several_lines = sum(bool(BREAKS["line"].search(d.text.strip())) for d in documents)
        return cls(
            crossing=crossing,
            stops=tuple(sorted(stops)),
            pauses=tuple(sorted(pauses)),
            longest=longest,
            most_sentences=1 + max((kinds.count(_SENTENCE) for kinds in seams), default=0),
            usual=int(usual),
            whole_files=several_lines > len(documents) / 2,
        )

    def __or__(self, other: "Segmenter") -> "Segmenter":
        """Return the layout of a model that was trained on both kinds of text."""
        stops = {*self.stops} & {*other.stops}
        pauses = {*self.stops, *self.pauses} & {*other.stops, *other.pauses}
        return Segmenter(
            crossing={
                name: tuple(sorted({*self.crossing.get(name, ()), *other.crossing.get(name, ())}))
                for name in self.crossing | other.crossing
            },
            stops=tuple(sorted(stops)),
            pauses=tuple(sorted(pauses - stops)),
            longest=max(self.longest, other.longest),
            most_sentences=max(self.most_sentences, other.most_sentences),
            usual=max(self.usual, other.usual),
            whole_files=self.whole_files or other.whole_files,
        )

    def pieces(self, text: str) -> Iterator[Range]:
        """Yield the start and end of each piece. Together they hold all but the whitespace."""
        for start, end in _between_breaks(text, self.crossing):
            seams = list(_seams(text, start, end))
            if (
                end - start <= self.longest
                and sum(_SENTENCE in seam.kinds for seam in seams) < self.most_sentences
                and all(seam.kinds.isdisjoint(self.stops) for seam in seams)
            ):
                yield start, end
                continue
            cuts = [s.offset for s in seams if not s.kinds.isdisjoint(self.stops + self.pauses)]
            for part in _parted(text, start, end, cuts):
                yield from self._shortened(text, *part)

    def _shortened(self, text: str, start: int, end: int) -> Iterator[Range]:
        """Cut what is too long at the strongest kind of place that it has."""
        if end - start > self.longest:
            for offsets in self._places(text, start, end):
                if cuts := list(_spaced(offsets, start, end, self.usual)):
                    for part in _parted(text, start, end, cuts):
                        yield from self._shortened(text, *part)
                    return
        yield start, end

    def _places(self, text: str, start: int, end: int) -> Iterator[Iterable[int]]:
        uncrossed = [BREAKS[name] for name, types in self.crossing.items() if not types]
        breaks = (m.start() for pattern in uncrossed for m in pattern.finditer(text, start, end))
        yield sorted({*breaks, *sentence_ends(text, start, end)})
        for mark in ";,":
            yield (seam.offset for seam in _seams(text, start, end) if mark in seam.kinds)


def _learn_crossing(
    documents: Sequence[Document], names: Sequence[tuple[str, str]]
) -> dict[Break, tuple[str, ...]]:
    crossing = {}
    for kind, pattern in BREAKS.items():
        crosses = [(label, bool(pattern.search(name))) for label, name in names]
        types = _shown(crosses)
        for label, count in Counter(t for t, does in crosses if does and t not in types).items():
            log.warning(
                f"{counted(count, f'{label} label')} with a {kind} break inside: too few to learn "
                f"from, so no predicted {label} will cross one"
            )
        holding = sum(bool(pattern.search(document.text.strip())) for document in documents)
        if types or holding > _TEXTS_WITH_BREAK * len(documents):
            crossing[kind] = types
    return crossing


def _shown(crosses: Sequence[tuple[str, bool]]) -> tuple[str, ...]:
    """Return the types that can cross something, given each label's type and whether it does."""
    totals, across = Counter(t for t, _ in crosses), Counter(t for t, does in crosses if does)
    enough = {t: min(_CROSSING_LABELS, _CROSSING_SHARE * totals[t]) for t in across}
    return tuple(sorted(t for t in across if across[t] >= enough[t]))


def _count_endings(texts: Sequence[str]) -> dict[str, float]:
    """Return how many seams of each kind there would be between the texts, joined in any order."""
    marks = Counter(_kind(m[1]) for text in texts if (m := _LAST_MARK.search(text[-8:])))
    digit = sum(text[0].isdecimal() for text in texts) / max(len(texts), 1)
    sentences = marks.pop(_SENTENCE, 0)
    clauses = {**marks, **{mark + _BEFORE_DIGIT: count * digit for mark, count in marks.items()}}
    return {_SENTENCE: sentences} | {k: n for k, n in clauses.items() if n >= _FEWEST_ENDINGS}


def _kinds_in(text: str) -> list[str]:
    return [kind for seam in _seams(text, 0, len(text)) for kind in seam.kinds]


def _seams(text: str, start: int, end: int) -> Iterator[_Seam]:
    for offset in sentence_ends(text, start, end):
        yield _Seam(offset, {_SENTENCE})
    for match in _CLAUSE_END.finditer(text, start, end):
        if match[1]:
            kind = _kind(match[1])
            yield _Seam(match.end(), {kind, kind + _BEFORE_DIGIT * match[2].isdecimal()})


def _kind(clause_mark: str | None) -> str:
    """A mark's width does not count, since the network does not see it."""
    return unicodedata.normalize("NFKC", clause_mark) if clause_mark else _SENTENCE


def _between_breaks(text: str, held: Iterable[Break]) -> Iterator[Range]:
    cutting = (pattern for name, pattern in BREAKS.items() if name not in held)
    return _parted(text, 0, len(text), [m.start() for each in cutting for m in each.finditer(text)])


def _parted(text: str, start: int, end: int, cuts: Iterable[int]) -> Iterator[Range]:
    """Yield the ranges between the cuts, without the whitespace at their edges."""
    for first, last in pairwise([start, *sorted(cuts), end]):
        if part := text[first:last].lstrip():
            yield last - len(part), last - len(part) + len(part.rstrip())


def _spaced(offsets: Iterable[int], start: int, end: int, length: int) -> Iterator[int]:
    """Yield as few of the ascending offsets as keep the parts within `length`, where any can."""
    for offset, following in pairwise([*offsets, end]):
        if following - start > length:
            yield (start := offset)
