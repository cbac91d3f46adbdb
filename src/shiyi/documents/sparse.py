"""Closing the gaps in a workbook's sheets, so that a far-off cell costs no more than any other.

calamine allocates the whole rectangle from a sheet's first cell to its last, and has no setting
to prevent that. One stray cell can make the rectangle gigabytes. Such a workbook is copied with
its empty rows and columns left out, and calamine reads the copy.
"""

import io
import re
import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from shiyi.core.errors import ShiyiError
from shiyi.documents import files, positions
from shiyi.documents.compound import workbook_sectors
from shiyi.io.cursor import Cursor

MAX_EMPTY_CELLS = 3_000_000
"""Empty cells that may lie between the filled ones, besides `EMPTY_PER_FILLED` for each."""

EMPTY_PER_FILLED = 50

_LEFT_AS_IT_IS = 100_000  # A workbook with fewer empty cells is not worth copying.
_UNMOVED = range(sys.maxsize)

_Finder = Callable[[bytes], Iterator[positions.Position]]
_FINDERS: dict[str, _Finder] = {
    r"xl/[^.]*sheet[^.]*\.xml": positions.in_xlsx,
    r"xl/worksheets/[^.]*\.bin": positions.in_xlsb,
    r"content\.xml": positions.in_ods,
}


class Compacted(NamedTuple):
    """A workbook to read, and for each of its rows and columns the index in the original."""

    file: IO[bytes]
    rows: Sequence[int]
    columns: Sequence[int]


@dataclass
class _Used:
    """The rows and columns of one sheet's filled cells, and how many those are."""

    rows: set[int] = field(default_factory=set)
    columns: set[int] = field(default_factory=set)
    filled: int = 0

    def area(self, rows: Sequence[int], columns: Sequence[int]) -> int:
        """Count the cells of the sheet's rectangle, if only these rows and columns remain."""
        height = bisect_left(rows, max(self.rows)) + 1
        width = bisect_left(columns, max(self.columns)) - bisect_left(columns, min(self.columns))
        return height * (width + 1)


def compacted(file: IO[bytes], cursor: Cursor) -> Compacted:
    """Return the workbook, without its empty rows and columns if they are most of it.

    Raises:
        ShiyiError: Its cells are so scattered that it would still be too large.
    """
    sheets, gaps = _used_cells(file, cursor)
    filled = sum(sheet.filled for sheet in sheets)
    if sum(sheet.area(_UNMOVED, _UNMOVED) for sheet in sheets) <= _LEFT_AS_IT_IS + 10 * filled:
        file.seek(0)
        return Compacted(file, _UNMOVED, _UNMOVED)

    rows = sorted(gaps.rows.union(*(sheet.rows for sheet in sheets)))
    columns = sorted(gaps.columns.union(*(sheet.columns for sheet in sheets)))
    empty = sum(sheet.area(rows, columns) for sheet in sheets) - filled
    limit = MAX_EMPTY_CELLS + EMPTY_PER_FILLED * filled
    files.check_limit(cursor, empty, limit, "empty cells between its filled ones")
    return Compacted(_renumbered_copy(file, cursor, rows, columns), rows, columns)


def _finder_for(part: str) -> _Finder | None:
    found = (find for name, find in _FINDERS.items() if re.fullmatch(name, part, re.IGNORECASE))
    return next(found, None)


def _sheet_parts(file: IO[bytes], cursor: Cursor) -> Iterator[tuple[bytes, _Finder]]:
    """Yield each part of the file that holds cells, with the function that finds them."""
    file.seek(0)
    if cursor.source.head.startswith(files.COMPOUND_FILE):
        content = file.read()
        yield b"".join(content[each] for each in workbook_sectors(content)), positions.in_xls
    elif cursor.source.head.startswith(b"PK"):
        archive = ZipFile(file)
        markup = files.MarkupLimit(archive, cursor)
        for name in archive.namelist():
            if find := _finder_for(name):
                yield archive.read(name) if find is positions.in_xlsb else markup.read(name), find


def _used_cells(file: IO[bytes], cursor: Cursor) -> tuple[list[_Used], _Used]:
    """Return what each sheet fills, and the first row or column of each run of empty ones."""
    sheets, gaps = defaultdict[tuple[int, int], _Used](_Used), _Used()
    for part, (content, find) in enumerate(_sheet_parts(file, cursor)):
        if find is positions.in_xlsx:
            cursor.notes.add(
                "read {formula} with no saved value as empty; open the workbook and save it again",
                cursor.member,
                count=positions.count_unsaved_formulas(content),
            )
        try:
            for number, rows, columns, _, _, _ in find(content):
                if rows and columns:
                    sheet = sheets[part, number]
                    sheet.rows.update(rows)
                    sheet.columns.update(columns)
                    sheet.filled += len(rows) * len(columns)
                else:  # A run of empty rows or cells may shrink to one, but not to none.
                    gaps.rows.update(rows[:1])
                    gaps.columns.update(columns[:1])
        except ShiyiError as error:
            raise ShiyiError(str(error), path=cursor.source.name) from None
    return list(sheets.values()), gaps


def _renumbered_copy(
    file: IO[bytes], cursor: Cursor, rows: list[int], columns: list[int]
) -> IO[bytes]:
    """Return a copy of the workbook that has only these rows and columns."""

    def moved(indices: range, kept: list[int]) -> range:
        return range(bisect_left(kept, indices.start), bisect_left(kept, indices.stop))

    def renumbered(content: bytes, find: _Finder) -> bytearray:
        changed, done = bytearray(), 0
        for each in find(content):
            changed += content[done : each.start]
            changed += each.spell(moved(each.rows, rows), moved(each.columns, columns))
            done = each.end
        return changed + content[done:]

    if cursor.source.head.startswith(files.COMPOUND_FILE):
        [(records, find)] = _sheet_parts(file, cursor)
        file.seek(0)
        content, changed = bytearray(file.read()), io.BytesIO(renumbered(records, find))
        for sector in workbook_sectors(bytes(content)):
            content[sector] = changed.read(len(content[sector]))
        return io.BytesIO(content)
    original, copy = ZipFile(file), io.BytesIO()
    with ZipFile(copy, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name in original.namelist():
            if finder := _finder_for(name):
                archive.writestr(name, renumbered(original.read(name), finder))
            elif "/media/" not in name:
                archive.writestr(name, original.read(name))
    copy.seek(0)
    return copy
