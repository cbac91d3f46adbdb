"""Entities that a file gives as strings, with no offsets."""

import re
from collections.abc import Iterable

from shiyi.core.errors import ShiyiError
from shiyi.core.span import Span
from shiyi.features.alignment import align
from shiyi.formats.context import Reading
from shiyi.formats.records.offsets import RawSpan
from shiyi.io.notes import quoted

SEPARATORS = "\n|;；,，、"
"""Characters that may separate listed entities, starting with the least likely within a name."""

_NOTHING = re.compile(r"(?i)无|無|没有|暂无|空|none|null|nan|n/a|[-—/]*")


def listed(cell: str, text: str, separators: str | None = None) -> list[str]:
    """Split a cell such as "Ann, Bob" into entity names. `text` is the text that they are from."""
    separators = separators or next((each for each in SEPARATORS if each in cell), "\n")
    pieces = (
        [piece] if piece in text else split_at(SEPARATORS, piece)
        for piece in split_at(separators, cell)
    )
    return [piece for group in pieces for piece in group if not _NOTHING.fullmatch(piece)]


def split_at(separators: str, cell: str) -> list[str]:
    """Split a cell at any of the separator characters, but not inside a number like 1,000."""
    pieces = re.split(rf"(?!(?<=\d),\d{{3}}(?!\d))[{separators}]", cell)
    return [piece.strip() for piece in pieces]


def aligned(text: str, raws: Iterable[RawSpan], reading: Reading) -> list[Span]:
    """Find entities that have no offsets by searching `text` for them, and return the spans."""
    mentions = []
    for raw in raws:
        if not isinstance(raw.label, str) or not raw.label.strip():
            raise ShiyiError(f"the entity {quoted(raw.quote)} has no type; give it one")
        if not isinstance(raw.quote, str) or not raw.quote.strip():
            raise ShiyiError(
                f"an entity of type {quoted(raw.label)} has neither offsets nor text; give it one"
            )
        mentions.append((raw.quote, raw.label))
    if not mentions:
        return []
    found = align(text, mentions)
    warnings = {
        "left out {entity|entities} absent from the text": found.absent,
        "left out {entity|entities} found only inside a word or another entity": found.covered,
        "marked every occurrence of {entity|entities} given without offsets": found.repeated,
    }
    for message, affected in warnings.items():
        reading.note(message, count=len(affected), names=[mention.string for mention in affected])
    short = [text[span.start] for span in found.spans if span.end - span.start == 1]
    message = "labelled {entity|entities} of one character by searching the text; check them"
    reading.note(message, count=len(short), names=short)
    return found.spans
