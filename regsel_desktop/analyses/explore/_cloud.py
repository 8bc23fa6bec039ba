"""The rows of a plot of the response against one variable, and their groups."""

from dataclasses import dataclass

from regsel_desktop.analyses.shared.plots import MAX_POINTS, scatter
from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.data.column import Column
from regsel_desktop.progress import Progress
from regsel_desktop.results.amounts import amount
from regsel_desktop.results.figures import Colour, Points
from regsel_desktop.results.tables import Field

ALL_ROWS = "All rows"
MIN_POINTS = 300  # that a small group may draw
GROUP = Field("group", "Group", "text", "All rows, or those of one level.")
ROWS = Field("n", "Rows", "count", "The rows in the group.")
MEAN = Field("mean", "Mean", "number", "The average response in the group.")


@dataclass(frozen=True, eq=False)
class Group:
    label: str
    members: Flags
    colour: Colour


@dataclass(frozen=True, eq=False)
class Cloud:
    x: Column
    y: Column
    x_label: str
    y_label: str
    rows: Ints  # of the data
    groups: tuple[Group, ...]  # none, unless the points are coloured

    def points(self, across: Floats, up: Floats, progress: Progress) -> list[Points]:
        """Each group's, at these positions."""
        if not self.groups:
            return [scatter(across, up, self.rows)]
        layers = []
        for group in self.groups:
            progress.check()
            own = group.members
            most = max(int(MAX_POINTS * own.mean()), MIN_POINTS)
            layers.append(scatter(across[own], up[own], self.rows[own], group.colour, most=most))
        return layers


def span_text(column: Column) -> str:
    """Such as `$10,500 to $16,700`, or the one value."""
    ends = (column.values.min(), column.values.max())
    texts = (column.text(end) if column.kind == "date" else amount(end, column.unit, digits=6) for end in ends)
    return " to ".join(dict.fromkeys(texts))
