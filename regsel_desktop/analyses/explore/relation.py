"""The response against one variable, overall and within the levels of a factor."""

from dataclasses import replace
from typing import Annotated

import numpy as np
import pydantic

from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.explore._cloud import ALL_ROWS, GROUP, MEAN, ROWS, Cloud, Group, span_text
from regsel_desktop.analyses.explore._level_means import level_section
from regsel_desktop.analyses.explore._rates import events_of, rate_section
from regsel_desktop.analyses.options import Level, Pick, PlainOptions
from regsel_desktop.analyses.shared.response_scale import column_axis
from regsel_desktop.arrays import Floats
from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.evaluator import Evaluator
from regsel_desktop.data.expressions.nodes import Name, Node
from regsel_desktop.data.hints import names_rows
from regsel_desktop.data.spacing import CalendarStep, calendar_step
from regsel_desktop.data.steps import Bin
from regsel_desktop.design.exposure import exposure_of, exposure_offset
from regsel_desktop.design.formula import Formula, read_formula
from regsel_desktop.design.frame import Frame, build_frame
from regsel_desktop.design.labels import variable_label
from regsel_desktop.design.matrix import build_design
from regsel_desktop.design.response import is_trials, outcomes_of
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.messages import Notice, Refusal, listed
from regsel_desktop.models.own_scale import logarithm_of
from regsel_desktop.models.responses import family_for, refuse_categories
from regsel_desktop.models.spec import FamilyChoice
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import PALETTE, Colour, Figure, Layer, Line, numbers
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import Field, Row, Table

VIEW = View("relation", "Response against")
SLOPE = Field("slope", "Slope", "number", "The change along the group's straight line for one unit.")
CORRELATION = Field("r", "r", "share", "Pearson's correlation within the group.")
HELP = (
    "The slope is that of the best straight line through the points, with no other variable allowed for, so it can "
    "differ from the model's coefficient even in its sign."
)


class RelationOptions(PlainOptions, frozen=True):
    formula: str = pydantic.Field(description="the model whose response is drawn")
    against: Annotated[str | None, Pick("column", "First term")] = pydantic.Field(
        None, title="Against", description="the variable on the x axis"
    )
    colour: Annotated[str | None, Pick("column")] = pydantic.Field(
        None, title="Colour by", description="a factor that groups the points; a number is cut into three groups"
    )
    level: Level = pydantic.Field(0.95, description="the confidence level of the levels' means")
    family: FamilyChoice = pydantic.Field("auto", description="the kind of response")
    weights: str | None = pydantic.Field(None, description="only for a response that is a share: its numbers of trials")


def run(data: Dataset, options: RelationOptions, progress: Progress) -> Result:
    model = read_formula(options.formula, data)
    against = options.against or _first_variable(data, model)
    response = model.response
    if options.colour and options.colour in response.names():
        raise Refusal(
            f"{options.colour} is the response, and groups cut from it distort every line. Colour by another."
        )
    is_factor = data.column(against).is_factor
    family = family_for(data, response, options.family)
    if is_factor and family == "gaussian" and (logarithm := logarithm_of(response)):
        response = logarithm.argument  # the mean of a level is of use only in the column's own units
    exposure = None if family in ("gaussian", "binomial") else exposure_of(model)
    drawn = Formula(response, offsets=(exposure_offset(exposure),) if exposure else ())
    trials = options.weights if family == "binomial" and _is_share(data, response) else None
    frame = build_frame(data, [drawn], trials, [Name(name) for name in (against, options.colour) if name])
    cloud = Cloud(
        x=data.column(against).take(frame.rows),
        y=frame.column(str(response)).take(frame.rows),
        x_label=against,
        y_label=variable_label(response),
        rows=frame.rows,
        groups=tuple(_by_colour(frame, options.colour)) if options.colour else (),
    )
    if family != "gaussian":
        section = rate_section(VIEW, cloud, events_of(drawn, frame, family == "binomial"), options.level)
    else:
        refuse_categories(build_design(drawn, frame))
        section = level_section(VIEW, cloud, options.level, progress) if is_factor else _line_section(cloud, progress)
    notices = _interval_notices(frame) if is_factor or family != "gaussian" else []
    return Result(frame.n, (section,), (*frame.notices, *notices))


