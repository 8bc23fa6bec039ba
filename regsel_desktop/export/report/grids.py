"""A table as it fits on a page: formatted, cut if it is long, and in several pieces if it is wide."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from regsel_desktop.messages import counted
from regsel_desktop.results.formatting import field_text, is_numeric, row_text
from regsel_desktop.results.tables import Field, Row, Table

# Widths are in digits of a table's type.
PAGE_WIDTH = 102
PADDING = 2
WRAPS_AT = 17  # a longer cell of text may take several lines
MAX_WORD_WIDTH = 28
MAX_TERMS_PRINTED = 10  # in one cell
MAX_LETTERS_MEASURED = 300
LETTER_WIDTHS = dict.fromkeys(" .,:()-ijlt", 0.6) | dict.fromkeys("mwMW%", 1.7) | dict.fromkeys("0123456789", 1.0)
SHORT_TABLE = 24  # rows that are not broken across pages
FIRST_WIDE_LETTER = "\u2e80"  # where the scripts of East Asia begin


@dataclass(frozen=True)
class PrintedTable:
    """A table, or one piece of a wide one, as text."""

    caption: str
    header: list[str]
    rows: list[list[str]]
    numeric: list[bool]  # for each column
    strong: list[bool]  # for each row
    shares: list[float]  # each column's part of the page's width
    note: str


@dataclass(frozen=True)
class _Column:
    field: Field
    cells: list[str]
    min_width: float
    full_width: float  # at which nothing wraps


def printed_tables(table: Table, number: int) -> Iterator[PrintedTable]:
    """The pieces of a table. One with no rows gives a piece with none, for its caption and its note."""
    shown = table.shown_rows[: table.print_limit]
    filled = _filled_columns(table, shown)
    columns = _squeezed(_without_excess_inputs(filled))
    pieces = _even_pieces(columns, repeats_first=not table.facts)
    note = _note(table, len(shown), len(filled) - len(columns))
    for piece in pieces:
        caption = f"Table {number}. {table.title}"
        if piece is not pieces[0]:
            caption += " (continued)"
        yield PrintedTable(
            caption=caption,
            header=[column.field.label for column in piece],
            rows=[[column.cells[row] for column in piece] for row in range(len(shown))],
            numeric=[is_numeric(column.field.kind) for column in piece],
            strong=[bool(row.get("strong")) for row in shown],
            shares=_shares(piece),
            note=note if piece is pieces[-1] else "",
        )


def lines_of_rows(table: PrintedTable) -> list[int]:
    """How many lines the header and each row wrap to."""
    widths = [max(share * PAGE_WIDTH - PADDING, 1) for share in table.shares]
    return [
        max(math.ceil(_width(text) / width) or 1 for text, width in zip(line, widths, strict=True))
        for line in [table.header, *table.rows]
    ]


def _filled_columns(table: Table, rows: Sequence[Row]) -> list[_Column]:
    """The first column, and each other one that has something in it."""
    lines = [row_text(row, table.fields) for row in rows]
    columns = []
    for place, field in enumerate(table.fields):
        cells = [line[place] for line in lines]
        if field.kind == "terms":
            cells = [_first_terms(row, field) or text for row, text in zip(rows, cells, strict=True)]
        if place == 0 or any(cells):
            columns.append(_measured(field, cells))
    return columns


def _first_terms(row: Row, field: Field) -> str | None:
    """A long list of terms cut short, or None if the cell can stand as it is."""
    terms = row.get(field.key)
    if not isinstance(terms, list) or len(terms) <= MAX_TERMS_PRINTED:
        return None
    first = terms[: MAX_TERMS_PRINTED - 1]
    return f"{field_text(first, field)} + {len(terms) - len(first):,} more"


def _measured(field: Field, cells: list[str]) -> _Column:
    words = " ".join([field.label, *cells]).split()
    widest_word = min(max(map(_width, words), default=1), MAX_WORD_WIDTH)
    widest_cell = max(map(_width, cells), default=0)
    if is_numeric(field.kind):
        unwrapped = min(widest_cell, MAX_WORD_WIDTH)
        padding = PADDING
    else:
        unwrapped = min(widest_cell, WRAPS_AT)
        padding = PADDING + 1
    min_width = max(widest_word, unwrapped) + padding
    full_width = max(widest_cell, _width(field.label), 1) + padding
    return _Column(field, cells, min_width, full_width)


def _width(text: str) -> float:
    """Roughly, and generously enough for bold type."""
    return sum(map(_letter_width, text[:MAX_LETTERS_MEASURED]))


def _letter_width(letter: str) -> float:
    if letter in LETTER_WIDTHS:
        return LETTER_WIDTHS[letter]
    if letter >= FIRST_WIDE_LETTER:
        return 1.8
    return 1.3 if letter.isupper() else 1.05


def _min_width(columns: list[_Column]) -> float:
    return sum(column.min_width for column in columns)


def _without_excess_inputs(columns: list[_Column]) -> list[_Column]:
    """The inputs of a prediction come last, and are not worth further pages."""
    kept = list(columns)
    while kept[-1].field.is_input and _min_width(kept) > PAGE_WIDTH:
        kept.pop()
    return kept


def _squeezed(columns: list[_Column]) -> list[_Column]:
    """Long names in the first column may wrap, if that keeps the table in one piece."""
    first, *others = columns
    room = math.floor(PAGE_WIDTH - _min_width(others))
    if not is_numeric(first.field.kind) and WRAPS_AT <= room < first.min_width:
        return [replace(first, min_width=room), *others]
    return columns


def _even_pieces(columns: list[_Column], repeats_first: bool) -> list[list[_Column]]:
    """As few as fit the page, and of like widths, so that no column is left over alone."""
    pieces = _pieces(columns, repeats_first, PAGE_WIDTH)
    if len(pieces) == 1:
        return pieces
    narrower = (_pieces(columns, repeats_first, width) for width in range(PAGE_WIDTH // 2, PAGE_WIDTH))
    return next((even for even in narrower if len(even) == len(pieces)), pieces)


def _pieces(columns: list[_Column], repeats_first: bool, width: int) -> list[list[_Column]]:
    """The columns in groups that each fit this width."""
    first, *others = columns
    pieces = [[first]]
    for column in others:
        if _min_width([*pieces[-1], column]) > width:
            pieces.append([first] if repeats_first else [])
        pieces[-1].append(column)
    return pieces


def _shares(piece: list[_Column]) -> list[float]:
    """Spare room goes to the columns that would wrap. A narrow table is stretched by half at most."""
    spare = PAGE_WIDTH - _min_width(piece)
    wanted = sum(column.full_width - column.min_width for column in piece)
    granted = min(spare / max(wanted, 1), 1)
    widths = [column.min_width + (column.full_width - column.min_width) * granted for column in piece]
    table_width = min(PAGE_WIDTH, sum(widths) * 1.5)
    return [width / sum(widths) * table_width / PAGE_WIDTH for width in widths]


def _note(table: Table, rows_shown: int, inputs_left_out: int) -> str:
    sentences = []
    if rows_shown < len(table.shown_rows):
        sentences.append(
            f"The first {rows_shown:,} of {len(table.shown_rows):,} rows are shown; the Excel report has all."
        )
    if table.note:
        sentences.append(table.note)
    if not sentences and not rows_shown:
        sentences.append("None.")
    if inputs_left_out:
        sentences.append(f"The Excel report has {counted(inputs_left_out, 'more input column')}.")
    return " ".join(sentences).strip()
