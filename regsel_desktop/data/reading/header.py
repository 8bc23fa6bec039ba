"""Where the table starts and how it writes decimals, judged from the first rows."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import isnan

from regsel_desktop.data.reading.cells import Body, Cell, cell_text
from regsel_desktop.data.reading.options import Decimal, ImportOptions, excerpt, info, options_refusal, warning
from regsel_desktop.data.reading.spelling import is_missing_code, read_date, read_number
from regsel_desktop.messages import Notice, counted

_UNIT = re.compile(r"\(.*\)|\[.*\]|[%$€£]|[kmcµ]?[gml]|°[CF]|units?|years|days", re.IGNORECASE)


class Row:
    """A row among the first, sorted into values (numbers and dates) and words."""

    def __init__(self, number: int, cells: Sequence[Cell]) -> None:
        self.number = number
        self.cells = cells
        self.filled = [index for index, cell in enumerate(cells) if cell != ""]
        self.values: set[int] = set()
        self.words: set[int] = set()
        self.marks: dict[int, Decimal] = {}  # where a number can be read with only one decimal mark
        for index in self.filled:
            cell = cells[index]
            point, comma, _ = read_number(cell) if isinstance(cell, str) else (cell, cell, "")
            if isnan(point) != isnan(comma):
                self.marks[index] = "," if isnan(point) else "."
            if not (isnan(point) and isnan(comma) and all(map(isnan, read_date(str(cell))))):
                self.values.add(index)
            elif not is_missing_code(str(cell)):
                self.words.add(index)

    def text(self, index: int) -> str:
        return cell_text(self.cells[index]) if index < len(self.cells) else ""

    def describe(self) -> str:
        """The row's number and first cell, for a message."""
        return f"row {self.number} ({excerpt(self.text(self.filled[0]))})"


@dataclass(frozen=True)
class Layout:
    header: Row | None
    start: int  # the number of the first row of data
    decimal: Decimal
    decimal_is_certain: bool
    notices: list[Notice]


@dataclass(frozen=True)
class Sheet:
    """An opened table. `head` holds its first rows that are not empty."""

    head: list[Row]
    decided: ImportOptions
    read_body: Callable[[Layout], Body]
    sheets: tuple[str, ...] = ()
    notices: list[Notice] = field(default_factory=list)


