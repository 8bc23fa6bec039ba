"""The checks of a model's rows and variables, which do not look at its residuals."""

from dataclasses import replace

import numpy as np

from regsel_desktop.actions import ShowLedger, WindowCommand
from regsel_desktop.analyses.answers._check import MAX_NAMED, Verdict, labels_of, using, variables_of
from regsel_desktop.analyses.answers._time_terms import reads_response
from regsel_desktop.arrays import Ints
from regsel_desktop.data.expressions.filling import OTHER
from regsel_desktop.data.expressions.nodes import Call, Node, Number
from regsel_desktop.design.forms import is_season, parts_of_terms
from regsel_desktop.design.formula import Formula, Term, rewritten
from regsel_desktop.design.frame import Frame
from regsel_desktop.design.wrapping import is_wrapped, wrapping_remedy
from regsel_desktop.messages import Remedy, counted, listed, was_or_were
from regsel_desktop.models.collinearity import inflation_of
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.fitting import fit_on
from regsel_desktop.results.amounts import amount
from regsel_desktop.units import PLAIN

LEAST_ROWS_EACH = 10
LEAST_ROWS_EACH_SEASON = 2  # a season is one pattern, and its levels are no search among many
LEAST_BALANCED_DF = 10
MAX_SHARE_LOST = 0.05
LEAST_LEVEL_ROWS = 5
MAX_VIF = 10
MAX_REMOVALS = 20


def check_rows(fit: Fit, is_built: bool) -> Verdict:
    sizes = f"{counted(fit.n, 'row')} for {counted(fit.df_model, 'coefficient')}"
    terms = fit.design.formula.terms
    seasonal = sum(all(map(is_season, terms[place].variables)) for place in fit.estimable_terms)
    if fit.n - seasonal >= max(LEAST_ROWS_EACH * (fit.df_model - seasonal), LEAST_ROWS_EACH_SEASON * seasonal):
        return Verdict(True, f"There are {sizes}, which is enough.")
    if _is_balanced(fit) and fit.df_residual >= LEAST_BALANCED_DF:
        spare = f"{fit.df_residual:,.0f} degrees of freedom"
        return Verdict(True, f"The design is balanced, and leaves {spare} to measure the noise, which is enough.")
    message = f"Only {sizes}. With under {LEAST_ROWS_EACH} rows for each, a model can mistake noise for a pattern."
    return Verdict(False, message, shrinking(fit, is_built))


def _is_balanced(fit: Fit) -> bool:
    """Whether every variable is a category whose levels have equally many rows, as in a planned experiment."""
    frame = fit.design.frame
    variables = variables_of(fit.design.formula)
    return all(name in frame.levels and np.ptp(_level_counts(frame, node)) == 0 for name, node in variables.items())


def shrinking(fit: Fit, is_built: bool) -> Remedy | None:
    """The way to a smaller model, if there is one."""
    can_shrink = len(fit.design.formula.terms) > 1 and not is_built
    return Remedy("Build a model", WindowCommand("build-model")) if can_shrink else None


def check_blanks(fit: Fit) -> Verdict:
    """A row without a response is not lost: it is one to predict. Nor are the first rows, which have no lag."""
    frame = fit.design.frame
    formula = fit.design.formula
    variables = {name: node for name, node in variables_of(formula).items() if not any(node.lags())}
    has_response = ~frame.column(str(formula.response)).missing
    gaps = {name: rows & has_response for name, rows in frame.gaps.items() if name in variables}
    costs = {name: int(rows.sum()) for name, rows in gaps.items() if rows.any()}
    if not costs:
        if filled := [node for node in variables.values() if is_wrapped(node, "fill") and _has_blanks(frame, node)]:
            names = listed(dict.fromkeys(name for node in filled for name in node.names()), MAX_NAMED)
            return Verdict(True, f"Blanks in {names} are filled. That suits prediction, but can bias other effects.")
        return Verdict(True, "No row is lost to a blank in a variable.")

    lost = int(np.logical_or.reduce(list(gaps.values())).sum())
    share = lost / (lost + fit.n)
    costly = [variables[name] for name in sorted(costs, key=lambda name: -costs[name])]
    message = f"{counted(lost, 'row')} {was_or_were(lost)} left out for want of a value of {labels_of(costly)}"
    if share <= MAX_SHARE_LOST:
        return Verdict(True, f"Only {message}.")
    message = f"{message}: {share:.0%} of the rows, which may differ from the rest."
    # Where the cells are there but the formula is undefined for them, there is nothing to fill.
    fillable = [node for node in costly if _has_blanks(frame, node) and frame.data.time not in set(node.names())]
    filling = wrapping_remedy("fill", (str(node) for node in fillable))
    return Verdict(False, message, filling or Remedy("Show rows", ShowLedger()))


def _has_blanks(frame: Frame, node: Node) -> bool:
    columns = frame.data.columns
    return any(columns[name].missing_count for name in node.names() if name in columns)


