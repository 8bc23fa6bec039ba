"""Where every row went."""

from typing import Literal

import numpy as np
import pydantic

from regsel_desktop.analyses.base import Analysis
from regsel_desktop.analyses.options import ModelOptions
from regsel_desktop.arrays import Ints
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.evaluator import Evaluator
from regsel_desktop.data.expressions.parser import parse_expression
from regsel_desktop.design.formula import read_formulas
from regsel_desktop.design.frame import Frame, build_frame, parts_of
from regsel_desktop.design.levels import SHOW_LEDGER
from regsel_desktop.messages import listed
from regsel_desktop.progress import Progress
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import Field, Row, Table

VIEW = View("rows", "Rows")
STAGES = {
    "read": "The rows of the imported table.",
    "filtered": "Rows that a filter leaves out.",
    "excluded": "Further rows that were excluded by hand.",
    "held_out": "Further rows that are sealed for testing.",
    "missing": "Further rows that lack a value in some variable.",
    "zero_weight": "Further rows whose weight is zero.",
    "used": "The rows that are left.",
}
COSTS = (
    Field("variable", "Variable", "text", "A variable that has missing or undefined values."),
    Field("missing", "Missing", "count", "The rows in which it has no value."),
    Field("alone", "Alone", "count", "The rows that would come back without this variable."),
    Field("levels_lost", "Levels wiped out", "text", "Levels whose every remaining row lacks this variable."),
)
LEDGER_HELP = "From the rows read, each count is taken away in turn. What is left is the rows that the model uses."
COSTS_HELP = "A row with a blank in any variable is left out. Alone shows what removing one variable would win back."


class LedgerOptions(ModelOptions, frozen=True):
    of: Literal["model", "candidates", "comparison"] = pydantic.Field(
        "model", title="Rows of", description="count for the model, its --scope, or the --formulas beside it"
    )
    scope: str | None = pydantic.Field(None, description="the formula of the candidates")
    formulas: tuple[str, ...] = pydantic.Field((), description="a model that is compared")


def run(data: Dataset, options: LedgerOptions, progress: Progress) -> Result:
    formulas = read_formulas(_formulas_counted(options), data)
    frame = build_frame(data, formulas, options.weights, empty=True)
    note = "Pick a variable to see its empty cells." if frame.gaps else "No variable costs any rows."
    costs = Table("costs", "What each variable costs", COSTS, _costs(frame), note, help=COSTS_HELP)
    notices = tuple(notice for notice in frame.notices if notice.remedy != SHOW_LEDGER)
    return Result(frame.n, (Section(VIEW, (_ledger(data, frame), costs)),), notices)


def _formulas_counted(options: LedgerOptions) -> list[str]:
    if options.of == "candidates":
        return [options.scope or options.formula]
    if options.of == "comparison":
        return [options.formula, *options.formulas]
    return [options.formula]


def _ledger(data: Dataset, frame: Frame) -> Table:
    available = int(np.count_nonzero(data.available))
    filtered = 0 if data.filtered is None else int(np.count_nonzero(data.filtered))
    missing = int(np.count_nonzero(np.logical_or.reduce([np.zeros_like(frame.used), *frame.gaps.values()])))
    unsealed = int(np.count_nonzero(data.with_seal(False).available))
    counts: Row = {
        "read": data.row_count,
        "filtered": filtered,
        "excluded": data.row_count - filtered - unsealed,
        "held_out": unsealed - available,
        "missing": missing,
        "zero_weight": available - missing - frame.n,
        "used": frame.n,
    }
    applies = {"held_out": data.sealed is not None, "zero_weight": frame.weights_name is not None}
    shown = tuple(
        Field(key, key.replace("_", " ").capitalize(), "count", text)
        for key, text in STAGES.items()
        if applies.get(key, True)
    )
    return Table("ledger", "Rows", shown, [counts], facts=True, help=LEDGER_HELP)


def _costs(frame: Frame) -> list[Row]:
    rows: list[Row] = []
    for name, gaps in sorted(frame.gaps.items(), key=lambda item: -np.count_nonzero(item[1])):
        wiped = []
        for factor, lost in frame.lost_levels.items():
            column = frame.column(factor)
            surviving = set(np.unique(column.codes[frame.data.available & ~gaps]).tolist())
            wiped += [f"{factor} = {column.levels[code]}" for code in lost if code not in surviving]
        missing = int(np.count_nonzero(gaps))
        rows.append(
            {
                "variable": name,
                "missing": missing,
                "alone": frame.sole_costs[name],
                "levels_lost": listed(wiped),
            }
        )
    return rows


def missing_rows(data: Dataset, variable: str) -> tuple[Ints, str | None]:
    """Where a variable of the ledger has no value, and the first column that it is made from."""
    node = parse_expression(variable)
    gaps = parts_of(Evaluator(data).variable(node))[0].missing & data.available
    return np.flatnonzero(gaps), next(node.names(), None)


ANALYSIS = Analysis(name="ledger", options=LedgerOptions, run=run, views=(VIEW,), needs_least_squares=None)
