"""The values that each control of the profiler takes, and where it starts."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from regsel_desktop.analyses.prediction._dates import date_stops
from regsel_desktop.arrays import Floats
from regsel_desktop.data.expressions.nodes import Call, Name
from regsel_desktop.messages import Refusal
from regsel_desktop.models.controls import Controls
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.prediction import (
    largest_leverage,
    predict,
)

MAX_DRAWN = 6
MAX_DRAWN_IF_CROWDED = 2
MAX_UPRIGHT_LEVELS = 5  # more need room for their names
STOPS = 41
SAMPLES = 40  # of a variable's values, to see how far it moves the prediction
MAX_ROWS_TRIED = 500


@dataclass(frozen=True)
class Domain:
    """The values of one control in the rows used."""

    is_listed: bool  # it takes only the values in `stops`
    typical: float
    stops: Floats  # where it is drawn
    sample: Floats  # evenly spaced among its sorted values
    highest: float  # the stops of a date go on beyond it

    @property
    def is_crowded(self) -> bool:
        return self.is_listed and len(self.stops) > MAX_UPRIGHT_LEVELS


def domains_of(fit: Fit, controls: Controls) -> dict[str, Domain]:
    """In the model's order if all are drawn, and otherwise with those that move the prediction most first."""
    domains = {name: _domain(fit, controls, name) for name in controls.places}
    domains = _within_the_data(fit, controls, domains)
    if len(domains) <= drawn_limit(domains.values()):
        return domains
    cells = {name: np.full((len(domains), SAMPLES), domain.typical) for name, domain in domains.items()}
    for place, (name, domain) in enumerate(domains.items()):
        cells[name][place] = domain.sample
    rows = controls.table({name: values.ravel() for name, values in cells.items()})
    means = predict(fit, rows, 0.95).limits.mean.reshape(len(domains), SAMPLES)
    spread = dict(zip(domains, np.ma.masked_invalid(means).std(axis=1).filled(0), strict=True))
    return {name: domains[name] for name in sorted(domains, key=lambda name: -spread[name])}


def _within_the_data(fit: Fit, controls: Controls, domains: dict[str, Domain]) -> dict[str, Domain]:
    """Typical values, taken one by one, can make a case unlike any row. Then the most central row is the start."""
    typical = predict(fit, controls.table({name: np.array([each.typical]) for name, each in domains.items()}), 0.95)
    if np.isfinite(typical.limits.mean[0]) and typical.leverage[0] <= largest_leverage(fit):
        return domains
    rows = fit.design.frame.rows[:: fit.n // MAX_ROWS_TRIED + 1]
    cells = {name: controls.column(name).values[rows] for name in domains}
    leverage = predict(fit, controls.table(cells), 0.95).leverage
    usable = np.flatnonzero(np.isfinite([leverage, *cells.values()]).all(axis=0))
    if not len(usable):
        return domains
    central = usable[leverage[usable].argmin()]
    starts = {name: float(values[central]) for name, values in cells.items()}
    return {
        name: replace(domain, typical=starts[name], stops=np.union1d(domain.stops, [starts[name]]))
        for name, domain in domains.items()
    }


def drawn_limit(domains: Iterable[Domain]) -> int:
    return MAX_DRAWN_IF_CROWDED if any(domain.is_crowded for domain in domains) else MAX_DRAWN


def _domain(fit: Fit, controls: Controls, name: str) -> Domain:
    column = controls.column(name)
    values = fit.design.frame.pick(column.values)
    values = values[np.isfinite(values)]
    if not len(values):
        raise Refusal(f"{name} has no values in the rows used.")
    sample = np.quantile(values, (np.arange(SAMPLES) + 0.5) / SAMPLES, method="nearest")
    is_yes_no = column.kind == "number" and np.array_equal(np.unique(values), [0, 1])
    if column.is_factor or is_yes_no or _stands_for_levels(fit, controls, name):
        distinct, counts = np.unique(values, return_counts=True)
        return Domain(True, float(distinct[counts.argmax()]), distinct, sample, float(distinct[-1]))
    if column.kind == "date":
        middle = float(np.quantile(values, 0.5, method="lower"))
        return Domain(False, middle, np.union1d(date_stops(values), [middle]), sample, float(values.max()))
    return Domain(
        False, float(np.median(values)), np.linspace(values.min(), values.max(), STOPS), sample, float(values.max())
    )


def _stands_for_levels(fit: Fit, controls: Controls, name: str) -> bool:
    """Whether the formula or a step makes a level of each value, so that nothing lies between them."""
    column = controls.column(name)
    for node in fit.design.formula.variables:
        is_factor = isinstance(node, Call) and node.function in ("factor", "as.factor") and name in node.inputs()
        if is_factor and (column.kind != "date" or node.children[0] == Name(name)):  # factor(year(date)) is not
            return True
    for place in controls.followers:
        follower = controls.lineage.origins[place]
        is_grouping = follower.column.kind == "category" and list(follower.sources.values()) == [controls.places[name]]
        if is_grouping and len(follower.column.levels) >= len(np.unique(column.values[~column.missing])):
            return True
    return False
