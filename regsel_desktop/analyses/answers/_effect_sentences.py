"""An effect in words. They speak of differences between cases, never of causes."""

import numpy as np

from regsel_desktop.analyses.shared.response_scale import ResponseScale
from regsel_desktop.arrays import Floats
from regsel_desktop.messages import counted, listed
from regsel_desktop.models.effects import MONTH, YEAR, Change, Curve, Effect, Extremes, Move, Obstacle, Shape, Step
from regsel_desktop.models.variables import Variable
from regsel_desktop.results.amounts import amount
from regsel_desktop.units import PERCENT, PLAIN

PERIODS = {YEAR: "a year", MONTH: "a month", 1.0: "a day"}
MONTH_NAMES = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
MAX_DIGITS = 5
MAX_PARTNERS = 3
MAX_UNSEEN_DIP = 0.05  # of a plot's height
LEAST_BEND = 1.5  # how many times as steep one half of a curve must be drawn, to be called steeper


def effect_sentence(effect: Effect, scale: ResponseScale) -> str:
    name = effect.variable.name
    if effect.form is Obstacle.FEW_ROWS:
        return f"{name}: too few rows to compare its {'levels' if effect.variable.is_category else 'values'}."
    if isinstance(effect.form, Obstacle) or effect.move is None:
        return f"{name}: these data cannot separate its effect from the rest of the model."
    if effect.move.change.estimate == 0 and effect.margins.fit.is_perfect and not effect.partners:
        return f"{name}: no difference in {scale.label}, in a model that fits perfectly."
    outcome = _outcome(effect, effect.move.change, scale)
    caveats = _caveats(effect, effect.move.change)
    match effect.form:
        case Step() as step:
            return f"{_step_phrase(effect.variable, step)}: {outcome}{caveats}."
        case Curve() as curve:
            return f"{_curve_phrase(effect, curve, effect.move, scale)}: {outcome}{caveats}."
        case Extremes() as extremes:
            how = "" if effect.dependence else _how_picked(extremes)
            return f"{_pair(effect.variable, extremes)}: {outcome}{how}{caveats}."


def value_text(variable: Variable, value: float) -> str:
    """One value of a variable, or the level that it stands for."""
    column = variable.column
    if variable.is_category:
        levels = variable.levels
        return levels.labels[int(np.isclose(levels.values, value, rtol=0, atol=0, equal_nan=True).argmax())]
    if column.kind == "date":
        day = np.datetime64(round(value), "D")
        month = day.astype("datetime64[M]")
        if value == round(value) and day == month and np.ptp(variable.distinct) > YEAR:
            return f"{MONTH_NAMES[month.astype(int) % 12]} {day.astype('datetime64[Y]')}"
        return column.text(value)
    return amount(value, column.unit, digits=12)


# ---- What is compared ----


def _step_phrase(variable: Variable, step: Step) -> str:
    name = variable.name
    unit = variable.column.unit
    if step.is_relative:
        size = amount(step.size, PERCENT)
        return f"{name} higher by {size} of itself" if unit.kind == "percent" else f"{size} more {name}"
    if variable.column.kind == "date":
        later = f"{name} {PERIODS[step.size]} later"
        return f"{later}, in the same season" if step.has_seasons else later
    if unit.kind == "year":
        return f"{name} {counted(round(step.size), 'year')} later"
    if unit.kind == "percent":
        points = amount(step.size * 100, PLAIN)
        return f"{name} {points} percentage {'point' if points == '1' else 'points'} higher"
    return f"{amount(step.size, unit)} more {name}"


def _pair(variable: Variable, extremes: Extremes) -> str:
    """The variable's name stands beside the sentence, and only bare numbers need it again."""
    values = variable.levels.values
    pair = f"{value_text(variable, values[extremes.highest])} against {value_text(variable, values[extremes.lowest])}"
    return pair if variable.column.kind == "category" else f"{variable.name} {pair}"


def _how_picked(extremes: Extremes) -> str:
    if extremes.compared == 2:
        return ""
    gap = "clear gap" if extremes.is_clearer_pair else "gap"
    return f", the widest {gap} of {extremes.compared} levels compared"


def _curve_phrase(effect: Effect, curve: Curve, move: Move, scale: ResponseScale) -> str:
    variable = effect.variable
    subject = f"On average, {scale.label}" if effect.partners else scale.label
    name = variable.name
    span = f"{name} from {value_text(variable, move.start)} to {value_text(variable, move.end)}"
    shape = _drawn_shape(effect, curve, scale)
    if shape is Shape.PLAIN:
        return f"{span}, along a curve"
    if shape is Shape.WAVES:
        return f"{subject} goes up and down with {name}. {span}"
    at = value_text(variable, curve.at)
    if shape is Shape.PEAK:
        return f"{subject} rises with {name} until about {at}, then falls. {span}"
    if shape is Shape.TROUGH:
        return f"{subject} falls with {name} until about {at}, then rises. {span}"
    below, above = ("before", "after") if variable.column.kind == "date" else ("below", "above")
    side = below if shape is Shape.STEEPER_BELOW else above
    return f"{span}, on a curve that is steeper {side} {at}"


