"""An effect in words. They speak of differences between cases, never of causes."""

import math
import re
from dataclasses import replace

import numpy as np

from regsel_desktop.analyses.answers._chances import chance_text
from regsel_desktop.analyses.answers._curve_shapes import drawn_curve
from regsel_desktop.analyses.answers._effect_scale import UndoneScale, row_averages
from regsel_desktop.analyses.answers._explained import Driver
from regsel_desktop.analyses.shared.response_scale import ResponseScale
from regsel_desktop.data.expressions.dates import MONTHS, WEEKDAYS
from regsel_desktop.data.expressions.functions import arguments_of
from regsel_desktop.data.expressions.nodes import Call, Name, Number
from regsel_desktop.data.spacing import MONTH, YEAR
from regsel_desktop.data.timeline import period_name_of
from regsel_desktop.design.labels import variable_label
from regsel_desktop.messages import counted, listed
from regsel_desktop.models.compared_levels import MIN_LEVEL_ROWS
from regsel_desktop.models.effect_forms import (
    Change,
    Curve,
    Dependence,
    Effect,
    Extremes,
    Move,
    Obstacle,
    Shape,
    Step,
)
from regsel_desktop.models.margins import Cells
from regsel_desktop.models.variables import Variable
from regsel_desktop.results.amounts import amount
from regsel_desktop.results.tables import Field
from regsel_desktop.units import PERCENT, PLAIN

PERIODS = {YEAR: "a year", MONTH: "a month", 1.0: "a day"}
POINTS = " points"
NEARLY_ALL = 0.95
MAX_DIGITS = 5
MAX_PARTNERS = 3
MAX_RATIO = 1000
TWO_KINDS = re.compile(r"(?<![a-z])(sex|gender|group|arm|type|class|code)(?![a-z])", re.IGNORECASE)


def effect_sentence(effect: Effect, driver: Driver, scale: ResponseScale) -> str:
    name = driver.label
    if effect.form is Obstacle.FEW_ROWS:
        return f"{name}: too few rows to compare its {'levels' if effect.variable.is_category else 'values'}."
    if isinstance(effect.form, Obstacle) or effect.move is None:
        return f"{name}: these data cannot separate its effect from the rest of the model."
    if effect.move.change.estimate == 0 and effect.margins.fit.is_perfect and not effect.partners:
        return f"{name}: no difference in {scale.label}, in a model that fits perfectly."
    if scale.family and not scale.is_chance and effect.margins.fit.design.formula.offsets:
        scale = replace(scale, log_base=math.e)  # an amount would depend on the exposure, and a percent does not
    change = _told_change(effect, effect.move, scale)
    outcome = _outcome(effect, effect.move, change, scale)
    beside = _ratio_beside(effect.move.change, change, scale)
    if scale.log_base and scale.family and np.ptp(effect.rows[:, -1]) > 0:  # the offset moves, so this is no rate
        beside = "; that includes its part as the exposure"
    caveats = "" if effect.dependence else beside + _caveats(effect, change)
    match effect.form:
        case Step() as step if driver.role == "own_lag" and (carried := _carry_over(effect, step, driver, scale)):
            return f"{carried}{caveats}."
        case Step() as step if driver.role != "ordinary":
            return f"{_step_in_time(driver, step)}: {outcome}{caveats}."
        case Extremes() as extremes if driver.role == "season" and not extremes.is_clearer_pair:
            return f"{_peak_and_trough(effect.variable, extremes, effect.move)}: {outcome}{caveats}."
        case Extremes() as extremes if driver.node and driver.role in ("own_lag", "lag"):
            pair = _pair(effect.variable, effect.move, variable_label(driver.node.children[0]))
            return (
                f"{pair}, {_periods_back(driver)} before: {outcome}{_how_picked(effect.variable, extremes)}{caveats}."
            )
        case Step() as step:
            return f"{_step_phrase(effect.variable, step)}: {outcome}{caveats}."
        case Curve() as curve:
            return f"{_curve_phrase(effect, curve, effect.move, scale)}: {outcome}{caveats}."
        case Extremes() as extremes:
            how = "" if effect.dependence else _how_picked(effect.variable, extremes)
            return (
                f"{_pair(effect.variable, effect.move)}: {outcome}{how}{caveats}{_few_rows(effect.variable, extremes)}."
            )


def _told_change(effect: Effect, move: Move, scale: ResponseScale, beside: Cells | None = None) -> Change:
    """That in the average chance, count or amount, which is NaN if only a ratio is known."""
    averages = row_averages(effect.margins, scale)
    if averages is None or scale.log_base is not None:
        return move.change
    return averages.change(effect, move, beside)


def is_flag(variable: Variable) -> bool:
    """Whether it is a number whose 1 and 0 stand for yes and no. Under a name such as Sex they do not."""
    is_plain = variable.column.kind == "number" and variable.column.unit == PLAIN
    return is_plain and np.array_equal(variable.distinct, [0, 1]) and not TWO_KINDS.search(variable.name)


