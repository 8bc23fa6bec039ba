"""Which levels of each factor a model has, and which is its baseline."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field

import numpy as np

from regsel_desktop.actions import ShowLedger
from regsel_desktop.arrays import Flags, Ints
from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.values import Basis
from regsel_desktop.messages import Notice, Remedy, counted, listed

# A first level with fewer rows than the one gives way, as the baseline, to a level with at least the other.
RARE_ROWS = 5
COMMON_ROWS = 100
SHOW_LEDGER = Remedy("Show rows", ShowLedger())


@dataclass
class FactorLevels:
    """Codes of levels, by the text of the factor."""

    present: dict[str, Ints] = field(default_factory=dict)  # in the used rows, the baseline first
    lost: dict[str, Ints] = field(default_factory=dict)  # only in available rows that are not used
    notices: list[Notice] = field(default_factory=list)


def find_levels(
    data: Dataset, variables: Mapping[str, Column | Basis], used: Flags, predictors: Container[str]
) -> FactorLevels:
    """The levels of those variables that are factors. A moved baseline gets a notice only among the `predictors`."""
    levels = FactorLevels()
    for name, factor in variables.items():
        if not isinstance(factor, Column) or not factor.is_factor:
            continue
        counts = factor.level_counts(used)
        present = np.flatnonzero(counts)
        order_is_fixed = data.first_baseline or factor.order_is_chosen
        if not order_is_fixed and _has_rare_first(counts[present]):
            commonest = counts.argmax()
            present = np.append(commonest, present[present != commonest])
            if name in predictors:
                levels.notices.append(_baseline_notice(name, factor, counts))
        levels.present[name] = present
        if len(present) < len(factor.levels):
            available = np.flatnonzero(factor.level_counts(data.available))
            lost = np.setdiff1d(available, present)
            levels.lost[name] = lost
            if len(lost):
                levels.notices.append(_lost_notice(name, [factor.levels[code] for code in lost]))
    return levels


def _has_rare_first(counts: Ints) -> bool:
    """Every other level would be set against a mean that a few rows decide."""
    return len(counts) >= 3 and bool(counts[0] < RARE_ROWS) and bool(counts.max() >= COMMON_ROWS)


def _baseline_notice(name: str, factor: Column, counts: Ints) -> Notice:
    first = np.flatnonzero(counts)[0]
    message = (
        f'The baseline of {name} is its commonest level, "{factor.levels[counts.argmax()]}" ({counts.max():,} rows), '
        f'since the first, "{factor.levels[first]}", has only {counted(int(counts[first]), "row")}.'
    )
    return Notice("baseline-moved", "info", message)


def _lost_notice(name: str, lost: list[str]) -> Notice:
    message = f"No row is left of {name} = {listed(lost)}, so the model says nothing about that."
    return Notice("level-lost", "warning", message, SHOW_LEDGER)
