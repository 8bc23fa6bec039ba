"""A logistic, Poisson or negative binomial model, fitted by maximum likelihood."""

import hashlib
import itertools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.data.memo import MemoTopic
from regsel_desktop.design.coding import Regressor
from regsel_desktop.design.frame import Frame
from regsel_desktop.design.matrix import Design, fill
from regsel_desktop.engine import chances
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.engine.families import Family, Response
from regsel_desktop.engine.generalized.irls import Columns, Maximum, Working, all_coefficients, maximize
from regsel_desktop.engine.generalized.submodels import Submodel, Submodels
from regsel_desktop.engine.linear.extra_squares import Wald, extra_squares, sequential_squares
from regsel_desktop.engine.linear.least_squares import solve
from regsel_desktop.messages import Refusal
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.inference import Test
from regsel_desktop.models.responses import refuse_constant, response_of
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.progress import Progress

__all__ = ["NOT_CONVERGED", "GeneralizedFit", "columns_of", "maximum_of", "response_of"]

MaximumT = TypeVar("MaximumT", bound=Maximum)

NOT_CONVERGED = (
    "The fit does not converge, so there are no estimates to trust. Look for extreme values, and for terms that "
    "nearly repeat each other, or try a simpler model."
)
# Each holds several values for every row. The status line and the open tab share one.
_MAXIMA = MemoTopic[Hashable, Maximum](max_entries=4)


def columns_of(design: Design) -> Columns:
    return replace(_columns(design.frame, design.regressors, design.formula.intercept), term_of=design.term_of)


def _columns(frame: Frame, regressors: Sequence[Regressor], intercept: bool) -> Columns:
    return Columns(lambda rows, out: fill(frame, regressors, rows, out), frame.n, np.arange(len(regressors)), intercept)


def maximum_of(design: Design, spec: ModelSpec, progress: Progress) -> Maximum:
    """Of the likelihood, for a resolved spec. Under separation it is the supremum."""
    response = response_of(design, spec)
    refuse_constant(design, response)
    key = (spec.family, *design_key(design))
    return design.frame.data.remember(_MAXIMA, key, lambda: converged(maximize(columns_of(design), response, progress)))


def design_key(design: Design) -> tuple[Hashable, ...]:
    """Equal for designs on one table that have the same values."""
    frame = design.frame
    digest = hashlib.sha1(usedforsecurity=False)
    arrays: list[Floats | Ints | Flags] = [frame.rows, frame.training, design.term_of]
    if frame.weights is not None:
        arrays.append(frame.weights)
    for values in arrays:
        digest.update(np.ascontiguousarray(values).data)
    formula = design.formula
    return design.response, design.regressors, formula.intercept, formula.grouping, digest.digest()


def converged(maximum: MaximumT) -> MaximumT:
    if not maximum.is_converged:
        raise Refusal(NOT_CONVERGED)
    return maximum


