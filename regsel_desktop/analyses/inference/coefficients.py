"""Coefficients, fit statistics and the fitted equation."""

from dataclasses import replace

import numpy as np
import pydantic

from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.inference._grouping import with_groups
from regsel_desktop.analyses.options import InferenceOptions
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.coefficients import (
    SIGMA,
    cells_of_test,
    coefficient_table,
    equation,
    residual_unit,
    response_unit,
    statistics,
)
from regsel_desktop.analyses.shared.fitting import fit_model, fit_notices
from regsel_desktop.analyses.shared.plots import clearest
from regsel_desktop.analyses.shared.records import errors_sentence, model_record, model_sentences
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.models.fit import Fit
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.models import INFERENCE, can_check_r2, criteria_keys, is_perfect, use_model
from regsel_desktop.results.figures import Axis, Figure, interval_layers
from regsel_desktop.results.formatting import percent
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import Table

VIEW = View("coefficients", "Coefficients")
UNCENTRED = "The model has no constant, so this is the share of the variation about zero, not about the mean."
SUMMARY_HELP = (
    "R² is the share of the response's variation that the model explains in these rows, and the residual SD is its "
    "typical miss on them. A small p says that the terms together explain more than chance would. AIC, AICc and BIC "
    "only serve to compare models of the same response on the same rows: lower is better."
)


class FitOptions(InferenceOptions, frozen=True):
    standardized: bool = pydantic.Field(False, title="Standardised", description="add standardised coefficients")


def run(data: Dataset, options: FitOptions, progress: Progress) -> Result:
    fit = fit_model(data, options, progress)
    coefficients = coefficient_table(fit, options.level, options.standardized)
    tables = (_summary(fit), with_groups(coefficients, fit.design))
    section = Section(VIEW, tables, _figures(fit, options.level), equation(fit))
    record = model_record(fit.design, *model_sentences(fit.design), errors_sentence(options.se, options.level))
    return Result(fit.n, (section,), fit_notices(fit, options), record=record)


def _summary(fit: Fit) -> Table:
    row = statistics(fit) | cells_of_test(fit.overall_test())
    shares = [fields.R2, fields.ADJ_R2]
    if not fit.spans_constant:
        shares = [replace(field, label=f"{field.label} (uncentred)", help=UNCENTRED) for field in shares]
    overall = replace(fields.F, help="The test of all terms together.")
    sigma = replace(SIGMA, unit=residual_unit(fit))
    shown = (*shares, sigma, overall, fields.P, fields.DF_RESIDUAL, fields.SSE, fields.LOGLIK)
    return Table("summary", "Fit", (*shown, fields.AIC, fields.AICC, fields.BIC), [row], facts=True, help=SUMMARY_HELP)


def _figures(fit: Fit, level: float) -> tuple[Figure, ...]:
    """Slopes have units of their own, so each is drawn for one standard deviation of its column."""
    slopes = fit.slopes
    if not slopes:
        return ()
    units = np.where([slope.is_indicator for slope in slopes], 1, fit.standard_deviations(slopes))
    drawn = fit.coefficients().take(fit.estimable_index[-len(slopes) :]).scaled(units)
    chosen = clearest(drawn, level)
    drawn = drawn.take(chosen.places)
    unit = response_unit(fit.design).of_differences
    x = Axis(f"Change in {fit.design.formula.response}, per SD or level", unit=unit)
    names = Axis("", chosen.names([slope.name for slope in slopes]))
    layers = interval_layers(drawn.estimate, *drawn.interval(level))
    title = chosen.title(f"Effects with {percent(level)} intervals", "clearest")
    return (Figure("coefficients", title, x, names, layers),)


def check_in_r(checks: Checks, options: FitOptions, result: Result) -> None:
    formula = use_model(checks, result, options.weights)
    coefficients = result.tables["coefficients"].rows
    summary = result.tables["summary"].rows
    checks.check("coefficients", f'estimates(m, "{options.se}", {options.level})', coefficients, INFERENCE)
    has_r2 = can_check_r2(checks, [formula])
    keys = f"{criteria_keys(checks, result)} sigma loglik"
    if has_r2:
        keys += " r2 adj_r2"
    checks.check("fit", "statistics(list(m))", summary, keys)
    if has_r2 and summary[0]["df"] and not is_perfect(result):
        checks.check("overall test", f'wald(m, "{options.se}", picking(m, m$assign > 0))', summary, "df f p")
    if options.standardized:
        checks.unchecked.append("the standardised coefficients")


ANALYSIS = Analysis(
    name="fit",
    options=FitOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("fit", "Fitted model", ("summary", "coefficients"), view=VIEW, with_text=True),),
    check_in_r=check_in_r,
)
