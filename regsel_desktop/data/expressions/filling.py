"""`fill` for blanks and `lump` for rare levels. Both learn from the training rows alone."""

from dataclasses import dataclass, replace

import numpy as np

from regsel_desktop.arrays import Flags
from regsel_desktop.data.column import Column
from regsel_desktop.data.expressions.site import Site, Substitution, sample_of
from regsel_desktop.data.expressions.values import Basis, Value, as_column, as_number, numeric, on_levels
from regsel_desktop.messages import Refusal

BLANK = "(blank)"
OTHER = "Other"
USUAL_MIN_ROWS = 10


@dataclass(frozen=True)
class FilledNumbers:
    means: tuple[float, ...]  # one for each column
    has_marker: bool


@dataclass(frozen=True)
class FilledLevels:
    level: str  # that a blank becomes: BLANK, or the commonest where no training row is blank


@dataclass(frozen=True)
class Pooling:
    levels: tuple[str, ...]  # after pooling
    pooled: frozenset[str]  # the training rows' rare levels
    otherwise: str  # what any level but those kept becomes: OTHER, or the commonest where training has none


def fill(site: Site, x: Value) -> Value:
    if not site.columns:
        raise Refusal("a column is needed here, not a fixed value.")
    if isinstance(x, Basis):
        return _fill_numbers(site, x.value_columns)
    column = as_column(x)
    learned = site.memory.get(str(site.call))
    if isinstance(learned, FilledNumbers) and column.kind == "category":
        raise Refusal("the model has numbers here, but the new rows hold text.")
    is_factor = column.is_factor if learned is None else isinstance(learned, FilledLevels)
    return _fill_levels(site, column.as_category()) if is_factor else _fill_numbers(site, (column,))


def _blank_rows(site: Site, column: Column) -> Flags:
    """A value that is undefined although its cells are there, such as the log of a negative, is no blank."""
    lacks_a_cell: Flags = np.logical_or.reduce([site.data.columns[name].missing for name in site.columns])
    return column.missing & lacks_a_cell


def _fill_numbers(site: Site, columns: tuple[Column, ...]) -> Value:
    blank = _blank_rows(site, columns[0])

    def learn() -> FilledNumbers:
        means = tuple(float(sample_of(column.values, site.training).mean()) for column in columns)
        return FilledNumbers(means, has_marker=bool((blank & site.training).any()))

    learned = site.remember(learn)
    if blank.any():
        site.substitutions.append(Substitution(site.columns, blank, "blank", None, is_guess=not learned.has_marker))
    filled = tuple(
        replace(column, values=np.where(blank, mean, column.values))
        for column, mean in zip(columns, learned.means, strict=True)
    )
    if learned.has_marker:
        return Basis((*filled, numeric(blank)), has_marker=True)
    return Basis(filled) if len(filled) > 1 else filled[0]


def _fill_levels(site: Site, category: Column) -> Column:
    blank = _blank_rows(site, category)

    def learn() -> FilledLevels:
        counts = _training_counts(site, category)
        if BLANK in counts or (blank & site.training).any():
            return FilledLevels(BLANK)
        return FilledLevels(max(counts, key=counts.__getitem__))

    level = site.remember(learn).level
    if blank.any():
        site.substitutions.append(Substitution(site.columns, blank, "blank", level, is_guess=level != BLANK))
    levels = tuple(dict.fromkeys([*category.levels, level]))
    return replace(category, values=np.where(blank, levels.index(level), category.values), levels=levels)


def lump(site: Site, x: Value, min: Value | None = None) -> Value:
    if not site.columns:
        raise Refusal("a column is needed here, not a fixed value.")
    min_rows = USUAL_MIN_ROWS if min is None else as_number(min)
    if min_rows < 1 or min_rows % 1:
        raise Refusal("the fewest rows that a level may have must be a whole number, 1 or more.")
    if isinstance(x, Basis):
        raise Refusal("levels are needed here. To fill a numeric code too, write lump(fill(factor(x))).")
    category = as_column(x).as_category()
    pooling = site.remember(lambda: _learn_pooling(_training_counts(site, category), int(min_rows)))

    codes = on_levels(category, list(pooling.levels))
    is_replaced = np.isnan(codes) & ~category.missing
    is_new = is_replaced & np.isnan(on_levels(category, list(pooling.pooled)))
    if is_new.any():
        is_guess = pooling.otherwise != OTHER
        site.substitutions.append(Substitution(site.columns, is_new, "new level", pooling.otherwise, is_guess))
    codes = np.where(is_replaced, pooling.levels.index(pooling.otherwise), codes)
    return Column(codes, "category", pooling.levels, category.order_is_chosen, labels=category.labels)


def _training_counts(site: Site, category: Column) -> dict[str, int]:
    """The rows of each level that training has, in the levels' order."""
    counts = category.level_counts(site.training)
    if not counts.any():
        raise Refusal("no training row has a value.")
    return {level: count for level, count in zip(category.levels, counts.tolist(), strict=True) if count}


def _learn_pooling(counts: dict[str, int], min_rows: int) -> Pooling:
    """The rare levels join a level that is called Other already."""
    levels = [level for level, count in counts.items() if count >= min_rows]
    pooled = frozenset(counts).difference(levels)
    if pooled and OTHER not in levels:
        levels.append(OTHER)
    if pooled and len(levels) == 1:
        raise Refusal(f"pooling the levels with fewer than {min_rows:,} rows would leave only one level.")
    otherwise = OTHER if OTHER in levels else max(counts, key=counts.__getitem__)
    return Pooling(tuple(levels), pooled, otherwise)
