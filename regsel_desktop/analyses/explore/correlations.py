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
from regsel_desktop.data.hints import names_rows
from regsel_desktop.design.formula import read_formula
from regsel_desktop.design.sizes import is_in_range
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.messages import Notice, Refusal, listed
from regsel_desktop.models.correlations import Correlations, pairwise_correlations
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Axis, Boxes, Figure, Layer, Tiles, numbers, segments
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import Field, Table, rows_of

CORRELATIONS_VIEW = View("correlations", "Correlations")
SCATTER_VIEW = View("scatter", "Scatterplot matrix")
MAX_VARIABLES = 500
MAX_IN_MATRIX = 8
MAX_CHOSEN_IN_MATRIX = 10
MAX_PAIRS = 2000
FIELDS = (
    Field("first", "Variable", "text", "One of the pair."),
    Field("second", "With", "text", "The other of the pair."),
    Field("r", "r", "share", "Pearson's correlation."),
    Field("n", "Rows", "count", "The rows in which both have a value."),
)
HELP = (
    "r runs from −1 to 1. Near 1, two variables rise together; near −1, one falls as the other rises; near 0, they "
    "have no straight-line relation, though they may have a curved one."
)


class CorrelationsOptions(PlainOptions, frozen=True):
    formula: str | None = pydantic.Field(None, description="a model, whose variables then come first")
    columns: Annotated[tuple[str, ...], Pick("number", "All")] = pydantic.Field(
        (), title="Variables", description="a column to include"
    )


def run(data: Dataset, options: CorrelationsOptions, progress: Progress) -> Result:
    names, notices = _variables(data, options)
    rows = np.flatnonzero(data.available)
    correlations = pairwise_correlations([data.columns[name].values for name in names], rows, progress)
    tiles = Tiles(correlations.r.tolist(), scale=True)
    heat_map = Figure("heat", "Correlation", Axis("", names), Axis("", names), (tiles,))
    in_matrix = names[: MAX_CHOSEN_IN_MATRIX if options.columns else MAX_IN_MATRIX]
    matrix = _matrix(data, in_matrix, rows, progress)
    if len(in_matrix) < len(names):
        matrix = replace(matrix, title=f"The first {len(in_matrix)} of {len(names)} variables, each over its range")
    sections = (
        Section(CORRELATIONS_VIEW, (_pairs_table(names, correlations),), (heat_map,)),
        Section(SCATTER_VIEW, (), (matrix,)),
    )
    # What is said of a category may explain why it is not among the numbers.
    on_data = [each for each in data.notices_in_force if not options.columns or each.column in (None, *options.columns)]
    return Result(len(rows), sections, (*on_data, *notices))


def _variables(data: Dataset, options: CorrelationsOptions) -> tuple[list[str], list[Notice]]:
    """The numeric columns to correlate, and notices on those that are left out."""
    model = read_formula(options.formula, data).variables if options.formula else []
    in_model = [name for node in model for name in node.names() if name in data.columns]
    measured = [name for name, column in data.columns.items() if not names_rows(name, column)]
    wanted = options.columns or tuple(dict.fromkeys([*in_model, *measured]))
    numeric = [name for name in wanted if not data.column(name).is_factor]
    extreme = [name for name in numeric if not is_in_range(data.columns[name])]
    names = [name for name in numeric if name not in extreme]
    beyond = f"Left out, for values beyond the limits of 1e-50 to 1e50 in size: {listed(extreme)}."
    if extreme and len(names) < 2:
        raise Refusal(f"Correlations need at least two numeric variables. {beyond}")
    if len(names) < 2:
        raise Refusal("Correlations need at least two numeric variables.")
    notices = []
    if len(names) > MAX_VARIABLES:
        notices.append(Notice("variables-cut", "info", f"Only the first {MAX_VARIABLES} variables are shown."))
    if extreme:
        notices.append(Notice("extreme-values", "warning", beyond))
    return names[:MAX_VARIABLES], notices


def _pairs_table(names: list[str], correlations: Correlations) -> Table:
    first, second = np.triu_indices(len(names), 1)
    r = correlations.r[first, second]
    counts = correlations.counts[first, second]
    order = np.argsort(-abs(r), kind="stable")[:MAX_PAIRS]
    labels = np.array(names, dtype=object)
    rows = rows_of(first=labels[first[order]], second=labels[second[order]], r=r[order], n=counts[order])
    note = "Each pair uses the rows in which both have a value."
    return Table("correlations", "Strongest pairs first", FIELDS, rows, note, help=HELP)


def _matrix(data: Dataset, names: list[str], rows: Ints, progress: Progress) -> Figure:
    """Each variable is scaled to its cell of one plane, so that the whole matrix is a single figure."""
    count = len(names)
    columns = [data.columns[name].values[rows] for name in names]
    scaled = [_within_cell(values) for values in columns]
    layers = _grid_lines(count)
    for down, across in itertools.combinations(range(count), 2):
        progress.check()
        points = scatter(scaled[across], scaled[down], rows, most=12_000 // count**2)
        x = np.array(points.x)
        y = np.array(points.y)
        layers.append(replace(points, x=numbers(across + x), y=numbers(down - y), small=True))
        layers.append(replace(points, x=numbers(down + y), y=numbers(across - x), small=True))
    layers += [_diagonal_histogram(values, place) for place, values in enumerate(columns)]
    title = "Each variable from its lowest value to its highest"
    return Figure("matrix", title, Axis("", names), Axis("", names), tuple(layers))


def _within_cell(values: Floats) -> Floats:
    """As distances from the middle of a cell of width 1, leaving a margin."""
    low = np.fmin.reduce(values, initial=np.inf)
    high = np.fmax.reduce(values, initial=-np.inf)
    return 0.86 * (ratio(values - low, high - low) - 0.5)


def _grid_lines(count: int) -> list[Layer]:
    edges = np.arange(count + 1) - 0.5
    low = np.full(count + 1, edges[0])
    high = np.full(count + 1, edges[-1])
    return [segments(low, edges, high, edges, colour="grid"), segments(edges, low, edges, high, colour="grid")]


def _diagonal_histogram(values: Floats, place: int) -> Boxes:
    heights, _ = bin_counts(values, 20)
    edges = place + np.linspace(-0.43, 0.43, len(heights) + 1)
    floor = np.full(len(heights), place + 0.46)
    tops = floor - 0.85 * heights / max(heights.max(), 1)
    return Boxes(numbers(edges[:-1]), numbers(edges[1:]), numbers(tops), numbers(floor), colour="muted")


ANALYSIS = Analysis(
    name="correlations",
    options=CorrelationsOptions,
    run=run,
    views=(CORRELATIONS_VIEW, SCATTER_VIEW),
    topics=(Topic("correlations", "Correlations", ("correlations",), view=CORRELATIONS_VIEW, optional=True),),
    arguments=(),
    needs_least_squares=None,
)
