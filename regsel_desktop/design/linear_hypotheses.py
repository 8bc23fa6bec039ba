"""Linear equations in a model's coefficients, such as `x1 = 2*x2`."""

import itertools
import re

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.data.expressions import nodes
from regsel_desktop.data.expressions.parser import MAX_LENGTH, parse_expression
from regsel_desktop.design.labels import coefficient_label
from regsel_desktop.design.matrix import Design
from regsel_desktop.messages import Refusal, listed, suggestion

MARK = "coefficient__"


def read_equations(text: str, design: Design) -> Floats:
    """A row for each equation: a factor for each coefficient, then the constant, which together come to zero.

    `a = b = c` is two equations, and a lone side equals zero. A coefficient goes by R's name or by its label.
    """
    if len(text) > MAX_LENGTH:
        raise Refusal(f"The hypothesis is too long: the limit is {MAX_LENGTH:,} characters.")
    names = [regressor.name for regressor in design.coefficients]
    labels = [coefficient_label(design, regressor) for regressor in design.coefficients]
    try:
        sides = [_linear(parse_expression(side), names) for side in re.split("==?", _marked(text, names, labels))]
    except Refusal as refusal:
        reason = re.sub(MARK + r"(\d+)", lambda found: names[int(found[1])], str(refusal))
        raise Refusal(f"In {text}: {reason}") from None
    return np.array([left - right for left, right in itertools.pairwise(sides)] or sides)


def _marked(text: str, names: list[str], labels: list[str]) -> str:
    """A coefficient's name may hold any symbol, so the names are found first, and the arithmetic is parsed after."""
    if MARK in text:
        raise Refusal("that is not a coefficient.")
    bare = re.sub(r"\s", "", text)
    spellings: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        for spelling in dict.fromkeys([name, f"`{name}`", ":".join(name.split(":")[::-1])]):
            if (squeezed := re.sub(r"\s", "", spelling)) in bare:
                spellings.setdefault(squeezed, []).append(place)
    by_name = set(spellings)
    for place, label in enumerate(labels):
        if (squeezed := re.sub(r"\s", "", label)) in bare and squeezed not in by_name:
            spellings.setdefault(squeezed, []).append(place)
    if not spellings:
        return text

    def mark(found: re.Match[str]) -> str:
        places = set(spellings[re.sub(r"\s", "", found[0])])
        if len(places) > 1:
            raise Refusal(f"more than one coefficient is called {found[0]}. Rename a column or a level.")
        return f" {MARK}{places.pop()} "

    choices = "|".join(r"\s*".join(map(re.escape, name)) for name in sorted(spellings, key=len, reverse=True))
    marked = re.sub(rf"(?<![\w.])(?:{choices})(?![\w.])", mark, text)
    return re.sub(rf"(?<![\w.])([\d.]+)\s+(?={MARK})", r"\1 * ", marked)  # 2 x is 2 * x


def _linear(node: nodes.Node, names: list[str]) -> Floats:
    """A factor for each coefficient, then the constant."""
    combination = np.zeros(len(names) + 1)
    match node:
        case nodes.Number(value):
            combination[-1] = value
        case nodes.Name(name) if name.startswith(MARK):
            combination[int(name.removeprefix(MARK))] = 1
        case nodes.Name(name):
            levels = [each for each in names if each.startswith(name) and ":" not in each]
            hint = f" Those of {name} are {listed(levels)}." if levels else suggestion(name, names)
            raise Refusal(f"{name} is not a coefficient of the model.{hint}")
        case nodes.Group(inner) | nodes.Unary("+", inner):
            return _linear(inner, names)
        case nodes.Unary("-", inner):
            return -_linear(inner, names)
        case nodes.Chain(first, rest):
            combination = _linear(first, names)
            for sign, operand in rest:
                combination = _combined(sign, combination, _linear(operand, names), node)
        case _:
            raise Refusal(f"{node} is not a coefficient of the model.")
    return combination


def _combined(sign: str, left: Floats, right: Floats, whole: nodes.Node) -> Floats:
    with np.errstate(all="ignore"):
        if sign in ("+", "-"):
            result = left + right if sign == "+" else left - right
        elif sign in ("*", "/") and not right[:-1].any():
            result = left * right[-1] if sign == "*" else left / right[-1]
        elif sign == "*" and not left[:-1].any():
            result = right * left[-1]
        else:
            raise Refusal(f"{whole} is not a sum of the model's coefficients, each times a number.")
    if not np.isfinite(result).all():
        raise Refusal(f"{whole} has no finite value.")
    return result
