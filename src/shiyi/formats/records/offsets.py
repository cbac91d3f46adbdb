"""Converts a file's offsets to character offsets, and checks them against the entities' text."""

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


class RawSpan(NamedTuple):
    """An entity as read from a file, before it is validated and its offsets are converted.

    `quote` is the entity's text, if the file has it. `start` and `end` may be None.
    """

    start: Any
    end: Any
    label: Any
    quote: Any = None
    score: Any = None
    source: Any = None


@dataclass(frozen=True)
class Counting:
    """A file's convention for offsets: their unit, such as UTF-16, and whether ends are inclusive.

    Attributes:
        line_end: A line break's length when the text was labelled (LF 1, CRLF 2), if it differs.
        base: The offset of the first character, 0 or 1.
    """

    unit: Literal["code-points", "utf-16", "graphemes"] = "code-points"
    inclusive: bool = False
    line_end: Literal[1, 2] | None = None
    base: int = 0

    def __str__(self) -> str:
        unit = {"code-points": "code points", "utf-16": "UTF-16 units"}.get(self.unit, self.unit)
        line_end = f" and each line end as {self.line_end}" if self.line_end else ""
        unit += f" from {self.base}" if self.base else ""
        return f"{unit} with the end {'included' if self.inclusive else 'excluded'}{line_end}"

    def positions(self, text: str) -> Sequence[int | None]:
        """Map each file offset to an index into `text`, or to None if it splits a character."""
        positions: list[int | None] = [None] * self.base
        if self.unit == "graphemes":
            import regex  # Only here, so that a slim install can do without it.

            starts = [match.start() for match in regex.finditer(r"\X", text)]
            return [*positions, *starts, len(text)]
        splits = self.unit == "utf-16" and _ASTRAL.search(text)
        if not (splits or self.base or (self.line_end and "\n" in text)):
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
FROM_ONE = (Counting(base=1), Counting(inclusive=True, base=1))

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
    """Converts the entities of one file to Spans whose offsets are Python string indices.

    If the entities' text does not match the expected offset convention, but another convention
    fits the whole record, that one is used with a warning. `others` are more conventions to try.

    Attributes:
        confirmed: Whether --offsets or some entity's text has settled the file's convention.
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

    def spans(self, text: str, raws: Sequence[RawSpan]) -> list[Span]:
        if not raws:
            return []
        raws = [checked(raw) for raw in raws]
        if any(raw.quote for raw in raws):
            return self._verified(text, raws)
        spans = _place(text, raws, self._latest)
        if self._reading.settings.offsets is None:
            self._warn_if_ambiguous(text, raws, spans)
        return spans

    def spans_by_line(self, text: str, raws: Mapping[int, Sequence[RawSpan]]) -> list[Span]:
        """Convert `raws`, a dict from line number to entities, to Spans. Errors name the line."""

        def fails_by(last: int) -> bool:
            with suppress(ShiyiError):
                self.spans(text, [raw for line in raws if line <= last for raw in raws[line]])
                return False
            return True

        try:
            return self.spans(text, [raw for group in raws.values() for raw in group])
        except ShiyiError as error:
            lines = list(raws)
            line = lines[bisect_left(lines, True, hi=len(lines) - 1, key=fails_by)]
            raise self._reading.at(line).error(str(error)) from None

    def _verified(self, text: str, raws: list[RawSpan]) -> list[Span]:
        for counting in (self._expected, self._latest, *_ALTERNATIVES, *self._others):
            try:
                spans = _place(text, raws, counting)
            except ShiyiError:
                continue
            if counting != self._expected:
                self._reading.note(
                    f"read the offsets of {{record}} as {counting}, to match the entities' text"
                )
                self._latest = counting
            self.confirmed = True
            return spans
        return _place(text, raws, self._latest, _same_but_for_blanks)

    def _warn_if_ambiguous(self, text: str, raws: list[RawSpan], spans: list[Span]) -> None:
        if self._latest.unit == "utf-16" and _ASTRAL.search(text, 0, max(s.end for s in spans)):
            self._reading.note(
                "read the offsets of {record} with emoji or rare characters as UTF-16 units, as a "
                "browser counts; if a script wrote the offsets, pass --offsets code-points"
            )
        if "\r\n" in text:
            self._reading.note(
                "found a line break inside {entity|entities} of text with CRLF line ends; "
                "if the spans start too early, pass --offsets crlf-as-one",
                count=sum(bool({"\r", "\n"} & set(span.text or "")) for span in spans),
            )


def utf16_offsets(text: str) -> Sequence[int]:
    if not _ASTRAL.search(text):
        return range(len(text) + 1)
    return [offset for offset, index in enumerate(UTF16.positions(text)) if index is not None]


def whole_number(value: object, name: str) -> int:
    """Convert 3, 3.0 or "3" to an int. `name` is the field to name in the error otherwise."""
    if type(value) is int:
        return value
    if isinstance(value, float | str) and _WHOLE_NUMBER.fullmatch(str(value)):
        return int(str(value).partition(".")[0])
    found = "missing" if value is None or value == "" else quoted(value)
    raise ShiyiError(f"an entity's {name} is {found}; make it a whole number")


def checked(raw: RawSpan) -> RawSpan:
    start, end, label, quote, score, source = raw
    start, end = whole_number(start, "start"), whole_number(end, "end")
    if not isinstance(label, str) or not label.strip():
        found = "no label" if label is None else f"the label {quoted(label)}"
        raise ShiyiError(f"the entity from {start} to {end} has {found}; give it an entity type")
    is_number = type(score) is int or (isinstance(score, float) and isfinite(score))
    if score is not None and not is_number:
        raise ShiyiError(f"an entity's score is {quoted(score)}; make it a number")
    for name, value in (("text", quote), ("source", source)):
        if value is not None and not isinstance(value, str):
            raise ShiyiError(f"an entity's {name} is {quoted(value)}; make it a string")
    return RawSpan(start, end, label, quote or None, score, source)


def _place(
    text: str,
    raws: list[RawSpan],
    counting: Counting,
    same: Callable[[str, str], bool] = str.__eq__,
) -> list[Span]:
    positions = counting.positions(text)
    spans = []
    for first, last, label, quote, score, source in raws:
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
    """Return whether two strings are equal, ignoring whitespace and escaped line breaks."""
    unescaped = quote.replace("\\r", "\r").replace("\\n", "\n")
    return quote == covered or unescaped.split() == covered.split()
