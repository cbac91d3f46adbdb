"""Finds the delimiter and header of a CSV file or a worksheet, and what each column holds."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, takewhile
from typing import Any

from shiyi.documents.grid import column_letters
from shiyi.documents.number_formats import stored_value
from shiyi.formats.columns.tags import is_tag, tag_list
from shiyi.formats.context import Reading
from shiyi.formats.records.synonyms import SHEET_HEADERS, key_called, named_columns
from shiyi.io.notes import quoted
from shiyi.io.textio import MAX_LINE, Input

Cells = list[str]

ENTITY_COLUMNS = ("document", "id", "text", "start", "end", "label", "entity", "score")
"""The columns that shiyi writes, with a row for each entity."""

_DELIMITERS = "\t,;|"
_LOWEST_HEADER = 30
_PREVIEW_ROWS, _PREVIEW_CELL = 250, 1000
_META_PREFIX = "meta."
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_FORMULA = re.compile(r"'*(\s*[=+\-@＝＋－＠]|[\t\r\n])")
_TIME = re.compile(r"\d[-/:年月]\d")
_GUARD = re.compile(f"^'(?={_FORMULA.pattern})")


class Worksheet(Input):
    """One Excel sheet. Read as a file, it gives its first rows as CSV, for header detection.

    Attributes:
        rows: Yields the number and the cells of each row. A long gap may come as one blank row.
        columns: The Excel column (A is 0) of each cell in a row, as `rows` may omit empty columns.
        is_one_of_several: Whether the workbook has other sheets to read.
    """

    is_one_of_several = False

    def __init__(
        self,
        name: str,
        title: str,
        rows: Callable[[], Iterator[tuple[int, Cells]]],
        columns: Sequence[int],
    ) -> None:
        self.title, self.rows, self.columns = title, rows, columns
        lines = io.StringIO()
        csv.writer(lines).writerows(
            map(_previewed, cells) for _, cells in islice(rows(), _PREVIEW_ROWS)
        )
        super().__init__(io.BytesIO(lines.getvalue().encode()), name, "utf-8")

    def top_columns(self) -> set[int]:
        """Return the indices of the columns that have content in the sheet's first rows."""
        top = takewhile(lambda row: row[0] <= _PREVIEW_ROWS, self.rows())
        return {index for _, cells in top for index, cell in enumerate(cells) if cell.strip()}


@dataclass(frozen=True)
class Sheet:
    """The layout of a table: its delimiter, its header, and what each column holds.

    Attributes:
        first_line: Where the data starts, below any title and the header.
        columns: The index of the column for each key of `SHEET_HEADERS`, such as "text".
        titles: How many lines of titles above the header are skipped.
        is_padded: Whether a space follows each delimiter.
        chosen: The index of the column for each `--text-column` that was found.
        offsets: Each column's distance from the first in Excel, counting omitted empty columns.
    """

    delimiter: str
    first_line: int
    header: Cells
    columns: dict[str, int]
    titles: int = 0
    is_padded: bool = False
    chosen: dict[str, int] = field(default_factory=dict)
    offsets: Sequence[int] = ()

    @property
    def has_token_rows(self) -> bool:
        return self.columns.keys() >= {"token", "label"}

    def cell(self, cells: Cells, meaning: str) -> str:
        """Return a row's cell in the column that holds `meaning`, such as "text", or else ""."""
        return cells[self.columns[meaning]] if meaning in self.columns else ""


def find_sheet(
    preview: Sequence[str], *, expected: bool = False, text_column: Sequence[str] | None = None
) -> Sheet | None:
    """Detect a table's delimiter and columns from its first lines. Return None if it is no table.

    `expected` means that the file should be a table, so even a single column is accepted.
    """
    lines = list(enumerate(preview[:_LOWEST_HEADER]))
    candidates = [(index, each) for index, line in lines for each in _DELIMITERS if each in line]
    candidates += [(index, ",") for index, _ in lines if expected]
    for index, delimiter in candidates:
        if sheet := _with_header(preview, index, delimiter, text_column):
            return sheet
    return None if text_column else _without_header(preview)


