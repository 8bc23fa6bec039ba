"""What an expression can come to. A constant is a `Column` whose values have no dimension."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from regsel_desktop.arrays import Floats
from regsel_desktop.data.column import LOGICAL_LEVELS, Column
from regsel_desktop.messages import Refusal


@dataclass(frozen=True)
class Several:
    """The constants of `c(...)`."""

    items: tuple[Column, ...]


@dataclass(frozen=True)
class Basis:
    """A numeric variable that enters a model as a set of columns, as `poly(...)` does."""

    columns: tuple[Column, ...]
    has_marker: bool = False  # the last column is 1 where `fill` filled the others

    @property
    def value_columns(self) -> tuple[Column, ...]:
        """Without the marker."""
        return self.columns[:-1] if self.has_marker else self.columns

    @property
    def is_filled_number(self) -> bool:
        """Whether it is one number with its marker. Within an expression, it stands for that number."""
        return self.has_marker and len(self.columns) == 2

    @property
    def suffixes(self) -> list[str]:
        """What follows the variable's name in the name of each column."""
        count = len(self.value_columns)
        suffixes = [str(place + 1) for place in range(count)] if count > 1 else [""]
        return [*suffixes, "blank"] if self.has_marker else suffixes


Value = Column | Several | Basis


def numeric(values: ArrayLike) -> Column:
    return Column(np.asarray(values, dtype=np.float64))


def logical(truth: ArrayLike, unknown: ArrayLike = False) -> Column:
    """A logical column that is missing where it is `unknown`."""
    return Column(np.where(np.asarray(unknown), np.nan, np.asarray(truth, dtype=np.float64)), "logical", LOGICAL_LEVELS)


def as_column(value: Value) -> Column:
    if isinstance(value, Several):
        raise Refusal("a list of values cannot stand here.")
    if isinstance(value, Basis):
        if value.is_filled_number:
            return value.columns[0]
        raise Refusal("a curve from poly() or ns() gives several columns, so it must be a term of its own.")
    return value


def as_numbers(value: Value) -> Floats:
    column = as_column(value)
    if column.kind == "category":
        raise Refusal("numbers are needed here, not categories or text.")
    return column.values


def as_constants(value: Value) -> tuple[Column, ...]:
    """The values of a list, or the one value; a column of the data is refused."""
    items = value.items if isinstance(value, Several) else (as_column(value),)
    if any(item.values.ndim for item in items):
        raise Refusal("a fixed value is needed here, not a column.")
    return items


def as_number(value: Value) -> float:
    """One finite constant."""
    number = float(as_numbers(as_constants(as_column(value))[0]))
    if not np.isfinite(number):
        raise Refusal("a finite number is needed here.")
    return number


def as_labels(value: Value) -> list[str]:
    """Constants as the names of levels."""
    return [item.text(float(item.values)) for item in as_constants(value)]


def on_levels(column: Column, levels: list[str]) -> Floats:
    """A column's cells as indices into other levels; NaN for a cell that is none of them."""
    category = column.as_category()
    place = {level: index for index, level in enumerate(levels)}
    return np.asarray(np.array([*(place.get(level, np.nan) for level in category.levels), np.nan])[category.codes])
