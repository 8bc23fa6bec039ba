"""Values that a user types or converts after import."""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np

from regsel_desktop.data.column import Column, Kind
from regsel_desktop.messages import Refusal

EXAMPLES = {"number": "a number, such as 1234.5", "date": "a date, such as 2024-01-31", "logical": "TRUE or FALSE"}


def read_cell(text: str, kind: Kind) -> float:
    """Empty text is missing. Only the grid's own spelling is accepted, since 1,234 or 01/02 could be misread."""
    value = _value(text.strip(), kind)
    if text.strip() and math.isnan(value):
        raise Refusal(f'"{text}" is not {EXAMPLES[kind]}.')
    return value


def _value(text: str, kind: Kind) -> float:
    try:
        if kind == "number" and re.fullmatch(r"-?[\d.]+ ?%", text):
            return float(f"{text[:-1].strip()}e-2")
        if kind == "number" and "_" not in text and math.isfinite(float(text)):
            return float(text)
        if kind == "date" and re.match(r"\d{4}-\d\d-\d\d", text):
            return float(np.datetime64(text, "s").astype(np.int64)) / 86400
    except ValueError:
        pass
    if kind == "logical":
        return {"FALSE": 0.0, "TRUE": 1.0}.get(text.upper(), math.nan)
    return math.nan


def as_kind(column: Column, kind: Kind) -> Column:
    """A level that cannot be read as that kind becomes missing."""
    if kind == "category":
        return column.as_category()
    if kind == "date" and column.kind not in ("date", "category"):
        raise Refusal("A number does not say which date it is. Set the column's type in the import options.")
    if column.kind != "category":
        return Column(column.values, kind, unit=column.unit)
    values = np.array([*(_value(level, kind) for level in column.levels), np.nan])
    if np.isnan(values).all():
        raise Refusal(f"None of its levels is {EXAMPLES[kind]}.")
    return Column(values[column.codes], kind)


def with_levels(column: Column, first: Sequence[str] = (), renamed: Mapping[str, str] | None = None) -> Column:
    """Rename levels, merging those that get one name, and move some to the front."""
    names = [(renamed or {}).get(level, level) for level in column.levels]
    present = set(names)
    leading = [name for name in first if name in present]
    place = {name: index for index, name in enumerate(dict.fromkeys(leading + names))}
    values = np.array([*(place[name] for name in names), np.nan])[column.codes]
    return Column(values, "category", tuple(place), column.order_is_chosen, labels=column.labels)
