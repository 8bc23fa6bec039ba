"""How values are written for people. Files and tooltips keep full precision."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import cast

from regsel_desktop.results.amounts import exact_amount, with_symbol
from regsel_desktop.results.tables import Cell, Field, Kind, Row
from regsel_desktop.units import PLAIN, Unit, UnitKind

EQUATION_DIGITS = 7  # the fewest; terms that cancel need more
SMALLEST_IN_DECIMALS = 1e-8  # so that a column of small slopes is written in one way
INDENT = "\u00a0" * 3  # spaces that no format drops
NO_TERMS = "(no terms)"


def is_undefined(cell: Cell) -> bool:
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def is_numeric(kind: Kind) -> bool:
    return kind not in ("text", "terms", "flag")


def number(value: float, digits: int = 4) -> str:
    """At least `digits` significant digits, and never fewer than the whole part has."""
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    size = abs(float(f"{value:.{digits}g}"))
    if size == 0:
        return "0"
    if not SMALLEST_IN_DECIMALS <= size < 1e12:
        return f"{value:.{digits - 1}e}"
    return f"{value:,.{max(digits - 1 - math.floor(math.log10(size)), 0)}f}"


def share(value: float) -> str:
    """A value from 0 to 1, to three places."""
    return "< 0.001" if 0 < value < 0.001 else f"{value:z.3f}"


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def p_phrase(value: float) -> str:
    """Such as `p = 0.031` or `p < 0.001`."""
    return f"p {p_value(value)}" if value < 0.001 else f"p = {p_value(value)}"


def percent(value: float) -> str:
    """0.95 as 95%."""
    return f"{value * 100:.10g}%"


def count(value: float) -> str:
    return f"{Decimal(value):.2e}" if value >= 1e15 else f"{value:,.0f}"  # a count of models can be beyond any float


def duration(seconds: float) -> str:
    """A rough time, such as `about 3 min`."""
    if seconds < 1:
        return "under a second"
    return f"about {seconds:.0f} s" if seconds < 90 else f"about {seconds / 60:.0f} min"


def cell_text(cell: Cell, kind: Kind) -> str:
    """A cell as a table shows it; empty if it is undefined."""
    if cell is None or is_undefined(cell):
        return ""
    if isinstance(cell, list):
        return " + ".join(cell) or NO_TERMS
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, str):
        return cell
    if kind == "score" and math.isfinite(cell):
        return f"{cell:z,.2f}"
    if kind == "given":
        return f"{cell:.15g}"
    if kind == "count":
        return count(cell)
    if kind == "share":
        return share(cell)
    return p_value(cell) if kind == "p" else number(cell)


def labelled_cell(cell: Cell, field: Field) -> Cell:
    """The cell with labels in place of R's names."""
    if isinstance(cell, list):
        return [field.labels.get(name, name) for name in cell]
    return field.labels.get(cell, cell) if isinstance(cell, str) else cell


def labelled_cells(row: Row, fields: Sequence[Field]) -> list[Cell]:
    """A row's values for a spreadsheet: numbers with every digit, and labels for names. A date stays whole."""
    return [row.get(field.key) if field.is_date else labelled_cell(row.get(field.key), field) for field in fields]


def field_text(cell: Cell, field: Field) -> str:
    """A cell as its column shows it: by its label, or in its unit."""
    if cell is None:
        return ""
    unit = field.unit
    if unit.kind == PLAIN.kind or not isinstance(cell, int | float) or not math.isfinite(cell):
        return cell_text(labelled_cell(cell, field), field.kind)
    if field.kind == "given":
        return exact_amount(cell, unit)
    if field.kind == "share" and unit.kind == "percent":
        return "< 0.1%" if 0 < cell < 0.001 else f"{cell:z.1%}"
    return number_in(cell, unit)


def number_in(value: float, unit: Unit) -> str:
    """As `number`, in a unit: `$1,234`, `$12.50`, `4.50%` or `1987`."""
    if unit.kind == "percent":
        return with_symbol(number(value * 100, 3), unit)
    if unit.kind == "currency" and 1 <= abs(value) < 1000:
        return with_symbol(f"{value:,.2f}", unit)
    return with_symbol(number(value), unit)


def full_text(cell: Cell) -> str:
    """With every digit, for copying."""
    if isinstance(cell, float) and not math.isnan(cell):
        return repr(float(cell))
    return str(cell) if type(cell) is int else cell_text(cell, "text")


def linear_sum(parts: Iterable[tuple[float, str]], terse: bool = False, digits: int = EQUATION_DIGITS) -> str:
    """Such as `2.5 − 0.3 × x`. An empty name is the constant. `terse` drops spare zeros and factors of one."""
    text = ""
    for factor, name in parts:
        size = f"{abs(factor):.6g}" if terse else number(abs(factor), digits)
        product = name if terse and size == "1" and name else " × ".join(filter(None, [size, name]))
        if text:
            text += f" − {product}" if factor < 0 else f" + {product}"
        else:
            text = f"−{product}" if factor < 0 else product
    return text or "0"


def row_text(row: Row, fields: Sequence[Field]) -> list[str]:
    """A row's reason for being blank stands in its first undefined cell."""
    if isinstance(parts := row.get("unit"), list):
        unit = Unit(cast(UnitKind, parts[0]), parts[1])
        fields = [replace(field, unit=unit) if field.kind == "number" else field for field in fields]
    texts = [field_text(row.get(field.key), field) for field in fields]
    if "caption" in row:
        texts[0] = INDENT + str(row["caption"])
    if "blank" in row and "" in texts:
        texts[texts.index("")] = str(row["blank"])
    return texts
