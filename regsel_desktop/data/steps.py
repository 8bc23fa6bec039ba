"""Preparation: an ordered list of steps, replayed on the imported table. Rows are numbered from 1."""

import re
from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field, TypeAdapter

from regsel_desktop.actions import AddStep, WindowCommand
from regsel_desktop.arrays import Flags
from regsel_desktop.data.calendar import calendar_order
from regsel_desktop.data.cells import as_kind, read_cell, with_levels
from regsel_desktop.data.dataset import Column, Dataset, Holdout, number_text
from regsel_desktop.data.expressions.evaluator import Evaluator
from regsel_desktop.data.expressions.nodes import Node, quoted
from regsel_desktop.data.expressions.parser import parse_expression
from regsel_desktop.data.holdout import marked_rows, random_rows
from regsel_desktop.data.lineage import Recipe
from regsel_desktop.messages import Notice, Refusal, Remedy, counted, listed, suggestion

FROM_A_FIT = "from-a-fit"
NUMERAL = re.compile(r"[-+]?[\d.,:/ -]*\d([eE][-+]?\d+)?")


@dataclass(frozen=True, eq=False)
class Expression:
    """The recipe of a derived column."""

    node: Node
    memory: dict[str, Any]

    def __call__(self, sources: Dataset) -> Column:
        return Evaluator(sources, dict(self.memory)).column(self.node)


class BaseStep(BaseModel, frozen=True, extra="forbid"):
    """Its `str()` describes it to the user."""

    def as_action(self) -> AddStep:
        return AddStep(self.model_dump(mode="json"))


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

    def _recode(self, sources: Dataset) -> Column:
        return self.change(sources.columns[self.column])

    def category(self, column: Column, *levels: str) -> Column:
        column = column.as_category()
        for level in set(levels) - set(column.levels):
            raise Refusal(f'{self.column} has no level "{level}".{suggestion(level, column.levels)}')
        return column


class ChangeType(ColumnStep, frozen=True):
    step: Literal["type"] = "type"
    kind: Literal["number", "date", "category"]

    def __str__(self) -> str:
        return f"Treat {self.column} as a {self.kind}"

    def change(self, column: Column) -> Column:
        return as_kind(column, self.kind)

    def apply(self, data: Dataset) -> Dataset:
        changed, before = super().apply(data), data.column(self.column)
        lost = np.flatnonzero(changed.columns[self.column].missing & ~before.missing)
        if not len(lost):
            return changed
        first = f'"{before.text(before.values[lost[0]])}" in row {lost[0] + 1:,}'
        message = f"{counted(len(lost), 'cell')} of {self.column} cannot be read as a {self.kind}, first {first}."
        return _noting(changed, [Notice("cells-lost", "warning", f"{message} They count as missing.")], self.column)


class SetBaseline(ColumnStep, frozen=True):
    step: Literal["baseline"] = "baseline"
    level: str

    def __str__(self) -> str:
        return f'Make "{self.level}" the baseline of {self.column}'

    def change(self, column: Column) -> Column:
        return replace(with_levels(self.category(column, self.level), first=[self.level]), order_is_chosen=True)

    def _recode(self, sources: Dataset) -> Column:
        """Other rows need not have the baseline among them."""
        return sources.columns[self.column].as_category()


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
        settled = [n for n in data.notices if n.remedy and n.remedy.action == self.as_action()]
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
        _check_rows((self.row,), len(column.values))
        found, text = column.text(column.values[self.row - 1]), self.value.strip()
        if found not in (self.was, text):
            raise Refusal(f'Row {self.row:,} of {self.column} now holds "{found}", so the edit may not belong there.')
        if column.kind == "category" and text and text not in column.levels:
            column = replace(column, levels=(*column.levels, text))
        values = column.values.copy()
        values[self.row - 1] = column.levels.index(text) if text in column.levels else read_cell(text, column.kind)
        changed = replace(column, values=values)
        return changed.without_unused_levels() if column.kind == "category" else changed


class Rename(BaseStep, frozen=True):
    step: Literal["rename"] = "rename"
    column: str
    name: str

    def __str__(self) -> str:
        return f"Rename {self.column} to {self.name}"

    def apply(self, data: Dataset) -> Dataset:
        data.column(self.column)
        _check_name(self.name, taken=data.columns)
        columns = {self.name if name == self.column else name: column for name, column in data.columns.items()}
        notices = (replace(n, column=self.name) if n.column == self.column else n for n in data.notices)
        holdout = data.holdout
        if holdout and holdout.column == self.column:
            holdout = replace(holdout, column=self.name)
        lineage = data.lineage.with_renamed(self.column, self.name)
        return replace(data, columns=columns, notices=tuple(notices), holdout=holdout, derivations=lineage)


