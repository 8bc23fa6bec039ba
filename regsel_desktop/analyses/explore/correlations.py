"""The numeric variables two at a time: a heat map and a scatterplot matrix."""

import itertools
from dataclasses import replace
from typing import Annotated

import numpy as np
import pydantic

from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.options import Pick, PlainOptions
from regsel_desktop.analyses.shared.plots import bin_counts, scatter
from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.formula import read_formula
from regsel_desktop.design.sizes import is_in_range
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.engine.linear.reduction import row_blocks
from regsel_desktop.messages import Notice, Refusal, listed
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Axis, Boxes, Figure, Layer, Tiles, numbers, segments
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import Field, Table, rows_of

CORRELATIONS_VIEW = View("correlations", "Correlations")
SCATTER_VIEW = View("scatter", "Scatterplot matrix")
MOST_VARIABLES = 500
MOST_IN_MATRIX = 6
MOST_PAIRS = 2000
FIELDS = (
    Field("first", "Variable", "text", "One of the pair."),
    Field("second", "With", "text", "The other of the pair."),
    Field("r", "r", "share", "Pearson's correlation."),
    Field("n", "Rows", "count", "The rows in which both have a value."),
)


class CorrelationsOptions(PlainOptions, frozen=True):
    formula: str | None = pydantic.Field(None, description="a model, whose variables then come first")
    columns: Annotated[tuple[str, ...], Pick("number", "All")] = pydantic.Field(
        (), title="Variables", description="a column to include"
    )


def run(data: Dataset, options: CorrelationsOptions, progress: Progress) -> Result:
    model = read_formula(options.formula, data).variables if options.formula else []
    names = list(
        options.columns
        or dict.fromkeys([*(name for node in model for name in node.names() if name in data.columns), *data.columns])
    )
    names = [name for name in names if not data.column(name).is_factor]
    extreme = [name for name in names if not is_in_range(data.columns[name])]
    names = [name for name in names if name not in extreme]
    beyond = f"Left out, for values beyond the limits of 1e-50 to 1e50 in size: {listed(extreme)}."
    if extreme and len(names) < 2:
        raise Refusal(f"Correlations need at least two numeric variables. {beyond}")
    if len(names) < 2:
        raise Refusal("Correlations need at least two numeric variables.")
    notices = []
    if len(names) > MOST_VARIABLES:
        notices.append(Notice("variables-cut", "info", f"Only the first {MOST_VARIABLES} variables are shown."))
    if extreme:
        notices.append(Notice("extreme-values", "warning", beyond))
    names, rows = names[:MOST_VARIABLES], np.flatnonzero(data.available)
    r, counts = _pairwise([data.columns[name].values for name in names], rows, progress)
    first, second = np.triu_indices(len(names), 1)
    order = np.argsort(-abs(r[first, second]), kind="stable")[:MOST_PAIRS]
    first, second, labels = first[order], second[order], np.array(names, dtype=object)
    pairs = rows_of(
        first=labels[first], second=labels[second], r=r[first, second], n=counts[first, second].astype(np.int64)
    )
    table = Table(
        "correlations", "Strongest pairs first", FIELDS, pairs, "Each pair uses the rows in which both have a value."
    )
    heat = Figure("heat", "Correlation", Axis("", names), Axis("", names), (Tiles(r.tolist(), scale=True),))
    matrix = _matrix(data, names[: 10 if options.columns else MOST_IN_MATRIX], rows, progress)
    return Result(
        len(rows), (Section(CORRELATIONS_VIEW, (table,), (heat,)), Section(SCATTER_VIEW, (), (matrix,))), tuple(notices)
    )


def _pairwise(columns: list[Floats], rows: Ints, progress: Progress) -> tuple[Floats, Floats]:
    centres = [values[rows][np.isfinite(values[rows])][:1000] for values in columns]
    shift = np.array([sample.mean() if len(sample) else 0.0 for sample in centres])
    counts, sums, squares, products = np.zeros((4, len(columns), len(columns)))
    for block in row_blocks(len(rows), len(columns)):
        progress.check()
        progress.report("Correlating", block.start / len(rows))
        cells = np.array([values[rows[block]] for values in columns]) - shift[:, None]
        present = 1.0 - np.isnan(cells)
        np.nan_to_num(cells, copy=False)
        counts += present @ present.T
        sums += cells @ present.T
        squares += cells**2 @ present.T
        products += cells @ cells.T
    spread = squares - ratio(sums**2, counts)
    deviation = np.sqrt(np.where(spread > 1e-12 * squares, spread, np.nan))
    return np.clip(ratio(products - ratio(sums * sums.T, counts), deviation * deviation.T), -1, 1), counts


def _matrix(data: Dataset, names: list[str], rows: Ints, progress: Progress) -> Figure:
    """Each variable is scaled to its cell of one plane, so that the whole matrix is a single figure."""
    columns = [data.columns[name].values[rows] for name in names]
    ends = [(np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)) for values in columns]
    scaled = [0.86 * (ratio(values - low, high - low) - 0.5) for values, (low, high) in zip(columns, ends, strict=True)]
    lines, count = np.arange(len(names) + 1) - 0.5, len(names)
    low, high = np.full(count + 1, -0.5), np.full(count + 1, count - 0.5)
    layers: list[Layer] = [
        segments(low, lines, high, lines, colour="grid"),
        segments(lines, low, lines, high, colour="grid"),
    ]
    for down, across in itertools.combinations(range(count), 2):
        progress.check()
        points = scatter(scaled[across], scaled[down], rows, most=12_000 // count**2)
        x, y = np.array(points.x), np.array(points.y)
        layers.append(replace(points, x=numbers(across + x), y=numbers(down - y), small=True))
        layers.append(replace(points, x=numbers(down + y), y=numbers(across - x), small=True))
    for place, values in enumerate(columns):
        heights = bin_counts(values, 20)[0]
        edges, floor = place + np.linspace(-0.43, 0.43, len(heights) + 1), np.full(len(heights), place + 0.46)
        tops = floor - 0.85 * heights / max(heights.max(), 1)
        layers.append(Boxes(numbers(edges[:-1]), numbers(edges[1:]), numbers(tops), numbers(floor), colour="muted"))
    return Figure(
        "matrix", "Each variable from its lowest value to its highest", Axis("", names), Axis("", names), tuple(layers)
    )


ANALYSIS = Analysis(
    name="correlations",
    options=CorrelationsOptions,
    run=run,
    views=(CORRELATIONS_VIEW, SCATTER_VIEW),
    topics=(Topic("correlations", "Correlations", ("correlations",), view=CORRELATIONS_VIEW, optional=True),),
    arguments=(),
)
