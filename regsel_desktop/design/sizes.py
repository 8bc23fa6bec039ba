"""The sizes of number that a model can hold.

Tests square the residuals twice, and a coefficient's variance is the square of a ratio of two columns. Within these
limits neither leaves the range of a double.
"""

import math
from collections.abc import Sequence

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.data.column import Column
from regsel_desktop.messages import Refusal, counted

LARGEST = 1e50
MAX_WEIGHT = 1e30


def is_in_range(column: Column) -> bool:
    """For an analysis that passes over the columns that it cannot use."""
    return column.largest == 0 or 1 / LARGEST <= column.largest <= LARGEST


def check_size(name: str, column: Column, rows: Ints, span: tuple[int, int] | None, limit: float = LARGEST) -> None:
    """Refuse a column that is infinite, too large or too small in these rows."""
    # One value that is large enough saves a pass over the rows.
    if len(rows) and (column.largest > limit or abs(column.values[rows[0]]) < 1 / limit) and not column.is_factor:
        sizes = np.abs(column.values[rows])
        _refuse_extremes(name, sizes, rows, span, limit, is_zero=not sizes.any())


def check_product(name: str, columns: Sequence[Column], rows: Ints) -> None:
    """An interaction can pass a limit that each of its variables keeps."""
    if not len(rows) or 1 / LARGEST <= math.prod(column.largest for column in columns) <= LARGEST:
        return
    sizes = np.abs([column.values[rows] for column in columns])
    with np.errstate(all="ignore"):
        products = np.minimum(sizes.prod(axis=0), 2 * LARGEST)
    _refuse_extremes(name, products, rows, None, LARGEST, is_zero=not sizes.all(axis=0).any())


def _refuse_extremes(
    name: str, sizes: Floats, rows: Ints, span: tuple[int, int] | None, limit: float, is_zero: bool
) -> None:
    if len(infinite := rows[np.isinf(sizes)]):
        message = f"{name} is infinite in {counted(len(infinite), 'row')}, first in row {infinite[0] + 1:,}."
        raise Refusal(f"{message} Change the term, or filter those rows out.", span=span)
    if len(large := rows[sizes > limit]):
        where = f"{counted(len(large), 'row')}, first in row {large[0] + 1:,}"
        message = f"{name} is too large: beyond the limit of {limit:g} in {where}."
        raise Refusal(f"{message} Express it in larger units, or filter those rows out.", span=span)
    if not is_zero and sizes.max() < 1 / limit:
        message = f"{name} is too small: all its values are below the limit of {1 / limit:g} in size."
        raise Refusal(f"{message} Express it in smaller units.", span=span)
