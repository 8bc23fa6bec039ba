"""What a model loses with some of its columns, found without refitting it."""

import itertools
from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Flags, Floats
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.engine.linear.least_squares import Solution, echelon

NEGLIGIBLE_SHARE = 1e-10  # of a direction's squared length
LEAST_DF = 2.0  # below this, Satterthwaite's method gives intervals that are far wider than they need be


@dataclass(frozen=True, eq=False)
class Covariance:
    """Of the effects. A row of leverage 1 has no residual, so robust errors know nothing of its variance."""

    matrix: Floats
    unknown: Floats  # for each such row, the direction in which it moves the effects
    df: float  # of t and F, before any doubts
    max_rank: float = np.inf  # a few clusters can show the noise in only so many directions at once
    doubts: Floats | None = None  # for each independent error in a fitted noise, its effect on `matrix`, over √2

    def is_unknown(self, directions: Floats) -> Flags:
        """For each direction, whether it rests on such a row."""
        resting = ((directions @ self.unknown.T) ** 2).sum(axis=1)
        return np.asarray(resting > NEGLIGIBLE_SHARE * np.vecdot(directions, directions))

    def df_of_each(self, directions: Floats, added_variances: Floats | float = 0.0) -> Floats:
        """Satterthwaite's, for the t of each direction, with any noise of a single case added."""
        assert self.doubts is not None
        variances = np.vecdot(directions @ self.matrix, directions) + added_variances
        moves = ratio(np.vecdot(directions @ self.doubts, directions), variances)
        return self._df_at((np.nan_to_num(moves) ** 2).sum(axis=0))

    def df_of_all(self, directions: Floats) -> float:
        """For the F of independent directions. It does not depend on how they are written."""
        if self.doubts is None or not len(directions):
            return self.df
        moves = np.linalg.solve(directions @ self.matrix @ directions.T, directions @ self.doubts @ directions.T)
        return float(self._df_at(np.einsum("dij,dji", moves, moves) / len(directions)))

    def _df_at(self, squared_moves: Floats) -> Floats:
        return np.maximum(1 / (1 / self.df + squared_moves), min(LEAST_DF, self.df))


@dataclass(frozen=True)
class Wald:
    chi_square: float  # over the number of directions, the F statistic. NaN if their covariance is not known.
    df_denominator: float


@dataclass(frozen=True)
class ExtraSquares:
    df: int
    ss: float
    smaller_sse: float  # of the model without the columns
    wald: Wald


def lost_directions(solution: Solution, dropped: Flags) -> Floats:
    """Orthonormal rows, in the coordinates of `effects`, for what only the dropped columns reach."""
    rank = len(solution.kept)
    slopes = solution.inverse_factor[solution.problem.intercept :, solution.problem.intercept :]
    directions = np.linalg.qr(slopes[dropped[solution.kept]].T)[0].T
    # A column that was not estimable can take over from a dropped one.
    spare = ~dropped
    spare[solution.kept] = False
    if not spare.any() or not len(directions):
        return np.asarray(directions, dtype=np.float64)
    reached = directions @ solution.rotated[:rank, :-1][:, spare]
    rotated, kept = echelon(np.column_stack([reached, directions]), reached.shape[1])
    return rotated[len(kept) :, reached.shape[1] :]


def wald(directions: Floats, effects: Floats, covariance: Covariance) -> Wald:
    """The test that the effects are zero in these directions."""
    along = directions @ effects
    matrix = directions @ covariance.matrix @ directions.T
    if not np.isfinite(matrix).all() or covariance.is_unknown(directions).any():
        return Wald(np.nan, covariance.df)
    if len(along) > covariance.max_rank or (len(along) and np.linalg.matrix_rank(matrix) < len(along)):
        return Wald(np.nan, covariance.df)
    return Wald(float(along @ np.linalg.solve(matrix, along)), covariance.df_of_all(directions))


def _test_of(solution: Solution, directions: Floats, ss: float, robust: Covariance | None) -> Wald:
    if robust is None:
        return Wald(ss / solution.mse, solution.df_residual)
    return wald(directions, solution.effects, robust)


def extra_squares(solution: Solution, tested: Flags, absent: Flags, robust: Covariance | None) -> ExtraSquares:
    """Compare the model that lacks the `absent` columns with the one that also lacks the `tested`.

    With a `robust` covariance of the effects, the test is the Wald test of the directions that make up the sum of
    squares, so its hypothesis is that of the classical test.
    """
    both = lost_directions(solution, tested | absent)
    before = lost_directions(solution, absent)
    own = both
    if len(before):
        own = np.linalg.qr(both @ before.T, mode="complete")[0][:, len(before) :].T @ both
    lost = both @ solution.effects
    gained = own @ solution.effects
    ss = float(gained @ gained)
    return ExtraSquares(len(own), ss, solution.sse + float(lost @ lost), _test_of(solution, own, ss, robust))


def sequential_squares(solution: Solution, robust: Covariance | None) -> list[ExtraSquares]:
    """Each term after those before it. A robust test is the Wald test of the term's own effects."""
    term_of = solution.problem.term_of[solution.estimable]
    effects = solution.effects
    starts = np.searchsorted(term_of, np.arange(solution.problem.term_count + 1))
    directions = np.eye(len(effects))
    extras = []
    for start, stop in itertools.pairwise(starts.tolist()):
        ss = float(effects[start:stop] @ effects[start:stop])
        test = _test_of(solution, directions[start:stop], ss, robust)
        smaller_sse = solution.sse + float(effects[start:] @ effects[start:])
        extras.append(ExtraSquares(stop - start, ss, smaller_sse, test))
    return extras
