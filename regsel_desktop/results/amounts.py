"""Numbers written in their unit, for sentences, cells and axes."""

import math
from collections.abc import Sequence

from regsel_desktop.units import Unit

MINUS = "−"
# Currencies that are written after the number.
TRAILING_SYMBOLS = ("kr", "kr.", "zł", "Kč", "₫", "₽")
MAGNITUDES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))
MIN_ABBREVIATED = 10_000  # of the largest tick on an axis
MAX_PLAIN = 1e15
MIN_PLAIN = 1e-5


def amount(value: float, unit: Unit, digits: int = 3, signed: bool = False) -> str:
    """Rounded to `digits` significant digits, for a sentence: `$12,300`, `4.5%`, `+0.25`. A year keeps its digits."""
    if math.isnan(value):
        return ""
    size = abs(value) * 100 if unit.kind == "percent" else abs(value)
    if unit.kind == "year" and size >= 1000:
        text = f"{size:.0f}"
    else:
        text = _rounded(size, digits, has_cents=unit.kind == "currency")
    if size == 0:
        return with_symbol(text, unit)
    plus = "+" if signed else ""
    return (MINUS if value < 0 else plus) + with_symbol(text, unit)


def _rounded(size: float, digits: int, has_cents: bool) -> str:
    """Without spare zeros, except that a fraction of a currency has two places at least."""
    if math.isinf(size):
        return "∞"
    size = float(f"{size:.{digits}g}")
    if size == 0:
        return "0"
    if not MIN_PLAIN <= size < MAX_PLAIN:
        return f"{size:.{digits}g}"
    places = max(digits - 1 - math.floor(math.log10(size)), 0)
    whole, _, fraction = f"{size:,.{places}f}".partition(".")
    fraction = fraction.rstrip("0")
    if not fraction:
        return whole
    return f"{whole}.{fraction.ljust(2, '0') if has_cents else fraction}"


def with_symbol(digits: str, unit: Unit) -> str:
    """A number that is already written out, with its currency or percent sign. A minus stays in front."""
    if unit.kind == "percent":
        return f"{digits}%"
    if unit.kind == "year":
        return digits.replace(",", "")
    if unit.kind != "currency":
        return digits
    if unit.symbol in TRAILING_SYMBOLS:
        return f"{digits} {unit.symbol}"
    sign = "-" if digits.startswith("-") else ""
    gap = " " if unit.symbol[-1:].isalpha() else ""
    return f"{sign}{unit.symbol}{gap}{digits.removeprefix('-')}"


def exact_amount(value: float, unit: Unit) -> str:
    """A cell of the data in its unit, with every digit that it has."""
    if unit.kind == "percent":
        return with_symbol(f"{value * 100 + 0.0:.13g}", unit)
    if unit.kind != "currency" or not abs(value) < MAX_PLAIN:
        return f"{value + 0.0:.15g}"
    has_only_cents = value != round(value) and value == round(value, 2)
    return with_symbol(f"{value:,.2f}" if has_only_cents else f"{value + 0.0:,.15g}", unit)


def tick_amounts(ticks: Sequence[float], unit: Unit) -> list[str]:
    """The texts of an axis's round numbers, such as `$200k` and `$1.5M`. Ticks that are close keep their digits."""
    values = [tick * 100 if unit.kind == "percent" else tick for tick in ticks]
    sizes = [_tick_size(abs(value), has_cents=unit.kind == "currency") for value in values]
    if max(map(abs, values), default=0) >= MIN_ABBREVIATED and unit.kind != "year":
        short = [_abbreviated(abs(value)) for value in values]
        if max(map(len, short)) < max(map(len, sizes)):
            sizes = short
    return [(MINUS if value < 0 else "") + with_symbol(size, unit) for value, size in zip(values, sizes, strict=True)]


def _tick_size(size: float, has_cents: bool) -> str:
    return _rounded(size, 12, has_cents)


def _abbreviated(size: float) -> str:
    for magnitude, letter in MAGNITUDES:
        if magnitude <= size < MAX_PLAIN:
            return _tick_size(size / magnitude, has_cents=False) + letter
    return _tick_size(size, has_cents=False)
