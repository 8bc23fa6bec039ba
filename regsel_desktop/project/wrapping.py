"""Curve, Fill blanks and Pool rare levels, as one edit of the model and its candidates."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from regsel_desktop.actions import Wrapper
from regsel_desktop.data.column import Column
from regsel_desktop.data.expressions.evaluator import Evaluator
from regsel_desktop.data.expressions.filling import USUAL_MIN_ROWS
from regsel_desktop.data.expressions.functions import wrapped_by
from regsel_desktop.data.expressions.nodes import Call, Chain, Constant, Name, Node, Number
from regsel_desktop.data.expressions.values import Basis
from regsel_desktop.design.formula import Term
from regsel_desktop.design.frame import parts_of, training_rows
from regsel_desktop.design.hierarchy import as_power
from regsel_desktop.design.leaks import predictor_columns
from regsel_desktop.design.wrapping import is_wrapped, wrapped
from regsel_desktop.messages import Refusal
from regsel_desktop.project.state import Project, Settings
from regsel_desktop.project.terms import add_terms, listed_terms, model_of, terms_of

NOTHING_TO_DO: dict[Wrapper, str] = {
    "ns": "There is nothing to curve. That takes a number with enough different values, and no curve yet.",
    "fill": "There are no blanks left to fill in these variables.",
    "lump": (
        f"There is nothing to pool. That takes a category with levels of fewer than {USUAL_MIN_ROWS} rows, "
        "and a level with more."
    ),
}


def wrap_variables(project: Project, function: Wrapper, variables: Sequence[str]) -> Settings:
    """Replace those of the variables that gain by it. A column stands for every variable that is made from it."""
    settings = _with_wrapped(project, function, variables)
    if settings == project.settings:
        raise Refusal(NOTHING_TO_DO[function])
    return settings


def wrap_columns(project: Project, function: Wrapper, names: Sequence[str]) -> Settings:
    """As `wrap_variables`, but a column that no term uses yet is added in its new form."""
    used = {name for term in listed_terms(project) for name in term.columns}
    allowed = set(predictor_columns(project.data, model_of(project).response)) - used
    evaluator = _evaluator(project)
    unused = [Name(name) for name in names if name in allowed]
    new = [Term((wrapped(function, node),)) for node in unused if _gains(evaluator, function, node)]
    variables = [str(Name(name)) for name in names]
    if not new:
        return wrap_variables(project, function, variables)
    return add_terms(replace(project, settings=_with_wrapped(project, function, variables)), new)


def centre_variables(project: Project, variables: Sequence[str]) -> Settings:
    """Put each about its mean, in every term that has it."""

    def centred(node: Node) -> Node:
        return Call("scale", ((None, node), ("scale", Constant("FALSE")))) if str(node) in variables else node

    changes = {term: Term(tuple(map(centred, term.variables))) for term in listed_terms(project)}
    return _with_replaced(project, changes)


def _evaluator(project: Project) -> Evaluator:
    return Evaluator(project.data, training=training_rows(Evaluator(project.data), [model_of(project)]))


def _gains(evaluator: Evaluator, function: Wrapper, node: Node) -> bool:
    """Whether the function can be applied to the variable, and would change it."""
    if is_wrapped(node, function):
        return False
    try:
        before = evaluator.variable(node)
        if function == "fill":  # also for blanks that only the rows to predict have
            evaluator.variable(wrapped(function, node))
            return bool((parts_of(before)[0].missing & evaluator.inputs_missing(node)).any())
        if parts_of(before)[0].is_factor != (function == "lump"):
            return False
        after = evaluator.variable(wrapped(function, node))
    except Refusal:
        return False
    if function == "ns":
        return isinstance(after, Basis) and len(after.value_columns) > 1
    assert isinstance(before, Column) and evaluator.training is not None
    counts = before.level_counts(evaluator.training)
    return bool(((counts > 0) & (counts < USUAL_MIN_ROWS)).any())


def _with_wrapped(project: Project, function: Wrapper, variables: Sequence[str]) -> Settings:
    wanted = set(variables)
    terms = listed_terms(project)
    evaluator = _evaluator(project)
    nodes = list(dict.fromkeys(node for term in terms for node in term.variables))
    named = [node for node in nodes if str(node) in wanted or wanted & {str(Name(name)) for name in node.names()}]
    chosen = [node for node in named if _gains(evaluator, function, node)]
    if function == "ns":
        return _with_replaced(project, _curved_terms(terms, chosen))
    forms = {node: _new_form(function, node, chosen, evaluator) for node in chosen}
    changes = {term: Term(tuple(forms.get(node, node) for node in term.variables)) for term in terms}
    return _with_replaced(project, {old: new for old, new in changes.items() if old != new})


def _new_form(function: Wrapper, node: Node, chosen: list[Node], evaluator: Evaluator) -> Node:
    base, power = as_power(node)
    if function == "fill" and power > 1 and base in chosen:  # fill(x) has the marker, and a second would repeat it
        return Call("I", ((None, Chain(wrapped("fill", base), (("^", Number(power)),))),))
    code = wrapped_by(node, "lump")
    if function == "fill" and code and not evaluator.column(code).is_factor:  # a code has no mean
        return Call("fill", ((None, node),))
    return wrapped(function, node)


def _curved_terms(terms: list[Term], chosen: list[Node]) -> dict[Term, Term]:
    """A curve takes the place of a main effect and of its powers. Interactions keep the line, which the curve holds."""
    main_effects = [term.variables[0] for term in terms if len(term.variables) == 1 and term.variables[0] in chosen]
    changes = {}
    for node in main_effects:
        base, _ = as_power(node)
        changes[Term((node,))] = Term((wrapped("ns", base if base in main_effects else node),))
    return changes


def _with_replaced(project: Project, changes: dict[Term, Term]) -> Settings:
    """A term keeps its place, its lock and its rules."""
    settings = project.settings
    if not changes:
        return settings

    def replaced(texts: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(changes.get(term, term).text for term in terms_of(texts)))

    model = model_of(project)
    pairs = map(replaced, settings.apart)
    return settings.but(
        formula=str(model.with_terms(changes.get(term, term) for term in model.terms)),
        candidates=settings.candidates and replaced(settings.candidates),
        locked=replaced(settings.locked),
        apart=tuple(pair for pair in pairs if len(pair) == 2),
    )
