"""Tests and intervals, whichever kind of model they come from."""

from dataclasses import dataclass, replace

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.distributions import (
    chi_square_critical,
    chi_square_tail,
    f_critical,
    f_tail,
    ratio,
    t_criticals,
    t_tails,
)
from regsel_desktop.engine.linear.extra_squares import Wald


@dataclass(frozen=True)
class Test:
    """Of some restrictions on a model. Its statistic is NaN where the test is withheld."""

    df: int
    chi_square: float  # a Wald statistic, or the drop in deviance over the dispersion
    df_denominator: float  # infinite where the dispersion is known, which makes it a χ² test
    drop: float = np.nan  # in the deviance, which for least squares is the residual sum of squares
    share: float = np.nan  # the drop over the smaller model's deviance: the partial R²

    @classmethod
    def by_wald(cls, df: int, wald: Wald, drop: float = np.nan, share: float = np.nan) -> "Test":
        return cls(df, wald.chi_square, wald.df_denominator, drop, share)

    @property
    def is_chi_square(self) -> bool:
        return bool(np.isinf(self.df_denominator))

    @property
    def statistic(self) -> float:
        """F or χ²."""
        if self.is_chi_square:
            return self.chi_square if self.df else np.nan
        return float(ratio(self.chi_square, self.df))

    @property
    def p(self) -> float:
        if self.is_chi_square:
            return float(chi_square_tail(self.statistic, self.df))
        return float(f_tail(self.statistic, self.df, self.df_denominator))

    def critical(self, level: float) -> float:
        """The value that the statistic must exceed to be significant."""
        if self.is_chi_square:
            return chi_square_critical(level, self.df) if self.df else np.nan
        return f_critical(level, self.df, self.df_denominator)


class BoundaryTest(Test):
    """A likelihood ratio where one restriction puts a variance at zero, as half of all samples then estimate it."""

    @property
    def p(self) -> float:
        if self.chi_square <= 0:
            return 1.0
        others = float(chi_square_tail(self.chi_square, self.df - 1)) if self.df > 1 else 0.0
        return (super().p + others) / 2

    def critical(self, level: float) -> float:
        low = 0.0
        high = super().critical(level)
        while high - low > 1e-10:
            middle = (low + high) / 2
            if replace(self, chi_square=middle).p > 1 - level:
                low = middle
            else:
                high = middle
        return high


@dataclass(frozen=True, eq=False)
class Estimates:
    """Of coefficients, or of linear combinations of them. NaN is not estimable, or withheld."""

    estimate: Floats
    std_error: Floats
    df: float | Floats  # infinite where the dispersion is known. By Satterthwaite's method, each has its own.

    @property
    def least_df(self) -> float:
        """For a method that needs one value for all of them."""
        return float(np.fmin.reduce(np.ravel(self.df), dtype=np.float64, initial=np.inf))

    @property
    def statistic(self) -> Floats:
        """t or z."""
        return ratio(self.estimate, self.std_error)

    @property
    def evidence(self) -> Floats:
        """The t or z that a p-value goes by: the statistic, unless a likelihood has been profiled."""
        return self.statistic

    @property
    def p(self) -> Floats:
        return t_tails(self.evidence, self.df)

    def interval(self, level: float) -> tuple[Floats, Floats]:
        return self.limits(t_criticals(level, self.df))

    def limits(self, critical: float | Floats) -> tuple[Floats, Floats]:
        """The values against which the evidence would be just this strong."""
        margin = critical * self.std_error
        return self.estimate - margin, self.estimate + margin

    def take(self, places: Ints | slice) -> "Estimates":
        df = self.df[places] if isinstance(self.df, np.ndarray) else self.df
        return Estimates(self.estimate[places], self.std_error[places], df)

    def scaled(self, factors: Floats) -> "Estimates":
        return Estimates(self.estimate * factors, self.std_error * abs(factors), self.df)


def holm_adjusted(p: Floats) -> Floats:
    """P-values that allow for their number, by Holm's method."""
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return adjusted
