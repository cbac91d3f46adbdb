"""Making Documents of the text in a file that has no labels, such as a Word file or a PDF."""

from collections.abc import Iterator

from shiyi.core.document import Document
from shiyi.documents.blocks import Block, BlockReader, joined
from shiyi.formats.context import Reading


def read(read_blocks: BlockReader, reading: Reading) -> Iterator[Document]:
    """Yield a Document for each block, or for the whole file, with its location in `meta`."""
    blocks = list(read_blocks(reading))
    if reading.settings.split == "none" and blocks:
        page = {key: value for key, value in blocks[0].location.items() if key == "page"}
        blocks = [Block("".join(joined(blocks)), page)]
    for text, location in blocks:
        *outer, (unit, number) = location.items() or [("paragraph", 1)]
        reading.unit = ", ".join([*(f"{key} {value}" for key, value in outer), unit])
        yield reading.at(int(number)).traced(Document(text), **location)
