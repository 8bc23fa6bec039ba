"""What every analysis declares about itself. docs/architecture.md shows how to add one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from regsel_desktop.data.dataset import Dataset
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.results.result import Result, View

OptionsT = TypeVar("OptionsT", bound=BaseModel)


@dataclass(frozen=True)
class TimeEstimate:
    """The size of a job that may be long. `seconds` is None where it cannot be foreseen."""

    text: str
    seconds: float | None


@dataclass(frozen=True)
class Topic:
    """A section that a report can take from an analysis."""

    key: str  # its name in saved projects and in `regsel report --section`
    heading: str
    tables: tuple[str, ...] = ()  # by name
    view: View | None = None  # all of whose figures it shows
    figures: tuple[str, ...] = ()  # by name, in place of a view's
    with_text: bool = False  # it shows the view's text too
    workbook_tables: tuple[str, ...] = ()  # that a workbook gets besides
    needs_option: str | None = None  # without a value of which there is nothing to show
    optional: bool = False  # a tool of the window, or a list of people or things: left out until it is asked for


@dataclass(frozen=True, kw_only=True)
class Analysis(Generic[OptionsT]):
    name: str  # of its command, and in saved projects
    options: type[OptionsT]
    run: Callable[[Dataset, OptionsT, Progress], Result]
    views: tuple[View, ...]  # those that a result can have
    topics: tuple[Topic, ...] = ()
    check_in_r: Callable[[Checks, OptionsT, Result], None] | None = None  # writes its part of the R script
    arguments: tuple[str, ...] = ("formula",)  # the options that its command takes by position
    estimate: Callable[[Dataset, OptionsT, Progress], TimeEstimate] | None = None  # if it can take long
    compiled: bool = False  # whether it may have to wait for the compiler
    uses_cluster: bool = False
    # Why it refuses yes/no and count responses, as a sentence. None if it serves them all.
    needs_least_squares: str | None = "This analysis is only for models that are fitted by least squares."
    serves_mixed: bool = False  # though it needs least squares, it allows for a number's random intercept
    yes_no_views: tuple[View, ...] = ()  # among its views, those that only a yes/no response has
    time_views: tuple[View, ...] = ()  # and those that need Time
    mixed_views: tuple[View, ...] = ()  # and those that only a model with a random intercept has
    group: str | None = None  # analyses of one group share the options of the same name
    chains_formulas: bool = False  # a dot in one of its `formulas` stands for the model before it
    reported_with: tuple[str, ...] = ()  # analyses whose sections a report gets too, once this one is looked at
    self_test: Mapping[str, object] = field(default_factory=dict)  # options that it needs on the first example

    @property
    def store(self) -> str:
        """The name under which a project keeps its options."""
        return self.group or self.name

    def takes(self, *options: str) -> bool:
        """Whether it has any of these options."""
        return any(name in self.options.model_fields for name in options)


# Front ends treat all analyses alike, and get each one's options from its own class.
AnyAnalysis = Analysis[Any]
