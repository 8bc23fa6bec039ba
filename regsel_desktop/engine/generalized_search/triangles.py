"""Small lower triangular matrices. Each may have rows and columns to spare beyond `count`."""

import math

from regsel_desktop.arrays import Floats
from regsel_desktop.engine.compiled.kernel import internal

MIN_PIVOT = 1e-13  # squared, as a share of the diagonal


@internal
def factorise(matrix: Floats, count: int, pivots: Floats) -> None:
    """Replace cross-products by their Cholesky factor, with the reciprocals of its diagonal.

    `pivots` gets the share of each column's square that the earlier ones leave. One that is lost in rounding is raised.
    """
    for row in range(count):
        for column in range(row):
            rest = matrix[row, column]
            for earlier in range(column):
                rest -= matrix[row, earlier] * matrix[column, earlier]
            matrix[row, column] = rest * matrix[column, column]
        whole = matrix[row, row] + 1e-150
        rest = matrix[row, row]
        for earlier in range(row):
            rest -= matrix[row, earlier] * matrix[row, earlier]
        pivots[row] = rest / whole
        matrix[row, row] = 1 / math.sqrt(max(rest, MIN_PIVOT * whole))


@internal
def solve(factor: Floats, right: Floats, solution: Floats) -> float:
    """Solve the equations that were factorised. Gives the inner product of the two vectors."""
    count = len(right)
    product = 0.0
    for row in range(count):
        rest = right[row]
        for earlier in range(row):
            rest -= factor[row, earlier] * solution[earlier]
        solution[row] = rest * factor[row, row]
        product += solution[row] * solution[row]
    for row in range(count - 1, -1, -1):
        solution[row] *= factor[row, row]
        for earlier in range(row):
            solution[earlier] -= factor[row, earlier] * solution[row]
    return product


@internal
def invert(factor: Floats, count: int, inverse: Floats) -> None:
    """Fill in the inverse of a factor whose diagonal holds reciprocals."""
    for row in range(count):
        for column in range(count):
            inverse[row, column] = 0.0
        for earlier in range(row):
            share = factor[row, earlier] * factor[row, row]
            for column in range(earlier + 1):
                inverse[row, column] -= share * inverse[earlier, column]
        inverse[row, row] = factor[row, row]


@internal
def multiply(left: Floats, right: Floats, count: int) -> None:
    """Replace the left triangle by the product."""
    for row in range(count):
        for column in range(row + 1):
            product = 0.0
            for between in range(column, row + 1):
                product += left[row, between] * right[between, column]
            left[row, column] = product
