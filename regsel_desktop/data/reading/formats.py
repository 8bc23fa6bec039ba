"""The units of columns: from a workbook's number formats, which calamine does not give, and from their looks."""

import re
from collections import Counter, defaultdict
from xml.etree import ElementTree

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.data.reading.spelling import CURRENCY
from regsel_desktop.units import PERCENT, PLAIN, Unit, currency

# Excel's own formats, which a file gives only by number.
BUILT_IN_FORMATS = dict.fromkeys(("5", "6", "7", "8", "42", "44"), "$0") | dict.fromkeys(("9", "10"), "0%")
LIKELY_YEARS = (1800, 2100)
NAMED_YEARS = (1000, 2999)  # in a column whose name speaks of years
_YEAR_WORD = re.compile(r"year|(?<![a-z])yr|jahr|année|año", re.IGNORECASE)
_NUMBER_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,9})"((?: (?:s="\d+"|t="n"))*)>')
_STYLE = re.compile(rb's="(\d+)"')
_LOCALE_CURRENCY = re.compile(r"\[\$([^\]-]+)")  # as in [$€-407]
_NOT_SHOWN = re.compile(r"\[[^\]]*\]|[_*].")  # colours, conditions, locales and padding
_LITERAL = re.compile(r'"[^"]*"|\\.')


def unit_of_sign(sign: str) -> Unit:
    return PERCENT if sign == "%" else currency(sign)


def unit_of_format(code: str) -> Unit:
    """Of an Excel number format. A percent sign in quotes does not scale the number, and so makes no percentage."""
    code = code.partition(";")[0]
    if symbol := _LOCALE_CURRENCY.search(code):
        return currency(symbol[1].strip())
    code = _NOT_SHOWN.sub("", code)
    if "%" in _LITERAL.sub("", code):
        return PERCENT
    words = re.sub(r'["\\#0?,.()\s]', "", code)
    return currency(words) if CURRENCY.fullmatch(words) else PLAIN


def units_of_styles(styles: bytes) -> list[Unit]:
    """The unit of each cell style in a workbook's styles.xml."""
    root = ElementTree.fromstring(styles)
    custom = {each.get("numFmtId", ""): each.get("formatCode", "") for each in root.iterfind("{*}numFmts/{*}numFmt")}
    units = {number: unit_of_format(code) for number, code in (BUILT_IN_FORMATS | custom).items()}
    return [units.get(style.get("numFmtId", ""), PLAIN) for style in root.iterfind("{*}cellXfs/{*}xf")]


def units_of_columns(sheet: bytes, styles: list[Unit], first_row: int) -> dict[str, Unit]:
    """By a column's letters, the unit that most of its numbers have in this piece of a sheet's XML."""
    votes: defaultdict[bytes, Counter[Unit]] = defaultdict(Counter)
    for letters, row, attributes in _NUMBER_CELL.findall(sheet):
        if int(row) >= first_row:
            found = _STYLE.search(attributes)
            style = int(found[1]) if found else 0
            unit = styles[style] if style < len(styles) else PLAIN
            votes[letters][unit] += 1
    units = {}
    for letters, counts in votes.items():
        commonest, _ = counts.most_common(1)[0]
        if commonest != PLAIN:
            units[letters.decode()] = commonest
    return units


def are_years(name: str, values: Floats) -> bool:
    first, last = NAMED_YEARS if _YEAR_WORD.search(name) else LIKELY_YEARS
    if values[0] < first or values[0] > last:  # most columns end here
        return False
    present = values[~np.isnan(values)]
    is_year = (present >= first) & (present <= last) & (present % 1 == 0)
    return len(present) > 0 and bool(is_year.all())
