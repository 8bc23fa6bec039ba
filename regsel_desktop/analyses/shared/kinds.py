"""What the user is told about the kind of response: which it is, what else it could be, and what cannot serve it."""

from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.evaluator import Evaluator
from regsel_desktop.data.expressions.nodes import Node
from regsel_desktop.design.formula import Formula
from regsel_desktop.design.frame import parts_of
from regsel_desktop.design.response import check_response, is_trials
from regsel_desktop.messages import Refusal
from regsel_desktop.models.responses import AS_NUMBER, family_for
from regsel_desktop.models.spec import FamilyChoice


def require_least_squares(data: Dataset, response: Node, family: FamilyChoice, reason: str) -> None:
    """Refuse any other kind of model. The `reason` is a sentence."""
    chosen = family_for(data, response, family)
    if chosen == "gaussian":
        return
    value = Evaluator(data).variable(response)
    check_response(Formula(response), value, data)
    kind = "a yes/no response" if chosen == "binomial" else "a count"
    has_numbers = parts_of(value)[0].kind != "category" and not is_trials(response)
    raise Refusal(f"{reason} {response} is modelled as {kind}.", remedy=AS_NUMBER if has_numbers else None)
