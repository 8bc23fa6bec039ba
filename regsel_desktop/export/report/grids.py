"""A table as it fits on a page: formatted, cut if it is long, and in several pieces if it is wide."""

from collections.abc import Iterator
from dataclasses import dataclass

from regsel_desktop.messages import counted
from regsel_desktop.results.formatting import is_numeric, row_text
from regsel_desktop.results.tables import Table

LINE = 102  # the width of the page, in digits of a table's type
PADDING, WRAPS_AT, LONGEST_WORD = 2, 17, 28
LETTER_WIDTHS = dict.fromkeys(" .,:()-ijlt", 0.6) | dict.fromkeys("mwMW%", 1.7)


@dataclass(frozen=True)
class PrintedTable:
    """`shares` are the columns' parts of the page's width."""

    caption: str
    header: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    strong: list[bool]
    shares: list[float]
    note: str


def _width(text: str) -> float:
    """In digits, roughly, and generously enough for bold type."""
    return sum(
        LETTER_WIDTHS.get(char, 1.8 if char > "\u2e7f" else 1.3 if char.isupper() else 1.05) for char in text[:300]
    )


def grids_of(table: Table, number: int) -> Iterator[PrintedTable]:
    """A table with no rows gives one grid with none, for its caption and its note."""
    shown = table.rows[: table.print_limit]
    cut = f"The first {len(shown):,} of {len(table.rows):,} rows are shown; the Excel report has all."
    note = " ".join(filter(None, [cut * (len(shown) < len(table.rows)), table.note])) or "None." * (not shown)
    texts = [row_text(row, table.fields) for row in shown]
    columns = [at for at in range(len(table.fields)) if not at or any(line[at] for line in texts)]
    least, most = {}, {}
    for at in columns:
        cells, field = [line[at] for line in texts], table.fields[at]
        word = min(max(map(_width, " ".join([field.label, *cells]).split()), default=1), LONGEST_WORD)
        longest, padding = max(map(_width, cells), default=0), PADDING + (not is_numeric(field.kind))
        least[at] = max(word, min(longest, LONGEST_WORD if is_numeric(field.kind) else WRAPS_AT)) + padding
        most[at] = max(longest, _width(field.label), 1) + padding

    every = len(columns)
    while table.fields[columns[-1]].is_input and sum(least[at] for at in columns) > LINE:
        columns.pop()  # the inputs of a prediction, which are not worth further pages
    note += f" The Excel report has {counted(every - len(columns), 'more input column')}." * (len(columns) < every)
    pieces = [columns[:1]]
    for at in columns[1:]:
        if sum(least[each] for each in (*pieces[-1], at)) > LINE:
            pieces.append([] if table.facts else columns[:1])
        pieces[-1].append(at)
    for piece in pieces:
        spare, wanted = LINE - sum(least[at] for at in piece), sum(most[at] - least[at] for at in piece)
        widths = [least[at] + (most[at] - least[at]) * min(spare / max(wanted, 1), 1) for at in piece]
        page = min(LINE, sum(widths) * 1.5)
        yield PrintedTable(
            f"Table {number}. {table.title}" + " (continued)" * (piece is not pieces[0]),
            [table.fields[at].label for at in piece],
            [[line[at] for at in piece] for line in texts],
            [is_numeric(table.fields[at].kind) for at in piece],
            [bool(row.get("strong")) for row in shown],
            [width / sum(widths) * page / LINE for width in widths],
            note.strip() if piece is pieces[-1] else "",
        )
