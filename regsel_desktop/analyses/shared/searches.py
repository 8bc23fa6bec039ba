"""What every analysis that searches among candidates shares."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from regsel_desktop.actions import ChangeOptions, RemoveVariable
from regsel_desktop.analyses.options import RuleOptions, SearchOptions, value_label
from regsel_desktop.analyses.shared.fitting import dependencies_text, spare_term_removal
from regsel_desktop.analyses.shared.remedies import ADD_ALL, HOW_MUCH_IS_LUCK
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.nodes import Name, Node
from regsel_desktop.design.coding import refuse_shifting_terms, search_contrasts
from regsel_desktop.design.formula import Formula, Term, find_terms, read_formula
from regsel_desktop.design.frame import Frame, build_frame, removal
from regsel_desktop.design.hierarchy import margins
from regsel_desktop.design.leaks import leak_text, leaking
from regsel_desktop.design.matrix import build_design
from regsel_desktop.engine.rules import Rules
from regsel_desktop.messages import Notice, Refusal, Remedy, counted, listed
from regsel_desktop.models.candidates import Candidates
from regsel_desktop.progress import Progress

METHOD_PHRASES = {
    "forward": "forward selection",
    "backward": "backward elimination",
    "both": "stepwise selection in both directions",
    "subsets": "a search of all subsets",
}


def search_phrase(method: str, by: str, enter: float = 0.05, leave: float = 0.10) -> str:
    """A search as the methods paragraph names it, such as `forward selection by BIC`."""
    if by == "p":
        return f"{METHOD_PHRASES[method]} by F tests (α to enter {enter:g}, α to leave {leave:g})"
    return f"{METHOD_PHRASES[method]} by {value_label(by)}"


OPTIMISTIC = Notice("selected-model", "info", "A model chosen by a search has optimistic p-values and R².")


OPTIMISTIC_WITH_BUTTON = replace(OPTIMISTIC, remedy=HOW_MUCH_IS_LUCK)  # for a search that Validate can repeat


def read_candidates(
    data: Dataset, options: SearchOptions, progress: Progress, splitting: Sequence[str] = (), also: Sequence[Node] = ()
) -> Candidates:
    """The rows are those that also have a value of everything in `also`. Columns that split them are no candidates."""
    marking = [data.holdout.column] if data.holdout and data.holdout.column else []
    formula = without_splitting(read_formula(options.candidates, data), [*splitting, *marking])
    refuse_leaks(data, formula.response, (node for node in also if node != formula.response))
    frame = build_frame(data, [formula], options.weights, [*also, *map(Name, splitting)])
    return prepare_candidates(data, formula, options, progress, frame=frame)


def refuse_leaks(data: Dataset, response: Node, variables: Iterable[Node]) -> None:
    """A search would choose such a term at once, and a held-out row would bring its own answer along."""
    if leaks := [str(node) for node in leaking(data, response, variables)]:
        message = f"{leak_text(leaks, response)}. No search or validation can use such a term, so leave it out."
        raise Refusal(message, remedy=removal(leaks[0]))


def without_splitting(formula: Formula, splitting: Sequence[str]) -> Formula:
    taken = [term for term in formula.terms if term.columns.intersection(splitting)]
    if taken:
        message = f"Not a candidate here, since it splits the rows: {listed(map(str, taken))}."
        formula = replace(formula, notices=(*formula.notices, Notice("split-column", "info", message)))
    return formula.with_terms(term for term in formula.terms if term not in taken)


def prepare_candidates(
    data: Dataset,
    formula: Formula,
    options: RuleOptions,
    progress: Progress,
    start: Collection[Term] = (),
    frame: Frame | None = None,
) -> Candidates:
    if not formula.terms:
        raise Refusal("There are no candidates to choose among. Add some terms.", remedy=ADD_ALL)
    refuse_leaks(data, formula.response, formula.variables[1:])
    frame = frame or build_frame(data, [formula], options.weights)
    refuse_shifting_terms(formula, frame)
    design = build_design(formula, frame, search_contrasts(formula, frame, start))
    problem = design.problem(progress)
    if problem.y @ problem.y <= problem.perfect_sse:
        raise Refusal(f"{formula.response} does not vary in the rows used, so there is nothing to explain.")
    rules, notices = _rules(data, formula, options)
    return Candidates(design, problem, rules, (*frame.notices, *_costly(formula, frame), *notices))


def _rules(data: Dataset, formula: Formula, options: RuleOptions) -> tuple[Rules, list[Notice]]:
    needs = margins(formula.terms, options.powers)
    asked = frozenset(find_terms(options.force, formula, data))
    forced = asked.union(*(needs[term] for term in asked))
    sides = [[find_terms([text], formula, data) for text in pair] for pair in options.apart]
    apart = tuple((first, second) for left, right in sides for first in left for second in right)
    for first, second in apart:
        pair = f"{formula.terms[first]} and {formula.terms[second]}"
        if first == second:
            raise Refusal(f"{formula.terms[first]} cannot be kept apart from itself.")
        if first in forced and second in forced:
            raise Refusal(f"{pair} are both locked in, so they cannot be kept apart.")
    if options.max_terms is not None and len(forced) > options.max_terms:
        raise Refusal(f"The size cap of {options.max_terms} is below the {counted(len(forced), 'term')} locked in.")
    notices = []
    if implied := listed(str(formula.terms[term]) for term in sorted(forced - asked)):
        notices.append(Notice("margins-locked", "info", f"Also locked in, as parts of a locked term: {implied}."))
    limits = [f"at most {counted(options.max_terms, 'term')}"] if options.max_terms is not None else []
    limits += [f"never {formula.terms[first]} with {formula.terms[second]}" for first, second in apart]
    if limits:
        notices.append(Notice("search-rules", "info", f"Every model obeys these rules: {'; '.join(limits[:6])}."))
    if not options.powers and margins(formula.terms, True) != needs:
        message = "A power may be selected without its lower powers, which makes the model depend on where zero is."
        notices.append(Notice("free-powers", "info", message, Remedy("Require them", ChangeOptions({"powers": True}))))
    return Rules(needs, forced, apart, options.max_terms), notices


def _costly(formula: Formula, frame: Frame) -> list[Notice]:
    """The candidate whose removal would bring back the most rows, if that is a twentieth of them."""
    removable = {name for term in formula.terms for name in term.names}
    cost, name = max(((cost, name) for name, cost in frame.sole_costs.items() if name in removable), default=(0, ""))
    if cost < (frame.n + cost) / 20:
        return []
    message = f"{name} alone costs every model in the search {counted(cost, 'row')}."
    return [Notice("costly-candidate", "warning", message, Remedy(f"Drop {name}", RemoveVariable(name)))]


def overlap_notices(candidates: Candidates) -> list[Notice]:
    """For a result that shares support out among the terms."""
    full = candidates.full
    remedy = spare_term_removal(full)
    if full.is_perfect or remedy is None:
        return []
    message = f"Some candidates repeat others, so they share their support and dilute it: {dependencies_text(full)}."
    return [Notice("candidates-overlap", "warning", message, remedy)]
