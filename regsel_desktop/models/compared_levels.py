"""Which levels of a variable a finding may name, and which of two it starts from."""

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.models.variables import Variable

MIN_LEVEL_ROWS = 5  # a level with fewer is a finding only if its rows all stand far out
AMPLE_LEVEL_ROWS = 30  # in a large table, a level needs this many rows or 1% of all
MAX_LEVELS = 60  # the commonest are compared
ABSENT = ("no", "n", "false", "0")
PRESENT = ("yes", "y", "true")


def nameable(counts: Ints) -> Ints:
    """The levels with enough rows to be named in a finding, the commonest first."""
    commonest = np.argsort(-counts, kind="stable")[:MAX_LEVELS]
    return commonest[counts[commonest] >= MIN_LEVEL_ROWS]


def well_filled(counts: Ints) -> Ints:
    """Those of them that are not small beside the table, provided that there are two."""
    named = nameable(counts)
    ample = named[counts[named] >= min(counts.sum() / 100, AMPLE_LEVEL_ROWS)]
    return ample if len(ample) > 1 else named


def disagreements(variable: Variable, residuals: Floats) -> Floats:
    """For each level, the largest miss among its rows. One row has none to agree with, and gets infinity."""
    levels = variable.levels
    largest = np.zeros(len(levels.counts))
    np.maximum.at(largest, levels.of_row, abs(residuals))
    return np.where(levels.counts > 1, largest, np.inf)


def in_reading_order(variable: Variable, lowest: int, highest: int) -> tuple[int, int]:
    """From the level with the lowest prediction, except that Yes is set against No, and a number against a smaller."""
    levels = variable.levels
    if variable.is_category:
        low, high = (levels.labels[place].casefold() for place in (lowest, highest))
        is_backward = len(levels.labels) == 2 and (high in ABSENT or low in PRESENT)
    else:
        is_backward = levels.values[highest] < levels.values[lowest]
    return (highest, lowest) if is_backward else (lowest, highest)
