"""Where most of a number's values lie, and round steps that suit them."""

import math

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.models.variables import Variable

BULK = (0.05, 0.95)
MAX_LISTED_VALUES = 12
MAX_STOPS = 40


def bulk(variable: Variable) -> tuple[float, float]:
    """The ends of the middle 90% of the rows; or of the distinct values, if nearly all rows share one."""
    low, high = np.nanquantile(variable.values, BULK, method="inverted_cdf")
    if low == high:
        ends = np.quantile(variable.distinct, BULK, method="inverted_cdf")
        return float(min(low, ends[0])), float(max(high, ends[1]))
    return float(low), float(high)


def is_whole(variable: Variable) -> bool:
    return bool((variable.distinct == variable.distinct.round()).all())


def round_step(variable: Variable) -> float:
    """The largest power of ten within a third of the bulk, which is about a standard deviation.

    Where no two values lie that close, as with discounts of 0, 10 and 15, it is the largest within the whole bulk.
    """
    low, high = bulk(variable)
    step = _power_of_ten_within((high - low) / 3)
    if np.diff(variable.distinct).min() > step * (1 + 1e-6):
        step = _power_of_ten_within(high - low)
    return max(step, 1.0) if is_whole(variable) else step


def _power_of_ten_within(size: float) -> float:
    return float(10.0 ** math.floor(math.log10(size) + 1e-9))


def stops_between(variable: Variable, low: float, high: float) -> Floats:
    """The values that occur if they are few, and otherwise evenly spaced round ones."""
    occurring = variable.distinct[(variable.distinct >= low) & (variable.distinct <= high)]
    if len(occurring) <= MAX_LISTED_VALUES:
        return occurring
    if variable.column.kind == "date" and len(months := _month_starts(low, high)) > MAX_LISTED_VALUES:
        return months[:: math.ceil(len(months) / MAX_STOPS)]
    least = (high - low) / MAX_STOPS
    if is_whole(variable):
        least = max(least, 1.0)
    exponent = math.floor(math.log10(least))
    step = next(size * 10.0**exponent for size in (1, 2, 5, 10) if size * 10.0**exponent >= least)
    multiples = np.arange(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return np.asarray(np.round(multiples * step, max(-exponent, 0)), dtype=np.float64)


def _month_starts(low: float, high: float) -> Floats:
    """Those between two dates, all as days since 1970."""
    first, last = np.array([math.floor(low), math.floor(high)], "datetime64[D]").astype("datetime64[M]")
    days = np.arange(first, last + 1).astype("datetime64[D]").astype(np.float64)
    return np.asarray(days[days >= low])
