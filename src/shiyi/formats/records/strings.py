"""Entities that a file gives as strings, with no offsets."""

import re
from collections.abc import Iterable

from shiyi.core.errors import ShiyiError
from shiyi.core.span import Span
from shiyi.features.alignment import align
from shiyi.formats.context import Reading
from shiyi.formats.records.offsets import Mark
from shiyi.io.notes import quoted

SEPARATORS = "\n|;；,，、"
"""What may part the strings of a list. The earlier ones are the less likely within a name."""

_NOTHING = re.compile(r"(?i)无|無|没有|暂无|空|none|null|nan|n/a|[-—/]*")


def listed(cell: str, text: str, separators: str | None = None) -> list[str]:
    """Split a list of strings, at `separators` and wherever else the text shows it is needed."""
    separators = separators or next((each for each in SEPARATORS if each in cell), "\n")
    pieces = (
        [piece] if piece in text else split_at(SEPARATORS, piece)
        for piece in split_at(separators, cell)
    )
    return [piece for some in pieces for piece in some if not _NOTHING.fullmatch(piece)]


def split_at(separators: str, cell: str) -> list[str]:
    """Split a cell, but not at the comma in 1,000."""
    pieces = re.split(rf"(?!(?<=\d),\d{{3}}(?!\d))[{separators}]", cell)
    return [piece.strip() for piece in pieces]


def aligned(text: str, marks: Iterable[Mark], reading: Reading) -> list[Span]:
    """Place each mark by its quote, and report the strings of which that is not sure."""
    mentions = []
    for mark in marks:
        if not isinstance(mark.label, str) or not mark.label.strip():
            raise ShiyiError(f"the entity {quoted(mark.quote)} has no type; give it one")
        if not isinstance(mark.quote, str) or not mark.quote.strip():
            raise ShiyiError(
                f"an entity of type {quoted(mark.label)} has neither offsets nor text; give it one"
            )
        mentions.append((mark.quote, mark.label))
    if not mentions:
        return []
    found = align(text, mentions)
    doubts = {
        "left out {string} absent from the text": found.absent,
        "left out {string} found only inside a word or another entity": found.covered,
        "marked every occurrence of {entity|entities} given without offsets": found.repeated,
    }
    for message, some in doubts.items():
        reading.note(message, count=len(some), names=[mention.string for mention in some])
    short = [text[span.start] for span in found.spans if span.end - span.start == 1]
    reading.note(
        "marked {entity|entities} of one character without offsets", count=len(short), names=short
    )
    return found.spans
