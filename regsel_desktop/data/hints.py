"""Likely mistakes in a table, each with the step that would mend it."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np

from regsel_desktop.data.column import Column, folded, number_text
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.steps import ChangeType, DeclareMissing, Drop, MergeLevels
from regsel_desktop.data.typos import is_typo
from regsel_desktop.messages import Notice, Remedy, listed

MAX_CODES = 7
MAX_CODE = 12
MAX_LEVELS_COMPARED = 60
MAX_HINTS_PER_COLUMN = 5
SAMPLE_SIZE = 2000
STAND_INS = (-9999.0, -999.0, -99.0, 999.0, 9999.0)
IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])(id|case|row|index|no|number)$)|[a-z]I[Dd]$")
PLACE_NAME = re.compile(r"(?i)(district|region|county|province|ward|zone|site|branch|batch)([\W_]?(code|id|no))?")
# A step changes few columns, and the others are not looked through again.
_KNOWN: WeakKeyDictionary[Column, dict[str, list[Notice]]] = WeakKeyDictionary()


def likely_mistakes(data: Dataset) -> tuple[Notice, ...]:
    """Warnings are near certain, and go with every result that uses the column."""
    hints: list[Notice] = []
    for name, column in data.columns.items():
        by_name = _KNOWN.setdefault(column, {})
        if name not in by_name:
            by_name[name] = _mistakes_in(name, column)
        hints += by_name[name]
    return tuple(hints)


def _mistakes_in(name: str, column: Column) -> list[Notice]:
    if names_rows(name, column):
        message = f"{name} looks like an identifier: it names the rows rather than measuring them."
        return [_hint("identifier", "info", message, "Leave it out", Drop(column=name))]
    if column.kind == "category":
        return list(itertools.islice(_twin_levels(name, column), MAX_HINTS_PER_COLUMN))
    if column.kind == "number":
        return [*_codes(name, column), *_stand_ins(name, column)]
    return []


def _hint(
    code: str,
    severity: Literal["info", "warning"],
    message: str,
    label: str,
    step: ChangeType | DeclareMissing | Drop | MergeLevels,
) -> Notice:
    return Notice(code, severity, message, Remedy(label, step.as_action()), step.column)


def names_rows(name: str, column: Column) -> bool:
    """Whether it is an identifier, in text or in numbers."""
    return column.is_identifier or (column.kind == "number" and counts_rows(name, column))


def counts_rows(name: str, column: Column) -> bool:
    """Whether the numbers run 1, 2, 3, or are all different under a name such as id."""
    head = column.values[:SAMPLE_SIZE]
    if len(head) < 10 or not head[0].is_integer() or not (head == np.round(head)).all() or column.largest == np.inf:
        return False
    counts_from_start = head[0] in (0, 1) and bool((np.diff(head) == 1).all()) and len(head) >= 30
    return counts_from_start or (bool(IDENTIFIER_NAME.search(name)) and len(np.unique(head)) == len(head))


def _twin_levels(name: str, column: Column) -> Iterator[Notice]:
    """Levels that are probably one, spelt in different ways."""
    rows = dict(zip(column.levels, np.bincount(column.codes + 1, minlength=len(column.levels) + 1)[1:], strict=True))
    twins: dict[str, list[str]] = defaultdict(list)
    for level in sorted(column.levels[:SAMPLE_SIZE], key=lambda level: -rows[level]):
        twins[" ".join(folded(level).rstrip(".").split())].append(level)

    def merge(code: str, severity: Literal["info", "warning"], how: str, usual: str, *others: str) -> Notice:
        message = f"In {name}, " + listed(f'"{level}"' for level in (usual, *others)) + f" differ only in {how}."
        return _hint(
            code, severity, message, f'Merge into "{usual}"', MergeLevels(column=name, levels=others, into=usual)
        )

    for group in twins.values():
        if len(group) > 1:
            yield merge("levels-case", "warning", "case, accents, spacing or a full stop", *group)
    if len(twins) <= MAX_LEVELS_COMPARED:
        for usual, rare in itertools.combinations((group[0] for group in twins.values()), 2):
            if is_typo(usual, rare, rows[usual], rows[rare]):
                yield merge("levels-spelling", "info", "spelling", usual, rare)


def _codes(name: str, column: Column) -> Iterator[Notice]:
    """A few small whole numbers, which may stand for categories."""
    if column.largest > MAX_CODE or column.values[0] % 1 > 0:
        return
    if len(np.unique(column.values[:SAMPLE_SIZE])) > MAX_CODE + 2:
        return
    distinct, counts = np.unique(column.values[~column.missing], return_counts=True)
    values = distinct.tolist()
    are_few = 2 <= len(values) <= min(MAX_CODES, len(column.values) / 5) and values != [0, 1]
    # The blocks of an experiment are numbered from 1, and all have the same number of rows.
    are_blocks = len(values) > 2 and values == list(range(1, len(values) + 1)) and counts.min() == counts.max() > 2
    if (are_few or are_blocks) and all(value.is_integer() for value in values):
        held = f"1 to {len(values)}, equally often" if are_blocks else listed(map(number_text, values))
        message = f"{name} holds only {held}. If these are codes, it is a category."
        severity: Literal["info", "warning"] = "warning" if len(values) > 2 and PLACE_NAME.fullmatch(name) else "info"
        yield _hint("integer-codes", severity, message, "Make it a category", ChangeType(column=name, kind="category"))


def _stand_ins(name: str, column: Column) -> Iterator[Notice]:
    """A value such as -99 that lies far outside all the others."""
    for code in STAND_INS:
        may_hold_it = -column.largest <= code < 0 or code == column.largest
        if may_hold_it and (marked := column.values == code).any():
            others = column.values[~marked & ~column.missing] * np.sign(code)
            if len(others) and others.max() < abs(code) / 3:
                message = f"{name} holds {number_text(code)}, far from its other values. It may stand for missing."
                step = DeclareMissing(column=name, codes=(number_text(code),))
                yield _hint("missing-code", "warning", message, "Treat as missing", step)
