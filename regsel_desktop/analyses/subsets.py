"""The best of all subsets, with weights, importance and averaged coefficients."""

from dataclasses import replace

import numpy as np
import pydantic

from regsel_desktop.analyses import fields
from regsel_desktop.analyses.analysis import Analysis, Estimate
from regsel_desktop.analyses.candidates import Candidates, read_candidates
from regsel_desktop.analyses.searching import (
    MODELS,
    PROVED,
    ExactOptions,
    model_columns,
    search_notices,
    search_size,
    showing_leaders,
)
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.engine.distributions import t_critical
from regsel_desktop.engine.least_squares import solve
from regsel_desktop.engine.search import Outcome, Ranking, Weighing, average_listed, rank_models
from regsel_desktop.messages import Notice, Refusal, listed
from regsel_desktop.progress import Cancelled, Progress
from regsel_desktop.results.figures import Axis, Figure, Line, Points, Tiles, bars, interval_layers, numbers
from regsel_desktop.results.formatting import count
from regsel_desktop.results.result import Result, Section
from regsel_desktop.results.tables import Field, Row, Table, rows_of

RANK = Field("rank", "#", "count", "The model's place.")
CUMULATIVE = Field("cumulative", "Cum.", "share", "The weight of this model and all above it.")
OVER = Field(
    "weights_over", "Weights over", "text", "Whether weights add up to 1 over all models or over those listed."
)
IMPORTANCE = Field("weight", "Importance", "share", "The summed weight of the models that hold the term.")
AVERAGED = (
    fields.COEFFICIENT,
    Field("full", "Full", "number", "The weighted average over all models, counting the term as zero where absent."),
    Field("full_se", "Std. error", "number", "Of the full average, including the spread between models."),
    Field("conditional", "Conditional", "number", "The weighted average over the models that hold the term."),
    Field("conditional_se", "Std. error", "number", "Of the conditional average, including the spread between models."),
)
MODELS_DRAWN = 50
LONGEST_SPELT_OUT = 40  # characters; longer lists of terms all look alike
SECTIONS = ("Ranking", "Coefficients", "Importance", "Averaged")


class SubsetsOptions(ExactOptions, frozen=True):
    by: Ranking = pydantic.Field("aicc", title="Rank by", description="the criterion")
    top: int = pydantic.Field(20, ge=1, le=10_000, title="Top", description="how many models to list")


def estimate(data: Dataset, options: SubsetsOptions, progress: Progress) -> Estimate:
    return search_size(read_candidates(data, options, progress), options.by)


def run(data: Dataset, options: SubsetsOptions, progress: Progress) -> Result:
    candidates = read_candidates(data, options, progress)
    outcome = rank_models(
        candidates.problem,
        candidates.rules,
        options.by,
        options.top,
        progress,
        time_limit=options.time_limit,
        on_leaders=showing_leaders(lambda leaders: _result(candidates, leaders, options.by), progress),
    )
    if not outcome.models:
        progress.check()
        cause = f"{fields.CRITERIA[options.by].label} is undefined for every model: there are too few rows"
        raise Refusal(f"{cause if outcome.proved else 'The time ran out before any model was scored'}.")
    try:
        return _result(candidates, outcome, options.by, progress)
    except Cancelled:  # while a long list was being refitted
        return _result(candidates, replace(outcome, proved=False, weighing=None), options.by)


