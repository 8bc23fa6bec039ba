"""Variables with a curve, with their blanks filled or with their rare levels pooled, and the buttons that do so."""

from collections.abc import Iterable

from regsel_desktop.actions import Wrapper, WrapVariables
from regsel_desktop.data.expressions.filling import USUAL_MIN_ROWS
from regsel_desktop.data.expressions.functions import arguments_of, wrapped_by
from regsel_desktop.data.expressions.nodes import Call, Node, Number
from regsel_desktop.data.expressions.splines import USUAL_DF
from regsel_desktop.messages import Remedy

TITLES: dict[Wrapper, str] = {"ns": "Curve", "fill": "Fill blanks", "lump": "Pool rare levels"}


def wrapping_remedy(function: Wrapper, variables: Iterable[str]) -> Remedy | None:
    """The button that wraps these variables, if there are any."""
    names = tuple(variables)
    return Remedy(TITLES[function], WrapVariables(function, names)) if names else None


def wrapped(function: Wrapper, variable: Node) -> Node:
    """The variable with the function at its place in `fill(ns(x, 3))` or `lump(fill(g), 10)`, unless it has it."""
    if is_wrapped(variable, function):
        return variable
    if function == "lump":
        return Call("lump", ((None, variable), (None, Number(USUAL_MIN_ROWS))))
    if function == "ns":
        if filled := wrapped_by(variable, "fill"):
            return wrapped("fill", wrapped("ns", filled))
        return Call("ns", ((None, variable), (None, Number(USUAL_DF))))
    if isinstance(variable, Call) and (pooled := wrapped_by(variable, "lump")):
        _x, *settings = arguments_of(variable).values()
        return Call("lump", tuple((None, each) for each in [wrapped("fill", pooled), *settings]))
    return Call("fill", ((None, variable),))


def is_wrapped(variable: Node, function: Wrapper) -> bool:
    """Whether the function is among those around the variable."""
    if wrapped_by(variable, function):
        return True
    inner = wrapped_by(variable, *TITLES)
    return inner is not None and is_wrapped(inner, function)
