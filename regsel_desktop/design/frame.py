"""The variables of one or more formulas, on the rows that they all can use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from regsel_desktop.actions import RemoveVariable, ShowLedger, WindowCommand
from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.data.dataset import Column, Dataset
from regsel_desktop.data.expressions.evaluator import Evaluator
from regsel_desktop.data.expressions.nodes import Call, Name, Node, String
from regsel_desktop.data.expressions.values import Basis
from regsel_desktop.design.formula import Formula
from regsel_desktop.design.leaks import leak_notices
from regsel_desktop.design.sizes import LARGEST_WEIGHT, check_product, check_size
from regsel_desktop.messages import Notice, Refusal, Remedy, counted, listed

# A first level with fewer rows than the one gives way, as the baseline, to a level with at least the other.
RARE_ROWS = 5
COMMON_ROWS = 100
SHOW_LEDGER = Remedy("Show rows", ShowLedger())
FINAL_FIT = Remedy("Fit the final model on all rows…", WindowCommand("fit-on-all-rows"))


@dataclass(frozen=True, eq=False)
class Frame:
    """Variables are keyed by their text and hold every row of the data; `used` picks the rows that count."""

    data: Dataset
    variables: Mapping[str, Column | Basis]
    used: Flags
    rows: Ints
    levels: Mapping[str, Ints]  # for each factor, the levels that occur in the used rows, the baseline first
    lost_levels: Mapping[str, Ints]  # and those that went with the incomplete rows
    gaps: Mapping[str, Flags]  # for each variable that costs rows, where it is missing
    weights_name: str | None
    weights: Floats | None  # of the used rows
    memory: dict[str, Any]
    notices: tuple[Notice, ...]

    @property
    def n(self) -> int:
        return len(self.rows)

    @cached_property
    def whole(self) -> bool:
        """Whether the rows are all of the data's, each once."""
        return self.n == len(self.used) and bool(self.used.all())

    @cached_property
    def sole_costs(self) -> dict[str, int]:
        """For each variable with gaps, the rows that it alone loses."""
        alone = sum((rows.astype(np.int16) for rows in self.gaps.values()), np.int16(0)) == 1
        return {name: int(np.count_nonzero(rows & alone)) for name, rows in self.gaps.items()}

    @property
    def baselines(self) -> dict[str, str]:
        """For each factor, the level that the others are set against."""
        return {name: self.column(name).levels[present[0]] for name, present in self.levels.items()}

    def column(self, name: str) -> Column:
        return parts_of(self.variables[name])[0]

    def is_basis(self, name: str) -> bool:
        """Whether the variable is a curve made of a set of columns, such as a polynomial."""
        return isinstance(self.variables[name], Basis)

    def as_coded(self, node: Node) -> Node:
        """The variable, with its levels written out if the baseline is not the first: for another program to follow."""
        present = self.levels.get(str(node))
        if present is None or not len(present) or present[0] == present.min():
            return node
        names = self.column(str(node)).levels
        order = Call("c", tuple((None, String(names[code])) for code in present))
        return Call("factor", ((None, node), (None, order)))

    def pick(self, values: Floats, block: slice = slice(None)) -> Floats:
        """Some of the used rows of a variable, without a copy where all rows are used."""
        return values[block] if self.whole else values[self.rows[block]]


def parts_of(variable: Column | Basis) -> tuple[Column, ...]:
    return variable.columns if isinstance(variable, Basis) else (variable,)


def build_frame(
    data: Dataset,
    formulas: Sequence[Formula],
    weights: str | None,
    also: Sequence[Node] = (),
    empty: bool = False,
    memory: Mapping[str, Any] | None = None,
) -> Frame:
    """Evaluate, then drop incomplete rows, then drop unused levels. Unless it may be `empty`, rows must be left."""
    wanted = {str(node): node for formula in formulas for node in formula.variables}
    wanted |= {str(node): node for node in [*also, *([Name(weights)] if weights else [])]}
    evaluator = Evaluator(data, dict(memory or {}))
    removable = {name for formula in formulas for term in formula.terms for name in term.names}
    variables = {name: _evaluated(evaluator, node, name in removable) for name, node in wanted.items()}
    for formula in formulas:
        _check_response(formula.response, variables[str(formula.response)])

    gaps = {}
    for name, variable in variables.items():
        column = parts_of(variable)[0]
        if column.missing_count and (lost := column.missing & data.available).any():
            gaps[name] = lost
            if not isinstance(wanted[name], Name):
                evaluator.report_undefined(wanted[name], lost)
    used = data.available.copy()
    for lost in gaps.values():
        used &= ~lost
    columns = {name for node in wanted.values() for name in node.names()}
    notices = [notice for notice in data.notices if notice.column is None or notice.column in columns]
    notices += [notice for formula in formulas for notice in formula.notices] + evaluator.notices
    for formula in formulas:
        notices += leak_notices(data, formula.response, formula.variables[1:])
    notices += _rows_notices(data, gaps, used)
    if weights:
        notices += _drop_weightless(data.columns[weights], weights, used)
    rows = np.flatnonzero(used) if gaps or weights else data.available_rows
    if not len(rows) and not empty:
        raise _no_rows(data, gaps, removable)

    _check_sizes(formulas, wanted, variables, rows)
    if weights:
        check_size(f"The weight {weights}", data.columns[weights], rows, None, LARGEST_WEIGHT)

    levels, lost_levels = {}, {}
    for name, variable in variables.items():
        if isinstance(variable, Column) and variable.is_factor:
            counts = _level_counts(variable, used)
            levels[name] = np.flatnonzero(counts)
            if not data.first_baseline and not variable.order_is_chosen and _has_rare_first(counts[levels[name]]):
                commonest = counts.argmax()
                if name in removable:
                    notices.append(_baseline_notice(name, variable, counts))
                levels[name] = np.append(commonest, levels[name][levels[name] != commonest])
            if len(levels[name]) < len(variable.levels):
                available = np.flatnonzero(_level_counts(variable, data.available))
                lost_levels[name] = np.setdiff1d(available, levels[name])
                notices += _lost_notices(name, [variable.levels[code] for code in lost_levels[name]])
    row_weights = data.columns[weights].values[rows] if weights else None
    unique = tuple(dict.fromkeys(notices))
    return Frame(data, variables, used, rows, levels, lost_levels, gaps, weights, row_weights, evaluator.memory, unique)