def is_grid(preview: Sequence[str]) -> bool:
    """Return whether a delimiter splits each of the first rows into the same number of cells."""
    widths = (_widths(preview[:_LOWEST_HEADER], delimiter) for delimiter in _DELIMITERS)
    return any(len(counts) > 1 and min(counts) == max(counts) > 1 for counts in widths)


def sheet_of_texts(reading: Reading) -> Sheet:
    """Return a headerless table's layout. Its text is in its only column or in --text-column."""
    source, wanted = reading.source, reading.settings.text_column
    lines = [line for line in source.preview[:_LOWEST_HEADER] if line.strip()]
    bare = [_QUOTED.sub("", line) for line in lines]
    delimiters = "," if isinstance(source, Worksheet) else _DELIMITERS[:-1]
    delimiter = max(delimiters, key=lambda each: sum(each in line for line in bare))
    rows = [split_row(line, delimiter) for line in lines]
    width = max(map(len, rows), default=1)
    if not lines or not (wanted or any(delimiter in line for line in bare)):
        return Sheet(",", 1, ["\n"], {"text": 0})
    indices = source.columns if isinstance(source, Worksheet) else range(width)
    letters = list(map(column_letters, indices))
    if chosen := {name: letters.index(name) for name in wanted or () if name in letters}:
        header = [f"column {each}" for each in letters]
        return Sheet(delimiter, 1, header, {"text": next(iter(chosen.values()))}, chosen=chosen)
    if isinstance(source, Worksheet) and not wanted and len(filled := source.top_columns()) == 1:
        # The other columns are there only for a stray cell far below.
        return Sheet(delimiter, 1, [""] * width, {"text": filled.pop()})

    header = max(rows, key=lambda cells: sum(map(bool, cells)), default=[])
    if wanted:
        raise reading.error(no_such_column(wanted[0], header))
    raise reading.error(
        f"cannot tell which column holds the text: the columns are {listed_columns(header)}; pass "
        "--text-column with its name, or its letter if there is no header, or --from text to read "
        "whole rows. Columns of labels are called token and tag, or start, end and label"
    )


def no_such_column(name: str, header: Cells) -> str:
    return f"no column is called {quoted(name)}; choose from {listed_columns(header)}"


def listed_columns(header: Cells) -> str:
    return ", ".join([quoted(name.strip()) for name in header if name.strip()][:40])


def sheet_rows(sheet: Sheet, reading: Reading) -> Iterator[tuple[int, Cells]]:
    """Yield (line number, cells) for each row, padded to the header's width. Blank rows are []."""
    reading.at(1).note("skipped {line} above the table", count=sheet.titles)
    width, is_guarded = len(sheet.header), not isinstance(reading.source, Worksheet)
    for line, cells in _parsed(sheet, reading):
        if not "".join(cells).strip("\x1a \t") or cells == sheet.header:
            yield line, []
        elif "".join(cells[width:]).strip():
            raise reading.at(line).error(
                f"the row has {len(cells)} cells but there are {width} columns; put double quotes "
                f"around a cell that holds {sheet.delimiter!r}"
            )
        else:
            kept = [_GUARD.sub("", cell, 1) if is_guarded else cell for cell in cells[:width]]
            yield line, kept + [""] * (width - len(cells))


