"""Residual plots, the influence of each row, and checks of the assumptions."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pydantic
from scipy import special

from regsel_desktop.actions import ShowView
from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.options import ModelOptions
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.coefficients import residual_unit, response_unit
from regsel_desktop.analyses.shared.fitting import fit_notices, fit_with_noise
from regsel_desktop.analyses.shared.plots import scatter, smoother
from regsel_desktop.analyses.shared.records import model_record
from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.messages import Notice, Remedy, counted, listed
from regsel_desktop.models.assumptions import (
    MAX_SHAPIRO_ROWS,
    AssumptionTest,
    can_test_normality,
    equal_variance_test,
    independence_test,
    normality_test,
)
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.influence import Influence, cooks_contour, influence_of
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.models import use_model
from regsel_desktop.rcode.spelling import vector
from regsel_desktop.results.figures import Axis, Figure, Layer, Line, Points, Rule, numbers
from regsel_desktop.results.long_table import LongTable
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import SOME_CASES, Field, Row, Table, rows_of
from regsel_desktop.units import PLAIN

PLOTS_VIEW = View("plots", "Plots")
ROWS_VIEW = View("rows", "Rows and checks")
COOKS_CONTOURS = (0.5, 1)
ROW_FIELDS = (
    Field("row", "Row", "count", "The row of the data; 1 is the first below the header."),
    Field("name", "Name", "text", "From the column that names the rows."),
    Field("fitted", "Fitted", "number", "The model's value for the row."),
    Field("residual", "Residual", "number", "The response less the fitted value."),
    Field("leverage", "Leverage", "number", "How unusual the row's predictors are, from 0 to 1."),
    Field("standardized", "Standardised", "number", "The residual over its own standard error."),
    Field("studentized", "Studentised", "number", "The same, with the noise estimated from the other rows."),
    Field("cooks", "Cook's D", "number", "How far all fitted values move without the row. Look into any near 0.5."),
)
CHECK_FIELDS = (
    Field("name", "Test", "text", "The name of the check."),
    Field("statistic", "Statistic", "number", "The test statistic."),
    replace(fields.P, help="The chance of a statistic this extreme if the assumption holds."),
    Field("reading", "Reading", "text", "With many rows even a harmless departure is significant: trust the plots."),
)
ROWS_HELP = (
    "One line for each row of the data. A studentised residual beyond 3 either way marks a row that the model misses "
    "badly, and a Cook's D near 0.5 or above marks one that moves the model by itself. Check such rows for mistakes "
    "before you think of excluding them."
)
CHECKS_HELP = (
    "Each row tests one assumption behind the p-values and intervals: equal spread, normal errors and independent "
    "rows. A small p says that it does not hold exactly. The plots show whether the departure is large enough to "
    "matter."
)


class DiagnoseOptions(ModelOptions, frozen=True):
    most_rows: int | None = pydantic.Field(
        None, ge=1, description="list only this many rows, the most influential first"
    )


def run(data: Dataset, options: DiagnoseOptions, progress: Progress) -> Result:
    fit = fit_with_noise(data, options, progress)
    influence = influence_of(fit)
    figures = tuple(_with_names(figure, data) for figure in _figures(fit, influence))
    tables = (_checks_table(fit), _rows_table(fit, influence, options.most_rows))
    sections = (Section(PLOTS_VIEW, (), figures), Section(ROWS_VIEW, tables, figures[::-1]))
    notices = (*fit_notices(fit, options), *_full_leverage_notices(influence))
    record = model_record(fit.design, "Assumptions were checked with residual plots and tests of the residuals.")
    return Result(fit.n, sections, notices, record=record)


def _full_leverage_notices(influence: Influence) -> list[Notice]:
    count = int(influence.has_full_leverage.sum())
    if not count:
        return []
    message = f"{counted(count, 'row')} with a leverage of 1: the model passes through such a row whatever its value."
    return [Notice("full-leverage", "warning", message, Remedy("Show rows", ShowView("diagnose", ROWS_VIEW.id)))]


def _identifier(data: Dataset) -> Column | None:
    """The column that names the rows."""
    return next((column for column in data.columns.values() if column.is_identifier), None)


def _names(data: Dataset, row_numbers: list[int]) -> list[str] | None:
    identifier = _identifier(data)
    if identifier is None:
        return None
    return [identifier.text(identifier.values[number - 1]) for number in row_numbers]


def _with_names(figure: Figure, data: Dataset) -> Figure:
    layers = []
    for layer in figure.layers:
        if isinstance(layer, Points):
            layer = replace(layer, names=_names(data, layer.rows or []))
        layers.append(layer)
    return replace(figure, layers=tuple(layers))


def _rows_table(fit: Fit, influence: Influence, limit: int | None) -> Table:
    frame = fit.design.frame
    columns = {
        "fitted": fit.fitted,
        "residual": influence.residuals,
        "leverage": influence.leverage,
        "standardized": influence.standardized,
        "studentized": influence.studentized,
        "cooks": influence.cooks_distance,
    }

    def rows_at(places: Ints) -> list[Row]:
        row_numbers = (frame.rows[places] + 1).tolist()
        cells: dict[str, Iterable[object]] = {key: values[places] for key, values in columns.items()}
        if names := _names(frame.data, row_numbers):
            cells["name"] = names
        return rows_of(row=row_numbers, **cells)

    identifier = _identifier(frame.data)
    units = {"fitted": response_unit(fit.design), "residual": residual_unit(fit)}
    wanted = (field for field in ROW_FIELDS if field.key != "name" or identifier is not None)
    shown = tuple(replace(field, unit=units.get(field.key, PLAIN)) for field in wanted)
    if limit is None:
        return Table("rows", "Rows", shown, rows_at(np.arange(fit.n)), print_limit=SOME_CASES, help=ROWS_HELP)
    by_influence = np.argsort(-np.nan_to_num(influence.cooks_distance, nan=np.inf))
    rows = rows_at(by_influence[:limit])
    if fit.n <= limit:
        return Table("rows", "Rows by influence", shown, rows, print_limit=SOME_CASES, help=ROWS_HELP)
    sort_keys = {**columns, "row": frame.rows.astype(np.float64)}
    if identifier is not None:
        sort_keys["name"] = frame.pick(identifier.values)
    title = f"The first {limit:,} of {fit.n:,} rows, by influence until sorted"
    return LongTable(
        "rows", title, shown, rows, sort_keys=sort_keys, rows_at=rows_at, print_limit=SOME_CASES, help=ROWS_HELP
    )


def _checks_table(fit: Fit) -> Table:
    variance = _check_row(
        "breusch_pagan",
        "Breusch-Pagan",
        equal_variance_test(fit),
        holds="No sign of unequal spread",
        fails="Unequal spread: try HC3",
    )
    normality = _check_row(
        "shapiro_wilk",
        "Shapiro-Wilk",
        normality_test(fit),
        holds="No sign of non-normal errors",
        fails="Evidence of non-normal errors",
    )
    if fit.n > MAX_SHAPIRO_ROWS:
        normality["reading"] = f"Not valid above {MAX_SHAPIRO_ROWS:,} rows: see the Q-Q plot"
    independence = _check_row(
        "durbin_watson",
        "Durbin-Watson",
        independence_test(fit),
        holds="No clear pattern in the order of rows",
        fails="Neighbouring rows are related",
    )
    return Table("checks", "Checks", CHECK_FIELDS, [variance, normality, independence], help=CHECKS_HELP)


def _check_row(key: str, name: str, test: AssumptionTest, holds: str, fails: str) -> Row:
    if np.isnan(test.p):
        reading = "Not defined for this model"
    elif test.p < 0.05:
        reading = fails
    else:
        reading = holds
    return {"check": key, "name": name, "statistic": test.statistic, "p": test.p, "reading": reading}


def _figures(fit: Fit, influence: Influence) -> list[Figure]:
    residual = "Residual" if fit.design.frame.weights is None else "Weighted residual"
    residuals = (Rule("y", 0.0, colour="muted"), *_against_fitted(fit, fit.weighted_residuals))
    sizes = _against_fitted(fit, np.sqrt(abs(influence.standardized)))
    fitted = Axis("Fitted value", unit=response_unit(fit.design))
    return [
        Figure("residuals", "Residuals against fitted", fitted, Axis(residual, unit=residual_unit(fit)), residuals),
        _normal_qq(fit, influence.standardized),
        Figure("spread", "Scale-location", fitted, Axis("√|std. residual|"), sizes),
        _leverage_figure(fit, influence.standardized),
    ]


def _against_fitted(fit: Fit, values: Floats) -> tuple[Layer, ...]:
    fitted = fit.fitted
    return scatter(fitted, values, fit.design.frame.rows), smoother(fitted, values)


def _normal_qq(fit: Fit, standardized: Floats) -> Figure:
    count = np.count_nonzero(np.isfinite(standardized))
    order = np.argsort(standardized)[:count]
    offset = 3 / 8 if count <= 10 else 1 / 2  # as in R's ppoints()
    expected = special.ndtri((np.arange(1, count + 1) - offset) / (count + 1 - 2 * offset))
    ends = numbers(expected[[0, -1]])
    diagonal = Line(ends, ends, dashed=True, colour="muted")
    points = scatter(expected, standardized[order], fit.design.frame.rows[order])
    return Figure("qq", "Normal Q-Q", Axis("Normal quantile"), Axis("Std. residual"), (diagonal, points))


def _leverage_figure(fit: Fit, standardized: Floats) -> Figure:
    y_limit = float(np.nanmax(abs(standardized))) * 1.1
    x_limit = float(fit.leverage[np.isfinite(standardized)].max())
    grid = np.linspace(0, min(x_limit * 1.05, 0.999) or 1, 80)[1:]
    layers: list[Layer] = [Rule("y", 0.0, colour="muted"), scatter(fit.leverage, standardized, fit.design.frame.rows)]
    visible = []
    for distance in COOKS_CONTOURS:
        contour = cooks_contour(fit, distance, grid)
        if contour[-1] < y_limit:
            visible.append(str(distance))
            both_sides = numbers(np.r_[contour, np.nan, -contour])
            layers.append(Line(numbers(np.r_[grid, np.nan, grid]), both_sides, dashed=True, colour="alert"))
    title = f"Leverage, with Cook's D of {listed(visible)} dashed" if visible else "Leverage: every Cook's D < 0.5"
    x = Axis("Leverage", limits=(0, x_limit))
    y = Axis("Std. residual", limits=(-y_limit, y_limit))
    return Figure("leverage", title, x, y, tuple(layers))


def check_in_r(checks: Checks, options: ModelOptions, result: Result) -> None:
    use_model(checks, result, options.weights)
    rows = result.tables["rows"].rows
    checks.say(f"rows <- match({vector(row['row'] for row in rows)}, d$.row)")
    checks.check("rows", "influences(m)[rows, ]", rows, "fitted residual leverage standardized studentized cooks")
    if len(rows) < result.n:
        checks.unchecked.append(f"all but the {len(rows):,} most influential rows")
    for row in result.tables["checks"].rows:
        if row["check"] != "shapiro_wilk" or can_test_normality(result.n):
            within = 1e-7 if row["check"] == "durbin_watson" else 0  # both programs integrate numerically
            checks.check(str(row["name"]), f"{row['check']}(m)", [row], "statistic p", within)


ANALYSIS = Analysis(
    name="diagnose",
    options=DiagnoseOptions,
    run=run,
    views=(PLOTS_VIEW, ROWS_VIEW),
    topics=(
        Topic("diagnostics", "Diagnostics", ("checks",), view=PLOTS_VIEW),
        Topic("rows", "Influence of each row", ("rows",), optional=True),
    ),
    check_in_r=check_in_r,
)
