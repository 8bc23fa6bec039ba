"""Where an axis has its ticks and what they say, alike on screen and in print."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

import numpy as np

from regsel_desktop.results.amounts import tick_amounts
from regsel_desktop.results.figures import Axis
from regsel_desktop.results.formatting import number_in
from regsel_desktop.units import PLAIN, YEAR

EPOCH = datetime(1970, 1, 1)
FIRST_DAY = -719_162  # the year 1
LAST_DAY = 2_932_896  # the end of the year 9999
MAX_POWER = 300  # of ten, that a float safely holds
YEAR_LIKE = (1500, 2500)  # ticks that are all in this range get no commas, since they may be years


@dataclass(frozen=True)
class DateStep:
    """The distance between ticks, in one of numpy's units of time."""

    unit: Literal["m", "h", "D", "M", "Y"]
    count: int

    @property
    def days(self) -> float:
        return self.count * {"m": 1 / 1440, "h": 1 / 24, "D": 1, "M": 30.4, "Y": 365.25}[self.unit]


DATE_STEPS = (
    *(DateStep("m", count) for count in (1, 5, 15, 30)),
    *(DateStep("h", count) for count in (1, 3, 6, 12)),
    *(DateStep("D", count) for count in (1, 2, 7, 14)),
    *(DateStep("M", count) for count in (1, 2, 3, 6)),
    *(DateStep("Y", count) for count in (1, 2, 5, 10, 20, 50, 100, 500, 2000)),
)


def date_ticks(low: float, high: float, most: float) -> list[float]:
    """The days since 1970 of round dates between two others, and no more than about `most` of them."""
    low = max(low, FIRST_DAY)
    high = min(high, LAST_DAY)
    if not low < high:
        return []
    roomy = [step for step in DATE_STEPS if (high - low) / step.days <= max(most, 2.5)] or DATE_STEPS[-1:]
    ticks = _ticks_by(roomy[0], low, high)
    finer = DATE_STEPS[: DATE_STEPS.index(roomy[0])]
    if len(ticks) < 2 and finer:  # one tick gives no scale
        ticks = _ticks_by(finer[-1], low, high)
        return ticks[:: math.ceil(len(ticks) / 2)] if len(ticks) > 2 else ticks
    return ticks


def _ticks_by(step: DateStep, low: float, high: float) -> list[float]:
    first, last = (_moment(day).astype(f"M8[{step.unit}]").astype(np.int64) for day in (low, high))
    origin = -1970 if step.unit == "Y" else 0
    counts = np.arange(first - (first - origin) % step.count, last + 1, step.count)
    days = counts.astype(f"M8[{step.unit}]").astype("M8[s]").astype(np.int64) / 86400
    return [day for day in days.tolist() if low <= day <= high]


def log_ticks(low: float, high: float) -> list[float]:
    """The logarithms of round numbers between two logarithms, at most a few powers of ten apart."""
    ticks = (np.arange(np.floor(low), high)[:, None] + np.log10([1, 2, 5])).ravel()
    ticks = ticks[(ticks >= low) & (ticks <= high)]
    if len(ticks) < 2 and low < high:  # one tick gives no scale
        decade = np.floor(low)
        least = 10 ** (low - decade)
        greatest = 10 ** (high - decade)
        rough = (greatest - least) / 2
        step = max(each for each in 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5]) if each <= rough * 1.001)
        ticks = decade + np.log10(np.arange(np.ceil(least / step), np.floor(greatest / step) + 1) * step)
    return [float(tick) for tick in ticks]


def tick_texts(axis: Axis, ticks: Sequence[float]) -> list[str]:
    """Of an axis of numbers or of dates."""
    if axis.dates:
        return _date_texts([_date(tick) for tick in ticks])
    if axis.log:
        return _log_texts(axis, ticks)
    largest = max(map(abs, ticks), default=0)
    rounded = [0.0 if abs(tick) < largest * 1e-12 else tick for tick in ticks]
    may_be_years = axis.unit == PLAIN and all(YEAR_LIKE[0] <= tick <= YEAR_LIKE[1] for tick in ticks)
    return tick_amounts(rounded, YEAR if may_be_years else axis.unit)


def position_text(axis: Axis, value: float) -> str:
    """Any position on an axis of numbers or of dates."""
    if axis.dates and math.isfinite(value):
        date = _date(value)
        return f"{date.day} {date:%b %Y %H:%M}".removesuffix(" 00:00")
    if axis.log and abs(value) > MAX_POWER:
        return _power_text(value)
    return number_in(10**value if axis.log else value, axis.unit)


def _log_texts(axis: Axis, ticks: Sequence[float]) -> list[str]:
    if any(abs(tick) > MAX_POWER for tick in ticks):
        return [_power_text(tick) for tick in ticks]
    return tick_amounts([float(f"{10**tick:.6g}") for tick in ticks], axis.unit)


def _power_text(logarithm: float) -> str:
    """For a number that a float cannot hold, as at the end of an odds ratio's interval."""
    exponent, fraction = divmod(logarithm, 1)
    return f"{10**fraction:.2g}e{exponent:+.0f}"


def _moment(day: float) -> np.datetime64:
    return np.datetime64(round(day * 86400), "s")


def _date(day: float) -> datetime:
    return EPOCH + timedelta(seconds=round(min(max(day, FIRST_DAY), LAST_DAY) * 86400))


def _date_texts(dates: list[datetime]) -> list[str]:
    """With no finer a part than the dates differ in."""
    if any(date.hour or date.minute for date in dates):
        return [f"{date.day} {date:%b %H:%M}" for date in dates]
    if any(date.day > 1 for date in dates):
        return [f"{date.day} {date:%b %Y}" for date in dates]
    if any(date.month > 1 for date in dates):
        return [f"{date:%b %Y}" for date in dates]
    return [str(date.year) for date in dates]
