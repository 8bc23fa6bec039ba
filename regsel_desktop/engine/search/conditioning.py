"""How near to dependent columns are, in a form that exists even when they are."""

import numpy as np
from scipy.linalg import lapack

from regsel_desktop.arrays import Floats

RIDGE = 1e-12


def ridge_root(matrix: Floats) -> Floats:
    """Upper triangular; `root @ root.T` inverts the cross-products with a trace of ridge added.

    A row's squared length is its column's variance inflation: huge if the column takes part in a dependency.
    """
    width = matrix.shape[1]
    triangle = lapack.dtpqrt(0, min(width, 16), np.eye(width, order="F") * RIDGE, matrix)[0]
    return np.asarray(lapack.dtrtri(triangle)[0], dtype=np.float64)


def squared_rows(matrix: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", matrix, matrix))
