"""What people read in place of R's names for variables, terms and coefficients."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache

from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions import nodes
from regsel_desktop.data.expressions.functions import wrapped_by
from regsel_desktop.data.expressions.nodes import Call, Node
from regsel_desktop.data.expressions.parser import parse_expression
from regsel_desktop.data.expressions.values import Basis
from regsel_desktop.data.timeline import period_name_of
from regsel_desktop.design.coding import Regressor, RegressorPart
from regsel_desktop.design.formula import Formula, Term
from regsel_desktop.design.frame import Frame
from regsel_desktop.design.matrix import Design
from regsel_desktop.messages import counted, listed

INTERCEPT = "Intercept"
TIMES = " × "
SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
OPERATORS = {
    "*": "×",
    ":": "×",
    "-": "−",
    "==": "=",
    "!=": "≠",
    "<=": "≤",
    ">=": "≥",
    "&": "and",
    "|": "or",
    "%in%": "is one of",
    "%%": "modulo",
    "%/%": "÷ (rounded down)",
}
# How each function reads, around the label of its first argument.
FUNCTIONS = {
    "abs": "absolute value of {}",
    "cut": "{} (in bands)",
    "exp": "e to the power {}",
    "is.na": "{} is blank",
    "log": "log of {}",
    "log10": "log₁₀ of {}",
    "log1p": "log of (1 + {})",
    "log2": "log₂ of {}",
    "mean": "mean of {}",
    "month": "month of {}",
    "ns": "{} (curve)",
    "offset": "{} (offset)",
    "poly": "{} (polynomial)",
    "quarter": "quarter of {}",
    "round": "{} (rounded)",
    "scale": "{} (standardised)",
    "sqrt": "square root of {}",
    "weekday": "weekday of {}",
    "year": "year of {}",
}
# These read as their first argument alone, unless that would confuse two variables. Then they say what they do.
SILENT_FUNCTIONS = {
    "I": "worked out",
    "as.factor": "as categories",
    "factor": "as categories",
    "fill": "blanks filled",
    "lump": "rare levels pooled",
}


def variable_label(node: Node) -> str:
    """Such as `log of Sale Price`, `Age²` or `Area (curve)`."""
    match node:
        case nodes.Name(name):
            return name
        case nodes.Number(value):
            return f"{value:.15g}"
        case nodes.String(text):
            return text
        case nodes.Constant("NA"):
            return "blank"
        case nodes.Group(inner):
            return variable_label(inner)
        case nodes.Unary(operator, operand):
            return {"!": "not ", "-": "−"}.get(operator, "") + _operand_label(operand)
        case nodes.Chain(base, (("^", power),)):
            return _power_label(base, power)
        case nodes.Chain(first, rest):
            steps = (f" {OPERATORS.get(sign, sign)} {_link_label(operand)}" for sign, operand in rest)
            return _link_label(first) + "".join(steps)
        case Call() if node.arguments:
            return _call_label(node)
    return str(node)


def full_variable_label(node: Node) -> str:
    """With the details that tell it from another variable of the same label: `Area (curve) [3]`."""
    if not isinstance(node, Call) or not node.arguments:
        return variable_label(node)
    details = [variable_label(argument) for argument in node.children[1:] if isinstance(argument, nodes.Number)]
    if node.function in SILENT_FUNCTIONS:
        return f"{full_variable_label(node.children[0])} ({', '.join([SILENT_FUNCTIONS[node.function], *details])})"
    return f"{variable_label(node)} [{', '.join(details)}]" if details else variable_label(node)


def term_label(term: Term) -> str:
    """Such as `Area × Zone`."""
    if len(term.variables) == 1:
        return variable_label(term.variables[0])
    return TIMES.join(map(_operand_label, term.variables))


def model_label(formula: Formula) -> str:
    """Such as `log of Sale Price, explained by Area and Zone`."""
    parts = [*map(term_label, formula.terms), *map(variable_label, formula.offsets)]
    label = f"{variable_label(formula.response)}, explained by {listed(parts, len(parts)) or 'a constant'}"
    if formula.grouping:
        label += f", with a random intercept for {formula.grouping.name}"
    return label if formula.intercept else f"{label}, without an intercept"


def distinct_labels(names: Iterable[str], label: Callable[[str], str], full: Callable[[str], str]) -> dict[str, str]:
    """The label of each name. Names that would share one get their `full` labels, and then numbers if need be."""
    labels = {name: label(name) for name in names}
    sharing = Counter(labels.values())
    taken = {text for text, count in sharing.items() if count == 1}
    # The simplest name has the first claim to a label.
    for name in sorted((name for name, text in labels.items() if sharing[text] > 1), key=lambda name: "(" in name):
        numbered = (f"{full(name)} ({number})" for number in itertools.count(2))
        labels[name] = next(text for text in itertools.chain([full(name)], numbered) if text not in taken)
        taken.add(labels[name])
    return labels


def variable_labels(variables: tuple[str, ...], data: Dataset) -> dict[str, str]:
    """A label of its own for each of the variables that are shown together, by R's text for it."""
    return _variable_labels(variables, period_name_of(data))


@lru_cache(maxsize=16)
def _variable_labels(variables: tuple[str, ...], period_name: str) -> dict[str, str]:
    return distinct_labels(
        variables,
        lambda text: variable_label(nodes.in_periods(parse_expression(text), period_name)),
        lambda text: full_variable_label(nodes.in_periods(parse_expression(text), period_name)),
    )


def variable_of(text: str, data: Dataset) -> Node:
    """From R's text for it, ready to be labelled."""
    return nodes.in_periods(parse_expression(text), period_name_of(data))


