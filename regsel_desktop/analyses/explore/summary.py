"""Each variable on its own."""

from typing import Annotated

import numpy as np
import pydantic

from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.options import Pick, PlainOptions
from regsel_desktop.analyses.shared.plots import MAX_AXIS_LEVELS, histogram
from regsel_desktop.arrays import Floats
from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.memo import MemoTopic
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


class SummaryOptions(PlainOptions, frozen=True):
    column: Annotated[str | None, Pick("column")] = pydantic.Field(None, description="the column to draw")


_SUMMARY = MemoTopic[None, list[Row]]()


def run(data: Dataset, options: SummaryOptions, progress: Progress) -> Result:
    name = next(iter(data.columns))
    if options.column is not None and options.column in data.columns:
        name = options.column
    rows = data.remember(_SUMMARY, None, lambda: _rows(data, progress))
    table = Table("variables", "Variables", FIELDS, rows, picks="column")
    figure = _figure(name, data.column(name).take(data.available))
    return Result(int(data.available.sum()), (Section(VIEW, (table,), (figure,)),))


def _rows(data: Dataset, progress: Progress) -> list[Row]:
    available = int(data.available.sum())
    rows = []
    for place, (name, column) in enumerate(data.columns.items()):
        progress.check()
        progress.report("Summarising", place / len(data.columns))
        values = column.values[data.available & ~column.missing]
        row: Row = {"variable": name, "type": column.kind, "n": len(values), "missing": available - len(values)}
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
        x = Axis(f"{name} (days since 1970)" if column.kind == "date" else name)
        return Figure(
            "distribution", f"Distribution of {name}", x, Axis("Rows", whole=True), (histogram(column.values),)
        )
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
