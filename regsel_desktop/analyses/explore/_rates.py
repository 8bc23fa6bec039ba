"""A yes/no or count response against one variable: its share of events or its rate, by level or by bin."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from regsel_desktop.analyses.explore._cloud import ALL_ROWS, GROUP, ROWS, Cloud, span_text
from regsel_desktop.analyses.explore._level_means import MAX_LEVELS, MAX_LEVELS_ACROSS, has_own_order
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.plots import MAX_AXIS_LEVELS
from regsel_desktop.analyses.shared.response_scale import column_axis
from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.data.column import Column
from regsel_desktop.design.exposure import exposure_of
from regsel_desktop.design.formula import Formula
from regsel_desktop.design.frame import Frame
from regsel_desktop.design.labels import variable_label
from regsel_desktop.design.matrix import build_design
from regsel_desktop.design.response import is_trials
from regsel_desktop.engine.distributions import ratio, t_critical
from regsel_desktop.engine.ranking import even_groups, wilson_interval
from regsel_desktop.messages import Refusal
from regsel_desktop.models.responses import outcomes_in, response_of
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.results.figures import Axis, Figure, Line, Points, Rule, numbers, segments
from regsel_desktop.results.formatting import percent
from regsel_desktop.results.result import Section, View
from regsel_desktop.results.tables import Field, Row, Table, rows_of
from regsel_desktop.units import PERCENT, PLAIN

MAX_BINS = 10
MIN_BIN_ROWS = 8
HELP = (
    "These are plain shares or rates, each with an interval from its own rows. A number is cut into up to ten groups "
    "of about equal size. No other variable is allowed for, so the pattern can differ from the model's."
)


@dataclass(frozen=True, eq=False)
class Events:
    """For each row, its events and what they are out of: trials, an exposure, or 1."""

    counts: Floats
    bases: Floats
    are_shares: bool
    label: str  # of their ratio


@dataclass(frozen=True, eq=False)
class Rates:
    """An entry for each group. An empty group has NaN."""

    rows: Ints
    events: Floats
    rates: Floats
    low: Floats
    high: Floats

    def table_rows(self, labels: list[str]) -> list[Row]:
        return rows_of(
            group=labels, n=self.rows, events=self.events, mean=self.rates, ci_low=self.low, ci_high=self.high
        )


@dataclass(frozen=True, eq=False)
class Bins:
    of_rows: Ints
    labels: list[str]
    middles: Floats | None = None  # of a number's bins


def events_of(formula: Formula, frame: Frame, is_yes_no: bool) -> Events:
    """Of a formula with no terms. Refuses values that do not suit their kind."""
    design = build_design(formula, frame)
    response = response_of(design, ModelSpec(family="binomial" if is_yes_no else "poisson"))
    label = variable_label(formula.response)
    if is_yes_no:
        outcomes = outcomes_in(design)
        if is_trials(formula.response):
            label = f"Share of {variable_label(formula.response.children[0])}"
        elif outcomes:
            label = f"Share where {label} is {outcomes.event}"
        return Events(response.y * response.weights, response.weights, True, label)
    exposure = exposure_of(formula)
    if exposure is None:
        return Events(response.y, np.ones(frame.n), False, f"Mean {label}")
    return Events(response.y, frame.pick(frame.data.column(exposure).values), False, f"{label} per unit of {exposure}")


def rate_section(view: View, cloud: Cloud, events: Events, level: float) -> Section:
    bins = _levels(cloud, events) if cloud.x.is_factor else _number_bins(cloud.x)
    every = np.ones(len(cloud.rows), np.bool_)
    whole = Bins(np.zeros(len(every), np.int64), [ALL_ROWS])
    overall = _rates(events, whole, every, level)
    found = _rates(events, bins, every, level)
    rows = [{**overall.table_rows(whole.labels)[0], "strong": True}, *found.table_rows(bins.labels)]
    for group in cloud.groups:
        rows += _rates(events, whole, group.members, level).table_rows([group.label])
    unit = PERCENT if events.are_shares else PLAIN
    rate = Field("mean", "Share" if events.are_shares else "Rate", "number", f"{events.label}.")
    amounts = [replace(field, unit=unit) for field in (rate, *fields.interval(level))]
    shown = (GROUP, ROWS, Field("events", "Events", "count", "The events in the group, in all."), *amounts)
    title = f"{events.label}, by {cloud.x_label}"
    table = Table("groups", title, shown, rows, help=HELP)
    return Section(view, (table,), (_figure(cloud, events, bins, found, float(overall.rates[0]), level),))


def _levels(cloud: Cloud, events: Events) -> Bins:
    """From the highest rate down, unless they have an order of their own."""
    x = cloud.x.without_unused_levels()
    if len(x.levels) > MAX_LEVELS:
        raise Refusal(f"{cloud.x_label} has {len(x.levels):,} levels, too many to compare.")
    if has_own_order(cloud.x):
        return Bins(x.codes, list(x.levels))
    order = np.argsort(-np.bincount(x.codes, events.counts) / np.bincount(x.codes, events.bases), kind="stable")
    return Bins(np.argsort(order)[x.codes], [x.levels[code] for code in order])


def _number_bins(x: Column) -> Bins:
    count = int(np.clip(len(x.values) // MIN_BIN_ROWS, 4, MAX_BINS))
    of_rows = even_groups(x.values, np.ones(len(x.values)), count)
    labels = [span_text(x.take(of_rows == place)) for place in range(of_rows.max() + 1)]
    return Bins(of_rows, labels, np.bincount(of_rows, x.values) / np.bincount(of_rows))


def _rates(events: Events, bins: Bins, chosen: Flags, level: float) -> Rates:
    """Wilson's interval for a share. A rate's is made on the log scale, from the spread of its rows."""
    groups = bins.of_rows[chosen]
    size = len(bins.labels)
    rows = np.bincount(groups, minlength=size)
    totals = np.bincount(groups, events.counts[chosen], size).astype(np.float64)
    bases = np.where(rows > 0, np.bincount(groups, events.bases[chosen], size), np.nan)
    rates = totals / bases
    z = t_critical(level, np.inf)
    if events.are_shares:
        return Rates(rows, totals, rates, *wilson_interval(totals, bases, z))
    misses = events.counts[chosen] - rates[groups] * events.bases[chosen]
    variances = np.bincount(groups, misses**2, size) * ratio(rows, rows - 1)
    factors = np.exp(z * ratio(np.sqrt(np.fmax(variances, totals)), totals))  # never less spread than Poisson's
    return Rates(rows, totals, rates, rates / factors, rates * factors)


def _figure(cloud: Cloud, events: Events, bins: Bins, found: Rates, overall: float, level: float) -> Figure:
    shown = np.sort(np.argsort(-found.rows, kind="stable")[:MAX_AXIS_LEVELS])
    at = np.arange(len(shown), dtype=np.float64) if bins.middles is None else bins.middles
    names = [bins.labels[place] for place in shown]
    layers: list[Points | Line] = []
    for group in cloud.groups:
        rates = numbers(_rates(events, bins, group.members, level).rates[shown])
        layers.append(Line(numbers(at), rates, colour=group.colour, label=group.label))
        known = np.isfinite(rates)
        layers.append(Points(numbers(at[known]), numbers(np.array(rates)[known]), colour=group.colour, large=True))
    title = f"By {cloud.x_label}"
    if not cloud.groups:
        layers.append(segments(at, found.low[shown], at, found.high[shown]))
        layers.append(Points(numbers(at), numbers(found.rates[shown]), names=names, large=True))
        title += f", with {percent(level)} intervals"
    if len(shown) < len(bins.labels):
        title += f": the {len(shown)} commonest levels"
    y = Axis(events.label, unit=PERCENT if events.are_shares else PLAIN)
    if bins.middles is None and len(shown) > MAX_LEVELS_ACROSS:
        turned = (replace(layer, x=layer.y, y=layer.x) for layer in layers)
        return Figure("relation", title, y, Axis("", names), (*_rules("x", overall), *turned))
    x = Axis(cloud.x_label, names) if bins.middles is None else column_axis(cloud.x_label, cloud.x)
    return Figure("relation", title, x, y, (*_rules("y", overall), *layers))


def _rules(axis: Literal["x", "y"], overall: float) -> tuple[Rule, Rule]:
    """Zero keeps the differences in proportion."""
    return Rule(axis, 0.0, colour="grid"), Rule(axis, overall, colour="muted", label=ALL_ROWS)
