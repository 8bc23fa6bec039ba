"""What every analysis that searches among candidates shares."""

import itertools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from regsel_desktop.actions import ChangeOptions, RemoveVariable, UseModel
from regsel_desktop.analyses.options import RuleOptions, SearchOptions, value_label
from regsel_desktop.analyses.shared.fitting import dependencies_text, spare_term_removal
from regsel_desktop.analyses.shared.remedies import ADD_ALL, HOW_MUCH_IS_LUCK
from regsel_desktop.analyses.shared.vocabulary import vocabulary_of
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.nodes import Name, Node
from regsel_desktop.design.coding import refuse_shifting_terms, search_contrasts
from regsel_desktop.design.formula import Formula, Term, find_terms, read_formula
from regsel_desktop.design.frame import Frame, build_frame, removal
from regsel_desktop.design.hierarchy import held_lines, search_needs
from regsel_desktop.design.leaks import leak_text, leaking
from regsel_desktop.design.matrix import Design, build_design
from regsel_desktop.engine.rules import Rules
from regsel_desktop.messages import Notice, Refusal, Remedy, counted, listed, was_or_were
from regsel_desktop.models.candidates import Candidates, between_rank, scorer_of
from regsel_desktop.models.fitting import resolved
from regsel_desktop.progress import Progress
from regsel_desktop.results.record import MOST_NAMED, Record

MAX_RULES_NAMED = 6
MAX_TERMS_IN_NOTICE = 12
# With fewer groups, a likelihood-ratio test at 5% of a term that is constant within them errs over 1 time in 10.
MIN_GROUPS_PER_COLUMN = 3
MIN_SPARE_GROUPS = 6
METHOD_PHRASES = {
    "forward": "forward selection",
    "backward": "backward elimination",
    "both": "stepwise selection in both directions",
    "subsets": "a search of all subsets",
}


def search_phrase(method: str, by: str, enter: float = 0.05, leave: float = 0.10, test: str = "F test") -> str:
    """A search as the methods paragraph names it, such as `forward selection by BIC`."""
    if by == "p":
        return f"{METHOD_PHRASES[method]} by {test}s (α to enter {enter:g}, α to leave {leave:g})"
    return f"{METHOD_PHRASES[method]} by {value_label(by)}"


OPTIMISTIC = Notice("selected-model", "info", "A model chosen by a search has optimistic p-values and fit.")


OPTIMISTIC_WITH_BUTTON = replace(OPTIMISTIC, remedy=HOW_MUCH_IS_LUCK)  # for a search that Validate can repeat


def read_candidates(
    data: Dataset, options: SearchOptions, progress: Progress, splitting: Sequence[str] = (), also: Sequence[Node] = ()
) -> Candidates:
    """The rows are those that also have a value of everything in `also`. Columns that split them are no candidates."""
    formula = scope_of(data, options, splitting)
    refuse_leaks(data, formula.response, (node for node in also if node != formula.response))
    frame = build_frame(data, [formula], options.weights, [*also, *map(Name, splitting)])
    return prepare_candidates(data, formula, options, progress, frame=frame)


def scope_of(data: Dataset, options: SearchOptions, splitting: Sequence[str]) -> Formula:
    """The candidates, without the columns that split the rows."""
    return without_splitting(read_formula(options.candidates, data), [*splitting, *holdout_columns(data)])


def holdout_columns(data: Dataset) -> list[str]:
    """The column that marks the project's test rows, if one does."""
    return [data.holdout.column] if data.holdout and data.holdout.column else []


def refuse_leaks(data: Dataset, response: Node, variables: Iterable[Node]) -> None:
    """A search would choose such a term at once, and a held-out row would bring its own answer along."""
    if leaks := [str(node) for node in leaking(data, response, variables)]:
        message = f"{leak_text(leaks, response)}. No search or validation can use such a term, so leave it out."
        raise Refusal(message, remedy=removal(leaks[0]))


