"""A numeric response with a random intercept, as lmer and lmerTest fit and test it."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.data.memo import MemoTopic
from regsel_desktop.design.matrix import Design, fill, reduce
from regsel_desktop.engine.linear.extra_squares import wald
from regsel_desktop.engine.linear.least_squares import Solution, echelon, solve
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.mixed.profile import Point, Profile
from regsel_desktop.engine.mixed.reduction import GroupedReduction, reduce_groups
from regsel_desktop.engine.mixed.satterthwaite import Satterthwaite
from regsel_desktop.messages import Refusal
from regsel_desktop.models.generalized import design_key
from regsel_desktop.models.inference import Test
from regsel_desktop.models.mixed.fit import (
    MixedFit,
    boundary_test,
    no_room_for_groups,
    refuse_single_group,
    refuse_single_rows,
)
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.progress import Progress

_REDUCTIONS = MemoTopic[Hashable, GroupedReduction](max_entries=4)


def grouped_reduction(design: Design, progress: Progress) -> GroupedReduction:
    """Of the design's regressors and then its response, in the groups of its random intercept."""
    frame = design.frame
    columns = design.columns

    def compute() -> GroupedReduction:
        assert design.groups
        codes = design.groups.codes
        return reduce_groups(
            lambda rows, out: fill(frame, columns, rows, out), len(columns), codes, frame.weights, progress
        )

    return frame.data.remember(_REDUCTIONS, design_key(design), compute)


def fit_linear_mixed(design: Design, spec: ModelSpec, progress: Progress) -> "LinearMixedFit":
    refuse_single_group(design)
    refuse_single_rows(design)
    grouped = grouped_reduction(design, progress)
    plain = solve(_problem(design, grouped, 0.0))
    profile = _profile(grouped, plain, restricted=True)
    if plain.is_perfect or not profile.has_noise_within:
        raise _no_noise(design)
    if profile.df_between < 1:
        raise no_room_for_groups(design)
    best = profile.best()
    solution = solve(_problem(design, grouped, best.ratio))
    if not np.array_equal(solution.estimable, plain.estimable):
        raise _no_noise(design)
    return LinearMixedFit(design, spec, solution, progress, grouped, best)


def _problem(design: Design, grouped: GroupedReduction, ratio: float) -> Problem:
    width = len(design.regressors)
    return grouped.at(ratio).problem(range(width), width, design.term_of, design.formula.intercept)


def _profile(grouped: GroupedReduction, solution: Solution, restricted: bool) -> Profile:
    columns = np.append(solution.estimable, len(solution.columns))
    return Profile(grouped.take(columns), solution.problem.intercept, restricted)


def _no_noise(design: Design) -> Refusal:
    assert design.groups
    message = (
        f"Within each {design.groups.grouping.name}, {design.formula.response} is constant or the terms fit it "
        "perfectly, so there is no noise to set the groups against. If it was measured once for each group, keep one "
        "row of each."
    )
    return Refusal(message)


