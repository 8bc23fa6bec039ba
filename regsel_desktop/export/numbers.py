"""Which cells a spreadsheet gets as numbers."""

import math

from regsel_desktop.results.tables import Cell


def is_finite_number(value: Cell) -> bool:
    """A spreadsheet has no infinity, and TRUE and FALSE go to it as words."""
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