def head_length(width: int) -> int:
    """How many rows to judge a table by; fewer if it is very wide."""
    return max(20, min(200, 100_000 // max(1, width)))


def measured_columns(rows: Sequence[Row]) -> set[int]:
    """The columns that hold more values than words."""
    values = Counter(index for row in rows for index in row.values)
    words = Counter(index for row in rows for index in row.words)
    return {index for index, count in values.items() if count >= words[index]}


def find_layout(head: list[Row], options: ImportOptions) -> Layout:
    """The header, the first row of data and the decimal mark, where the options do not give them."""
    measured = measured_columns(head)
    usual_width = sorted(len(row.filled) for row in head)[len(head) * 3 // 4]
    wide = [row for row in head if 2 * len(row.filled) > usual_width]  # the others may be titles or notes
    notices = []
    if options.header_row is None:
        header = _find_header(head, wide, measured)
        top = header or wide[0]
        notices += _header_notices(header, [row for row in head if row.number < top.number], wide)
    else:
        header = _given_header(head, options.header_row)
    if header:
        start = header.number + 1
    elif options.all_rows:
        start = head[0].number
    else:
        start = wide[0].number
    below = [row for row in head if row.number >= start]
    while header and len(below) > 1 and not options.all_rows and _is_second_header(below[0], below[1:], measured):
        row = below.pop(0)
        start = row.number + 1
        notices.append(
            warning(
                "units_row",
                f"Beneath the header, {row.describe()} has no number where the columns hold numbers. It was taken for "
                "units or a second heading and left out. If it holds the names, make it the header row.",
            )
        )
    decimal, is_certain = _decimal_mark(below, measured, options)
    return Layout(header, start, decimal, is_certain, notices)


def _given_header(head: list[Row], number: int) -> Row | None:
    """The row that the user names; 0 means that there is no header."""
    if number == 0:
        return None
    for row in head:
        if row.number == number:
            return row
    raise options_refusal(f"The header row cannot be row {number}: it is empty, or beyond row {head[-1].number}.")


def _find_header(head: list[Row], wide: list[Row], measured: set[int]) -> Row | None:
    """The row of names, or None if the table begins with data."""
    wide = _without_details(head, wide, measured)
    first = next((row for row in wide if len(row.values & measured) > len(row.words & measured)), None)
    if first is None:  # words alone
        most = max(len(row.filled) for row in wide)
        return next(row for row in wide if _name_count(row) >= 0.75 * most or len(row.filled) == most)
    block = _rows_just_above(first, head, wide)
    if block:
        best = max(block, key=lambda row: (bool(row.words & measured), _name_count(row)))
        outdone = len(best.filled) < len(first.filled) - 1 or best.number < first.number - 1
        return first if outdone and not best.words & measured and _are_labels(first, head, measured) else best
    if first.words & measured or _are_labels(first, head, measured):
        return first
    # A header may leave many columns unnamed, but a title has only its first cell.
    above = [row for row in head if row.number < first.number]
    return above[-1] if above and (above[-1].filled[-1] > first.filled[0] and above[-1].words & measured) else None


def _rows_just_above(first: Row, head: list[Row], wide: list[Row]) -> list[Row]:
    """The wide rows nearest above the first values, up to an empty row. One of them is likely the header."""
    numbers = {row.number for row in head}
    block: list[Row] = []
    for row in reversed(wide[: wide.index(first)]):
        if block and not numbers.issuperset(range(row.number, block[0].number)):
            break
        block.insert(0, row)
    return block


def _without_details(head: list[Row], wide: list[Row], measured: set[int]) -> list[Row]:
    """Above a narrow table, a detail such as `Year, 2024` is as wide as a row of data."""
    for place, (previous, row) in enumerate(pairwise(head[: min(20, len(head) // 2 + 1)]), 1):
        if len(previous.filled) > 2 or (place == 1 and len(row.filled) > 2 and not previous.filled[0]):
            break
        set_apart = len(row.filled) > 2 or (row.number > previous.number + 1 and len(row.filled) == 2)
        if set_apart and measured and measured <= row.words and row in wide and _is_unique(row, head[place + 1 :]):
            return wide[wide.index(row) :]
    return wide


def _is_unique(row: Row, below: Sequence[Row]) -> bool:
    """Levels come again further down their column; names and units do not, unless the whole header does."""
    others = [other for other in below if other.cells != row.cells]
    return not any(other.text(index) == row.cells[index] for index in row.words for other in others)


def _name_count(row: Row) -> int:
    """An empty corner counts as a name, because R and pandas write one above their row names."""
    names = [row.text(index) for index in row.filled]
    if names[0].startswith("# ") or (names[0].endswith(":") and len(names) <= 2):
        return 0
    has_empty_corner = row.filled[0] == 1 and len(names) == row.filled[-1]
    return len(set(names)) + 1 if has_empty_corner else len(set(names))


def _are_labels(row: Row, head: list[Row], measured: set[int]) -> bool:
    """Whether the values in a row name its columns: years or dates above other things, or 400, 410, 420."""
    below = [other for other in head if other.number > row.number]

    def is_time(other: Row, index: int) -> bool:
        text = other.text(index)
        return bool(re.fullmatch(r"(19|20)\d\d", text)) or not all(map(isnan, read_date(text)))

    def is_series(other: Row) -> bool:
        values = [read_number(other.text(index))[0] for index in sorted(other.values)]
        steps = {round(after - before, 9) for before, after in pairwise(values)}
        return len(values) >= 3 and len(steps) == 1 and steps != {0}

    if all(is_time(row, index) and 2 * sum(is_time(it, index) for it in below) < len(below) for index in row.values):
        return True
    return is_series(row) and measured <= row.values and not any(map(is_series, below[:5]))


def _is_second_header(row: Row, below: list[Row], measured: set[int]) -> bool:
    """Whether a row beneath the header holds units or more names, and no data."""
    if {row.text(index) for index in row.filled} == {"-"}:  # the unit of a pure number
        return True
    words = [row.text(index) for index in row.words & measured]
    if row.values & measured or not words:
        return False
    return (len(set(words)) > 1 or all(map(_UNIT.fullmatch, words))) and _is_unique(row, below)


def _header_notices(header: Row | None, above: list[Row], wide: list[Row]) -> list[Notice]:
    above = [row for row in above if not row.text(0).startswith("sep=")]
    notices = []
    if header is None:
        notices.append(
            warning(
                "no_header",
                f"No header was found: {wide[0].describe()} looks like data, so the columns are named by their "
                "letters. If it holds the names, make it the header row.",
            )
        )
    if above:
        notice = warning if any(row in wide for row in above) else info
        notices.append(
            notice(
                "rows_above",
                f"The {'header' if header else 'first row'} is row {(header or wide[0]).number}. Left out as titles "
                f"above it: {counted(len(above), 'row')}, from {above[0].describe()}.",
            )
        )
    return notices


def _decimal_mark(rows: list[Row], measured: set[int], options: ImportOptions) -> tuple[Decimal, bool]:
    """The mark that most columns show, and whether it is sure enough to settle a number such as 1.234."""
    if options.decimal:
        return options.decimal, True
    shown = Counter((index, mark) for row in rows for index, mark in row.marks.items() if index in measured)
    votes: Counter[Decimal] = Counter()
    for index, seen in shown:
        if shown[index, seen] >= max(shown[index, "."], shown[index, ","]):
            votes[seen] += 1
    if not votes:
        # Semicolons separate the cells where the comma is the decimal mark.
        has_commas = any("," in row.text(index) for row in rows for index in row.values & measured)
        return "," if has_commas and options.separator == ";" else ".", False
    mark: Decimal = "," if votes[","] > votes["."] else "."
    return mark, len(votes) == 1 and mark != options.separator
