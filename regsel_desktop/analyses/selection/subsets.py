"""The best of all subsets, with weights, importance and averaged coefficients."""

from dataclasses import replace
from typing import TypeGuard

import numpy as np
import pydantic

from regsel_desktop.actions import ChangeOptions
from regsel_desktop.analyses.base import Analysis, TimeEstimate, Topic
from regsel_desktop.analyses.options import Seed
from regsel_desktop.analyses.selection import _averages, _mixed_r_checks
from regsel_desktop.analyses.selection._exact import (
    MODELS,
    PROVED,
    Deadline,
    ExactOptions,
    model_rows,
    search_notices,
    search_size,
    showing_leaders,
)
from regsel_desktop.analyses.selection._kinds import introduced, misfit_field
from regsel_desktop.analyses.selection._r_checks import is_coded_alike, refit_listed, search_again, use_search
from regsel_desktop.analyses.selection._ranking_words import ranking_note, ranking_record, scored_count
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.date_slopes import slope_step
from regsel_desktop.analyses.shared.labelling import labelled
from regsel_desktop.analyses.shared.plots import most_important
from regsel_desktop.analyses.shared.searches import read_candidates
from regsel_desktop.analyses.shared.vocabulary import vocabulary_of
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.engine.criteria import CRITERIA, Criterion
from regsel_desktop.engine.search import LEADERS, Outcome, Ranking
from regsel_desktop.messages import Notice, Refusal, Remedy, listed
from regsel_desktop.models.candidates import Candidates
from regsel_desktop.progress import Cancelled, Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.mixed import has_mixed_model
from regsel_desktop.results.figures import Axis, Figure, Line, Points, Tiles, numbers
from regsel_desktop.results.formatting import count
from regsel_desktop.results.result import Result, Search, Section, Selection, View
from regsel_desktop.results.tables import Field, Row, Table, rows_of

RANKING_VIEW = View("ranking", "Ranking")
COEFFICIENTS_VIEW = View("coefficients", "Coefficients")
RANK = Field("rank", "#", "count", "The model's place.")
INTERCEPT = Field("intercept", "Intercept", "number", "The intercept of each model.")
CUMULATIVE = Field("cumulative", "Cum.", "share", "The weight of this model and all above it.")
OVER = Field(
    "weights_over",
    "Weights over",
    "text",
    "Weights add up to 1 over all models. Their sum comes from all of them, or is estimated from a sample.",
)
DRAWS = Field("draws", "Models drawn", "count", "The size of the sample of models.")
WEIGHT_ERROR = Field(
    "weight_error",
    "Relative error of weights",
    "share",
    "How far the models' weights vary from one seed to another, all together, as a share of each.",
)
NOT_SAMPLED = Notice(
    "sampling-stopped",
    "warning",
    "The ranking is proved, but the sampling that gives weights, importance and averages did not finish.",
)
RANKS_ONLY = Notice(
    "ranking-only",
    "info",
    "Importance and averages were left out.",
    Remedy("Include them", ChangeOptions({"ranking_only": False})),
)
MAX_MODELS_DRAWN = 50
MAX_TERMS_DRAWN = 15  # beyond which the figure leaves out those in no model
MAX_TERMS_IN_NOTE = 15
MAX_SPELT_OUT = 40  # characters; longer lists of terms all look alike
RANKING_HELP = (
    "The best models of all those that the candidates can make, best first. Δ is how far a model is behind the first: "
    "within 2 by AIC, AICc or BIC is a close rival. Where many are close, the data do not single out one model, and "
    "the terms that they share are the safer finding."
)
SEARCH_HELP = (
    "How many models the candidates can make, and whether the search has proved that none of them beats those listed."
)
COEFFICIENTS_HELP = (
    "Each row is one of the ranked models, and each further column a term. A blank means that the model lacks the "
    "term, and + that it holds a category or a curve. A coefficient that keeps its sign and size down its column does "
    "not depend on the choice of model."
)


class SubsetsOptions(ExactOptions, frozen=True):
    by: Ranking = pydantic.Field("aicc", title="Rank by", description="the criterion")
    top: int = pydantic.Field(20, ge=1, le=10_000, title="Top", description="how many models to list")
    ranking_only: bool = pydantic.Field(False, description="leave out importance and averages, and so sample no models")
    seed: Seed = pydantic.Field(1, description="of the sample of models, where they are too many to weigh")


def estimate(data: Dataset, options: SubsetsOptions, progress: Progress) -> TimeEstimate:
    return search_size(read_candidates(data, options, progress), options.by)


