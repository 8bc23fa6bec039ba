"""The options that analyses share. An options class yields the form, the command's flags and the saved JSON."""

import types
import typing
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, TypeVar

import pydantic
from pydantic import BaseModel, Field, ValidationError
from pydantic.fields import FieldInfo

from regsel_desktop.messages import Refusal
from regsel_desktop.models.spec import Errors, FamilyChoice, ModelSpec
from regsel_desktop.results.result import View

Mark = TypeVar("Mark")
Seed = Annotated[int, Field(ge=0, le=2**32)]
Level = Annotated[float, Field(ge=0.5, lt=1)]
# How the window names an option's value, where capitalising it would not do.
VALUE_LABELS = {
    "at-risk": "At risk",
    "aic": "AIC",
    "aicc": "AICc",
    "bic": "BIC",
    "cp": "Mallows' Cp",
    "adj_r2": "Adjusted R²",
    "p": "p-value",
    "both": "Both ways",
    "subsets": "All subsets",
    "kfold": "Folds",
    "elastic": "Elastic net",
    "holdout": "Holdout set",
    "blank": "Blank response",
    "simplest": "Within 1 SE",
    "tukey": "All pairs (Tukey)",
    "dunnett": "With a control (Dunnett)",
    "loo": "Leave one out",
}


def value_label(value: object) -> str:
    text = str(value)
    return VALUE_LABELS.get(text, text[:1].upper() + text[1:])


@dataclass(frozen=True)
class Pick:
    """Marks an option whose value the window offers from a menu of these things."""

    what: Literal["column", "number", "term", "category", "model"]
    unset: str = "None"


@dataclass(frozen=True)
class NamesCoefficients:
    """Marks an option whose text names coefficients, and so must follow a column that is renamed."""


@dataclass(frozen=True)
class When:
    """Marks an option that matters only while another has one of these values."""

    option: str
    values: tuple[object, ...]


@dataclass(frozen=True)
class InView:
    """Marks an option that matters only to one view."""

    view: View


@dataclass(frozen=True)
class NeedsTime:
    """Marks an option that the form offers only once Time is set."""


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


class PlainOptions(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True):
    """An option with a title gets a control in the window."""


class Options(PlainOptions, frozen=True):
    weights: str | None = Field(None, description="a column of precision weights")
    family: FamilyChoice = Field(
        "auto", description="the kind of response: auto is binomial for yes/no, and otherwise gaussian (least squares)"
    )

    @property
    def spec(self) -> ModelSpec:
        return ModelSpec(self.weights, family=self.family)


class ModelOptions(Options, frozen=True):
    formula: str = Field(description='the model, such as "y ~ x1 + x2"')


class LevelOptions(Options, frozen=True):
    level: Level = Field(0.95, title="Level", description="the confidence level")


class TestOptions(LevelOptions, frozen=True):
    se: Errors = Field(
        "classical", title="Std. errors", description="the kind of standard errors, which tests and intervals follow"
    )

    @property
    def spec(self) -> ModelSpec:
        return replace(super().spec, se=self.se)


class InferenceOptions(ModelOptions, TestOptions, frozen=True):
    searched_rows: int | None = Field(None, description="if a search chose this model, the rows that it used")


class ChosenModelOptions(InferenceOptions, frozen=True):
    """Of an analysis that speaks of the model's test rows."""

    saw_holdout: bool = Field(False, description="the search that chose this model came before the holdout was drawn")


def model_names(given: Sequence[str], count: int) -> list[str]:
    """The names given, and then numbered ones for the rest of the models."""
    return [*given, *(f"Model {place + 1}" for place in range(len(given), count))]


def explain(error: ValidationError) -> Refusal:
    first = error.errors()[0]
    return Refusal(f"{' '.join(map(str, first['loc'][:1])).replace('_', ' ').capitalize()}: {first['msg'].lower()}.")


BY_P = When("by", ("p",))


class RuleOptions(Options, frozen=True):
    force: tuple[str, ...] = pydantic.Field((), description="a term that every model holds")
    apart: tuple[tuple[str, str], ...] = pydantic.Field((), description="two terms that may not appear together")
    max_terms: int | None = pydantic.Field(None, ge=0, description="the most terms in a model, forced ones included")
    powers: bool = pydantic.Field(False, description="a power such as I(x^2) needs its lower powers")


class SearchOptions(RuleOptions, frozen=True):
    candidates: str = pydantic.Field(description='the response and the candidate terms, such as "y ~ x1 + x2"')


class AlphaOptions(SearchOptions, frozen=True):
    enter: Annotated[float, BY_P] = pydantic.Field(
        0.05, gt=0, lt=1, title="α to enter", description="by p, add a term below this"
    )
    leave: Annotated[float, BY_P] = pydantic.Field(
        0.10, gt=0, lt=1, title="α to leave", description="by p, drop a term above this"
    )
