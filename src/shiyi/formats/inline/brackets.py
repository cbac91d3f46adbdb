"""Reads entities marked by brackets with a type, as in Boson, YEDDA and Rasa, one text a line."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from shiyi.core.document import Document
from shiyi.core.errors import ShiyiError
from shiyi.formats.context import Reading
from shiyi.formats.inline.marks import is_convincing, lines, sample, trimmed
from shiyi.formats.type_names import is_usual_type
from shiyi.io.notes import quoted

_NAME = r"[^\W\d][\w.-]{0,39}"
_PLAIN_NAME = r"[^\W\d][\w-]{0,39}"
_CAPITALS = r"[A-Z][A-Z0-9_.-]{1,39}"


class _Pair(NamedTuple):
    opening: re.Match[str]
    closing: re.Match[str]
    label: str


@dataclass(frozen=True)
class _Style:
    """One syntax for marking entities with brackets, such as {{PER:李明}}, as two regexes.

    `is_peculiar` means that ordinary text never has this syntax, so any entity type is accepted.
    """

    opening: str
    closing: str
    is_peculiar: bool = False

    @cached_property
    def _ends(self) -> re.Pattern[str]:
        return re.compile(f"(?P<opening>{self.opening})|{self.closing}")

    def pairs(self, line: str) -> tuple[list[_Pair], list[re.Match[str]]]:
        """Return a line's (opening, closing, entity type) triples, and its unmatched brackets."""
        pairs, strays, stack = [], [], []
        for end in self._ends.finditer(line):
            if end["opening"]:
                stack.append(end)
            elif not stack:
                strays.append(end)
            elif label := (opening := stack.pop())["type"] or end["type"]:
                pairs.append(_Pair(opening, end, label))
        return pairs, [end for end in (*strays, *stack) if end["type"]]

    def weight(self, line: str) -> int:
        usual = [is_usual_type(pair.label) for pair in self.pairs(line)[0]]
        return sum(usual) + len(usual) * (self.is_peculiar + (self is _YEDDA))


_BOSON = _Style(rf"\{{\{{ ?(?P<type>{_NAME})[:：]", r"\}\}", is_peculiar=True)
_YEDDA = _Style(r"\[[@$]", r"#(?P<type>[^#*\[\]]{1,60})\*\]", is_peculiar=True)
_STYLES = (
    _YEDDA,
    _BOSON,
    _Style(rf"<START:(?P<type>{_NAME})> ?", " ?<END>", is_peculiar=True),  # OpenNLP's.
    _Style(r"\[", r'\](?:\{\s*"entity":\s*"(?P<type>[^"]{1,60})"[^{}]{0,200}\})?', True),  # Rasa's.
    _Style(r"\[", rf"\](?:\((?P<type>{_CAPITALS}|{_PLAIN_NAME})(?::[^()/]{{1,60}})?\))?"),
    _Style(rf"\[{_NAME}\]", rf"\[/(?P<type>{_NAME})\]"),
    _Style(r"\[\[", rf"(?:[|/#](?P<type>{_NAME}))?\]\]"),
    _Style(r"\{\{", rf"(?:[|/#](?P<type>{_NAME}))?\}}\}}"),
    _Style(rf"\[\[(?:(?P<type>{_NAME})[:：|])?", r"\]\]"),
    *(
        style
        for left, right in ((r"\[", r"\]"), (r"\{", r"\}"), ("【", "】"))
        for style in (
            _Style(rf"{left}(?:(?P<type>{_NAME})(?: : |[:：] ?|\|))?", right),
            _Style(left, rf"(?: ?[|/#:：] ?(?P<type>{_NAME}))?{right}"),
            _Style(rf"{left}(?:(?P<type>{_CAPITALS}) )?", right),
            _Style(left, rf"{right}(?:[/_]?(?P<type>[A-Z]{{2,20}}|n[rst])(?![A-Za-z]))?"),
        )
    ),
)


def recognises(reading: Reading) -> bool:
    first_lines = sample(reading)
    style = _commonest(first_lines)
    if reading.is_named(".ann"):
        return style is _YEDDA or reading.file_name.name.endswith(".txt.ann")
    return style is not None and is_convincing([style.weight(line) for line in first_lines])


def marks_in(texts: Sequence[str]) -> list[list[tuple[str, str]]]:
    """List the bracketed entities in each text, as pairs like ("{{PER:李明}}", "PER")."""
    style = _commonest(texts)
    return [
        [
            (text[pair.opening.start() : pair.closing.end()], pair.label)
            for pair in (style.pairs(text)[0] if style else ())
        ]
        for text in texts
    ]


def read(reading: Reading) -> Iterator[Document]:
    style = _commonest(sample(reading))
    for line in lines(reading):
        with reading:
            style = style or _commonest([line])
            yield _document(line, style, reading) if style else Document(line)


def _commonest(texts: Sequence[str]) -> _Style | None:
    """Return the bracket syntax that matches the most well-known entity types in the texts."""
    texts = [text for text in texts if re.search(r"[\[{【]|<START", text)][:200]

    def score(style: _Style) -> tuple[int, int]:
        labels = [pair.label for text in texts for pair in style.pairs(text)[0]]
        return sum(map(style.weight, texts)) if labels else 0, len(labels) - len(set(labels)) // 2

    best = max(_STYLES, key=score)
    return best if any(score(best)) else None


def _document(line: str, style: _Style, reading: Reading) -> Document:
    if style is _BOSON and "\\n" in line:
        reading.note("read \\n as a line break in {text}")
        line = line.replace("\\n", "\n")
    pairs, strays = style.pairs(line)
    if strays:
        near = line[max(0, strays[0].start() - 15) : strays[0].end() + 15]
        raise ShiyiError(
            f"a bracket lacks its other end at {quoted(near)}; add it on the same line"
        )
    pieces, offsets, position, length = [], {}, 0, 0
    for start, end in sorted(end.span() for pair in pairs for end in pair[:2]):
        pieces.append(line[position:start])
        offsets[start] = length = length + start - position
        position = end
    text = "".join(pieces) + line[position:]
    marks, unknown = [], []
    for opening, closing, label in pairs:
        start, end = offsets[opening.start()], offsets[closing.start()]
        if opening[0] != "[$":
            marks.append((start, end, label))
        elif start < end:
            reading.note("marked {unconfirmed YEDDA suggestion} as unknown")
            unknown.append((start, end))
    return Document(text, trimmed(text, marks, reading), unknown=unknown)
