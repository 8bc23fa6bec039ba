"""Triangular factors by QR, at little cost where most of a matrix is triangular already."""

import numpy as np
from scipy.linalg import lapack

from regsel_desktop.arrays import Floats

MIN_WIDTH_TO_SORT = 40  # below this, looking for a triangle costs more than it saves


def with_rows(triangle: Floats, rows: Floats) -> Floats:
    """The triangular factor of a square one with more rows below it. It may overwrite both."""
    width = len(triangle)
    panel = min(width, 16 if width < 400 else 32)  # columns at a time: LAPACK is quickest near these
    return np.asarray(lapack.dtpqrt(0, panel, triangle, rows, overwrite_a=True, overwrite_b=True)[0])


def triangle_of(matrix: Floats) -> Floats:
    """R of its QR factorisation. For some columns of a triangle, the work goes with the number left out."""
    height, width = matrix.shape
    if not MIN_WIDTH_TO_SORT <= width <= height:
        return np.asarray(np.linalg.qr(matrix, mode="r"))
    # One row that starts in each column can stand in the triangle as it is.
    starts, standing = np.unique((matrix != 0).argmax(axis=1), return_index=True)
    triangle = np.zeros((width, width), order="F")
    triangle[starts] = matrix[standing]
    if len(standing) == height:
        return triangle
    return with_rows(triangle, np.delete(matrix, standing, axis=0))
