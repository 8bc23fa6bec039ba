"""Steps that change the type, the levels or the cells of one column."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from regsel_desktop.data.calendar import calendar_order
from regsel_desktop.data.cells import as_kind, read_cell, with_levels
from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.edited import EditedColumn
from regsel_desktop.data.steps.base import BaseStep, check_rows, with_notices
from regsel_desktop.messages import Notice, Refusal, counted, listed, suggestion

NUMERAL = re.compile(r"[-+]?[\d.,:/ -]*\d([eE][-+]?\d+)?")


class ColumnStep(BaseStep, frozen=True):
    """A step that changes one column in its place."""

    column: str

    def change(self, column: Column) -> Column:
        raise NotImplementedError

    def apply(self, data: Dataset) -> Dataset:
        before = data.column(self.column)
        after = self.change(before)
        if after.kind == "category" and not after.order_is_chosen and not data.first_baseline:
            after = _in_calendar_order(before, after)
        if after.kind != before.kind or isinstance(self, MergeLevels):
            lineage = data.lineage.with_recoded(self.column, after, self._recode)
        else:
            lineage = data.lineage.with_corrected(self.column, after)
        return replace(data, columns={**data.columns, self.column: after}, derivations=lineage)

    def _recode(self, sources: Mapping[str, Column]) -> Column:
        return self.change(sources[self.column])


class ChangeType(ColumnStep, frozen=True):
    step: Literal["type"] = "type"
    kind: Literal["number", "date", "category"]

    def __str__(self) -> str:
        return f"Treat {self.column} as a {self.kind}"

    def change(self, column: Column) -> Column:
        return as_kind(column, self.kind)

    def apply(self, data: Dataset) -> Dataset:
        changed = super().apply(data)
        before = data.column(self.column)
        lost = np.flatnonzero(changed.columns[self.column].missing & ~before.missing)
        if not len(lost):
            return changed
        first = f'"{before.text(before.values[lost[0]])}" in row {lost[0] + 1:,}'
        message = f"{counted(len(lost), 'cell')} of {self.column} cannot be read as a {self.kind}, first {first}."
        return with_notices(
            changed, [Notice("cells-lost", "warning", f"{message} They count as missing.")], self.column
        )


class SetBaseline(ColumnStep, frozen=True):
    step: Literal["baseline"] = "baseline"
    level: str

    def __str__(self) -> str:
        return f'Make "{self.level}" the baseline of {self.column}'

    def change(self, column: Column) -> Column:
        category = column.as_category()
        if self.level not in category.levels:
            raise Refusal(f'{self.column} has no level "{self.level}".{suggestion(self.level, category.levels)}')
        return replace(with_levels(category, first=[self.level]), order_is_chosen=True)

    def _recode(self, sources: Mapping[str, Column]) -> Column:
        """Other rows need not have the baseline among them."""
        return sources[self.column].as_category()


class OrderLevels(ColumnStep, frozen=True):
    """Levels that are not named follow the named ones."""

    step: Literal["order"] = "order"
    levels: tuple[str, ...]

    def __str__(self) -> str:
        return f"Order the levels of {self.column}: {', '.join(self.levels)}"

    def change(self, column: Column) -> Column:
        return replace(with_levels(column.as_category(), first=self.levels), order_is_chosen=True)


class MergeLevels(ColumnStep, frozen=True):
    """A level that the data no longer has is passed over, as it would be in a corrected file."""

    step: Literal["merge"] = "merge"
    levels: tuple[str, ...]
    into: str = Field(min_length=1)

    def __str__(self) -> str:
        return f'In {self.column}, make {listed(self.levels)} into "{self.into}"'

    def change(self, column: Column) -> Column:
        return with_levels(column.as_category(), renamed=dict.fromkeys(self.levels, self.into))


class DeclareMissing(ColumnStep, frozen=True):
    step: Literal["missing"] = "missing"
    codes: tuple[str, ...]

    def __str__(self) -> str:
        return f"In {self.column}, treat {listed(self.codes)} as missing"

    def change(self, column: Column) -> Column:
        if column.is_factor:
            values = [float(column.levels.index(code)) for code in self.codes if code in column.levels]
        else:
            # A word among numbers is missing already.
            values = [read_cell(code, column.kind) for code in self.codes if NUMERAL.fullmatch(code)]
        changed = replace(column, values=np.where(np.isin(column.values, values), np.nan, column.values))
        return changed.without_unused_levels() if column.kind == "category" else changed

    def apply(self, data: Dataset) -> Dataset:
        """A warning that proposed this very step is settled by it."""
        settled = [notice for notice in data.notices if notice.remedy and notice.remedy.action == self.as_action()]
        changed = data if settled else super().apply(data)
        return replace(changed, notices=tuple(notice for notice in data.notices if notice not in settled))


class EditCell(ColumnStep, frozen=True):
    """`was` guards a replay: in another file that row may hold another record."""

    step: Literal["edit"] = "edit"
    row: int = Field(ge=1)
    value: str
    was: str

    def __str__(self) -> str:
        return f'Set {self.column} in row {self.row:,} to "{self.value}" (was "{self.was}")'

    def change(self, column: Column) -> Column:
        check_rows((self.row,), len(column.values))
        found = column.text(column.values[self.row - 1])
        text = self.value.strip()
        if found not in (self.was, text):
            raise Refusal(f'Row {self.row:,} of {self.column} now holds "{found}", so the edit may not belong there.')
        levels = column.levels
        if column.kind == "category" and text and text not in levels:
            levels = (*levels, text)
        value = levels.index(text) if text in levels else read_cell(text, column.kind)
        changed = EditedColumn.of(column, self.row - 1, value, levels)
        return changed.without_unused_levels() if column.kind == "category" else changed


def _in_calendar_order(before: Column, after: Column) -> Column:
    """Once a stray level is mended, the rest may turn out to be months. An order from a file's codes is kept."""
    order = calendar_order(after.levels)
    if order is None or calendar_order(before.levels) not in (None, before.levels):
        return after
    return with_levels(after, first=order)
