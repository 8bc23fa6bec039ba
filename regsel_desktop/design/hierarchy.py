"""Which terms need which others beside them."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from regsel_desktop.data.expressions.nodes import Call, Chain, Node, Number
from regsel_desktop.design.formula import Term


def margins(terms: Sequence[Term], powers: bool = False) -> tuple[frozenset[int], ...]:
    """For each term, the others that it contains. With `powers`, I(x^3) also contains I(x^2) and x."""
    degrees = [_degrees(term, powers) for term in terms]
    starting_with: dict[str, list[int]] = defaultdict(list)
    for place, degree in enumerate(degrees):
        starting_with[next(iter(degree))].append(place)
    return tuple(
        frozenset(other for base in degree for other in starting_with[base] if degrees[other] < degree)
        for degree in degrees
    )


def _degrees(term: Term, powers: bool) -> Counter[str]:
    """The power to which the term holds each variable."""
    degrees: Counter[str] = Counter()
    for variable in term.variables:
        base, power = _as_power(variable) if powers else (variable, 1)
        degrees[str(base)] += power
    return degrees


def _as_power(variable: Node) -> tuple[Node, int]:
    """The base and the exponent of I(x^2); anything else is its own first power."""
    match variable:
        case Call("I", ((_, Chain(base, (("^", Number(power)),))),)) if power > 1 and power.is_integer():
            return base, int(power)
    return variable, 1
