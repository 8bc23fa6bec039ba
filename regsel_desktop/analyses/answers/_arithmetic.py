"""Columns that a spreadsheet worked out from the response, such as a total or a percentage."""

from collections.abc import Sequence

import numpy as np

from regsel_desktop.analyses.answers._target import Target
from regsel_desktop.arrays import Floats
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.sizes import is_in_range

MIN_ROWS = 20
MAX_ROWS = 1000
MAX_BLANK_SHARE = 0.1
MAX_PARTS = 4  # of a total, besides the response
ROUNDING = 0.001  # what an identity may leave over, as a share of the response's variance


def worked_out(data: Dataset, target: Target, names: Sequence[str]) -> dict[str, list[str]]:
    """Each such column among these, with the others that went into it. Together they give the response away."""
    if target.event:
        return {}
    names, y, x = _sample(data, target, names)
    found = _totals(names, y, x)
    if not (y > 0).sum() >= MIN_ROWS:
        return found
    x = x[y > 0]
    is_positive = (x > 0).all(axis=0)
    positive = [names[place] for place in np.flatnonzero(is_positive)]
    log_y = np.log(y[y > 0])
    log_x = np.log(x[:, is_positive])
    return _ratios(positive, log_y, log_x) | _totals(positive, log_y, log_x) | found


def _sample(data: Dataset, target: Target, names: Sequence[str]) -> tuple[list[str], Floats, Floats]:
    """The columns of numbers that are seldom blank, and the response and those columns on some complete rows."""
    spread = slice(None, None, len(target.rows) // MAX_ROWS + 1)
    columns = {name: data.columns[name].take(target.rows[spread]) for name in names}
    y = target.values[spread]
    usable = [
        name
        for name, column in columns.items()
        if column.kind == "number" and column.missing.mean() <= MAX_BLANK_SHARE and is_in_range(column)
    ]
    x = np.array([columns[name].values for name in usable]).reshape(len(usable), len(y)).T
    is_complete = np.isfinite(x).all(axis=1)
    return usable, y[is_complete], x[is_complete]


def _can_tell(y: Floats, x: Floats) -> bool:
    return len(y) >= MIN_ROWS and x.shape[1] > 1 and bool(np.ptp(y))


def _totals(names: list[str], y: Floats, x: Floats) -> dict[str, list[str]]:
    """Those that are the response plus other columns. Parts are taken off one by one, the best first."""
    if not _can_tell(y, x):
        return {}
    covariance = np.cov(np.column_stack([x, y]), rowvar=False)
    variances = np.diag(covariance)[:-1]
    found = {}
    for total, name in enumerate(names):
        with_rest = covariance[total] - covariance[-1]
        left = with_rest[total] - with_rest[-1]
        parts: list[int] = []
        while left > ROUNDING * covariance[-1, -1] and len(parts) < MAX_PARTS:
            after = left - 2 * with_rest[:-1] + variances
            after[[total, *parts]] = np.inf
            parts.append(int(after.argmin()))
            left = after[parts[-1]]
            with_rest = with_rest - covariance[parts[-1]]
        if parts and left <= ROUNDING * covariance[-1, -1]:
            found[name] = [names[part] for part in parts]
    return found


def _ratios(names: list[str], log_y: Floats, log_x: Floats) -> dict[str, list[str]]:
    """Where the response is one column times another, either could be the ratio. It is usually added last."""
    if not _can_tell(log_y, log_x):
        return {}
    covariance = np.cov(np.column_stack([log_x, log_y]), rowvar=False)
    variance = covariance[-1, -1]
    alone = np.diag(covariance)[:-1] - 2 * covariance[-1, :-1]
    left = variance + alone[:, None] + alone + 2 * covariance[:-1, :-1]
    is_needed = variance + alone > ROUNDING * variance  # the other column alone does not restate the response
    is_exact = (left <= ROUNDING * variance) & is_needed & is_needed[:, None]
    return {names[later]: [names[earlier]] for later, earlier in np.argwhere(np.tril(is_exact, -1))}