@dataclass(frozen=True, eq=False)
class LinearMixedFit(MixedFit):
    """The estimates and variances are REML's. Terms get Wald F tests, with Satterthwaite's degrees of freedom."""

    grouped: GroupedReduction
    restricted: Point  # the maximum of the restricted likelihood

    @property
    def estimates(self) -> Floats:
        return self.solution.estimates

    @property
    def dispersion(self) -> float:
        """The variance within groups, of a row of weight 1."""
        return self.solution.mse

    @property
    def group_sd(self) -> float:
        return float(np.sqrt(self.restricted.ratio * self.dispersion))

    @property
    def noise_variance(self) -> float:
        weights = self.design.frame.weights
        return self.dispersion if weights is None else self.dispersion * float(np.mean(1 / weights))

    @cached_property
    def group_effect_variances(self) -> Floats:
        return self.group_sd**2 / (1 + self.restricted.ratio * self.grouped.group_sizes)

    @cached_property
    def group_effects(self) -> Floats:
        grouped = self.grouped
        misses = grouped.group_means @ self._residual_factors + grouped.shift @ self._residual_factors
        if self.design.formula.intercept:
            misses -= self.estimates[0]
        return np.asarray(misses * grouped.group_sizes * self.group_effect_variances / self.dispersion)

    @property
    def _residual_factors(self) -> Floats:
        """For each of the design's columns. With the intercept taken off, they give the marginal residual."""
        factors = np.zeros(len(self.design.columns))
        factors[self.solution.estimable] = -self.estimates[int(self.design.formula.intercept) :]
        factors[-1] = 1
        return factors

    @cached_property
    def marginal_residuals(self) -> Floats:
        coefficients = np.append(-self.estimates, 1)
        return self.in_each_row(lambda block: block @ coefficients, [self.design.response])

    @cached_property
    def residuals(self) -> Floats:
        return np.asarray(self.marginal_residuals - self.group_effects[self.groups.codes])

    @property
    def _observed(self) -> Floats:
        return self.design.frame.values_of(self.design.formula.response)

    @property
    def fitted(self) -> Floats:
        return self._observed - self.residuals

    @property
    def marginal_linear(self) -> Floats:
        return self._observed - self.marginal_residuals

    @cached_property
    def root_weights(self) -> Floats:
        weights = self.design.frame.weights
        return np.ones(self.n) if weights is None else np.sqrt(weights)

    @property
    def deviance(self) -> float:
        """The generalised sum of squares."""
        return self.solution.sse

    @property
    def null_deviance(self) -> float:
        """At this model's variance ratio."""
        return self.deviance + self.overall_test().drop

    @cached_property
    def _unrestricted(self) -> Profile:
        return _profile(self.grouped, self.solution, restricted=False)

    @cached_property
    def log_likelihood(self) -> float:
        return -self._unrestricted.best().deviance / 2

    @property
    def parameter_count(self) -> int:
        return self.rank + 2  # for the two variances

    @cached_property
    def terms_variance(self) -> float:
        unweighted = self._unweighted
        predicted = unweighted.x @ (self._residual_factors[:-1] * unweighted.scale)
        return float(predicted @ predicted / (self.n - 1))

    def decorrelated(self, values: Floats) -> Floats:
        """A value of each row, less that share of its group's mean which leaves the rows' noise independent."""
        shares = 1 - 1 / np.sqrt(1 + self.restricted.ratio * self.grouped.group_sizes)
        means = self.groups.means(values, self.design.frame.weights)
        return np.asarray(values - (shares * means)[self.groups.codes])

    # ---- Tests ----

    @cached_property
    def _satterthwaite(self) -> Satterthwaite:
        return Satterthwaite.at(self.restricted, self.grouped, self.solution)

    @cached_property
    def df_inference(self) -> float:
        """The fewest of any coefficient, for a method that needs one value. `df_of_each` is exact."""
        return float(self._satterthwaite.of_each(self.solution.inverse_factor).min(initial=self.df_residual))

    def df_of_each(self, rotated: Floats) -> Floats:
        if self.spec.se == "serial":
            return self.covariance.df_of_each(rotated)
        return self._satterthwaite.of_each(rotated)

    def df_of_all(self, rotated: Floats, rank: int) -> float:
        return self._satterthwaite.of_all(rotated, rank)

    def df_of_predictions(self, rotated: Floats, codes: Ints, noise_variances: Floats | float) -> Floats:
        """Satterthwaite's, but no fewer than the groups give: near a group SD of zero, the method breaks down."""
        best = self.restricted
        if best.ratio == 0 or best.curvature <= 0:
            return np.full(len(codes), float(self.df_residual))
        # Variances are in units of the dispersion, and slopes are by the variance ratio.
        levels = self.level_variances_of(codes) / self.dispersion
        added = levels + noise_variances / self.dispersion
        added_slopes = (levels / best.ratio) ** 2 + best.sse_slope * added
        moves = np.vecdot(rotated @ self._satterthwaite.sensitivity, rotated) + added_slopes / np.sqrt(best.curvature)
        moves /= np.vecdot(rotated, rotated) + added
        return np.asarray(np.maximum(1 / (1 / self.df_residual + moves**2), self._unrestricted.df_between))

    def grouping_test(self) -> Test:
        return boundary_test(1, self._unrestricted.at(0.0).deviance + 2 * self.log_likelihood)

    def overall_test(self) -> Test:
        first = int(self.design.formula.intercept)
        if first or not self.spans_constant:
            return self.test_of(np.eye(self.rank)[first:])
        everything = np.arange(len(self.design.regressors))
        return self.test_of(self._hypothesis(self._unweighted, everything[:0], everything))

    def term_test(self, tested: Flags, absent: Flags | None = None) -> Test:
        if absent is None:
            absent = np.zeros_like(tested)
        if absent.any() or self.is_aliased:
            return self._test_after(~tested & ~absent, tested)
        return self.test_of(np.eye(self.rank)[int(self.design.formula.intercept) :][tested])

    def sequential_tests(self) -> list[Test]:
        term_of = self.design.term_of
        return [self._test_after(term_of < term, term_of == term) for term in range(len(self.design.formula.terms))]

    def _test_after(self, before: Flags, tested: Flags) -> Test:
        problem = self._unweighted if self.design.formula.intercept else self._unweighted_about_zero
        return self.test_of(self._hypothesis(problem, np.flatnonzero(before), np.flatnonzero(tested)))

    def marginal_test(self, term: int, by_baselines: Design) -> Test:
        """Type III, in a fit whose factors sum to zero.

        The degrees of freedom depend a little on how a hypothesis is written, and lmerTest sets each level against
        the baseline. So the same model is needed in that coding too.
        """
        own = np.flatnonzero(self.design.term_of == term) + int(self.design.formula.intercept)
        theirs = [by_baselines.regressors[place] for place in np.flatnonzero(by_baselines.term_of == term)]
        joint = reduce(self.design.frame, [*self.estimable, *theirs], self.progress)
        columns, scale = joint.reduction.coordinates(joint.places([*self.estimable, *theirs]), centre=False)
        scaled = np.linalg.lstsq(columns[:, : self.rank] / scale[: self.rank], columns[:, self.rank :])[0]
        recoding = scaled[own] / scale[own, None]
        return self.test_of(np.asarray(np.linalg.solve(recoding, np.eye(self.rank)[own]), dtype=np.float64))

    def test_of(self, rows: Floats) -> Test:
        """That these independent combinations of the estimable coefficients are all zero."""
        rotated = rows @ self.solution.inverse_factor
        along = np.linalg.solve(np.asarray(np.linalg.qr(rotated.T, mode="r")).T, rows @ self.estimates)
        squares = float(along @ along)
        if self.spec.se == "serial":
            effects = np.linalg.solve(self.solution.inverse_factor, self.estimates).astype(np.float64)
            return Test.by_wald(len(rows), wald(np.linalg.qr(rotated.T)[0].T, effects, self.covariance), squares)
        return Test(len(rows), squares / self.dispersion, self.df_of_all(rotated, len(rows)), squares)

    def _hypothesis(self, problem: Problem, before: Ints, tested: Ints) -> Floats:
        """The combinations of the estimable coefficients that least squares tests of some columns after others.

        Like lmerTest's, they follow from the columns alone, so neither weights nor variances change the question.
        """
        after = np.setdiff1d(np.arange(len(self.design.regressors)), np.append(before, tested))
        order = np.concatenate([before, tested, after])
        rotated, kept = echelon(problem.x[:, order], len(before) + len(tested))
        own = np.flatnonzero(kept >= len(before))
        rows = np.empty((len(own), len(order)))
        rows[:, order] = rotated[own] * problem.scale[order]
        rows /= rows[np.arange(len(own)), order[kept[own]]][:, None]
        return np.pad(rows[:, self.solution.estimable], ((0, 0), (int(self.design.formula.intercept), 0)))

    @cached_property
    def _unweighted(self) -> Problem:
        """The columns about their means."""
        return self._unweighted_problem(intercept=True)

    @cached_property
    def _unweighted_about_zero(self) -> Problem:
        return self._unweighted_problem(intercept=False)

    def _unweighted_problem(self, intercept: bool) -> Problem:
        design = replace(self.design, formula=replace(self.design.formula, intercept=intercept))
        if design.frame.weights is None:
            return _problem(design, self.grouped, 0.0)
        return replace(design, frame=replace(design.frame, weights=None)).problem(self.progress)
