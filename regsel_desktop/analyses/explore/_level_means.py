"""The response's plain mean at each level of a category."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from regsel_desktop.analyses.explore._cloud import ALL_ROWS, GROUP, MEAN, ROWS, Cloud
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.plots import MAX_AXIS_LEVELS, jittered, level_means, mean_intervals
from regsel_desktop.analyses.shared.response_scale import column_axis
from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.data.calendar import calendar_order
from regsel_desktop.data.column import Column
from regsel_desktop.engine.distributions import ratio, t_critical
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Axis, Figure, Line, Points
from regsel_desktop.results.formatting import percent
from regsel_desktop.results.result import Section, View
from regsel_desktop.results.tables import Row, Table, rows_of

MAX_LEVELS = 1000
MAX_LEVELS_ACROSS = 6
MIN_INTERVAL_ROWS = 3  # an interval from two rows is so wide that it says nothing
HELP = (
    "These are plain averages, each with an interval from its own rows. The levels may differ in other ways too: "
    "Means, in the Effect tab, allows for the model's other variables."
)


@dataclass(frozen=True, eq=False)
class LevelMeans:
    counts: Ints
    means: Floats
    low: Floats
    high: Floats

    def rows(self, labels: Sequence[str]) -> list[Row]:
        return rows_of(group=labels, n=self.counts, mean=self.means, ci_low=self.low, ci_high=self.high)


def has_own_order(factor: Column) -> bool:
    return factor.order_is_chosen or factor.kind == "logical" or calendar_order(factor.levels) is not None


def level_section(view: View, cloud: Cloud, level: float, progress: Progress) -> Section:
    x = cloud.x.without_unused_levels()
    if len(x.levels) > MAX_LEVELS:
        raise Refusal(f"{cloud.x_label} has {len(x.levels):,} levels, too many to compare.")
    found = _level_means(x.codes, cloud.y.values, level)
    order = np.arange(len(x.levels)) if has_own_order(cloud.x) else np.argsort(-found.means, kind="stable")
    y = cloud.y.values
    rows: list[Row] = [{**_overall_row(ALL_ROWS, y, level), "strong": True}]
    levels = found.rows(x.levels)
    rows += [levels[code] for code in order]
    rows += [_overall_row(group.label, y[group.members], level) for group in cloud.groups]
    amounts = [replace(field, unit=cloud.y.unit) for field in (MEAN, *fields.interval(level))]
    table = Table("groups", f"Mean {cloud.y_label} by {cloud.x_label}", (GROUP, ROWS, *amounts), rows, help=HELP)
    return Section(view, (table,), (_figure(cloud, x, found, order, level, progress),))


def _level_means(codes: Ints, y: Floats, level: float) -> LevelMeans:
    counts = np.bincount(codes)
    means = np.bincount(codes, y) / counts
    variances = ratio(np.bincount(codes, (y - means[codes]) ** 2), counts - 1)
    margins = np.sqrt(variances / counts) * [t_critical(level, count - 1) for count in counts]
    margins[counts < MIN_INTERVAL_ROWS] = np.nan
    return LevelMeans(counts, means, means - margins, means + margins)


def _overall_row(label: str, y: Floats, level: float) -> Row:
    """Of rows from any level."""
    return _level_means(np.zeros(len(y), np.int64), y, level).rows([label])[0]


def _figure(cloud: Cloud, x: Column, found: LevelMeans, order: Ints, level: float, progress: Progress) -> Figure:
    """Many levels run down the side, where their names have room."""
    commonest = np.argsort(-found.counts, kind="stable")[:MAX_AXIS_LEVELS]
    shown = order[np.isin(order, commonest)]
    place_of = np.full(len(order), np.nan)
    place_of[shown] = np.arange(len(shown))
    places = place_of[x.codes]
    y = cloud.y.values
    points = cloud.points(y, jittered(places), progress)
    layers: list[Points | Line] = []
    if cloud.groups:
        layers += points
        for group in cloud.groups:
            line = level_means(places[group.members], y[group.members], group.colour, group.label)
            layers.append(_turned(line))
        title = f"{cloud.y_label} by {cloud.x_label}, with each group's means"
    else:
        layers += [replace(layer, colour="muted", small=True) for layer in points]
        layers += mean_intervals(found.means[shown], found.low[shown], found.high[shown])
        title = f"Mean {cloud.y_label} by {cloud.x_label}, with {percent(level)} intervals"
    if len(shown) < len(order):
        title += f": the {len(shown)} commonest levels"
    names = Axis("", [x.levels[code] for code in shown])
    amounts = column_axis(cloud.y_label, cloud.y)
    if len(shown) > MAX_LEVELS_ACROSS:
        return Figure("relation", title, amounts, names, tuple(layers))
    return Figure("relation", title, replace(names, label=cloud.x_label), amounts, tuple(map(_turned, layers)))


def _turned(layer: Points | Line) -> Points | Line:
    return replace(layer, x=layer.y, y=layer.x)
