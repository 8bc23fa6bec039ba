"""Checks of the searches. Every model that is listed is refitted, and the search is redone where R can."""

from collections.abc import Sequence

from regsel_desktop.analyses.selection.add_drop import MovesOptions
from regsel_desktop.analyses.selection.best_by_size import SizesOptions
from regsel_desktop.analyses.selection.stepwise import StepwiseOptions
from regsel_desktop.analyses.selection.subsets import SubsetsOptions
from regsel_desktop.design.formula import Formula
from regsel_desktop.engine.search import plan
from regsel_desktop.export.r.models import is_aliased, solved
from regsel_desktop.models.candidates import Candidates, SearchOptions, read_candidates
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.spelling import vector
from regsel_desktop.results.result import Result
from regsel_desktop.results.tables import Row

MOST_REFITTED = 200
MOST_DREDGED, MOST_DREDGED_TERMS = 10_000, 20  # MuMIn takes some milliseconds for each model
MOST_LEAPS_TERMS = 32
WEIGHTS_AND_AVERAGES = "the weights, the importance and the averaged coefficients"


def moves(checks: Checks, options: MovesOptions, result: Result) -> None:
    models = checks.use_record(result.record, options.weights)
    checks.say(f"m <- {checks.lm(models['current'])}")
    rows = _refit(checks, result.tables["moves"].rows)
    checks.check("tests", "do.call(rbind, lapply(models, nested, m))", rows, "df ss f p")
    checks.check("criteria", "statistics(models)", rows, "sse aic aicc bic step_aic")


def _refit(checks: Checks, rows: Sequence[Row]) -> Sequence[Row]:
    checks.list_models(row["formula"] for row in rows[:MOST_REFITTED])
    if len(rows) > MOST_REFITTED:
        checks.unchecked.append(f"the fit of all but the first {MOST_REFITTED} models listed")
    return rows[:MOST_REFITTED]


def _use_search(checks: Checks, options: SearchOptions, result: Result) -> dict[str, Formula]:
    """Take the search's rows, make `m` the model with all candidates, and give the models of the record."""
    models = checks.use_record(result.record, options.weights)
    checks.say(f"m <- {checks.lm(models['candidates'])}")
    return models


def _is_plain(checks: Checks, candidates: Formula, options: SearchOptions) -> bool:
    """Whether R's searches have the same models to choose from. They know no other rules, and mishandle aliasing."""
    full = solved(checks, candidates)
    return not (options.apart or options.powers or is_aliased(full) or full.solution.df_residual < 3)


def stepwise(checks: Checks, options: StepwiseOptions, result: Result) -> None:
    models = _use_search(checks, options, result)
    path = result.tables["path"].rows
    checks.list_models([models["start"], *(row["formula"] for row in path)])
    checks.check("each move", "do.call(rbind, Map(nested, head(models, -1), models[-1]))", path, "df ss f p")
    checks.check("each model", "statistics(models[-1])", path, "sse aic aicc bic step_aic")
    stopped = any(notice.code.startswith("stopped") for notice in result.notices)
    is_plain = _is_plain(checks, models["candidates"], options)
    if options.whole_path or options.max_terms is not None or stopped or not is_plain:
        checks.unchecked.append("that each move was the best one")
        return
    lowest = checks.speller.formula(models["locked"])
    arguments = f'models[[1]], list(lower = {lowest}, upper = formula(m)), direction = "{options.direction}"'
    if options.by in ("aic", "bic"):
        penalty = "2" if options.by == "aic" else "log(nobs(m))"
        checks.say(f'sse <- step({arguments}, k = {penalty}, trace = 0)$anova[["Resid. Dev"]][-1]')
    else:
        rule = f"by_p({options.enter}, {options.leave})" if options.by == "p" else "by_aicc"
        checks.say(f"sse <- walk({arguments}, {rule})")
    checks.check("R's own search", "list(moves = length(sse))", [{"moves": len(path)}], "moves")
    checks.check("R's own path", "list(sse = sse)", path, "sse")
    chosen = f"list(sse = deviance({checks.lm(models['chosen'])}))"
    checks.check("the chosen model", chosen, path[-1:], "sse")


def _search(checks: Checks, candidates: Candidates, options: SearchOptions, proved: bool, top: int) -> str:
    """Makes `found` in R: the size, SSE and criteria of the models that could be listed. Names the package."""
    formula, rules = candidates.design.formula, candidates.rules
    count, forced = len(formula.terms), vector(at + 1 for at in sorted(rules.forced))
    most = min(count, count if options.max_terms is None else options.max_terms)
    if proved and formula.intercept and not formula.offsets and _is_plain(checks, formula, options):
        models = plan(candidates.problem, rules, "aic").admissible
        if count <= MOST_DREDGED_TERMS and models is not None and 1 < models <= MOST_DREDGED:
            by = {"aic": "AIC", "bic": "BIC"}.get(getattr(options, "by", ""), "AICc")
            checks.say(f'ranked <- dredged(m, {forced}, {most}, "{by}")', "found <- from_dredge(ranked, m)")
            return "MuMIn"
        simple = len(candidates.design.regressors) == count and not any(rules.needs)
        if simple and count <= MOST_LEAPS_TERMS and most > len(rules.forced) + 1:
            checks.say(f"found <- from_leaps(m, {forced}, {most}, {top})")
            return "leaps"
    checks.unchecked.append("that no model outside the list is better")
    return ""


def subsets(checks: Checks, options: SubsetsOptions, result: Result) -> None:
    _use_search(checks, options, result)
    candidates = read_candidates(checks.data, options, checks.progress)
    ranking = result.tables["ranking"].rows
    facts = result.tables["search"].rows[0]
    checks.check("listed models", "statistics(models, m)", _refit(checks, ranking), "k sse loglik aic aicc bic cp")
    package = _search(checks, candidates, options, bool(facts["proved"]), options.top)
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
    if _is_coded_alike(checks, candidates):
        checks.check("averages", "averages(ranked, m)", result.tables["averaged"].rows, "full conditional")
    checks.unchecked.append("the standard errors of the averages")


def _is_coded_alike(checks: Checks, candidates: Candidates) -> bool:
    alike = solved(checks, candidates.design.formula).design.regressors == candidates.design.regressors
    if not alike:
        checks.unchecked.append("the averaged coefficients, which R codes in another way")
    return alike


def sizes(checks: Checks, options: SizesOptions, result: Result) -> None:
    _use_search(checks, options, result)
    candidates = read_candidates(checks.data, options, checks.progress)
    rows = result.tables["sizes"].rows
    shares = " r2 adj_r2" if candidates.design.formula.intercept else ""
    checks.check("listed models", "statistics(models, m)", _refit(checks, rows), f"sse cp bic{shares}")
    if package := _search(checks, candidates, options, result.finished, options.top):
        checks.check(f"the best by {package}", f"best_of_sizes(found, {options.top})", rows, "size sse")
