"""Which terms need which others beside them."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence

from regsel_desktop.data.expressions.functions import wrapped_by
from regsel_desktop.data.expressions.nodes import Call, Chain, Group, Name, Node, Number, Unary
from regsel_desktop.design.formula import Formula, Term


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
        base, power = as_power(variable) if powers else (variable, 1)
        degrees[str(base)] += power
    return degrees


def as_power(variable: Node) -> tuple[Node, int]:
    """The base and the exponent of I(x^2); anything else is its own first power."""
    match variable:
        case Call("I", ((_, Chain(base, (("^", Number(power)),))),)) if power > 1 and power.is_integer():
            return base, int(power)
    return variable, 1


def line_of(variable: Node) -> Node | None:
    """The straight line that a curve holds: x for ns(x, 3), and fill(x) for fill(ns(x, 3)). None for any other."""
    if filled := wrapped_by(variable, "fill"):
        line = line_of(filled)
        return line and Call("fill", ((None, line),))
    line = wrapped_by(variable, "ns")
    while isinstance(line, Group):
        line = line.inner
    return Call("I", ((None, line),)) if isinstance(line, Chain | Unary) else line


def _is_column(term: Term) -> bool:
    """Such a term holds no other."""
    return len(term.variables) == 1 and isinstance(term.variables[0], Name)


def _lines_by_term(formula: Formula) -> list[list[frozenset[str]]]:
    """For each term, the keys of the terms that it holds by having a curve in place of their line.

    A curve is zero at its first knot, so it holds its line only beside the term without it, or the intercept.
    """
    present = {term.key for term in formula.terms}
    if formula.intercept:
        present.add(frozenset())
    lines: list[list[frozenset[str]]] = []
    for term in formula.terms:
        if _is_column(term):
            lines.append([])
            continue
        forms = []
        for name, variable in zip(term.names, term.variables, strict=True):
            line = line_of(variable)
            forms.append([name, str(line)] if line and term.key - {name} in present else [name])
        _itself, *straighter = itertools.product(*forms)
        lines.append([frozenset(names) for names in straighter])
    return lines


def lines_of(formula: Formula) -> set[frozenset[str]]:
    """The keys of all terms that the formula's curves hold, whether or not it has those terms too."""
    return {line for lines in _lines_by_term(formula) for line in lines}


def held_lines(formula: Formula) -> tuple[frozenset[int], ...]:
    """For each term, the others that it holds, as ns(x, 3) holds x. Beside it they add nothing."""
    place_of = {term.key: place for place, term in enumerate(formula.terms)}
    return tuple(frozenset(place_of[line] for line in lines if line in place_of) for lines in _lines_by_term(formula))


def search_needs(formula: Formula, powers: bool) -> tuple[frozenset[int], ...]:
    """For each candidate, all that a search must have beside it.

    A curve needs its line, so that the line is the step between the curve and nothing, and x:z has its margin with
    either. Where the line is no candidate, x:z needs the curve.
    """
    terms = formula.terms
    if all(map(_is_column, terms)):
        return (frozenset(),) * len(terms)
    needs = [set(inner | held) for inner, held in zip(margins(terms, powers), held_lines(formula), strict=True)]
    keys = {term.key for term in terms}
    for curve, lines in enumerate(_lines_by_term(formula)):
        for line in set(lines) - keys:
            keys.add(line)  # of two curves, the first serves
            for place, term in enumerate(terms):
                if line < term.key:
                    needs[place].add(curve)
    for place in sorted(range(len(terms)), key=lambda place: len(terms[place].key)):
        needs[place].update(*(needs[other] for other in list(needs[place])))
    return tuple(map(frozenset, needs))


def curve_serves_as_line(formula: Formula) -> bool:
    """Whether the hierarchy rests on a curve's holding its line, which R does not know of."""
    return search_needs(formula, powers=False) != margins(formula.terms)
