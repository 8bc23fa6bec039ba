"""How near to dependent columns are, in a form that exists even when they are."""

import numpy as np
from scipy.linalg import lapack

from regsel_desktop.arrays import Floats

RIDGE = 1e-12
MAX_LAPACK_SIDE = 400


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
