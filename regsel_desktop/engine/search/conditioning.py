"""How near to dependent columns are, in a form that exists even when they are."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.linear.least_squares import echelon
from regsel_desktop.engine.linear.problem import RANK_TOLERANCE

MAX_INFLATION = 1e9  # for cross-products; summed over the columns and the response, about the condition number squared
MIN_PIVOT = 10 * RANK_TOLERANCE
# The coefficients of an exact dependency among columns of length 1 are either rounding or clearly more.
NOISE = 1e-11
MIN_COEFFICIENT = 1e-6
RIDGE = 1e-12
MAX_LAPACK_SIDE = 400


class Inversion(NamedTuple):
    """How well conditioned each column is, and then the response."""

    lengths: Floats
    root: Floats  # of the inverse for columns of length 1
    inflation: Floats
    ill_conditioned: Flags  # too near to dependent for cross-products


class IndependentPart(NamedTuple):
    """Columns, told into independent ones and the spare ones that those make up exactly."""

    kept: Ints
    spare: Ints
    lengths: Floats  # of all the columns; 1 for a column that has none
    vectors: Floats  # for each spare column, the combination of the columns at length 1 that vanishes
    inversion: Inversion  # of the kept columns and the response


def invert(matrix: Floats, perfect_sse: float) -> Inversion:
    """For columns and then the response."""
    lengths = np.sqrt(squared_rows(matrix.T)).clip(min=1e-150)
    root = ridge_root(matrix / lengths)
    inflation = squared_rows(root)
    # The second test is for a column that some model would count as aliased, or a response that it fits exactly.
    least = np.append(np.full(len(lengths) - 1, MIN_PIVOT**2), 4 * perfect_sse)
    inflated = (inflation > MAX_INFLATION / len(inflation)) & (inflation.sum() > MAX_INFLATION)
    return Inversion(lengths, root, inflation, inflated | (lengths**2 / inflation < least))


def independent_part(matrix: Floats, perfect_sse: float) -> IndependentPart | None:
    """Of columns and then the response. None if any are nearly dependent, or the response is dependent at all."""
    columns = matrix.shape[1] - 1
    rotated, kept = echelon(matrix, columns)
    if len(kept) == len(rotated):
        return None
    inversion = invert(rotated[:, np.append(kept, columns)], perfect_sse)
    if inversion.ill_conditioned.any():
        return None
    spare = np.delete(np.arange(columns), kept)
    lengths = np.sqrt(squared_rows(matrix[:, :-1].T))
    is_empty = lengths <= RANK_TOLERANCE
    lengths[is_empty] = 1
    vectors = np.zeros((len(spare), columns))
    if len(spare):
        scaled = rotated[: len(kept), :-1] / lengths
        vectors[:, kept] = -np.linalg.solve(scaled[:, kept], scaled[:, spare]).T
    vectors[(np.abs(vectors) <= NOISE) | is_empty[spare, None]] = 0
    vectors[np.arange(len(spare)), spare] = 1
    left = np.linalg.norm((vectors[~is_empty[spare]] / lengths) @ matrix[:, :-1].T, axis=1)
    if (left > NOISE).any() or (np.abs(vectors[vectors != 0]) < MIN_COEFFICIENT).any():
        return None
    return IndependentPart(kept, spare, lengths, vectors, inversion)


def ridge_root(matrix: Floats) -> Floats:
    """Upper triangular; `root @ root.T` inverts the cross-products with a trace of ridge added.

    A row's squared length is its column's variance inflation: huge if the column takes part in a dependency.
    """
    ridged = np.vstack([matrix, RIDGE * np.eye(matrix.shape[1])])
    return _inverse(np.asarray(np.linalg.qr(ridged, mode="r")))


def _inverse(triangle: Floats) -> Floats:
    """The inverse, by halves, because scipy's LAPACK keeps other threads waiting and numpy's products do not."""
    if len(triangle) <= MAX_LAPACK_SIDE:
        return np.asarray(lapack.dtrtri(triangle)[0], dtype=np.float64)
    half = len(triangle) // 2
    first = _inverse(triangle[:half, :half])
    second = _inverse(triangle[half:, half:])
    return np.block([[first, -first @ triangle[:half, half:] @ second], [triangle[half:, :half], second]])


def squared_rows(matrix: Floats) -> Floats:
    """The squared length of each row."""
    return np.asarray(np.einsum("ij,ij->i", matrix, matrix))