def run(data: Dataset, options: SubsetsOptions, progress: Progress) -> Result:
    candidates = introduced(read_candidates(data, options, progress), options.family)
    deadline = Deadline(options.time_limit)
    # The best models guide the sample, which should not depend on how many of them are listed.
    top = max(options.top, LEADERS) if _wants_averages(options) else options.top
    outcome = candidates.scorer.rank(
        candidates.rules,
        options.by,
        top,
        progress,
        time_limit=options.time_limit,
        on_leaders=showing_leaders(lambda leaders: labelled(_result(candidates, leaders, options), data), progress),
    )
    if not outcome.models:
        progress.check()
        if not outcome.proved:
            raise Refusal("The time ran out before any model was scored.")
        raise Refusal(f"{fields.CRITERIA[options.by].label} is undefined for every model: there are too few rows.")
    if _awaits_sample(outcome, options) and _has_weights(options.by):
        progress.partial = labelled(_result(candidates, outcome, options), data)
        weighing = candidates.scorer.sample_models(
            candidates.rules, options.by, outcome.models, options.seed, progress, deadline.left()
        )
        outcome = replace(outcome, weighing=weighing)
    try:
        return _result(candidates, outcome, options, progress)
    except Cancelled:  # while a long list was being refitted
        return _result(candidates, outcome, options)


def _has_weights(by: Ranking) -> TypeGuard[Criterion]:
    return by in CRITERIA


def _wants_averages(options: SubsetsOptions) -> bool:
    return _has_weights(options.by) and not options.ranking_only


def _awaits_sample(outcome: Outcome, options: SubsetsOptions) -> bool:
    return outcome.proved and outcome.weighing is None and _wants_averages(options)


def _result(
    candidates: Candidates, outcome: Outcome, options: SubsetsOptions, refitting: Progress | None = None
) -> Result:
    """Without `refitting`, as for the leaders of a search, the models' coefficients are left out, which is quick."""
    outcome = replace(outcome, models=outcome.models[: options.top])
    by = options.by
    weighing = outcome.weighing
    ranking = _ranking(candidates, outcome, by)
    figures = (_inclusion(candidates, outcome), _by_size(ranking.rows, fields.CRITERIA[by].label))
    sections = [Section(RANKING_VIEW, (_facts(outcome), ranking), figures)]
    notices = [*search_notices(candidates, outcome), *_scoring_notices(candidates, outcome, by)]
    if refitting:
        judged = [field for field in ranking.fields if field.key in ("score", "delta", "weight")]
        words = vocabulary_of(candidates.spec)
        shown = (RANK, words.k, words.loglik, *judged)
        sections.append(_coefficients(candidates, outcome, ranking.rows, shown, refitting))
    if weighing and _has_weights(by) and not options.ranking_only:
        sections.append(_averages.importance_section(candidates, weighing, by, outcome.models[0]))
        sections.append(_averages.averaged_section(candidates, weighing))
        notices += _averages.averaging_notices(candidates, weighing)
    if _awaits_sample(outcome, options):
        notices.insert(0, NOT_SAMPLED)
    if options.ranking_only and _has_weights(by):
        notices.append(RANKS_ONLY)
    finished = outcome.proved and refitting is not None and not _awaits_sample(outcome, options)
    record = ranking_record(candidates, outcome, by, not options.ranking_only, options.seed)
    return Result(
        candidates.scorer.n, tuple(sections), tuple(notices), finished, record, Selection(Search("subsets", by))
    )


def _ranking(candidates: Candidates, outcome: Outcome, by: Ranking) -> Table:
    statistics = candidates.statistics(outcome.models)
    scores = statistics.score(by)
    delta = fields.DELTA
    if by == "adj_r2":
        delta = replace(delta, kind="share", help="How far behind the best.")
    judged = [replace(fields.CRITERIA[by], key="score"), delta]
    weights = np.full(len(scores), np.nan)
    if outcome.weighing:
        weights = np.exp(-scores / 2 - outcome.weighing.log_total)
        judged += [fields.WEIGHT, CUMULATIVE]
    ranks = np.arange(1, len(scores) + 1)
    rows = rows_of(rank=ranks, score=scores, delta=abs(scores - scores[0]), weight=weights, cumulative=weights.cumsum())
    for row, about in zip(rows, model_rows(candidates, outcome.models, statistics), strict=True):
        row.update(about)

    which = fields.TERMS
    note = ranking_note(candidates, outcome)
    first = candidates.names_in(outcome.models[0].terms)
    if len(" + ".join(first)) > MAX_SPELT_OUT and _differences_are_shorter(outcome):
        which = replace(fields.TERMS, key="difference", label="Terms, against the first", kind="text")
        note += f" The first holds {listed(first, MAX_TERMS_IN_NOTE)}."
        for row, model in zip(rows, outcome.models, strict=True):
            row["difference"] = _difference(candidates.names_in(model.terms), first)
    words = vocabulary_of(candidates.spec)
    shown = (RANK, which, words.k, *judged, *dict.fromkeys((words.loglik, misfit_field(candidates))))
    return Table("ranking", f"Models by {fields.CRITERIA[by].label}", shown, rows, note, help=RANKING_HELP)


