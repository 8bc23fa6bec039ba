"""The columns that Build may use, and the form that each takes."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from regsel_desktop.analyses.answers._arithmetic import worked_out
from regsel_desktop.analyses.answers._origin import BuildOrigin
from regsel_desktop.analyses.answers._target import Target
from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.nodes import Name, String
from regsel_desktop.data.hints import names_rows
from regsel_desktop.data.roles import Division
from regsel_desktop.design.leaks import leaking_columns
from regsel_desktop.design.sizes import is_in_range
from regsel_desktop.engine.chances import auc

MIN_LEVEL_ROWS = 10
MAX_LEVEL_ROWS_WANTED = 50
MAX_FEW_LEVELS = 10
MAX_LEVELS = 100
MIN_CURVED_VALUES = 11
MIN_ROWS_FOR_FINE_CURVES = 100
MIN_GROUPS_FOR_CURVES = 50
MAX_SKEW = 1.3
LONG_TAIL_SKEW = 1.0
MAX_LIKENESS = 0.99  # the share of the response that one column may explain alone
MAX_ROWS_RANKED = 20_000

Reason = Literal["identifier", "derived", "restates", "worked-out", "uninformative", "extreme", "unknown-ahead"]


@dataclass(frozen=True)
class Predictor:
    name: str
    is_category: bool
    width: int = 1  # the columns of its plain form
    is_filled: bool = False
    is_marked: bool = True  # if it is a filled number, whether it has the column that marks the blanks
    lump_below: int | None = None
    has_rare_levels_apart: bool = False  # they were pooled for the search, and then found to differ
    only_level: str | None = None  # if a category is cut down to whether a row has this level
    log_shift: int | None = None  # if it is logged, what is added first
    curve_df: int | None = None  # if it can have a curve
    has_long_tail: bool = False  # even after any log
    is_of_groups: bool = False  # it is the same in all rows of a group

    def text(self, curved: bool = False) -> str:
        """As it is written in a formula."""
        text = str(Name(self.name))
        if self.only_level is not None:
            text = f"I({text} == {String(self.only_level)})"
        if self.log_shift is not None:
            text = f"log({text} + {self.log_shift})" if self.log_shift else f"log({text})"
        if self.is_filled and not self.is_marked:  # inside another call, `fill` has no marker
            return f"ns(fill({text}), {self.curve_df})" if curved else f"I(fill({text}))"
        if curved:
            text = f"ns({text}, {self.curve_df})"
        if self.is_filled:
            text = f"fill({text})"
        if self.lump_below is not None:
            text = f"lump({text}, {self.lump_below})"
        return text

    def covering(self, trained: Column, new: Column) -> "Predictor":
        """A form that fits the training rows just as this one does, and also predicts these new cells."""
        covered = replace(self, is_filled=self.is_filled or bool(new.missing_count))
        if self.is_category and self.lump_below is None and not _levels_in(new) <= _levels_in(trained):
            return replace(covered, lump_below=1)
        return covered


@dataclass(frozen=True)
class Screening:
    predictors: list[Predictor]
    set_aside: dict[str, Reason]
    sources: dict[str, list[str]]  # of a column that was worked out from the response, the others that went into it


def screen(data: Dataset, target: Target, origin: BuildOrigin) -> Screening:
    """Of the columns, as they are on the target's rows."""
    leaks = leaking_columns(data, Name(origin.column))
    spoken_for = {origin.column, origin.weights, data.holdout and data.holdout.column}
    spoken_for |= {*data.structure_columns, *data.lag_columns}
    if origin.offsets:
        spoken_for.add(origin.exposure)
    ahead = _rows_ahead(data, target, origin)
    barred = {origin.column, *leaks, *data.lag_columns}
    sources = worked_out(data, target, [name for name in data.columns if name not in barred])
    predictors = []
    set_aside: dict[str, Reason] = {}
    for name, whole in data.columns.items():
        if name in spoken_for:
            continue
        column = whole.take(target.rows)
        predictor = _category(name, column, target, origin) if column.is_factor else _number(name, column, origin)
        if name in leaks:
            set_aside[name] = "derived"
        elif name not in origin.keep and names_rows(name, whole):
            set_aside[name] = "identifier"
        elif not is_in_range(column):
            set_aside[name] = "extreme"
        elif predictor is None:
            set_aside[name] = "uninformative"
        elif name not in origin.keep and _restates(column, target):
            set_aside[name] = "restates"
        elif name not in origin.keep and name in sources:
            set_aside[name] = "worked-out"
        elif name not in origin.keep and len(ahead) and whole.missing[ahead].all():
            set_aside[name] = "unknown-ahead"
        else:
            predictors.append(predictor)
    predictors = _without_shared_levels(predictors, data, target)
    return Screening(_marked_by_group(predictors, data, target), set_aside, sources)


