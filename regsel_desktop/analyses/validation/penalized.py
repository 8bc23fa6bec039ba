"""Lasso, ridge and elastic net: the path, the cross-validated penalty, and a refit of the chosen terms."""

from dataclasses import replace
from typing import Annotated

import numpy as np
import pydantic

from regsel_desktop.analyses.base import Analysis, TimeEstimate, Topic
from regsel_desktop.analyses.options import When
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.date_slopes import with_calendar_slopes
from regsel_desktop.analyses.shared.searches import OPTIMISTIC, search_record, use_model
from regsel_desktop.analyses.shared.vocabulary import vocabulary_of
from regsel_desktop.analyses.validation._folds import Split, SplitOptions
from regsel_desktop.analyses.validation._honesty import flattery_notices
from regsel_desktop.analyses.validation._measure import error_band, measure_of
from regsel_desktop.analyses.validation._penalised_fit import (
    LambdaRule,
    PenalisedFit,
    fit_penalised,
    plain_penalty_notices,
    read_folds,
)
from regsel_desktop.analyses.validation._repeated import (
    GROUP,
    repeats_estimate,
)
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.labels import coefficient_label
from regsel_desktop.engine.resampling.folds import NEVER
from regsel_desktop.engine.resampling.tuning import Tuning
from regsel_desktop.messages import Notice, counted
from regsel_desktop.models.candidates import Candidates
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Axis, Figure, Layer, Line, Rule, numbers
from regsel_desktop.results.formatting import number
from regsel_desktop.results.result import Result, Section, Selection, View
from regsel_desktop.results.tables import ALL_COEFFICIENTS, Field, Row, Table, rows_of

VIEW = View("penalized", "Penalised")
LAMBDA = Field("lambda", "λ", "number", "The penalty, on columns standardised with divisor n.")
FACTS = (
    LAMBDA,
    Field("nonzero", "Non-zero", "count", "The slopes that the penalty leaves."),
    Field("lambda_best", "Best λ", "number", "The penalty with the lowest held-out error."),
    Field("lambda_1se", "1-SE λ", "number", "The largest penalty within one standard error of the best."),
)
COEFFICIENTS = (
    fields.COEFFICIENT,
    Field("estimate", "Penalised", "number", "The shrunken estimate, in the data's units."),
    Field("refit", "Refitted", "number", "The chosen terms without a penalty, with their margins added."),
)
FACTS_HELP = (
    "λ sets how hard the coefficients are pulled towards zero: the larger it is, the simpler the model. The best λ "
    "predicted unseen rows best, and the 1-SE λ is the simplest choice that was not clearly worse."
)
COEFFICIENTS_HELP = (
    "The penalised estimates are pulled towards zero on purpose, which often predicts better, and a zero means that "
    "the term is left out. Refitted is what the ordinary fit gives for the terms that are kept."
)
CURVE_HELP = (
    "The error on unseen rows at each penalty, from the heaviest to the lightest. Look for the lowest; penalties within"
    " one SE of it do about as well."
)
MAX_PATHS_NAMED = 6
MAX_PATHS_DRAWN = 200


class PenalizedOptions(SplitOptions, frozen=True):
    alpha: float = pydantic.Field(
        1.0, ge=0, le=1, title="α", description="1 is the lasso, 0 is ridge, and between them is the elastic net"
    )
    lambda_: float | None = pydantic.Field(
        None, ge=0, le=1e12, title="Fixed λ", examples=[1], description="the penalty; otherwise it is cross-validated"
    )
    rule: Annotated[LambdaRule, When("lambda_", (None,))] = pydantic.Field(
        "best", title="Pick", description="the penalty with the lowest error, or the largest within one standard error"
    )


def estimate(data: Dataset, options: PenalizedOptions, progress: Progress) -> TimeEstimate:
    _, split, candidates = read_folds(data, options, progress)
    folds = len(split.folds.each)
    return repeats_estimate(candidates, [], folds, folds * candidates.scorer.costs.penalised_path)


def run(data: Dataset, options: PenalizedOptions, progress: Progress) -> Result:
    division, split, candidates = read_folds(data, options, progress)
    choice = options.rule if options.lambda_ is None else options.lambda_
    fit = fit_penalised(candidates, split, options.alpha, choice, progress)

    title = {1.0: "Lasso", 0.0: "Ridge"}.get(options.alpha, "Elastic net")
    tables = (_facts(fit, options.alpha), _coefficients(candidates, fit, title), _curve(candidates, fit.tuning, split))
    marks = []
    if fit.lambda_:
        marks.append(Rule("x", float(np.log10(fit.lambda_)), colour="ink"))
    figures = (_paths(candidates, fit.tuning, marks), _errors(candidates, fit.tuning, marks))
    notices = (
        *_notices(candidates, split, fit, title),
        *flattery_notices(split, candidates, fit.terms),
        *division.notices_of(candidates),
    )
    seed = options.seed if split.is_random else None
    record = search_record(
        candidates, _method(options, fit, split, candidates), seed, chosen=candidates.formula_of(fit.terms)
    )
    return Result(candidates.scorer.n, (Section(VIEW, tables, figures),), notices, record=record, selection=Selection())


def _facts(fit: PenalisedFit, alpha: float) -> Table:
    facts: Row = {"lambda": fit.lambda_, "alpha": alpha, "nonzero": int(np.count_nonzero(fit.coefficients[1:]))}
    scores = fit.tuning.scores
    if scores.rows:
        facts["lambda_best"] = float(fit.tuning.lambdas[scores.best])
        facts["lambda_1se"] = float(fit.tuning.lambdas[scores.simplest])
    return Table("penalty", "Penalty", FACTS, [facts], facts=True, help=FACTS_HELP)


