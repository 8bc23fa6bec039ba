"""Coefficients under the heading of their term, with each factor's baseline and the rows of each level."""

from dataclasses import replace

import numpy as np

from regsel_desktop.data.expressions.values import Basis
from regsel_desktop.design.coding import Regressor, RegressorPart
from regsel_desktop.design.frame import Frame, parts_of
from regsel_desktop.design.labels import TIMES, coefficient_label, variable_labels
from regsel_desktop.design.matrix import Design
from regsel_desktop.results.tables import Field, Row, Table

LEVEL_ROWS = Field(
    "level_rows",
    "Rows",
    "count",
    "The rows at this level, or for a number all rows. An estimate from few rows is unsure.",
)


def with_groups(table: Table, design: Design) -> Table:
    """The table has a row for each of the design's coefficients. Without a factor there is nothing to group."""
    if not any(_levels_of(regressor) for regressor in design.regressors):
        return table
    first = int(design.formula.intercept)
    counted = [
        row | {"level_rows": _row_count(design.frame, regressor)}
        for row, regressor in zip(table.rows, design.coefficients, strict=True)
    ]
    grouped = counted[:first]
    for term in range(len(design.formula.terms)):
        places = np.flatnonzero(design.term_of == term).tolist()
        rows = [counted[first + place] for place in places]
        regressors = [design.regressors[place] for place in places]
        grouped += _group(design, regressors, rows) if _levels_of(regressors[0]) else rows
    term_field, *others = table.fields
    return replace(table, fields=(term_field, LEVEL_ROWS, *others), grouped=grouped)


def _group(design: Design, regressors: list[Regressor], rows: list[Row]) -> list[Row]:
    """The heading and the rows of one term that has a factor."""
    frame = design.frame
    labels = variable_labels(tuple(frame.variables), frame.data)
    heading = TIMES.join(labels[part.variable] for part in regressors[0].parts)
    group: list[Row] = [{"role": "heading", "term": heading, "strong": True}]
    if baseline := _baseline(frame, regressors):
        group.append(
            {
                "role": "baseline",
                "term": coefficient_label(design, baseline),
                "caption": _caption(design, baseline),
                "blank": "baseline",
                "level_rows": _row_count(frame, baseline),
            }
        )
    for regressor, row in zip(regressors, rows, strict=True):
        named: Row = {"term": coefficient_label(design, regressor), "caption": _caption(design, regressor)}
        group.append(row | named)
    return group


def _levels_of(regressor: Regressor) -> list[RegressorPart]:
    return [part for part in regressor.parts if part.use == "level"]


def _baseline(frame: Frame, regressors: list[Regressor]) -> Regressor | None:
    """The column that the baseline would have, in a term with one factor whose other levels are set against it."""
    levels = _levels_of(regressors[0])
    if len(levels) > 1 or _has_curve(frame, regressors[0]):
        return None
    present = frame.levels[levels[0].variable]
    if len(regressors) == len(present):
        return None
    parts = (replace(part, index=int(present[0])) if part.use == "level" else part for part in regressors[0].parts)
    return Regressor("", tuple(parts))


def _has_curve(frame: Frame, regressor: Regressor) -> bool:
    return any(len(parts_of(frame.variables[part.variable])) > 1 for part in regressor.parts)


def _caption(design: Design, regressor: Regressor) -> str:
    """Its levels alone, where those tell it from the others of its term."""
    frame = design.frame
    if _has_curve(frame, regressor):
        return coefficient_label(design, regressor)
    factors = [(frame.column(part.variable), part.index) for part in _levels_of(regressor)]
    return TIMES.join(factor.label(factor.levels[index]) for factor, index in factors)


def _row_count(frame: Frame, regressor: Regressor) -> int:
    """How many of the rows used are at all of its levels, and blank where it marks the blanks."""
    rows = frame.used
    for part in regressor.parts:
        variable = frame.variables[part.variable]
        if part.use == "level":
            rows = rows & (frame.column(part.variable).values == part.index)
        elif isinstance(variable, Basis) and part.index == len(variable.value_columns):
            rows = rows & (variable.columns[part.index].values == 1)
    return int(np.count_nonzero(rows))