def without_splitting(formula: Formula, splitting: Sequence[str]) -> Formula:
    """The formula less the terms that use these columns, with a notice of those."""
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
    """The formula's terms under the options' rules, on the rows of `frame` or else on their own."""
    if not formula.terms:
        raise Refusal("There are no candidates to choose among. Add some terms.", remedy=ADD_ALL)
    refuse_leaks(data, formula.response, formula.variables[1:])
    frame = frame or build_frame(data, [formula], options.weights)
    refuse_shifting_terms(formula, frame)
    design = build_design(formula, frame, search_contrasts(formula, frame, start))
    spec = resolved(design, options.spec, progress)
    _refuse_groups_as_term(design)
    scorer = scorer_of(design, spec, progress)
    if not spec.is_mixed and scorer.null_deviance <= scorer.perfect_deviance:
        raise Refusal(f"{formula.response} does not vary in the rows used, so there is nothing to explain.")
    rules = _rules(data, formula, options)
    notices = (
        *frame.notices,
        *_costly(formula, frame),
        *_rule_notices(data, formula, rules, options),
        *_few_groups(design, progress),
    )
    return Candidates(design, spec, scorer, rules, notices)


def _refuse_groups_as_term(design: Design) -> None:
    """A model with a coefficient for each group has no variance between them, and would win every search."""
    grouping = design.formula.grouping
    if grouping is None:
        return
    for term in design.formula.terms:
        if term.columns == set(grouping.columns) and all(
            design.frame.column(name).kind == "category" for name in term.names
        ):
            message = f"{term} is the random intercept of every model, so it cannot be a candidate as well."
            raise Refusal(message, remedy=removal(term.names[0]) if len(term.names) == 1 else None)


def _few_groups(design: Design, progress: Progress) -> list[Notice]:
    """Maximum likelihood takes no account of the groups that such columns use up."""
    if design.groups is None:
        return []
    columns = between_rank(design, progress)
    count = design.groups.count
    if not columns or count >= MIN_GROUPS_PER_COLUMN * columns + MIN_SPARE_GROUPS:
        return []
    message = (
        f"{counted(columns, 'column')} among the candidates {'varies' if columns == 1 else 'vary'} only between the "
        f"groups of {design.groups.grouping.name}, and there are just {count:,} groups. The search is too ready to "
        "choose such terms, so judge them by their tests in Fit."
    )
    return [Notice("few-groups-searched", "warning", message)]


def _rules(data: Dataset, formula: Formula, options: RuleOptions) -> Rules:
    needs = search_needs(formula, options.powers)
    asked = frozenset(find_terms(options.force, formula, data))
    forced = asked.union(*(needs[term] for term in asked))
    apart: list[tuple[int, int]] = []
    for left, right in options.apart:
        apart += itertools.product(find_terms([left], formula, data), find_terms([right], formula, data))
    for first, second in apart:
        pair = f"{formula.terms[first]} and {formula.terms[second]}"
        if first == second:
            raise Refusal(f"{formula.terms[first]} cannot be kept apart from itself.")
        if first in forced and second in forced:
            raise Refusal(f"{pair} are both locked in, so they cannot be kept apart.")
    if options.max_terms is not None and len(forced) > options.max_terms:
        raise Refusal(f"The size cap of {options.max_terms} is below the {counted(len(forced), 'term')} locked in.")
    lines = tuple((curve, line) for curve, held in enumerate(held_lines(formula)) for line in sorted(held))
    return Rules(needs, forced, tuple(apart), options.max_terms, lines)


