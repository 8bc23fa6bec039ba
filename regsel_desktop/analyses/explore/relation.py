"""The response against one variable, overall and within the levels of a factor."""

from dataclasses import replace
from typing import Annotated

import numpy as np
import pydantic

from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.options import Pick, PlainOptions
from regsel_desktop.analyses.shared.plots import MOST_NAMED, MOST_POINTS, jittered, level_means, scatter
from regsel_desktop.arrays import Floats
from regsel_desktop.data.dataset import Column, Dataset
from regsel_desktop.data.expressions.nodes import Name
from regsel_desktop.data.steps import Bin
from regsel_desktop.design.formula import Formula, read_formula
from regsel_desktop.design.frame import build_frame
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import PALETTE, Axis, Colour, Figure, Layer, Line, numbers
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import Field, Row, Table

VIEW = View("relation", "Response against")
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


def run(data: Dataset, options: RelationOptions, progress: Progress) -> Result:
    model = read_formula(options.formula, data)
    others = (
        name for name, column in data.columns.items() if name not in model.response.names() and not column.is_identifier
    )
    against = options.against or next(
        (name for term in model.terms for name in sorted(term.columns & data.columns.keys())), next(others, None)
    )
    if against is None:
        raise Refusal("There is no other variable to draw the response against.")
    frame = build_frame(
        data, [Formula(model.response)], None, [Name(name) for name in (against, options.colour) if name]
    )
    y, x = frame.pick(frame.column(str(model.response)).values), data.column(against).take(frame.rows)
    x = x.without_unused_levels() if x.is_factor else x
    if len(x.levels) > 10 * MOST_NAMED:
        raise Refusal(f"{against} has {len(x.levels):,} levels, too many to draw.")
    across = jittered(x.values) if x.is_factor else x.values

    overall, row = _trend(x, y, "ink", "All rows")
    layers: list[Layer] = [] if options.colour else [scatter(across, y, frame.rows)]
    lines, rows = [replace(overall, dashed=bool(options.colour))], [{**row, "strong": True}]
    if options.colour:
        groups = _groups(data, options.colour).take(frame.rows).without_unused_levels()
        if len(groups.levels) > len(PALETTE):
            raise Refusal(
                f"{options.colour} has {len(groups.levels):,} levels, and {len(PALETTE)} colours can be told apart."
            )
        for code, level in enumerate(groups.levels):
            progress.check()
            own = groups.values == code
            line, row = _trend(x.take(own), y[own], code, f"{options.colour} {level}")
            layers.append(
                scatter(across[own], y[own], frame.rows[own], code, most=max(int(MOST_POINTS * own.mean()), 300))
            )
            lines.append(line)
            rows.append(row)
    table = Table(
        "groups", "Lines", (GROUP, ROWS, MEAN, *(SLOPE, CORRELATION) * (not x.is_factor)), rows, _reversal(rows)
    )
    axis = Axis(against, list(x.levels) if x.is_factor else None)
    figure = Figure(
        "relation", f"{model.response} against {against}", axis, Axis(str(model.response)), (*layers, *lines)
    )
    return Result(frame.n, (Section(VIEW, (table,), (figure,)),), frame.notices)


def _groups(data: Dataset, name: str) -> Column:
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
        cuts, settled = values[np.searchsorted(values, (means[1:] + means[:-1]) / 2) - 1], cuts
    return Bin(column=name, name=name, method="breaks", breaks=tuple(settled)).apply(data).columns[name]


def _trend(x: Column, y: Floats, colour: Colour, label: str) -> tuple[Line, Row]:
    row: Row = {"group": label, "n": len(y), "mean": float(y.mean())}
    if x.is_factor:
        return level_means(x.values, y, colour, label), row
    dx, dy = x.values - x.values.mean(), y - y.mean()
    slope, ends = float(ratio(dx @ dy, dx @ dx)), np.array([x.values.min(), x.values.max()])
    line = Line(numbers(ends), numbers(y.mean() + slope * (ends - x.values.mean())), colour=colour, label=label)
    return line, {**row, "slope": slope, "r": float(ratio(dx @ dy, np.linalg.norm(dx) * np.linalg.norm(dy)))}


def _reversal(rows: list[Row]) -> str:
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
