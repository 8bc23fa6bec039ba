"""A formula as a text that reads back as the same columns in the same order."""

import graphlib
import itertools

from regsel_desktop.data.expressions.nodes import Node
from regsel_desktop.design.formula import Formula, Term


def variables_to_name_first(formula: Formula) -> list[Node]:
    """The columns of a:b are ordered by which variable a formula names first. Empty if its terms see to that."""
    met = list(dict.fromkeys(node for term in formula.terms for node in term.variables))
    pairs = [pair for term in formula.terms for pair in itertools.pairwise(term.variables)]
    if all(met.index(first) < met.index(second) for first, second in pairs):
        return []
    order = graphlib.TopologicalSorter[Node]()
    for first, second in pairs:
        order.add(second, first)
    return list(order.static_order())


def exact_text(formula: Formula) -> str:
    """A text that reads back as the same columns in the same order."""
    first = " + ".join(Term((node,)).text for node in variables_to_name_first(formula))
    if not first:
        return str(formula)
    left = f"{formula.response} ~ "
    return f"{left}({first}) - ({first}) + {str(formula).removeprefix(left)}"
