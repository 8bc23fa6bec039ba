"""The model and the candidates of a project, and the edits that the formula line and the picker make to them."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from regsel_desktop.actions import WindowCommand
from regsel_desktop.data.expressions.nodes import Chain, Group, Node, in_periods
from regsel_desktop.data.expressions.parser import parse_expression, parse_formula
from regsel_desktop.data.timeline import period_name_of
from regsel_desktop.design.formula import MAX_MODEL_COLUMNS, Formula, Term, read_formula
from regsel_desktop.design.grouping import Grouping
from regsel_desktop.messages import Refusal, Remedy
from regsel_desktop.project.state import Project, Settings


def model_of(project: Project) -> Formula:
    if project.settings.formula is None:
        raise Refusal(
            "Choose the response: the column that you want to explain. Then press Build a model.",
            remedy=Remedy("Choose", WindowCommand("choose-response")),
        )
    return read_formula(project.settings.formula, project.data)


@lru_cache(maxsize=8192)
def _term(text: str) -> Term:
    node = parse_expression(text)
    factors = node.children if isinstance(node, Chain) and node.rest[0][0] == ":" else (node,)
    return Term(tuple(factor.inner if isinstance(factor, Group) else factor for factor in factors))


def terms_of(texts: Iterable[str]) -> list[Term]:
    """Terms from their own `text`, whether or not the data still has their columns."""
    return [_term(text) for text in texts]


def _texts(terms: Iterable[Term]) -> tuple[str, ...]:
    return tuple(term.text for term in dict.fromkeys(terms))


def candidates_of(project: Project) -> Formula:
    """The model with every candidate term in it."""
    model = model_of(project)
    candidates = project.settings.candidates
    if candidates is None:
        return model
    period = period_name_of(project.data)
    return model.with_terms(
        Term(tuple(in_periods(node, period) for node in term.variables)) for term in terms_of(candidates)
    )


def has_candidates(project: Project) -> bool:
    """Whether there is more to the model than its response."""
    try:
        return bool(candidates_of(project).terms)
    except Refusal:
        return False


def listed_terms(project: Project) -> list[Term]:
    """The candidates and the model's terms. Each keeps its row, and the model's stand in the model's order."""
    model = model_of(project)
    in_order = iter(model.terms)
    inside = set(model.terms)
    every = model.with_terms([*candidates_of(project).terms, *model.terms]).terms
    return [next(in_order) if term in inside else term for term in every]


def _with_terms(project: Project, inside: Iterable[Term], candidates: Iterable[Term]) -> Settings:
    """The settings with these terms in the model and these candidates. A lock goes with its candidate."""
    current = model_of(project)
    model = current.with_terms(inside)
    pool = current.with_terms(candidates).terms
    if max(len(model.terms), len(pool)) > MAX_MODEL_COLUMNS:
        raise Refusal(f"That would be too many terms: the limit is {MAX_MODEL_COLUMNS:,}.")
    locked = tuple(text for text in project.settings.locked if _term(text) in pool)
    return project.settings.but(
        formula=str(model), candidates=None if pool == model.terms else _texts(pool), locked=locked
    )


def gives_away(term: Term, response: Node) -> bool:
    """Whether the term reads a column of the response in the same row. A lag of it is a fair predictor."""
    read = {name for variable in term.variables for name in variable.present_names()}
    return not read.isdisjoint(response.present_names())


def add_terms(project: Project, terms: Sequence[Term]) -> Settings:
    response = model_of(project).response
    new = [term for term in terms if not gives_away(term, response)]
    if not new:
        raise Refusal("The response cannot also be a term. Select other variables.")
    # Once a model has been taken from a search, adding to that model leaves the search as it was.
    has_searched = project.settings.searched or any(kept.searched_rows for kept in project.settings.kept)
    candidates = list(candidates_of(project).terms)
    if not (has_searched and project.settings.candidates):
        candidates += new
    return _with_terms(project, [*model_of(project).terms, *new], candidates)


def crossed(variables: Sequence[Node], max_order: int) -> list[Term]:
    """Every product of up to `max_order` variables, so that each interaction comes with its margins."""
    products = (Term(group) for size in range(1, max_order + 1) for group in itertools.combinations(variables, size))
    return list(itertools.islice(products, MAX_MODEL_COLUMNS + 1))


def remove_terms(project: Project, terms: Iterable[Term]) -> Settings:
    gone = set(terms)
    inside = [term for term in model_of(project).terms if term not in gone]
    pool = [term for term in candidates_of(project).terms if term not in gone]
    return _with_terms(project, inside, pool)


def remove_variable(project: Project, name: str) -> Settings:
    return remove_terms(project, (term for term in listed_terms(project) if name in term.key))


def set_inside(project: Project, terms: Sequence[Term], inside: bool) -> Settings:
    """Put terms into the model, or take them out."""
    current = set(model_of(project).terms)
    chosen = current.union(terms) if inside else current.difference(terms)
    return _with_terms(project, _only(chosen, listed_terms(project)), candidates_of(project).terms)


def set_candidate(project: Project, terms: Sequence[Term], candidate: bool) -> Settings:
    pool = set(candidates_of(project).terms)
    chosen = pool.union(terms) if candidate else pool.difference(terms)
    return _with_terms(project, model_of(project).terms, _only(chosen, listed_terms(project)))


def set_candidates(project: Project, terms: Iterable[Term]) -> Settings:
    return _with_terms(project, model_of(project).terms, terms)


def set_locked(project: Project, terms: Sequence[Term], locked: bool) -> Settings:
    others = [term for term in terms_of(project.settings.locked) if term not in terms]
    if not locked:
        return project.settings.but(locked=_texts(others))
    return set_candidate(project, terms, True).but(locked=_texts([*others, *terms]))


def reorder(project: Project, order: Sequence[Term]) -> Settings:
    inside = set(model_of(project).terms)
    pool = set(candidates_of(project).terms)
    return _with_terms(project, _only(inside, order), _only(pool, order))


def _only(chosen: set[Term], order: Iterable[Term]) -> list[Term]:
    """The chosen terms, in this order."""
    return [term for term in order if term in chosen]


def with_formula(settings: Settings, formula: str) -> Settings:
    """A family that was chosen for one response says nothing about another, which starts from the default."""
    if settings.formula is None or has_same_response(settings.formula, formula):
        return settings.but(formula=formula)
    return settings.but(formula=formula, family="auto")


def has_same_response(formula: str, other: str) -> bool:
    return str(parse_formula(formula)[0]) == str(parse_formula(other)[0])


def set_response(project: Project, response: Node) -> Settings:
    groups = project.data.groups
    if groups in set(response.names()):
        raise Refusal(f"Groups is set to {groups}. Change that before you make it the response.")
    if project.settings.formula is None:
        grouping = Grouping((groups,)) if groups and project.settings.se != "cluster" else None
        return project.settings.but(formula=str(Formula(response, grouping=grouping)))
    settings = remove_terms(project, (term for term in listed_terms(project) if gives_away(term, response)))
    model = model_of(replace(project, settings=settings))
    return with_formula(settings, str(replace(model, response=response)))


def adopt(project: Project, formula: str) -> Settings:
    """Make another model the current one, and leave the candidates, and so any search, as they are."""
    settings = with_formula(project.settings, formula)
    try:
        return settings.but(candidates=_texts(candidates_of(project).terms))
    except Refusal:
        return settings
