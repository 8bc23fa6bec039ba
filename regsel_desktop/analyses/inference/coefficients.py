"""Coefficients, fit statistics and the fitted equation."""

from dataclasses import replace

import numpy as np
import pydantic

from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.inference._grouping import with_groups
from regsel_desktop.analyses.inference._mixed_r_checks import check_mixed_fit
from regsel_desktop.analyses.inference._random_intercept import LEVELS_VIEW, levels_section, mixed_summary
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
from regsel_desktop.analyses.shared.date_slopes import with_calendar_slopes
from regsel_desktop.analyses.shared.fitting import fit_model, fit_notices
from regsel_desktop.analyses.shared.kinds import other_kind_notices
from regsel_desktop.analyses.shared.plots import clearest
from regsel_desktop.analyses.shared.records import (
    fit_sentences,
    inference_sentence,
    model_record,
)
from regsel_desktop.analyses.shared.vocabulary import vocabulary_of
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.mixed.fit import MixedFit
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.mixed import has_mixed_model
from regsel_desktop.rcode.models import (
    can_check_r2,
    criteria_keys,
    inference_keys,
    is_perfect,
    keys_of_test,
    likelihood_keys,
    use_model,
)
from regsel_desktop.results.figures import Axis, Figure, interval_layers
from regsel_desktop.results.formatting import percent
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import Field, Table

VIEW = View("coefficients", "Coefficients")
UNCENTRED = "The model has no constant, so this is the share of the variation about zero, not about the mean."
SUMMARY_HELP = (
    "R² is the share of the response's variation that the model explains in these rows, and the residual SD is its "
    "typical miss on them. A small p says that the terms together explain more than chance would. AIC, AICc and BIC "
    "only serve to compare models of the same response on the same rows: lower is better."
)
LIKELIHOOD_HELP = (
    "The deviance is what the model leaves unexplained, and the null deviance is what a model with no terms leaves. "
    "The share explained runs lower than R² does, most of all for a yes/no response. A small p says that the terms "
    "together explain more than chance would. AIC, AICc and BIC only serve to compare models of the same response on "
    "the same rows: lower is better."
)
DISPERSION = Field("dispersion", "Dispersion", "number", "Pearson's χ² over its df. For Poisson counts it is near 1.")


class FitOptions(InferenceOptions, frozen=True):
    standardized: bool = pydantic.Field(False, title="Standardised", description="add standardised coefficients")


def run(data: Dataset, options: FitOptions, progress: Progress) -> Result:
    fit = fit_model(data, options, progress)
    coefficients = coefficient_table(fit, options.level, options.standardized)
    tables = (_summary(fit), with_calendar_slopes(with_groups(coefficients, fit.design), fit.design))
    sections = [Section(VIEW, tables, _figures(fit, options.level), _equation(fit))]
    if isinstance(fit, MixedFit):
        sections.append(levels_section(fit, options.level))
    record = model_record(fit.design, *fit_sentences(fit, options.family), inference_sentence(fit, options.level))
    notices = (*fit_notices(fit, options), *other_kind_notices(fit, options.family))
    return Result(fit.n, tuple(sections), notices, record=record)


def _equation(fit: Fit) -> str:
    """The table gives a date's slope for a month or a year, so the equation must say that it counts days."""
    frame = fit.design.frame
    names = dict.fromkeys(part.variable for slope in fit.slopes for part in slope.parts)
    dates = [name for name in names if not frame.is_basis(name) and frame.column(name).kind == "date"]
    return f"{equation(fit)}, with dates in days since 1 January 1970" if dates else equation(fit)


def _likelihood_summary(fit: Fit) -> Table:
    words = vocabulary_of(fit.spec)
    row = statistics(fit) | cells_of_test(fit.overall_test())
    own = [field for field in (fields.AUC, fields.THETA, DISPERSION) if field.key in row]
    overall = replace(words.test, help="The test of all terms together.")
    deviances = (fields.DEVIANCE, fields.NULL_DEVIANCE, fields.DF_RESIDUAL)
    shown = (
        words.r2,
        *own,
        overall,
        fields.DF,
        fields.P,
        *deviances,
        words.loglik,
        fields.AIC,
        fields.AICC,
        fields.BIC,
    )
    return Table("summary", "Fit", shown, [row], facts=True, help=LIKELIHOOD_HELP)


def _summary(fit: Fit) -> Table:
    if isinstance(fit, MixedFit):
        return mixed_summary(fit)
    if not fit.spec.is_least_squares:
        return _likelihood_summary(fit)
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
    places = fit.estimable_index[-len(slopes) :]
    coefficients = fit.coefficients()
    chosen = clearest(coefficients.take(places).scaled(units), level)
    if ratio := vocabulary_of(fit.spec).ratio:
        x = Axis(f"{ratio.label}, per SD or level (log scale)", log=True)
        units = units / np.log(10)
    else:
        unit = response_unit(fit.design).of_differences
        x = Axis(f"Change in {fit.design.formula.response}, per SD or level", unit=unit)
    names = Axis("", chosen.names([slope.name for slope in slopes]))
    drawn = (values[places] * units for values in (coefficients.estimate, *coefficients.interval(level)))
    layers = interval_layers(*(values[chosen.places] for values in drawn))
    title = chosen.title(f"Effects with {percent(level)} intervals", "clearest")
    return (Figure("coefficients", title, x, names, layers),)


def check_in_r(checks: Checks, options: FitOptions, result: Result) -> None:
    if has_mixed_model(checks, result):
        check_mixed_fit(checks, options, result)
        return
    formula = use_model(checks, result, options.weights)
    coefficients = result.tables["coefficients"].rows
    summary = result.tables["summary"].rows
    in_r = f'estimates(m, "{options.se}", {options.level})'
    overall = f'wald(m, "{options.se}", picking(m, m$assign > 0))'
    if options.standardized:
        checks.unchecked.append("the standardised coefficients")
    if not checks.spec.is_least_squares:
        checks.check("coefficients", in_r, coefficients, f"{inference_keys(coefficients)} ratio ratio_low ratio_high")
        checks.check("fit", "likelihoods(list(m))", summary, likelihood_keys(checks, [formula]))
        if summary[0]["df"] and can_check_r2(checks, [formula]):
            if options.se == "classical":
                overall = "ratio_test(refit(m, m$assign == 0), m)"
            checks.check("overall test", overall, summary, keys_of_test(summary[0]))
        return
    checks.check("coefficients", in_r, coefficients, inference_keys(coefficients))
    has_r2 = can_check_r2(checks, [formula])
    keys = f"{criteria_keys(checks, result)} sigma loglik"
    if has_r2:
        keys += " r2 adj_r2"
    checks.check("fit", "statistics(list(m))", summary, keys)
    if has_r2 and summary[0]["df"] and not is_perfect(result):
        checks.check("overall test", overall, summary, "df f p")


ANALYSIS = Analysis(
    name="fit",
    options=FitOptions,
    run=run,
    views=(VIEW, LEVELS_VIEW),
    mixed_views=(LEVELS_VIEW,),
    topics=(
        Topic(
            "fit", "Fitted model", ("summary", "coefficients"), view=VIEW, with_text=True, workbook_tables=("groups",)
        ),
    ),
    check_in_r=check_in_r,
    needs_least_squares=None,
)