def value_text(variable: Variable, value: float) -> str:
    """One value of a variable, or the level that it stands for."""
    column = variable.column
    if is_flag(variable) and value in (0, 1):
        return "Yes" if value else "No"
    if variable.is_category:
        levels = variable.levels
        return levels.labels[int(np.isclose(levels.values, value, rtol=0, atol=0, equal_nan=True).argmax())]
    if column.kind == "date":
        day = np.datetime64(round(value), "D")
        month = day.astype("datetime64[M]")
        if value == round(value) and day == month and np.ptp(variable.distinct) > YEAR:
            return f"{MONTHS[month.astype(int) % 12]} {day.astype('datetime64[Y]')}"
        return column.text(value)
    return amount(value, column.unit, digits=12)


# ---- What is compared ----


def _periods_back(driver: Driver) -> str:
    """Of a lag or a change, such as `2 months`."""
    assert isinstance(driver.node, Call)
    count = arguments_of(driver.node).get("k")
    periods = int(count.value) if isinstance(count, Number) else 1
    return counted(periods, period_name_of(driver.variable.design.frame.data))


def _step_in_time(driver: Driver, step: Step) -> str:
    variable = driver.variable
    if driver.node is None:  # the trend
        if variable.column.kind == "date" and not step.is_relative:
            return f"{PERIODS[step.size].capitalize()} later"
        return _step_phrase(variable, step)
    subject = variable_label(driver.node.children[0])
    if driver.role != "change":
        return f"{_step_phrase(variable, step, subject)}, {_periods_back(driver)} before"
    if step.is_relative:
        return _step_phrase(variable, step)
    return f"{subject} up by {amount(step.size, variable.column.unit)} in {_periods_back(driver)}"


def _carry_over(effect: Effect, step: Step, driver: Driver, scale: ResponseScale) -> str | None:
    """The response's own lag as a share. None unless it is on the response's scale, and the share has a plain sense."""
    assert effect.move and driver.node
    change = effect.move.change
    is_plain = isinstance(driver.node.children[0], Name) and variable_label(driver.node.children[0]) == scale.label
    is_linked = scale.family is not None or isinstance(scale, UndoneScale)
    if is_linked or effect.partners or not is_plain or step.is_relative != (scale.log_base is not None):
        return None
    size = math.log(1 + step.size, scale.log_base) if scale.log_base else step.size
    if NEARLY_ALL * size < change.estimate and change.low <= size:
        return f"{scale.label} goes on from where it was {_periods_back(driver)} before, with little or no pull back"
    if not (change.low > 0 and change.estimate < size):
        return None
    share, low, high = (f"{value / size:.0%}" for value in (change.estimate, change.low, change.high))
    return (
        f"Of an unusual high or low in {scale.label}, {share} ({low} to {high}) is left {_periods_back(driver)} later"
    )


def _peak_and_trough(variable: Variable, extremes: Extremes, move: Move) -> str:
    peak = variable.levels.labels[extremes.highest]
    trough = variable.levels.labels[extremes.lowest]
    if not move.change.is_clear:
        return f"{peak} against {trough}"
    on = "on" if peak in WEEKDAYS else "in"
    return f"The peak is {on} {peak}, and the trough {on} {trough}. {peak} against {trough}"


def _step_phrase(variable: Variable, step: Step, name: str | None = None) -> str:
    name = name or variable.name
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


def _pair(variable: Variable, move: Move, name: str | None = None) -> str:
    """The variable's name stands beside the sentence, and only bare numbers need it again."""
    start = value_text(variable, move.start)
    is_merged = variable.column.kind == "category" and " and " in start and start not in variable.column.levels
    if is_merged and len(variable.levels.labels) == 2:  # as by a comparison with one level
        start = "the rest"
    pair = f"{value_text(variable, move.end)} against {start}"
    is_in_words = variable.column.kind == "category" or (is_flag(variable) and name is None)
    return pair if is_in_words else f"{name or variable.name} {pair}"


def _how_picked(variable: Variable, extremes: Extremes) -> str:
    if extremes.compared == 2:
        return ""
    gap = "clear gap" if extremes.is_clearer_pair else "gap"
    levels = "levels" if extremes.compared == len(variable.levels.labels) else "levels compared"
    return f", the widest {gap} of {extremes.compared} {levels}"


def _few_rows(variable: Variable, extremes: Extremes) -> str:
    levels = variable.levels
    rare = (place for place in (extremes.highest, extremes.lowest) if levels.counts[place] < MIN_LEVEL_ROWS)
    return "".join(f"; {levels.labels[place]} has only {counted(int(levels.counts[place]), 'row')}" for place in rare)


def _curve_phrase(effect: Effect, curve: Curve, move: Move, scale: ResponseScale) -> str:
    variable = effect.variable
    subject = f"On average, {scale.label}" if effect.partners else scale.heading
    name = variable.name
    span = f"{name} from {value_text(variable, move.start)} to {value_text(variable, move.end)}"
    curve = drawn_curve(effect, curve, scale)
    shape = curve.shape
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


