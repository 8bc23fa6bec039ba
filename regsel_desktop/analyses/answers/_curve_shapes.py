"""What may be said of a curve, so that the sentence agrees with the plot beside it."""

import numpy as np

from regsel_desktop.analyses.answers._effect_scale import row_averages
from regsel_desktop.analyses.shared.response_scale import ResponseScale
from regsel_desktop.arrays import Floats
from regsel_desktop.models.effect_forms import Curve, Effect, Shape

MAX_UNSEEN_DIP = 0.05  # of a plot's height
LEAST_BEND = 1.5  # how many times as steep one half of a curve must be drawn, to be called steeper


def drawn_curve(effect: Effect, curve: Curve, scale: ResponseScale) -> Curve:
    """Its shape, or a vaguer one if its plot would belie that: the plot also has what is not beyond chance."""
    if curve.shape in (Shape.PLAIN, Shape.WAVES):
        return curve
    stops = effect.stops
    heights = _drawn_heights(effect, scale)
    at = int(np.searchsorted(stops, curve.at))
    unseen = MAX_UNSEEN_DIP * np.ptp(heights)
    if curve.shape in (Shape.PEAK, Shape.TROUGH):
        upward = heights if curve.shape is Shape.PEAK else -heights
        has_one_turn = max(_deepest_dip(upward[: at + 1]), _deepest_dip(-upward[at:])) <= unseen
        return curve if has_one_turn else Curve(Shape.WAVES)
    upward = heights if heights[-1] > heights[0] else -heights
    below = (upward[at] - upward[0]) / (stops[at] - stops[0])
    above = (upward[-1] - upward[at]) / (stops[-1] - stops[at])
    is_steeper_below = curve.shape is Shape.STEEPER_BELOW
    is_bent = below >= LEAST_BEND * above if is_steeper_below else above >= LEAST_BEND * below
    if not is_bent or _deepest_dip(upward) > unseen:
        return Curve(Shape.PLAIN)
    # The halves were tested, but the eye finds the bend where the curve is farthest from the line between its ends.
    bulge = upward - np.interp(stops, stops[[0, -1]], upward[[0, -1]])
    return Curve(curve.shape, stops[bulge.argmax() if is_steeper_below else bulge.argmin()])


def _drawn_heights(effect: Effect, scale: ResponseScale) -> Floats:
    """At its stops, up to a shift or a factor."""
    margins = effect.margins
    if by_row := row_averages(margins, scale):
        averages = by_row.linked({effect.variable.place: effect.stops}).estimate
        if np.isfinite(averages).all():
            return scale.shown(averages)
    return scale.compared(margins.estimates(effect.rows - effect.rows[0]).estimate)


def _deepest_dip(heights: Floats) -> float:
    """How far they ever lie below an earlier one."""
    return float((np.maximum.accumulate(heights) - heights).max())
