"""Edits that keep Groups, Time, the random intercept and the kind of errors in agreement.

The settings that they give may hold other steps, so `opening.with_settings` makes the project from them.
"""

from collections.abc import Iterator
from dataclasses import replace

from regsel_desktop.data.expressions.nodes import Chain, Group, Node, Number
from regsel_desktop.data.expressions.parser import parse_formula
from regsel_desktop.data.steps import HoldOut, SetGroups, SetTime, Step
from regsel_desktop.design.formula import Term, read_formula
from regsel_desktop.design.grouping import Grouping
from regsel_desktop.messages import Refusal
from regsel_desktop.models.spec import Errors
from regsel_desktop.project import terms
from regsel_desktop.project.state import Project, Settings
from regsel_desktop.project.step_order import column_of, in_order, without


def groups_of(settings: Settings) -> str | None:
    return column_of(settings.steps, SetGroups)


def time_of(settings: Settings) -> str | None:
    return column_of(settings.steps, SetTime)


def set_groups(project: Project, column: str | None) -> Settings:
    """The column leaves the terms, and gives the model its random intercept unless the errors are clustered."""
    settings = project.settings
    if column and settings.formula and column in parse_formula(settings.formula)[0].names():
        raise Refusal(f"{column} is the response, so it cannot also give the groups.")
    settings = _with_groups_step(settings, column)
    is_clustered = settings.se == "cluster"
    if column and not is_clustered:
        settings = settings.but(se=mixed_errors(settings))
    elif is_clustered and not column:
        settings = settings.but(se=plain_errors(settings))
    if settings.formula is None:
        return settings
    grouping = Grouping((column,)) if column and not is_clustered else None
    project = replace(project, settings=_with_grouping(replace(project, settings=settings), grouping))
    if column is None:
        return project.settings
    return terms.remove_terms(project, (term for term in terms.listed_terms(project) if _stands_for(term, column)))


def set_time(project: Project, column: str | None) -> Settings:
    """Classical errors become those that allow for autocorrelation if there is any. Those and lags go with Time."""
    settings = project.settings
    if column == time_of(settings):
        return settings
    if column is None:
        settings = _without_lags(project).but(steps=without(settings.steps, SetTime))
        return settings.but(se="classical") if settings.se in ("auto", "HAC", "serial") else settings
    settings = settings.but(steps=in_order((*settings.steps, SetTime(column=column))))
    return settings.but(se=plain_errors(settings)) if settings.se == "classical" else settings


def _without_lags(project: Project) -> Settings:
    try:
        listed = terms.listed_terms(project)
    except Refusal:  # there is no model, or none that the data can serve
        return project.settings
    lagged = [term for term in listed if any(any(variable.lags()) for variable in term.variables)]
    return terms.remove_terms(project, lagged) if lagged else project.settings


def set_errors(project: Project, errors: Errors) -> Settings:
    """Clustered errors and a random intercept are the two ways to allow for groups, so each replaces the other."""
    settings = project.settings.but(se=errors)
    column = groups_of(settings)
    if settings.formula is None or column is None or "cluster" not in (errors, project.settings.se):
        return settings
    return _with_grouping(replace(project, settings=settings), None if errors == "cluster" else Grouping((column,)))


def set_random_intercept(project: Project, is_wanted: bool) -> Settings:
    """Without it, the errors are clustered by Groups. A crossed one is not Groups, and so just goes."""
    settings = project.settings
    column = groups_of(settings)
    if is_wanted:
        return set_groups(replace(project, settings=settings.but(se=mixed_errors(settings))), column)
    return set_errors(project, "cluster") if column else set_groups(project, None)


def plain_errors(settings: Settings) -> Errors:
    """Those that hold when the user has asked for no others."""
    return "auto" if time_of(settings) else "classical"


def mixed_errors(settings: Settings) -> Errors:
    """Those under which a random intercept can be fitted. Such a model has its own errors, and no robust ones."""
    return settings.se if settings.se in ("classical", "auto", "serial") else plain_errors(settings)


def with_model(project: Project, settings: Settings) -> Settings:
    """Finish an edit that gave these settings a whole new formula.

    A random intercept in it sets Groups. Without one it gets that of Groups, if the model before it had that too.
    """
    assert settings.formula is not None
    edited = replace(project, settings=settings)
    grouping = terms.model_of(edited).grouping
    column = groups_of(settings)
    if grouping is None:
        is_wanted = project.settings.formula is None or has_random_intercept(project.settings.formula)
        if column is None or settings.se == "cluster" or not is_wanted:
            return settings
        return settings.but(formula=f"{settings.formula} + {Grouping((column,))}")
    if len(grouping.columns) > 1:  # Groups is one column, and without it everything follows the formula's grouping
        return _with_groups_step(settings, None).but(se=mixed_errors(settings))
    (column,) = grouping.columns
    if settings.candidates:
        others = [term for term in terms.terms_of(settings.candidates) if not _stands_for(term, column)]
        settings = terms.set_candidates(edited, others) if len(others) < len(settings.candidates) else settings
    return _with_groups_step(settings, column).but(se=mixed_errors(settings))


def has_random_intercept(formula: str) -> bool:
    return bool(random_intercept_columns(formula))


def random_intercept_columns(formula: str) -> list[str]:
    """From the text alone, which is quick, and works whether or not the data has them."""
    return list(dict.fromkeys(_grouping_names(parse_formula(formula)[1])))


def _grouping_names(node: Node) -> Iterator[str]:
    if _is_random_intercept(node):
        yield from node.names()
    else:
        for child in node.children:
            yield from _grouping_names(child)


def _is_random_intercept(node: Node) -> bool:
    if isinstance(node, Group):
        return _is_random_intercept(node.inner)
    return isinstance(node, Chain) and node.rest[0][0] == "|" and isinstance(node.first, Number)


def _with_grouping(project: Project, grouping: Grouping | None) -> Settings:
    """The present random intercept is dropped unread, since newer data may lack its column."""
    settings = project.settings
    assert settings.formula is not None
    if grouping is None and not has_random_intercept(settings.formula):
        return settings
    response, right = parse_formula(settings.formula)
    model = read_formula(f"{response} ~ {_without_random_intercept(right)}", project.data)
    return settings.but(formula=str(replace(model, grouping=grouping)))


def _without_random_intercept(node: Node) -> str:
    """The right side of a formula, as text."""
    signed = [("+", node)]
    if isinstance(node, Chain) and node.rest[0][0] in ("+", "-"):
        signed = [("+", node.first), *node.rest]
    return "1" + "".join(f" {sign} {part}" for sign, part in signed if not _is_random_intercept(part))


def _with_groups_step(settings: Settings, column: str | None) -> Settings:
    if column == groups_of(settings):
        return settings
    steps = tuple(_following_groups(step, groups_of(settings)) for step in without(settings.steps, SetGroups))
    return settings.but(steps=in_order((*steps, SetGroups(column=column))) if column else steps)


def _following_groups(step: Step, earlier: str | None) -> Step:
    """A holdout goes on with the new Groups, though it named the `earlier` ones, or was drawn before them."""
    if isinstance(step, HoldOut) and step.groups in (None, earlier):
        return step.model_copy(update={"groups": None, "ignores_groups": False})
    return step


def _stands_for(term: Term, column: str) -> bool:
    """Whether any variable of the term is made from that column alone."""
    return any(set(variable.names()) == {column} for variable in term.variables)
