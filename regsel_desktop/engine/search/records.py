"""What a search gives back."""

from dataclasses import dataclass
from typing import Literal

from regsel_desktop.arrays import Floats

Ranking = Literal["aic", "aicc", "bic", "cp", "adj_r2"]


@dataclass(frozen=True)
class Found:
    """A model that a search has fitted."""

    terms: tuple[int, ...]
    deviance: float  # for least squares, the residual sum of squares
    rank: int  # counts the intercept
    log_likelihood: float | None = None  # None where the deviance gives it
    is_separated: bool = False  # so its likelihood is a supremum


@dataclass(frozen=True)
class SamplingError:
    """How far each figure of a sampled `Weighing` varies from seed to seed, as a standard deviation."""

    draws: int
    log_total: float
    importance: Floats
    full: Floats
    conditional: Floats


@dataclass(frozen=True)
class Weighing:
    """Averages under Akaike weights. Coefficients are the intercept, if any, then every column; NaN if undefined."""

    log_total: float  # the logarithm of the sum of exp(-score / 2)
    importance: Floats  # for each term
    full: Floats  # an absent or aliased column counts as zero
    conditional: Floats  # over the models that estimate the column
    full_se: Floats
    conditional_se: Floats
    error: SamplingError | None = None  # None if every model was weighed


@dataclass(frozen=True)
class Outcome:
    models: tuple[Found, ...]
    proved: bool  # if not, these are the best so far
    admissible: int | None  # None if counting is out of reach
    unscored: int | None  # admissible models whose criterion is undefined; None if unknown
    weighing: Weighing | None  # only if every model was weighed


@dataclass(frozen=True)
class Plan:
    admissible: int | None
    weighs_all: bool
    seconds: float | None  # None where a bounded search's time cannot be foreseen
