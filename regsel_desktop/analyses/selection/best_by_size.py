"""The best models of each size."""

import numpy as np
import pydantic

from regsel_desktop.analyses.base import Analysis, TimeEstimate, Topic
from regsel_desktop.analyses.selection import _mixed_r_checks
from regsel_desktop.analyses.selection._exact import (
    Deadline,
    ExactOptions,
    model_rows,
    search_notices,
    search_size,
    showing_leaders,
)
from regsel_desktop.analyses.selection._kinds import (
    introduced,
    misfit_field,
)
from regsel_desktop.analyses.selection._r_checks import refit_listed, search_again, use_search
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.labelling import labelled
from regsel_desktop.analyses.shared.searches import MAX_TERMS_IN_NOTICE, read_candidates, search_record, use_model
from regsel_desktop.analyses.shared.vocabulary import vocabulary_of
from regsel_desktop.arrays import Floats
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.engine.search import Found, Outcome, Ranking
from regsel_desktop.messages import Notice, counted, listed
from regsel_desktop.models.candidates import Candidates
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.mixed import has_mixed_model
from regsel_desktop.results.figures import Axis, Figure, Line, Points, numbers
from regsel_desktop.results.formatting import NO_TERMS
from regsel_desktop.results.result import Result, Search, Section, Selection, View
from regsel_desktop.results.tables import Field, Table

VIEW = View("sizes", "Best of each size")
JUDGES: tuple[Ranking, ...] = ("bic", "adj_r2", "cp")
LIKELIHOOD_JUDGES: tuple[Ranking, ...] = ("bic", "aic")
LIKELIHOOD_HELP = (
    "For each number of terms, the model that fits these rows best. The fit always improves with size, so choose by a "
    "low BIC or AIC. The best by BIC is in bold."
)
SIZES_HELP = (
    "For each number of terms, the model that fits these rows best. R² always rises with size, so choose by a low "
    "BIC, a low Cp or a high adjusted R². The best by BIC is in bold."
)


class SizesOptions(ExactOptions, frozen=True):
    top: int = pydantic.Field(1, ge=1, le=100, title="Of each size", description="how many models of each size")


def estimate(data: Dataset, options: SizesOptions, progress: Progress) -> TimeEstimate:
    return search_size(read_candidates(data, options, progress), None)


def run(data: Dataset, options: SizesOptions, progress: Progress) -> Result:
    candidates = introduced(read_candidates(data, options, progress), options.family)
    deadline = Deadline(options.time_limit)
    show = showing_leaders(lambda leaders: labelled(_result(candidates, leaders, options.top), data), progress)
    outcome = candidates.scorer.best_of_each_size(
        candidates.rules, options.top, progress, time_limit=options.time_limit, on_leaders=show
    )
    return _result(candidates, outcome, options.top, _unlisted_favourite(candidates, outcome, progress, deadline))


def _unlisted_favourite(
    candidates: Candidates, outcome: Outcome, progress: Progress, deadline: Deadline
) -> Found | None:
    """The best model by BIC, if the list lacks it: among as many terms, a factor's many columns buy a closer fit."""
    if not outcome.proved or not candidates.has_wide_terms:
        return None
    best = candidates.scorer.rank(candidates.rules, "bic", 1, progress, time_limit=deadline.left(), weigh=False)
    if not best.proved or not best.models or best.models[0].terms in {model.terms for model in outcome.models}:
        return None
    return best.models[0]


