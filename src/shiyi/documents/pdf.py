"""PDFs with a text layer: the lines of each page, with where they stand."""

import math
import re
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from typing import Any
from unicodedata import normalize

from shiyi.documents import files
from shiyi.documents.blocks import Block
from shiyi.documents.paragraphs import Line, Page, is_cjk, paragraphs
from shiyi.io.cursor import Cursor

MAX_PAGES = 5000
MAX_CHARACTERS = 30_000_000

_WRAP_HYPHEN = "\x02"
"""What PDFium gives for a hyphen at the end of a line, in place of it and the break."""

# Gaps, in ems. PDFium makes up a space even for the thin ones of justified Chinese.
_THIN_GAP, _COLUMN_GAP = 0.5, 1.4
_STAMP = 60
"""A page that one picture fills is a scan, if it has no more characters than a stamp would."""
_UNMAPPED = re.compile("[\x00-\x08\x0e-\x1f\ud800-\udfff\ufffd-\uffff]")
_GARBLED_SHARE = 0.3
# A font draws 人 and the radical ⼈ with one glyph, and some PDF writers name the radical.
# Unicode gives the simplified radicals no compatibility form.
_USUAL_FORMS = {
    code: normalize("NFKC", chr(code)) for code in (*range(0x2E80, 0x2FD6), *range(0xFB00, 0xFB07))
} | str.maketrans(
    "⼾⾭⺠⻁⻄⻅⻆⻉⻋⻑⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻬⻮⻰",
    "户青民虎西见角贝车長长门青韦页风飞食马骨鬼鱼鸟卤麦黄齐齿龙",
)


def recognises(head: bytes) -> bool:
    return head.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"%PDF-")


def read(cursor: Cursor) -> list[Block]:
    """Return the paragraphs, each with the page on which it starts."""
    cursor.unit = "page"
    return [Block(text, {"page": page}) for text, page in paragraphs(_pages(cursor), cursor)]


def _pages(cursor: Cursor) -> list[Page]:
    with files.needing_library("PDF"):
        from pypdfium2 import PdfDocument, PdfiumError

    pages, characters = [], 0
    with (
        files.opened(cursor) as file,
        files.explaining_faults(cursor, file, "PDF", PdfiumError),
        closing(PdfDocument(file)) as pdf,
    ):
        files.check_limit(cursor, len(pdf), MAX_PAGES, "pages")
        pdf.init_forms()
        for index in range(len(pdf)):
            if pdf.formenv:  # What was typed into a form is text only once it is part of the page.
                with closing(pdf[index]) as page:
                    page.flatten()
            with closing(pdf[index]) as page:
                text = page.get_textpage()
                characters += text.count_chars()
                files.check_limit(cursor, characters, MAX_CHARACTERS, "characters")
                lines = _legible(list(_lines(text)), page, cursor.at(index + 1))
                pages.append(Page(index + 1, page.get_width(), lines))
    return pages


def _legible(lines: list[Line], page: Any, cursor: Cursor) -> list[Line]:
    """Report a page whose text is in a picture, or in a font that names no characters."""
    text = "".join(line.text for line in lines)
    unmapped = len(_UNMAPPED.findall(text))
    if unmapped > _GARBLED_SHARE * len(text):
        cursor.note("skipped {page} whose fonts do not say what the characters are; run OCR first")
        return []
    if len(text) <= _STAMP and _is_scanned(page, has_text=bool(text)):
        cursor.note(
            "skipped the images of {scanned page} with no text layer; run OCR on the PDF first"
        )
    elif not text:  # A damaged page looks the same.
        cursor.note("skipped {blank page}")
    cursor.note("put U+FFFD for {character} that a font does not name", count=unmapped)
    return [line._replace(text=_UNMAPPED.sub("\ufffd", line.text)) for line in lines]


def _is_scanned(page: Any, *, has_text: bool) -> bool:
    from pypdfium2 import PdfImage

    objects = list(page.get_objects())
    images = [each.get_bounds() for each in objects if isinstance(each, PdfImage)]
    if not has_text:  # Letters that were turned into outlines are many shapes.
        return bool(images) or len(objects) > _STAMP
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in images)
    return bool(2 * area > math.prod(page.get_size()))


def _lines(text: Any) -> Iterator[Line]:
    from pypdfium2 import raw

    glyphs: list[tuple[int, str]] = []
    handle = text.raw
    for index in range(text.count_chars()):
        glyph = chr(min(raw.FPDFText_GetUnicode(handle, index), 0x10FFFF))
        if glyph == _WRAP_HYPHEN and raw.FPDFText_IsHyphen(handle, index):
            glyphs += [(index, "-"), (index, "\n")]
        elif glyph not in "\r\n " and raw.FPDFText_HasUnicodeMapError(handle, index):
            glyphs.append((index, glyph if "!" <= glyph <= "~" else "\ufffd"))
        else:
            glyphs.append((index, glyph))
    for is_break, own in groupby(glyphs, lambda glyph: glyph[1] in "\r\n"):
        if not is_break and (line := _line(text, list(own))):
            yield line


def _line(text: Any, glyphs: list[tuple[int, str]]) -> Line | None:
    from pypdfium2 import raw

    if not (inked := [index for index, glyph in glyphs if not glyph.isspace()]):
        return None
    middle, matrix = inked[len(inked) // 2], raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(text, middle, matrix)
    size = abs(raw.FPDFText_GetFontSize(text, middle)) * math.hypot(matrix.c, matrix.d) or 1
    angle = math.atan2(matrix.b, matrix.a)
    cos, sin = math.cos(angle), math.sin(angle)

    def extent(index: int) -> tuple[float, float, float]:
        """Return a glyph's left, right and middle height, as if the line were level."""
        x0, y0, x1, y1 = text.get_charbox(index, loose=True)
        left, right = sorted((x0 * cos + y0 * sin, x1 * cos + y1 * sin))
        return left, right, ((y0 + y1) * cos - (x0 + x1) * sin) / 2

    pieces = [glyph for _, glyph in glyphs]
    for at, (index, glyph) in enumerate(glyphs[1:-1], 1):
        if glyph == " " and raw.FPDFText_IsGenerated(text, index):
            gap = (extent(index + 1)[0] - extent(index - 1)[1]) / size
            if gap > _COLUMN_GAP:
                pieces[at] = "\t"
            elif gap < _THIN_GAP and (is_cjk(pieces[at - 1]) or is_cjk(pieces[at + 1])):
                pieces[at] = ""
    # A character beyond U+FFFF may come as its two halves.
    joined = "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    left, right, height = extent(inked[0])[0], extent(inked[-1])[1], extent(middle)[2]
    return Line(joined.translate(_USUAL_FORMS).strip(), left, right, height, size)