def guarded(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def meta_column(key: str) -> str:
    """Return the column name for a metadata key. Reserved "label" becomes "meta.label"."""
    name = re.sub("[\0\t\r\n]", " ", key)
    return _META_PREFIX + name if _is_reserved(name) else name


def meta_key(column: str) -> str:
    """Return the key of `meta` for a column, without any prefix that `meta_column` added."""
    key = column.removeprefix(_META_PREFIX)
    return key if _is_reserved(key) else column


def split_row(line: str, delimiter: str) -> Cells:
    """Split one CSV line into cells. Return [] if it is malformed."""
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []


def _previewed(cell: str) -> str:
    if len(stored := stored_value(cell)) < 5 and _TIME.search(cell):
        return stored  # So small a number is an offset, in a cell that is formatted as a date.
    return re.sub("[\0\t\r\n]", " ", cell[:_PREVIEW_CELL])


def _without_formats(cells: Cells, sheet: Sheet) -> Cells:
    """Return a row's cells, with Excel's number formatting removed from offsets, scores and ids."""
    plain, meanings = list(map(str, cells)), ["document", "start", "end", "score", "count"]
    if "start" in sheet.columns:
        meanings += ["text", "entity"]  # Offsets count in the stored text.
    stored = stored_value(name := sheet.cell(cells, "id"))
    # An id keeps its format where that adds a prefix or zeros (No.007), or makes it a date.
    is_padded = name.endswith(stored) and re.fullmatch(r"\D*0*", name.removesuffix(stored))
    if not is_padded and not (len(stored) > 4 and _TIME.search(name)):
        meanings.append("id")
    for meaning in sheet.columns.keys() & meanings:
        plain[sheet.columns[meaning]] = stored_value(sheet.cell(cells, meaning))
    return plain


def _is_reserved(name: str) -> bool:
    with_name, without = (named_columns([n, *ENTITY_COLUMNS], SHEET_HEADERS) for n in (name, ""))
    return is_tag(name) or with_name != without


def _with_header(
    preview: Sequence[str], index: int, delimiter: str, text_column: Sequence[str] | None
) -> Sheet | None:
    header = split_row(preview[index], delimiter)
    columns = named_columns(header, SHEET_HEADERS)
    found = {name: key_called(name, header) for name in text_column or ()}
    chosen = {name: at for name, at in found.items() if at is not None}
    if text_column:
        if not chosen:
            return None
        columns = {meaning: at for meaning, at in columns.items() if at not in chosen.values()}
        columns["text"] = next(iter(chosen.values()))
    above = [line for line in preview[:index] if not line.startswith("sep=")]
    titles = sum(bool(line.strip(f'{_DELIMITERS}" ')) for line in above)
    is_padded = f"{delimiter} " in _QUOTED.sub("_", preview[index])
    sheet = Sheet(delimiter, index + 2, header, columns, titles, is_padded, chosen)
    if "annotation" in columns and "start" not in columns and not sheet.has_token_rows:
        # In Label Studio's export, the other names are the project's own and may mean anything.
        fixed = {"id": ["id"], "text": ["text"], "annotation": ["annotationid"]}
        chosen_text = {"text": columns["text"]} if text_column else {}
        return replace(sheet, columns=named_columns(header, fixed) | chosen_text)
    if not text_column and (
        not columns.keys() & {"token", "tokens", "text"} or any(map(is_tag, header[1:]))
    ):
        return None

    below = [split_row(line, delimiter) for line in preview[index + 1 : index + 200]]
    if below and _continues_header(below[0], header, columns):
        return None
    for meaning in "start", "end":
        if meaning in columns and _holds_times(below, columns[meaning]):
            del columns[meaning]
    if text_column:
        if (token := columns.pop("token", None)) is not None and "start" in columns:
            columns.setdefault("entity", token)
        return sheet
    tags = _tag_column(below, len(header))
    if tags is not None and "start" not in columns:
        # Whatever the header calls them, these are tags and there is one token beside each.
        columns["label"] = tags
        for meaning in ("tokens", "text"):
            if meaning in columns and "token" not in columns:
                columns["token"] = columns.pop(meaning)
    if "text" in columns and columns.keys() >= {"token", "start"}:
        columns.setdefault("entity", columns.pop("token"))
    if "token" in columns and "text" in columns:
        columns.setdefault("id", columns["text"])
    if sheet.has_token_rows:
        return sheet
    # Prose can also begin with "Text, ...", but its later lines have other numbers of commas.
    widths = _widths(preview[index + 1 : index + 200], delimiter)
    is_regular = len(columns) > 1 or 2 * widths.count(len(header)) >= len(widths) > 0
    return sheet if columns.keys() & {"text", "tokens"} and is_regular else None


def _continues_header(row: Cells, header: Cells, columns: dict[str, int]) -> bool:
    """Return whether `row` is the second line of a two-line header."""
    is_same = (row[at : at + 1] == header[at : at + 1] for at in columns.values())
    return len(row) == len(header) and row != header and all(is_same)


def _holds_times(rows: Sequence[Cells], index: int) -> bool:
    cells = [row[index] for row in rows if len(row) > index and row[index].strip()]
    return 2 * sum(bool(_TIME.search(cell)) for cell in cells) > len(cells)


def _widths(lines: Sequence[str], delimiter: str) -> list[int]:
    try:
        return [len(row) for row in csv.reader(lines, delimiter=delimiter, strict=True) if row]
    except csv.Error:
        return [len(row) for line in lines if (row := split_row(line, delimiter))]


def _tag_column(rows: Sequence[Cells], width: int) -> int | None:
    rows = [row for row in rows if "".join(row).strip()]
    for index in reversed(range(1, width)):
        cells = [row[index].strip() for row in rows if len(row) > index]
        if 2 * sum(is_tag(cell) and not tag_list(cell) for cell in cells) > len(rows):
            return index
    return None


def _without_header(preview: Sequence[str]) -> Sheet | None:
    lines = [line for line in preview[:200] if line.strip()]
    rows = (line.rstrip("\t").split("\t") for line in lines)
    tagged = [row for row in rows if len(row) == 2 and tag_list(_unquoted(row[1]))]
    if 2 * len(tagged) > len(lines):
        return Sheet("\t", 1, ["text", "label"], {"text": 0, "label": 1})
    # Otherwise tabs make a column file, unless a spreadsheet has quoted every cell.
    delimiters = ",;\t" if all(line[0] == line[-1] == '"' for line in lines) else ",;"
    return next(filter(None, (_bare_token_rows(preview, each) for each in delimiters)), None)


def _bare_token_rows(preview: Sequence[str], delimiter: str) -> Sheet | None:
    """Detect a CSV file of "token,tag" or "sentence,token,tag" rows that has no header."""
    rows = [cells for line in preview[:200] if (cells := split_row(line, delimiter))]
    if 2 * sum(cells[0].count(" ") > 2 or cells[-1].count(" ") > 2 for cells in rows) > len(rows):
        return None  # Prose, with a word such as T-cell or B-cell after a comma.
    for meanings in (["id", "token", "label"], ["token", "label"]):
        if _tag_column(rows, len(meanings)) == len(meanings) - 1:
            columns = {meaning: index for index, meaning in enumerate(meanings)}
            # A first row with another word in place of a tag is a header. An empty tag is an error.
            last = "".join(split_row(preview[0], delimiter)[len(meanings) - 1 :]).strip()
            titles = int(bool(last) and not is_tag(last))
            return Sheet(delimiter, 1 + titles, meanings, columns, titles)
    return None


def _parsed(sheet: Sheet, reading: Reading) -> Iterator[tuple[int, Cells]]:
    if isinstance(reading.source, Worksheet):
        for number, cells in islice(reading.source.rows(), sheet.first_line - 1, None):
            yield number, _without_formats(cells, sheet)
        return
    lines = islice(reading.source.verbatim_lines(), sheet.first_line - 1, None)
    if sheet.delimiter == "\t" and (
        sheet.has_token_rows or _has_bare_quotes(reading.source.preview)
    ):
        # Scripts write TSV without quoting, so a lone quote mark is a token and starts no cell.
        for number, line in enumerate(lines, sheet.first_line):
            cells = line.rstrip("\r\n").split("\t")
            yield number, [] if set(cells) == {'""'} else [_unquoted(cell) for cell in cells]
        return
    reader = _reader(lines, sheet.delimiter, sheet.is_padded)
    number = sheet.first_line
    try:
        for cells in reader:
            yield number, cells
            number = sheet.first_line + reader.line_num
    except csv.Error as error:
        raise reading.at(number).error(
            f"the row cannot be read ({error}); put double quotes around the cell, and write a "
            "quote inside it twice"
        ) from None


def _reader(lines: Iterable[str], delimiter: str, is_padded: bool = False) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=is_padded, strict=True)


def _has_bare_quotes(preview: Sequence[str]) -> bool:
    try:
        list(_reader(preview, "\t"))
    except csv.Error as error:
        return "end of data" not in str(error)  # The preview may stop inside a cell.
    return False


def _unquoted(cell: str) -> str:
    match = _QUOTED.fullmatch(cell)
    return match[1].replace('""', '"') if match and match[1] else cell