def _facts(outcome: Outcome) -> Table:
    shown = [MODELS, PROVED]
    row: Row = {"models": scored_count(outcome), "proved": outcome.proved, "weights_over": None}
    if outcome.weighing:
        row["weights_over"] = "all"
        if error := outcome.weighing.error:
            shown += [OVER, DRAWS, WEIGHT_ERROR]
            row.update(weights_over="sample", draws=error.draws, weight_error=error.log_total)
    return Table("search", "Search", tuple(shown), [row], facts=True, help=SEARCH_HELP)


def _scoring_notices(candidates: Candidates, outcome: Outcome, by: Ranking) -> list[Notice]:
    label = fields.CRITERIA[by].label
    notices = []
    if by == "adj_r2" and not candidates.scorer.intercept:
        centring = "centred" if candidates.baseline_of(outcome.models[0].terms).is_centred else "uncentred"
        message = f"There is no intercept. So that they compare, every R² here is {centring}, like the first model's."
        notices.append(Notice("uncentred", "info", message))
    if outcome.unscored:
        or_perfect = " or fit perfectly" if candidates.spec.is_gaussian else ""
        message = (
            f"{label} is undefined for {count(outcome.unscored)} of the models, which have too few residual "
            f"degrees of freedom{or_perfect}. They are left out."
        )
        notices.append(Notice("unscored-models", "warning", message))
    elif outcome.proved and outcome.unscored is None:
        or_perfect = " or fits perfectly" if candidates.spec.is_gaussian else ""
        message = (
            f"{label} is undefined for all candidates together. Any model that likewise has too few residual "
            f"degrees of freedom{or_perfect} is left out."
        )
        notices.append(Notice("unscored-models", "warning", message))
    return notices


def _differences_are_shorter(outcome: Outcome) -> bool:
    """Not so among a few candidates, where the list runs down to models that share little with the first."""
    first, *others = (set(model.terms) for model in outcome.models)
    return sum(len(terms ^ first) for terms in others) <= sum(map(len, others))


def _difference(terms: list[str], first: list[str]) -> str:
    """What a model adds to the first and lacks of it. The first itself is spelt out."""
    shared = set(terms).intersection(first)
    added = [f"+ {term}" for term in terms if term not in shared]
    dropped = [f"− {term}" for term in first if term not in shared]
    return "  ".join([*added, *dropped]) or " + ".join(terms)


def _inclusion(candidates: Candidates, outcome: Outcome) -> Figure:
    models = outcome.models[:MAX_MODELS_DRAWN]
    held = np.zeros((len(candidates.names), len(models)))
    for place, model in enumerate(models):
        held[list(model.terms), place] = 1
    counts = held.sum(axis=1)
    order = np.argsort(-counts, kind="stable")
    if len(order) > MAX_TERMS_DRAWN:
        order = order[counts[order] > 0]
    # The terms on which the models are most evenly split tell them apart best.
    chosen = most_important(counts[order] * (len(models) - counts[order]), keep_order=True)
    order = order[chosen.places]
    x = Axis("Model", [str(place + 1) for place in range(len(models))])
    y = Axis("", candidates.names_of(order.tolist()))
    title = chosen.title("Terms in each model", "most disputed")
    return Figure("inclusion", title, x, y, (Tiles(held[order].tolist()),))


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
    slope_columns = _slope_columns(candidates)
    rows: list[Row] = []
    for ranked, model in zip(ranking, outcome.models, strict=True):
        if len(rows) > MAX_MODELS_DRAWN:  # a short list is finished even after Cancel
            progress.check()
        fit = candidates.scorer.fit(model.terms)
        constant, *estimates = fit.coefficients.tolist()
        estimable = set(fit.estimable.tolist()) - {place - 1 for place in fit.unbounded}
        row: Row = {"formula": ranked["formula"], **{field.key: ranked[field.key] for field in shown}}
        row["intercept"] = constant if candidates.scorer.intercept and 0 not in fit.unbounded else None
        for term in model.terms:
            key = f"b:{candidates.names[term]}"
            if term not in slope_columns:
                row[key] = "+"
            elif slope_columns[term] in estimable:
                row[key] = estimates[slope_columns[term]]
            else:
                row[key] = None
        rows.append(row)

    text = "The coefficient in each model; + where a factor or another term of several columns is in."
    used = sorted({term for model in outcome.models for term in model.terms})
    design = candidates.design
    slopes = []
    for term, name in zip(used, candidates.names_of(used), strict=True):
        is_daily = term in slope_columns and slope_step(design.frame, design.regressors[slope_columns[term]])
        slopes.append(Field(f"b:{name}", f"{name}, per day" if is_daily else name, "number", text))
    if candidates.scorer.intercept:
        shown = (*shown, INTERCEPT)
    table = Table("coefficients", "Coefficients of each model", (*shown, *slopes), rows, help=COEFFICIENTS_HELP)
    return Section(COEFFICIENTS_VIEW, (table,))