def _without_shared_levels(predictors: list[Predictor], data: Dataset, target: Target) -> list[Predictor]:
    """A follow-up question has a level such as "No internet" that repeats an earlier column's, and cannot be fitted.

    Where it has two other levels, all that it adds is whether a row has the last of those.
    """
    marks = np.random.default_rng(0).random(len(target.rows))  # levels with the same rows get the same sum
    seen: set[float] = set()
    checked = []
    for predictor in predictors:
        column = data.columns[predictor.name]
        if predictor.is_category and not column.missing_count:
            sums = np.bincount(column.codes[target.rows], marks).tolist()
            own = [code for code, total in enumerate(sums) if total and total not in seen]
            if predictor.width == len(own) == 2 and predictor.lump_below is None:
                predictor = replace(predictor, width=1, only_level=column.levels[own[-1]])
            seen.update(sums)
        checked.append(predictor)
    return checked


def _rows_ahead(data: Dataset, target: Target, origin: BuildOrigin) -> Ints:
    """Those to be forecast."""
    if data.time is None:
        return np.empty(0, np.int64)
    times = data.columns[data.time].values
    return np.flatnonzero(data.available & data.columns[origin.column].missing & (times > times[target.rows].max()))


def _marked_by_group(predictors: list[Predictor], data: Dataset, target: Target) -> list[Predictor]:
    """A variable that was measured once for each group has only as many cases as there are groups."""
    division = Division.of(data, data.groups, target.rows) if data.groups else None
    if division is None:
        return predictors
    checked = []
    for predictor in predictors:
        if division.is_constant(predictor.name):
            curve_df = predictor.curve_df if len(division.sizes) >= MIN_GROUPS_FOR_CURVES else None
            predictor = replace(predictor, curve_df=curve_df, is_of_groups=True)
        checked.append(predictor)
    return checked


def _levels_in(column: Column) -> set[str]:
    return {column.text(value) for value in np.unique(column.values[~column.missing])}


