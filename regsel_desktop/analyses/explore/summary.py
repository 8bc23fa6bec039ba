"""Each variable on its own."""

import itertools
from typing import Annotated

import numpy as np
import pydantic

from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.options import Pick, PlainOptions
from regsel_desktop.analyses.shared.plots import MAX_AXIS_LEVELS, histogram
from regsel_desktop.analyses.shared.response_scale import column_axis
from regsel_desktop.arrays import Floats
from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.hints import names_rows
from regsel_desktop.data.memo import MemoTopic
from regsel_desktop.design.formula import read_formula
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Axis, Figure, bars
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import Field, Row, Table

VIEW = View("variables", "Variables")
QUANTILES = {"min": 0, "q1": 0.25, "median": 0.5, "q3": 0.75, "max": 1}
FIELDS = (
    Field("variable", "Variable", "text", "A column of the data. Pick one to see its distribution."),
    Field("missing", "Missing", "count", "The rows in which it has no value."),
    Field("levels", "Levels", "count", "The number of categories."),
    Field("mean", "Mean", "number", "The average."),
    Field("sd", "SD", "number", "The standard deviation, with divisor n − 1."),
    Field("min", "Min", "number", "The smallest value."),
    Field("q1", "Q1", "number", "A quarter of the values lie below this."),
    Field("median", "Median", "number", "Half of the values lie below this."),
    Field("q3", "Q3", "number", "Three quarters of the values lie below this."),
    Field("max", "Max", "number", "The largest value."),
)
HELP = (
    "One row for each column of the data. Click a row to see how its values are spread. Half of the values lie between "
    "Q1 and Q3, and a mean far above the median shows a few very large values."
)


class SummaryOptions(PlainOptions, frozen=True):
    formula: str | None = pydantic.Field(None, description="a model, whose response is then drawn first")
    column: Annotated[str | None, Pick("column")] = pydantic.Field(None, description="the column to draw")


_SUMMARY = MemoTopic[None, list[Row]]()


def run(data: Dataset, options: SummaryOptions, progress: Progress) -> Result:
    name = options.column if options.column in data.columns else _first_drawn(data, options.formula)
    rows = data.remember(_SUMMARY, None, lambda: _rows(data, progress))
    shown = tuple(each for each in FIELDS if any(each.key in row for row in rows))
    table = Table("variables", "Variables", shown or FIELDS, rows, picks="column", help=HELP)
    if name is None:
        section = Section(VIEW, (table,))
    elif data.columns[name].is_identifier:
        section = Section(VIEW, (table,), text=f"{name} names the rows, so it has no distribution to draw.")
    else:
        section = Section(VIEW, (table,), (_figure(name, data.columns[name].take(data.available)),))
    return Result(int(data.available.sum()), (section,), data.notices_in_force)


def _first_drawn(data: Dataset, formula: str | None) -> str | None:
    """The response's column, or else the first that is no identifier."""
    response = read_formula(formula, data).response.names() if formula else ()
    measured = (name for name, column in data.columns.items() if not names_rows(name, column))
    return next((name for name in itertools.chain(response, measured) if name in data.columns), None)


def _rows(data: Dataset, progress: Progress) -> list[Row]:
    available = int(data.available.sum())
    rows = []
    for place, (name, column) in enumerate(data.columns.items()):
        progress.check()
        progress.report("Summarising", place / len(data.columns))
        values = column.values[data.available & ~column.missing]
        row: Row = {"variable": name, "type": column.kind, "n": len(values), "missing": available - len(values)}
        row["unit"] = [column.unit.kind, column.unit.symbol]
        rows.append({**row, **_statistics(column, values), "option_value": name})
    return rows


def _statistics(column: Column, values: Floats) -> Row:
    """Those that suit the kind of column, of its values that are present."""
    if column.is_factor:
        return {"levels": int(np.count_nonzero(np.bincount(values.astype(np.int64))))}
    if not len(values) or not np.isfinite(values).all():
        return {}
    quantiles = dict(zip(QUANTILES, np.quantile(values, list(QUANTILES.values())).tolist(), strict=True))
    if column.kind == "date":
        return {key: column.text(round(value)) for key, value in quantiles.items()}
    size = float(np.abs(values).max()) or 1.0  # so that the squares neither overflow nor vanish
    sd = size * float((values / size).std(ddof=1)) if len(values) > 1 else None
    return {**quantiles, "mean": float(values.mean()), "sd": sd}


def _figure(name: str, column: Column) -> Figure:
    if not column.is_factor:
        x = column_axis(name, column)
        rows = Axis("Rows", whole=True)
        return Figure("distribution", f"Distribution of {name}", x, rows, (histogram(column.values),))
    counts = np.bincount(column.codes + 1, minlength=len(column.levels) + 1)[1:]
    shown = (
        np.arange(len(counts))
        if len(counts) <= MAX_AXIS_LEVELS
        else np.argsort(-counts, kind="stable")[:MAX_AXIS_LEVELS]
    )
    title = f"Levels of {name}" if len(shown) == len(counts) else f"The {len(shown)} commonest levels of {name}"
    names = Axis("", [column.levels[code] for code in shown])
    return Figure("distribution", title, Axis("Rows", whole=True), names, (bars(counts[shown]),))


ANALYSIS = Analysis(
    name="summary",
    options=SummaryOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("variables", "Variables", ("variables",), optional=True),),
    arguments=(),
    needs_least_squares=None,
)
