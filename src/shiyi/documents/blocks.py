"""What every reader of documents returns: pieces of text, each with its location in the file."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from shiyi.io.cursor import Cursor

Location = Mapping[str, int | str]


class Block(NamedTuple):
    """A piece of text read from a file: one paragraph, subtitle or table cell.

    Attributes:
        location: Where it starts, from the largest unit to the smallest and counting from 1, such
            as {"page": 3} or {"table": 1, "row": 2, "column": 4}.
    """

    text: str
    location: Location


BlockReader = Callable[[Cursor], Iterable[Block]]


def inside(outer: Location, blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield the blocks with `outer`, such as {"chapter": 2}, added to each one's location."""
    for text, location in blocks:
        yield Block(text, {**outer, **location})


def joined(blocks: Iterable[Block]) -> Iterator[str]:
    """Yield a file's whole text, with a tab between a row's cells and a line break elsewhere."""
    before: Location | None = None
    for text, location in blocks:
        if before is not None:
            differing = {key for key, _ in location.items() ^ before.items()}
            yield "\t" if differing == {"column"} else "\n"
        yield text
        before = location
