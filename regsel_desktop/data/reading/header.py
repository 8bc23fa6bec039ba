"""Where the table starts and how it writes decimals, judged from the first rows."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from regsel_desktop.data.reading.cells import Body
from regsel_desktop.data.reading.descriptions import descriptions, row_of_names
from regsel_desktop.data.reading.headings import lowest_heading_row, read_heading
from regsel_desktop.data.reading.options import Decimal, ImportOptions, info, options_refusal, warning
from regsel_desktop.data.reading.rows import Row, describe_rows, is_unique, measured_columns
from regsel_desktop.data.reading.spelling import is_period, read_duration, read_number
from regsel_desktop.messages import Notice, counted, was_or_were


@dataclass(frozen=True)
class Layout:
    header: Row | None  # the lowest row of the heading
    names: list[str]  # of each column; empty where it has none
    start: int  # the number of the first row of data
    measured: set[int]  # the columns that hold more values than words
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


def find_layout(head: list[Row], options: ImportOptions) -> Layout:
    """The header, the first row of data and the decimal mark, where the options do not give them."""
    measured = measured_columns(head)
    widths = sorted(len(row.filled) for row in head)
    usual_width = widths[len(head) * 3 // 4]
    wide = [row for row in head if 2 * len(row.filled) > usual_width]  # the others may be titles or notes
    if options.header_row is not None:
        header = _given_header(head, options.header_row)
    elif header := _find_header(head, wide, measured):
        header = lowest_heading_row(row_of_names(header, head, measured), head, measured)

    notices = []
    names: list[str] = []
    top = wide[0].number
    start = head[0].number if options.all_rows else top
    if header:
        names, top = read_heading(header, head)
        start = header.number + 1
        if top < header.number:
            notices.append(_heading_notice(top, header, is_guessed=options.header_row is None))
    if options.header_row is None:
        notices += _header_notices(header, [row for row in head if row.number < top], wide)

    below = [row for row in head if row.number >= start]
    if header and not options.all_rows and (described := descriptions(below, measured)):
        start = described[-1].number + 1
        below = below[len(described) :]
        notices.append(_descriptions_notice(described))
    decimal, is_certain = _decimal_mark(below, measured, options)
    return Layout(header, names, start, measured, decimal, is_certain, notices)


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
        widest = max(len(row.filled) for row in wide)
        return next(row for row in wide if _name_count(row) >= 0.75 * widest or len(row.filled) == widest)

    if block := _rows_just_above(first, head, wide):
        best = max(block, key=lambda row: (bool(row.words & measured), _name_count(row)))
        if best.words & measured:
            return best
        is_narrow = len(best.filled) < len(first.filled) - 1
        is_apart = best.number < first.number - 1
        if (is_narrow or is_apart) and _are_labels(first, head, measured):
            return first
        return best
    if first.words & measured or _are_labels(first, head, measured):
        return first

    # A header may leave many columns unnamed, but a title has only its first cell.
    above = [row for row in head if row.number < first.number]
    if not above:
        return None
    nearest = above[-1]
    if nearest.filled[-1] > first.filled[0] and nearest.words & measured:
        return nearest
    return None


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
    top = head[: min(20, len(head) // 2 + 1)]
    for place, (previous, row) in enumerate(pairwise(top), 1):
        if len(previous.filled) > 2:
            break
        is_broad = len(row.filled) > 2
        may_be_the_header = previous.filled[0] == 0 or measured - {0} <= previous.words
        if place == 1 and is_broad and may_be_the_header:
            break
        follows_a_gap = row.number > previous.number + 1
        is_set_apart = is_broad or (follows_a_gap and len(row.filled) == 2)
        names_the_measured = bool(measured) and measured <= row.words
        if is_set_apart and names_the_measured and row in wide and is_unique(row, row.words, head[place + 1 :]):
            return wide[wide.index(row) :]
    return wide


def _name_count(row: Row) -> int:
    """An empty corner counts as a name, because R and pandas write one above their row names."""
    if row.is_remark:
        return 0
    names = [row.text(index) for index in row.filled]
    count = len(set(names))
    has_empty_corner = row.filled[0] == 1 and len(names) == row.filled[-1]
    return count + 1 if has_empty_corner else count


def _are_labels(row: Row, head: list[Row], measured: set[int]) -> bool:
    """Whether the values in a row name its columns: years or dates above other things, or 400, 410, 420."""
    below = [other for other in head if other.number > row.number]

    def is_time_above_other_things(index: int) -> bool:
        if not _is_time(row.text(index)):
            return False
        times_below = sum(_is_time(other.text(index)) for other in below)
        return times_below < len(below) / 2

    if all(is_time_above_other_things(index) for index in row.values):
        return True
    if not (_is_series(row) and measured <= row.values):
        return False
    return not any(_is_series(other) for other in below[:5])


def _is_time(text: str) -> bool:
    """Whether it is a year, a date or a time of day."""
    return is_period(text) or read_duration(text) is not None


def _is_series(row: Row) -> bool:
    """Whether its values rise or fall in equal steps."""
    values = [read_number(row.text(index)).with_point for index in sorted(row.values)]
    steps = {round(after - before, 9) for before, after in pairwise(values)}
    return len(values) >= 3 and len(steps) == 1 and steps != {0}


def _heading_notice(top: int, header: Row, is_guessed: bool) -> Notice:
    notice = warning if is_guessed else info
    return notice(
        "heading_rows",
        f"The heading takes rows {top} to {header.number}, and the names were put together from them. Check the "
        "names, and set the header row if they are wrong.",
    )


def _descriptions_notice(rows: Sequence[Row]) -> Notice:
    return warning(
        "units_row",
        f"Beneath the header, {describe_rows(rows, len(rows))} {was_or_were(len(rows))} left out as units or other "
        "descriptions of the columns. The option to keep all rows brings them in.",
    )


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
        what = "header" if header else "first row"
        top = header or wide[0]
        message = (
            f"The {what} is row {top.number}. Left out as titles above it: {counted(len(above), 'row')}, "
            f"from {above[0].describe()}."
        )
        notices.append(notice("rows_above", message))
    return notices


def _decimal_mark(rows: list[Row], measured: set[int], options: ImportOptions) -> tuple[Decimal, bool]:
    """The mark that most columns show, and whether it is sure enough to settle a number such as 1.234."""
    if options.decimal:
        return options.decimal, True
    votes: Counter[Decimal] = Counter()
    for index in measured:
        shown = [row.marks.get(index) for row in rows]
        points = shown.count(".")
        commas = shown.count(",")
        if points and points >= commas:
            votes["."] += 1
        if commas and commas >= points:
            votes[","] += 1
    if not votes:
        # Semicolons separate the cells where the comma is the decimal mark.
        has_commas = any("," in row.text(index) for row in rows for index in row.values & measured)
        if has_commas and options.separator == ";":
            return ",", False
        return ".", False
    mark: Decimal = "," if votes[","] > votes["."] else "."
    is_certain = len(votes) == 1 and mark != options.separator
    return mark, is_certain