class Drop(BaseStep, frozen=True):
    step: Literal["drop"] = "drop"
    column: str

    def __str__(self) -> str:
        return f"Leave out the column {self.column}"

    def apply(self, data: Dataset) -> Dataset:
        data.column(self.column)
        if len(data.columns) == 1:
            raise Refusal("The only column cannot be left out.")
        columns = {name: column for name, column in data.columns.items() if name != self.column}
        return replace(data, columns=columns, derivations=data.lineage.without(self.column))


class Derive(BaseStep, frozen=True):
    """A new column, or new values for the one of that name."""

    step: Literal["derive"] = "derive"
    name: str
    expression: str

    def __str__(self) -> str:
        return f"Derive {self.name} = {self.expression}"

    def apply(self, data: Dataset) -> Dataset:
        _check_name(self.name)
        node, evaluator = parse_expression(self.expression), Evaluator(data)
        column = evaluator.column(node)
        evaluator.report_undefined(node, column.missing)
        inherited = [notice for notice in data.notices if notice.column in set(node.names()) - {self.name}]
        lineage = data.lineage.with_derived(self.name, column, node.names(), Expression(node, evaluator.memory))
        derived = replace(data, columns={**data.columns, self.name: column}, derivations=lineage)
        return _noting(derived, inherited + evaluator.notices, self.name)


class Bin(BaseStep, frozen=True):
    """A new category from a number. Each group holds its upper end."""

    step: Literal["bin"] = "bin"
    column: str
    name: str
    method: Literal["quantiles", "widths", "breaks"]
    count: int = Field(3, ge=2, le=100)
    breaks: tuple[float, ...] = ()

    def __str__(self) -> str:
        even = f"into {self.count} groups of equal {'size' if self.method == 'quantiles' else 'width'}"
        how = f"at {listed(map(number_text, self.breaks))}" if self.method == "breaks" else even
        return f"Bin {self.column} {how}, as {self.name}"

    def apply(self, data: Dataset) -> Dataset:
        source = data.column(self.column)
        values = source.values[data.available & np.isfinite(source.values)]
        if source.kind != "number" or not len(values):
            raise Refusal(f"{self.column} has no numbers to bin.")
        shares = np.linspace(0, 1, self.count + 1)[1:-1]
        evenly = np.quantile(values, shares) if self.method == "quantiles" else values.min() + shares * np.ptp(values)
        edges = np.unique(self.breaks if self.method == "breaks" else evenly).tolist()
        if not edges:
            raise Refusal("Give at least one value to cut at.")
        cut = f"cut({quoted(self.column)}, c(-Inf, {', '.join(map(repr, edges))}, Inf))"
        return Derive(name=self.name, expression=cut).apply(data)


class SaveFit(BaseStep, frozen=True):
    """A model's fitted values or residuals, on the rows that it uses at this point of the steps."""

    step: Literal["fit"] = "fit"
    name: str
    what: Literal["fitted", "residuals"]
    formula: str
    weights: str | None = None

    def __str__(self) -> str:
        return f"Save the {'fitted values' if self.what == 'fitted' else self.what} of {self.formula} as {self.name}"

    def store(self, data: Dataset, column: Column, response: Node, predictors: list[str], predict: Recipe) -> Dataset:
        _check_name(self.name, taken=data.columns)
        message = f"{self.name} comes from a fit to these same rows, so it holds something of that model's response."
        if self.what == "fitted":
            lineage = data.lineage.with_derived(self.name, column, predictors, predict, response.names())
        else:  # a residual is free to stay as it is while the predictors move
            lineage = data.lineage.with_derived(self.name, column, (), None, [*response.names(), *predictors])
        stored = replace(data, columns={**data.columns, self.name: column}, derivations=lineage)
        return _noting(stored, [Notice(FROM_A_FIT, "info", message)], self.name)


class Filter(BaseStep, frozen=True):
    """Keep the rows where the condition is known to hold."""

    step: Literal["filter"] = "filter"
    condition: str

    def __str__(self) -> str:
        return f"Keep rows where {self.condition}"

    def apply(self, data: Dataset) -> Dataset:
        node, evaluator = parse_expression(self.condition), Evaluator(data)
        truth = evaluator.column(node)
        if truth.kind != "logical":
            raise Refusal(f"A filter must be true or false in each row, as age > 30 is; {node} is not.", span=node.span)
        notices = evaluator.notices + [notice for notice in data.notices if notice.column in set(node.names())]
        if unknown := int(np.count_nonzero(truth.missing & data.available)):
            message = f"The filter also leaves out {counted(unknown, 'row')} where {node} is unknown."
            notices.append(Notice("filter-unknown", "info", message))
        return _noting(replace(data, filtered=_either(data.filtered, truth.values != 1)), notices, None)


