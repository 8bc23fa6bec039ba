"""A table of raw values with typed columns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from regsel_desktop.messages import Remedy
from regsel_desktop.units import PLAIN, Unit

Cell = bool | int | float | str | list[str] | None
Row = dict[str, Cell]
Kind = Literal["text", "terms", "count", "number", "given", "score", "share", "p", "flag"]
Role = Literal["term", "regression", "residual", "total", "fixed", "searched", "heading", "baseline"]
DISPLAY_KEYS = ("strong", "blank", "option_value", "role", "unit")  # of a row; they are no part of a command's JSON
ALL_COEFFICIENTS = 400  # a `print_limit`: part of a model is of no use to a reader
SOME_CASES = 25  # a `print_limit`: a list of cases is only a sample anyway


@dataclass(frozen=True)
class Field:
    """One column. `given` numbers are data, never rounded; a `score` is on the scale of AIC; a `share` is up to 1."""

    key: str
    label: str
    kind: Kind
    help: str
    may_differ: bool = False  # from what other programs print, as docs/other-programs.md explains
    is_input: bool = False  # it repeats the user's own data, so a page that is short of room leaves it out
    unit: Unit = PLAIN
    is_date: bool = False  # its texts are the cells of a date column, which a workbook holds as dates
    # What people read in place of a text of this column. `analyses.shared.labelling` fills it in for R's names.
    labels: dict[str, str] = field(default_factory=dict, compare=False, repr=False)


@dataclass(frozen=True)
class Follows:
    """A table shows only its rows that share this key's value with the picked row of another table."""

    table: str
    key: str


@dataclass(frozen=True)
class Table:
    """NaN and None both mean undefined.

    A row may hold keys that are not fields. These have a meaning wherever a table is shown:

    - `formula`: a model to use or keep
    - `row`: a row of the data, from 1
    - `option_value`: the value that the option `picks` takes when the row is picked
    - `role`: a `Role`, in a table whose rows are of several kinds
    - `strong`: true for a row to stress
    - `blank`: why its numbers are undefined
    - `unit`: the kind and the symbol of its numbers' `Unit`, in a table whose rows differ in that
    - `caption`: what its first cell says while it stands under a heading
    """

    name: str
    title: str
    fields: tuple[Field, ...]
    rows: list[Row]
    note: str = ""  # one plain sentence on what the table shows
    facts: bool = False  # a single row, better read as labelled values
    follows: Follows | None = None
    picks: str | None = None  # the option of the analysis that picking a row sets
    remedies: tuple[Remedy | None, ...] = ()  # if given, a button or None for each row
    print_limit: int = 50  # the most rows on the pages of a document
    help: str = ""  # how to read it, in a few plain sentences
    is_repeat: bool = False  # it says what another table says, so only a command's output holds it
    grouped: list[Row] | None = None  # the rows again, with headings and baselines among them

    @property
    def shown_rows(self) -> list[Row]:
        """The rows as people see them."""
        return self.grouped or self.rows

    def rows_with_role(self, role: Role) -> list[Row]:
        return [row for row in self.rows if row.get("role") == role]


def rows_of(**columns: Iterable[Any]) -> list[Row]:
    """Rows from columns of equal length."""
    lists = (column.tolist() if isinstance(column, np.ndarray) else column for column in columns.values())
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*lists, strict=True)]


def without_headings(rows: Iterable[Row]) -> list[Row]:
    """Grouped rows that each name themselves in full, as they must once sorted or in a spreadsheet."""
    return [
        {key: cell for key, cell in row.items() if key != "caption"} if "caption" in row else row
        for row in rows
        if row.get("role") != "heading"
    ]
