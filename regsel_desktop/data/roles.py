"""Columns that could give a table its groups or its time, to judge by their names and values alone."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.hints import IDENTIFIER_NAME, SAMPLE_SIZE

LEAST_GROUPS = 5
LEAST_GROUPS_UNAIDED = 8  # unless the name says so, or another column was measured once for each
LEAST_MEAN_SIZE = 1.5
MAX_SMALL_SIZE = 10  # levels with fewer rows each are too small for coefficients of their own
LEAST_SMALL_LEVELS = 10  # fewer are more likely the arms of a small experiment
MAX_LEVELS_AS_TERM = 100
LEAST_DENSITY = 0.8  # the share of the steps in a range that occur
LEAST_PERIODS = 8
TWINS = 50
UNIT_WORDS = re.compile(
    r"(animal|batch|block|branch|cage|centre|center|classroom|client|clinic|cluster|code|company|customer|doctor"
    r"|family|farm|firm|herd|hospital|household|litter|operator|participant|patient|person|plant|plot|rater"
    r"|replicate|school|shop|site|store|student|subject|team|user|worker|zip(code)?)$"
)
TREATMENT_WORDS = re.compile(r"\b(treatment|treat|trt|variety|cultivar|dose|drug|diet|spray|method|condition|arm)s?\b")
TIME_WORDS = re.compile(r"\b(t|time|period|date|hour|hr|day|weekday|week|wk|month|quarter|qtr|year|yr|wave|visit)s?\b")


def _words(name: str) -> str:
    """`StoreName` and `store_name` both give `store name`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def names_time(data: Dataset, name: str) -> bool:
    column = data.columns[name]
    return column.kind == "date" or column.unit.kind == "year" or bool(TIME_WORDS.search(_words(name)))


