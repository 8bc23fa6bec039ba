"""Residual plots, the influence of each row, and checks of the assumptions."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import pydantic

from regsel_desktop.actions import ShowView
from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.diagnostics._checks import checks_table
from regsel_desktop.analyses.diagnostics._cutoffs import LIFT_VIEW, ROC_VIEW, Roc, lift_section, roc_of, roc_section
from regsel_desktop.analyses.diagnostics._group_levels import GROUPS_VIEW, group_sections
from regsel_desktop.analyses.diagnostics._in_time import TIME_CHECKS_IN_R, TIME_VIEW, time_sections
from regsel_desktop.analyses.diagnostics._residual_plots import residual_figures
from regsel_desktop.analyses.options import InView, ModelOptions
from regsel_desktop.analyses.shared.coefficients import residual_unit, response_unit
from regsel_desktop.analyses.shared.fitting import fit_notices, fit_with_noise
from regsel_desktop.analyses.shared.groups import groups_in_residuals, ignores_groups
from regsel_desktop.analyses.shared.kinds import modelled
from regsel_desktop.analyses.shared.records import model_record
from regsel_desktop.arrays import Ints
from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.memo import MemoTopic
from regsel_desktop.design.formula import Formula, read_formula
from regsel_desktop.design.matrix import build_design
from regsel_desktop.messages import Notice, Refusal, Remedy, counted
from regsel_desktop.models.assumptions import (
    can_test_normality,
)
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.generalized import GeneralizedFit
from regsel_desktop.models.influence import Influence, influence_of
from regsel_desktop.models.responses import family_for
from regsel_desktop.models.time_order import time_order
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.mixed import use_mixed_model
from regsel_desktop.rcode.spelling import number, vector
from regsel_desktop.results.figures import Figure, Points
from regsel_desktop.results.formatting import is_undefined
from regsel_desktop.results.long_table import LongTable
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import SOME_CASES, Field, Row, Table, rows_of
from regsel_desktop.units import PERCENT, PLAIN

PLOTS_VIEW = View("plots", "Plots")
ROWS_VIEW = View("rows", "Rows and checks")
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
# What differs for a yes/no or count model, by key.
DEVIANCE_FIELDS = {
    "residual": Field("residual", "Deviance residual", "number", "The signed root of the row's part of the deviance."),
    "studentized": Field("studentized", "Studentised", "number", "The signed root of the deviance lost without it."),
}
# The figures of a report, of which each kind of model has some.
REPORTED = (
    "binned",
    "calibration",
    "residuals",
    "qq",
    "spread",
    "frequencies",
    "leverage",
    "group-qq",
    "roc",
    "lift",
    "in-time",
    "autocorrelations",
)
COUNT_METHOD = "The fit was checked with randomised quantile residuals, the dispersion and the number of zeros."
METHODS = {
    "gaussian": "Assumptions were checked with residual plots and tests of the residuals.",
    "binomial": "The fit was checked with binned and randomised quantile residuals, and the Hosmer-Lemeshow test.",
    "poisson": COUNT_METHOD,
    "negbin": COUNT_METHOD,
}
ROWS_HELP = (
    "One line for each row of the data. A studentised residual beyond 3 either way marks a row that the model misses "
    "badly, and a Cook's D near 0.5 or above marks one that moves the model by itself. Check such rows for mistakes "
    "before you think of excluding them."
)


class DiagnoseOptions(ModelOptions, frozen=True):
    most_rows: int | None = pydantic.Field(
        None, ge=1, description="list only this many rows, the most influential first"
    )
    cutoff: Annotated[float, InView(ROC_VIEW)] = pydantic.Field(
        0.5, ge=0, le=1, title="Cut-off", description="for a yes/no response, flag a case whose chance is at least this"
    )


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """All that stays the same while the cut-off moves."""

    result: Result
    roc: Roc | None  # of a yes/no response


_DIAGNOSES = MemoTopic[str, Diagnosis](max_entries=1)


def run(data: Dataset, options: DiagnoseOptions, progress: Progress) -> Result:
    if family_for(data, read_formula(options.formula, data).response, options.family) != "binomial":
        return _diagnosis(data, options, progress).result
    key = options.model_dump_json(exclude={"cutoff"})
    diagnosis = data.remember(_DIAGNOSES, key, lambda: _diagnosis(data, options, progress))
    assert diagnosis.roc
    sorting = (roc_section(diagnosis.roc, options.cutoff), lift_section(diagnosis.roc))
    return replace(diagnosis.result, sections=(*diagnosis.result.sections, *sorting))


def _diagnosis(data: Dataset, options: DiagnoseOptions, progress: Progress) -> Diagnosis:
    fit = fit_with_noise(data, options, progress)
    influence = influence_of(fit)
    if influence.has_full_leverage.all():
        raise Refusal("The model has as many coefficients as rows, so it has no residuals to look into.")
    figures = tuple(_with_names(figure, data) for figure in residual_figures(fit, influence))
    tables = (checks_table(fit), _rows_table(fit, influence, options.most_rows))
    sections = (
        Section(PLOTS_VIEW, (), figures),
        Section(ROWS_VIEW, tables, figures[::-1]),
        *group_sections(fit),
        *time_sections(fit),
    )
    notices = (*fit_notices(fit, options), *_full_leverage_notices(influence))
    result = Result(fit.n, sections, notices, record=model_record(fit.design, _method(fit)))
    return Diagnosis(result, roc_of(fit) if isinstance(fit, GeneralizedFit) and fit.family.is_binomial else None)


def _method(fit: Fit) -> str:
    if fit.spec.is_mixed:
        return "The fit was checked with the residuals about each group's level, and a normal plot of those levels."
    if not fit.spec.is_gaussian and groups_in_residuals(fit):
        return "The fit was checked with plots of randomised quantile residuals."
    return METHODS[fit.spec.family]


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
        if isinstance(layer, Points) and layer.rows:
            layer = replace(layer, names=_names(data, layer.rows))
        layers.append(layer)
    return replace(figure, layers=tuple(layers))


def _row_fields(fit: Fit) -> list[Field]:
    if fit.spec.is_gaussian:
        units = {"fitted": response_unit(fit.design), "residual": residual_unit(fit)}
        return [replace(field, unit=units.get(field.key, PLAIN)) for field in ROW_FIELDS]
    unit = PERCENT if fit.spec.family == "binomial" else PLAIN
    own = DEVIANCE_FIELDS | {"fitted": Field("fitted", "Fitted", "number", f"The {modelled(fit)}.", unit=unit)}
    return [own.get(field.key, field) for field in ROW_FIELDS]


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
    shown = tuple(field for field in _row_fields(fit) if field.key != "name" or identifier is not None)
    note = ""
    if grouping := fit.design.formula.grouping:
        note = f"All of these count the level of the row's {grouping.name}, so Cook's D runs high in small groups."
    if limit is None:
        return Table("rows", "Rows", shown, rows_at(np.arange(fit.n)), note, print_limit=SOME_CASES, help=ROWS_HELP)
    by_influence = np.argsort(-np.nan_to_num(influence.cooks_distance, nan=np.inf))
    rows = rows_at(by_influence[:limit])
    if fit.n <= limit:
        return Table("rows", "Rows by influence", shown, rows, note, print_limit=SOME_CASES, help=ROWS_HELP)
    sort_keys = {**columns, "row": frame.rows.astype(np.float64)}
    if identifier is not None:
        sort_keys["name"] = frame.pick(identifier.values)
    title = f"The first {limit:,} of {fit.n:,} rows, by influence until sorted"
    return LongTable(
        "rows", title, shown, rows, note, sort_keys=sort_keys, rows_at=rows_at, print_limit=SOME_CASES, help=ROWS_HELP
    )


def check_in_r(checks: Checks, options: DiagnoseOptions, result: Result) -> None:
    formula = use_mixed_model(checks, result, options.weights)
    rows = result.tables["rows"].rows
    checks.say(f"rows <- match({vector(row['row'] for row in rows)}, d$.row)")
    _check_rows(checks, rows)
    if len(rows) < result.n:
        checks.unchecked.append(f"all but the {len(rows):,} most influential rows")
    is_grouped = formula.grouping or ignores_groups(build_design(formula, checks.frame), formula.terms)
    for row in result.tables["checks"].rows:
        if checks.data.time and row["check"] in TIME_CHECKS_IN_R:
            _check_in_time(checks, row)
        elif is_grouped:
            _check_in_groups(checks, formula, row)
        elif row["check"] != "shapiro_wilk" or can_test_normality(result.n):
            # Both programs integrate numerically, or iterate.
            within = 1e-7 if row["check"] == "durbin_watson" or not checks.spec.is_least_squares else 0
            checks.check(str(row["name"]), f"{row['check']}(m)", [row], "statistic p", within)
    if "rates" in result.tables and checks.spec.is_mixed:
        checks.unchecked.append("the ROC curve and the lift")
    elif "rates" in result.tables:
        cutoff = number(options.cutoff)
        rates = "sensitivity specificity precision accuracy auc"
        checks.check("rates at the cut-off", f"rates_at(m, {cutoff})", result.tables["rates"].rows, rates)
        checks.check("hits and misses", f"confusion(m, {cutoff})", result.tables["confusion"].rows, "flagged cleared")
        checks.unchecked.append("the lift")


def _check_rows(checks: Checks, rows: list[Row]) -> None:
    keys = "fitted residual leverage standardized studentized cooks"
    if checks.spec.is_least_squares:
        checks.check("rows", "influences(m)[rows, ]", rows, keys)
    elif not checks.spec.is_mixed:  # the root of a deviance near zero has only half of its digits
        checks.check("rows", "glm_influences(m)[rows, ]", rows, keys, within=1e-7)
    elif checks.spec.is_gaussian:
        keys = "fitted residual leverage standardized cooks"
        checks.check("rows", "mixed_influences(m)[rows, ]", rows, keys, roughly=True)
        checks.unchecked.append("the studentised residuals")
    else:
        checks.check("rows", "mixed_influences(m)[rows, ]", rows, "fitted residual", roughly=True)
        checks.unchecked.append("the leverages and what follows from them, for which lme4 ignores the working weights")


def _check_in_groups(checks: Checks, formula: Formula, row: Row) -> None:
    grouping = formula.grouping or checks.frame.grouping
    assert grouping
    if checks.spec.is_gaussian and not is_undefined(row["p"]):
        in_r = f"{row['check']}(m, {checks.groups(grouping)})"
        checks.check(str(row["name"]), in_r, [row], "statistic p", roughly=checks.spec.is_mixed)
    else:
        checks.unchecked.append(f"the {row['name']} check")


def _check_in_time(checks: Checks, row: Row) -> None:
    order = time_order(checks.frame)
    if order.is_panel or order.has_repeats or checks.spec.is_mixed:
        checks.unchecked.append(f"{row['name']}, which lmtest has only for one series")
    else:
        checks.check(str(row["name"]), f"{TIME_CHECKS_IN_R[str(row['check'])]}(m)", [row], "statistic p", 1e-7)


ANALYSIS = Analysis(
    name="diagnose",
    options=DiagnoseOptions,
    run=run,
    views=(PLOTS_VIEW, ROWS_VIEW, GROUPS_VIEW, TIME_VIEW, ROC_VIEW, LIFT_VIEW),
    topics=(
        Topic(
            "diagnostics", "Diagnostics", ("checks", "rates", "confusion"), figures=REPORTED, workbook_tables=("lift",)
        ),
        Topic("rows", "Influence of each row", ("rows",), optional=True),
    ),
    check_in_r=check_in_r,
    needs_least_squares=None,
    yes_no_views=(ROC_VIEW, LIFT_VIEW),
    time_views=(TIME_VIEW,),
    mixed_views=(GROUPS_VIEW,),
)
