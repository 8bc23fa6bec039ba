"""A quadratic that stays under the rise of a deviance, as far as a node's slack reaches.

By convex duality it is enough that each row's weight be shrunk to cover the move of its own eta in the quadratic's
solution, and the row's leverage in the open directions bounds that move. docs/search.md has the argument.
"""

import numpy as np

from regsel_desktop.engine.compiled.elementary import smaller
from regsel_desktop.engine.compiled.kernel import inlined, internal
from regsel_desktop.engine.compiled.simd import LANES, across, larger, load, repeat, root, store, where_less
from regsel_desktop.engine.generalized_search.passes import Scratch
from regsel_desktop.engine.generalized_search.rows import Rows

MIN_CURVATURE = 1e-7  # of a row that counts in the bound of a separated model


@internal
def drop_separated_rows(rows: Rows, scratch: Scratch) -> None:
    """Each row's loss lies above its tangent, so any row may be left out of the quadratic."""
    for at in across(0, len(rows.y), LANES):
        curvature = load(scratch.curvature, at)
        least = load(rows.weights, at) * repeat(MIN_CURVATURE)
        store(scratch.curvature, at, where_less(curvature, least, repeat(0.0), curvature))


@internal
def flatten(rows: Rows, scratch: Scratch, theta: float, cost: float) -> None:
    """Shrink the curvatures to cover about this cost, going by the leverages, and note how far each eta may move."""
    zero = repeat(0.0)
    one = repeat(1.0)
    half = repeat(0.5)
    for at in across(0, len(rows.y), LANES):
        curvature = load(scratch.curvature, at)
        likelier = one  # the larger of the two chances. A count behaves like a very rare event.
        if rows.is_binomial or (theta < np.inf and not rows.is_gaussian):
            trials = load(rows.weights, at)
            if not rows.is_binomial:  # with theta held, the loss is that of y events in y + theta trials
                trials *= load(rows.y, at) + repeat(theta)
            variance = curvature / larger(trials, repeat(1e-300))
            likelier = half + root(larger(repeat(0.25) - variance, zero))
        rarer = one - likelier
        reach = root(load(scratch.leverage, at) * repeat(cost)) + repeat(1e-6)
        first = (likelier - rarer) * repeat(1 / 3)
        second = likelier * likelier * likelier * repeat(2 / 3) + rarer * rarer * rarer * repeat(1 / 6)
        # The move of the row's mean, in units of its variance, which cannot take the mean past its bound.
        move = reach / larger(one + first * reach * half, reach * likelier)
        shrink = larger(one + move * (first + second * move), reach * likelier)
        store(scratch.curvature, at, curvature / shrink)
        store(scratch.covered, at, move * shrink)
    scratch.work[0] += 60


@internal
def covered_cost(rows: Rows, scratch: Scratch, slack: float) -> float:
    """Up to which the flattened quadratic stays under the rise of the deviance. It is no more than the slack.

    The leverages must be those of the flattened curvatures.
    """
    valid = repeat(slack)
    for at in range(0, len(rows.y), LANES):
        covered = load(scratch.covered, at)
        cost = covered * covered / larger(load(scratch.leverage, at), repeat(1e-200))
        valid = where_less(repeat(0.0), load(scratch.curvature, at), smaller(cost, valid), valid)
    store(scratch.covered, 0, valid)
    least = np.inf
    for lane in range(LANES):
        least = min(least, scratch.covered[lane])
    return least


@inlined
def scale_within(slack: float, covered: float) -> float:
    """The factor by which the flattened quadratic stays under the rise of the deviance, up to the slack."""
    if slack <= covered:
        return 1.0
    # Beyond the cost that is covered, the bound goes on as a square root, and this is its chord.
    return 4 * slack * covered / (slack + covered) ** 2