class Exclude(BaseStep, frozen=True):
    step: Literal["exclude"] = "exclude"
    rows: tuple[Annotated[int, Field(ge=1)], ...]
    reason: str
    unmatched: tuple[int, ...] = ()  # rows of an earlier file whose records were not recognised in this one

    def __str__(self) -> str:
        rows = listed(map(str, self.rows), 5) or "(none)"
        noun = "row" if len(self.rows) == 1 else "rows"
        return f"Exclude {noun} {rows}: {self.reason or 'no reason given'}"

    def apply(self, data: Dataset) -> Dataset:
        _check_rows(self.rows, data.row_count)
        marked = np.zeros(data.row_count, dtype=np.bool_)
        marked[np.array(self.rows, dtype=np.int64) - 1] = True
        data = replace(data, excluded=_either(data.excluded, marked))
        if not self.unmatched:
            return data
        message = (
            f"{counted(len(self.unmatched), 'row')} excluded from the earlier file "
            f"({self.reason or 'no reason given'}) "
            "could not be recognised in this one, and may be back in the model. Edit or remove that step."
        )
        notices = [Notice("exclusion-lost", "warning", message, Remedy("Show steps", WindowCommand("show-steps")))]
        return _noting(data, notices, None)


class HoldOut(BaseStep, frozen=True):
    """Seal the rows that `column` marks, or else a share at random. Wherever it stands, no other step sees them."""

    step: Literal["holdout"] = "holdout"
    column: str | None = None
    share: float = Field(0.25, gt=0, lt=1)
    groups: str | None = None  # a column whose rows stay together in a random share
    seed: int = Field(1, ge=0, le=2**32)
    final: bool = False  # the user has asked for the final fit, on all rows

    def __str__(self) -> str:
        if self.column:
            text = f"Hold out the test rows of {self.column}"
        elif self.groups:
            text = f"Hold out {self.share * 100:.10g}% of {self.groups} at random (seed {self.seed})"
        else:
            text = f"Hold out {self.share * 100:.10g}% of the rows at random (seed {self.seed})"
        return f"{text}, then fit the final model on all rows" if self.final else text

    def apply(self, data: Dataset) -> Dataset:
        if data.holdout:
            raise Refusal("Rows are already held out. Change or remove that step instead.")
        rows, description = self._marked(data, self.column) if self.column else self._random(data)
        if not (rows & data.available).any() or not (~rows & data.available).any():
            raise Refusal("A holdout needs some rows to fit on and some to test on, and this leaves one side empty.")
        return replace(data, holdout=Holdout(rows, description, self.column, is_sealed=not self.final))

    def _marked(self, data: Dataset, name: str) -> tuple[Flags, str]:
        column = data.column(name)
        marked = marked_rows(column)
        if marked is None:
            found = listed(map(column.text, np.unique(column.values[~column.missing])[:100]), 5) or "no values"
            raise Refusal(f"To mark a holdout, {name} needs test, TRUE or 1 (beside 0) in those rows. It has {found}.")
        rows, mark = marked
        return rows, f"the rows where {name} is {mark}"

    def _random(self, data: Dataset) -> tuple[Flags, str]:
        groups = data.column(self.groups) if self.groups else None
        description = f"a random {self.share * 100:.10g}% of the rows"
        if self.groups:
            description = f"the rows of a random {self.share * 100:.10g}% of the values of {self.groups}"
        return random_rows(data.row_count, self.share, self.seed, groups), description


Step = Annotated[
    ChangeType
    | SetBaseline
    | OrderLevels
    | MergeLevels
    | DeclareMissing
    | EditCell
    | Rename
    | Drop
    | Derive
    | Bin
    | SaveFit
    | Filter
    | Exclude
    | HoldOut,
    Field(discriminator="step"),
]


def step_of(action: AddStep) -> Step:
    step: Step = TypeAdapter(Step).validate_python(action.fields)
    return step


def _in_calendar_order(before: Column, after: Column) -> Column:
    """Once a stray level is mended, the rest may turn out to be months. An order from a file's codes is kept."""
    order = calendar_order(after.levels)
    if order is None or calendar_order(before.levels) not in (None, before.levels):
        return after
    return with_levels(after, first=order)


def _noting(data: Dataset, notices: list[Notice], column: str | None) -> Dataset:
    return replace(data, notices=(*data.notices, *(replace(notice, column=column) for notice in notices)))


def _either(first: Flags | None, second: Flags) -> Flags:
    return second if first is None else first | second


def _check_name(name: str, taken: Container[str] = ()) -> None:
    if name in taken:
        raise Refusal(f"There is already a column named {name}.")
    if not name or name != name.strip():
        raise Refusal("A column needs a name, with no spaces around it.")


def _check_rows(rows: tuple[int, ...], count: int) -> None:
    if max(rows, default=0) > count:
        raise Refusal(f"There is no row {max(rows):,}: the table has {counted(count, 'row')}.")
