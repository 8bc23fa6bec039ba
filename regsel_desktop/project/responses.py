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
    *("churn", "churned", "default", "defaulted", "survived", "died", "fraud", "converted"),
    *("claims", "incidents", "defects"),
}
WORD = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*")


class Responses(NamedTuple):
    likely: list[str]
    others: list[str]  # in the order of the data
    identifiers: list[str]


def possible_responses(prepared: Prepared) -> Responses:
    """Only the order of a menu rests on this guess."""
    columns = {name: column for name, column in prepared.data.columns.items() if _can_be_response(column)}
    hinted = {hint.column for hint in prepared.hints if hint.code == "identifier"}
    measured = [name for name in columns if name not in hinted]
    numbers = [name for name in measured if columns[name].kind == "number"]
    undated = [name for name in measured if columns[name].kind != "date"]
    by_name = sorted(filter(_likelihood, undated), key=_likelihood, reverse=True)
    in_money = [name for name in numbers if columns[name].unit.kind == "currency"]
    likely = list(dict.fromkeys([*by_name, *in_money]))[:MAX_LIKELY]
    others = [name for name in measured if name not in likely]
    return Responses(likely, others, [name for name in columns if name in hinted])


def _can_be_response(column: Column) -> bool:
    return column.kind != "category" or len(column.levels) == 2


def _likelihood(name: str) -> int:
    """2 for a name that says it is the response, 1 for that of a usual outcome, and otherwise 0."""
    if name.lower() in NAMED_AS_RESPONSE:
        return 2
    return 1 if USUAL_OUTCOMES & {word.lower() for word in WORD.findall(name)} else 0
