"""One column of a table, and the order of its levels."""

import math
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.units import PLAIN, Unit

Kind = Literal["number", "date", "logical", "category"]
LAST_DAY = 2_932_896  # 9999-12-31
# The order of Unicode's default collation, which R follows: all of these come before digits and letters.
_SYMBOLS_FIRST = {ord(symbol): place for place, symbol in enumerate(" _-–,;:!?.'’\"()[]{}@*/\\&#%`^+<=>|~$£€", 1)}
LOGICAL_LEVELS = ("FALSE", "TRUE")


def alphabetical(text: str) -> tuple[str, str]:
    """The sort key of a level: case and accents only break ties, whatever the machine's locale."""
    return folded(text).translate(_SYMBOLS_FIRST), text.swapcase()


def folded(text: str) -> str:
    """Without case or accents."""
    if text.isascii():
        return text.lower()
    return "".join(
        letter for letter in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(letter)
    )


def number_text(value: float) -> str:
    """A number as R writes it in a level's name."""
    return f"{value + 0.0:.15g}"


@dataclass(frozen=True, eq=False)
class Column:
    """Every kind is held as floats, with NaN for a missing cell.

    A date is days since 1970-01-01. A category or logical value is an index into `levels`, whose first
    is the baseline unless it is very rare.
    """

    values: Floats
    kind: Kind = "number"
    levels: tuple[str, ...] = ()
    order_is_chosen: bool = False  # by the user, so nothing else moves a level or the baseline
    unit: Unit = PLAIN  # of numbers
    labels: Mapping[str, str] = field(default_factory=dict)  # what people read for R's names of bins

    @property
    def is_factor(self) -> bool:
        return self.kind in ("category", "logical")

    @cached_property
    def missing(self) -> Flags:
        return np.isnan(self.values)

    @cached_property
    def missing_count(self) -> int:
        return int(np.count_nonzero(self.missing))

    @cached_property
    def largest(self) -> float:
        """The largest size of any value."""
        return float(
            max(np.fmax.reduce(self.values, None, initial=0.0), -np.fmin.reduce(self.values, None, initial=0.0))
        )

    @property
    def codes(self) -> Ints:
        """A factor's indices into its levels, with -1 for missing."""
        return np.where(self.missing, -1, self.values).astype(np.int64)

    @cached_property
    def is_identifier(self) -> bool:
        """Text with a different value in nearly every row, such as a name."""
        present = len(self.values) - self.missing_count
        return self.kind == "category" and present >= 5 and len(self.levels) > 0.9 * present

    def text(self, value: float) -> str:
        """One of this column's values as the user knows it; empty if it is missing."""
        if math.isnan(value):
            return ""
        if self.is_factor:
            return self.levels[int(value)]
        if self.kind == "date":
            return str(np.datetime64(round(value * 86400), "s")).replace("T", " ").removesuffix(" 00:00:00")
        return number_text(value)

    def label(self, level: str) -> str:
        return self.labels.get(level, level)

    def level_counts(self, rows: Ints | Flags) -> Ints:
        """How many of these rows have each level of a factor."""
        return np.bincount(self.codes[rows] + 1, minlength=len(self.levels) + 1)[1:]

    def take(self, rows: Ints | Flags) -> "Column":
        return replace(self, values=self.values[rows])

    def as_category(self) -> "Column":
        """The same cells as levels; numbers and dates sort by value."""
        if self.is_factor:
            return replace(self, kind="category")
        distinct = np.unique(self.values[~self.missing])
        # Values that differ only beyond 15 digits share a name, and so a level.
        place: dict[str, int] = {}
        level_of = [place.setdefault(self.text(value), len(place)) for value in distinct.tolist()]
        return Column(np.array([*level_of, np.nan])[np.searchsorted(distinct, self.values)], "category", tuple(place))

    def without_unused_levels(self) -> "Column":
        codes = self.codes
        used = np.bincount(codes + 1, minlength=len(self.levels) + 1)[1:] > 0
        if used.all():
            return self
        levels = tuple(level for level, keep in zip(self.levels, used, strict=True) if keep)
        values = np.append(np.cumsum(used) - 1.0, np.nan)[codes]
        return Column(values, "category", levels, self.order_is_chosen, labels=self.labels)
