"""The parts of a parsed expression. `str()` writes one as R would, and that text is its identity."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache

from regsel_desktop.messages import Refusal

MAX_DEPTH = 100
NAME = r"(?:[^\W\d]|\.(?!\d))[\w.]*"
CONSTANTS = ("TRUE", "FALSE", "NA", "Inf")
LAG_FUNCTIONS = ("lag", "diff")
TIGHT_OPERATORS = ("/", "^", ":", "%%", "%/%")


@lru_cache(maxsize=4096)
def quoted(name: str) -> str:
    """A column's name as a formula must spell it."""
    if re.fullmatch(NAME, name) and name not in (".", *CONSTANTS):
        return name
    return _between("`", name)


def _between(mark: str, text: str) -> str:
    """The text between two of these quotation marks, escaped."""
    return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark


@dataclass(frozen=True)
class Node:
    span: tuple[int, int] | None = field(default=None, compare=False, kw_only=True)
    depth: int = field(default=0, init=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "depth", 1 + max((child.depth for child in self.children), default=0))
        if self.depth > MAX_DEPTH:
            raise Refusal(f"This is nested too deeply: the limit is {MAX_DEPTH} levels.", span=self.span)

    @property
    def children(self) -> tuple["Node", ...]:
        return ()

    def names(self) -> Iterator[str]:
        """The columns that this refers to, with repeats."""
        for child in self.children:
            yield from child.names()

    def present_names(self) -> Iterator[str]:
        """The columns that it reads in a row's own period: x for `diff(x)`, but none for `lag(x)`."""
        for child in self.children:
            yield from child.present_names()

    def inputs(self) -> Iterator[str]:
        """What one row must have to work it out alone: columns by their names, and lags by their texts."""
        for child in self.children:
            yield from child.inputs()

    def lags(self) -> Iterator["Call"]:
        """Its calls of `lag` and `diff`, but for those within another."""
        for child in self.children:
            yield from child.lags()


@dataclass(frozen=True)
class Name(Node):
    """A column."""

    name: str

    def names(self) -> Iterator[str]:
        yield self.name

    def present_names(self) -> Iterator[str]:
        yield self.name

    def inputs(self) -> Iterator[str]:
        yield self.name

    def __str__(self) -> str:
        return quoted(self.name)


@dataclass(frozen=True)
class Dot(Node):
    def __str__(self) -> str:
        return "."


@dataclass(frozen=True)
class Constant(Node):
    """TRUE, FALSE, NA or Inf."""

    word: str

    def __str__(self) -> str:
        return self.word


@dataclass(frozen=True)
class Number(Node):
    value: float

    def __str__(self) -> str:
        # R writes whichever is shorter. It stops at 15 digits, but here the text must give the value back.
        digits = next((d for d in range(1, 17) if float(f"{self.value:.{d}g}") == self.value), 17)
        scientific = f"{self.value:.{digits - 1}e}"
        fixed = f"{self.value:.{max(digits - 1 - int(scientific.partition('e')[2]), 0)}f}"
        return fixed if len(fixed) <= len(scientific) else scientific


@dataclass(frozen=True)
class String(Node):
    """Text in quotes."""

    text: str

    def __str__(self) -> str:
        return _between('"', self.text)


@dataclass(frozen=True)
class Group(Node):
    """An expression in brackets."""

    inner: Node

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.inner,)

    def __str__(self) -> str:
        return f"({self.inner})"


@dataclass(frozen=True)
class Unary(Node):
    operator: str
    operand: Node

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.operand,)

    def __str__(self) -> str:
        return f"{self.operator}{self.operand}"


@dataclass(frozen=True)
class Chain(Node):
    """Operators of one precedence, applied from the left. It is flat, so a sum of 500 terms is not deep."""

    first: Node
    rest: tuple[tuple[str, Node], ...]

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.first, *(operand for _, operand in self.rest))

    def __str__(self) -> str:
        pieces = (
            f"{sign}{operand}" if sign in TIGHT_OPERATORS else f" {sign} {operand}" for sign, operand in self.rest
        )
        return f"{self.first}{''.join(pieces)}"


@dataclass(frozen=True)
class Call(Node):
    function: str
    arguments: tuple[tuple[str | None, Node], ...]
    period_name: str = field(default="period", compare=False, kw_only=True)  # what a lag's label counts in

    @property
    def children(self) -> tuple[Node, ...]:
        return tuple(value for _, value in self.arguments)

    def present_names(self) -> Iterator[str]:
        return iter(()) if self.function == "lag" else super().present_names()

    def inputs(self) -> Iterator[str]:
        return iter([str(self)]) if self.function in LAG_FUNCTIONS else super().inputs()

    def lags(self) -> Iterator["Call"]:
        return iter([self]) if self.function in LAG_FUNCTIONS else super().lags()

    def __str__(self) -> str:
        pieces = (f"{name} = {value}" if name else str(value) for name, value in self.arguments)
        return f"{self.function}({', '.join(pieces)})"


def in_periods(node: Node, period_name: str) -> Node:
    """The same expression, whose lags are labelled in months, or whatever else the periods are."""
    if not any(node.lags()):
        return node
    match node:
        case Group(inner):
            return replace(node, inner=in_periods(inner, period_name))
        case Unary(_, operand):
            return replace(node, operand=in_periods(operand, period_name))
        case Chain(first, rest):
            steps = tuple((sign, in_periods(operand, period_name)) for sign, operand in rest)
            return replace(node, first=in_periods(first, period_name), rest=steps)
        case Call(_, given):
            arguments = tuple((name, in_periods(value, period_name)) for name, value in given)
            return replace(node, arguments=arguments, period_name=period_name)
    return node
