"""A fitted model: what every kind can be asked, and what all kinds work out in the same way."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.design.grouping import Groups
from regsel_desktop.design.matrix import matrix
from regsel_desktop.engine import criteria
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.engine.linear.extra_squares import Covariance, Wald, wald
from regsel_desktop.engine.linear.least_squares import FULL_LEVERAGE
from regsel_desktop.engine.linear.reduction import sum_blocks
from regsel_desktop.engine.serial_rows import SerialRows
from regsel_desktop.messages import Refusal
from regsel_desktop.models import newey_west
from regsel_desktop.models.inference import Estimates, Test
from regsel_desktop.models.time_order import TimeOrder, time_order
from regsel_desktop.models.weighted_regression import WeightedRegression


@dataclass(frozen=True, eq=False)
class Fit(WeightedRegression):
    """Its estimates, their errors and its tests."""

    # ---- What each kind of model supplies ----

    @property
    @abstractmethod
    def estimates(self) -> Floats: ...

    @property
    @abstractmethod
    def fitted(self) -> Floats:
        """On the scale of the response."""

    @property
    @abstractmethod
    def dispersion(self) -> float:
        """For least squares, the mean squared error. NaN for a perfect fit."""

    @property
    @abstractmethod
    def deviance(self) -> float:
        """For least squares, the residual sum of squares."""

    @property
    @abstractmethod
    def null_deviance(self) -> float:
        """Of a constant if the columns span one, and otherwise of zero."""

    @property
    @abstractmethod
    def log_likelihood(self) -> float: ...

    @property
    @abstractmethod
    def parameter_count(self) -> int:
        """The k of the information criteria."""

    @property
    @abstractmethod
    def is_perfect(self) -> bool:
        """Whether it leaves no noise to judge anything against."""

    @property
    @abstractmethod
    def r2(self) -> float:
        """The share of the null deviance that is explained."""

    @abstractmethod
    def overall_test(self) -> Test:
        """Against the null model."""

    @abstractmethod
    def term_test(self, tested: Flags, absent: Flags | None = None) -> Test:
        """Of the `tested` regressors, in the model that lacks the `absent` ones."""

    @abstractmethod
    def sequential_tests(self) -> list[Test]:
        """Of each term, after those before it."""

    @abstractmethod
    def against(self, smaller: "Fit", largest: "Fit") -> Test:
        """Of a model nested in this one. The `largest` of a chain of models gives the dispersion."""

    def mean_at(self, linear: Floats) -> Floats:
        """From the scale of the coefficients to that of the response: the inverse of the link."""
        return linear

    # ---- Sizes and criteria ----

    @property
    def df_inference(self) -> float:
        """Of t and F. Infinite where they become z and χ². Satterthwaite's, where they apply, are fewer."""
        if self.spec.se == "cluster":
            return self.clusters.count - 1
        if self.spec.se == "HAC" and self.spec.shares_periods:
            return self.period_count - 1
        return self.df_residual if self.spec.is_gaussian or self.spec.se == "serial" else np.inf

    def df_of_each(self, rotated: Floats) -> float | Floats:
        """Of the t of combinations of the estimates, given as rows in the coordinates of `rotate`."""
        if self.spec.se == "serial" and not self.is_perfect:
            return self.covariance.df_of_each(rotated)
        return self.df_inference

    @property
    def df_model(self) -> int:
        return self.rank - int(self.spans_constant)

    @property
    def adjusted_r2(self) -> float:
        if not self.df_model:
            return 0.0
        return 1 - (1 - self.r2) * float(ratio(self.df_residual + self.df_model, self.df_residual))

    def criterion(self, name: criteria.Criterion) -> float:
        return float(criteria.of_likelihood(name, self.log_likelihood, self.parameter_count, self.n))

    # ---- Standard errors ----

    @cached_property
    def lone_rows(self) -> Ints:
        """The places of the rows of leverage 1, where HC0 or HC1 would take their lack of a residual for precision."""
        if self.spec.se not in ("HC0", "HC1", "HAC") or self.is_perfect:
            return np.empty(0, np.int64)
        return np.flatnonzero(self.leverage > FULL_LEVERAGE)

    @cached_property
    def covariance(self) -> Covariance:
        """Of the estimates, in the coordinates of `rotate`."""
        if self.spec.se == "classical" or self.is_perfect:
            return Covariance(np.eye(self.rank) * self.dispersion, np.empty((0, self.rank)), self.df_inference)
        if self.spec.se == "cluster":
            return self._clustered
        if self.spec.se == "serial":
            return self._serial
        unknown = np.empty((len(self.lone_rows), self.rank))
        for direction, row in zip(unknown, self.lone_rows, strict=True):
            columns = matrix(self.design.frame, self.estimable, slice(row, row + 1))
            direction[:] = self.rotate(columns)[0] * self.root_weights[row]
        if self.spec.se == "HAC":
            meat = newey_west.long_run_covariance(self._summed_scores(self._periods))
            unknown = np.vstack([unknown, *self.lone_periods.values()])
            return Covariance(meat * ratio(self.n, self.df_residual), unknown, self.df_inference)
        return Covariance(self._sandwich(), unknown, self.df_inference)

    @property
    def _serial(self) -> Covariance:
        from regsel_desktop.engine.serial_noise import fit_serial_noise  # its libraries are slow to load

        noise = fit_serial_noise(self._serial_rows(time_order(self.design.frame)), self.progress)
        unknown = np.vstack([np.empty((0, self.rank)), *self.lone_periods.values()])
        return Covariance(noise.covariance, unknown, self.df_residual, doubts=noise.doubts)

    def _serial_rows(self, order: TimeOrder) -> SerialRows:
        rows = order.places
        basis = self.ordered_basis(order)
        return SerialRows(
            basis=basis,
            residuals=self.weighted_residuals[rows],
            influence=basis,
            weights=self.root_weights[rows] ** 2,
            periods=self._periods[rows],
            follows=order.follows & (order.is_panel and not order.has_repeats),
        )

    @cached_property
    def _periods(self) -> Ints:
        return newey_west.periods_of(self.design.frame)

    @property
    def period_count(self) -> int:
        """Of the rows used. Needs Time."""
        return int(self._periods.max()) + 1

    @cached_property
    def lone_periods(self) -> dict[int, Floats]:
        """As `lone_clusters`, where rows share periods."""
        if not self.spec.shares_periods or self.is_perfect:
            return {}
        return self._lone_directions(self._periods)

    def _summed_scores(self, codes: Ints) -> Floats:
        """A row for each code."""
        sizes = self.residuals * self.root_weights**2
        scores = np.zeros((codes.max() + 1, self.rank))
        for rows, block in self.blocks():
            np.add.at(scores, codes[rows], self.rotate(block) * sizes[rows, None])
        return scores

    @property
    def clusters(self) -> Groups:
        """Those of clustered errors."""
        assert self.design.frame.groups
        return self.design.frame.groups

    @property
    def _clustered(self) -> Covariance:
        """As by sandwich's vcovCL, of type HC1."""
        clusters = self.clusters
        scores = self._summed_scores(clusters.codes)
        factor = clusters.count / (clusters.count - 1) * ratio(self.n - 1, self.df_residual)
        unknown = np.vstack([np.empty((0, self.rank)), *self.lone_clusters.values()])
        return Covariance(scores.T @ scores * factor, unknown, self.df_inference, max_rank=clusters.count - 1)

    @cached_property
    def lone_clusters(self) -> dict[int, Floats]:
        """The clusters that alone decide some directions, with those. No residual shows the noise in them."""
        if self.spec.se != "cluster" or self.is_perfect:
            return {}
        return self._lone_directions(self.clusters.codes)

    def _lone_directions(self, codes: Ints) -> dict[int, Floats]:
        frame = self.design.frame
        lone = {}
        for cluster in np.flatnonzero(np.bincount(codes, self.leverage) > FULL_LEVERAGE):
            self.progress.check()
            is_own = codes == cluster
            columns = matrix(replace(frame, rows=frame.rows[is_own]), self.estimable)
            weighted = self.rotate(columns) * self.root_weights[is_own, None]
            _, lengths, directions = np.linalg.svd(weighted, full_matrices=False)
            if lengths[0] > FULL_LEVERAGE:
                lone[int(cluster)] = directions[lengths > FULL_LEVERAGE]
        return lone

    @property
    def withholds_errors(self) -> bool:
        """Whether some estimates rest on a row or a cluster whose noise the robust errors cannot see."""
        return bool(len(self.lone_rows) or self.lone_clusters or self.lone_periods)

    @property
    def _robust_covariance(self) -> Covariance | None:
        """Of the solution's effects, unless it is the classical one."""
        if self.spec.se == "classical":
            return None
        first = int(self.design.formula.intercept)
        whole = self.covariance
        doubts = None if whole.doubts is None else whole.doubts[:, first:, first:]
        return replace(whole, matrix=whole.matrix[first:, first:], unknown=whole.unknown[:, first:], doubts=doubts)

    def _overall_wald(self, covariance: Covariance) -> Wald:
        """That nothing matters but a constant, given a covariance of the solution's effects."""
        directions = np.eye(len(self.solution.effects))
        if len(directions) > self.df_model:  # the constant is a mix of columns: test all other directions
            constant = sum(self.root_weights[rows] ** 2 @ self.rotate(block) for rows, block in self.blocks())
            directions = np.linalg.svd(np.atleast_2d(constant))[2][1:]
        return wald(directions, self.solution.effects, covariance)

    def _wald_against(self, smaller: "Fit", gaps: Floats) -> Wald:
        """Of the directions that the smaller model lacks. `gaps` are this one's linear predictor less the other's."""
        products = np.zeros((self.rank, self.rank + smaller.rank + 1))
        for rows, block in self.blocks(smaller.estimable):
            own = self.rotate(block[:, : self.rank])
            others = np.column_stack([own, smaller.rotate(block[:, self.rank :]), gaps[rows]])
            products += own.T * self.root_weights[rows] ** 2 @ others
        in_own = np.linalg.solve(products[:, : self.rank], products[:, self.rank :])
        lacking = np.linalg.qr(in_own[:, :-1], mode="complete")[0][:, smaller.rank :].T
        return wald(lacking, in_own[:, -1].astype(np.float64), self.covariance)

    def _sandwich(self) -> Floats:
        """Its meat is all of it, since the bread is the identity in these coordinates."""
        residuals = self.residuals
        weights = self.root_weights**2

        def of_block(rows: slice) -> Floats:
            scores = self.rotate(self.block(self.estimable, rows))
            factors = self._small_sample_factor(np.vecdot(scores, scores) * weights[rows], rows)
            scores *= (residuals[rows] * weights[rows] * factors)[:, None]
            return scores.T @ scores

        return sum_blocks(of_block, self.n, self.rank)

    def _small_sample_factor(self, leverage: Floats, rows: slice) -> Floats | float:
        se = self.spec.se
        if se == "HC0":
            return 1.0
        if se == "HC1":
            return float(np.sqrt(self.n / self.df_residual))
        alone = self.design.frame.rows[rows][leverage > FULL_LEVERAGE]
        if len(alone):
            cause = f"row {alone[0] + 1:,} has a leverage of 1, as the only row of a level has"
            raise Refusal(f"{se} standard errors are undefined: {cause}. Merge rare levels, or use classical ones.")
        return 1 / np.sqrt(1 - leverage) if se == "HC2" else 1 / (1 - leverage)

    def standard_errors(self, rotated: Floats) -> Floats:
        """Of combinations of the estimates, given as rows in the coordinates of `rotate`.

        Under HC0 and HC1, one that rests on a row of leverage 1 is NaN.
        """
        is_plain = self.spec.se == "classical" and not self.spec.is_mixed
        weighted = rotated * self.dispersion if is_plain else rotated @ self.covariance.matrix
        errors = np.asarray(np.sqrt(np.maximum(np.einsum("ij,ij->i", weighted, rotated), 0)))
        if self.withholds_errors:
            errors[self.covariance.is_unknown(rotated)] = np.nan
        return errors

    def coefficients(self) -> Estimates:
        """Padded."""
        rotated = self.solution.inverse_factor
        df = self.df_of_each(rotated)
        if isinstance(df, np.ndarray):
            df = self.padded(df)
        return Estimates(self.padded(self.estimates), self.padded(self.standard_errors(rotated)), df)

    def combine(self, rows: Floats, constants: Floats | float = 0.0) -> Estimates:
        """Linear combinations, each a row with a factor for every estimable coefficient."""
        rotated = rows @ self.solution.inverse_factor
        return Estimates(rows @ self.estimates + constants, self.standard_errors(rotated), self.df_of_each(rotated))

    def combine_padded(self, rows: Floats) -> Estimates:
        """The same, from rows with a factor for every coefficient. One that is not estimable gives NaN."""
        return self.combine(np.where(self.can_estimate(rows)[:, None], rows[:, self.estimable_index], np.nan))
