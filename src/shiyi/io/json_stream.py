"""Streaming JSON records, whether one a line, pretty-printed or in one large array."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from shiyi.core.errors import ShiyiError
from shiyi.io.textio import Input

MAX_DEPTH = 100

_TOO_DEEP = f"the JSON is nested deeper than the limit of {MAX_DEPTH} levels; flatten it"
_CUT_SHORT = "the JSON is cut short; complete the record or remove it"
# Joining files leaves byte-order marks between records, and DOS tools end a file with Ctrl-Z.
_BLANK = re.compile("[\\s\ufeff\x1a]*")
_RECORD_START = re.compile(r'\s*\{\s*"')
# Control characters could redraw a terminal, and a lone surrogate is not valid UTF-8.
_NEEDS_ESCAPE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_LONGEST_LITERAL = len("-Infinity")


def json_values(source: Input) -> Iterator[tuple[int, int | None, Any]]:
    """Yield (line number, position in the top-level array or None, value) per JSON record."""
    scanner = _Scanner(source)
    while opening := scanner.peek():
        if opening != "[":
            yield scanner.line, None, scanner.value(alone=True)
            scanner.take(",")
            continue
        scanner.take("[")
        number = 0
        while not scanner.take("]"):
            number += 1
            yield scanner.line, number, scanner.value(alone=False)
            if not scanner.take(",") and scanner.peek() != "]":
                raise scanner.error(
                    f"record {number} is not followed by ',' or ']'; the file may be cut short, "
                    "so repair it or export it again"
                )


def has_a_record_a_line(preview: list[str]) -> bool:
    records = sum(bool(_RECORD_START.match(line)) for line in preview)
    return 2 * records >= sum(map(bool, preview)) > 0


def parse_json(text: str) -> Any:
    """Parse a JSON string, refusing deep nesting and conflicting duplicate keys."""
    try:
        value = _DECODER.decode(text)
    except RecursionError:
        raise ShiyiError(_TOO_DEEP) from None
    except ValueError as error:
        raise ShiyiError(f"this is not valid JSON ({error}); repair it") from None
    if _too_deep(value):
        raise ShiyiError(_TOO_DEEP)
    return value


def to_json(value: object, *, indent: int | None = None) -> str:
    """Return JSON that shows Chinese as it is, and that is safe to print in a terminal."""
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, default=_plain, indent=indent)
    except (TypeError, ValueError, RecursionError) as error:
        raise ShiyiError(
            f"a document cannot be written as JSON ({error}); keep its id and meta to strings, "
            "numbers, lists and dicts"
        ) from error
    return _NEEDS_ESCAPE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def json_lines(records: Iterable[object]) -> Iterator[str]:
    return (to_json(record) + "\n" for record in records)


def json_array(records: Iterable[object]) -> Iterator[str]:
    yield "["
    for index, record in enumerate(records):
        yield (",\n" if index else "\n") + to_json(record)
    yield "\n]\n"


class _Scanner:
    """Parses JSON values from a stream, with a buffer that grows only to fit one record."""

    def __init__(self, source: Input) -> None:
        self._source, self._chunks = source, source.chunks()
        self._text, self._position = "", 0
        self.line = 1

    def peek(self) -> str:
        """Skip blanks and return the next character, or "" at the end."""
        while True:
            blank = _BLANK.match(self._text, self._position)
            self._move_to(blank.end() if blank else self._position)
            if self._position < len(self._text) or not self._extend():
                return self._text[self._position : self._position + 1]

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self._position += found
        return found

    def value(self, *, alone: bool) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._position)
                break
            except RecursionError:
                raise self.error(_TOO_DEEP) from None
            except json.JSONDecodeError as problem:
                ran_out = problem.msg.startswith("Unterminated")
                ran_out |= problem.pos >= len(self._text) - _LONGEST_LITERAL
                if not (ran_out and self._extend()):
                    raise self._explain(problem, alone) from None
            except ShiyiError as error:
                raise self.error(str(error)) from None
            except ValueError:
                raise self.error("a JSON number has too many digits; put it in quotes") from None
        self._source.check_length(end - self._position, "record", self.line)
        brackets = sum(self._text.count(bracket, self._position, end) for bracket in "[{")
        if brackets > MAX_DEPTH and _too_deep(value):
            raise self.error(_TOO_DEEP)
        self._move_to(end)
        return value

    def error(self, message: str, lines_on: int = 0) -> ShiyiError:
        return ShiyiError(message, path=self._source.name, line=self.line + lines_on)

    def _explain(self, problem: json.JSONDecodeError, alone: bool) -> ShiyiError:
        before, after = self._text[self._position : problem.pos], self._text[problem.pos :]
        at_end = not after.strip() or problem.msg.startswith("Unterminated")
        # In JSON Lines, a record that is cut short fails only where a later one begins.
        if alone and ("\n{" in before + after[:1] or after.startswith("\n")):
            return self.error(_CUT_SHORT)
        if at_end:
            return self.error(_CUT_SHORT, before.rstrip().count("\n"))
        reason = problem.msg.removesuffix(" at")
        return self.error(
            f"this is not valid JSON ({reason[0].lower()}{reason[1:]} at "
            f"{after[:20].splitlines()[0]!r}); repair it, or pass --from text for plain text",
            before.count("\n"),
        )

    def _move_to(self, position: int) -> None:
        self.line += self._text.count("\n", self._position, position)
        self._position = position

    def _extend(self) -> bool:
        """Read more text, at least doubling the buffer. Return False at the end of the file."""
        self._source.check_length(len(self._text) - self._position, "record", self.line)
        unread, added = self._text[self._position :], ""
        for chunk in self._chunks:
            added += chunk
            if len(added) > len(unread):
                break
        if added:
            self._text, self._position = unread + added, 0
        return bool(added)


def _too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for item in level
            if isinstance(item, dict | list)
            for child in (item.values() if isinstance(item, dict) else item)
            if isinstance(child, dict | list)
        ]
    return bool(level)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        for key, value in pairs:
            if record[key] != value:
                raise ShiyiError(f"the key {key[:40]!r} has two values in one object; remove one")
    return record


def _plain(value: Any) -> object:
    for method in ("tolist", "isoformat"):
        if hasattr(value, method):
            return getattr(value, method)()
    raise TypeError(f"it holds a {type(value).__name__}")


# pandas writes NaN for a missing value, which is null in JSON proper.
_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, parse_constant=lambda _: None)
