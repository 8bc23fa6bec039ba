"""Keep the models meaning what they meant when the data under them changes."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import replace

from pydantic import JsonValue

from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.analyses.options import Pick, marks_of
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.nodes import Dot, Name, Node, quoted
from regsel_desktop.data.expressions.parser import parse_expression, parse_formula
from regsel_desktop.data.steps import Drop, Rename
from regsel_desktop.design.formula import read_formula
from regsel_desktop.messages import Refusal
from regsel_desktop.project.preparation import Prepared
from regsel_desktop.project.state import KeptModel, Project, Settings
from regsel_desktop.project.terms import terms_of


def with_prepared(project: Project, prepared: Prepared) -> Project:
    """A renamed column is followed, one that is left out leaves the model, and a new one does not slip into it."""
    settings = _with_dots_fixed(project.settings, project.data, prepared.data)
    gone = project.data.columns.keys() - prepared.data.columns.keys()
    for dropped in prepared.steps:
        if isinstance(dropped, Drop) and dropped.column in gone:
            settings = _without_column(settings, dropped.column, project.data)
    before, after = ([step for step in steps if isinstance(step, Rename)] for steps in (settings.steps, prepared.steps))
    while before and after and before[0] == after[0]:
        del before[0], after[0]
    for step in reversed(before):
        settings = with_column_renamed(settings, step.name, step.column)
    for step in after:
        settings = with_column_renamed(settings, step.column, step.name)
    return replace(project, settings=settings.but(steps=prepared.steps), prepared=prepared)


def refuse_leaving_out(settings: Settings, name: str) -> None:
    """The model cannot do without its response, and without its weights it would be another model."""
    if settings.formula and name in parse_formula(settings.formula)[0].names():
        raise Refusal(f"{name} is the response. Choose another response before you leave it out.")
    if name == settings.weights:
        raise Refusal(f"{name} holds the weights. Choose other weights, or none, before you leave it out.")


def _with_dots_fixed(settings: Settings, old: Dataset, new: Dataset) -> Settings:
    """A formula is written out if its dot could come to stand for a further column."""

    def fixed(formula: str) -> str:
        try:
            if not _has_dot(parse_formula(formula)[1]):
                return formula
            model = read_formula(formula, old)
        except Refusal:
            return formula
        with contextlib.suppress(Refusal):
            if new.columns.keys() <= old.columns.keys() and set(read_formula(formula, new).terms) <= set(model.terms):
                return formula
        return str(model)

    kept = tuple(each.but(formula=fixed(each.formula)) for each in settings.kept)
    return settings.but(formula=settings.formula and fixed(settings.formula), kept=kept)


def _without_column(settings: Settings, name: str, old: Dataset) -> Settings:
    """A kept model is a record, so it stays as it is, but is no longer among those compared."""

    def is_free(*texts: str) -> bool:
        return not any(name in term.columns for term in terms_of(texts))

    def reduced(formula: str) -> str:
        try:
            model = read_formula(formula, old)
        except Refusal:
            return formula
        terms = tuple(term for term in model.terms if name not in term.columns)
        offsets = tuple(offset for offset in model.offsets if name not in offset.names())
        smaller = replace(model, terms=terms, offsets=offsets)
        return formula if smaller == model else str(smaller)

    def set_aside(kept: KeptModel) -> KeptModel:
        if any(name in side.names() for side in parse_formula(kept.formula)):
            return kept.but(compared=False)
        return kept

    return settings.but(
        formula=settings.formula and reduced(settings.formula),
        candidates=settings.candidates and tuple(filter(is_free, settings.candidates)),
        locked=tuple(filter(is_free, settings.locked)),
        apart=tuple(pair for pair in settings.apart if is_free(*pair)),
        kept=tuple(map(set_aside, settings.kept)),
    )


def _has_dot(node: Node) -> bool:
    return isinstance(node, Dot) or any(map(_has_dot, node.children))


def _picks(store: str) -> dict[str, Pick]:
    fields = analysis_named(store).options.model_fields
    return {name: pick for name, field in fields.items() for pick in marks_of(field, Pick)}


def with_column_renamed(settings: Settings, old: str, new: str) -> Settings:
    def in_text(text: str, is_formula: bool = False) -> str:
        roots = parse_formula(text) if is_formula else [parse_expression(text)]
        for start, stop in sorted((span for root in roots for span in _spans(root, old)), reverse=True):
            text = text[:start] + quoted(new) + text[stop:]
        return text

    def in_option(analysis: str, name: str, value: JsonValue) -> JsonValue:
        pick = _picks(analysis).get(name)
        if isinstance(value, list):
            return [in_option(analysis, name, item) for item in value]
        if name in ("equations", "coefficient") and isinstance(
            value, str
        ):  # these name coefficients, and follow no formula's grammar
            return re.sub(rf"(?<![\w.]){re.escape(quoted(old))}(?![\w.])", lambda _: quoted(new), value)
        if pick is None or not isinstance(value, str):
            return value
        if pick.what in ("term", "model"):
            return in_text(value, pick.what == "model")
        return new if value == old else value

    return settings.but(
        formula=settings.formula and in_text(settings.formula, True),
        candidates=settings.candidates and tuple(map(in_text, settings.candidates)),
        locked=tuple(map(in_text, settings.locked)),
        apart=tuple((in_text(first), in_text(second)) for first, second in settings.apart),
        weights=new if settings.weights == old else settings.weights,
        kept=tuple(kept.but(formula=in_text(kept.formula, True)) for kept in settings.kept),
        searched={new if name == old else name: rows for name, rows in settings.searched.items()},
        options={name: {key: in_option(name, key, own[key]) for key in own} for name, own in settings.options.items()},
    )


def _spans(node: Node, name: str) -> Iterator[tuple[int, int]]:
    if isinstance(node, Name) and node.name == name and node.span:
        yield node.span
    for child in node.children:
        yield from _spans(child, name)