def input_label(name: str, data: Dataset) -> str:
    """Of a column, or of a lag that a frame's table or a step holds as one."""
    is_lag = any(origin.lag and origin.name == name == origin.lag.text for origin in data.lineage.origins)
    return variable_label(variable_of(name, data)) if is_lag else name


def coefficient_label(design: Design, regressor: Regressor) -> str:
    """Such as `Contract: One year`, `Area × Zone: North` or `Area (curve 2 of 3)`."""
    return TIMES.join(_part_label(design.frame, part) for part in regressor.parts) or INTERCEPT


def _part_label(frame: Frame, part: RegressorPart) -> str:
    """Of the level or the column that one variable brings to a coefficient."""
    label = variable_labels(tuple(frame.variables), frame.data)[part.variable]
    if part.use == "level":
        factor = frame.column(part.variable)
        return level_label(label, factor.label(factor.levels[part.index]))
    variable = frame.variables[part.variable]
    if isinstance(variable, Basis):
        return column_label(variable_of(part.variable, frame.data), variable, part.index, label)
    return label


def level_label(variable: str, level: str) -> str:
    return f"{variable}: {level}"


def column_label(node: Node, basis: Basis, index: int, label: str) -> str:
    """Of one of the columns that a numeric variable with this label brings to a model."""
    count = len(basis.columns)
    if basis.has_marker:
        count -= 1
        if index == count:
            return level_label(next(node.names(), label), "blank")
    node = wrapped_by(node, "fill") or node
    if count == 1 or not isinstance(node, Call):
        return label
    inner = node.children[0]
    if node.function == "poly" and _is_true(_argument(node, 2, "raw")):
        return _power_label(inner, nodes.Number(index + 1.0)) if index else variable_label(inner)
    shape = "polynomial" if node.function == "poly" else "curve"
    return f"{_operand_label(inner)} ({shape} {index + 1} of {count})"


def _call_label(call: Call) -> str:
    first = call.children[0]
    if call.function == "I" and isinstance(first, nodes.Chain) and first.rest[0][0] not in ("*", "/", "^"):
        return f"({variable_label(first)})"  # so that it stays whole in an equation or a product
    if call.function in SILENT_FUNCTIONS:
        return variable_label(first)
    if call.function in nodes.LAG_FUNCTIONS:
        return _lag_label(call)
    if call.function in ("month", "quarter") and str(first).casefold() == call.function:  # not "month of Month"
        return f"{call.function} of the year"
    if call.function == "c":
        return ", ".join(map(variable_label, call.children))
    if call.function == "cbind" and len(call.children) == 2:
        return f"share of {_operand_label(first)}"
    if call.function == "ifelse" and len(call.children) == 3:
        test = variable_label(_argument(call, 0, "test") or first)
        yes = _operand_label(_argument(call, 1, "yes") or first)
        no = _operand_label(_argument(call, 2, "no") or first)
        return f"{yes} if {test}, else {no}"
    if call.function == "log" and (base := _argument(call, 1, "base")):
        return f"log (base {variable_label(base)}) of {_operand_label(first)}"
    if call.function == "scale" and len(call.children) > 1:
        divisor = _argument(call, 2, "scale")
        is_only_centred = divisor is not None and str(divisor) in ("FALSE", "F")
        return f"{_operand_label(first)} ({'centred' if is_only_centred else 'rescaled'})"
    return FUNCTIONS.get(call.function, f"{call.function} of {{}}").format(_operand_label(first))


def _lag_label(call: Call) -> str:
    """Such as `Sales, 12 months before` or `change in Sales`."""
    subject = _operand_label(_argument(call, 0, "x") or call.children[0])
    count = _argument(call, 1, "k") or nodes.Number(1.0)
    periods = f"{_operand_label(count)} {call.period_name}s"
    if isinstance(count, nodes.Number) and count.value.is_integer():
        periods = counted(int(count.value), call.period_name)
    if call.function == "lag":
        return f"{subject}, {periods} before"
    return f"change in {subject}" if count == nodes.Number(1) else f"change in {subject} over {periods}"


def _argument(call: Call, place: int, name: str) -> Node | None:
    """The argument of this name, or else the unnamed one in this place."""
    for index, (given, value) in enumerate(call.arguments):
        if given == name or (given is None and index == place):
            return value
    return None


def _is_true(node: Node | None) -> bool:
    return str(node) in ("TRUE", "T", "1")


def _power_label(base: Node, power: Node) -> str:
    text = variable_label(_bare(base))
    if not isinstance(_bare(base), nodes.Name | nodes.Number):
        text = f"({text})"
    if isinstance(power, nodes.Number) and power.value.is_integer():
        return text + variable_label(power).translate(SUPERSCRIPTS)
    return f"{text} to the power {_operand_label(power)}"


def _bare(node: Node) -> Node:
    """Without the brackets and functions that a label does not show."""
    if isinstance(node, nodes.Group):
        return _bare(node.inner)
    if isinstance(node, Call) and node.function in SILENT_FUNCTIONS and node.arguments:
        return _bare(node.children[0])
    return node


def _operand_label(node: Node) -> str:
    """In brackets where it has operators of its own, a power aside."""
    bare = _bare(node)
    is_power = isinstance(bare, nodes.Chain) and bare.rest[0][0] == "^"
    is_lag = isinstance(bare, Call) and bare.function == "lag"  # its label has a comma
    if is_lag or (isinstance(bare, nodes.Chain | nodes.Unary) and not is_power):
        return f"({variable_label(bare)})"
    return variable_label(bare)


def _link_label(node: Node) -> str:
    """Of one operand in a chain of operators, which needs brackets only where it had them."""
    return _operand_label(node) if isinstance(node, nodes.Group | Call) else variable_label(node)
