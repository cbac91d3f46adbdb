"""The filled cells of a sheet, as the reader of each kind of workbook returns them."""

from collections import defaultdict
from dataclasses import dataclass, field


@dataclass
class Grid:
    """The cells of one spreadsheet sheet. Rows and columns count from 0.

    Attributes:
        rows: The text of each filled cell, by its row and then its column.
        merged: The rows and the first column of each merged range.
    """

    title: str
    is_hidden: bool
    rows: dict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    merged: list[tuple[range, int]] = field(default_factory=list)


def column_letters(index: int) -> str:
    """Return a spreadsheet's name for a column: A for 0, AA for 26."""
    return (column_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)
