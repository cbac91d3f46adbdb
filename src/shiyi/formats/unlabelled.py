"""Turns the text of files without labels, such as Word files and web pages, into Documents."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from shiyi.core.document import Document
from shiyi.documents.blocks import Block, BlockReader, joined
from shiyi.formats.context import Reading


def read(read_blocks: BlockReader, reading: Reading) -> Iterator[Document]:
    """Yield a Document per paragraph or table cell, or one per file if `split` is "none"."""
    blocks = read_blocks(reading)
    if reading.settings.split == "none" and (blocks := list(blocks)):
        page = {key: value for key, value in blocks[0].location.items() if key == "page"}
        blocks = [Block("".join(joined(blocks)), page)]
    for text, location in blocks:
        # Messages name the smallest numbered unit last, as in "table 1, row 2".
        numbered = [(key, value) for key, value in location.items() if isinstance(value, int)]
        unit, number = numbered[-1] if numbered else ("paragraph", 1)
        outer = (f"{key} {value}" for key, value in location.items() if key != unit)
        reading.unit = ", ".join([*outer, unit])
        yield reading.at(number).traced(Document(text), **location)


def read_encoded(
    read_blocks: Callable[..., Iterable[Block]], reading: Reading
) -> Iterator[Document]:
    return read(partial(read_blocks, encoding=reading.settings.encoding), reading)
