"""A result as people read it. Analyses write R's names, and this one pass puts labels wherever those would show.

The rows of tables keep R's names, for JSON and the R script. Their fields carry the labels.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.glossary import Glossary
from regsel_desktop.messages import Notice, Refusal, Remedy
from regsel_desktop.results.figures import Axis, Figure, Layer, Points
from regsel_desktop.results.formatting import is_numeric
from regsel_desktop.results.result import Result, Section
from regsel_desktop.results.tables import Field, Table
from regsel_desktop.units import PLAIN


def labelled(result: Result, data: Dataset) -> Result:
    glossary = Glossary(data, result.record.variables)
    return replace(
        result,
        sections=tuple(_section(section, glossary, data) for section in result.sections),
        notices=tuple(_notice(notice, glossary) for notice in result.notices),
        record=replace(result.record, sentences=tuple(map(glossary.label, result.record.sentences))),
    )


def _notice(notice: Notice, glossary: Glossary) -> Notice:
    message = glossary.label(notice.message)
    return replace(notice, message=message, with_r_names=notice.message, remedy=_remedy(notice.remedy, glossary))


@contextmanager
def labelling_refusals(data: Dataset) -> Iterator[None]:
    """A refusal is reworded in place, so that it keeps its class and its place in the formula."""
    try:
        yield
    except Refusal as refusal:
        glossary = Glossary(data)
        refusal.args = (glossary.label(str(refusal)),)
        refusal.remedy = _remedy(refusal.remedy, glossary)
        raise


def _remedy(remedy: Remedy | None, glossary: Glossary) -> Remedy | None:
    return remedy and replace(remedy, label=glossary.label(remedy.label))


def _section(section: Section, glossary: Glossary, data: Dataset) -> Section:
    return replace(
        section,
        tables=tuple(_table(table, glossary) for table in section.tables),
        figures=tuple(_figure(figure, glossary, data) for figure in section.figures),
        text="\n".join(map(glossary.label, section.text.split("\n"))),
    )


def _table(table: Table, glossary: Glossary) -> Table:
    headers = glossary.distinct(field.label for field in table.fields if not field.is_input)
    fields = tuple(
        replace(
            field,
            label=headers.get(field.label, field.label),
            help=glossary.label(field.help),
            labels=_bins(field, glossary) | glossary.distinct(_texts(table, field)) | field.labels,
        )
        for field in table.fields
    )
    return replace(
        table,
        title=glossary.label(table.title),
        fields=fields,
        note=glossary.label(table.note),
        help=glossary.label(table.help),
        remedies=tuple(_remedy(remedy, glossary) for remedy in table.remedies),
    )


def _bins(field: Field, glossary: Glossary) -> dict[str, str]:
    """These also stand among the user's cells, and among the choices of a setting."""
    return {} if is_numeric(field.kind) else glossary.bins


def _texts(table: Table, field: Field) -> Iterator[str]:
    """What RegSel wrote in a column. The user's own cells need no labels."""
    if field.is_input or is_numeric(field.kind):
        return
    for row in table.rows:
        cell = row.get(field.key)
        if isinstance(cell, str):
            yield cell
        elif isinstance(cell, list):
            yield from cell


def _figure(figure: Figure, glossary: Glossary, data: Dataset) -> Figure:
    return replace(
        figure,
        title=glossary.label(figure.title),
        x=_axis(figure.x, glossary, data),
        y=_axis(figure.y, glossary, data),
        layers=tuple(_layer(layer, glossary) for layer in figure.layers),
    )


def _axis(axis: Axis, glossary: Glossary, data: Dataset) -> Axis:
    axis = replace(axis, label=glossary.label(axis.label))
    if axis.names is not None:
        return replace(axis, names=_each(axis.names, glossary))
    column = data.columns.get(axis.label)
    if column is None or axis.unit != PLAIN or axis.dates:
        return axis
    return replace(axis, unit=column.unit, dates=column.kind == "date")


def _layer(layer: Layer, glossary: Glossary) -> Layer:
    if isinstance(layer, Points) and layer.names and not layer.rows:  # with rows, the names are the user's cells
        layer = replace(layer, names=_each(layer.names, glossary))
    return replace(layer, label=glossary.label(layer.label))


def _each(names: list[str], glossary: Glossary) -> list[str]:
    labels = glossary.distinct(names)
    return [labels.get(name, name) for name in names]
