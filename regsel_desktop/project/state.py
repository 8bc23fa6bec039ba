"""A project is one immutable value, so undo is a list of them and a result is keyed by its inputs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Self, TypedDict, Unpack

from pydantic import BaseModel, Field, JsonValue, ValidationError

from regsel_desktop.analyses.options import Level, explain
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.steps import Step
from regsel_desktop.models.spec import Errors, FamilyChoice
from regsel_desktop.project.preparation import Prepared
from regsel_desktop.project.table import ImportedTable
from regsel_desktop.results.figures import Figure
from regsel_desktop.results.tables import Table

Purpose = Literal["explain", "describe", "predict"]


class _Record(BaseModel, frozen=True, extra="forbid", defer_build=True):
    """Each record has a `but`, which gives a changed copy. The `...Changes` beside it lets mypy check the call."""

    def _changed(self, changes: Mapping[str, object]) -> Self:
        try:
            return self.model_validate({**vars(self), **changes})
        except ValidationError as error:
            raise explain(error) from None


class KeptModelChanges(TypedDict, total=False):
    name: str
    formula: str
    compared: bool
    searched_rows: int | None
    is_built: bool
    sealed: str | None


class KeptModel(_Record, frozen=True):
    name: str
    formula: str
    compared: bool = True
    searched_rows: int | None = None  # if it descends from a search, the rows that the search used
    is_built: bool = False  # that search was Build a model
    sealed: str | None = None  # the `sealed_digest` of the table that it searched, if that is known

    def but(self, **changes: Unpack[KeptModelChanges]) -> Self:
        return self._changed(changes)


class Added(_Record, frozen=True):
    """A table or a figure that the user has put in the report, kept as the window showed it."""

    shown: Table | Figure
    basis: str  # a digest of the data and the model at the time

    @property
    def heading(self) -> str:
        return self.shown.title or "Chart"


class OutlineChanges(TypedDict, total=False):
    title: str
    sections: tuple[str, ...] | None
    notes: dict[str, str]
    added: dict[str, Added]


class Outline(_Record, frozen=True):
    """What the report holds. Sections go by their keys in `project.outline`."""

    title: str = ""
    sections: tuple[str, ...] | None = None  # None: follow the analyses that have been looked at
    notes: dict[str, str] = {}
    added: dict[str, Added] = {}  # by the key of its section

    def but(self, **changes: Unpack[OutlineChanges]) -> Self:
        return self._changed(changes)


class SettingsChanges(TypedDict, total=False):
    purpose: Purpose | None
    steps: tuple[Step, ...]
    formula: str | None
    candidates: tuple[str, ...] | None
    locked: tuple[str, ...]
    apart: tuple[tuple[str, str], ...]
    max_terms: int | None
    powers: bool
    weights: str | None
    family: FamilyChoice
    se: Errors
    level: float
    kept: tuple[KeptModel, ...]
    searched: dict[str, int]
    built: str | None
    sealed: dict[str, str]
    options: dict[str, dict[str, JsonValue]]
    report: Outline


class Settings(_Record, frozen=True):
    """All that the user has decided. Formulas and terms are held as the text that they are written in."""

    purpose: Purpose | None = None
    steps: tuple[Step, ...] = ()
    formula: str | None = None
    candidates: tuple[str, ...] | None = None  # None: the model's own terms
    locked: tuple[str, ...] = ()
    apart: tuple[tuple[str, str], ...] = ()
    max_terms: int | None = Field(None, ge=0, title="At most", description="the size cap", examples=[5])
    powers: bool = False
    weights: str | None = None
    family: FamilyChoice = "auto"  # of the current response
    se: Errors = "classical"
    level: Level = 0.95
    kept: tuple[KeptModel, ...] = ()
    searched: dict[str, int] = {}  # by response column, the rows of the search from which its model descends
    built: str | None = None  # the response column, if the latest search of it was Build a model
    sealed: dict[str, str] = {}  # by response column, the `sealed_digest` of the table that was searched, if known
    options: dict[str, dict[str, JsonValue]] = {}  # by analysis, those that are not common to all
    report: Outline = Outline.model_construct()

    def but(self, **changes: Unpack[SettingsChanges]) -> Self:
        return self._changed(changes)


@dataclass(frozen=True)
class Project:
    table: ImportedTable
    settings: Settings
    prepared: Prepared  # the table after the steps
    new_rows: ImportedTable | None = None  # to predict

    @property
    def data(self) -> Dataset:
        return self.prepared.data
