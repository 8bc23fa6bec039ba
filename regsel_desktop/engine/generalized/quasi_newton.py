"""The maximum of a concave function from its gradient alone, by BFGS, where its curvature is roughly known."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.progress import Progress

MAX_STEPS = 40
MAX_GAIN_RISE = 100  # over the first gain. More shows that the curvature was far off.


class Reached(NamedTuple):
    place: Floats  # the last at which the gradient was found
    step: Floats  # that would have come next


class _Secant(NamedTuple):
    """A step, and how much the gradient fell along it."""

    step: Floats
    fall: Floats


def climb(
    gradient_at: Callable[[Floats], Floats], start: Floats, factor: Floats, settled: float, progress: Progress
) -> Reached | None:
    """It moves along the columns of `factor`, which times its own transpose is about the inverse of the curvature.

    It ends when the next step promises to gain less than half of `settled`. No step is checked, so it may not
    get there, and then gives None.
    """
    place = start
    slopes = gradient_at(place) @ factor
    first_gain = float(slopes @ slopes)
    secants: list[_Secant] = []
    for _ in range(MAX_STEPS):
        progress.check()
        step = _step(slopes, secants)
        gain = max(float(step @ slopes), float(slopes @ slopes))  # both, since either curvature may be too high
        if gain < settled:
            return Reached(place, factor @ step)
        if not gain <= MAX_GAIN_RISE * first_gain:
            break
        place = place + factor @ step
        before = slopes
        with np.errstate(over="ignore", invalid="ignore"):
            slopes = gradient_at(place) @ factor
            if not np.isfinite(slopes @ slopes):
                break
        if step @ (before - slopes) > 0:
            secants.append(_Secant(step, before - slopes))
    return None


def _step(slopes: Floats, secants: list[_Secant]) -> Floats:
    """Newton's, by the curvature that the secants have taught (Nocedal's two loops)."""
    step = slopes
    shares = []
    for secant in reversed(secants):
        shares.append(secant.step @ step / (secant.step @ secant.fall))
        step = step - shares[-1] * secant.fall
    for secant, share in zip(secants, reversed(shares), strict=True):
        step = step + (share - secant.fall @ step / (secant.step @ secant.fall)) * secant.step
    return step
