"""The fixed list of functions. Parameters carry R's names, with `_` for R's dot."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.data.calendar import calendar_order
from regsel_desktop.data.column import Column, alphabetical
from regsel_desktop.data.expressions import dates
from regsel_desktop.data.expressions.filling import fill, lump
from regsel_desktop.data.expressions.nodes import Call, Node
from regsel_desktop.data.expressions.site import Site
from regsel_desktop.data.expressions.splines import ns
from regsel_desktop.data.expressions.values import (
    Basis,
    Several,
    Value,
    as_column,
    as_constants,
    as_labels,
    as_number,
    as_numbers,
    logical,
    numeric,
    on_levels,
)
from regsel_desktop.messages import Refusal

MAX_DEGREE = 25
MAX_BINS = 1000
TRUE = logical(True)
FALSE = logical(False)


def _elementwise(function: np.ufunc) -> Callable[[Site, Value], Value]:
    return lambda _, x: numeric(function(as_numbers(x)))


def _log(_: Site, x: Value, base: Value | None = None) -> Value:
    return numeric(np.log(as_numbers(x)) / (1 if base is None else np.log(as_numbers(base))))


def _round(_: Site, x: Value, digits: Value = FALSE) -> Value:
    return numeric(np.round(as_numbers(x), int(np.clip(as_number(digits), -300, 300))))


def _combine(_: Site, *items: Value) -> Value:
    return Several(tuple(constant for item in items for constant in as_constants(item)))


def _cbind(_: Site, events: Value, others: Value) -> Value:
    """The share of each row's trials that are events, and the trials. A row without trials has no share."""
    with_event = as_numbers(events)
    trials = with_event + as_numbers(others)
    return Basis((numeric(with_event / trials), numeric(trials)))


def _factor(site: Site, x: Value, levels: Value | None = None, labels: Value | None = None) -> Value:
    column = as_column(x).as_category()
    names = list(column.levels) if levels is None else as_labels(levels)
    if levels is None and labels is not None:  # labels go by position, so new rows need the training levels
        names = site.learn(column.values, lambda codes: [column.text(code) for code in np.unique(codes)])
    is_chosen = levels is not None or column.order_is_chosen
    return replace(_labelled(on_levels(column, names), names, labels), order_is_chosen=is_chosen)


def _labelled(codes: Floats, names: list[str], labels: Value | None) -> Column:
    """A category from indices into `names`. Levels that get the same label are merged."""
    chosen = names if labels is None else as_labels(labels)
    if len(chosen) != len(names):
        raise Refusal(f"{len(names)} labels are needed, not {len(chosen)}.")
    levels = list(dict.fromkeys(chosen))
    return Column(on_levels(Column(codes, "category", tuple(chosen)), levels), "category", tuple(levels))


def _ifelse(site: Site, test: Value, yes: Value, no: Value) -> Value:
    condition = as_numbers(test)
    first = as_column(yes)
    second = as_column(no)
    if "category" in (first.kind, second.kind):
        levels = sorted({*first.as_category().levels, *second.as_category().levels}, key=alphabetical)
        if not site.data.first_baseline:
            levels = list(calendar_order(levels) or levels)
        first, second = (Column(on_levels(side, levels), "category", tuple(levels)) for side in (first, second))
    values = np.where(np.isnan(condition), np.nan, np.where(condition != 0, first.values, second.values))
    return Column(values, first.kind, first.levels) if first.kind == second.kind else numeric(values)


def _length(values: Floats) -> float:
    """The root of the sum of squares, also where the squares themselves would overflow or vanish."""
    largest = float(np.abs(values).max())
    return largest * float(np.linalg.norm(values / largest)) if largest else 0.0


def _scale(site: Site, x: Value, center: Value = TRUE, scale: Value = TRUE) -> Value:
    def constants(sample: Floats) -> tuple[float, float]:
        middle = as_number(center)
        divisor = as_number(scale)
        if as_column(center).kind == "logical":
            middle *= float(sample.mean())
        if as_column(scale).kind == "logical":
            divisor = _length(sample - middle) / (len(sample) - 1) ** 0.5 if divisor else 1.0
        if divisor == 0:
            raise Refusal("the values do not vary, so they cannot be scaled.")
        return middle, divisor

    middle, divisor = site.learn(as_numbers(x), constants)
    return numeric((as_numbers(x) - middle) / divisor)


def _poly(site: Site, x: Value, degree: Value = TRUE, raw: Value = FALSE) -> Value:
    values = as_numbers(x)
    highest = as_number(degree)
    if highest not in range(1, MAX_DEGREE + 1):
        raise Refusal(f"the degree must be a whole number from 1 to {MAX_DEGREE}.")
    if as_number(raw):
        return Basis(tuple(numeric(values**power) for power in range(1, int(highest) + 1)))

    middle, steps = site.learn(values, lambda sample: _learn_recurrence(sample, int(highest)))
    columns = [np.zeros_like(values), np.full_like(values, 1 / steps[0].length)]
    for step in steps[1:]:
        columns.append(((values - middle - step.shift) * columns[-1] - step.back * columns[-2]) / step.length)
    return Basis(tuple(map(numeric, columns[2:])))


class RecurrenceStep(NamedTuple):
    """The next orthogonal polynomial is ((centred x - shift) * the last - back * the one before) / length."""

    shift: float
    back: float
    length: float