def _is_share(data: Dataset, response: Node) -> bool:
    """Of a response that is modelled as yes/no."""
    return not is_trials(response) and outcomes_of(Evaluator(data).column(response), data) is None


def _first_variable(data: Dataset, model: Formula) -> str:
    """Of the model, or else of the data; never an identifier."""
    in_model = [name for term in model.terms for name in sorted(term.columns & data.columns.keys())]
    for name in [*in_model, *data.columns]:
        if name not in model.response.names() and not names_rows(name, data.columns[name]):
            return name
    raise Refusal("There is no other variable to draw the response against.")


def _by_colour(frame: Frame, name: str) -> list[Group]:
    factor = _as_factor(frame.data, name).take(frame.rows).without_unused_levels()
    if len(factor.levels) > len(PALETTE):
        raise Refusal(f"{name} has {len(factor.levels):,} levels, and {len(PALETTE)} colours can be told apart.")
    source = frame.data.column(name).take(frame.rows)
    groups = []
    for code, level in enumerate(factor.levels):
        members = factor.values == code
        text = level if source.kind != "number" else span_text(source.take(members))
        groups.append(Group(f"{name} {text}", members, code))
    return groups


def _line_section(cloud: Cloud, progress: Progress) -> Section:
    x = cloud.x.values
    y = cloud.y.values
    line, row = _trend(x, y, "ink", ALL_ROWS)
    lines = [replace(line, dashed=True) if cloud.groups else replace(line, label="")]
    rows: list[Row] = [{**row, "strong": True}]
    for group in cloud.groups:
        line, row = _trend(x[group.members], y[group.members], group.colour, group.label)
        lines.append(line)
        rows.append(row)
    shown = (GROUP, ROWS, replace(MEAN, unit=cloud.y.unit), SLOPE, CORRELATION)
    table = Table("groups", "Lines", shown, rows, _reversal(rows), help=HELP)
    if cloud.x.kind == "date":
        table = _per_step(table, calendar_step(x))
    axes = (column_axis(cloud.x_label, cloud.x), column_axis(cloud.y_label, cloud.y))
    layers: tuple[Layer, ...] = (*cloud.points(x, y, progress), *lines)
    return Section(VIEW, (table,), (Figure("relation", f"{cloud.y_label} against {cloud.x_label}", *axes, layers),))


def _per_step(table: Table, step: CalendarStep) -> Table:
    """People see a date's slope for a month or a year. The `rows`, which JSON reads, keep it for a day."""
    slope = replace(SLOPE, label=f"Slope per {step.name}", help="The change along the group's straight line.")
    slopes = np.array([row["slope"] for row in table.rows], dtype=np.float64) * step.days
    stepped: list[Row] = [{**row, "slope": each} for row, each in zip(table.rows, slopes.tolist(), strict=True)]
    return replace(table, fields=tuple(slope if each == SLOPE else each for each in table.fields), grouped=stepped)


def _interval_notices(frame: Frame) -> list[Notice]:
    """For a table with intervals."""
    if not frame.data.structure_columns:
        return []
    message = (
        f"These intervals take the rows as independent, with no regard to {listed(frame.data.structure_columns)}, so "
        "they may be too narrow. Means, in the Effect tab, follows the model."
    )
    return [Notice("plain-intervals", "info", message)]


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


def _trend(x: Floats, y: Floats, colour: Colour, label: str) -> tuple[Line, Row]:
    row: Row = {"group": label, "n": len(y), "mean": float(y.mean())}
    dx = x - x.mean()
    dy = y - y.mean()
    slope = float(ratio(dx @ dy, dx @ dx))
    ends = np.array([x.min(), x.max()])
    line = Line(numbers(ends), numbers(y.mean() + slope * (ends - x.mean())), colour=colour, label=label)
    return line, {**row, "slope": slope, "r": float(ratio(dx @ dy, np.linalg.norm(dx) * np.linalg.norm(dy)))}


def _reversal(rows: list[Row]) -> str:
    """A warning if most groups slope against the first row, which is that of all the data."""
    r, n = np.array([rows[0]["r"], rows[0]["n"]], dtype=np.float64)
    if not abs(r) * np.sqrt(n) > 2:  # a line within two standard errors of flat has no direction to reverse
        return ""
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
    needs_least_squares=None,
)
