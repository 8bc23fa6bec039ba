"""Coefficients, fit statistics and the fitted equation."""

from dataclasses import replace

import numpy as np
import pydantic

from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.options import InferenceOptions
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.coefficients import (
    SIGMA,
    coefficient_table,
    equation,
    inference,
    standard_deviations,
    statistics,
)
from regsel_desktop.analyses.shared.fitting import fit_model
from regsel_desktop.analyses.shared.records import errors_sentence, model_record, model_sentences
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.engine.distributions import f_tail, ratio
from regsel_desktop.engine.linear.extra_squares import wald
from regsel_desktop.models.fit import Fit
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.models import INFERENCE, criteria_keys, is_perfect, share_keys, use_model
from regsel_desktop.results.figures import Axis, Figure, interval_layers
from regsel_desktop.results.formatting import percent
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import Table

VIEW = View("coefficients", "Coefficients")
UNCENTRED = "The model has no constant, so this is the share of the variation about zero, not about the mean."


class FitOptions(InferenceOptions, frozen=True):
    standardized: bool = pydantic.Field(False, title="Standardised", description="add standardised coefficients")


def run(data: Dataset, options: FitOptions, progress: Progress) -> Result:
    fit = fit_model(data, options, progress)
    tables = (_summary(fit), coefficient_table(fit, options.level, options.standardized))
    section = Section(VIEW, tables, _figures(fit, options.level), equation(fit))
    record = model_record(fit.design, *model_sentences(fit.design), errors_sentence(options.se, options.level))
    return Result(fit.design.frame.n, (section,), fit.notices, record=record)


def overall_test(fit: Fit) -> tuple[int, float]:
    """The df and F of the model against a constant, or against zero if it spans none."""
    solution, df = fit.solution, fit.solution.rank - fit.spans_constant
    robust = fit.robust_covariance
    if robust is None:
        return df, float(ratio(max(fit.total_ss - solution.sse, 0) / solution.mse, df))
    directions = np.eye(len(solution.effects))
    if len(directions) > df:  # the constant is a mix of columns: test all other directions
        constant = sum(fit.root_weights[rows] ** 2 @ fit.rotate(block) for rows, block in fit.blocks())
        directions = np.linalg.svd(np.atleast_2d(constant))[2][1:]
    return df, float(ratio(wald(directions, solution.effects, robust), df))


def _summary(fit: Fit) -> Table:
    df, f = overall_test(fit)
    row = {**statistics(fit), "df": df, "f": f, "p": float(f_tail(f, df, fit.solution.df_residual))}
    shares = [fields.R2, fields.ADJ_R2]
    if not fit.spans_constant:
        shares = [replace(field, label=f"{field.label} (uncentred)", help=UNCENTRED) for field in shares]
    overall = replace(fields.F, help="The test of all terms together.")
    shown = (*shares, SIGMA, overall, fields.P, fields.DF_RESIDUAL, fields.SSE, fields.LOGLIK)
    return Table("summary", "Fit", (*shown, fields.AIC, fields.AICC, fields.BIC), [row], facts=True)


def _figures(fit: Fit, level: float) -> tuple[Figure, ...]:
    """Slopes have units of their own, so each is drawn for one standard deviation of its column."""
    first = int(fit.design.formula.intercept)
    slopes = fit.estimable[first:]
    if not slopes:
        return ()
    units = np.where([slope.is_indicator for slope in slopes], 1, standard_deviations(fit)[fit.places[first:]])
    drawn = inference(fit, fit.estimates[first:] * units, fit.errors_of(fit.solution.root)[first:] * units, level)
    x = Axis(f"Change in {fit.design.formula.response}, per SD or level")
    layers = interval_layers(drawn["estimate"], drawn["ci_low"], drawn["ci_high"])
    names = Axis("", [slope.name for slope in slopes])
    return (Figure("coefficients", f"Effects with {percent(level)} intervals", x, names, layers),)


def check_in_r(checks: Checks, options: FitOptions, result: Result) -> None:
    formula = use_model(checks, result, options.weights)
    coefficients, summary = result.tables["coefficients"].rows, result.tables["summary"].rows
    checks.check("coefficients", f'estimates(m, "{options.se}", {options.level})', coefficients, INFERENCE)
    shares = share_keys(checks, [formula])
    checks.check("fit", "statistics(list(m))", summary, f"{criteria_keys(checks, result)} sigma loglik{shares}")
    if shares and summary[0]["df"] and not is_perfect(result):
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
