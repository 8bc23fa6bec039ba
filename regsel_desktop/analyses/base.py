"""What every analysis is made of. Its options class yields the form, the command's flags and the saved JSON."""

import types
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError
from pydantic.fields import FieldInfo

from regsel_desktop.data.dataset import Dataset
from regsel_desktop.messages import Refusal, Remedy
from regsel_desktop.progress import Progress
from regsel_desktop.results.result import Result

Mark = TypeVar("Mark")
Errors = Literal["classical", "HC0", "HC1", "HC2", "HC3"]
Seed = Annotated[int, Field(ge=0, le=2**32)]
Level = Annotated[float, Field(ge=0.5, lt=1)]

ADD_ALL = Remedy("Add all variables", "show", "terms")

# How the window names an option's value, where capitalising it would not do.
VALUE_LABELS = {
    "aic": "AIC",
    "aicc": "AICc",
    "bic": "BIC",
    "cp": "Mallows' Cp",
    "adj_r2": "Adjusted R²",
    "p": "F test",
    "both": "Both ways",
    "subsets": "All subsets",
    "kfold": "Folds",
    "elastic": "Elastic net",
    "holdout": "Holdout set",
    "simplest": "Within 1 SE",
    "loo": "Leave one out",
}
METHOD_PHRASES = {
    "forward": "forward selection",
    "backward": "backward elimination",
    "both": "stepwise selection in both directions",
    "subsets": "a search of all subsets",
}


def value_label(value: object) -> str:
    text = str(value)
    return VALUE_LABELS.get(text, text[:1].upper() + text[1:])


def search_phrase(method: str, by: str, enter: float = 0.05, leave: float = 0.10) -> str:
    """A search as the methods paragraph names it, such as `forward selection by BIC`."""
    if by == "p":
        return f"{METHOD_PHRASES[method]} by F tests (α to enter {enter:g}, α to leave {leave:g})"
    return f"{METHOD_PHRASES[method]} by {value_label(by)}"


@dataclass(frozen=True)
class Pick:
    """Marks an option whose value the window offers from a menu of these things."""

    what: Literal["column", "number", "term", "model"]
    unset: str = "None"


@dataclass(frozen=True)
class When:
    """Marks an option that matters only while another has one of these values."""

    option: str
    values: tuple[object, ...]


@dataclass(frozen=True)
class Hidden:
    """Marks values of an option that commands and saved projects may hold, but that the form does not offer."""

    values: tuple[object, ...]


def marks_of(field: FieldInfo, kind: type[Mark]) -> list[Mark]:
    return [mark for mark in field.metadata if isinstance(mark, kind)]


def type_of(field: FieldInfo) -> Any:
    """The type of an option's value when it has one."""
    is_optional = typing.get_origin(field.annotation) in (typing.Union, types.UnionType)
    return typing.get_args(field.annotation)[0] if is_optional else field.annotation


class PlainOptions(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """An option with a title gets a control in the window."""


class Options(PlainOptions, frozen=True):
    weights: str | None = Field(None, description="a column of precision weights")


class ModelOptions(Options, frozen=True):
    formula: str = Field(description="the model, such as 'y ~ x1 + x2'")


class LevelOptions(Options, frozen=True):
    level: Level = Field(0.95, title="Level", description="the confidence level")


class TestOptions(LevelOptions, frozen=True):
    se: Errors = Field(
        "classical", title="Std. errors", description="the kind of standard errors, which tests and intervals follow"
    )


class InferenceOptions(ModelOptions, TestOptions, frozen=True):
    searched_rows: int | None = Field(None, description="if a search chose this model, the rows that it used")


@dataclass(frozen=True)
class Estimate:
    """The size of a job that may be long. `seconds` is None where it cannot be foreseen."""

    text: str
    seconds: float | None


@dataclass(frozen=True)
class Analysis:
    """`arguments` are the options that the command takes by position; `sections`, those that a result can have."""

    name: str
    options: type[BaseModel]
    run: Callable[[Dataset, Any, Progress], Result]
    sections: tuple[str, ...]
    arguments: tuple[str, ...] = ("formula",)
    estimate: Callable[[Dataset, Any, Progress], Estimate] | None = None
    compiled: bool = False  # whether it needs the compiled kernels
    group: str | None = None  # analyses of one group share the options of the same name

    @property
    def store(self) -> str:
        """The name under which a project keeps its options."""
        return self.group or self.name


def model_names(given: Sequence[str], count: int) -> list[str]:
    """The names given, and then numbered ones for the rest of the models."""
    return [*given, *(f"Model {place + 1}" for place in range(len(given), count))]


def explain(error: ValidationError) -> Refusal:
    first = error.errors()[0]
    return Refusal(f"{' '.join(map(str, first['loc'][:1])).replace('_', ' ').capitalize()}: {first['msg'].lower()}.")
