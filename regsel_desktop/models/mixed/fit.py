"""What a model with a random intercept can be asked, whatever its response."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property

import numpy as np

from regsel_desktop.actions import SetGroupsTo
from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.design.grouping import NEW_GROUP, Groups
from regsel_desktop.design.matrix import Design
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.engine.serial_rows import SerialRows
from regsel_desktop.messages import Refusal, Remedy
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.inference import BoundaryTest, Test
from regsel_desktop.models.time_order import TimeOrder

NO_GROUPS = Remedy("Remove the random intercept", SetGroupsTo(None))


class MixedFit(Fit):
    """As in lme4, `fitted`, `residuals` and `leverage` include the level of the row's group. `marginal` values do not.

    The likelihood, and so every criterion, is the maximum one. `solution` is the generalised least squares at the
    estimated variances, so `rotate` leads to where that is orthonormal, and the weighted rows are not.
    """

    @property
    @abstractmethod
    def group_sd(self) -> float:
        """Of the groups' levels, on the scale of the coefficients. It can be exactly zero."""

    @property
    @abstractmethod
    def noise_variance(self) -> float:
        """Of a typical row about its group's level, on the scale of the coefficients."""

    @property
    @abstractmethod
    def group_effects(self) -> Floats:
        """Each group's likeliest level: its conditional mode, which is shrunk towards zero."""

    @property
    @abstractmethod
    def group_effect_variances(self) -> Floats:
        """Given the coefficients and the variances, as lme4's condVar."""

    @property
    @abstractmethod
    def marginal_linear(self) -> Floats:
        """The terms and the offset, on the scale of the coefficients."""

    @property
    @abstractmethod
    def terms_variance(self) -> float:
        """Over the rows, of what the terms predict on the scale of the coefficients."""

    @abstractmethod
    def df_of_predictions(self, rotated: Floats, codes: Ints, noise_variances: Floats | float) -> Floats:
        """Of the t of combinations of the estimates, plus a group's level, plus some noise."""

    @abstractmethod
    def grouping_test(self) -> Test:
        """Against the same model without the random intercept, by maximum likelihood."""

    @property
    def groups(self) -> Groups:
        assert self.design.groups
        return self.design.groups

    @property
    def marginal_fitted(self) -> Floats:
        """For a group at the level of zero, on the scale of the response."""
        return self.mean_at(self.marginal_linear)

    @property
    def icc(self) -> float:
        """The intraclass correlation: the groups' share of the variance that the terms leave."""
        return self.group_sd**2 / (self.group_sd**2 + self.noise_variance)

    @property
    def marginal_r2(self) -> float:
        """The terms' share of the variance (Nakagawa and Schielzeth, 2013)."""
        return self.terms_variance / (self.terms_variance + self.group_sd**2 + self.noise_variance)

    @property
    def conditional_r2(self) -> float:
        """That of the terms and the groups together."""
        return 1 - (1 - self.marginal_r2) * (1 - self.icc)

    @property
    def r2(self) -> float:
        return self.marginal_r2

    @property
    def adjusted_r2(self) -> float:
        return np.nan

    @property
    def is_perfect(self) -> bool:
        """Never, since a model without noise is refused."""
        return False

    @cached_property
    def group_pulls(self) -> Floats:
        """For each group, the estimable columns' part in its level: that falls by this row times the estimates."""
        weights = self.root_weights**2
        sums = np.zeros((self.groups.count, self.rank))
        for rows, block in self.blocks():
            np.add.at(sums, self.groups.codes[rows], block * weights[rows, None])
        return sums * (self.group_effect_variances / self.dispersion)[:, None]

    def levels_of(self, codes: Ints) -> Floats:
        """Of the groups with these codes. A new group is at zero."""
        return np.where(codes == NEW_GROUP, 0.0, self.group_effects[codes])

    def level_variances_of(self, codes: Ints) -> Floats:
        """A new group can be at any of the levels that groups have."""
        return np.where(codes == NEW_GROUP, self.group_sd**2, self.group_effect_variances[codes])

    def pulls_of(self, codes: Ints) -> Floats:
        return np.where((codes == NEW_GROUP)[:, None], 0.0, self.group_pulls[codes])

    @property
    def standardized_levels(self) -> Floats:
        """Each over the SD that a group of its size has by chance (Lange and Ryan, 1989). NaN if the group SD is 0."""
        return ratio(self.group_effects, np.sqrt(np.maximum(self.group_sd**2 - self.group_effect_variances, 0)))

    @cached_property
    def leverage(self) -> Floats:
        codes = self.groups.codes
        factor = self.solution.inverse_factor
        rotated = ((block - self.group_pulls[codes[rows]]) @ factor for rows, block in self.blocks())
        through_terms = np.concatenate([np.vecdot(part, part) for part in rotated])
        return np.asarray((through_terms + self.group_effect_variances[codes] / self.dispersion) * self.root_weights**2)

    def against(self, smaller: Fit, largest: Fit) -> Test:
        if self.spec.se == "classical":
            return likelihood_ratio(smaller, self)
        assert isinstance(smaller, MixedFit)
        gaps = self.marginal_linear - smaller.marginal_linear
        return Test.by_wald(self.rank - smaller.rank, self._wald_against(smaller, gaps))

    def _serial_rows(self, order: TimeOrder) -> SerialRows:
        rows = super()._serial_rows(order)
        codes = self.groups.codes[order.places]
        root_weights = self.root_weights[order.places]
        pulls = self.group_pulls @ self.solution.inverse_factor
        return replace(
            rows,
            residuals=rows.residuals + root_weights * self.group_effects[codes],
            influence=rows.basis - root_weights[:, None] * pulls[codes],
            groups=codes,
        )


def likelihood_ratio(smaller: Fit, larger: Fit) -> Test:
    """Of nested models, with or without the random intercept."""
    df = larger.parameter_count - smaller.parameter_count
    drop = max(2 * (larger.log_likelihood - smaller.log_likelihood), 0.0) if df else 0.0
    if larger.spec.is_mixed and not smaller.spec.is_mixed:
        return boundary_test(df, drop)
    return Test(df, drop, np.inf, drop)


def boundary_test(df: int, drop: float) -> Test:
    """Of a drop in the deviance, which is none at all if rounding can account for it."""
    drop = drop if drop > 1e-7 else 0.0
    return BoundaryTest(df, drop, np.inf, drop)


def refuse_single_group(design: Design) -> None:
    groups = design.groups
    assert groups
    if groups.count < 2:
        message = f"All rows used have the same {groups.grouping.name}, and a random intercept needs several groups."
        raise Refusal(message, remedy=NO_GROUPS)


def refuse_single_rows(design: Design) -> None:
    groups = design.groups
    assert groups
    if groups.count == design.frame.n:
        message = (
            f"No two rows have the same {groups.grouping.name}, so the variation between groups cannot be told from "
            "the variation within them."
        )
        raise Refusal(message, remedy=NO_GROUPS)


def no_room_for_groups(design: Design) -> Refusal:
    """Where the terms can give every group a level of its own."""
    groups = design.groups
    assert groups
    message = (
        f"The terms already tell all {groups.count:,} groups of {groups.grouping.name} apart, which leaves nothing "
        "for the random intercept to estimate. Remove it, or some of the terms that are constant within groups."
    )
    return Refusal(message, remedy=NO_GROUPS)
