"""Sorting and finding, for the grid. Neither changes the data."""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Ints
from regsel_desktop.data.cells import read_cell
from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress


def row_order(data: Dataset, only: Ints | None, by: str | None, descending: bool) -> Ints:
    """Missing cells come last either way, and a category sorts in the order of its levels."""
    rows = np.arange(data.row_count) if only is None else only
    if by is None:
        return rows
    values = data.columns[by].values[rows]
    return rows[np.argsort(-values if descending else values, kind="stable")]


def _matches(column: Column, text: str) -> Flags:
    if column.is_factor:
        return np.array([*(text.casefold() in level.casefold() for level in column.levels), False])[column.codes]
    try:
        return np.isclose(column.values, read_cell(text, column.kind), rtol=1e-14, atol=0)
    except Refusal:
        return np.zeros(len(column.values), dtype=np.bool_)


class FoundCell(NamedTuple):
    row: int  # a place in the order shown
    column: int
    matches: int  # in the whole table


def find_next(data: Dataset, order: Ints, text: str, after: tuple[int, int], progress: Progress) -> FoundCell | None:
    """The next cell that holds the text or equals the number. After the last, it starts again from the top."""
    width = len(data.columns)
    found = []  # cells, numbered along the rows
    for place, column in enumerate(data.columns.values()):
        progress.check()
        found.append(np.flatnonzero(_matches(column, text)[order]) * width + place)
    cells = np.concatenate(found)
    if not len(cells):
        return None
    after_row, after_column = after
    later = cells[cells > after_row * width + after_column]
    cell = int(later.min() if len(later) else cells.min())
    return FoundCell(row=cell // width, column=cell % width, matches=len(cells))