def _slope_columns(candidates: Candidates) -> dict[int, int]:
    """The column of each term that is a single number, and so has one slope to show."""
    term_of = candidates.scorer.term_of
    widths = np.bincount(term_of)
    return {
        term: column
        for column, (term, regressor) in enumerate(zip(term_of.tolist(), candidates.design.regressors, strict=True))
        if widths[term] == 1 and all(part.use == "value" for part in regressor.parts)
    }


WEIGHTS_AND_AVERAGES = "the weights, the importance and the averaged coefficients"


def check_in_r(checks: Checks, options: SubsetsOptions, result: Result) -> None:
    if has_mixed_model(checks, result):
        _mixed_r_checks.check_subsets(checks, options, options.by, result)
        return
    use_search(checks, options, result)
    candidates = read_candidates(checks.data, options, checks.progress)
    ranking = result.tables["ranking"].rows
    (facts,) = result.tables["search"].rows
    refitted = refit_listed(checks, ranking)
    if checks.spec.is_least_squares:
        checks.check("listed models", "statistics(models, m)", refitted, "k sse loglik aic aicc bic cp")
    else:
        checks.check("listed models", "likelihoods(models)", refitted, "k deviance loglik aic aicc bic")
    package = search_again(checks, candidates, options, options.by, bool(facts["proved"]), options.top)
    if package:
        order = "-found$adj_r2" if options.by == "adj_r2" else f"found${options.by}"
        checks.check(f"the best by {package}", f"found[head(order({order}), {len(ranking)}), ]", ranking, options.by)
    if facts["weights_over"] is None:
        return
    if package != "MuMIn" or facts["weights_over"] != "all":
        checks.unchecked.append("the weights" if options.ranking_only else WEIGHTS_AND_AVERAGES)
        return
    checks.check("count", "list(models = nrow(found))", result.tables["search"].rows, "models")
    checks.check("weights", f"head(support(found${options.by}), {len(ranking)})", ranking, "delta weight")
    if options.ranking_only:
        return
    importance = sorted(result.tables["importance"].rows, key=lambda row: candidates.names.index(str(row["term"])))
    checks.check("importance", "list(weight = in_order(MuMIn::sw(ranked), labels(terms(m))))", importance, "weight")
    if is_coded_alike(checks, candidates):
        checks.check("averages", "averages(ranked, m)", result.tables["averaged"].rows, "full conditional")
    checks.unchecked.append("the standard errors of the averages")


ANALYSIS = Analysis(
    name="subsets",
    options=SubsetsOptions,
    run=run,
    views=(RANKING_VIEW, COEFFICIENTS_VIEW, _averages.IMPORTANCE_VIEW, _averages.AVERAGED_VIEW),
    topics=(
        Topic("ranking", "Ranking of subsets", ("ranking",), figures=("inclusion",), workbook_tables=("search",)),
        Topic("ranked", "Coefficients of the ranked models", ("coefficients",), optional=True),
        Topic("averaging", "Importance and averages", ("importance", "averaged"), view=_averages.IMPORTANCE_VIEW),
    ),
    check_in_r=check_in_r,
    arguments=("candidates",),
    estimate=estimate,
    compiled=True,
    needs_least_squares=None,
    uses_cluster=True,
)
