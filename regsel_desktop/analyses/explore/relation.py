"""The response against one variable, overall and within the levels of a factor."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import pydantic

from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.options import Pick, PlainOptions
from regsel_desktop.analyses.shared.plots import MAX_AXIS_LEVELS, MAX_POINTS, jittered, level_means, scatter
from regsel_desktop.arrays import Floats
from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.nodes import Name
from regsel_desktop.data.steps import Bin
from regsel_desktop.design.formula import Formula, read_formula
from regsel_desktop.design.frame import Frame, build_frame
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import PALETTE, Axis, Colour, Figure, Layer, Line, numbers
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import Field, Row, Table

VIEW = View("relation", "Response against")
MAX_LEVELS = 10 * MAX_AXIS_LEVELS
GROUP = Field("group", "Group", "text", "All rows, or those of one level.")
ROWS = Field("n", "Rows", "count", "The rows in the group.")
MEAN = Field("mean", "Mean", "number", "The average response in the group.")
SLOPE = Field("slope", "Slope", "number", "Of the straight line through the group's points.")
CORRELATION = Field("r", "r", "share", "Pearson's correlation within the group.")


class RelationOptions(PlainOptions, frozen=True):
    formula: str = pydantic.Field(description="the model whose response is drawn")
    against: Annotated[str | None, Pick("column", "First term")] = pydantic.Field(
        None, title="Against", description="the variable on the x axis"
    )
    colour: Annotated[str | None, Pick("column")] = pydantic.Field(
        None, title="Colour by", description="a factor that groups the points; a number is cut into three groups"
    )


@dataclass(frozen=True)
class Group:
    """Some of the rows, as they are drawn and as they are listed."""

    points: Layer | None
    line: Line
    row: Row


def run(data: Dataset, options: RelationOptions, progress: Progress) -> Result:
    model = read_formula(options.formula, data)
    against = options.against or _first_variable(data, model)
    frame = build_frame(
        data, [Formula(model.response)], None, [Name(name) for name in (against, options.colour) if name]
    )
    y = frame.pick(frame.column(str(model.response)).values)
    x = data.column(against).take(frame.rows)
    if x.is_factor:
        x = x.without_unused_levels()
    if len(x.levels) > MAX_LEVELS:
        raise Refusal(f"{against} has {len(x.levels):,} levels, too many to draw.")

    line, row = _trend(x, y, "ink", "All rows")
    row["strong"] = True
    if options.colour:
        groups = [Group(None, replace(line, dashed=True), row), *_by_colour(frame, options.colour, x, y, progress)]
    else:
        groups = [Group(scatter(_positions(x), y, frame.rows), line, row)]

    rows = [group.row for group in groups]
    shown = (GROUP, ROWS, MEAN) if x.is_factor else (GROUP, ROWS, MEAN, SLOPE, CORRELATION)
    table = Table("groups", "Lines", shown, rows, _reversal(rows))
    layers = (*(group.points for group in groups if group.points), *(group.line for group in groups))
    axis = Axis(against, list(x.levels) if x.is_factor else None)
    figure = Figure("relation", f"{model.response} against {against}", axis, Axis(str(model.response)), layers)
    return Result(frame.n, (Section(VIEW, (table,), (figure,)),), frame.notices)


def _first_variable(data: Dataset, model: Formula) -> str:
    """Of the model, or else of the data."""
    for term in model.terms:
        if columns := term.columns & data.columns.keys():
            return min(columns)
    for name, column in data.columns.items():
        if name not in model.response.names() and not column.is_identifier:
            return name
    raise Refusal("There is no other variable to draw the response against.")


def _positions(x: Column) -> Floats:
    return jittered(x.values) if x.is_factor else x.values


def _by_colour(frame: Frame, name: str, x: Column, y: Floats, progress: Progress) -> list[Group]:
    factor = _as_factor(frame.data, name).take(frame.rows).without_unused_levels()
    if len(factor.levels) > len(PALETTE):
        raise Refusal(f"{name} has {len(factor.levels):,} levels, and {len(PALETTE)} colours can be told apart.")
    positions = _positions(x)
    groups = []
    for code, level in enumerate(factor.levels):
        progress.check()
        own = factor.values == code
        limit = max(int(MAX_POINTS * own.mean()), 300)
        points = scatter(positions[own], y[own], frame.rows[own], code, most=limit)
        line, row = _trend(x.take(own), y[own], code, f"{name} {level}")
        groups.append(Group(points, line, row))
    return groups


def _as_factor(data: Dataset, name: str) -> Column:
    """A number with many values is cut into three groups."""
    column = data.column(name)
    if column.is_factor or len(np.unique(column.values[~column.missing])) <= 4:
        return column.as_category()
    if column.kind == "date":
        raise Refusal(f"{name} is a date. Derive a category from it to colour by.")
    values = np.sort(column.values[data.available & np.isfinite(column.values)])
    cuts = settled = np.quantile(values, [1 / 3, 2 / 3], method="lower")
    for _ in range(20):  # k-means moves the cuts from the thirds into the gaps between clusters
        groups = np.split(values, np.searchsorted(values, cuts, side="right"))
        if min(map(len, groups)) <= len(values) / 10:
            break
        means = np.array([group.mean() for group in groups])
        settled = cuts
        cuts = values[np.searchsorted(values, (means[1:] + means[:-1]) / 2) - 1]
    return Bin(column=name, name=name, method="breaks", breaks=tuple(settled)).apply(data).columns[name]


def _trend(x: Column, y: Floats, colour: Colour, label: str) -> tuple[Line, Row]:
    row: Row = {"group": label, "n": len(y), "mean": float(y.mean())}
    if x.is_factor:
        return level_means(x.values, y, colour, label), row
    dx = x.values - x.values.mean()
    dy = y - y.mean()
    slope = float(ratio(dx @ dy, dx @ dx))
    ends = np.array([x.values.min(), x.values.max()])
    line = Line(numbers(ends), numbers(y.mean() + slope * (ends - x.values.mean())), colour=colour, label=label)
    return line, {**row, "slope": slope, "r": float(ratio(dx @ dy, np.linalg.norm(dx) * np.linalg.norm(dy)))}


def _reversal(rows: list[Row]) -> str:
    """A warning if most groups slope against the first row, which is that of all the data."""
    overall, *within = np.sign(np.array([row.get("slope") for row in rows], dtype=np.float64))
    against = int(np.count_nonzero(np.array(within) * overall < 0))
    if against * 2 <= len(within):
        return ""
    return f"The slope reverses in {against} of the {len(within)} groups, so the overall line may mislead."


ANALYSIS = Analysis(
    name="relation",
    options=RelationOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("relation", "The response against one variable", ("groups",), view=VIEW, optional=True),),
)
