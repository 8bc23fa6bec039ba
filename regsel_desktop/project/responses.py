"""The columns that could be the response, with the likeliest first."""

import re
from typing import NamedTuple

from regsel_desktop.data.column import Column
from regsel_desktop.project.preparation import Prepared

MAX_LIKELY = 3
NAMED_AS_RESPONSE = {"y", "response", "target", "outcome"}
USUAL_OUTCOMES = {
    *("price", "sales", "revenue", "profit", "cost", "spend", "amount", "charges", "value"),
    *("salary", "pay", "wage", "demand", "yield", "score", "rating"),
}
WORD = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*")


class Responses(NamedTuple):
    likely: list[str]
    others: list[str]  # in the order of the data
    identifiers: list[str]


def possible_responses(prepared: Prepared) -> Responses:
    """Only the order of a menu rests on this guess."""
    columns = {name: column for name, column in prepared.data.columns.items() if column.kind != "category"}
    hinted = {hint.column for hint in prepared.hints if hint.code == "identifier"}
    measured = [name for name in columns if name not in hinted]
    scores = {name: _likelihood(name, columns[name], is_last=name == measured[-1]) for name in measured}
    ranked = sorted(measured, key=lambda name: -scores[name])
    likely = [name for name in ranked[:MAX_LIKELY] if scores[name] > 0]
    others = [name for name in measured if name not in likely]
    return Responses(likely, others, [name for name in columns if name in hinted])


def _likelihood(name: str, column: Column, is_last: bool) -> int:
    """Points for what marks a response: its name, and the last place in the sheet."""
    if column.kind != "number":
        return 0
    words = {word.lower() for word in WORD.findall(name)}
    points = 0
    if name.lower() in NAMED_AS_RESPONSE:
        points += 4
    if words & USUAL_OUTCOMES:
        points += 2
    if is_last:
        points += 1
    return points
