"""Which rows make up a holdout: a share at random, or those that a column marks."""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags
from regsel_desktop.data.column import Column

# In order of preference: of `train`, `validation` and `test`, the last is held out.
TEST_WORDS = ("test", "testing", "holdout", "validation", "validate", "true", "yes", "1")
# These mark a holdout only beside their opposite, since 1 is also the first of several folds.
OPPOSITES = {"true": "false", "yes": "no", "1": "0"}
MAX_MARKS = 12  # different values in a column that marks a holdout, spellings included


class MarkedRows(NamedTuple):
    rows: Flags
    mark: str  # as it is written


def marked_rows(column: Column) -> MarkedRows | None:
    """The rows marked as test rows, or None if the column marks no holdout."""
    values = np.unique(column.values[~column.missing]).tolist()
    if len(values) > MAX_MARKS:
        return None
    word_of = {value: column.text(value).strip().casefold() for value in values}
    words = set(word_of.values())
    mark = next((word for word in TEST_WORDS if word in words), None)
    if mark is None:
        return None
    if mark in OPPOSITES and not words <= {mark, OPPOSITES[mark]}:
        return None
    marked = [value for value in values if word_of[value] == mark]
    return MarkedRows(rows=np.isin(column.values, marked), mark=column.text(marked[0]))


def random_rows(count: int, share: float, seed: int, groups: Column | None) -> Flags:
    """A share of the rows, or of the groups. Rows appended to a table leave nearly all others on their side."""
    if groups is None:
        unit_of = np.arange(count)
    else:
        _, unit_of = np.unique(groups.values, return_inverse=True)
    units = int(unit_of.max()) + 1
    size = min(max(round(share * units), 1), units - 1)
    draws = np.random.default_rng(seed).random(units)
    return np.isin(unit_of, np.argsort(draws)[:size])
