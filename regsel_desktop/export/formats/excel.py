"""Workbooks, in which numbers keep every digit and text is never a formula."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter
from openpyxl.utils.exceptions import WorkbookAlreadySaved

from regsel_desktop.export.numbers import is_finite_number
from regsel_desktop.export.report.document import Chapter, Document, legible
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress
from regsel_desktop.results.amounts import TRAILING_SYMBOLS
from regsel_desktop.results.formatting import full_text, is_numeric, is_undefined, labelled_cells, row_text
from regsel_desktop.results.tables import Cell, Field, Row, Table, without_headings

CREATOR = "RegSel"
MAX_SHEET_ROWS = 1_048_576 - 100  # with room for headings and notes
NUMBER_FORMATS = {"count": "#,##0", "score": "#,##0.00", "share": "0.000", "p": "[<0.001]0.0E+00;0.000"}
BOLD = Font(name="Calibri", bold=True)
RIGHT = Alignment(horizontal="right")
WRAPPED = Alignment(wrap_text=True)


class Book:
    """Rows stream to disk, so memory does not grow with them."""

    def __init__(self) -> None:
        self._book = Workbook(write_only=True)
        self._book.properties.creator = CREATOR

    def __enter__(self) -> "Book":
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        """openpyxl would leave the rows of an unfinished workbook in a temporary file."""
        sheets: list[Any] = list(self._book.worksheets) if error else []
        for sheet in sheets:
            with suppress(OSError, WorkbookAlreadySaved):
                sheet.close()
            with suppress(OSError, AttributeError):
                sheet._writer.cleanup()
        if isinstance(error, OSError):
            raise Refusal(f"The workbook could not be made: {error.strerror}. Any earlier file is unchanged.") from None

    def sheet(self, title: str, widths: Iterable[float], rows: int = 0, frozen: str | None = None) -> Any:
        """A new sheet, named as near to the title as Excel allows. `frozen` is the first cell that scrolls."""
        if rows > MAX_SHEET_ROWS:
            raise Refusal(
                f"{title} has {rows:,} rows, and a sheet of Excel holds {MAX_SHEET_ROWS:,}. Export it as CSV."
            )
        stem = re.sub(r"[\[\]:*?/\\'\s]+", " ", legible(title)).strip()[:28].strip()
        taken = {name.casefold() for name in self._book.sheetnames}
        names = (f"{stem} {number}" if number > 1 else stem for number in range(1, 100))
        sheet = self._book.create_sheet(next(name for name in names if name.casefold() not in taken))
        for place, width in enumerate(widths):
            sheet.column_dimensions[get_column_letter(place + 1)].width = width
        sheet.freeze_panes = frozen
        return sheet

    def content(self) -> bytes:
        out = io.BytesIO()
        self._book.save(out)
        return out.getvalue()


def is_own_workbook(path: Path) -> bool:
    """Whether RegSel wrote it, and no spreadsheet program has saved it since."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open("docProps/core.xml") as member:
            properties = member.read(100_000)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError):
        return False
    return f">{CREATOR}</dc:creator>".encode() in properties and b"lastModifiedBy" not in properties


def cell(sheet: Any, value: Cell, **style: object) -> Any:
    """The type is set by hand: openpyxl takes text that starts with = for a formula, and rounds to 16 digits."""
    if is_undefined(value):
        return None
    if is_finite_number(value):
        made = WriteOnlyCell(sheet, full_text(value))
        made.data_type = "n"
    else:
        # Excel would read _x0041_ as the code of a letter.
        made = WriteOnlyCell(sheet, re.sub("_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", legible(full_text(value))))
        made.data_type = "s"
    for name, setting in style.items():
        setattr(made, name, setting)
    return made


def date_of(text: str) -> date | str:
    """From the text of a date column's cell. Excel has no dates before 1900."""
    if text < "1900":
        return text
    return datetime.fromisoformat(text) if " " in text else date.fromisoformat(text)


def workbook_of(document: Document, progress: Progress) -> bytes:
    with Book() as book:
        front = book.sheet("Report", [120])
        front.append([cell(front, document.title, font=Font(name="Calibri", bold=True, size=16))])
        front.append([cell(front, document.subtitle)])
        for chapter in (*document.chapters, *document.appendix):
            front.append([])
            if chapter.heading:
                front.append([cell(front, chapter.heading, font=BOLD)])
            for text in filter(None, [*_sentences(chapter), *_add_tables(book, chapter, progress)]):
                front.append([cell(front, text, alignment=WRAPPED)])
        return book.content()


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


def column_width(texts: Iterable[str], max_width: int) -> int:
    """In characters, for a column that shows these texts."""
    return min(max(*map(len, texts), 10) + 3, max_width)


def add_table(book: Book, table: Table, chapter: Chapter, progress: Progress) -> str:
    """The header is the first row, as other programs expect, and the notes stand below. Gives the sheet's name."""
    fields = table.fields
    rows = without_headings(table.shown_rows)
    sample: list[Sequence[str]] = [
        [field.label for field in fields],
        *(row_text(row, fields) for row in rows[:100]),
    ]
    widths = [column_width(column, 70) for column in zip(*sample, strict=True)]
    sheet = book.sheet(table.title, widths, len(rows), "A2")
    sheet.append([_header_cell(sheet, field) for field in fields])
    styles = [_style(field, rows) for field in fields]
    for place, row in enumerate(rows):
        progress.check()
        progress.report(f"Writing {table.title}", place / len(rows))
        sheet.append(
            [
                date_of(str(value)) if field.is_date and value else cell(sheet, value, **style)
                for field, value, style in zip(fields, _values(row, fields), styles, strict=True)
            ]
        )
    sheet.append([])
    about = ": ".join(filter(None, [chapter.heading, table.title]))
    for text in filter(None, [about, *chapter.paragraphs[-1:], table.note, *map(str, chapter.remarks)]):
        sheet.append([cell(sheet, text)])
    return str(sheet.title)


def _style(field: Field, rows: Sequence[Row]) -> dict[str, str]:
    """A column's number format. Sums of money show cents unless each is large or whole."""
    if field.unit.kind == "percent":
        return {"number_format": "0.0%"}
    if field.unit.kind == "currency":
        sums = [value for row in rows if isinstance(value := row.get(field.key), float)]
        digits = "#,##0.00" if any(abs(value) < 1000 and value % 1 for value in sums) else "#,##0"
        symbol = field.unit.symbol.replace('"', "")
        return {"number_format": f'{digits}" {symbol}"' if symbol in TRAILING_SYMBOLS else f'"{symbol}"{digits}'}
    return {"number_format": NUMBER_FORMATS[field.kind]} if field.kind in NUMBER_FORMATS else {}


def _header_cell(sheet: Any, field: Field) -> Any:
    if is_numeric(field.kind):
        return cell(sheet, field.label, font=BOLD, alignment=RIGHT)
    return cell(sheet, field.label, font=BOLD)


def _values(row: Row, fields: Sequence[Field]) -> list[Cell]:
    """A row may say why its cells are blank, and those words go in the first of them."""
    values = labelled_cells(row, fields)
    if "blank" in row:
        texts = row_text({**row, "blank": ""}, fields)
        if "" in texts:
            values[texts.index("")] = row["blank"]
    return values
