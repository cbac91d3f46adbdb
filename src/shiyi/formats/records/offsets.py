"""Turning a file's offsets into code points, checked against the entity text where there is any."""

import re
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import isfinite
from typing import Any, Literal, NamedTuple

from shiyi.core.errors import ShiyiError
from shiyi.core.span import Span
from shiyi.formats.context import Reading
from shiyi.io.notes import quoted

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_WHOLE_NUMBER = re.compile(r"\s*-?\d{1,18}(\.0*)?\s*")


class Mark(NamedTuple):
    """A span as the file gives it, with nothing checked yet. `quote` is its repeated text."""

    start: Any
    end: Any
    label: Any
    quote: Any = None
    score: Any = None
    source: Any = None


@dataclass(frozen=True)
class Counting:
    """One way to count through a text.

    Attributes:
        line_end: What a line end counts, if the text's have been rewritten since.
        origin: The offset of the first character.
    """

    unit: Literal["code-points", "utf-16", "graphemes"] = "code-points"
    inclusive: bool = False
    line_end: Literal[1, 2] | None = None
    origin: int = 0

    def __str__(self) -> str:
        unit = {"code-points": "code points", "utf-16": "UTF-16 units"}.get(self.unit, self.unit)
        line_end = f" and each line end as {self.line_end}" if self.line_end else ""
        unit += f" from {self.origin}" if self.origin else ""
        return f"{unit} with the end {'included' if self.inclusive else 'excluded'}{line_end}"

    def positions(self, text: str) -> Sequence[int | None]:
        """Return the code point at each offset, or None where it falls inside a character."""
        positions: list[int | None] = [None] * self.origin
        if self.unit == "graphemes":
            import regex  # Only here, so that a slim install can do without it.

            starts = [match.start() for match in regex.finditer(r"\X", text)]
            return [*positions, *starts, len(text)]
        splits = self.unit == "utf-16" and _ASTRAL.search(text)
        if not (splits or self.origin or (self.line_end and "\n" in text)):
            return range(len(text) + 1)
        for index, character in enumerate(text):
            width = 2 if splits and character > "\uffff" else 1
            if character == "\n" and self.line_end:
                width = self.line_end - (text[index - 1 : index] == "\r")
            positions += [index, None][:width]
        return [*positions, len(text)]


CODE_POINTS = Counting()
INCLUSIVE = Counting(inclusive=True)
UTF16 = Counting("utf-16")
FROM_ONE = (Counting(origin=1), Counting(inclusive=True, origin=1))

_ALTERNATIVES = (
    CODE_POINTS,
    INCLUSIVE,
    UTF16,
    Counting("utf-16", inclusive=True),
    Counting(line_end=1),
    Counting(line_end=2),
    Counting("utf-16", line_end=1),
)


class SpanReader:
    """Makes the spans of one file's records.

    Repeated entity text has the last word: if it contradicts the expected way of counting, and
    another way fits the whole record, that one is used and reported. `others` are more ways to try.

    Attributes:
        confirmed: Whether the user or some entity text has settled how this file counts.
    """

    def __init__(
        self, reading: Reading, usual: Counting = CODE_POINTS, others: Sequence[Counting] = ()
    ) -> None:
        self._reading, self._others = reading, others
        match reading.settings.offsets:
            case None:
                self._expected = usual
            case "inclusive":
                self._expected = INCLUSIVE
            case "crlf-as-one":
                self._expected = replace(usual, line_end=1)
            case unit:
                self._expected = Counting(unit)
        self._latest = self._expected
        self.confirmed = reading.settings.offsets is not None

    def spans(self, text: str, marks: Sequence[Mark]) -> list[Span]:
        if not marks:
            return []
        marks = [checked(mark) for mark in marks]
        if any(mark.quote for mark in marks):
            return self._verified(text, marks)
        spans = _place(text, marks, self._latest)
        if self._reading.settings.offsets is None:
            self._note_doubts(text, marks, spans)
        return spans

    def spans_by_line(self, text: str, marks: Mapping[int, Sequence[Mark]]) -> list[Span]:
        """Do the same for marks on several lines of a file, and name the line that is at fault."""

        def fails_by(last: int) -> bool:
            with suppress(ShiyiError):
                self.spans(text, [mark for line in marks if line <= last for mark in marks[line]])
                return False
            return True

        try:
            return self.spans(text, [mark for own in marks.values() for mark in own])
        except ShiyiError as error:
            lines = list(marks)
            line = lines[bisect_left(lines, True, hi=len(lines) - 1, key=fails_by)]
            raise self._reading.at(line).error(str(error)) from None

    def _verified(self, text: str, marks: list[Mark]) -> list[Span]:
        for counting in (self._expected, self._latest, *_ALTERNATIVES, *self._others):
            try:
                spans = _place(text, marks, counting)
            except ShiyiError:
                continue
            if counting != self._expected:
                self._reading.note(
                    f"read the offsets of {{record}} as {counting}, as the entity text shows"
                )
                self._latest = counting
            self.confirmed = True
            return spans
        return _place(text, marks, self._latest, _same_but_for_blanks)

    def _note_doubts(self, text: str, marks: list[Mark], spans: list[Span]) -> None:
        if self._latest.unit == "utf-16" and _ASTRAL.search(text, 0, max(s.end for s in spans)):
            self._reading.note(
                "read the offsets of {record} with emoji or rare characters as UTF-16 units, as "
                "a browser counts; if a script made them, pass --offsets code-points"
            )
        if "\r\n" in text:
            self._reading.note(
                "found a line break inside {entity|entities} of text with CRLF line ends; "
                "if the spans start too early, pass --offsets crlf-as-one",
                count=sum(bool({"\r", "\n"} & set(span.text or "")) for span in spans),
            )