def _drawn_shape(effect: Effect, curve: Curve, scale: ResponseScale) -> Shape:
    """A curve's shape, or a vaguer one if its plot would belie that: the plot also has what is not beyond chance."""
    if curve.shape in (Shape.PLAIN, Shape.WAVES):
        return curve.shape
    stops = effect.stops
    heights = scale.shown(effect.margins.estimates(effect.rows - effect.rows[0]).estimate)
    at = int(np.searchsorted(stops, curve.at))
    unseen = MAX_UNSEEN_DIP * np.ptp(heights)
    if curve.shape in (Shape.PEAK, Shape.TROUGH):
        upward = heights if curve.shape is Shape.PEAK else -heights
        has_one_turn = max(_deepest_dip(upward[: at + 1]), _deepest_dip(-upward[at:])) <= unseen
        return curve.shape if has_one_turn else Shape.WAVES
    upward = heights if heights[-1] > heights[0] else -heights
    below = (upward[at] - upward[0]) / (stops[at] - stops[0])
    above = (upward[-1] - upward[at]) / (stops[-1] - stops[at])
    is_bent = below >= LEAST_BEND * above if curve.shape is Shape.STEEPER_BELOW else above >= LEAST_BEND * below
    return curve.shape if is_bent and _deepest_dip(upward) <= unseen else Shape.PLAIN


def _deepest_dip(heights: Floats) -> float:
    """How far they ever lie below an earlier one."""
    return float((np.maximum.accumulate(heights) - heights).max())


# ---- What is found ----


def _outcome(effect: Effect, change: Change, scale: ResponseScale) -> str:
    if dependence := effect.dependence:
        partner = dependence.partner
        ends = (dependence.least, dependence.most)
        texts = _distinct_texts([end.change for end in ends], scale, signed=True)
        where = "for" if partner.is_category else "at"
        least, most = (
            f"{text} {where} {value_text(partner, end.value)}" for text, end in zip(texts, ends, strict=True)
        )
        return f"the difference in {scale.label} depends on {partner.name}, from {least} to {most}"
    text = f"{scale.label} {_with_interval(change, scale)}"
    return f"{text} on average" if effect.partners else text


def _caveats(effect: Effect, change: Change) -> str:
    if effect.dependence:
        return ""
    text = ""
    if not change.has_interval:
        text += "; there is no interval to judge it by"
    elif not change.is_clear:
        text += "; the interval includes no difference"
    if effect.margins.among is not None:
        text += "; levels in which it cannot be estimated are left out"
    if effect.partners:
        text += f"; it may vary with {listed((partner.name for partner in effect.partners), MAX_PARTNERS)}"
    return text


def _with_interval(change: Change, scale: ResponseScale) -> str:
    if not change.has_interval:
        return _change_text(change.estimate, scale, _usual_digits(scale), signed=True)
    limits = [change.low, change.high]
    low, high = _distinct_texts(limits, scale, signed=change.low <= 0)
    return f"{_change_text(change.estimate, scale, _digits_apart(limits, scale), signed=True)} ({low} to {high})"


def _usual_digits(scale: ResponseScale) -> int:
    return 3 if scale.log_base is None else 2


def _digits_apart(changes: list[float], scale: ResponseScale) -> int:
    """The fewest digits that tell these changes apart."""
    for digits in range(_usual_digits(scale), MAX_DIGITS):
        if len({_change_text(change, scale, digits, signed=True) for change in changes}) == len(changes):
            return digits
    return MAX_DIGITS


def _distinct_texts(changes: list[float], scale: ResponseScale, signed: bool) -> list[str]:
    return [_change_text(change, scale, _digits_apart(changes, scale), signed) for change in changes]


def _change_text(change: float, scale: ResponseScale, digits: int, signed: bool) -> str:
    if scale.log_base is not None:
        fraction = float(scale.shown(np.array(change))) - 1
        if not -0.99 < fraction < 1:  # so as not to round 125% to 120%, or a fall of 99.6% to all there is
            digits += 1
        return amount(fraction, PERCENT, digits, signed)
    if scale.unit.kind == "percent":
        return f"{amount(change * 100, PLAIN, digits, signed)} points"
    if scale.is_date:
        return f"{amount(change, PLAIN, digits, signed)} days"
    return amount(change, scale.unit.of_differences, digits, signed)
