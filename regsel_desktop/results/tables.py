"""A table of raw values with typed columns."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

Cell = bool | int | float | str | list[str] | None
Row = dict[str, Cell]
Kind = Literal["text", "terms", "count", "number", "given", "score", "share", "p", "flag"]


@dataclass(frozen=True)
class Field:
    """One column. `given` numbers are data, never rounded; a `score` is on the scale of AIC; a `share` is up to 1."""

    key: str
    label: str
    kind: Kind
    help: str


@dataclass(frozen=True)
class Table:
    """NaN and None both mean undefined.

    A row may hold keys that are not fields. These have a meaning wherever a table is shown: `formula`, a model
    to use or keep; `row`, a row of the data, from 1; `options`, as JSON, what to show when the row is picked;
    `show`, the part of the window that a click leads to;
    `strong`, true for a row to stress; `blank`, why its numbers are undefined.
    """

    name: str
    title: str
    fields: tuple[Field, ...]
    rows: list[Row]
    note: str = ""  # one plain sentence on what the table shows
    facts: bool = False  # a single row, better read as labelled values
    follows: tuple[str, str] | None = None  # show the rows that match the picked row of that table on that key


def rows_of(**columns: Iterable[Any]) -> list[Row]:
    """Rows from columns of equal length."""
    lists = (column.tolist() if isinstance(column, np.ndarray) else column for column in columns.values())
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*lists, strict=True)]
