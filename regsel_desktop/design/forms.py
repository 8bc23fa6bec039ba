"""The forms that one variable takes in a model, whether written in the formula or derived as columns."""

from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.nodes import Call, Name, Node
from regsel_desktop.design.formula import Formula, Term
from regsel_desktop.design.hierarchy import search_needs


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


def lags_response(formula: Formula, data: Dataset) -> bool:
    """Whether a term reads earlier values of what the response is made from. `data` is a frame's."""
    lineage = data.lineage
    own = lineage.essence_of(formula.response.present_names())
    inputs = lineage.places_of(name for node in formula.variables[1:] for name in node.inputs())
    lags = (place for place in lineage.behind(inputs.values()) if lineage.origins[place].lag)
    return not own.isdisjoint(lineage.behind(lags))


def parts_of_terms(formula: Formula, data: Dataset) -> list[set[int]]:
    """For each term, those that it is built on: margins, lower powers, and for a curve in x, x and earlier curves."""
    parts = [set(inner) for inner in search_needs(formula, powers=True)]
    singles = {place: term for place, term in enumerate(formula.terms) if len(term.variables) == 1}
    for base, term in singles.items():
        (node,) = term.variables
        if isinstance(node, Name):
            family = with_derived(data, node.name)
            curves = [place for place, other in singles.items() if place != base and other.columns <= family]
            for count, place in enumerate(curves):
                parts[place] |= {base, *(earlier for earlier in curves[:count] if place not in parts[earlier])}
    return parts


def is_season(node: Node) -> bool:
    is_part = isinstance(node, Call) and node.function in ("month", "quarter", "weekday")
    return is_part and isinstance(node.children[0], Name)


def category_terms(formula: Formula, data: Dataset) -> list[Term]:
    """The terms that are categories or crossings of them, as far as that shows without working them out.

    A number with two values, such as a treatment coded 0 and 1, counts as one.
    """

    def is_category(node: Node) -> bool:
        if isinstance(node, Call) and node.function in ("factor", "as.factor", "cut", "lump"):
            return True
        if isinstance(node, Name) and node.name in data.columns and _has_two_values(data.columns[node.name]):
            return True
        return is_season(node) or any(data.columns[name].is_factor for name in node.names() if name in data.columns)

    return [term for term in formula.terms if all(map(is_category, term.variables))]


def _has_two_values(column: Column) -> bool:
    values = column.values[~column.missing]
    others = values[values != values[:1]]
    return len(others) > 0 and bool((others == others[0]).all())
