"""Giving each cell of an HTML table its row and column, where cells may span several of both."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from shiyi.documents.blocks import Location

_WIDEST_CELL, _TALLEST_CELL = 1000, 65534  # As in the HTML standard.


@dataclass
class Table:
    """A table that is being parsed. Rows and columns count from 1.

    Attributes:
        merged: The last row of each cell that has a rowspan, keyed by its first row and column.
    """

    number: int
    row: int = 0
    merged: dict[tuple[int, int], int] = field(default_factory=dict)
    _next_column: int = 1
    _taken_until: dict[int, int] = field(default_factory=dict)
    _group: list[tuple[int, int]] = field(default_factory=list)

    def start_row(self) -> None:
        self.row += 1
        self._next_column = 1

    def end_group(self) -> None:
        """End a <thead>, <tbody> or table, and cut off any rowspan that goes past its end."""
        for start in self._group:
            self.merged[start] = min(self.merged[start], self.row)
        self._group, self._taken_until = [], {}

    def add_cell(self, attributes: Mapping[str, str]) -> tuple[Location, int]:
        """Add an HTML cell to the current row. Return its location and a count of merged columns.

        The count, used to cap table size, is the columns that rowspans made it skip or reserve.
        """
        self.row = max(self.row, 1)
        column = self._next_column
        while self._taken_until.get(column, 0) >= self.row:
            column += 1
        places = column - self._next_column
        self._next_column = column + _span(attributes.get("colspan"), _WIDEST_CELL)
        if (height := _span(attributes.get("rowspan"), _TALLEST_CELL)) > 1:
            last_row = self.merged[self.row, column] = self.row + height - 1
            self._group.append((self.row, column))
            self._taken_until |= dict.fromkeys(range(column, self._next_column), last_row)
            places += self._next_column - column
        return {"table": self.number, "row": self.row, "column": column}, places


def _span(value: str | None, limit: int) -> int:
    number = re.match(r"\s*([0-9]{1,9})", value) if value else None
    return min(max(int(number[1]), 1), limit) if number else 1
