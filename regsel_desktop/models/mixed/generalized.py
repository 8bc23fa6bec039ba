"""A yes/no or count response with a random intercept, as glmer and glmer.nb fit it."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.data.memo import MemoTopic
from regsel_desktop.design.coding import CONSTANT
from regsel_desktop.design.frame import pooling
from regsel_desktop.design.grouping import NEW_GROUP
from regsel_desktop.design.labels import coefficient_label
from regsel_desktop.design.matrix import Design, matrix
from regsel_desktop.engine.families import Response
from regsel_desktop.engine.generalized.irls import Columns, Maximum
from regsel_desktop.engine.generalized.submodels import Submodel
from regsel_desktop.engine.linear.extra_squares import Covariance
from regsel_desktop.engine.mixed.laplace import MixedMaximum, laplace_covariance, maximize_laplace
from regsel_desktop.engine.mixed.profile import Profile
from regsel_desktop.messages import Refusal, listed
from regsel_desktop.models.generalized import (
    NOT_CONVERGED,
    GeneralizedFit,
    columns_of,
    design_key,
    maximum_of,
)
from regsel_desktop.models.inference import Test
from regsel_desktop.models.mixed.fit import (
    MixedFit,
    boundary_test,
    no_room_for_groups,
    refuse_single_group,
    refuse_single_rows,
)
from regsel_desktop.models.mixed.linear import grouped_reduction
from regsel_desktop.models.responses import refuse_constant, response_of
from regsel_desktop.models.separated import separation_of
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.progress import Progress

MAX_CELLS = 100_000_000  # the fit holds two copies of the design in memory
LOGISTIC_VARIANCE = np.pi**2 / 3
_MAXIMA = MemoTopic[Hashable, MixedMaximum](max_entries=4)


def mixed_maximum_of(design: Design, spec: ModelSpec, progress: Progress) -> MixedMaximum:
    """Of Laplace's likelihood, for a resolved spec. Under separation it is about the supremum."""
    response = response_of(design, spec)
    refuse_constant(design, response)
    refuse_single_group(design)
    _refuse_uniform_groups(design, response)
    if design.frame.n * len(design.coefficients) > MAX_CELLS:
        message = (
            f"A yes/no or count model with a random intercept can have {MAX_CELLS:,} cells, as rows times "
            "coefficients. Use fewer terms, or clustered errors."
        )
        raise Refusal(message)

    def compute() -> MixedMaximum:
        assert design.groups
        progress.report("Fitting the random intercept")
        return maximize_laplace(columns_of(design), response, design.groups.codes, progress)

    return design.frame.data.remember(_MAXIMA, (spec.family, *design_key(design)), compute)


def _refuse_uniform_groups(design: Design, response: Response) -> None:
    """A Poisson count, or a share of several trials, has a known variance, so even one row shows its group's level."""
    assert design.groups
    has_single_outcomes = response.family.is_binomial and response.bounds.all()
    if has_single_outcomes or response.family.name == "negbin":
        refuse_single_rows(design)
    events = np.bincount(design.groups.codes, response.y)
    if has_single_outcomes and ((events == 0) | (events == design.groups.sizes)).all():
        message = (
            f"{design.formula.response} is constant within each {design.groups.grouping.name}, so the groups' variance "
            "has no finite estimate. If it was recorded once for each group, keep one row of each."
        )
        raise Refusal(message)


def fit_generalized_mixed(design: Design, spec: ModelSpec, progress: Progress) -> "GeneralizedMixedFit":
    maximum = mixed_maximum_of(design, spec, progress)
    if not maximum.is_finite:
        raise _unsettled(design, spec, progress)
    fit = GeneralizedMixedFit(design, spec, maximum.solution, progress, maximum)
    if maximum.group_sd == 0 and fit.df_between < 1:
        raise no_room_for_groups(design)
    return fit


