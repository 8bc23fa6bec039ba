"""Text to nodes, with R's precedence."""

import math
import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args

from regsel_desktop.data.expressions import nodes
from regsel_desktop.data.expressions.excel_hints import excel_hint
from regsel_desktop.data.expressions.nodes import Node
from regsel_desktop.files import cache_path
from regsel_desktop.messages import Refusal

MAX_LENGTH = 100_000

GRAMMAR = rf"""
formula: either "~" either
assignment: (NAME | QUOTED) "=" either
expression: either

?either: both (OR both)* -> chain
?both: negation (AND negation)* -> chain
?negation: NOT negation -> unary | comparison
?comparison: sum (COMPARE sum)? -> chain
?sum: product ((PLUS | MINUS) product)* -> chain
?product: special (TIMES special)* -> chain
?special: colon (SPECIAL colon)* -> chain
?colon: signed (COLON signed)* -> chain
?signed: (PLUS | MINUS) signed -> unary | power
?power: atom (POWER signed)? -> chain
?atom: NAME -> name | QUOTED -> quoted | NUMBER -> number | TEXT -> text
    | OPEN either CLOSE -> group
    | NAME "(" (argument ("," argument)*)? CLOSE -> call
argument: [NAME "="] either

OR: "||" | "|"
AND: "&&" | "&"
NOT: /!(?!=)/
COMPARE: "==" | "!=" | "<=" | ">=" | "<" | ">"
PLUS: "+"
MINUS: "-" | "−"
TIMES: /\*(?!\*)|\//
SPECIAL: "%in%" | "%%" | "%/%"
COLON: ":"
POWER: "^" | "**"
OPEN: "("
CLOSE: ")"
NAME: /{nodes.NAME}/
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?L?/
QUOTED: /`([^`\\]|\\.)+`/
TEXT: /"([^"\\]|\\.)*"|'([^'\\]|\\.)*'|“[^”]*”/
%ignore /\s+/
"""
SYNONYMS = {"**": "^", "||": "|", "&&": "&", "−": "-"}


def _span(first: Token | Node, last: Token | Node) -> tuple[int, int]:
    """From the start of the first to the end of the last, in the text."""

    def ends(part: Token | Node) -> tuple[int, int]:
        return (part.start_pos or 0, part.end_pos or 0) if isinstance(part, Token) else part.span or (0, 0)

    return ends(first)[0], ends(last)[1]


def _unquoted(token: Token) -> str:
    return re.sub(r"\\([\\`'\"])", r"\1", token[1:-1])


@v_args(inline=True)
class _Builder(Transformer[Token, Any]):
    def formula(self, response: Node, terms: Node) -> tuple[Node, Node]:
        return response, terms

    def assignment(self, name: Token, value: Node) -> tuple[str, Node]:
        return _unquoted(name) if name.type == "QUOTED" else str(name), value

    def expression(self, value: Node) -> Node:
        return value

    def chain(self, first: Node, *rest: Any) -> Node:
        if not rest:
            return first
        pairs = tuple((SYNONYMS.get(sign, str(sign)), value) for sign, value in zip(rest[::2], rest[1::2], strict=True))
        return nodes.Chain(first, pairs, span=_span(first, rest[-1]))

    def unary(self, sign: Token, operand: Node) -> Node:
        return nodes.Unary(SYNONYMS.get(sign, str(sign)), operand, span=_span(sign, operand))

    def name(self, word: Token) -> Node:
        span = _span(word, word)
        if word == ".":
            return nodes.Dot(span=span)
        return nodes.Constant(str(word), span=span) if word in nodes.CONSTANTS else nodes.Name(str(word), span=span)

    def quoted(self, word: Token) -> Node:
        return nodes.Name(_unquoted(word), span=_span(word, word))

    def number(self, digits: Token) -> Node:
        value = float(digits.removesuffix("L"))
        if math.isinf(value):
            raise Refusal(f"The number {digits[:30]} is too large.", span=_span(digits, digits))
        return nodes.Number(value, span=_span(digits, digits))

    def text(self, word: Token) -> Node:
        return nodes.String(_unquoted(word), span=_span(word, word))

    def group(self, opening: Token, inner: Node, closing: Token) -> Node:
        return nodes.Group(inner, span=_span(opening, closing))

    def call(self, function: Token, *rest: Any) -> Node:
        return nodes.Call(str(function), rest[:-1], span=_span(function, rest[-1]))

    def argument(self, name: Token | None, value: Node) -> tuple[str | None, Node]:
        return name and str(name), value


@cache
def _parser() -> Lark:
    """Lark keeps its tables in a file, and builds them again if that is damaged or is of another grammar."""
    starts = ["formula", "assignment", "expression"]
    return Lark(GRAMMAR, parser="lalr", start=starts, transformer=_Builder(), cache=str(cache_path("grammar")))


def _parse(text: str, start: str) -> Any:
    if len(text) > MAX_LENGTH:
        raise Refusal(f"The {start} is too long: the limit is {MAX_LENGTH:,} characters.")
    try:
        return _parser().parse(text, start)
    except UnexpectedCharacters as error:
        _refuse_excel(text, start)
        at = error.pos_in_stream or 0
        if text[at] in "`'\"“":
            raise Refusal(f"The quote {text[at]} is missing its partner.", span=(at, len(text))) from None
        shown = text[at] if text[at].isprintable() else unicodedata.name(text[at], "character").lower()
        message = f"{shown} is not expected here. Put a name with spaces or symbols in backticks: `body fat %`."
        raise Refusal(message, span=(at, at + 1)) from None
    except UnexpectedToken as error:
        _refuse_excel(text, start)
        raise Refusal(_reason(text, start, error), span=_span(error.token, error.token)) from None


def _refuse_excel(text: str, start: str) -> None:
    """Show RegSel's spelling of what was pasted from Excel."""
    pasted = text.partition("=")[2] if start == "assignment" and not text.startswith("=") else text
    if hint := excel_hint(pasted):
        if start == "formula":
            hint += "  Among a model's terms, after ~, arithmetic goes inside I()."
        raise Refusal(hint, span=(len(text) - len(pasted), len(text))) from None


def _reason(text: str, start: str, error: UnexpectedToken) -> str:
    """What to tell the user about a token that the grammar does not allow there."""
    token = error.token
    if start == "formula" and "~" not in text:
        return "The formula is incomplete: write the response, then ~, then the terms, as in y ~ x1 + x2."
    if start == "assignment" and "=" not in text:
        return "The definition is incomplete: write NAME = EXPRESSION."
    if token.type == "$END":
        if text.count("(") > text.count(")"):
            return "A closing bracket is missing."
        return f"The {start} ends too early: a name or number is expected after {token or text.strip()[-1:] or 'that'}."
    if token.type in ("NAME", "NUMBER", "QUOTED"):
        return f"An operator is missing before {token}. Put a name with spaces in backticks: `body fat`."
    if token == "=":
        return "= is not expected here. To compare two values, write ==."
    if token == "~" and not text[: token.start_pos].strip():
        return "The response is missing before ~."
    return f"{token} is not expected here."


@lru_cache(maxsize=64)
def parse_formula(text: str) -> tuple[Node, Node]:
    """The two sides of `response ~ terms`."""
    response, terms = _parse(text, "formula")
    return response, terms


def parse_assignment(text: str) -> tuple[str, Node]:
    """The two sides of `name = expression`."""
    name, value = _parse(text, "assignment")
    return name, value


@lru_cache(maxsize=4096)
def parse_expression(text: str) -> Node:
    node: Node = _parse(text, "expression")
    return node
