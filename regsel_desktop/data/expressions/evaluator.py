"""Work out an expression on a dataset."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from regsel_desktop.arrays import Flags
from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions import nodes, operators
from regsel_desktop.data.expressions.excel_hints import EXCEL_FUNCTIONS, excel_hint
from regsel_desktop.data.expressions.functions import FUNCTIONS, signature_of
from regsel_desktop.data.expressions.nodes import Node
from regsel_desktop.data.expressions.site import Site, Substitution
from regsel_desktop.data.expressions.values import Basis, Several, Value, as_column, as_constants, logical, numeric
from regsel_desktop.data.series import NoSeries
from regsel_desktop.messages import Notice, Refusal, counted, suggestion

CONSTANTS = {"TRUE": logical(True), "FALSE": logical(False), "NA": logical(False, True), "Inf": numeric(np.inf)}
# Unlike the words above, these give way to a column of the same name.
SHORTHANDS = {"T": CONSTANTS["TRUE"], "F": CONSTANTS["FALSE"], "pi": numeric(np.pi)}


@dataclass
class Evaluator:
    """`memory` holds the constants of `poly`, `scale` and the like; pass it on to evaluate new rows."""

    data: Dataset
    memory: dict[str, Any] = field(default_factory=dict)
    training: Flags | None = None  # the rows that `fill` and `lump` learn from, if not all that are available
    notices: list[Notice] = field(default_factory=list)
    substitutions: list[Substitution] = field(default_factory=list)

    def variable(self, node: Node) -> Column | Basis:
        """A value for every row."""
        with np.errstate(all="ignore"):
            value = self._value(node)
        if isinstance(value, Several):
            raise Refusal(f"{node} is a list of values, not a column.", span=node.span)
        if isinstance(value, Basis):
            return replace(value, columns=tuple(map(self._on_every_row, value.columns)))
        return self._on_every_row(value)

    def column(self, node: Node) -> Column:
        """A value for every row, which must be a single column."""
        value = self.variable(node)
        if isinstance(value, Basis) and not value.is_filled_number:
            message = f"{node} gives several columns, and one is needed here. Write it in the model's formula instead."
            raise Refusal(message, span=node.span)
        return as_column(value)

    def constants(self, node: Node) -> tuple[Column, ...]:
        """The values of a list such as `c(1, 2)`, or the one fixed value."""
        return as_constants(self._value(node))

    def inputs_missing(self, node: Node) -> Flags:
        """The rows that lack a cell which the expression reads."""
        rows = np.zeros(self.data.row_count, dtype=np.bool_)
        for name in set(node.inputs()) & self.data.columns.keys():
            rows |= self.data.columns[name].missing
        return rows

    def report_undefined(self, node: Node, missing: Flags) -> None:
        """Warn of rows that lack a value although their cells are there, as with the log of a negative."""
        rows = np.flatnonzero(missing & self.data.available & ~self.inputs_missing(node))
        if len(rows):
            message = f"{node} is undefined in {counted(len(rows), 'row')}, first in row {rows[0] + 1:,}."
            self.notices.append(Notice("undefined-values", "warning", f"{message} Those values count as missing."))

    def _on_every_row(self, column: Column) -> Column:
        if column.values.ndim:
            return column
        return replace(column, values=np.full(self.data.row_count, column.values))

    def _value(self, node: Node) -> Value:
        match node:
            case nodes.Name(name) if name in SHORTHANDS and name not in self.data.columns:
                return SHORTHANDS[name]
            case nodes.Name(name):
                return self.data.column(name, node.span)
            case nodes.Constant(word):
                return CONSTANTS[word]
            case nodes.Number(value):
                return numeric(value)
            case nodes.String(text):
                return Column(np.array(0.0), "category", (text,))
            case nodes.Group(inner):
                return self._value(inner)
        try:
            return self._operation(node)
        except Refusal as refusal:
            if refusal.span or isinstance(refusal, NoSeries):
                raise
            raise Refusal(f"In {node}: {refusal}", span=node.span or (0, 0)) from None

    def _operation(self, node: Node) -> Value:
        match node:
            case nodes.Unary(operator, operand):
                return operators.unary(operator, self._value(operand))
            case nodes.Chain(first, rest):
                value = self._value(first)
                for operator, operand in rest:
                    other = self._value(operand)
                    if operator in ("==", "!=", "%in%"):
                        self._report_unknown_levels(first, value, other)
                    value = operators.binary(operator, value, other)
                return value
            case nodes.Call():
                return self._call(node)
        raise Refusal("A dot stands for columns only among the terms of a formula.", span=node.span or (0, 0))

    def _call(self, call: nodes.Call) -> Value:
        if call.function in nodes.LAG_FUNCTIONS and str(call) in self.data.columns:
            return self.data.columns[str(call)]  # as `with_lags` worked it out
        if call.function in EXCEL_FUNCTIONS and (spelling := excel_hint(str(call))):
            raise Refusal(spelling, span=call.span or (0, 0))
        if call.function not in FUNCTIONS:
            hint = suggestion(call.function.replace("ln", "log"), FUNCTIONS) or f" These are: {', '.join(FUNCTIONS)}."
            raise Refusal(f"{call.function} is not one of RegSel's functions.{hint}", span=call.span or (0, 0))
        function = FUNCTIONS[call.function]
        signature = signature_of(call.function)
        parameters = list(signature.parameters)[1:]
        named = {name.replace(".", "_"): self._value(value) for name, value in call.arguments if name}
        unnamed = [self._value(value) for name, value in call.arguments if not name]
        training = self.data.available if self.training is None else self.training
        site = Site(call, self.data, training, self.memory, self.notices, self.substitutions)
        try:
            bound = signature.bind(site, *unnamed, **named)
        except TypeError:
            raise Refusal(f"the arguments of {call.function} are {', '.join(parameters).replace('_', '.')}.") from None
        return function(*bound.args, **bound.kwargs)

    def _report_unknown_levels(self, node: Node, column: Value, other: Value) -> None:
        """A misspelt level would otherwise match no row without a word."""
        if not isinstance(column, Column) or column.kind != "category" or not column.values.ndim:
            return
        for item in other.items if isinstance(other, Several) else [other]:
            if isinstance(item, Column) and not item.values.ndim:
                level = item.text(float(item.values))
                if level not in column.levels:
                    message = f'{node} has no level "{level}".{suggestion(level, column.levels)}'
                    self.notices.append(Notice("unknown-level", "warning", message))
