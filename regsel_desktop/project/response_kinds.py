"""The kind of a project's response, and the edits that the picker makes to it."""

from dataclasses import dataclass, replace

from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.evaluator import Evaluator
from regsel_desktop.data.expressions.nodes import Name, Node
from regsel_desktop.data.expressions.parser import parse_formula
from regsel_desktop.data.memo import MemoTopic
from regsel_desktop.data.steps import SetBaseline
from regsel_desktop.design.exposure import exposure_of, exposure_offset
from regsel_desktop.design.frame import parts_of
from regsel_desktop.design.labels import variable_label
from regsel_desktop.design.response import are_whole, is_trials, outcomes_of
from regsel_desktop.messages import Refusal
from regsel_desktop.models.responses import family_for
from regsel_desktop.models.spec import FamilyChoice
from regsel_desktop.project import terms
from regsel_desktop.project.state import Project, Settings

COUNT_FAMILIES: tuple[FamilyChoice, ...] = ("count", "poisson", "negbin")
NUMERIC_FAMILIES: tuple[FamilyChoice, ...] = ("gaussian", *COUNT_FAMILIES)


@dataclass(frozen=True)
class ResponseKind:
    response: Node
    family: FamilyChoice  # never `auto`
    unsuited: dict[FamilyChoice, str]  # why each of these cannot fit the response
    event: str | None  # if it has two outcomes
    other: str | None

    @property
    def is_number(self) -> bool:
        return self.family == "gaussian"

    @property
    def is_yes_no(self) -> bool:
        return self.family == "binomial"

    @property
    def is_count(self) -> bool:
        return self.family in COUNT_FAMILIES


_KINDS = MemoTopic[tuple[str, FamilyChoice], ResponseKind]()


def kind_of(project: Project) -> ResponseKind | None:
    """None while there is no response that can be worked out. It fits nothing."""
    settings = project.settings
    if settings.formula is None:
        return None
    try:
        response = parse_formula(settings.formula)[0]
        key = (str(response), settings.family)
        return project.data.remember(_KINDS, key, lambda: _kind(project.data, response, settings.family))
    except Refusal:
        return None


def _kind(data: Dataset, response: Node, asked: FamilyChoice) -> ResponseKind:
    family = family_for(data, response, asked)
    if is_trials(response):
        Evaluator(data).variable(response)  # refuses any but two columns of numbers
        event, other = map(variable_label, response.children)
        reasons = dict.fromkeys(NUMERIC_FAMILIES, "The response is events out of trials.")
        return ResponseKind(response, family, reasons, event, other)
    column = parts_of(Evaluator(data).variable(response))[0]
    outcomes = outcomes_of(column, data)
    unsuited = _unsuited(column, data, variable_label(response), has_two_values=outcomes is not None)
    if outcomes is None:
        return ResponseKind(response, family, unsuited, None, None)
    return ResponseKind(response, family, unsuited, outcomes.event, outcomes.other)


def _unsuited(column: Column, data: Dataset, label: str, has_two_values: bool) -> dict[FamilyChoice, str]:
    reasons: dict[FamilyChoice, str] = {}
    values = column.values[data.available & ~column.missing]
    if column.kind == "category":
        reasons |= dict.fromkeys(NUMERIC_FAMILIES, f"{label} holds categories, not numbers.")
    elif column.kind == "date" or not (are_whole(values) & (values >= 0)).all():
        reasons |= dict.fromkeys(COUNT_FAMILIES, f"A count is a whole number of 0 or more, and {label} is not.")
    are_shares = ((values >= 0) & (values <= 1)).all()
    if not has_two_values and not are_shares:
        reasons["binomial"] = f"A yes/no response has two values, and {label} has more."
    return reasons


def set_kind(project: Project, family: FamilyChoice) -> Settings:
    """Only a count has an exposure, so that goes with it."""
    if project.settings.family in COUNT_FAMILIES and family not in COUNT_FAMILIES:
        return set_exposure(project, None).but(family=family)
    return project.settings.but(family=family)


def choose_response(project: Project, response: Node) -> Settings:
    """Another response starts as the kind that its values suggest, and so without an exposure."""
    formula = project.settings.formula
    if formula and str(parse_formula(formula)[0]) != str(response):
        project = replace(project, settings=set_kind(project, "auto"))
    return terms.set_response(project, response)


def set_exposure(project: Project, name: str | None) -> Settings:
    """The column stops being a term of its own, since the offset already stands for it."""
    if name is not None:
        own = [term for term in terms.listed_terms(project) if term.names == (str(Name(name)),)]
        project = replace(project, settings=terms.remove_terms(project, own))
    model = terms.model_of(project)
    current = exposure_of(model)
    if current == name:
        return project.settings
    offsets = [offset for offset in model.offsets if current is None or str(offset) != str(exposure_offset(current))]
    if name is not None:
        offsets.append(exposure_offset(name))
    return project.settings.but(formula=str(replace(model, offsets=tuple(offsets))))


def is_just_swapped(project: Project, kind: ResponseKind) -> bool:
    """Whether the last step made the event what it is, so that removing that step swaps it back."""
    if not isinstance(kind.response, Name) or kind.other is None or len(project.prepared.stages) < 2:
        return False
    name = kind.response.name
    if project.settings.steps[-1] != SetBaseline(column=name, level=kind.other):
        return False
    earlier = project.prepared.stages[-2]
    outcomes = outcomes_of(earlier.column(name), earlier)
    return outcomes is not None and outcomes.event == kind.other