def _category(name: str, column: Column, target: Target, origin: BuildOrigin) -> Predictor | None:
    """None if a single level would be left."""
    is_filled = bool(column.missing_count) and "fill" not in origin.without
    counts = np.bincount(column.codes + 1)[0 if is_filled else 1 :]
    counts = np.sort(counts[counts > 0])[::-1]
    # In a small table every level is small, and pooling them all would lose the variable.
    enough = min(_least_level_rows(target, len(counts)), max(len(column.values) // 20, 2))
    if len(counts) > MAX_LEVELS:
        enough = max(enough, int(counts[MAX_LEVELS - 1]) + 1)
    rare = int(np.count_nonzero(counts < enough))
    if "lump" in origin.without or not rare:
        return Predictor(name, True, len(counts) - 1, is_filled) if len(counts) > 1 else None
    common = len(counts) - rare
    if not common or (common == 1 and counts[1:].sum() < enough):
        return None
    return Predictor(name, True, common, is_filled, lump_below=enough)


def _least_level_rows(target: Target, levels: int) -> int:
    """Where an outcome is rare, many small levels would each have too few of it, and their test would flatter them."""
    if levels <= MAX_FEW_LEVELS:
        return MIN_LEVEL_ROWS
    wanted = MIN_LEVEL_ROWS * len(target.rows) / target.telling_rows
    return min(round(wanted), MAX_LEVEL_ROWS_WANTED)


def _number(name: str, column: Column, origin: BuildOrigin) -> Predictor | None:
    """None if it hardly varies."""
    values = np.sort(column.values[np.isfinite(column.values)])
    distinct = 1 + np.count_nonzero(values[1:] != values[:-1])
    if distinct < 2 or len(values) < min(MIN_LEVEL_ROWS, len(column.values) // 2):
        return None
    is_filled = bool(column.missing_count) and "fill" not in origin.without
    predictor = Predictor(name, False, 2 if is_filled else 1, is_filled)
    if distinct < MIN_CURVED_VALUES or not is_in_range(column):
        return predictor
    if column.kind == "number" and "log-variables" not in origin.without:
        predictor = replace(predictor, log_shift=_log_shift(values))
    as_used = values if predictor.log_shift is None else np.log(values + predictor.log_shift)
    predictor = replace(predictor, has_long_tail=abs(_skew(as_used)) > LONG_TAIL_SKEW)
    if "curves" not in origin.without:
        predictor = replace(predictor, curve_df=_curve_df(values))
    return predictor


def _skew(values: Floats) -> float:
    standardised = (values - values.mean()) / values.std()
    return float(standardised**2 @ standardised / len(values))


def _log_shift(values: Floats) -> int | None:
    """What to add before taking the log, if that tames a long tail. Small counts may be zero in a new row."""
    skew = _skew(values)
    if skew <= MAX_SKEW or values.min() < 0 or (values == 0).mean() >= 0.1:
        return None
    is_small_count = values.min() < 10 and bool((values % 1 == 0).all())
    shift = 1 if is_small_count or values.min() == 0 else 0
    return shift if abs(_skew(np.log(values + shift))) < skew / 2 else None


def _curve_df(ascending: Floats) -> int | None:
    """The most that leaves its knots apart."""
    count = len(ascending)
    most = 4 if count >= MIN_ROWS_FOR_FINE_CURVES else 3
    for df in range(most, 1, -1):
        quantiles = np.interp(np.linspace(0, count - 1, df + 1), np.arange(count), ascending)
        if (np.diff(quantiles) > 0).all():
            return df
    return None


def _restates(column: Column, target: Target) -> bool:
    """A yes/no response can also be given away by a threshold on a number, or by which cells are blank."""
    y = target.values
    if _likeness(column, y) > MAX_LIKENESS:
        return True
    if target.event is None or target.telling_rows < 2 * MIN_LEVEL_ROWS:
        return False
    if _likeness(Column(column.missing.astype(np.float64)), y) > MAX_LIKENESS:
        return True
    present = ~column.missing
    if column.is_factor or min(y[present].sum(), (1 - y[present]).sum()) < MIN_LEVEL_ROWS:
        return False
    return (2 * auc(y[present], column.values[present], np.ones(present.sum())) - 1) ** 2 > MAX_LIKENESS


def _likeness(column: Column, response: Floats) -> float:
    """The share of the response that the column explains alone: by level, or else in a line or in rank order."""
    present = np.flatnonzero(~column.missing)
    if len(present) < 2 * MIN_LEVEL_ROWS:
        return 0.0
    present = present[:: len(present) // MAX_ROWS_RANKED + 1]
    x = column.values[present]
    y = response[present]
    if not np.ptp(x) or not np.ptp(y):
        return 0.0
    if column.is_factor:
        _, codes, counts = np.unique(x, return_inverse=True, return_counts=True)
        within = y - (np.bincount(codes, y) / counts)[codes]
        spare = len(y) - len(counts)
        return float(1 - within @ within / spare / y.var(ddof=1)) if spare >= MIN_LEVEL_ROWS else 0.0
    return float(max(np.corrcoef(x, y)[0, 1] ** 2, np.corrcoef(_ranks(x), _ranks(y))[0, 1] ** 2))


def _ranks(values: Floats) -> Floats:
    """Equal values share their mean rank."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[codes], dtype=np.float64)
