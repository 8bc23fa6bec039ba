"""The residuals in time, their autocorrelations, and the tests of those."""

import numpy as np

from regsel_desktop.analyses.shared.coefficients import residual_unit
from regsel_desktop.analyses.shared.plots import scatter
from regsel_desktop.analyses.shared.time_plots import series_line, time_axis
from regsel_desktop.data.timeline import Timeline, timeline_of
from regsel_desktop.design.forms import lags_response
from regsel_desktop.models.autocorrelation import (
    ALPHA,
    SerialTest,
    autocorrelations,
    breusch_godfrey,
    is_dynamic_panel,
)
from regsel_desktop.models.durbin_watson import durbin_watson
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.time_order import time_order
from regsel_desktop.results.figures import Axis, Band, Boxes, Figure, Layer, Rule, numbers
from regsel_desktop.results.result import Section, View
from regsel_desktop.results.tables import Row

TIME_VIEW = View("in-time", "In time")
TIME_CHECKS_IN_R = {"durbin_watson": "durbin_watson_in_time", "breusch_godfrey": "breusch_godfrey"}
MAX_LAGS = 60


def time_checks(fit: Fit) -> list[Row]:
    """Rows for the table of checks. Without Time there are none."""
    if fit.design.frame.data.time is None:
        return []
    rows = []
    if fit.spec.is_least_squares:
        rows.append(_row("durbin_watson", "Durbin-Watson", durbin_watson(fit)))
        if time_order(fit.design.frame).has_repeats:
            rows[0]["reading"] = "Not defined, since times repeat"
        elif lags_response(fit.design.formula, fit.design.frame.data):
            rows[0]["reading"] = "Not valid with a lag of the response: see Breusch-Godfrey"
    rows.append(_row("breusch_godfrey", "Breusch-Godfrey", breusch_godfrey(fit)))
    if is_dynamic_panel(fit):
        for row in rows:
            row["reading"] = "Not valid with a lag of the response beside the groups' levels: see In time"
    return rows


def _row(key: str, name: str, test: SerialTest) -> Row:
    reading = "Neighbouring periods are related" if test.p < ALPHA else "No clear pattern in time"
    if np.isnan(test.p):
        reading = "Not defined for this model"
    return {"check": key, "name": name, "statistic": test.statistic, "p": test.p, "reading": reading}


def time_sections(fit: Fit) -> list[Section]:
    """Without Time there is none."""
    timeline = timeline_of(fit.design.frame.data)
    if timeline is None:
        return []
    figures = (_residual_figure(fit, timeline), _autocorrelation_figure(fit, timeline))
    return [Section(TIME_VIEW, (), figures)]


def _residual_figure(fit: Fit, timeline: Timeline) -> Figure:
    rows = fit.design.frame.rows
    residuals = fit.weighted_residuals
    y = Axis("Pearson residual")
    if fit.spec.is_gaussian:
        y = Axis("Weighted residual" if fit.spec.weights else "Residual", unit=residual_unit(fit))
    is_averaged = len(np.unique(timeline.periods[rows])) < fit.n
    line = series_line(timeline, rows, residuals, 1, "Mean") if is_averaged else series_line(timeline, rows, residuals)
    layers = (Rule("y", 0.0, colour="muted"), scatter(timeline.column.values[rows], residuals, rows), line)
    return Figure("in-time", "Residuals in time", time_axis(timeline), y, layers)


def _autocorrelation_figure(fit: Fit, timeline: Timeline) -> Figure:
    """As far as R's acf goes, or a little past one season, but within half the length of a series."""
    order = time_order(fit.design.frame)
    cells = int(order.cells[-1]) + 1
    length = cells / (order.series[-1] + 1)
    season = (timeline.spacing.season if timeline.spacing else None) or 0
    count = int(np.clip(min(max(10 * np.log10(length), season + 2), length / 2), 1, MAX_LAGS))
    lags = np.arange(1.0, count + 1)
    heights = np.nan_to_num(autocorrelations(fit, count))
    margin = 1.96 / np.sqrt(cells)
    layers: tuple[Layer, ...] = (
        Band([0.5, count + 0.5], [-margin, -margin], [margin, margin], colour="muted"),
        Rule("y", 0.0, colour="muted"),
        Boxes(numbers(lags - 0.25), numbers(lags + 0.25), [0.0] * count, numbers(heights)),
    )
    x = Axis(f"Lag, in {timeline.period_name}s", whole=True)
    title = "Autocorrelations: 95% should lie in the grey"
    return Figure("autocorrelations", title, x, Axis("Correlation"), layers)
