"""Workbooks in which numbers keep every digit, text is never a formula, and nothing is cut to fit a cell."""

import io
import itertools
import math
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError, FileSizeError
from xlsxwriter.format import Format
from xlsxwriter.utility import xl_col_to_name
from xlsxwriter.worksheet import Worksheet

from regsel_desktop.export.numbers import is_finite_number
from regsel_desktop.export.report.document import legible
from regsel_desktop.messages import Refusal
from regsel_desktop.results.formatting import full_text, is_undefined
from regsel_desktop.results.tables import Cell

CREATOR = "RegSel"
MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CELL_LENGTH = 32_767
LONG_TEXTS = "Long texts"  # the sheet that holds whatever is too long for its cell
PIECE_LENGTH = 16_000  # fits a cell even if every character counts as two
DAY_ZERO = datetime(1899, 12, 30)


class Style(NamedTuple):
    number_format: str = "General"
    font_size: int = 11
    is_bold: bool = False
    is_right_aligned: bool = False
    is_wrapped: bool = False
    is_shaded: bool = False


class CellFormula(NamedTuple):
    text: str  # without its =
    value: float | str  # shown until it is recalculated, which Protected View and previews never do


class Styled(NamedTuple):
    content: Cell | CellFormula
    style: Style


class Menu(NamedTuple):
    """Choices that some cells offer, without forbidding other values. Both are ranges."""

    cells: str
    choices: str


class _Sheet(Worksheet):  # type: ignore[misc]  # XlsxWriter has no types
    """Shorter ways through XlsxWriter, for what it does with every cell."""

    write_number = Worksheet._write_number  # without the look for a reference such as A1
    _escape_control_characters = staticmethod(lru_cache(1024)(Worksheet._escape_control_characters))  # levels recur

    def _write_single_row(self, next_row: int = 0) -> None:
        """With one write to the file, and not one for each cell."""
        self.fh = io.StringIO()
        super()._write_single_row(next_row)
        self.row_data_fh.write(self.fh.getvalue())
        self.fh = self.row_data_fh

    def _xml_number_element(self, number: float, attributes: list[tuple[str, object]]) -> None:
        """XlsxWriter writes 16 digits, and some numbers need 17. A cell's place and style need no escaping."""
        tag = "c"
        for key, value in attributes:
            tag += f' {key}="{value}"'
        self.fh.write(f"<{tag}><v>{number}</v></c>")


Entry = Cell | CellFormula | Styled
BOLD = Style(is_bold=True)
DATE = Style("yyyy-mm-dd")
DATE_AND_TIME = Style("yyyy-mm-dd hh:mm:ss")


def column_letters(column: int) -> str:
    """The name of a column that is counted from 1."""
    return str(xl_col_to_name(column - 1))


def excel_length(text: str) -> int:
    """Excel counts a character such as an emoji as two."""
    return len(text.encode("utf-16-le")) // 2


def column_width(texts: Iterable[str], max_width: int) -> int:
    """In characters, for a column that shows these texts."""
    return min(max(*map(len, texts), 10) + 3, max_width)


def date_entry(text: str) -> Entry:
    """From the text of a date column's cell. Excel has no dates before 1900, and miscounts them until that March."""
    if text < "1900-03":
        return text
    days = (datetime.fromisoformat(text) - DAY_ZERO) / timedelta(days=1)
    return Styled(days, DATE_AND_TIME if " " in text else DATE)


def refuse_many_rows(title: str, rows: int) -> None:
    if rows > MAX_ROWS:
        raise Refusal(f"{title} needs more than the {MAX_ROWS:,} rows of a sheet of Excel. Export it as CSV.")


@contextmanager
def new_book(file: BinaryIO) -> Iterator["Book"]:
    """Rows wait in a temporary folder, so memory does not grow with them."""
    with tempfile.TemporaryDirectory(prefix="regsel-", ignore_cleanup_errors=True) as folder:
        workbook = Workbook(file, {"constant_memory": True, "tmpdir": folder})
        workbook.set_properties({"author": CREATOR})
        try:
            book = Book(workbook)
            yield book
            book.add_long_texts()
            workbook.close()
        except FileSizeError:
            raise Refusal("That would take over 2 GB as a sheet of Excel. Export it as CSV.") from None
        except (OSError, FileCreateError) as error:
            raise Refusal(f"The workbook could not be made: {error}. Any earlier file is unchanged.") from None
        finally:
            for sheet in workbook.worksheets():  # Windows deletes no open file
                with suppress(OSError):
                    sheet.row_data_fh.close()


