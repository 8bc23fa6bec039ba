"""What an analysis gives back."""

from dataclasses import dataclass, field

from regsel_desktop.messages import Notice
from regsel_desktop.results.figures import Figure
from regsel_desktop.results.record import Record
from regsel_desktop.results.tables import Table


@dataclass(frozen=True)
class Section:
    """Tables and the figures that go with them: one view of a panel."""

    title: str
    tables: tuple[Table, ...] = ()
    figures: tuple[Figure, ...] = ()
    text: str = ""
    tiled: bool = False  # the figures are read together, even beside tables


@dataclass(frozen=True)
class Result:
    n: int
    sections: tuple[Section, ...]
    notices: tuple[Notice, ...] = ()
    finished: bool = True  # false for the best so far of a search
    record: Record = field(default_factory=Record)

    @property
    def tables(self) -> dict[str, Table]:
        return {table.name: table for section in self.sections for table in section.tables}

    @property
    def figures(self) -> dict[str, Figure]:
        return {figure.name: figure for section in self.sections for figure in section.figures}