def _unsettled(design: Design, spec: ModelSpec, progress: Progress) -> Refusal:
    """Terms that separate the outcomes do so with a random intercept too."""
    plain = maximum_of(design, spec, progress)
    if plain.is_finite:
        return Refusal(NOT_CONVERGED)
    estimable, separation = separation_of(design, plain, progress)
    unbounded = [column for column, is_infinite in zip(estimable, separation.infinite, strict=True) if is_infinite]
    names = listed((coefficient_label(design, column) for column in unbounded if column != CONSTANT), 5)
    message = (
        "The terms predict some outcomes perfectly, as when a level has no events (separation), so there is no finite "
        f"estimate for {names or 'the intercept'}. Firth's correction is not available beside a random intercept. "
        "Pool rare levels, or remove the terms that give the outcome away."
    )
    return Refusal(message, remedy=pooling(design.frame))


@dataclass(frozen=True, eq=False)
class GeneralizedMixedFit(MixedFit, GeneralizedFit):
    """Coefficients compare rows of one group. They get Wald z tests, and terms get likelihood-ratio tests."""

    maximum: MixedMaximum

    @property
    def group_sd(self) -> float:
        return self.maximum.group_sd

    @property
    def noise_variance(self) -> float:
        """For counts, the lognormal approximation at their mean (Nakagawa, Johnson and Schielzeth, 2017)."""
        if self.family.is_binomial:
            return LOGISTIC_VARIANCE
        mean = np.average(self.response.y, weights=self.response.weights)
        return float(np.log1p(1 / mean + 1 / self.family.theta))

    @property
    def group_effects(self) -> Floats:
        return self.maximum.modes

    @property
    def group_effect_variances(self) -> Floats:
        return self.maximum.mode_variances

    @cached_property
    def marginal_linear(self) -> Floats:
        return np.asarray(self.linear_predictor - self.group_effects[self.groups.codes])

    @property
    def terms_variance(self) -> float:
        return float(np.var(self.marginal_linear - self.response.offset, ddof=1))

    @property
    def parameter_count(self) -> int:
        return super().parameter_count + 1

    @cached_property
    def covariance(self) -> Covariance:
        if self.spec.se == "serial":
            return self._serial
        matrix = laplace_covariance(columns_of(self.design), self.maximum, self.groups.codes, self.progress)
        return Covariance(matrix, np.empty((0, self.rank)), np.inf)

    @cached_property
    def df_between(self) -> int:
        """The groups, less the coefficients that only their differences can estimate."""
        columns = np.append(self.maximum.estimable, len(self.design.regressors))
        grouped = grouped_reduction(self.design, self.progress).take(columns)
        return Profile(grouped, self.design.formula.intercept, True).df_between

    def df_of_predictions(self, rotated: Floats, codes: Ints, noise_variances: Floats | float) -> Floats:
        """A new group's range rests on the group SD, which only the differences between groups show."""
        return np.where((codes == NEW_GROUP) & (self.group_sd > 0), max(self.df_between, 1), np.inf)

    def grouping_test(self) -> Test:
        plain = maximum_of(self.design, self.spec, self.progress)
        return boundary_test(1, 2 * (self.log_likelihood - plain.log_likelihood))

    def link_test(self) -> Test:
        """Pregibon's: the likelihood ratio of adding the square of what the terms predict. It may have no df."""
        linear = self.marginal_linear - self.response.offset
        x = np.column_stack([matrix(self.design.frame, self.slopes), (linear - linear.mean()) ** 2])
        if np.ptp(linear) > 1e-9:
            columns = Columns.of_matrix(np.asfortranarray(x), self.design.formula.intercept)
            larger = self._maximize(columns, np.append(self.estimates, 0.0), fix_theta=False)
            if larger.is_finite:
                return Test(
                    larger.rank - self.rank, max(2 * (larger.log_likelihood - self.log_likelihood), 0.0), np.inf
                )
        return Test(0, np.nan, np.inf)

    def _keeping(self, kept: Ints) -> Submodel:
        return self._refitted(kept)

    def _maximize(self, columns: Columns, start: Floats | None, fix_theta: bool) -> Maximum:
        codes = self.groups.codes
        return maximize_laplace(columns, self.response, codes, self.progress, start, fix_theta=fix_theta)