@dataclass(frozen=True, eq=False)
class GeneralizedFit(Fit):
    """Coefficients are on the link's scale. Terms are tested by likelihood ratio, or by Wald under robust errors."""

    maximum: Maximum

    @property
    def response(self) -> Response:
        return self.maximum.response

    @property
    def family(self) -> Family:
        """With the estimate of theta."""
        return self.maximum.family

    @property
    def estimates(self) -> Floats:
        return self.maximum.coefficients[self.estimable_index]

    @property
    def linear_predictor(self) -> Floats:
        """With the offset."""
        return self.maximum.eta

    @cached_property
    def fitted(self) -> Floats:
        return self.mean_at(self.linear_predictor)

    def mean_at(self, linear: Floats) -> Floats:
        return self.family.mean(linear)

    @cached_property
    def _working(self) -> Working:
        return Working.at(self.response, self.linear_predictor)

    @property
    def residuals(self) -> Floats:
        """The working residuals. Weighted, they are Pearson's."""
        return self._working.residuals

    @cached_property
    def deviance_residuals(self) -> Floats:
        sizes = np.sqrt(self.response.weights * self.response.unit_deviances(self.linear_predictor))
        return np.asarray(np.copysign(sizes, self.response.y - self.fitted))

    @cached_property
    def root_weights(self) -> Floats:
        return np.sqrt(self._working.weights)

    @property
    def dispersion(self) -> float:
        return 1.0

    @property
    def has_single_outcomes(self) -> bool:
        """Whether each row is just a yes or a no, and so cannot vary more than the model says."""
        return self.family.is_binomial and bool(self.response.bounds.all())

    @property
    def pearson_dispersion(self) -> float:
        """Pearson's χ² for each residual degree of freedom: near 1 if the rows vary as the family says."""
        return float(ratio(self.weighted_residuals @ self.weighted_residuals, self.df_residual))

    @cached_property
    def auc(self) -> float:
        """Of a yes/no response, in the rows used. Rows that differ only by rounding are tied."""
        return chances.auc(self.response.y, self.linear_predictor.round(10), self.response.weights)

    @property
    def deviance(self) -> float:
        return self.maximum.deviance

    @cached_property
    def null_deviance(self) -> float:
        """With the offset, and as in R with this model's theta."""
        return self._null(fix_theta=True).deviance

    @property
    def log_likelihood(self) -> float:
        return self.maximum.log_likelihood

    @property
    def parameter_count(self) -> int:
        return self.rank + self.family.extra_parameters

    @property
    def is_perfect(self) -> bool:
        """Never, since the family says how much noise there is."""
        return False

    @property
    def r2(self) -> float:
        if not self.df_model:
            return 0.0
        return float(np.maximum(1 - ratio(self.deviance, self.null_deviance), 0))

    def overall_test(self) -> Test:
        test = self._ratio_test(self._null(fix_theta=False), Submodel.of(self.maximum))
        robust = self._robust_covariance
        return test if robust is None else self._by_wald(test, self._overall_wald(robust))

    def term_test(self, tested: Flags, absent: Flags | None = None) -> Test:
        if absent is None:
            absent = np.zeros_like(tested)
        test = self._ratio_test(self._without(tested | absent), self._without(absent))
        robust = self._robust_covariance
        if robust is None:
            return test
        return self._by_wald(test, extra_squares(self.solution, tested, absent, robust).wald)

    def sequential_tests(self) -> list[Test]:
        chain = [self._without(self.design.term_of >= term) for term in range(len(self.design.formula.terms) + 1)]
        tests = [self._ratio_test(smaller, larger) for smaller, larger in itertools.pairwise(chain)]
        robust = self._robust_covariance
        if robust is None:
            return tests
        extras = sequential_squares(self.solution, robust)
        return [self._by_wald(test, extra.wald) for test, extra in zip(tests, extras, strict=True)]

    def against(self, smaller: Fit, largest: Fit) -> Test:
        assert isinstance(smaller, GeneralizedFit)
        test = self._ratio_test(Submodel.of(smaller.maximum), Submodel.of(self.maximum))
        if self.spec.se == "classical":
            return test
        return self._by_wald(test, self._wald_against(smaller, self.linear_predictor - smaller.linear_predictor))

    def _by_wald(self, test: Test, robust: Wald) -> Test:
        return Test.by_wald(test.df, robust, test.drop, test.share)

    def _ratio_test(self, smaller: Submodel, larger: Submodel) -> Test:
        df = larger.rank - smaller.rank
        drop = max(2 * (larger.log_likelihood - smaller.log_likelihood), 0.0) if df else 0.0
        share = float(ratio(drop, drop + larger.deviance)) if df else np.nan
        return Test(df, drop, np.inf, drop, share)

    @cached_property
    def _fitted_without(self) -> dict[bytes, Submodel]:
        """The submodels that have been fitted so far, by the columns that they lack."""
        return {np.zeros(len(self.design.regressors), np.bool_).tobytes(): Submodel.of(self.maximum)}

    def _without(self, dropped: Flags) -> Submodel:
        key = dropped.tobytes()
        if key not in self._fitted_without:
            self._fitted_without[key] = self._keeping(np.flatnonzero(~dropped))
        return self._fitted_without[key]

    @cached_property
    def _submodels(self) -> Submodels:
        return Submodels(columns_of(self.design), self.maximum, self.progress)

    def _keeping(self, kept: Ints) -> Submodel:
        """The model of these regressors alone."""
        return self._submodels.keeping(kept) or self._refitted(kept)

    def _refitted(self, kept: Ints) -> Submodel:
        """By a fit of its own, from where the quadratic at this maximum has its own."""
        regressors = [self.design.regressors[column] for column in kept]
        columns = _columns(self.design.frame, regressors, self.design.formula.intercept)
        start = None
        if self.maximum.is_finite:
            start = all_coefficients(solve(self.solution.problem, kept))[columns.places(kept)]
        return Submodel.of(converged(self._maximize(columns, start, fix_theta=False)))

    def _null(self, fix_theta: bool) -> Submodel:
        response = self.response
        columns = _columns(self.design.frame, [], self.spans_constant)
        start = None
        if self.spans_constant and not self.design.formula.offsets:
            start = self.family.link(np.array([np.average(response.y, weights=response.weights)]))
        return Submodel.of(converged(self._maximize(columns, start, fix_theta)))

    def _maximize(self, columns: Columns, start: Floats | None, fix_theta: bool) -> Maximum:
        """The same kind of model, with other columns."""
        return maximize(columns, self.response, self.progress, start, fix_theta)