def _coefficients(candidates: Candidates, fit: PenalisedFit, title: str) -> Table:
    refitted = candidates.shown(fit.refitted.coefficients)
    rows = rows_of(
        term=[regressor.name for regressor in candidates.design.coefficients],
        estimate=candidates.shown(fit.coefficients),
        refit=np.where(refitted == 0, np.nan, refitted),
    )
    table = Table(
        "coefficients",
        f"{title} coefficients",
        COEFFICIENTS,
        rows,
        print_limit=ALL_COEFFICIENTS,
        help=COEFFICIENTS_HELP,
    )
    return with_calendar_slopes(table, candidates.design, ("estimate", "refit"))


def _curve(candidates: Candidates, tuning: Tuning, split: Split) -> Table:
    measure = measure_of(candidates)
    rows = rows_of(**{"lambda": tuning.lambdas}, **measure.columns(tuning.scores))
    note = f"By {split.how}. The Error view allows for having chosen the penalty."
    return Table("penalties", "Held-out error at each penalty", (LAMBDA, *measure.fields), rows, note, help=CURVE_HELP)


def _notices(candidates: Candidates, split: Split, fit: PenalisedFit, title: str) -> list[Notice]:
    verdict = f"{title} keeps {counted(len(fit.terms), 'term')}. {OPTIMISTIC.message}"
    notices = [Notice(OPTIMISTIC.code, "info", verdict, use_model(candidates, fit.terms, "Use the refitted model"))]
    if not fit.converged:
        message = "The solver did not fully converge, as happens with tiny penalties on collinear columns."
        notices.append(Notice("not-converged", "warning", message))
    if fit.refitted.is_firths:
        message = "The terms that are kept predict some outcomes perfectly (separation), so the refit is Firth's."
        if fit.is_locked_separated:
            message += " The locked terms do so alone, so they have Firth's correction in the penalised fit too."
        notices.append(Notice("refit-separated", "warning", message))
    notices += plain_penalty_notices(candidates)
    if unscored := int((split.folds.labels[0] != NEVER).sum()) - fit.tuning.scores.rows:
        message = f"{counted(unscored, 'held-out row')} could not be scored, having a level that training lacked."
        notices.append(Notice("unseen-level", "warning", message))
    return notices


def _method(options: PenalizedOptions, fit: PenalisedFit, split: Split, candidates: Candidates) -> str:
    name = {1.0: "A lasso", 0.0: "A ridge regression"}.get(options.alpha, f"An elastic net (α = {options.alpha:g})")
    if not candidates.spec.is_gaussian:
        kind = {1.0: "the lasso", 0.0: "a ridge penalty"}.get(options.alpha, f"an elastic net (α = {options.alpha:g})")
        name = f"A {vocabulary_of(replace(candidates.spec, is_mixed=False)).model} with {kind}"
    text = f"{name} was fitted on standardised columns"
    if candidates.spec.is_mixed:
        text += ", without the random intercept"
    if candidates.spec.family == "negbin":
        text += ", θ held at its estimate from all candidates"
    if candidates.has_wide_terms:
        text += ", each term penalised as a whole"
    text += f", with λ = {number(fit.lambda_)}"
    if options.lambda_ is not None:
        return f"{text}."
    if options.rule == "best":
        return f"{text}, the penalty of lowest error by {split.how}."
    return f"{text}, the largest penalty within one standard error of the lowest error by {split.how}."


def _lambda_axis(marks: list[Rule]) -> Axis:
    """It names the mark, since the legend could cover a label on the line."""
    return Axis("λ (log scale), dashed where chosen" if marks else "λ (log scale)", log=True)


def _paths(candidates: Candidates, tuning: Tuning, marks: list[Rule]) -> Figure:
    x = np.log10(tuning.lambdas)
    per_sd = tuning.coefficients[:, 1:] * candidates.scorer.column_sds
    order = np.argsort(-abs(per_sd).sum(axis=0), kind="stable")
    # The lesser paths make one line, with a gap after each.
    lesser = np.pad(per_sd[:, order[MAX_PATHS_NAMED:MAX_PATHS_DRAWN]].T, ((0, 0), (0, 1)), constant_values=np.nan)
    lesser_x = np.tile(np.append(x, np.nan), len(lesser))
    layers: list[Layer] = [Line(numbers(lesser_x), numbers(lesser.ravel()), colour="grid"), *marks]
    for colour, column in enumerate(order[:MAX_PATHS_NAMED].tolist()):
        name = coefficient_label(candidates.design, candidates.design.regressors[column])
        layers.append(Line(numbers(x), numbers(per_sd[:, column]), colour=colour, label=name))
    return Figure("paths", "Coefficient paths", _lambda_axis(marks), Axis("Coefficient per SD"), tuple(layers))


def _errors(candidates: Candidates, tuning: Tuning, marks: list[Rule]) -> Figure:
    x = numbers(np.log10(tuning.lambdas))
    layers: tuple[Layer, ...] = (error_band(x, tuning.scores), Line(x, numbers(tuning.scores.error)), *marks)
    return Figure("errors", "Error against penalty", _lambda_axis(marks), measure_of(candidates).axis, layers)


ANALYSIS = Analysis(
    name="penalized",
    options=PenalizedOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("penalized", "Penalised fit", ("penalty", "coefficients"), view=VIEW),),
    arguments=("candidates",),
    estimate=estimate,
    uses_cluster=True,
    needs_least_squares=None,
    group=GROUP,
)
