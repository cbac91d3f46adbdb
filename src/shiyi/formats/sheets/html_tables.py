"""Reading the tables of a web page as sheets. Many systems export such a page as an .xls file."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from shiyi.core.document import Document
from shiyi.core.errors import ShiyiError
from shiyi.documents import mail, visible, web
from shiyi.documents.files import check_limit
from shiyi.documents.grid import column_letters
from shiyi.documents.tables import Table
from shiyi.formats.context import Reading
from shiyi.formats.sheets import spreadsheet
from shiyi.formats.sheets.layout import Cells, Worksheet, find_sheet

MAX_EMPTY_CELLS = 3_000_000
"""Cells that are empty or merged, besides 50 for each one that has its own text."""

_Rows = dict[int, dict[int, list[str]]]
"""The paragraphs of each cell, by its row and column."""


def recognises(reading: Reading) -> bool:
    """Return whether this is a page that is meant for Excel, or whose column the user named."""
    wants_column = reading.settings.text_column and not reading.member
    return is_workbook(reading) or bool(wants_column and _is_page(reading))


def is_workbook(reading: Reading) -> bool:
    return web.is_workbook(reading) and _is_page(reading)


def read(reading: Reading) -> Iterator[Document]:
    """Read each table as a workbook's sheet is read."""
    source, settings = reading.source, reading.settings
    read_pages = mail.saved_pages if mail.is_saved_page(reading) else web.pages
    sheets = list(_sheets(read_pages(reading, settings.encoding), reading))
    if not sheets:
        raise ShiyiError(
            "this is no workbook but a web page, and has no table with text in it; "
            "to read the page, pass --from html",
            path=source.name,
        )
    if settings.format != "text":
        has_header = partial(find_sheet, expected=True, text_column=settings.text_column)
        if headed := [sheet for sheet in sheets if has_header(sheet.preview)]:
            kept = {sheet.title for sheet in headed}
            others = [sheet.title for sheet in sheets if sheet.title not in kept]
            reading.notes.add(
                "skipped {table} with no column of text; to read all the text, pass --from html",
                count=len(others),
                names=others,
            )
            sheets = headed
    for sheet in sheets:
        sheet.is_one_of_several = len(sheets) > 1
        reading.source, reading.unit, reading.line = sheet, f"{sheet.title}, row", 1
        is_whole = settings.format == "text"
        yield from _whole_rows(sheet, reading) if is_whole else spreadsheet.read(reading)
    reading.source = source
    reading.variants.pop("csv", None)


def _is_page(reading: Reading) -> bool:
    return web.is_page(reading) or web.is_fragment(reading) or mail.is_saved_page(reading)


def _whole_rows(sheet: Worksheet, reading: Reading) -> Iterator[Document]:
    for row, cells in sheet.rows():
        if filled := [index for index, cell in enumerate(cells) if cell]:
            document = Document("\t".join(cells[index] for index in filled))
            column = column_letters(sheet.columns[filled[0]])
            yield reading.at(row).traced(document, sheet=sheet.title, row=row, column=column)


def _sheets(pages: list[visible.Page], reading: Reading) -> Iterator[Worksheet]:
    number = empty = 0
    for page in pages:
        tables: dict[int, _Rows] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
        for text, location in page.blocks:
            match location:
                case {"table": int(table), "row": int(row), "column": int(column)}:
                    tables[table][row][column].append(text)
                case _:
                    reading.notes.add("left out {paragraph} outside the tables", reading.member)
        for table, rows in sorted(tables.items()):
            grid = page.tables[table - 1]
            columns = sorted({column for cells in rows.values() for column in cells})
            empty += grid.row * len(columns) - 51 * sum(map(len, rows.values()))
            check_limit(reading, empty, MAX_EMPTY_CELLS, "empty or merged cells")
            number += 1
            filled = partial(_filled_rows, grid, rows, columns)
            indices = [column - 1 for column in columns]
            yield Worksheet(reading.source.name, f"table {number}", filled, indices)


def _filled_rows(table: Table, rows: _Rows, columns: list[int]) -> Iterator[tuple[int, Cells]]:
    """Yield each row's number and cells. A merged cell counts for all of its rows."""
    latest: dict[int, tuple[str, int]] = {}  # Each column's last text, and the row where it ends.
    for row in range(1, table.row + 1):
        for column, paragraphs in rows.get(row, {}).items():
            latest[column] = "\n".join(paragraphs), table.merged.get((row, column), row)
        cells = (latest.get(column, ("", 0)) for column in columns)
        yield row, [text if last_row >= row else "" for text, last_row in cells]
