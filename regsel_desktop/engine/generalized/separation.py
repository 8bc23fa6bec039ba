"""Separation: a direction of the coefficients along which the likelihood rises for ever (Konis, 2007)."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import null_space

from regsel_desktop.arrays import Flags, Floats

MAX_SEPARATED_DEVIANCE = 1e-6  # a fit that has converged leaves a separated row far less than this
TOLERANCE = 1e-7  # of a row's margin, where rows have a length of 1 and no factor of a direction exceeds 1


@dataclass(frozen=True, eq=False)
class Separation:
    rows: Flags  # those whose outcome is predicted perfectly
    infinite: Flags  # the coefficients that the other rows do not determine
    is_exact: bool  # otherwise a maximum exists, but the likelihood is flat around it to within rounding


def find_separation(x: Floats, bounds: Floats, unit_deviances: Floats, coefficients: Floats) -> Separation | None:
    """From a fit whose deviance has stopped falling. `x` has independent columns, with any constant among them.

    Only rows that the fit predicts all but perfectly can be separated, so the direction must leave the others alone.
    That makes the linear programme small.
    """
    suspects = (bounds != 0) & (unit_deviances < MAX_SEPARATED_DEVIANCE)
    triangle = np.linalg.qr(x, mode="r")
    whitening = np.linalg.inv(triangle)  # so that neither units nor correlations matter
    free = _free_directions(x[~suspects] @ whitening)
    if not free.shape[1]:
        return None
    margins = (x[suspects] @ (whitening @ free)) * bounds[suspects, None]
    lengths = np.linalg.norm(margins, axis=1)
    movable = lengths > 10 * TOLERANCE * lengths.max()
    rows = np.zeros(len(x), np.bool_)
    guess = free.T @ (triangle @ coefficients)
    rows[np.flatnonzero(suspects)[movable]] = _separable(margins[movable] / lengths[movable, None], guess)
    is_exact = bool(rows.any())
    if not is_exact:
        rows[np.flatnonzero(suspects)[movable]] = True
    reach = np.linalg.norm(whitening @ _free_directions(x[~rows] @ whitening), axis=1)
    return Separation(rows, reach > 1e-6 * np.linalg.norm(whitening, axis=1), is_exact)


def _free_directions(rows: Floats) -> Floats:
    """Orthonormal columns that are orthogonal to these rows."""
    if not len(rows):
        return np.eye(rows.shape[1])
    return np.asarray(null_space(np.linalg.qr(rows, mode="r"), rcond=TOLERANCE), dtype=np.float64)


def _separable(margins: Floats, guess: Floats) -> Flags:
    """The most rows that one direction can give a positive margin, while it gives none a negative one."""
    if (margins @ guess > TOLERANCE * np.abs(guess).max()).all():
        return np.ones(len(margins), np.bool_)
    from scipy.optimize import linprog  # slow to import, and seldom needed

    found = np.zeros(len(margins), np.bool_)
    # A row that is found needs no constraint: enough of the direction that found it makes up for any later one.
    while not found.all():
        rest = np.unique(margins[~found], axis=0)
        answer = linprog(-rest.sum(axis=0), A_ub=-rest, b_ub=np.zeros(len(rest)), bounds=(-1, 1))
        assert answer.x is not None  # zero is feasible, and the box bounds it
        gained = ~found & (margins @ answer.x > 10 * TOLERANCE)
        if not gained.any():
            break
        found |= gained
    return found
