"""The forms that one variable takes in a model, whether written in the formula or derived as columns."""

from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.nodes import Name
from regsel_desktop.design.formula import Formula
from regsel_desktop.design.hierarchy import margins


def with_derived(data: Dataset, name: str) -> set[str]:
    """The column, and those derived from it alone, such as its square."""
    lineage = data.lineage
    if name not in lineage.current:
        return {name}
    reached = {lineage.current[name]}
    for place, origin in enumerate(lineage.origins):
        if origin.sources and set(origin.sources.values()) <= reached:
            reached.add(place)
    return {column for column, place in lineage.current.items() if place in reached}


def parts_of_terms(formula: Formula, data: Dataset) -> list[set[int]]:
    """For each term, those that it is built on: margins, lower powers, and for a curve in x, x and earlier curves."""
    parts = [set(inner) for inner in margins(formula.terms, powers=True)]
    singles = {place: term for place, term in enumerate(formula.terms) if len(term.variables) == 1}
    for base, term in singles.items():
        (node,) = term.variables
        if isinstance(node, Name):
            family = with_derived(data, node.name)
            curves = [place for place, other in singles.items() if place != base and other.columns <= family]
            for count, place in enumerate(curves):
                parts[place] |= {base, *(earlier for earlier in curves[:count] if place not in parts[earlier])}
    return parts