class Book:
    def __init__(self, workbook: Workbook) -> None:
        self._workbook = workbook
        self._formats: dict[Style, Format] = {}
        self._long_texts: dict[str, int] = {}  # with the row of each in their own sheet

    def add_sheet(
        self,
        title: str,
        widths: Sequence[float],
        rows: Iterable[Sequence[Entry]],
        *,
        frozen_rows: int = 0,
        frozen_columns: int = 0,
        menus: Sequence[Menu] = (),
    ) -> str:
        """Gives the sheet's name, as near to the title as Excel allows. Making the rows may add more sheets."""
        name = self._free_name(title)
        sheet = self._workbook.add_worksheet(name, _Sheet)
        for column, width in enumerate(widths):
            sheet.set_column(column, column, width)
        if frozen_rows or frozen_columns:
            sheet.freeze_panes(frozen_rows, frozen_columns)
        for cells, choices in menus:
            sheet.data_validation(cells, {"validate": "list", "source": f"={choices}", "show_error": False})
        for row, entries in enumerate(rows):
            refuse_many_rows(title, row + 1)
            if len(entries) > MAX_COLUMNS:
                raise Refusal(f"{title} needs {len(entries):,} columns, and a sheet of Excel has {MAX_COLUMNS:,}.")
            for column, entry in enumerate(entries):
                if type(entry) is int or (type(entry) is float and math.isfinite(entry)):
                    sheet.write_number(row, column, entry)
                elif entry is not None:
                    self._write(sheet, row, column, entry)
        return name

    def add_long_texts(self) -> None:
        if self._long_texts:
            self.add_sheet(LONG_TEXTS, [120], map(_pieces, self._long_texts))

    def _free_name(self, title: str) -> str:
        stem = re.sub(r"[\[\]:*?/\\'\s]+", " ", legible(title)).strip()[:28].strip()
        taken = {name.casefold() for name in self._workbook.sheetnames}
        taken.add("history")  # Excel keeps that name for itself
        names = (f"{stem} {number}" if number > 1 else stem for number in itertools.count(1))
        return next(name for name in names if name.casefold() not in taken)

    def _write(self, sheet: Worksheet, row: int, column: int, entry: Entry) -> None:
        look = None
        if isinstance(entry, Styled):
            look = self._format(entry.style)
            entry = entry.content
        if isinstance(entry, str) and entry:
            sheet.write_string(row, column, self._fitting(entry), look)
        elif isinstance(entry, CellFormula):
            value = self._fitting(entry.value) if isinstance(entry.value, str) else float(entry.value)
            sheet.write_formula(row, column, entry.text, look, value)
        elif is_finite_number(entry):
            sheet.write_number(row, column, entry, look)
        elif is_undefined(entry) or entry == "":
            sheet.write_blank(row, column, None, look)
        else:
            sheet.write_string(row, column, self._fitting(full_text(entry)), look)

    def _format(self, style: Style) -> Format:
        if style not in self._formats:
            look = self._workbook.add_format({"font_size": style.font_size, "num_format": legible(style.number_format)})
            look.set_bold(style.is_bold)
            look.set_text_wrap(style.is_wrapped)
            if style.is_right_aligned:
                look.set_align("right")
            if style.is_shaded:
                look.set_bg_color("#FFF4DA")
            self._formats[style] = look
        return self._formats[style]

    def _fitting(self, text: str) -> str:
        """One that is too long for a cell ends by saying where the whole of it is."""
        text = legible(text)
        if len(text) <= PIECE_LENGTH or excel_length(text) <= MAX_CELL_LENGTH:
            return text
        row = self._long_texts.setdefault(text, len(self._long_texts) + 1)
        return f"{text[:PIECE_LENGTH]}… [Too long for a cell: all of it is in row {row} of the sheet {LONG_TEXTS}.]"


def is_own_workbook(path: Path) -> bool:
    """Whether RegSel wrote it, and no spreadsheet program has saved it since."""
    try:
        with zipfile.ZipFile(path) as archive:
            properties = _start_of(archive, "docProps/core.xml")
            program = _start_of(archive, "docProps/app.xml")
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError):
        return False
    if f">{CREATOR}</dc:creator>" not in properties:
        return False
    if "lastModifiedBy" not in properties:  # as earlier releases wrote it
        return True
    # Excel puts in its user's name. LibreOffice may keep ours, but names itself where XlsxWriter has named Excel.
    return f">{CREATOR}</cp:lastModifiedBy>" in properties and ">Microsoft Excel</Application>" in program


def _start_of(archive: zipfile.ZipFile, name: str) -> str:
    with archive.open(name) as member:
        return member.read(100_000).decode(errors="replace")


def _pieces(text: str) -> list[str]:
    return [text[start : start + PIECE_LENGTH] for start in range(0, len(text), PIECE_LENGTH)]