def _result(candidates: Candidates, outcome: Outcome, by: Ranking, refitting: Progress | None = None) -> Result:
    """Without `refitting`, as for the leaders during a search, there is the ranking alone, which is quick."""
    columns = model_columns(candidates, outcome)
    scores, label = columns[by], fields.CRITERIA[by].label
    weighing, weights = outcome.weighing, np.full(len(scores), np.nan)
    if refitting and (by == "aic" or by == "aicc" or by == "bic"):
        weighing = weighing or average_listed(candidates.problem, outcome.models, by, refitting)
        weights = np.exp(-scores / 2 - weighing.log_total)
    ranks = np.arange(1, len(scores) + 1)
    rows = rows_of(
        rank=ranks, score=scores, delta=abs(scores - scores[0]), weight=weights, cumulative=weights.cumsum(), **columns
    )
    lost = (
        (replace(fields.DELTA, kind="share", help="How far behind the best."),) if by == "adj_r2" else (fields.DELTA,)
    )
    judged = (replace(fields.CRITERIA[by], key="score"), *lost, *(fields.WEIGHT, CUMULATIVE) * (weighing is not None))
    which, note = fields.TERMS, ""
    if len(" + ".join(columns["terms"][0])) > LONGEST_SPELT_OUT:
        which = replace(fields.TERMS, key="difference", label="Terms, against the first", kind="text")
        note = f"The first holds {listed(columns['terms'][0], 15)}."
        for row, terms in zip(rows, columns["terms"], strict=True):
            row["difference"] = _difference(terms, columns["terms"][0])
    ranking = Table(
        "ranking", f"Models by {label}", (RANK, which, fields.K, *judged, fields.LOGLIK, fields.SSE), rows, note
    )

    scored = None if outcome.admissible is None or outcome.unscored is None else outcome.admissible - outcome.unscored
    search: Row = {"models": scored, "proved": outcome.proved, "weights_over": "all" if outcome.weighing else "listed"}
    facts = Table("search", "Search", (MODELS, PROVED, *[OVER] * (weighing is not None)), [search], facts=True)
    sections = [Section(SECTIONS[0], (facts, ranking), (_inclusion(candidates, outcome), _by_size(rows, label)))]
    notices = search_notices(candidates, outcome, by)
    if by == "adj_r2" and not candidates.problem.intercept:
        message = "With no intercept, models are ranked by their residual variance, and some R² may be uncentred."
        notices.append(Notice("uncentred", "info", message))
    if outcome.unscored:
        message = f"{label} is undefined for {count(outcome.unscored)} of the models, which have too few residual"
        notices.append(
            Notice("unscored-models", "warning", f"{message} degrees of freedom or fit perfectly. They are left out.")
        )
    if refitting:
        sections.append(
            _coefficients(candidates, outcome, rows, (RANK, fields.K, fields.LOGLIK, *judged[:3]), refitting)
        )
    if weighing is not None:
        over = "all models" if outcome.weighing else f"the {len(rows):,} listed models only"
        sections += [_importance(candidates, weighing, over), _averaged(candidates, weighing, over)]
        notices += [*candidates.overlaps, *_mixed_meanings(candidates)]
        if not outcome.weighing:
            notices.append(Notice("weights-over-listed", "info", f"Weights, importance and averages are over {over}."))
    return Result(candidates.problem.n, tuple(sections), tuple(notices), outcome.proved)


def _difference(terms: list[str], first: list[str]) -> str:
    changes = [f"+ {term}" for term in terms if term not in first] + [
        f"− {term}" for term in first if term not in terms
    ]
    return "  ".join(changes) or " + ".join(terms)


def _inclusion(candidates: Candidates, outcome: Outcome) -> Figure:
    models = outcome.models[:MODELS_DRAWN]
    held = np.zeros((len(candidates.names), len(models)))
    for place, model in enumerate(models):
        held[list(model.terms), place] = 1
    order = [term for term in np.argsort(-held.sum(axis=1), kind="stable") if held[term].any() or len(held) <= 15]
    if len(order) > 15:  # too many to see at once, so those on which the models differ come first
        order.sort(key=lambda term: bool(held[term].all()))
    x = Axis("Model", [str(place + 1) for place in range(len(models))])
    return Figure(
        "inclusion", "Terms in each model", x, Axis("", candidates.names_of(order)), (Tiles(held[order].tolist()),)
    )


def _by_size(rows: list[Row], label: str) -> Figure:
    sizes, scores = np.array([(row["size"], row["score"]) for row in rows], dtype=np.float64).T
    distinct, first = np.unique(sizes, return_index=True)
    layers = (
        Line(numbers(distinct), numbers(scores[first]), colour="muted"),
        Points(numbers(sizes), numbers(scores), names=[f"Model {row['rank']}" for row in rows]),
        Points(numbers(sizes[:1]), numbers(scores[:1]), colour=1, large=True, label="First"),
    )
    return Figure("by_size", f"{label} against size", Axis("Number of terms", whole=True), Axis(label), layers)


