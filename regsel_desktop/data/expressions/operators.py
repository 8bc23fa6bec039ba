"""Arithmetic, comparisons and logic, with R's rules for missing values."""

from dataclasses import replace
from functools import reduce

import numpy as np

from regsel_desktop.data.cells import read_cell
from regsel_desktop.data.column import LAST_DAY, Column
from regsel_desktop.data.expressions.values import (
    Several,
    Value,
    as_column,
    as_constants,
    as_number,
    as_numbers,
    logical,
    numeric,
    on_levels,
)
from regsel_desktop.messages import Refusal

MAX_RANGE = 1000
ARITHMETIC: dict[str, np.ufunc] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": np.floor_divide,
}
COMPARISONS: dict[str, np.ufunc] = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}


def unary(operator: str, operand: Value) -> Column:
    values = as_numbers(operand)
    if operator == "!":
        return logical(values == 0, np.isnan(values))
    return numeric(-values if operator == "-" else values)


def binary(operator: str, left: Value, right: Value) -> Value:
    if operator in ARITHMETIC:
        return _arithmetic(operator, left, right)
    if operator in COMPARISONS:
        return _compare(operator, as_column(left), as_column(right))
    if operator == "%in%":
        matches = (_compare("==", as_column(left), item).values == 1 for item in as_constants(right))
        return logical(reduce(np.logical_or, matches, np.False_))
    if operator == ":":
        return _range(left, right)
    return _and_or(operator, left, right)


def _arithmetic(operator: str, left: Value, right: Value) -> Column:
    """A date plus or minus a number of days is a date. Anything else is a number."""
    result = numeric(ARITHMETIC[operator](as_numbers(left), as_numbers(right)))
    left_is_date = as_column(left).kind == "date"
    right_is_date = as_column(right).kind == "date"
    shifts_a_date = left_is_date != right_is_date and (operator == "+" or (operator == "-" and left_is_date))
    if shifts_a_date and result.largest < LAST_DAY:
        return replace(result, kind="date")
    return result


def _and_or(operator: str, left: Value, right: Value) -> Column:
    """A missing side makes the result unknown only if the other side does not settle it."""
    first = as_numbers(left)
    second = as_numbers(right)
    unknown = np.isnan(first) | np.isnan(second)
    if operator == "&":
        false = (first == 0) | (second == 0)
        return logical(~false, unknown & ~false)
    true = (np.abs(first) > 0) | (np.abs(second) > 0)
    return logical(true, unknown & ~true)


def _range(left: Value, right: Value) -> Several:
    start = as_number(left)
    stop = as_number(right)
    if not 0 <= stop - start < MAX_RANGE:
        raise Refusal(f"a range must rise, and its limit is {MAX_RANGE:,} numbers.")
    return Several(tuple(numeric(start + step) for step in range(int(stop - start) + 1)))


def _compare(operator: str, left: Column, right: Column) -> Column:
    written_left = left
    left = _like(left, right)
    right = _like(right, written_left)
    first = left.values
    second = right.values
    if "category" in (left.kind, right.kind):
        if operator not in ("==", "!="):
            raise Refusal("categories have no size: compare them with ==, != or %in%.")
        levels = [*left.as_category().levels, *right.as_category().levels]
        first = on_levels(left, levels)
        second = on_levels(right, levels)
    return logical(COMPARISONS[operator](first, second), left.missing | right.missing)


def _like(constant: Column, other: Column) -> Column:
    """Quoted text takes the kind of what it is compared with, so that a mismatch cannot quietly match no row."""
    if constant.values.ndim or other.kind == "category":
        return constant
    if constant.kind == "category":
        return replace(other, values=np.asarray(read_cell(constant.levels[0], other.kind)))
    if other.kind == "date" and constant.kind == "number":
        raise Refusal('write a date in quotes, as "2024-01-31".')
    return constant
