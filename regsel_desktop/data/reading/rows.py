"""Single rows of a file, from which its layout is judged."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from math import isnan
from typing import NamedTuple

from regsel_desktop.data.reading.cells import Body, Cell, cell_text
from regsel_desktop.data.reading.options import Decimal, excerpt
from regsel_desktop.data.reading.spelling import WITH_POINT_ALONE, is_date, is_missing_code, read_number
from regsel_desktop.messages import listed

HEAD_CELLS = 100_000
MAX_ROWS_NAMED = 4  # in a notice
# What stands beneath a name to say how the column is measured, or how a survey's question was answered.
UNIT = re.compile(
    r"\(.*\)|\[.*\]|%|[$€£] ?(k|m|bn)?|[kmcµ]?[gml]|°[CF]|units?|years|days|(open-ended )?response", re.IGNORECASE
)


class _Sort(NamedTuple):
    is_value: bool
    is_word: bool  # a missing code is neither
    mark: Decimal | None  # the only one with which it is a number


@lru_cache(maxsize=4096)  # levels and small numbers come again and again
def _sort_of(text: str) -> _Sort:
    number = read_number(text)
    mark: Decimal | None = None
    if isnan(number.with_point) != isnan(number.with_comma):
        mark = "," if isnan(number.with_point) else "."
    is_value = number.is_number or is_date(text)
    return _Sort(is_value, not is_value and not is_missing_code(text), mark)


class Row:
    """A row among the first, sorted into values (numbers and dates) and words."""

    def __init__(self, number: int, cells: Sequence[Cell]) -> None:
        self.number = number
        self.cells = cells
        self.filled = [index for index, cell in enumerate(cells) if cell != ""]
        self.values: set[int] = set()
        self.words: set[int] = set()
        self.marks: dict[int, Decimal] = {}  # where a number can be read with only one decimal mark
        for index in self.filled:
            cell = cells[index]
            if not isinstance(cell, str):
                self.values.add(index)
            elif WITH_POINT_ALONE.fullmatch(cell):  # the commonest cell, whose value is not needed here
                self.values.add(index)
                self.marks[index] = "."
            else:
                self._add_text(index, cell)

    def _add_text(self, index: int, text: str) -> None:
        sort = _sort_of(text)
        if sort.mark:
            self.marks[index] = sort.mark
        if sort.is_value:
            self.values.add(index)
        elif sort.is_word:
            self.words.add(index)

    def text(self, index: int) -> str:
        return cell_text(self.cells[index]) if index < len(self.cells) else ""

    @property
    def is_remark(self) -> bool:
        """Whether it is a comment, or a detail such as `Made by:, Jo`."""
        first = self.text(self.filled[0])
        return first.startswith("# ") or (first.endswith(":") and len(self.filled) <= 2)

    def describe(self) -> str:
        """The row's number and first cell, for a message."""
        return f"row {self.number} ({excerpt(self.text(self.filled[0]))})"


def row_of(body: Body, index: int) -> Row:
    return Row(int(body.lines[index]), [cells.cell(index) for cells in body.columns])


def first_rows_of(body: Body, count: int) -> list[Row]:
    columns = [cells.first(count) for cells in body.columns]
    return list(map(Row, body.lines[:count].tolist(), zip(*columns, strict=True)))


def describe_rows(first_rows: Sequence[Row], count: int) -> str:
    """The first few of `count` rows, for a message."""
    named = [row.describe() for row in first_rows[:MAX_ROWS_NAMED]]
    if count > len(named):
        return f"{', '.join(named)} and {count - len(named):,} more"
    return listed(named)


def head_length(width: int, cells: int = HEAD_CELLS) -> int:
    """How many rows to judge a table by; fewer if they would hold more than so many cells."""
    return max(20, min(200, cells // max(1, width)))


def measured_columns(rows: Sequence[Row]) -> set[int]:
    """The columns that hold more values than words."""
    values = Counter(chain.from_iterable(row.values for row in rows))
    words = Counter(chain.from_iterable(row.words for row in rows))
    return {index for index, count in values.items() if count >= words[index]}


def first_column(rows: Sequence[Row]) -> int:
    """The column in which most rows begin."""
    column, _ = Counter(row.filled[0] for row in rows).most_common(1)[0]
    return column


def lacks_its_label(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row leaves empty the first column, which all the next rows fill."""
    column = first_column(below)
    return column not in row.filled and all(column in other.filled for other in below[:20])


def is_unique(row: Row, columns: set[int], below: Sequence[Row]) -> bool:
    """Levels come again further down their column; names and units do not, unless the whole row does."""
    others = [other for other in below if other.cells != row.cells]
    return not any(other.text(index) == row.cells[index] for index in columns for other in others)
