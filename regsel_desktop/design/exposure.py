"""What a count is counted over, which a formula writes as `offset(log(column))`."""

from regsel_desktop.data.expressions.nodes import Call, Name, Node
from regsel_desktop.design.formula import Formula


def exposure_offset(name: str) -> Node:
    return Call("offset", ((None, Call("log", ((None, Name(name)),))),))


def exposure_of(formula: Formula) -> str | None:
    """The column in the formula's `offset(log(column))`, if it has one."""
    for offset in formula.offsets:
        match offset:
            case Call("offset", ((_, Call("log", ((_, Name(name)),))),)):
                return name
    return None