def _coefficients(
    candidates: Candidates, outcome: Outcome, ranking: list[Row], shown: tuple[Field, ...], progress: Progress
) -> Section:
    problem, regressors = candidates.problem, candidates.design.regressors
    slope_of = {
        term: int(start)
        for term, start in enumerate(problem.starts[:-1])
        if problem.starts[term + 1] == start + 1 and all(part.use == "value" for part in regressors[start].parts)
    }
    rows: list[Row] = []
    for ranked, model in zip(ranking, outcome.models, strict=True):
        if len(rows) > MODELS_DRAWN:  # a short list is finished even after Cancel
            progress.check()
        solution = solve(problem, problem.columns_of(model.terms))
        estimates = dict(
            zip([-1] * problem.intercept + solution.estimable.tolist(), solution.estimates.tolist(), strict=True)
        )
        cells: Row = {
            f"b:{candidates.names[t]}": estimates.get(slope_of[t]) if t in slope_of else "+" for t in model.terms
        }
        rows.append(
            {
                **{key: ranked[key] for key in ("formula", *(f.key for f in shown))},
                "intercept": estimates.get(-1),
                **cells,
            }
        )
    text = "The coefficient in each model; + where a factor or another term of several columns is in."
    used = sorted({term for model in outcome.models for term in model.terms})
    slopes = [Field(f"b:{name}", name, "number", text) for name in candidates.names_of(used)]
    constant = [Field("intercept", "(Intercept)", "number", "The intercept of each model.")] * problem.intercept
    return Section(
        SECTIONS[1], (Table("coefficients", "Coefficients of each model", (*shown, *constant, *slopes), rows),)
    )


def _importance(candidates: Candidates, weighing: Weighing, over: str) -> Section:
    order = np.argsort(-weighing.importance, kind="stable")
    names, weights = candidates.names_of(order), weighing.importance[order]
    note = f"Summed over {over}. By AIC, even a useless term gets about 0.27."
    table = Table(
        "importance", "Importance of each term", (fields.TERM, IMPORTANCE), rows_of(term=names, weight=weights), note
    )
    figure = Figure(
        "importance", "Importance", Axis("Weight of the models that hold the term"), Axis("", names), (bars(weights),)
    )
    return Section(SECTIONS[2], (table,), (figure,))


def _averaged(candidates: Candidates, weighing: Weighing, over: str) -> Section:
    names = [regressor.name for regressor in candidates.design.coefficients]
    rows = rows_of(term=names, **{field.key: getattr(weighing, field.key) for field in AVERAGED[1:]})
    problem, first = candidates.problem, int(candidates.problem.intercept)
    indicators = [regressor.is_indicator for regressor in candidates.design.regressors]
    units = np.where(indicators, 1, problem.scale / np.sqrt(problem.total_weight))
    middle, margin = weighing.full[first:] * units, t_critical(0.95, problem.n) * weighing.full_se[first:] * units
    x = Axis(f"Change in {candidates.design.formula.response}, per SD or level")
    layers = interval_layers(middle, middle - margin, middle + margin)
    figure = Figure("averaged", "Full averages with 95% intervals", x, Axis("", names[first:]), layers)
    return Section(
        SECTIONS[3], (Table("averaged", "Averaged coefficients", AVERAGED, rows, f"Averaged over {over}."),), (figure,)
    )


def _mixed_meanings(candidates: Candidates) -> list[Notice]:
    rules = candidates.rules
    mixed = {margin for term, margins in enumerate(rules.needs) if term not in rules.forced for margin in margins}
    message = (
        f"The averages for {listed(candidates.names_of(sorted(mixed)))} mix models with and without a higher term, "
        "beside which a coefficient means something else."
    )
    return [Notice("averaged-interactions", "warning", message, table="averaged")] if mixed else []


ANALYSIS = Analysis("subsets", SubsetsOptions, run, SECTIONS, ("candidates",), estimate, True)