def removal(name: str) -> Remedy:
    return Remedy(f"Remove {name}", RemoveVariable(name))


def _evaluated(evaluator: Evaluator, node: Node, removable: bool) -> Column | Basis:
    try:
        return evaluator.data.column(node.name, node.span) if isinstance(node, Name) else evaluator.variable(node)
    except Refusal as refusal:
        refusal.remedy = removal(str(node)) if removable else None
        raise


def _check_response(node: Node, value: Column | Basis) -> None:
    if isinstance(value, Basis):
        raise Refusal(f"The response must be one numeric column, and {node} is several.", span=node.span)
    if value.kind == "category":
        examples = listed(f'"{level}"' for level in value.levels[:3])
        raise Refusal(f"The response must be numeric, and {node} holds categories such as {examples}.", span=node.span)


def _check_sizes(
    formulas: Sequence[Formula], nodes: Mapping[str, Node], variables: Mapping[str, Column | Basis], rows: Ints
) -> None:
    for name, variable in variables.items():
        for column in parts_of(variable):
            check_size(name, column, rows, nodes[name].span)
    for term in (term for formula in formulas for term in formula.terms if len(term.variables) > 1):
        highest = [parts_of(variables[name])[-1] for name in term.names]
        numbers = [column for column in highest if not column.is_factor]
        if len(numbers) > 1:
            check_product(str(term), numbers, rows)


def _level_counts(factor: Column, rows: Flags) -> Ints:
    return np.bincount(factor.codes[rows] + 1, minlength=1)[1:]


def _has_rare_first(counts: Ints) -> bool:
    """Every other level would be set against a mean that a few rows decide."""
    return len(counts) >= 3 and bool(counts[0] < RARE_ROWS) and bool(counts.max() >= COMMON_ROWS)


def _baseline_notice(name: str, factor: Column, counts: Ints) -> Notice:
    first = np.flatnonzero(counts)[0]
    message = (
        f'The baseline of {name} is its commonest level, "{factor.levels[counts.argmax()]}" ({counts.max():,} rows), '
        f'since the first, "{factor.levels[first]}", has only {counted(int(counts[first]), "row")}.'
    )
    return Notice("baseline-moved", "info", message)


def _lost_notices(name: str, lost: list[str]) -> list[Notice]:
    message = f"No row is left of {name} = {listed(lost)}, so the model says nothing about that."
    return [Notice("level-lost", "warning", message, SHOW_LEDGER)] if lost else []


def _drop_weightless(column: Column, name: str, used: Flags) -> list[Notice]:
    if column.kind == "category":
        raise Refusal(f"Weights must be numbers, and {name} holds categories.")
    if len(negative := np.flatnonzero(used & (column.values < 0))):
        raise Refusal(f"A weight cannot be negative, and {name} is in row {negative[0] + 1:,}.")
    zero = used & (column.values == 0)
    used &= ~zero
    message = f"{counted(int(zero.sum()), 'row')} with a weight of zero left out."
    return [Notice("zero-weights", "info", message, SHOW_LEDGER)] if zero.any() else []


def _rows_notices(data: Dataset, gaps: Mapping[str, Flags], used: Flags) -> list[Notice]:
    notices = []
    marks = {"filtered out": data.filtered, "excluded": data.excluded}
    if gone := [f"{counted(int(rows.sum()), 'row')} {how}" for how, rows in marks.items() if rows is not None]:
        notices.append(Notice("rows-set-aside", "info", f"{listed(gone)}.", SHOW_LEDGER))
    if data.sealed is not None:
        held = int(np.count_nonzero(data.with_seal(False).available & data.sealed))
        message = f"{counted(held, 'row')} held out for testing: no fit, search or plot has seen them."
        notices.append(Notice("rows-held-out", "info", message, FINAL_FIT))
    if gaps:
        available = int(np.count_nonzero(data.available))
        lost = available - int(np.count_nonzero(used))
        costs = sorted(((int(np.count_nonzero(rows)), name) for name, rows in gaps.items()), key=lambda cost: -cost[0])
        causes = listed((f"{name} ({count:,})" for count, name in costs), 5)
        message = f"{lost:,} of {counted(available, 'row')} left out for missing values in {causes}."
        notices.append(Notice("rows-left-out", "warning" if lost >= available / 10 else "info", message, SHOW_LEDGER))
    return notices


def _no_rows(data: Dataset, gaps: Mapping[str, Flags], removable: set[str]) -> Refusal:
    cause = f"each has a missing value in {listed(gaps)}" if gaps else "every weight is zero"
    if not data.available.any():
        cause = "all are filtered out, excluded or held out" if data.holdout else "all are filtered out or excluded"
    elif empty := [name for name, rows in gaps.items() if np.array_equal(rows, data.available)]:
        cause = f"there are no values in {listed(empty)}"
        if empty[0] in removable:
            return Refusal(f"No rows are left: {cause}.", remedy=removal(empty[0]))
    return Refusal(f"No rows are left: {cause}.", remedy=SHOW_LEDGER)