def check_rare_levels(fit: Fit) -> Verdict:
    frame = fit.design.frame
    factors = [
        node for name, node in variables_of(fit.design.formula).items() if name in frame.levels and not is_season(node)
    ]
    if not factors:
        return Verdict(None, "The model has no categories.")
    counts = {node: _level_counts(frame, node) for node in factors if not is_wrapped(node, "lump")}
    rare = [node for node in counts if counts[node][0] < LEAST_LEVEL_ROWS]
    if not rare:
        lumped = [node for node in factors if node not in counts]
        if apart := [node for node in lumped if _keeps_rare_levels(frame, node)]:
            message = f"Rare levels of {labels_of(apart)} stand alone, and rest on under {LEAST_LEVEL_ROWS} rows."
            return Verdict(True, message)
        if lumped:
            return Verdict(True, f"Any rare levels of {labels_of(lumped)} are pooled as Other.")
        return Verdict(True, f"Every level has at least {LEAST_LEVEL_ROWS} rows.")

    levels = sum(int((counts[node] < LEAST_LEVEL_ROWS).sum()) for node in rare)
    verb = "has" if levels == 1 else "have"
    message = f"{counted(levels, 'level')} of {labels_of(rare)} {verb} under {LEAST_LEVEL_ROWS} rows: too few to judge."
    return Verdict(False, message, _pooling(fit.design.formula, {node: counts[node] for node in rare}))


def _keeps_rare_levels(frame: Frame, node: Node) -> bool:
    """Besides the pool, which may be rare itself."""
    column = frame.column(str(node))
    counts = np.bincount(column.codes[frame.rows], minlength=len(column.levels))
    return any(0 < rows < LEAST_LEVEL_ROWS and name != OTHER for name, rows in zip(column.levels, counts, strict=True))


def _level_counts(frame: Frame, node: Node) -> Ints:
    """The rows of each level that occurs, the rarest first."""
    counts = np.bincount(frame.column(str(node)).codes[frame.rows])
    return np.sort(counts[counts > 0])


def _pooling(formula: Formula, counts: dict[Node, Ints]) -> Remedy:
    """Enough levels are pooled that the pool is not rare itself. A variable that would keep no other level goes."""
    pooled: dict[str, Node] = {}
    hopeless = []
    for node, rows in counts.items():
        last = min(int(np.searchsorted(np.cumsum(rows), LEAST_LEVEL_ROWS)), len(rows) - 1)
        least = max(int(rows[last]) + 1, LEAST_LEVEL_ROWS)
        if least <= rows[-1]:
            pooled[str(node)] = Call("lump", ((None, node), (None, Number(float(least)))))
        else:
            hopeless.append(node)
    kept = formula.with_terms(term for term in formula.terms if not set(term.variables) & set(hopeless))
    if not hopeless:
        label = "Pool them"
    elif pooled:
        label = f"Pool them, and remove {labels_of(hopeless)}"
    else:
        label = _removal_label(hopeless)
    return using(label, rewritten(kept, pooled))


def _removal_label(variables: list[Node]) -> str:
    return f"Remove {labels_of(variables)}"


def check_overlap(fit: Fit) -> Verdict:
    """Among the main effects alone, since a power or an interaction overlaps its own parts by construction."""
    formula = fit.design.formula
    parts = parts_of_terms(formula, fit.design.frame.data)
    main = [term for term, own in zip(formula.terms, parts, strict=True) if len(term.variables) == 1 and not own]
    main = [
        term for term in main if not reads_response(term, formula)
    ]  # it is bound to follow the trend and the season
    if len(main) < 2:
        return Verdict(None, "The model has no two variables that could overlap.")
    plain = _refitted(fit, main)
    overlapping = _overlapping(plain)
    if not overlapping:
        return Verdict(True, "No variable is close to a combination of the others.")

    removed: list[Term] = []
    remaining = plain
    while len(removed) < MAX_REMOVALS and (high := _overlapping(remaining)):
        removed.append(_least_missed(remaining, high))
        remaining = _refitted(fit, [term for term in main if term not in removed])
    gone = {place for place, term in enumerate(formula.terms) if term in removed}
    kept = (term for place, term in enumerate(formula.terms) if not gone & {place, *parts[place]})
    are_all_named = len(removed) > 1 and set(removed) == set(overlapping)
    label = "Remove them" if are_all_named else _removal_label([term.variables[0] for term in removed])
    return Verdict(False, _overlap_message(overlapping), using(label, formula.with_terms(kept)))


def _refitted(fit: Fit, terms: list[Term]) -> Fit:
    formula = replace(fit.design.formula, intercept=True).with_terms(terms)
    return fit_on(fit.design.frame, formula, fit.spec.with_classical_errors(), fit.progress)


def _overlapping(fit: Fit) -> dict[Term, float]:
    """The terms whose VIF is too high, the worst first. That of a term which adds nothing at all is infinite."""
    fit.progress.check()
    vif = np.nan_to_num(inflation_of(fit).vif, nan=np.inf, posinf=np.inf)
    return {fit.design.formula.terms[place]: vif[place] for place in np.argsort(-vif) if vif[place] > MAX_VIF}


def _least_missed(fit: Fit, among: dict[Term, float]) -> Term:
    terms = fit.design.formula.terms

    def loss(term: Term) -> float:
        if np.isinf(among[term]):
            return -1.0
        return fit.term_test(fit.design.term_of == terms.index(term)).drop

    return min(among, key=loss)


def _overlap_message(overlapping: dict[Term, float]) -> str:
    if spare := [term.variables[0] for term, vif in overlapping.items() if np.isinf(vif)]:
        return f"The other variables already hold all that is in {labels_of(spare)}, so effects cannot be told apart."
    names = labels_of(term.variables[0] for term in overlapping)
    verb = "overlaps" if len(overlapping) == 1 else "overlap"
    worst = amount(max(overlapping.values()), PLAIN, 2)
    return f"{names} {verb} other variables (VIF {worst}). That blurs separate effects, but not predictions."
