"""The parts of a parsed expression. `str()` writes one as R would, and that text is its identity."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from regsel_desktop.messages import Refusal

MAX_DEPTH = 100
NAME = r"(?:[^\W\d]|\.(?!\d))[\w.]*"
CONSTANTS = ("TRUE", "FALSE", "NA", "Inf")
TIGHT_OPERATORS = ("/", "^", ":", "%%", "%/%")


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


@dataclass(frozen=True)
class Name(Node):
    """A column."""

    name: str

    def names(self) -> Iterator[str]:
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

    @property
    def children(self) -> tuple[Node, ...]:
        return tuple(value for _, value in self.arguments)

    def __str__(self) -> str:
        pieces = (f"{name} = {value}" if name else str(value) for name, value in self.arguments)
        return f"{self.function}({', '.join(pieces)})"
