"""Finding the bytes that say where each cell of a workbook is, for `sparse` to count and change."""

import re
import struct
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

from shiyi.core.errors import ShiyiError

MAX_REPEATED = 2**22
"""Bytes that repeats may add to an ODS file, besides ten times its own size."""

_NONE = range(0)
# Formatting a range leaves a long run of empty cells, which is passed over in one match.
_XLSX_TAG = re.compile(
    rb"""(?:<c r="[^>]*/>(?=<c r="))*+<(?:\w+:)?(row|c)(?=[\s/>])"""
    rb"""(?:[^>]*?(\sr\s*=\s*["']([A-Za-z]{0,3})(\d{1,10})["']))?[^>]*>"""
)
# An empty result that was calculated has t="str".
_UNSAVED_FORMULA = re.compile(rb'<c(?: [rs]="\w+")*><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_ODS_TAG = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)(?=[\s/>])[^>]*>")
_ODS_REPEAT = re.compile(rb"""table:number-(?:rows|columns)-repeated\s*=\s*["'](\d+)""")
_ODS_SPACES = re.compile(rb"""text:c\s*=\s*["'](\d+)""")
_ODS_VALUE = re.compile(rb"office:[\w-]*value|table:formula")
_XLSB_ROW, _XLSB_CELLS = 0, range(2, 12)
_XLS_SHEET_START, _XLS_DIMENSIONS, _XLS_NUMBERS = 0x809, 0x200, 0xBD
# Formula, rich text, shared text, number, text, truth value, short number, and several of those.
_XLS_CELLS = frozenset({0x06, 0xD6, 0xFD, 0x203, 0x204, 0x205, 0x27E, _XLS_NUMBERS})


class Position(NamedTuple):
    """Bytes from `start` to `end` that give the position of something in a sheet.

    Attributes:
        rows, columns: What it covers, from 0. Only filled cells have both.
        spell: Returns the bytes that would give it other rows and columns.
    """

    sheet: int
    rows: range
    columns: range
    start: int
    end: int
    spell: Callable[[range, range], bytes]


def in_xlsx(xml: bytes) -> Iterator[Position]:
    """Find the filled cells. A row or a cell with no number follows the one before it."""
    row = column = -1
    for tag in _XLSX_TAG.finditer(xml):
        name, _, letters, number = tag.groups()
        if name == b"row":
            row, column = int(number) - 1 if number else row + 1, -1
            continue
        column = _column_index(letters) if letters else column + 1
        if not tag[0].endswith(b"/>"):
            own_row = int(number) - 1 if number else row
            start, end = tag.span(2) if number else (tag.end(1), tag.end(1))
            yield Position(0, _one(own_row), _one(column), start, end, _cell_reference)


def count_unsaved_formulas(xml: bytes) -> int:
    """Count the formulas of an .xlsx sheet that a script wrote and nothing has calculated."""
    return len(_UNSAVED_FORMULA.findall(xml)) if b"</f>" in xml else 0


def in_ods(xml: bytes) -> Iterator[Position]:
    """Find the rows and cells. Each follows the one before it, and may be repeated."""
    sheet, rows, columns = 0, _NONE, _NONE
    repeated = sum(map(int, _ODS_SPACES.findall(xml)))
    for tag in _ODS_TAG.finditer(xml):
        repeat = _ODS_REPEAT.search(xml, *tag.span())
        count = int(repeat[1]) if repeat else 1
        if tag[1] == b"table":
            sheet, rows = sheet + 1, _NONE
            continue
        if tag[1] == b"table-row":
            rows, columns = range(rows.stop, rows.stop + count), _NONE
            covered, spell = (rows, _NONE), _row_count
        else:
            columns = range(columns.stop, columns.stop + count)
            covered, spell = (rows if _ODS_VALUE.search(tag[0]) else _NONE, columns), _column_count
        if all(covered) and (copies := (rows.stop - rows.start) * count - 1):
            end = tag.end() if tag[0].endswith(b"/>") else xml.find(b"table-cell>", tag.end())
            repeated += copies * (end - tag.start())
        if repeated > MAX_REPEATED + 10 * len(xml):
            raise ShiyiError(
                f"repeated rows and cells add more than the limit of {MAX_REPEATED // 2**20} MiB "
                "to this workbook; delete the copies, or save it as .xlsx"
            )
        if repeat:
            yield Position(sheet, *covered, *repeat.span(1), spell)
        else:
            yield Position(sheet, *covered, tag.end(), tag.end(), _nothing)


def in_xlsb(records: bytes) -> Iterator[Position]:
    """Find the filled cells, each of which follows the record of its row ([MS-XLSB] 2.1.4)."""
    at, rows = 0, _NONE
    row_start: int | None = None
    while at < len(records):
        kind, at = _variable_length_number(records, at)
        size, at = _variable_length_number(records, at)
        number = int.from_bytes(records[at : at + 4], "little")
        if kind == _XLSB_ROW:
            rows, row_start = _one(number), at
        elif kind in _XLSB_CELLS:
            if row_start is not None:
                yield Position(0, rows, _NONE, row_start, row_start + 4, _xlsb_row)
                row_start = None
            yield Position(0, rows, _one(number), at, at + 4, _xlsb_column)
        at += size


def in_xls(records: bytes) -> Iterator[Position]:
    """Find the filled cells, and the size that each sheet declares ([MS-XLS] 2.1.4)."""
    at, sheet = 0, 0
    while at + 8 <= len(records):
        kind, size, row, column = struct.unpack_from("<4H", records, at)
        start, at = at + 4, at + 4 + size
        if kind == _XLS_SHEET_START:
            sheet += 1
        elif kind == _XLS_DIMENSIONS:  # calamine reserves room for that many cells.
            yield Position(sheet, _NONE, _NONE, start, at, partial(_zeros, size))
        elif kind in _XLS_CELLS:
            count = (size - 6) // 6 if kind == _XLS_NUMBERS else 1
            columns = range(column, column + count)
            yield Position(sheet, _one(row), columns, start, start + 4, _xls_cell)
            if kind == _XLS_NUMBERS:
                yield Position(sheet, _NONE, columns, at - 2, at, _xls_last_column)


def _one(index: int) -> range:
    return range(index, index + 1)


@cache
def _column_index(letters: bytes) -> int:
    number = 0
    for letter in letters.upper():
        number = 26 * number + letter - ord("A") + 1
    return number - 1


def _variable_length_number(records: bytes, at: int) -> tuple[int, int]:
    """Return a number stored in up to four groups of seven bits, and where it ends."""
    number = 0
    for index, byte in enumerate(records[at : at + 4]):
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return number, at + index + 1
    raise ValueError("a record is cut short")


def _cell_reference(rows: range, columns: range) -> bytes:
    return f' r="{column_letters(columns.start)}{rows.start + 1}"'.encode()


def _row_count(rows: range, _: range, /) -> bytes:
    return b"%d" % len(rows)


def _column_count(_: range, columns: range, /) -> bytes:
    return b"%d" % len(columns)


def _nothing(*_: range) -> bytes:
    return b""


def _zeros(size: int, *_: range) -> bytes:
    return bytes(size)


def _xlsb_row(rows: range, _: range) -> bytes:
    return struct.pack("<I", rows.start)


def _xlsb_column(_: range, columns: range) -> bytes:
    return struct.pack("<I", columns.start)


def _xls_cell(rows: range, columns: range) -> bytes:
    return struct.pack("<2H", rows.start, columns.start)


def _xls_last_column(_: range, columns: range) -> bytes:
    return struct.pack("<H", columns.stop - 1)


def column_letters(index: int) -> str:
    """Return a spreadsheet's name for a column: A for 0, AA for 26."""
    return (column_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)
