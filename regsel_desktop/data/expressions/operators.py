"""Arithmetic, comparisons and logic, with R's rules for missing values."""

from functools import reduce

import numpy as np

from regsel_desktop.data.dataset import Column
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
        return numeric(ARITHMETIC[operator](as_numbers(left), as_numbers(right)))
    if operator in COMPARISONS:
        return _compare(operator, as_column(left), as_column(right))
    if operator == "%in%":
        matches = (_compare("==", as_column(left), item).values == 1 for item in as_constants(right))
        return logical(reduce(np.logical_or, matches, np.False_))
    if operator == ":":
        return _range(left, right)
    first, second = as_numbers(left), as_numbers(right)
    unknown = np.isnan(first) | np.isnan(second)
    if operator == "&":
        false = (first == 0) | (second == 0)
        return logical(~false, unknown & ~false)
    true = (np.abs(first) > 0) | (np.abs(second) > 0)
    return logical(true, unknown & ~true)


def _range(left: Value, right: Value) -> Several:
    start, stop = as_number(left), as_number(right)
    if not 0 <= stop - start < MAX_RANGE:
        raise Refusal(f"a range must rise, and its limit is {MAX_RANGE:,} numbers.")
    return Several(tuple(numeric(start + step) for step in range(int(stop - start) + 1)))


def _compare(operator: str, left: Column, right: Column) -> Column:
    left, right = _like(left, right), _like(right, left)
    first, second = left.values, right.values
    if "category" in (left.kind, right.kind):
        if operator not in ("==", "!="):
            raise Refusal("categories have no size: compare them with ==, != or %in%.")
        levels = [*left.as_category().levels, *right.as_category().levels]
        first, second = on_levels(left, levels), on_levels(right, levels)
    return logical(COMPARISONS[operator](first, second), left.missing | right.missing)


def _like(text: Column, other: Column) -> Column:
    """Quoted text beside a date is a date."""
    if other.kind != "date" or text.kind != "category" or text.values.ndim:
        return text
    try:
        return Column(np.asarray(np.datetime64(text.levels[0], "s").astype(np.int64) / 86400), "date")
    except ValueError:
        raise Refusal('write a date as "2024-01-31".') from None
