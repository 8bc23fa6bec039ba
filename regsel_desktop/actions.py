"""What a button can ask the window to do. Actions are plain data, so that they can be saved with a result."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class UseModel:
    formula: str
    kind: Literal["use-model"] = "use-model"


@dataclass(frozen=True)
class SetCandidates:
    formula: str
    kind: Literal["set-candidates"] = "set-candidates"


@dataclass(frozen=True)
class RemoveVariable:
    """From the model and from the candidates."""

    variable: str
    kind: Literal["remove-variable"] = "remove-variable"


Wrapper = Literal["ns", "fill", "lump"]


@dataclass(frozen=True)
class WrapVariables:
    """Give variables a curve, fill their blanks or pool their rare levels, in the model and in the candidates."""

    function: Wrapper
    variables: tuple[str, ...]  # as a formula writes them. A column stands for every variable that is made from it.
    kind: Literal["wrap-variables"] = "wrap-variables"


@dataclass(frozen=True)
class CentreVariables:
    """In the model and in the candidates."""

    variables: tuple[str, ...]  # as a formula writes them
    kind: Literal["centre-variables"] = "centre-variables"


@dataclass(frozen=True)
class AddStep:
    """`BaseStep.as_action` makes one, and `step_of` gives the step back."""

    fields: dict[str, Any] = field(hash=False)
    kind: Literal["add-step"] = "add-step"


@dataclass(frozen=True)
class SetGroupsTo:
    """Set or clear Groups, and with it the model's random intercept."""

    column: str | None
    kind: Literal["set-groups"] = "set-groups"


@dataclass(frozen=True)
class SetTimeTo:
    """Set or clear Time."""

    column: str | None
    kind: Literal["set-time"] = "set-time"


@dataclass(frozen=True)
class ChangeOptions:
    """Of the analysis that offers the button."""

    changes: dict[str, Any] = field(hash=False)
    kind: Literal["change-options"] = "change-options"


@dataclass(frozen=True)
class MeasureLuck:
    """Of the search behind the result that offers the button."""

    kind: Literal["measure-luck"] = "measure-luck"


@dataclass(frozen=True)
class ShowView:
    analysis: str
    view: str | None = None  # the id of one of its views; otherwise the first
    kind: Literal["show-view"] = "show-view"


@dataclass(frozen=True)
class ShowLedger:
    rows_of: Literal["model", "candidates", "comparison"] | None = None  # otherwise those of the panel that asks
    kind: Literal["show-ledger"] = "show-ledger"


@dataclass(frozen=True)
class WindowCommand:
    """Something that the window does, which needs no further facts."""

    name: Literal[
        "choose-response",
        "add-all-variables",
        "keep-model",
        "fit-on-all-rows",
        "review-import",
        "open-new-rows",
        "show-steps",
        "show-report",
        "build-model",
        "export-brief",
        "predict-sheet",
    ]
    kind: Literal["command"] = "command"


Navigation = ShowView | ShowLedger | WindowCommand
TermEdit = SetCandidates | RemoveVariable | WrapVariables | CentreVariables
Edit = UseModel | TermEdit | AddStep | SetGroupsTo | SetTimeTo | ChangeOptions
Action = Edit | MeasureLuck | Navigation
