"""How far the columns of a model repeat one another."""

import numpy as np
from scipy.linalg import solve_triangular

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.linear.least_squares import Solution


def log_gvif(solution: Solution) -> tuple[Floats, Ints]:
    """Fox and Monette's GVIF of each term's estimable columns, as a logarithm, and their number."""
    problem = solution.problem
    term_of = problem.term_of[solution.estimable]
    inverse = solution.inverse_factor[1:, 1:] * problem.scale[solution.estimable, None]
    df = np.bincount(term_of, minlength=problem.term_count)
    logs = np.full(problem.term_count, np.nan)
    for term in np.flatnonzero(df):
        own = term_of == term
        logs[term] = max(_log_volume(solution.triangle[:, own]) + _log_volume(inverse[own].T), 0)
    return logs, df


def _log_volume(columns: Floats) -> float:
    """The log determinant of the columns' cross-products."""
    return float(2 * np.log(np.abs(np.diagonal(np.linalg.qr(columns, mode="r")))).sum())


def condition_indices(solution: Solution) -> tuple[Floats, Floats]:
    """Belsley's indices of the centred columns, rising, and each column's share of variance on each."""
    triangle = solution.triangle / np.linalg.norm(solution.triangle, axis=0)
    _, singular, directions = np.linalg.svd(triangle)
    shares = (directions / singular[:, None]) ** 2
    return singular[0] / singular, shares / shares.sum(axis=0)


def dependencies(solution: Solution) -> tuple[Ints, Floats]:
    """The columns that are not estimable, and each as a combination of the intercept and the estimable ones."""
    problem = solution.problem
    basis = solution.estimable
    places = np.setdiff1d(np.arange(len(solution.columns)), solution.kept)
    columns = solution.columns[places]
    scaled = solve_triangular(solution.triangle, solution.rotated[: len(basis), places], check_finite=False).T
    slopes = np.where(np.abs(scaled) > 1e-7, scaled, 0) * problem.scale[columns, None] / problem.scale[basis]
    constant = problem.means[columns] - slopes @ problem.means[basis]
    noise = 1e-9 * (np.abs(problem.means[columns]) + np.abs(slopes) @ np.abs(problem.means[basis]))
    noise += 1e-9 * problem.scale[columns] / np.sqrt(problem.total_weight) * scaled.any(axis=1)
    if not problem.intercept:
        return columns, slopes
    return columns, np.column_stack([np.where(np.abs(constant) > noise, constant, 0), slopes])