def _learn_recurrence(sample: Floats, degree: int) -> tuple[float, list[RecurrenceStep]]:
    """The sample's mean, and a step for each degree from 0 that makes the polynomials orthonormal on it."""
    if len(np.unique(sample)) <= degree:
        raise Refusal("the degree must be below the number of different values.")
    centred = sample - sample.mean()
    steps = [RecurrenceStep(0.0, 0.0, len(sample) ** 0.5)]
    before = np.zeros_like(sample)
    current = np.full_like(sample, len(sample) ** -0.5)
    back = 0.0
    for _ in range(degree):
        shift = float(centred @ current**2)
        following = (centred - shift) * current - back * before
        length = _length(following)
        steps.append(RecurrenceStep(shift, back, length))
        before = current
        current = following / length
        back = length
    return float(sample.mean()), steps


def _cut(
    site: Site, x: Value, breaks: Value, labels: Value | None = None, include_lowest: Value = FALSE, right: Value = TRUE
) -> Value:
    values = as_numbers(x)
    closed_right = bool(as_number(right))
    edges = np.sort([float(as_numbers(item)) for item in as_constants(breaks)])
    if len(edges) == 1:
        edges = site.learn(values, lambda sample: _even_edges(sample, edges[0]))
    if len(edges) < 2 or not (np.diff(edges) > 0).all():
        raise Refusal("the breaks must be two or more different numbers.")
    codes = np.searchsorted(edges, values, side="left" if closed_right else "right") - 1.0
    names = _interval_names(edges, closed_right)
    if as_number(include_lowest):
        end = 0 if closed_right else len(names) - 1
        codes = np.where(values == edges[0 if closed_right else -1], end, codes)
        names[end] = f"[{names[end][1:-1]}]"
    codes = np.where((codes >= 0) & (codes < len(names)), codes, np.nan)
    if isinstance(labels, Column) and labels.kind == "logical":
        return numeric(codes + 1)
    column = _labelled(codes.astype(np.float64), names, labels)
    if labels is not None:
        return column
    words = {name: _interval_label(name, *ends) for name, ends in zip(names, pairwise(edges.tolist()), strict=True)}
    return replace(column, labels=words)


def _interval_label(name: str, low: float, high: float) -> str:
    """Such as `over 38 to 40`. It is made from the edges, since the name has rounded them to three digits."""
    digits = next((count for count in range(7, 17) if f"{low:.{count}g}" != f"{high:.{count}g}"), 17)
    start, end = (f"{edge + 0.0:{',' if abs(edge) >= 1e4 else ''}.{digits}g}" for edge in (low, high))
    has_start = name.startswith("[")
    has_end = name.endswith("]")
    if low == -np.inf:
        return "any" if high == np.inf else f"{'up to' if has_end else 'under'} {end}"
    if high == np.inf:
        return f"{start} or more" if has_start else f"over {start}"
    return f"{'' if has_start else 'over '}{start} to {'' if has_end else 'under '}{end}"


def _interval_names(edges: Floats, closed_right: bool) -> list[str]:
    """Such as (1,2.5], with three digits or as many more as tell the edges apart."""
    for digits in range(3, 18):
        marks = [f"{edge:.{digits}g}".replace("inf", "Inf") for edge in edges]
        if len(set(marks)) == len(marks):
            break
    pattern = "({},{}]" if closed_right else "[{},{})"
    return [pattern.format(low, high) for low, high in pairwise(marks)]


def _even_edges(sample: Floats, count: float) -> Floats:
    """Bins of equal width, with the ends moved out by a thousandth of the range, as in R."""
    if count not in range(2, MAX_BINS + 1):
        raise Refusal(f"the number of bins must be a whole number from 2 to {MAX_BINS:,}.")
    edges = np.linspace(sample.min(), sample.max(), int(count) + 1)
    edges[[0, -1]] += np.array([-1, 1]) * np.ptp(sample) / 1000
    return edges


def as_is(site: Site, x: Value) -> Value:
    """As inside any other call, a filled number loses its marker."""
    return as_column(x) if isinstance(x, Basis) and x.is_filled_number else x


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "I": as_is,
    "abs": _elementwise(np.abs),
    "as.factor": lambda _, x: as_column(x).as_category(),
    "c": _combine,
    "cbind": _cbind,
    "cut": _cut,
    "diff": dates.diff,
    "exp": _elementwise(np.exp),
    "factor": _factor,
    "fill": fill,
    "ifelse": _ifelse,
    "is.na": lambda _, x: logical(as_column(x).missing),
    "lag": dates.lag,
    "log": _log,
    "log10": _elementwise(np.log10),
    "log1p": _elementwise(np.log1p),
    "log2": _elementwise(np.log2),
    "lump": lump,
    "mean": lambda site, x: numeric(site.learn(as_numbers(x), np.mean)),
    "month": dates.month,
    "ns": ns,
    "offset": lambda _, x: numeric(as_numbers(x)),
    "poly": _poly,
    "quarter": dates.quarter,
    "round": _round,
    "scale": _scale,
    "sqrt": _elementwise(np.sqrt),
    "weekday": dates.weekday,
    "year": dates.year,
}


@cache
def signature_of(function: str) -> inspect.Signature:
    """Reading one takes longer than most calls do."""
    return inspect.signature(FUNCTIONS[function])


def arguments_of(call: Call) -> dict[str, Node]:
    """By the names of the function's parameters, in their order. Empty for a call that cannot be evaluated."""
    named = {name.replace(".", "_"): value for name, value in call.arguments if name}
    unnamed = [value for name, value in call.arguments if not name]
    try:
        bound = signature_of(call.function).bind(None, *unnamed, **named)
    except (KeyError, TypeError):
        return {}
    _site, *arguments = bound.arguments.items()
    return dict(arguments)


def wrapped_by(node: Node, *functions: str) -> Node | None:
    """The x of a call of one of these functions, as in `fill(x)`. None for any other node."""
    if isinstance(node, Call) and node.function in functions:
        return arguments_of(node).get("x")
    return None
