"""Word files: a document for each paragraph, also in tables, text boxes, notes and headers.

This walks the XML, since python-docx's `paragraphs` and `tables` leave out tracked insertions,
content controls and text boxes, and repeat merged cells.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any
from zipfile import ZipFile

from shiyi.documents import files
from shiyi.documents.blocks import Block
from shiyi.io.cursor import Cursor
from shiyi.io.textio import ZIP_FAULTS

MAX_UNPACKED = 2**27
"""Bytes of XML in a file, which take some ten times as much memory."""

_PARTS = ("document", "footnotes", "endnotes", "header", "footer")
_PART = re.compile(rf"word/({'|'.join(_PARTS)})\d*\.xml")
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Deleted text, a paragraph's tab stops, pinyin above a word, and a copy of a shape for old readers.
_UNSEEN = {"del", "moveFrom", "pPr", "rPr", "rt", "Fallback"}
# One or two short numbers, so that a telephone number or a date in a footer is kept.
_PAGE_NUMBER = re.compile(r"(?i)([\W第页頁共]|page)*+(\d{1,4}(?!\d)([\W第页頁共]|of)*+){0,2}")
_FAULTS = (*ZIP_FAULTS, SyntaxError, RuntimeError)  # Broken XML, and a zip with a password.

_Element = Any
_Position = dict[str, int | str]


def read(cursor: Cursor) -> list[Block]:
    """Return the paragraphs. Each has its table, row and column, or else its number."""
    with (
        files.opened(cursor) as file,
        files.explaining_faults(cursor, file, "Word file", *_FAULTS),
    ):
        return list(_paragraphs(ZipFile(file), cursor))


def _paragraphs(archive: ZipFile, cursor: Cursor) -> Iterator[Block]:
    with files.needing_library("Word file"):
        from docx.oxml import parse_xml

    files.check_xml_size(cursor, archive, MAX_UNPACKED)
    names = archive.namelist()
    parts = sorted(filter(None, map(_PART.fullmatch, names)), key=lambda m: _PARTS.index(m[1]))
    if not parts or parts[0][1] != "document":
        raise ValueError("it has no main part")
    margins, found, markup = set(), 0, files.MarkupLimit(archive, cursor)
    for name, kind in ((part[0], part[1]) for part in parts):
        root, counts = parse_xml(markup.read(name)), Counter[str]()
        for text, position in _blocks(root, {}, counts):
            if kind in ("header", "footer"):  # Each section repeats them.
                if text in margins or _PAGE_NUMBER.fullmatch(text):
                    continue
                margins.add(text)
            found += 1
            yield Block(text, position if kind == "document" else {"part": kind, **position})
        for tag, message in (
            ("commentReference", "left out {comment}"),
            ("altChunk", "left out {embedded document}; open the file and save it again"),
        ):
            count = sum(1 for _ in root.iter(f"{{*}}{tag}"))
            cursor.notes.add(message, cursor.member, count=count)
    if not found and any("/media/" in name for name in names):
        cursor.notes.add("skipped {Word file} with only images; run OCR first", cursor.member)


def _blocks(parent: _Element, cell: _Position, counts: Counter[str]) -> Iterator[Block]:
    """Yield the paragraphs below an element. `cell` is the position of the one that it lies in."""
    for child in parent:
        name = _name(child)
        if name == "p":
            counts["p"] += not cell
            position = cell or {"paragraph": counts["p"]}
            boxes: list[_Element] = []
            if (text := "".join(_runs(child, boxes))).strip():
                yield Block(text, position)
            for box in boxes:
                yield from _blocks(box, position, counts)
        elif name == "tbl":
            counts["tbl"] += 1
            table = counts["tbl"]
            for row, own in enumerate(_children(child, "tr"), 1):
                for column, content in enumerate(_children(own, "tc"), 1):
                    yield from _blocks(
                        content, {"table": table, "row": row, "column": column}, counts
                    )
        elif name not in _UNSEEN:
            yield from _blocks(child, cell, counts)


def _children(parent: _Element, wanted: str) -> Iterator[_Element]:
    """Yield rows or cells, which content controls may wrap."""
    for child in parent:
        if _name(child) == wanted:
            yield child
        else:
            yield from _children(child, wanted)


def _runs(parent: _Element, boxes: list[_Element]) -> Iterator[str]:
    """Yield a paragraph's text, and put aside the text boxes that are anchored in it."""
    for child in parent:
        name = _name(child)
        if name == "t":
            yield child.text or ""
        elif name in _CHARACTERS:
            yield _CHARACTERS[name]
        elif name == "txbxContent":
            boxes.append(child)
        elif name not in _UNSEEN:
            yield from _runs(child, boxes)


def _name(element: _Element) -> str:
    """Without its namespace, which Strict Open XML spells otherwise."""
    return str(element.tag).rpartition("}")[2]
