"""What an average of a term means when some of the models hold an interaction or a power of it."""

from regsel_desktop.actions import CentreVariables
from regsel_desktop.data.expressions.nodes import Node
from regsel_desktop.design.frame import Frame
from regsel_desktop.design.hierarchy import as_power
from regsel_desktop.design.labels import variable_label
from regsel_desktop.messages import Notice, Remedy, listed
from regsel_desktop.models.candidates import Candidates

CODE = "averaged-interactions"
MAX_CENTRED_MEAN = 0.1  # in standard deviations


def interaction_notices(candidates: Candidates) -> list[Notice]:
    rules = candidates.rules
    optional = [term for term, margins in enumerate(rules.needs) if margins and term not in rules.forced]
    if not optional:
        return []
    terms = candidates.design.formula.terms
    crossed = (node for term in optional if len(terms[term].variables) > 1 for node in terms[term].variables)
    off_centre = [node for node in dict.fromkeys(crossed) if _is_off_centre(candidates.design.frame, node)]
    if off_centre:
        names = listed(map(variable_label, off_centre))
        message = (
            f"In models with an interaction, the other terms' coefficients hold where {names} "
            f"{'is' if len(off_centre) == 1 else 'are'} 0, so their averages can mislead."
        )
        return [Notice(CODE, "warning", message, _centring(candidates, off_centre), table="averaged")]
    if all(_has_plain_zero(candidates.design.frame, node) for term in optional for node in terms[term].variables):
        message = "In models with an interaction, the coefficient of one part holds at the other's mean or baseline."
        return [Notice(CODE, "info", message, table="averaged")]
    mixed = sorted({margin for term in optional for margin in rules.needs[term]})
    message = (
        f"The averages for {listed(candidates.names_of(mixed))} mix models with and without a higher term, "
        "beside which a coefficient means something else."
    )
    return [Notice(CODE, "warning", message, table="averaged")]


def _has_plain_zero(frame: Frame, node: Node) -> bool:
    """Not so a curve, a power or a date."""
    name = str(node)
    return not frame.is_basis(name) and frame.column(name).kind != "date" and as_power(node)[1] == 1


def _is_off_centre(frame: Frame, node: Node) -> bool:
    """Whether it is a plain number whose zero is not its middle. A 0/1 column's zero is a level, and so stays."""
    name = str(node)
    if not _has_plain_zero(frame, node) or frame.column(name).kind != "number":
        return False
    values = frame.pick(frame.column(name).values)
    is_indicator = ((values == 0) | (values == 1)).all()
    return bool(not is_indicator and abs(values.mean()) > MAX_CENTRED_MEAN * values.std())


def _centring(candidates: Candidates, numbers: list[Node]) -> Remedy | None:
    """The same models about the numbers' means. None where centring would change a model, or lose a rule."""
    formula = candidates.design.formula
    rules = candidates.rules
    centred = set(numbers)
    changed = [place for place, term in enumerate(formula.terms) if centred & set(term.variables)]
    keys = {term.key for term in formula.terms} | ({frozenset[str]()} if formula.intercept else set())
    has_margins = all(term.key - {str(node)} in keys for term in formula.terms for node in centred)
    bound = rules.forced.union(*rules.apart)
    # A power or a curve would no longer be known for a relative of its line.
    columns = {name for node in numbers for name in node.names()}
    others = {node for term in formula.terms for node in term.variables} - centred
    has_relatives = any(columns.intersection(node.names()) for node in others)
    if not has_margins or has_relatives or bound.intersection(changed):
        return None
    label = f"Centre {variable_label(numbers[0])}" if len(numbers) == 1 else "Centre them"
    return Remedy(label, CentreVariables(tuple(map(str, numbers))))
