"""The minimum of a smooth function of a few numbers, by BFGS. scipy's is slow to import, and stops too early."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Floats

MAX_STEPS = 500
MAX_TRIALS = 40
SETTLED_GAIN = 1e-13  # that the next step promises
ACCEPTABLE_GAIN = 1e-6  # where rounding allows no further step


@dataclass(frozen=True, eq=False)
class Spot:
    place: Floats
    value: float
    gradient: Floats
    rounding: float  # how wrong the value may be


def descend(evaluate: Callable[[Floats], Spot], start: Spot, inverse: Floats) -> tuple[Spot, bool]:
    """Where it ends, and whether that is a minimum. `inverse` is a guess at the inverse of the Hessian."""
    spot = start
    for _ in range(MAX_STEPS):
        step = -inverse @ spot.gradient
        gain = -float(step @ spot.gradient)
        if gain < SETTLED_GAIN:
            return spot, True
        reached = _along(evaluate, spot, step)
        if reached is None:
            return spot, gain < ACCEPTABLE_GAIN
        moved = reached.place - spot.place
        turned = reached.gradient - spot.gradient
        scaled = moved / (moved @ turned)
        pulled = inverse @ turned
        change = np.outer(scaled, (moved + scaled * (turned @ pulled)) / 2 - pulled)
        inverse = inverse + change + change.T
        spot = reached
    return spot, False


def _along(evaluate: Callable[[Floats], Spot], spot: Spot, step: Floats) -> Spot | None:
    """A spot in the step's direction that is lower, and less steep (Wolfe's strong conditions)."""
    slope = float(step @ spot.gradient)
    short = 0.0
    long = np.inf
    share = 1.0
    for _ in range(MAX_TRIALS):
        trial = evaluate(spot.place + share * step)
        is_lower = trial.value <= spot.value + 1e-4 * share * slope + spot.rounding + trial.rounding
        if not is_lower or step @ trial.gradient > -0.9 * slope:
            long = share
        elif step @ trial.gradient < 0.9 * slope:
            short = share
        else:
            return trial
        share = (short + long) / 2 if np.isfinite(long) else 2 * share
    return None
