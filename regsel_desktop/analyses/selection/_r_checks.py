"""What the searches' checks in R share. Every model listed is refitted, and the search is redone where R can."""

from collections.abc import Sequence

from regsel_desktop.analyses.options import SearchOptions
from regsel_desktop.design.formula import Formula
from regsel_desktop.engine.search import plan
from regsel_desktop.models.candidates import Candidates
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.models import solved
from regsel_desktop.rcode.spelling import vector
from regsel_desktop.results.result import Result
from regsel_desktop.results.tables import Row

MOST_REFITTED = 200
MOST_DREDGED, MOST_DREDGED_TERMS = 10_000, 20  # MuMIn takes some milliseconds for each model
MOST_LEAPS_TERMS = 32


def refit_listed(checks: Checks, rows: Sequence[Row]) -> Sequence[Row]:
    checks.list_models(row["formula"] for row in rows[:MOST_REFITTED])
    if len(rows) > MOST_REFITTED:
        checks.unchecked.append(f"the fit of all but the first {MOST_REFITTED} models listed")
    return rows[:MOST_REFITTED]


def use_search(checks: Checks, options: SearchOptions, result: Result) -> dict[str, Formula]:
    """Take the search's rows, make `m` the model with all candidates, and give the models of the record."""
    models = checks.use_record(result.record, options.weights)
    checks.say(f"m <- {checks.lm(models['candidates'])}")
    return models


def is_plain_search(checks: Checks, candidates: Formula, options: SearchOptions) -> bool:
    """Whether R's searches have the same models to choose from. They know no other rules, and mishandle aliasing."""
    full = solved(checks, candidates)
    return not (options.apart or options.powers or full.is_aliased or full.df_residual < 3)


def search_again(checks: Checks, candidates: Candidates, options: SearchOptions, proved: bool, top: int) -> str:
    """Makes `found` in R: the size, SSE and criteria of the models that could be listed. Names the package."""
    formula, rules = candidates.design.formula, candidates.rules
    count, forced = len(formula.terms), vector(at + 1 for at in sorted(rules.forced))
    most = min(count, count if options.max_terms is None else options.max_terms)
    if proved and formula.intercept and not formula.offsets and is_plain_search(checks, formula, options):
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
