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
from regsel_desktop.analyses.shared.fitting import fit_notices, fit_with_noise
from regsel_desktop.analyses.shared.plots import scatter, smoother
from regsel_desktop.analyses.shared.records import model_record
from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.matrix import fill
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.engine.linear.least_squares import solve
from regsel_desktop.engine.linear.reduction import reduce_rows
from regsel_desktop.messages import Notice, Remedy, counted, listed
from regsel_desktop.models.durbin_watson import durbin_watson
from regsel_desktop.models.fit import FULL_LEVERAGE, Fit
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.models import use_model
from regsel_desktop.rcode.spelling import vector
from regsel_desktop.results.figures import Axis, Figure, Layer, Line, Points, Rule, numbers
from regsel_desktop.results.long_table import LongTable
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import SOME_CASES, Field, Row, Table, rows_of

PLOTS_VIEW = View("plots", "Plots")
ROWS_VIEW = View("rows", "Rows and checks")
SHAPIRO_ROWS = 5000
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


class DiagnoseOptions(ModelOptions, frozen=True):
    most_rows: int | None = pydantic.Field(
        None, ge=1, description="list only this many rows, the most influential first"
    )


def run(data: Dataset, options: DiagnoseOptions, progress: Progress) -> Result:
    fit = fit_with_noise(data, options, progress)
    solution, frame = fit.solution, fit.design.frame
    weighted, room = fit.residuals * fit.root_weights, np.where(fit.leverage > FULL_LEVERAGE, np.nan, 1 - fit.leverage)
    standardized = weighted / np.sqrt(solution.mse * room)
    columns = {
        "fitted": fit.fitted,
        "residual": np.where(np.isnan(room), 0, fit.residuals),
        "leverage": fit.leverage,
        "standardized": standardized,
        "studentized": standardized
        * np.sqrt(ratio(solution.df_residual - 1 or np.nan, solution.df_residual - standardized**2)),
        "cooks": ratio(standardized**2 * fit.leverage / room, solution.rank),
    }
    notices = list(fit_notices(fit, options))
    if alone := int(np.isnan(room).sum()):
        message = (
            f"{counted(alone, 'row')} with a leverage of 1: the model passes through such a row whatever its value."
        )
        notices.append(
            Notice("full-leverage", "warning", message, Remedy("Show rows", ShowView("diagnose", ROWS_VIEW.id)))
        )
    figures = tuple(_with_names(figure, data) for figure in _figures(fit, weighted, standardized))
    tables = (_checks(fit, weighted), _rows(fit, columns, options.most_rows))
    sections = (Section(PLOTS_VIEW, (), figures), Section(ROWS_VIEW, tables, figures[::-1]))
    record = model_record(fit.design, "Assumptions were checked with residual plots and tests of the residuals.")
    return Result(frame.n, sections, tuple(notices), record=record)


def _names(data: Dataset, rows: list[int]) -> list[str] | None:
    naming = next((column for column in data.columns.values() if column.is_identifier), None)
    return [naming.text(naming.values[row - 1]) for row in rows] if naming else None


def _with_names(figure: Figure, data: Dataset) -> Figure:
    named = (
        replace(each, names=_names(data, each.rows or [])) if isinstance(each, Points) else each
        for each in figure.layers
    )
    return replace(figure, layers=tuple(named))


def _rows(fit: Fit, columns: dict[str, Floats], most: int | None) -> Table:
    frame = fit.design.frame
    order = np.arange(frame.n) if most is None else np.argsort(-np.nan_to_num(columns["cooks"], nan=np.inf))[:most]

    def rows_at(places: Ints) -> list[Row]:
        numbered = (frame.rows[places] + 1).tolist()
        cells: dict[str, Iterable[object]] = {key: values[places] for key, values in columns.items()}
        if names := _names(frame.data, numbered):
            cells["name"] = names
        return rows_of(row=numbered, **cells)

    rows = rows_at(order)
    title = (
        "Rows"
        if most is None
        else "Rows by influence"
        if frame.n <= most
        else f"The first {most:,} of {frame.n:,} rows, by influence until sorted"
    )
    shown = tuple(field for field in ROW_FIELDS if "name" in rows[0] or field.key != "name")
    if len(rows) == frame.n:
        return Table("rows", title, shown, rows, print_limit=SOME_CASES)
    keys = {**columns, "row": frame.rows.astype(np.float64)}
    if naming := next((column for column in frame.data.columns.values() if column.is_identifier), None):
        keys["name"] = frame.pick(naming.values)
    return LongTable("rows", title, shown, rows, sort_keys=keys, rows_at=rows_at, print_limit=SOME_CASES)


def _breusch_pagan(fit: Fit, weighted: Floats) -> tuple[float, int]:
    """Koenker's studentised form: n R² of the squared residuals on the model's own columns and a constant."""
    frame, slopes = fit.design.frame, fit.estimable[fit.design.formula.intercept :]

    def read(rows: slice, out: Floats) -> None:
        fill(frame, slopes, rows, out[:, :-1])
        out[:, -1] = weighted[rows] ** 2 - fit.deviance / frame.n

    reduction = reduce_rows(read, frame.n, len(slopes) + 1, None, fit.progress)
    problem = reduction.problem(range(len(slopes)), len(slopes), np.arange(len(slopes)), True)
    solution, total = solve(problem), float(problem.y @ problem.y)
    defined = solution.rank > 1 and total > 1e-20 * fit.deviance**2 / frame.n
    return frame.n * (1 - solution.sse / total) if defined else np.nan, solution.rank - 1


