"""A report as a workbook, with a sheet for each table."""

import io
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from regsel_desktop.export.formats.xlsx import (
    BOLD,
    Book,
    Entry,
    Style,
    Styled,
    column_width,
    date_entry,
    new_book,
    refuse_many_rows,
)
from regsel_desktop.export.report.document import Chapter, Document
from regsel_desktop.progress import Progress
from regsel_desktop.results.amounts import TRAILING_SYMBOLS
from regsel_desktop.results.formatting import is_numeric, labelled_cells, row_text
from regsel_desktop.results.tables import Cell, Field, Row, Table, without_headings

NUMBER_FORMATS = {"count": "#,##0", "score": "#,##0.00", "share": "0.000", "p": "[<0.001]0.0E+00;0.000"}
TITLE = Style(font_size=16, is_bold=True)
WRAPPED = Style(is_wrapped=True)


def workbook_of(document: Document, progress: Progress) -> bytes:
    out = io.BytesIO()
    with new_book(out) as book:
        book.add_sheet("Report", [120], ([entry] for entry in _front_page(book, document, progress)))
    return out.getvalue()


def _front_page(book: Book, document: Document, progress: Progress) -> Iterator[Entry]:
    """Its lines. The sheets that they name are added on the way."""
    yield Styled(document.title, TITLE)
    yield document.subtitle
    for chapter in (*document.chapters, *document.appendix):
        yield None
        if chapter.heading:
            yield Styled(chapter.heading, BOLD)
        texts = [*_sentences(chapter), *_add_tables(book, chapter, progress)]
        yield from (Styled(text, WRAPPED) for text in texts if text)


def _sentences(chapter: Chapter) -> list[str]:
    beside_figures = [text for exhibit in chapter.exhibits for text in (exhibit.heading, *exhibit.paragraphs)]
    return [chapter.lead, *chapter.paragraphs, *beside_figures, *chapter.points, chapter.equation]


def _add_tables(book: Book, chapter: Chapter, progress: Progress) -> list[str]:
    """A sheet for each, with the notices below the first. Gives what is left for the front sheet to say."""
    if not chapter.tables:
        return [str(remark) for remark in chapter.remarks]
    first, *others = chapter.tables
    sheets = [add_table(book, first, chapter, progress)]
    sheets += [add_table(book, table, replace(chapter, notices=()), progress) for table in others]
    return [f"Sheets: {'; '.join(sheets)}"]


def add_table(book: Book, table: Table, chapter: Chapter, progress: Progress) -> str:
    """The header is the first row, as other programs expect, and the notes stand below. Gives the sheet's name."""
    fields = table.fields
    rows = without_headings(table.shown_rows)
    sample: list[Sequence[str]] = [
        [field.label for field in fields],
        *(row_text(row, fields) for row in rows[:100]),
    ]
    widths = [column_width(column, 70) for column in zip(*sample, strict=True)]
    about = ": ".join(filter(None, [chapter.heading, table.title]))
    notes = [[text] for text in (about, *chapter.paragraphs[-1:], table.note, *map(str, chapter.remarks)) if text]
    refuse_many_rows(table.title, len(rows))
    header = [Styled(field.label, Style(is_bold=True, is_right_aligned=is_numeric(field.kind))) for field in fields]
    lines = itertools.chain([header], _entries(table, rows, progress), [[]], notes)
    name = table.title.partition(" for the ")[0]  # a sheet's name is cut at 31 letters
    return book.add_sheet(name, widths, lines, frozen_rows=1)


def _entries(table: Table, rows: Sequence[Row], progress: Progress) -> Iterator[Sequence[Entry]]:
    styles = [Style(_number_format(field, rows)) for field in table.fields]
    for place, row in enumerate(rows):
        progress.check()
        progress.report(f"Writing {table.title}", place / len(rows))
        yield [
            date_entry(str(value)) if field.is_date and value else Styled(value, style)
            for field, value, style in zip(table.fields, _values(row, table.fields), styles, strict=True)
        ]


def _number_format(field: Field, rows: Sequence[Row]) -> str:
    """Sums of money show cents unless each is large or whole."""
    if field.unit.kind == "percent":
        return "0.0%"
    if field.unit.kind == "currency":
        sums = [value for row in rows if isinstance(value := row.get(field.key), float)]
        digits = "#,##0.00" if any(abs(value) < 1000 and value % 1 for value in sums) else "#,##0"
        symbol = field.unit.symbol.replace('"', "")
        return f'{digits}" {symbol}"' if symbol in TRAILING_SYMBOLS else f'"{symbol}"{digits}'
    return NUMBER_FORMATS.get(field.kind, "General")


def _values(row: Row, fields: Sequence[Field]) -> list[Cell]:
    """A row may say why its cells are blank, and those words go in the first of them."""
    values = labelled_cells(row, fields)
    if "blank" in row:
        texts = row_text({**row, "blank": ""}, fields)
        if "" in texts:
            values[texts.index("")] = row["blank"]
    return values