def _result(candidates: Candidates, outcome: Outcome, top: int, unlisted: Found | None = None) -> Result:
    statistics = candidates.statistics(outcome.models)
    rows = model_rows(candidates, outcome.models, statistics)
    names = [" + ".join(candidates.names_in(model.terms)) for model in outcome.models]
    figures = []
    favourites = []
    is_linear = candidates.spec.is_least_squares
    for by in JUDGES if is_linear else LIKELIHOOD_JUDGES:
        scores = statistics.score(by)
        if np.isnan(scores).all():
            continue
        best = int(np.nanargmax(scores) if by == "adj_r2" else np.nanargmin(scores))
        if by == "bic" and unlisted is None:
            rows[best]["strong"] = True
        favourites.append(f"{fields.CRITERIA[by].label} favours {counted(len(outcome.models[best].terms), 'term')}")
        figures.append(_figure(outcome, names, by, scores, best))
    title = VIEW.title if outcome.proved else "Leaders of each size so far"
    note = f"Of these models, {'; '.join(favourites)}." if favourites else ""
    table = Table("sizes", title, _fields(candidates), rows, note, help=SIZES_HELP if is_linear else LIKELIHOOD_HELP)
    section = Section(VIEW, (table,), tuple(figures))
    notices = _notices(candidates, outcome, unlisted)
    sought = "best model of each size" if top == 1 else f"{top} best models of each size"
    sentence = f"An exact search found the {sought}."
    if not outcome.proved:
        sentence = f"A search for the {sought} was stopped before its end."
    selection = Selection(Search("subsets", "bic"))
    return Result(
        candidates.scorer.n, (section,), tuple(notices), outcome.proved, search_record(candidates, sentence), selection
    )


def _fields(candidates: Candidates) -> tuple[Field, ...]:
    first = (fields.SIZE, fields.TERMS, misfit_field(candidates))
    if candidates.spec.is_least_squares:
        return (*first, fields.R2, fields.ADJ_R2, fields.CP, fields.BIC)
    if not candidates.has_common_deviance:
        return (*first, fields.AIC, fields.BIC)
    return (*first, vocabulary_of(candidates.spec).r2, fields.AIC, fields.BIC)


def _figure(outcome: Outcome, names: list[str], by: Ranking, values: Floats, best: int) -> Figure:
    field = fields.CRITERIA[by]
    sizes = np.array([len(model.terms) for model in outcome.models])
    distinct, first = np.unique(sizes, return_index=True)
    label = "Highest" if by == "adj_r2" else "Lowest"
    layers = (
        Line(numbers(distinct), numbers(values[first])),
        Points(numbers(sizes), numbers(values), names=names),
        Points([float(sizes[best])], [float(values[best])], colour=1, large=True, label=label),
    )
    x = Axis("Number of terms", whole=True)
    return Figure(field.key, f"{field.label} against size", x, Axis(field.label), layers)


def _notices(candidates: Candidates, outcome: Outcome, unlisted: Found | None) -> list[Notice]:
    notices = search_notices(candidates, outcome)
    if unlisted is not None:
        terms = listed(candidates.names_in(unlisted.terms), MAX_TERMS_IN_NOTICE) or NO_TERMS
        message = f"By BIC, the best model is one with fewer columns than the leader of its size: {terms}."
        notices.append(Notice("best-not-listed", "info", message, use_model(candidates, unlisted.terms)))
    if not candidates.spec.is_least_squares:
        return notices
    if np.isnan(candidates.full.dispersion):
        message = "Cp is undefined, because all candidates together fit perfectly."
        notices.append(Notice("cp-undefined", "info", message))
    if not candidates.scorer.intercept:
        message = "R² is uncentred for a model whose columns span no constant. The figure puts all on one scale."
        notices.append(Notice("uncentred", "info", message))
    return notices


def check_in_r(checks: Checks, options: SizesOptions, result: Result) -> None:
    if has_mixed_model(checks, result):
        _mixed_r_checks.check_sizes(checks, options, options.top, result)
        return
    use_search(checks, options, result)
    candidates = read_candidates(checks.data, options, checks.progress)
    rows = result.tables["sizes"].rows
    refitted = refit_listed(checks, rows)
    if checks.spec.is_least_squares:
        shares = " r2 adj_r2" if candidates.design.formula.intercept else ""
        checks.check("listed models", "statistics(models, m)", refitted, f"sse cp bic{shares}")
    else:
        checks.check("listed models", "likelihoods(models)", refitted, "deviance loglik aic bic")
    if package := search_again(checks, candidates, options, None, result.finished, options.top):
        keys = "size sse" if checks.spec.is_least_squares else "size loglik"
        checks.check(f"the best by {package}", f"best_of_sizes(found, {options.top})", rows, keys)


ANALYSIS = Analysis(
    name="sizes",
    options=SizesOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("sizes", "Best model of each size", ("sizes",), figures=("bic", "adj_r2")),),
    check_in_r=check_in_r,
    arguments=("candidates",),
    estimate=estimate,
    compiled=True,
    needs_least_squares=None,
    uses_cluster=True,
)
