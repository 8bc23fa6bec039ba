"""Variables that give the response away, because they are made from it."""

from collections.abc import Iterable

from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.nodes import Node
from regsel_desktop.messages import Notice, listed


def leaking(data: Dataset, response: Node, variables: Iterable[Node]) -> list[Node]:
    """Those that draw on every imported column that the response stands for.

    For `log(y)` that is y and all that is made from y. For `after - before`, `before` alone is a fair predictor.
    So is `lag(y)`, but not `diff(y)`.
    """
    essence = data.lineage.essence_of(response.present_names())
    if not essence:
        return []
    leaks = (node for node in variables if essence <= data.lineage.imported_in(node.present_names()))
    return list(dict.fromkeys(leaks))


def leaking_columns(data: Dataset, response: Node) -> list[str]:
    """Apart from those that the response itself names."""
    own = {*response.names(), *data.lag_columns}
    essence = data.lineage.essence_of(response.present_names())
    if not essence:
        return []
    return [name for name in data.columns if name not in own and essence <= data.lineage.origin(name).imported]


def predictor_columns(data: Dataset, response: Node) -> list[str]:
    """What the dot and "Add all variables" stand for: not the response, its leaks, identifiers, or marks of rows."""
    barred = {*response.names(), *leaking_columns(data, response), *data.lag_columns}
    if data.groups:
        barred.add(data.groups)
    if data.holdout and data.holdout.column:
        barred.add(data.holdout.column)
    return [name for name, column in data.columns.items() if name not in barred and not column.is_identifier]


def leak_text(names: list[str], response: Node) -> str:
    """A clause that names the leaks and says what is wrong with them."""
    verb = "gives" if len(names) == 1 else "give"
    return f"{listed(names)} {verb} away the response, {response}, being made from it or from the same columns"


def leak_notices(data: Dataset, response: Node, variables: list[Node]) -> list[Notice]:
    """For a model written out by hand, which may mean to hold such a term."""
    if leaks := leaking(data, response, variables):
        message = f"{leak_text(list(map(str, leaks)), response)}. R² and the tests overstate what the model knows."
        return [Notice("response-leak", "warning", message)]
    essence = data.lineage.essence_of(response.present_names())
    held = data.lineage.imported_in(name for node in variables for name in node.present_names())
    if len(essence) > 1 and essence <= held:
        parts = listed(data.lineage.origins[place].name for place in sorted(essence))
        message = f"The response is made from {parts}, and the terms hold them all. Leave out the outcome."
        return [Notice("response-rebuilt", "warning", message)]
    return []
