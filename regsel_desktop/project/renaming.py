"""Follow a renamed column through the models and options that name it."""

from collections.abc import Iterator

from pydantic import JsonValue

from regsel_desktop.analyses.analysis import Pick, marks_of
from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.data.expressions.nodes import Name, Node, quoted
from regsel_desktop.data.expressions.parser import parse_expression, parse_formula
from regsel_desktop.project.state import Work


def _picks(store: str) -> dict[str, Pick]:
    fields = analysis_named(store).options.model_fields
    return {name: pick for name, field in fields.items() for pick in marks_of(field, Pick)}


def with_column_renamed(work: Work, old: str, new: str) -> Work:
    def in_text(text: str, is_formula: bool = False) -> str:
        roots = parse_formula(text) if is_formula else [parse_expression(text)]
        for start, stop in sorted((span for root in roots for span in _spans(root, old)), reverse=True):
            text = text[:start] + quoted(new) + text[stop:]
        return text

    def in_option(analysis: str, name: str, value: JsonValue) -> JsonValue:
        pick = _picks(analysis).get(name)
        if isinstance(value, list):
            return [in_option(analysis, name, item) for item in value]
        if pick is None or not isinstance(value, str):
            return value
        if pick.what in ("term", "model"):
            return in_text(value, pick.what == "model")
        return new if value == old else value

    return work.but(
        formula=work.formula and in_text(work.formula, True),
        candidates=work.candidates and tuple(map(in_text, work.candidates)),
        locked=tuple(map(in_text, work.locked)),
        apart=tuple((in_text(first), in_text(second)) for first, second in work.apart),
        weights=new if work.weights == old else work.weights,
        kept=tuple(kept.model_copy(update={"formula": in_text(kept.formula, True)}) for kept in work.kept),
        searched={in_text(formula, True): rows for formula, rows in work.searched.items()},
        options={name: {key: in_option(name, key, own[key]) for key in own} for name, own in work.options.items()},
    )


def _spans(node: Node, name: str) -> Iterator[tuple[int, int]]:
    if isinstance(node, Name) and node.name == name and node.span:
        yield node.span
    for child in node.children:
        yield from _spans(child, name)
