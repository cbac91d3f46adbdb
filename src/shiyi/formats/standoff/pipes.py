"""The CHIP 2020 format: each line has a text, then `|||start end type` with an inclusive end."""

import re
from collections.abc import Iterator

from shiyi.core.document import Document
from shiyi.core.errors import ShiyiError
from shiyi.formats.context import Reading
from shiyi.formats.records.offsets import INCLUSIVE, RawSpan, SpanReader
from shiyi.io.notes import quoted

_PIPES = re.compile(r"\|{3}(?!\|(?!\|\|))")  # The text itself may end in a |.
_ENTITY = re.compile(r"\s*(\d{1,18})[\s,]+(\d{1,18})[\s,]+([^\s,|]+)(?:[\s,]+(\S.*?))?\s*")


def recognises(reading: Reading) -> bool:
    lines = [_PIPES.split(line) for line in reading.source.preview if line.strip()]
    labelled = sum(len(line) > 1 and bool(_ENTITY.fullmatch(line[1][:200])) for line in lines)
    return (labelled > 0 and 2 * sum(len(line) > 1 for line in lines) >= len(lines)) or labelled > 9


def read(reading: Reading) -> Iterator[Document]:
    reader = SpanReader(reading, INCLUSIVE)
    for number, line in reading.source.lines():
        if reading.for_prediction or line.strip("\x1a \t"):
            with reading.at(number):
                text, *fields = _PIPES.split(line)  # The offsets count a stray byte-order mark.
                raws = [_raw_span(field) for field in fields if field.strip()]
                yield Document(text, reader.spans(text, raws))


def _raw_span(field: str) -> RawSpan:
    if len(field) > 1000 or (entity := _ENTITY.fullmatch(field)) is None:
        raise ShiyiError(f"{quoted(field)} is not an entity; write its start, end and type")
    return RawSpan(*entity.groups())