def utf16_offsets(text: str) -> Sequence[int]:
    """Return the UTF-16 offset of each code point, and of the end."""
    if not _ASTRAL.search(text):
        return range(len(text) + 1)
    return [offset for offset, index in enumerate(UTF16.positions(text)) if index is not None]


def whole_number(value: object, name: str) -> int:
    """Accept 3, and the 3.0 or "3" that spreadsheets and data frames make of it."""
    if type(value) is int:
        return value
    if isinstance(value, float | str) and _WHOLE_NUMBER.fullmatch(str(value)):
        return int(str(value).partition(".")[0])
    found = "missing" if value is None or value == "" else quoted(value)
    raise ShiyiError(f"an entity's {name} is {found}; make it a whole number")


def checked(mark: Mark) -> Mark:
    start, end, label, quote, score, source = mark
    start, end = whole_number(start, "start"), whole_number(end, "end")
    if not isinstance(label, str) or not label.strip():
        found = "no label" if label is None else f"the label {quoted(label)}"
        raise ShiyiError(f"the entity from {start} to {end} has {found}; give it a type's name")
    is_number = type(score) is int or (isinstance(score, float) and isfinite(score))
    if score is not None and not is_number:
        raise ShiyiError(f"an entity's score is {quoted(score)}; make it a number")
    for name, value in (("text", quote), ("source", source)):
        if value is not None and not isinstance(value, str):
            raise ShiyiError(f"an entity's {name} is {quoted(value)}; make it a string")
    return Mark(start, end, label, quote or None, score, source)


def _place(
    text: str, marks: list[Mark], counting: Counting, same: Callable[[str, str], bool] = str.__eq__
) -> list[Span]:
    positions = counting.positions(text)
    spans = []
    for first, last, label, quote, score, source in marks:
        stop = last + counting.inclusive
        if not 0 <= first < stop:
            raise ShiyiError(
                f"the span from {first} to {last} is empty or negative; correct it"
                + (", or pass --offsets inclusive if ends are included" if first == last else "")
            )
        if stop >= len(positions):
            raise ShiyiError(
                f"end offset {last} is past the end of a text of {len(text)} characters; correct "
                f"it, or pass --offsets if the file does not count {counting}"
            )
        start, end = positions[first], positions[stop]
        if start is None or end is None:
            raise ShiyiError(
                f"the span from {first} to {last} cuts a character in half when read as "
                f"{counting}; pass --offsets code-points or --offsets graphemes"
            )
        covered = text[start:end]
        if quote is not None and not same(quote, covered):
            raise ShiyiError(
                f"the entity from {first} to {last} says {quoted(quote)} but the text there is "
                f"{quoted(covered)}; correct the offsets or the entity's text"
            )
        spans.append(Span(start, end, label, text=covered, score=score, source=source))
    return spans


def _same_but_for_blanks(quote: str, covered: str) -> bool:
    """Editors trim the repeated text, and Label Studio escapes the line breaks in it."""
    unescaped = quote.replace("\\r", "\r").replace("\\n", "\n")
    return quote == covered or unescaped.split() == covered.split()
