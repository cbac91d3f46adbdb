"""Taking page numbers, running heads and watermarks out of the flow of text."""

import re
from collections import Counter
from collections.abc import Sequence

from shiyi.documents.blocks import Block
from shiyi.documents.pdf.lines import Line
from shiyi.documents.pdf.pages import PAGE_NUMBER, Page
from shiyi.documents.pdf.wrapping import STOP
from shiyi.io.cursor import Cursor


def take_repeated_text(pages: Sequence[Page], cursor: Cursor) -> list[Block]:
    """Remove page numbers and repeated headers and footers from the pages, and warn of them.

    Return one block for each distinct header, footer and watermark, with its first page.
    """
    repeats = Counter(key for page in pages for key in set(map(_pattern, page.top + page.bottom)))
    first_pages: dict[str, int] = {}
    for page in pages:
        cursor.at(page.number)
        heads = []
        for margin in page.top, page.bottom:
            for line in list(margin):
                count = repeats[_pattern(line)]
                if PAGE_NUMBER.fullmatch(line.text):
                    cursor.note("left out {page number}")
                    margin.remove(line)
                elif count > (max(2, len(pages) / 2) if STOP.search(line.text) else 1):
                    heads.append(line.text)
                    margin.remove(line)
        for kind, texts in ("header or footer", heads), ("watermark", page.watermarks):
            for text in texts:
                if text in first_pages:
                    cursor.note(f"left out {{duplicate line}} of {kind} text; one copy is kept")
                first_pages.setdefault(text, page.number)
    return [Block(text, {"page": number}) for text, number in first_pages.items()]


def _pattern(line: Line) -> tuple[str, int]:
    """Return a key for matching headers across pages: (text with each number as 0, coarse y)."""
    return re.sub(r"\d+", "0", line.text), round(line.baseline / 4)
