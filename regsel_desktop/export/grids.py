"""A table as it fits on a page: formatted, cut if it is long, and in several pieces if it is wide."""

from collections.abc import Iterator
from dataclasses import dataclass

from regsel_desktop.results.formatting import is_numeric, row_text
from regsel_desktop.results.tables import Table

MOST_ROWS = 50
COEFFICIENT_ROWS = 400  # part of a model is of no use to a reader
LINE = 108  # characters across the page, with each column's padding
PADDING, WRAPS_AT, LONGEST_WORD = 2, 18, 34


@dataclass(frozen=True)
class Grid:
    """`shares` are the columns' parts of the page's width."""

    caption: str
    header: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    strong: list[bool]
    shares: list[float]
    note: str


def grids_of(table: Table, number: int) -> Iterator[Grid]:
    """A table with no rows gives one grid with none, for its caption and its note."""
    is_model = table.name in ("coefficients", "publication", "anova", "averaged") and "term" in table.fields[0].key
    shown = table.rows[: COEFFICIENT_ROWS if is_model else MOST_ROWS]
    cut = f"The first {len(shown):,} of {len(table.rows):,} rows are shown; the Excel report has all."
    note = " ".join(filter(None, [cut * (len(shown) < len(table.rows)), table.note])) or "None." * (not shown)
    texts = [row_text(row, table.fields) for row in shown]
    columns = [at for at in range(len(table.fields)) if not at or any(line[at] for line in texts)]
    least, most = {}, {}
    for at in columns:
        cells, field = [line[at] for line in texts], table.fields[at]
        word = min(max(map(len, " ".join([field.label, *cells]).split()), default=1), LONGEST_WORD)
        longest = max(map(len, cells), default=0)
        least[at] = max(word, min(longest, LONGEST_WORD if is_numeric(field.kind) else WRAPS_AT)) + PADDING
        most[at] = max(longest, len(field.label)) + PADDING

    pieces = [columns[:1]]
    for at in columns[1:]:
        if sum(least[each] for each in (*pieces[-1], at)) > LINE:
            pieces.append([] if table.facts else columns[:1])
        pieces[-1].append(at)
    for piece in pieces:
        spare, wanted = LINE - sum(least[at] for at in piece), sum(most[at] - least[at] for at in piece)
        widths = [least[at] + (most[at] - least[at]) * min(spare / max(wanted, 1), 1) for at in piece]
        page = min(LINE, sum(widths) * 1.5)
        yield Grid(
            f"Table {number}. {table.title}" + " (continued)" * (piece is not pieces[0]),
            [table.fields[at].label for at in piece],
            [[line[at] for at in piece] for line in texts],
            [is_numeric(table.fields[at].kind) for at in piece],
            [bool(row.get("strong")) for row in shown],
            [width / sum(widths) * page / LINE for width in widths],
            note if piece is pieces[-1] else "",
        )
