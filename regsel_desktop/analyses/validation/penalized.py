"""Lasso, ridge and elastic net: the path, the cross-validated penalty, and a refit of the chosen terms."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pydantic

from regsel_desktop.actions import UseModel
from regsel_desktop.analyses.base import Analysis, TimeEstimate, Topic
from regsel_desktop.analyses.options import When
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.searches import OPTIMISTIC, read_candidates
from regsel_desktop.analyses.validation._folds import Split, SplitOptions, folds_of
from regsel_desktop.analyses.validation._holdout import Division, divide
from regsel_desktop.analyses.validation._repeated import ERROR, GROUP, RMSE, frame_within_limit, repeats_estimate
from regsel_desktop.arrays import Floats
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.engine.resampling.penalties import EXACT
from regsel_desktop.engine.resampling.sample import Sample, slopes_of
from regsel_desktop.engine.resampling.scores import Scores
from regsel_desktop.engine.resampling.tuning import Tuning, cross_validate
from regsel_desktop.messages import Notice, Refusal, Remedy, counted
from regsel_desktop.models.candidates import Candidates
from regsel_desktop.models.samples import penalty_of, sample_of
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Axis, Band, Figure, Layer, Line, Rule, numbers
from regsel_desktop.results.formatting import number
from regsel_desktop.results.result import Result, Section, Selection, View
from regsel_desktop.results.tables import ALL_COEFFICIENTS, Field, Row, Table, rows_of

Choice = Literal["best", "simplest"]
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
    Field("refit", "Refitted", "number", "By least squares on the chosen terms, with their margins added."),
)
PATHS_NAMED = 6


class PenalizedOptions(SplitOptions, frozen=True):
    alpha: float = pydantic.Field(
        1.0, ge=0, le=1, title="α", description="1 is the lasso, 0 is ridge, and between them is the elastic net"
    )
    lambda_: float | None = pydantic.Field(
        None, ge=0, le=1e12, title="Fixed λ", examples=[1], description="the penalty; otherwise it is cross-validated"
    )
    rule: Annotated[Choice, When("lambda_", (None,))] = pydantic.Field(
        "best", title="Pick", description="the penalty with the lowest error, or the largest within one standard error"
    )


@dataclass(frozen=True)
class PenalisedFit:
    sample: Sample
    tuning: Tuning
    value: float  # of the penalty
    slopes: Floats
    terms: list[int]  # those that it keeps, with all that they need
    converged: bool


def read_folds(data: Dataset, options: SplitOptions, progress: Progress) -> tuple[Division, Split, Candidates]:
    """The candidates on the training rows, and the folds of those rows that choose a penalty."""
    division = divide(data, options)
    split = folds_of(frame_within_limit(division.data, options, options.splitting), options)
    return division, split, read_candidates(division.data, options, progress, options.splitting)


def fit_penalised(
    candidates: Candidates, split: Split, alpha: float, choice: Choice | float, progress: Progress
) -> PenalisedFit:
    """`choice` is the penalty, or the way to pick it."""
    problem = candidates.problem
    sample = sample_of(candidates.design, problem)
    penalty = penalty_of(candidates, alpha)
    tuning = cross_validate(penalty, sample, split.folds, progress)
    grid, scores = tuning.penalties, tuning.scores
    if not isinstance(choice, str):
        value = choice
    elif scores.rows:
        value = float(grid[scores.best if choice == "best" else scores.simplest])
    else:
        raise Refusal("No held-out row can be scored: each has a level that its training rows lack.")
    converged = True
    if value:
        path = penalty.path(tuning.standardised, np.append(grid[grid > value], value), progress, EXACT)
        slopes = path.slopes[-1]
        converged = path.converged
    elif candidates.rules.admits(set(range(problem.term_count))):
        slopes = slopes_of(problem, np.arange(len(problem.term_of)))
    else:
        slopes = slopes_of(problem, problem.columns_of(problem.term_of[tuning.slopes[-1] != 0]))
    terms = sorted(penalty.model_of(set(problem.term_of[slopes != 0].tolist())))
    return PenalisedFit(sample, tuning, value, slopes, terms, converged)


def estimate(data: Dataset, options: PenalizedOptions, progress: Progress) -> TimeEstimate:
    _, split, candidates = read_folds(data, options, progress)
    folds = len(split.folds.each)
    return repeats_estimate(candidates, [], folds, folds * len(candidates.problem.y) ** 2 * 1e-6)


def run(data: Dataset, options: PenalizedOptions, progress: Progress) -> Result:
    division, split, candidates = read_folds(data, options, progress)
    problem = candidates.problem
    choice = options.rule if options.lambda_ is None else options.lambda_
    fit = fit_penalised(candidates, split, options.alpha, choice, progress)
    grid, scores = fit.tuning.penalties, fit.tuning.scores

    refitted = slopes_of(problem, problem.columns_of(fit.terms))
    estimates, refit = fit.sample.in_units(np.pad([fit.slopes, refitted], ((0, 0), (1, 0))))
    names = [regressor.name for regressor in candidates.design.coefficients]
    coefficients = rows_of(term=names, estimate=estimates, refit=np.where(refit == 0, np.nan, refit))
    facts: Row = {"lambda": fit.value, "alpha": options.alpha, "nonzero": int(np.count_nonzero(fit.slopes))}
    if scores.rows:
        facts |= {"lambda_best": float(grid[scores.best]), "lambda_1se": float(grid[scores.simplest])}
    curve = Table(
        "penalties",
        "Held-out error at each penalty",
        (LAMBDA, RMSE, ERROR),
        rows_of(**{"lambda": grid}, rmse=scores.rmse, rmse_se=scores.standard_error),
        f"By {split.how}. This chooses the penalty; the Error view measures the fit with that choice allowed for.",
    )
    title = {1.0: "Lasso", 0.0: "Ridge"}.get(options.alpha, "Elastic net")
    tables = (
        Table("penalty", "Penalty", FACTS, [facts], facts=True),
        Table("coefficients", f"{title} coefficients", COEFFICIENTS, coefficients, print_limit=ALL_COEFFICIENTS),
        curve,
    )
    marks = [Rule("x", float(np.log10(fit.value)), colour="ink", label="Chosen")] if fit.value else []
    figures = (_paths(candidates, grid, fit.tuning.slopes, marks), _errors(grid, scores, marks))

    use = Remedy("Use the refitted model", UseModel(candidates.formula_of(fit.terms)))
    verdict = f"{title} keeps {counted(len(fit.terms), 'term')}. {OPTIMISTIC.message}"
    notices = [Notice(OPTIMISTIC.code, "info", verdict, use)]
    if not fit.converged:
        message = "The solver did not fully converge, as happens with tiny penalties on collinear columns."
        notices.append(Notice("not-converged", "warning", message))
    if unscored := problem.n - scores.rows:
        message = f"{counted(unscored, 'held-out row')} could not be scored, having a level that training lacked."
        notices.append(Notice("unseen-level", "warning", message))
    notices += division.notices_of(candidates)
    seed = options.seed if split.is_random else None
    record = candidates.record(_method(options, fit, split, candidates), seed, chosen=candidates.formula_of(fit.terms))
    return Result(problem.n, (Section(VIEW, tables, figures),), tuple(notices), record=record, selection=Selection())


def _method(options: PenalizedOptions, fit: PenalisedFit, split: Split, candidates: Candidates) -> str:
    name = {1.0: "A lasso", 0.0: "A ridge regression"}.get(options.alpha, f"An elastic net (α = {options.alpha:g})")
    text = f"{name} was fitted on standardised columns"
    if len(candidates.problem.term_of) > candidates.problem.term_count:
        text += ", each term penalised as a whole"
    text += f", with λ = {number(fit.value)}"
    if options.lambda_ is not None:
        return f"{text}."
    if options.rule == "best":
        return f"{text}, the penalty of lowest error by {split.how}."
    return f"{text}, the largest penalty within one standard error of the lowest error by {split.how}."


def _paths(candidates: Candidates, grid: Floats, slopes: Floats, marks: list[Rule]) -> Figure:
    problem = candidates.problem
    standardised = slopes * np.linalg.norm(problem.x, axis=0) / np.sqrt(problem.total_weight)
    order = np.argsort(-abs(standardised).sum(axis=0), kind="stable")
    x, rest = np.log10(grid), standardised[:, order[PATHS_NAMED:200]]
    gaps = np.pad(rest.T, ((0, 0), (0, 1)), constant_values=np.nan)
    layers: list[Layer] = [
        Line(numbers(np.tile(np.append(x, np.nan), len(gaps))), numbers(gaps.ravel()), colour="grid"),
        *marks,
    ]
    for colour, column in enumerate(order[:PATHS_NAMED].tolist()):
        layers.append(
            Line(
                numbers(x),
                numbers(standardised[:, column]),
                colour=colour,
                label=candidates.design.regressors[column].name,
            )
        )
    return Figure(
        "paths", "Coefficient paths", Axis("λ (log scale)", log=True), Axis("Coefficient per SD"), tuple(layers)
    )


def _errors(grid: Floats, scores: Scores, marks: list[Rule]) -> Figure:
    x = numbers(np.log10(grid))
    band = Band(
        x, numbers(scores.rmse - scores.standard_error), numbers(scores.rmse + scores.standard_error), label="± 1 SE"
    )
    return Figure(
        "errors",
        "Error against penalty",
        Axis("λ (log scale)", log=True),
        Axis("Held-out RMSE"),
        (band, Line(x, numbers(scores.rmse)), *marks),
    )


ANALYSIS = Analysis(
    name="penalized",
    options=PenalizedOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("penalized", "Penalised fit", ("penalty", "coefficients"), view=VIEW),),
    arguments=("candidates",),
    estimate=estimate,
    uses_cluster=True,
    group=GROUP,
)
