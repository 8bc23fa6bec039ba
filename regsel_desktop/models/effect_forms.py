"""What is known of a variable's effect: its form, the move that is compared, and the change that goes with it."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.models.margins import Margins
from regsel_desktop.models.variables import Variable


@dataclass(frozen=True)
class Change:
    """In the prediction, on the model's scale. The limits are NaN where the interval is withheld."""

    estimate: float
    low: float
    high: float
    critical: float  # the standard errors from the estimate to a limit
    base: float = np.nan  # the average prediction that it starts from, where it is an average over the rows

    @property
    def is_clear(self) -> bool:
        return self.low > 0 or self.high < 0

    @property
    def has_interval(self) -> bool:
        return not np.isnan(self.low)


@dataclass(frozen=True)
class Step:
    """A straight line: every step of this size gives the same change."""

    size: float
    is_relative: bool  # the size is a fraction of the value, since the line is straight in its logarithm
    has_seasons: bool = False  # the line has the same ups and downs every year, so only whole years are alike


class Shape(Enum):
    """Of a curve. A turn or a bend counts only if the intervals support it."""

    PLAIN = auto()
    STEEPER_BELOW = auto()
    STEEPER_ABOVE = auto()
    PEAK = auto()
    TROUGH = auto()
    WAVES = auto()


@dataclass(frozen=True)
class Curve:
    shape: Shape
    at: float = np.nan  # where it turns, or what it is steeper below or above


@dataclass(frozen=True)
class Extremes:
    """The highest and the lowest of the levels that could be compared, by their places among all the levels."""

    highest: int
    lowest: int
    compared: int
    is_clearer_pair: bool = False  # the extremes were too uncertain, so this is the widest gap that is clear


class Obstacle(Enum):
    """Why there is no effect to give."""

    NOT_ESTIMABLE = auto()
    FEW_ROWS = auto()


@dataclass(frozen=True)
class Move:
    start: float
    end: float
    change: Change


@dataclass(frozen=True)
class ChangeAt:
    value: float  # of a partner
    change: float


@dataclass(frozen=True)
class Dependence:
    """The change of a move clearly differs with another variable."""

    partner: Variable
    least: ChangeAt
    most: ChangeAt
    strength: float  # the difference over its margin of error


@dataclass(frozen=True, eq=False)
class Effect:
    margins: Margins
    variable: Variable
    stops: Floats  # the values within the bulk of the data, or one for each level
    rows: Floats  # the average prediction at each, as `Margins` holds it
    form: Step | Curve | Extremes | Obstacle
    move: Move | None = None  # None with an obstacle
    partners: tuple[Variable, ...] = ()  # with which the model lets the change differ
    dependence: Dependence | None = None

    @property
    def is_clear(self) -> bool:
        """Whether the intervals show some association."""
        return self.dependence is not None or (self.move is not None and self.move.change.is_clear)