def _rule_notices(data: Dataset, formula: Formula, rules: Rules, options: RuleOptions) -> list[Notice]:
    notices = []
    unasked = rules.forced.difference(find_terms(options.force, formula, data))
    if implied := listed(str(formula.terms[term]) for term in sorted(unasked)):
        notices.append(Notice("margins-locked", "info", f"Also locked in, as parts of a locked term: {implied}."))
    limits = []
    if rules.max_terms is not None:
        limits.append(f"at most {counted(rules.max_terms, 'term')}")
    limits += [f"never {formula.terms[first]} with {formula.terms[second]}" for first, second in rules.apart]
    if limits:
        message = f"Every model obeys these rules: {'; '.join(limits[:MAX_RULES_NAMED])}."
        notices.append(Notice("search-rules", "info", message))
    if not options.powers and search_needs(formula, True) != rules.needs:
        message = "A power may be selected without its lower powers, which makes the model depend on where zero is."
        notices.append(Notice("free-powers", "info", message, Remedy("Require them", ChangeOptions({"powers": True}))))
    return notices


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
    if not candidates.spec.is_least_squares and not candidates.has_overlap:  # spares a fit that may be long
        return []
    full = candidates.ungrouped
    remedy = spare_term_removal(full)
    adding = set(full.estimable_terms.tolist()).union(*candidates.held_lines)  # a curve repeats its line by design
    if full.is_perfect or remedy is None or len(adding) == len(candidates.names):
        return []
    message = f"Some candidates repeat others, so they share their support and dilute it: {dependencies_text(full)}."
    return [Notice("candidates-overlap", "warning", message, remedy)]


def use_model(candidates: Candidates, terms: Iterable[int], label: str = "Use this model") -> Remedy:
    return Remedy(label, UseModel(candidates.formula_of(terms)))


def search_record(candidates: Candidates, sentence: str, seed: int | None = None, **models: str) -> Record:
    """What an analysis of these candidates did: their own sentences, and then its."""
    among = f"{counted(len(candidates.names), 'candidate term')} ({listed(candidates.names, MOST_NAMED)})"
    sentences = [f"Searches ran over {among} on the {candidates.scorer.n:,} rows complete in all."]
    if not candidates.spec.is_least_squares:
        sentences.append(_fitting_sentence(candidates))
    if offsets := [str(offset.children[0]) for offset in candidates.design.formula.offsets]:
        sentences.append(f"Every model had {listed(offsets)} as an offset.")
    if clauses := _rule_clauses(candidates):
        sentences.append(f"In these searches, {'; '.join(clauses)}.")
    formulas = {"candidates": str(candidates.design.formula), **models}
    return Record((*sentences, sentence), tuple(candidates.design.frame.variables), formulas, seed)


def _fitting_sentence(candidates: Candidates) -> str:
    spec = candidates.spec
    method = "maximum likelihood" if spec.is_gaussian else vocabulary_of(spec).method
    own = ["θ"] if spec.family == "negbin" else []
    grouping = candidates.design.formula.grouping
    if grouping is None:
        return f"The models were fitted by {method}{', with θ estimated for each model' if own else ''}."
    if not spec.is_gaussian:
        method += " (Laplace's approximation)"
    own.append("the variances" if spec.is_gaussian else "the groups' variance")
    return (
        f"Every model had a random intercept for {grouping.name} and was fitted by {method}, with {listed(own)} "
        "estimated for each model."
    )


def _rule_clauses(candidates: Candidates) -> list[str]:
    terms = candidates.design.formula.terms
    rules = candidates.rules
    clauses = []
    if any(len(term.variables) > 1 for term in terms):
        clauses.append("an interaction needed its lower-order terms")
    if rules.needs != search_needs(candidates.design.formula, False):
        clauses.append("a power needed its lower powers")
    if any(candidates.held_lines):
        clauses.append("a curve took the place of its straight line")
    if rules.forced:
        locked = listed(candidates.names_of(sorted(rules.forced)), MOST_NAMED)
        clauses.append(f"{locked} {was_or_were(len(rules.forced))} always included")
    for first, second in rules.apart:
        clauses.append(f"{terms[first]} never appeared with {terms[second]}")
    if rules.max_terms is not None:
        clauses.append(f"a model had at most {counted(rules.max_terms, 'term')}")
    return clauses