def _checks(fit: Fit, weighted: Floats) -> Table:
    from scipy.stats import shapiro  # slow to load, and needed only here

    n = len(weighted)
    spread, df = _breusch_pagan(fit, weighted)
    normal = shapiro(weighted / weighted.std()) if 3 <= n <= SHAPIRO_ROWS and np.ptp(weighted) else None
    serial, serial_p = durbin_watson(fit)

    def test(key: str, name: str, statistic: float, p: float, holds: str, fails: str) -> Row:
        reading = "Not defined for this model" if np.isnan(p) else fails if p < 0.05 else holds
        return {"check": key, "name": name, "statistic": statistic, "p": p, "reading": reading}

    w, p = map(float, normal or (np.nan, np.nan))
    unequal = float(special.chdtrc(df, spread))
    rows: list[Row] = [
        test("breusch_pagan", "Breusch-Pagan", spread, unequal, "No sign of unequal spread", "Unequal spread: try HC3"),
        test("shapiro_wilk", "Shapiro-Wilk", w, p, "No sign of non-normal errors", "Evidence of non-normal errors"),
        test(
            "durbin_watson",
            "Durbin-Watson",
            serial,
            serial_p,
            "No clear pattern in the order of rows",
            "Neighbouring rows are related",
        ),
    ]
    if n > SHAPIRO_ROWS:
        rows[1]["reading"] = f"Not valid above {SHAPIRO_ROWS:,} rows: see the Q-Q plot"
    return Table("checks", "Checks", CHECK_FIELDS, rows)


def _figures(fit: Fit, weighted: Floats, standardized: Floats) -> list[Figure]:
    rows, fitted, size = fit.design.frame.rows, fit.fitted, np.sqrt(abs(standardized))
    order = np.argsort(standardized)[: np.count_nonzero(np.isfinite(standardized))]
    edge = 3 / 8 if len(order) <= 10 else 1 / 2
    expected = special.ndtri((np.arange(1, len(order) + 1) - edge) / (len(order) + 1 - 2 * edge))
    ends, across, standard = numbers(expected[[0, -1]]), Axis("Fitted value"), Axis("Std. residual")
    residual = Axis("Residual" if fit.design.frame.weights is None else "Weighted residual")
    zero = Rule("y", 0.0, colour="muted")
    normal = (Line(ends, ends, dashed=True, colour="muted"), scatter(expected, standardized[order], rows[order]))
    return [
        Figure(
            "residuals",
            "Residuals against fitted",
            across,
            residual,
            (zero, scatter(fitted, weighted, rows), smoother(fitted, weighted)),
        ),
        Figure("qq", "Normal Q-Q", Axis("Normal quantile"), standard, normal),
        Figure(
            "spread",
            "Scale-location",
            across,
            Axis("√|std. residual|"),
            (scatter(fitted, size, rows), smoother(fitted, size)),
        ),
        _leverage(fit, standardized),
    ]


def _leverage(fit: Fit, standardized: Floats) -> Figure:
    reach, top = float(np.nanmax(abs(standardized))) * 1.1, float(fit.leverage[np.isfinite(standardized)].max())
    at = np.linspace(0, min(top * 1.05, 0.999) or 1, 80)[1:]
    layers: list[Layer] = [Rule("y", 0.0, colour="muted"), scatter(fit.leverage, standardized, fit.design.frame.rows)]
    distances = [distance for distance in (0.5, 1) if distance * fit.rank * (1 / at[-1] - 1) < reach**2]
    for distance in distances:
        contour = np.sqrt(distance * fit.rank * (1 - at) / at)
        layers.append(
            Line(numbers(np.r_[at, np.nan, at]), numbers(np.r_[contour, np.nan, -contour]), dashed=True, colour="alert")
        )
    title = (
        f"Leverage, with Cook's D of {listed(map(str, distances))} dashed"
        if distances
        else "Leverage: every Cook's D < 0.5"
    )
    return Figure(
        "leverage",
        title,
        Axis("Leverage", limits=(0, top)),
        Axis("Std. residual", limits=(-reach, reach)),
        tuple(layers),
    )


def check_in_r(checks: Checks, options: ModelOptions, result: Result) -> None:
    use_model(checks, result, options.weights)
    rows = result.tables["rows"].rows
    checks.say(f"rows <- match({vector(row['row'] for row in rows)}, d$.row)")
    checks.check("rows", "influences(m)[rows, ]", rows, "fitted residual leverage standardized studentized cooks")
    if len(rows) < result.n:
        checks.unchecked.append(f"all but the {len(rows):,} most influential rows")
    for row in result.tables["checks"].rows:
        if row["check"] != "shapiro_wilk" or 3 <= result.n <= SHAPIRO_ROWS:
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
