"""Lasso, ridge and elastic net: the path, the cross-validated penalty, and a refit of the chosen terms."""

from typing import Annotated, Literal

import numpy as np
import pydantic

from regsel_desktop.analyses import fields
from regsel_desktop.analyses.analysis import Analysis, Estimate, When
from regsel_desktop.analyses.candidates import OPTIMISTIC, Candidates, read_candidates
from regsel_desktop.analyses.selecting import GROUP, repeats_estimate, sample_of
from regsel_desktop.analyses.splitting import SplitOptions, folds_of, groups_of
from regsel_desktop.analyses.validate import ERROR, RMSE
from regsel_desktop.arrays import Floats
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.engine.resampling.penalties import Penalty, cross_validate
from regsel_desktop.engine.resampling.sample import slopes_of
from regsel_desktop.engine.resampling.scores import Scores
from regsel_desktop.messages import Notice, Refusal, Remedy, counted
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Axis, Band, Figure, Layer, Line, Rule, numbers
from regsel_desktop.results.result import Result, Section
from regsel_desktop.results.tables import Field, Row, Table, rows_of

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
    Field("refit", "Refitted", "number", "By least squares on the chosen terms, with factors whole and margins added."),
)
PATHS_NAMED = 6


class PenalizedOptions(SplitOptions, frozen=True):
    alpha: float = pydantic.Field(
        1.0, ge=0, le=1, title="α", description="1 is the lasso, 0 is ridge, and between them is the elastic net"
    )
    lambda_: float | None = pydantic.Field(
        None, ge=0, le=1e12, title="Fixed λ", examples=[1], description="the penalty; otherwise it is cross-validated"
    )
    rule: Annotated[Literal["best", "simplest"], When("lambda_", (None,))] = pydantic.Field(
        "best", title="Pick", description="the penalty with the lowest error, or the largest within one standard error"
    )


def estimate(data: Dataset, options: PenalizedOptions, progress: Progress) -> Estimate:
    candidates = read_candidates(data, options, progress, options.splitting)
    folds = len(folds_of(candidates.design.frame, options)[0].each)
    return repeats_estimate(candidates, [], folds, folds * len(candidates.problem.y) ** 2 * 1e-6)


def run(data: Dataset, options: PenalizedOptions, progress: Progress) -> Result:
    candidates = read_candidates(data, options, progress, options.splitting)
    problem, frame, rules = candidates.problem, candidates.design.frame, candidates.rules
    sample, (folds, how) = sample_of(candidates.design, problem), folds_of(frame, options)
    penalty = Penalty(options.alpha, problem.columns_of(rules.forced), groups_of(frame, options), options.seed)
    grid = penalty.grid(problem)
    scores = cross_validate(penalty, sample, folds, grid, progress)
    if not scores.rows and options.lambda_ is None:
        raise Refusal(
            "No held-out row can be scored: each has a level that its training rows lack. Give a fixed penalty."
        )
    value = (
        float(grid[scores.best if options.rule == "best" else scores.simplest])
        if options.lambda_ is None
        else options.lambda_
    )
    if value:
        path, converged = penalty.path(problem, np.append(grid[grid > value], value), progress, tolerance=1e-11)
        slopes = path[-1]
    else:
        slopes, converged = slopes_of(problem, np.arange(len(problem.term_of))), True

    touched = set(problem.term_of[slopes != 0].tolist()) | rules.forced
    chosen = sorted(touched.union(*(rules.needs[term] for term in touched)))
    estimates, refit = sample.in_units(
        np.pad([slopes, slopes_of(problem, problem.columns_of(chosen))], ((0, 0), (1, 0)))
    )
    names = [regressor.name for regressor in candidates.design.coefficients]
    facts: Row = {"lambda": value, "alpha": options.alpha, "nonzero": int(np.count_nonzero(slopes))}
    facts |= (
        {"lambda_best": float(grid[scores.best]), "lambda_1se": float(grid[scores.simplest])} if scores.rows else {}
    )
    curve = Table(
        "penalties",
        "Held-out error at each penalty",
        (LAMBDA, RMSE, ERROR),
        rows_of(**{"lambda": grid}, rmse=scores.rmse, rmse_se=scores.standard_error),
        f"By {how}. Its minimum is itself a little optimistic.",
    )
    title = {1.0: "Lasso", 0.0: "Ridge"}.get(options.alpha, "Elastic net")
    tables = (
        Table("penalty", "Penalty", FACTS, [facts], facts=True),
        Table(
            "coefficients",
            f"{title} coefficients",
            COEFFICIENTS,
            rows_of(term=names, estimate=estimates, refit=np.where(refit == 0, np.nan, refit)),
        ),
        curve,
    )
    marks = [Rule("x", float(np.log10(value)), colour="ink", label="Chosen")] if value else []
    figures = (_paths(candidates, grid, penalty.path(problem, grid, progress)[0], marks), _errors(grid, scores, marks))

    use = Remedy("Use the refitted model", "formula", candidates.formula_of(chosen))
    notices = [
        Notice(OPTIMISTIC.code, "info", f"{title} keeps {counted(len(chosen), 'term')}. {OPTIMISTIC.message}", use)
    ]
    if not converged:
        notices.append(
            Notice(
                "not-converged",
                "warning",
                "The solver did not fully converge, as happens with tiny penalties on collinear columns.",
            )
        )
    if (unscored := int((folds.labels >= 0).sum()) // len(folds.labels) - scores.rows) > 0:
        notices.append(
            Notice(
                "unseen-level",
                "warning",
                f"{counted(unscored, 'held-out row')} could not be scored, having a level that training lacked.",
            )
        )
    if rules.apart or rules.max_terms is not None:
        notices.append(
            Notice(
                "rules-ignored",
                "info",
                "A penalty leaves locked terms free, but knows no size cap and no pairs kept apart.",
            )
        )
    return Result(problem.n, (Section("Penalised", tables, figures),), (*notices, *candidates.notices))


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


ANALYSIS = Analysis("penalized", PenalizedOptions, run, ("Penalised",), ("candidates",), estimate, group=GROUP)
