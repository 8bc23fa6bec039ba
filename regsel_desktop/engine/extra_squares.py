"""What a model loses with some of its columns, found without refitting it."""

import itertools
from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Flags, Floats
from regsel_desktop.engine.least_squares import Solution, echelon


@dataclass(frozen=True)
class Extra:
    df: int
    ss: float
    smaller_sse: float  # of the model without the columns
    wald: float  # over df, the F statistic


def lost_directions(solution: Solution, dropped: Flags) -> Floats:
    """Orthonormal rows, in the coordinates of `effects`, for what only the dropped columns reach."""
    rank = len(solution.kept)
    slopes = solution.root[solution.problem.intercept :, solution.problem.intercept :]
    directions = np.linalg.qr(slopes[dropped[solution.kept]].T)[0].T
    # A column that was not estimable can take over from a dropped one.
    spare = ~dropped
    spare[solution.kept] = False
    if not spare.any() or not len(directions):
        return np.asarray(directions, dtype=np.float64)
    reached = directions @ solution.rotated[:rank, :-1][:, spare]
    rotated, kept = echelon(np.column_stack([reached, directions]), reached.shape[1])
    return rotated[len(kept) :, reached.shape[1] :]


def wald(directions: Floats, effects: Floats, spread: Floats) -> float:
    """The Wald statistic that the effects are zero in these directions, given their covariance."""
    along, covariance = directions @ effects, directions @ spread @ directions.T
    if not np.isfinite(covariance).all() or (len(along) and np.linalg.matrix_rank(covariance) < len(along)):
        return np.nan
    return float(along @ np.linalg.solve(covariance, along))


def extra_squares(solution: Solution, tested: Flags, absent: Flags, spread: Floats | None) -> Extra:
    """Compare the model that lacks the `absent` columns with the one that also lacks the `tested`.

    `spread` is a robust covariance of the effects; without it the test is the classical one.
    """
    both, before = lost_directions(solution, tested | absent), lost_directions(solution, absent)
    effects = solution.effects
    lost = both.T @ (both @ effects)
    gained = lost - before.T @ (before @ effects)
    df = len(both) - len(before)
    ss = float(gained @ gained) if df else 0.0
    statistic = ss / solution.mse if spread is None else wald(both, effects, spread) - wald(before, effects, spread)
    return Extra(df, ss, solution.sse + float(lost @ lost), statistic)


def sequential_squares(solution: Solution, spread: Floats | None) -> list[Extra]:
    """Each term after those before it."""
    term_of, effects = solution.problem.term_of[solution.estimable], solution.effects
    starts = np.searchsorted(term_of, np.arange(solution.problem.term_count + 1))
    shares = None if spread is None else _wald_shares(effects, spread)
    extras = []
    for start, stop in itertools.pairwise(starts.tolist()):
        ss = float(effects[start:stop] @ effects[start:stop])
        statistic = ss / solution.mse if shares is None else float(shares[start:stop].sum())
        extras.append(Extra(stop - start, ss, solution.sse + float(effects[start:] @ effects[start:]), statistic))
    return extras


def _wald_shares(effects: Floats, spread: Floats) -> Floats:
    """What each effect adds to the Wald statistic of those after it."""
    if not np.isfinite(spread).all() or (len(effects) and np.linalg.matrix_rank(spread, hermitian=True) < len(effects)):
        return np.full(len(effects), np.nan)
    return np.asarray(np.linalg.solve(np.linalg.cholesky(spread[::-1, ::-1]), effects[::-1])[::-1] ** 2)
