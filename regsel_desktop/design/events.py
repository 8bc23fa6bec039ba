"""What a yes/no model gives the chance of, and what a count is counted over."""

from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.evaluator import Evaluator
from regsel_desktop.data.expressions.nodes import Call, Name, Node
from regsel_desktop.design.formula import Formula
from regsel_desktop.design.labels import variable_label
from regsel_desktop.design.response import is_trials, outcomes_of


def event_label(response: Node, data: Dataset) -> str:
    """Such as `Churned = Yes`. A condition names itself, and events out of trials go by their first column."""
    if is_trials(response):
        return variable_label(response.children[0])
    column = Evaluator(data).column(response)
    outcomes = outcomes_of(column, data)
    label = variable_label(response)
    if outcomes is None or (column.kind == "logical" and not isinstance(response, Name)):
        return label
    return f"{label} = {outcomes.event}"


def exposure_offset(name: str) -> Node:
    return Call("offset", ((None, Call("log", ((None, Name(name)),))),))


def exposure_of(formula: Formula) -> str | None:
    """The column in the formula's `offset(log(column))`, if it has one."""
    for offset in formula.offsets:
        match offset:
            case Call("offset", ((_, Call("log", ((_, Name(name)),))),)):
                return name
    return None
