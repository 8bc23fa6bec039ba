"""A model fitted by least squares."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from regsel_desktop.arrays import Flags, Floats
from regsel_desktop.engine import criteria
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.engine.linear.extra_squares import ExtraSquares, extra_squares, sequential_squares
from regsel_desktop.engine.linear.refinement import needs_refining, refine
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.inference import Test


class LinearFit(Fit):
    """No test refits anything: each follows from the one solution."""

    @cached_property
    def estimates(self) -> Floats:
        if not needs_refining(self.solution):
            return self.solution.estimates

        def blocks() -> Iterator[tuple[Floats, Floats, Floats | None]]:
            weights = self.design.frame.weights
            for rows, block in self.blocks([self.design.response]):
                yield block[:, :-1], block[:, -1], None if weights is None else weights[rows]

        return refine(self.solution, blocks)

    @cached_property
    def residuals(self) -> Floats:
        coefficients = np.append(-self.estimates, 1)
        return self.in_each_row(lambda block: block @ coefficients, [self.design.response])

    @property
    def fitted(self) -> Floats:
        return self.design.frame.values_of(self.design.formula.response) - self.residuals

    @cached_property
    def root_weights(self) -> Floats:
        weights = self.design.frame.weights
        return np.ones(self.n) if weights is None else np.sqrt(weights)

    @property
    def dispersion(self) -> float:
        return self.solution.mse

    @property
    def deviance(self) -> float:
        return self.solution.sse

    @cached_property
    def null_deviance(self) -> float:
        places = self.reduced.places([self.design.response])
        response, _ = self.reduced.reduction.coordinates(places, self.spans_constant)
        return float((response**2).sum())

    @property
    def log_likelihood(self) -> float:
        return float(criteria.log_likelihood(self.solution.problem, self.deviance))

    @property
    def parameter_count(self) -> int:
        return self.rank + 1  # for the variance

    @property
    def is_perfect(self) -> bool:
        return self.solution.is_perfect

    @property
    def r2(self) -> float:
        if not self.df_model:
            return 0.0
        if self._is_rounding_error(self.null_deviance):
            return np.nan
        return max(1 - self.deviance / self.null_deviance, 0.0)

    def overall_test(self) -> Test:
        drop = max(self.null_deviance - self.deviance, 0.0)
        robust = self._robust_covariance
        if robust is None:
            return Test(self.df_model, drop / self.dispersion, self.df_residual, drop, self.r2)
        return Test.by_wald(self.df_model, self._overall_wald(robust), drop, self.r2)

    def term_test(self, tested: Flags, absent: Flags | None = None) -> Test:
        if absent is None:
            absent = np.zeros_like(tested)
        return self._test_of(extra_squares(self.solution, tested, absent, self._robust_covariance))

    def sequential_tests(self) -> list[Test]:
        return [self._test_of(extra) for extra in sequential_squares(self.solution, self._robust_covariance)]

    def against(self, smaller: Fit, largest: Fit) -> Test:
        df = self.rank - smaller.rank
        drop = max(smaller.deviance - self.deviance, 0.0) if df else 0.0
        share = np.nan if smaller.is_perfect else drop / smaller.deviance
        if self.spec.se == "classical":
            return Test(df, drop / largest.dispersion, largest.df_residual, drop, share)
        return Test.by_wald(df, self._wald_against(smaller, smaller.residuals - self.residuals), drop, share)

    def _test_of(self, extra: ExtraSquares) -> Test:
        share = np.nan
        if extra.df and not self._is_rounding_error(extra.smaller_sse):
            share = float(ratio(extra.ss, extra.smaller_sse))
        return Test.by_wald(extra.df, extra.wald, extra.ss, share)

    def _is_rounding_error(self, sum_of_squares: float) -> bool:
        return sum_of_squares <= self.solution.problem.perfect_sse
