"""Reads the cells of an .xls workbook, with xlrd."""

import io
from collections.abc import Iterator
from itertools import compress

from shiyi.documents.grid import Grid
from shiyi.documents.number_formats import BUILT_IN, shown_number, shown_text


def read(content: bytes) -> Iterator[Grid]:
    import olefile
    import xlrd

    # xlrd can unpack the file itself, but refuses many exporters' files and hangs on damaged ones.
    with olefile.OleFileIO(io.BytesIO(content)) as container:
        records = container.openstream(
            "Workbook" if container.exists("Workbook") else "Book"
        ).read()
    book = xlrd.open_workbook(
        file_contents=records,
        logfile=io.StringIO(),
        formatting_info=True,
        on_demand=True,
        ragged_rows=True,  # Otherwise one far-off cell makes every row that wide.
    )
    codes = {key: each.format_str for key, each in book.format_map.items() if each.format_str}
    # A file spells out its currency formats. For the other built-in ones, xlrd's are American.
    codes |= {key: code for key, code in BUILT_IN.items() if key not in codes or 9 <= key <= 36}
    formats = {index: codes.get(each.format_key) for index, each in enumerate(book.xf_list)}
    for index in range(book.nsheets):
        sheet = book.sheet_by_index(index)
        grid = Grid(sheet.name, bool(sheet.visibility))
        grid.merged = [(range(top, end), left) for top, end, left, _ in sheet.merged_cells]
        for row in range(sheet.nrows):
            for column in compress(range(sheet.ncols), sheet.row_types(row)):
                cell = sheet.cell(row, column)
                code = formats.get(cell.xf_index) or "General"
                if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                    grid.rows[row][column] = shown_number(str(cell.value), code, book.datemode)
                elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
                    grid.rows[row][column] = "TRUE" if cell.value else "FALSE"
                elif cell.ctype == xlrd.XL_CELL_ERROR:
                    grid.rows[row][column] = xlrd.error_text_from_code[cell.value]
                elif cell.value:
                    grid.rows[row][column] = shown_text(cell.value, code)
        book.unload_sheet(index)
        yield grid
