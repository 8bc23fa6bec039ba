"""A triangular factor from which columns are taken into a model, last first, by plane rotations.

Leaving the last column out costs nothing, and taking it in leaves a smaller triangle. No cross-product is formed,
so this is right at any condition number and with more columns than rows.
"""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.engine.compiled.kernel import inlined
from regsel_desktop.engine.compiled.simd import LANES, load, repeat, store


class Factor(NamedTuple):
    """Each of the first three has a slot for each node of the stack."""

    triangles: Floats
    responses: Floats
    floors: Floats  # the part of the SSE that no remaining column can explain
    pivot_row: Floats  # after a rotation, each column's component along the one taken


@inlined
def squared_length(factor: Factor, slot: int, rows: int, column: int) -> float:
    """The squared length of what is left of a column beside those taken."""
    triangle, length = factor.triangles[slot], 0.0
    for row in range(rows):
        length += triangle[row, column] ** 2
    return length


@inlined
def project_response(factor: Factor, source: int, target: int, rows: int, column: int, length: float) -> float:
    """Take a column after which none can follow. The whole SSE goes to the floor. Gives the column's slope."""
    triangle, response, product, sse = factor.triangles[source], factor.responses[source], 0.0, 0.0
    for row in range(rows):
        product += triangle[row, column] * response[row]
    slope = product / length
    for row in range(rows):
        sse += (response[row] - slope * triangle[row, column]) ** 2
    factor.floors[target] += sse
    return slope


@inlined
def rotate(factor: Factor, source: int, target: int, rows: int, column: int, first: int) -> float:
    """TimeSlice a column into one row and remove that row, keeping the columns from `first` up to date.

    Gives the response's component along the column.
    """
    triangle, result, carried = factor.triangles[source], factor.triangles[target], factor.pivot_row
    for start in range(first & -LANES, column, LANES):
        store(carried, start, repeat(0.0))
    along, squares, length = 0.0, 0.0, 0.0
    for row in range(rows - 1, -1, -1):
        cell, below = triangle[row, column], length
        squares += cell * cell
        length = np.sqrt(squares)
        cosine, sine = (cell / length, below / length) if length > 1e-150 else (1.0, 0.0)
        for start in range(max(row, first) & -LANES, column, LANES):
            own, rest = load(triangle[row], start), load(carried, start)
            store(result[row], start, repeat(sine) * own - repeat(cosine) * rest)
            store(carried, start, repeat(cosine) * own + repeat(sine) * rest)
        response = factor.responses[source, row]
        factor.responses[target, row] = sine * response - cosine * along
        along = cosine * response + sine * along
    return along


@inlined
def copy_rows(factor: Factor, source: int, target: int, rows: int, column: int, first: int) -> None:
    """Copy the columns from `first` up to `column`, and the response, to another slot."""
    for row in range(rows):
        factor.responses[target, row] = factor.responses[source, row]
        for start in range(max(row, first) & -LANES, column, LANES):
            store(factor.triangles[target, row], start, load(factor.triangles[source, row], start))


@inlined
def settle_rows(factor: Factor, slot: int, rows: int, columns: int) -> int:
    """Move to the floor the rows that the remaining columns do not reach. Gives the number of rows left."""
    for row in range(columns, rows):
        factor.floors[slot] += factor.responses[slot, row] ** 2
    return min(rows, columns)