# ---- What is found ----


def _outcome(effect: Effect, move: Move, change: Change, scale: ResponseScale) -> str:
    if dependence := effect.dependence:
        partner = dependence.partner
        ends = (dependence.least, dependence.most)
        texts = _changes_at(effect, move, dependence, scale)
        where = "for" if partner.is_category or is_flag(partner) else "at"
        least, most = (
            f"{text} {where} {value_text(partner, end.value)}" for text, end in zip(texts, ends, strict=True)
        )
        return f"the difference in {scale.label} depends on {partner.name}, from {least} to {most}"
    if scale.ratio and np.isnan(change.estimate):
        return _ratio_with_interval(move.change, scale.ratio)
    subject = _both_chances(effect, change, scale) if scale.is_chance else scale.label
    text = f"{subject} {_with_interval(change, scale)}"
    return f"{text} on average" if effect.partners else text


def _both_chances(effect: Effect, change: Change, scale: ResponseScale) -> str:
    """In the order in which the sentence has named the two cases."""
    start, end = (chance_text(chance) for chance in (change.base, change.base + change.estimate))
    if isinstance(effect.form, Curve):
        return f"{scale.label} goes from {start} to {end}, or"
    return f"{scale.label} is {end} against {start}, or"


def _changes_at(effect: Effect, move: Move, dependence: Dependence, scale: ResponseScale) -> list[str]:
    """Where the change is least, and where it is most."""
    ends = (dependence.least, dependence.most)
    changes = [end.change for end in ends]
    if row_averages(effect.margins, scale) and scale.log_base is None:
        settings = ({dependence.partner.place: np.array([end.value])} for end in ends)
        changes = [_told_change(effect, move, scale, beside).estimate for beside in settings]
    if scale.ratio is None or scale.log_base is not None:
        return _distinct_texts(changes, scale, signed=True)
    sizes = [_change_text(change, scale, _usual_digits(scale), signed=True) for change in changes]
    texts = []
    for end, change, size in zip(ends, changes, sizes, strict=True):
        ratio = _ratio_text(end.change, scale.ratio)
        if np.isnan(change) or sizes[0] == sizes[1]:  # it is the ratios that were found to differ
            texts.append(ratio)
        else:
            texts.append(size if _disagree(change, end.change) else f"{size} ({ratio})")
    return texts


def _ratio_beside(linked: Change, change: Change, scale: ResponseScale) -> str:
    """The interval of a ratio and that of a difference can disagree where there are few events."""
    if scale.ratio is None or np.isnan(change.estimate) or _disagree(change.estimate, linked.estimate):
        return ""
    if not change.has_interval:
        return f"; {_ratio_with_interval(linked, scale.ratio)}"
    text = f"; {_ratio_text(linked.estimate, scale.ratio)}"
    return f"{text}, whose interval includes 1" if change.is_clear and not linked.is_clear else text


def _disagree(difference: float, linked: float) -> bool:
    """Beside an interaction, the average of the ratios can point against the average difference, and is left out."""
    return difference * linked < 0


def _ratio_with_interval(linked: Change, ratio: Field) -> str:
    text = _ratio_text(linked.estimate, ratio)
    return f"{text} ({_ratio_number(linked.low)} to {_ratio_number(linked.high)})" if linked.has_interval else text


def _ratio_text(linked: float, ratio: Field) -> str:
    return f"{ratio.label.lower()} {_ratio_number(linked)}"


def _ratio_number(linked: float) -> str:
    """With the digits that set it apart from 1. The size of an extreme one means little."""
    if abs(linked) > np.log(MAX_RATIO):
        return f"over {MAX_RATIO:,}" if linked > 0 else f"under {1 / MAX_RATIO}"
    return amount(float(np.exp(linked)), PLAIN, 3 if -0.05 < linked < np.log(2) else 2)


def _caveats(effect: Effect, change: Change) -> str:
    if effect.move and not change.has_interval:
        change = effect.move.change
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
    if scale.is_chance:  # the estimate has said what they are
        low, high = (text.removesuffix(POINTS) for text in (low, high))
    return f"{_change_text(change.estimate, scale, _digits_apart(limits, scale), signed=True)} ({low} to {high})"


def _usual_digits(scale: ResponseScale) -> int:
    return 3 if scale.log_base is None and scale.family is None else 2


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
        fraction = float(scale.compared(np.array(change))) - 1
        if not -0.99 < fraction < 1:  # so as not to round 125% to 120%, or a fall of 99.6% to all there is
            digits += 1
        return amount(fraction, PERCENT, digits, signed)
    if scale.unit.kind == "percent":
        return f"{amount(change * 100, PLAIN, digits, signed)}{POINTS}"
    if scale.is_date:
        return f"{amount(change, PLAIN, digits, signed)} days"
    return amount(change, scale.unit.of_differences, digits, signed)
