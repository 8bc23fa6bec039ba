"""A project is one immutable value, so undo is a list of them and a result is keyed by its inputs."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field, JsonValue

from regsel_desktop.analyses.options import Level
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.steps import Step
from regsel_desktop.models.spec import Errors
from regsel_desktop.project.preparation import Prepared
from regsel_desktop.project.table import ImportedTable


class Kept(BaseModel, frozen=True, extra="forbid"):
    name: str
    formula: str
    compared: bool = True
    searched_rows: int | None = None  # if it descends from a search, the rows that the search used


class Outline(BaseModel, frozen=True, extra="forbid"):
    """What the report holds. Sections go by their keys in `project.report`."""

    title: str = ""
    sections: tuple[str, ...] | None = None  # None: follow the analyses that have been looked at
    notes: dict[str, str] = {}


class Settings(BaseModel, frozen=True, extra="forbid"):
    """All that the user has decided. Formulas and terms are held as the text that they are written in."""

    purpose: Literal["explain", "describe", "predict"] | None = None
    steps: tuple[Step, ...] = ()
    formula: str | None = None
    candidates: tuple[str, ...] | None = None  # None: the model's own terms
    locked: tuple[str, ...] = ()
    apart: tuple[tuple[str, str], ...] = ()
    max_terms: int | None = Field(None, ge=0, title="At most", description="the size cap", examples=[5])
    powers: bool = False
    weights: str | None = None
    se: Errors = "classical"
    level: Level = 0.95
    kept: tuple[Kept, ...] = ()
    searched: dict[str, int] = {}  # by response column, the rows of the search from which its model descends
    options: dict[str, dict[str, JsonValue]] = {}  # by analysis, those that are not shared
    report: Outline = Outline()

    def but(self, **changes: object) -> "Settings":
        return self.model_copy(update=changes)


@dataclass(frozen=True)
class Project:
    table: ImportedTable
    settings: Settings
    prepared: Prepared  # the table after the work's steps
    new_rows: ImportedTable | None = None  # to predict

    @property
    def data(self) -> Dataset:
        return self.prepared.data
