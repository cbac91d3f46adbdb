"""The cells of a workbook's visible sheets, as text."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple
from zipfile import ZipFile, is_zipfile

from shiyi.documents import files, sparse
from shiyi.io.cursor import Cursor
from shiyi.io.textio import ZIP_FAULTS

MAX_UNPACKED = 2**30
"""Bytes of XML in a workbook."""

Cells = list[str]


class Sheet(NamedTuple):
    """One sheet of a workbook.

    Attributes:
        rows: Yields the number and the cells of each row. A long gap may come as one blank row.
        columns: For each cell of a row, its column in the sheet, from 0. Empty ones may be missing.
    """

    title: str
    rows: Callable[[], Iterator[tuple[int, Cells]]]
    columns: Sequence[int]


def read_sheets(cursor: Cursor) -> list[Sheet]:
    with files.needing_library("workbook"):
        from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    sheets = []
    with (
        files.opened(cursor) as file,
        files.explaining_faults(cursor, file, "workbook", CalamineError, *ZIP_FAULTS),
    ):
        if cursor.source.head.startswith(b"PK") and is_zipfile(file):
            files.check_xml_size(cursor, ZipFile(file), MAX_UNPACKED)
        compact = sparse.compacted(file, cursor)
        book = CalamineWorkbook.from_filelike(compact.file)
        for about in book.sheets_metadata:
            if about.visible != SheetVisibleEnum.Visible:
                cursor.notes.add("skipped {hidden sheet}", names=[about.name])
            elif about.typ == SheetTypeEnum.WorkSheet:
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
                if sheet.start is not None and sheet.end is not None:
                    rows = partial(_rows, sheet, compact.rows)
                    columns = compact.columns[sheet.start[1] : sheet.end[1] + 1]
                    sheets.append(Sheet(about.name, rows, columns))
    return sheets


def _rows(sheet: Any, original_rows: Sequence[int]) -> Iterator[tuple[int, Cells]]:
    """Yield each row with its number in the user's file, and a blank row for each closed gap."""
    last = 0
    for index, row in zip(original_rows, sheet.iter_rows(), strict=False):
        if index > last:
            yield last + 1, [""] * len(row)
        last = index + 1
        yield last, [cell if type(cell) is str else _as_text(cell) for cell in row]


def _as_text(value: object) -> str:
    match value:
        case bool():
            return str(value).upper()
        case float():  # Excel keeps 15 digits, and stores a whole number as a float too.
            return str(int(value)) if value.is_integer() else f"{value:.15g}"
        case datetime():
            return value.isoformat(" ", "seconds")
    return str(value)