@dataclass(frozen=True, eq=False)
class Division:
    """Some rows, divided by the values of one column."""

    data: Dataset
    name: str
    places: Ints  # among the rows that were given, those that have a value
    rows: Ints  # the same rows in the data
    codes: Ints
    values: Floats  # one for each group
    sizes: Ints

    @classmethod
    def of(cls, data: Dataset, name: str, rows: Ints) -> "Division":
        own = data.columns[name].values[rows]
        places = np.flatnonzero(np.isfinite(own))
        values, codes, sizes = _distinct(own[places])
        return cls(data, name, places, rows[places], codes, values, sizes)

    @property
    def is_of_numbers(self) -> bool:
        return not self.data.columns[self.name].is_factor

    @property
    def is_named_as_unit(self) -> bool:
        last_word = _words(self.name).removesuffix(" name").rpartition(" ")[2]
        return bool(IDENTIFIER_NAME.search(self.name) or UNIT_WORDS.match(last_word))

    def is_of_units(self, others: Collection[str]) -> bool:
        """Whether the values name things that were sampled, such as sites, and are no ordinary category, such as sex.

        `others` are the columns that may have been measured once for each.
        """
        is_treatment = TREATMENT_WORDS.search(_words(self.name)) and not self.is_named_as_unit
        if is_treatment or names_time(self.data, self.name):
            return False
        if self.is_named_as_unit or (len(self.sizes) >= LEAST_GROUPS_UNAIDED and self._looks_like_units):
            return True
        return any(self._is_measured_once(name) for name in others if name != self.name)

    @property
    def _looks_like_units(self) -> bool:
        count = len(self.sizes)
        if not self.is_of_numbers:
            are_small = count >= LEAST_SMALL_LEVELS and len(self.rows) < MAX_SMALL_SIZE * count
            return count > MAX_LEVELS_AS_TERM or are_small
        stand_together = np.count_nonzero(np.diff(self.codes)) < count
        return bool(stand_together or count >= LEAST_DENSITY * (np.ptp(self.values) + 1))

    @cached_property
    def _examples(self) -> Ints:
        """A row of each group."""
        examples = np.empty(len(self.sizes), np.int64)
        examples[self.codes] = self.rows
        return examples

    @cached_property
    def _twins(self) -> tuple[Ints, Ints]:
        """A few rows, and one of the same group for each. They show nearly every column to vary within groups."""
        spread = slice(None, None, len(self.rows) // TWINS + 1)
        return self.rows[spread], self._examples[self.codes[spread]]

    def is_constant(self, name: str) -> bool:
        """Whether the column never differs within a group."""
        values = self.data.columns[name].values
        first, second = self._twins
        if ((values[first] < values[second]) | (values[first] > values[second])).any():
            return False
        return np.array_equal(values[self.rows], values[self._examples][self.codes], equal_nan=True)

    def _is_measured_once(self, name: str) -> bool:
        """Whether the column differs between the groups and never within one, and is no mere second name for them."""
        if not self.is_constant(name):
            return False
        column = self.data.columns[name]
        of_groups = column.values[self._examples]
        distinct, counts = np.unique(of_groups[~np.isnan(of_groups)], return_counts=True)
        if len(distinct) == len(self.sizes):
            return not column.is_factor and not (np.diff(distinct) == 1).all()
        return len(distinct) > 1 and counts.sum() - counts.max() > 1


def division_by(data: Dataset, name: str, rows: Ints, least_groups: int = LEAST_GROUPS) -> Division | None:
    """None unless the column is a category or plain whole numbers, with enough values that repeat."""
    column = data.columns[name]
    if column.is_factor and len(column.levels) < least_groups:
        return None
    head = column.values[rows[:SAMPLE_SIZE]]
    if not column.is_factor and (column.kind != "number" or column.unit.kind != "plain" or not _are_whole(head)):
        return None
    if not _are_whole(column.values[rows]):
        return None
    division = Division.of(data, name, rows)
    return division if least_groups <= len(division.sizes) <= len(division.rows) / LEAST_MEAN_SIZE else None


def _are_whole(values: Floats) -> bool:
    return bool(((values == np.round(values)) | np.isnan(values)).all())


def _distinct(values: Floats) -> tuple[Floats, Ints, Ints]:
    """The different values, each row's place among them, and their counts. Counting is faster than sorting."""
    if not len(values) or np.ptp(values) > len(values) or not _are_whole(values):
        return np.unique(values, return_inverse=True, return_counts=True)
    steps = (values - values.min()).astype(np.int64)
    counts = np.bincount(steps)
    occurs = counts > 0
    return values.min() + np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[steps], counts[occurs]


def could_be_time(data: Dataset, name: str, rows: Ints) -> bool:
    """Dates, or evenly spaced numbers under a name such as Year or Period."""
    column = data.columns[name]
    if column.is_factor or not names_time(data, name):
        return False
    values = column.values[rows]
    times = np.unique(values[np.isfinite(values)])
    if len(times) < LEAST_PERIODS:
        return False
    return column.kind == "date" or len(times) >= LEAST_DENSITY * (np.ptp(times) / np.diff(times).min() + 1)


def has_repeats(times: Floats, groups: Ints | None = None) -> bool:
    """Whether two rows of one group have the same time. Blanks do not count."""
    is_known = np.isfinite(times)
    _, periods = np.unique(times[is_known], return_inverse=True)
    if groups is not None:
        periods = periods + groups[is_known] * len(times)
    return len(np.unique(periods)) < len(periods)


def series_within(data: Dataset, time: str, rows: Ints, among: Collection[str]) -> Division | None:
    """The column that splits a panel into long series: the fewest groups in each of which no time repeats."""
    times = data.columns[time].values[rows]
    most_at_once = int(np.unique(times[np.isfinite(times)], return_counts=True)[1].max())
    divisions = (division_by(data, name, rows, max(most_at_once, 2)) for name in among if not names_time(data, name))
    long_enough = [each for each in divisions if each and len(each.rows) >= LEAST_PERIODS * len(each.sizes)]
    long_enough.sort(key=lambda each: (len(each.sizes), each.is_of_numbers))
    return next((each for each in long_enough if not has_repeats(times[each.places], each.codes)), None)
