"""The zip archive of a workbook: the limits on it, and cutting a large sheet into slices."""

import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple
from xml.etree import ElementTree

from regsel_desktop.data.reading.cells import SERIAL_ZERO, SERIAL_ZERO_1904
from regsel_desktop.data.reading.formats import units_of_columns, units_of_styles
from regsel_desktop.data.reading.names import letters
from regsel_desktop.data.reading.options import options_refusal
from regsel_desktop.data.reading.source import Source
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress
from regsel_desktop.units import PLAIN, Unit

MAX_UNPACKED_BYTES = 2_000_000_000
MAX_SHEET_CELLS = 50_000_000
MAX_SPARSE_CELLS = 5_000_000
MAX_STYLES_BYTES = 20_000_000
SLICE_BYTES = 1 << 19
SLICE_COLUMN_BYTES = 4000  # about 100 rows; with fewer, the work for each column of each slice would prevail
FORMAT_SAMPLE_BYTES = 1 << 18
_DIMENSION = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^<>/]*><[^/]')
_ODS_GAP = re.compile(rb'number-rows-repeated="\d{6,}"|</table:table>')
_SHARED_PART = re.compile(r"\[Content_Types\]\.xml|(xl/)?_rels/.*|xl/(?!calcChain)[^/]+\.xml")
_ROW = b'<row r="'


class SheetSlice(NamedTuple):
    """A small workbook that holds some rows of a large sheet."""

    parts: dict[str, bytes]  # by their paths in the archive
    share_done: float  # of the sheet, once these rows are read


class Archive:
    """calamine sets aside memory for the whole rectangle around a sheet's cells, however few they are, and running
    out of it ends the process. So the extent of a sheet is checked here first."""

    def __init__(self, source: Source, progress: Progress) -> None:
        self.name = source.name
        self.progress = progress
        self.zip = zipfile.ZipFile(io.BytesIO(source.content))
        size = sum(part.file_size for part in self.zip.infolist())
        if size > MAX_UNPACKED_BYTES:
            raise Refusal(
                f"{self.name} is too large: it unpacks to {size / 1e9:.1f} GB, and the limit is "
                f"{MAX_UNPACKED_BYTES / 1e9:g} GB. Save the table as CSV."
            )
        self.parts: dict[str, zipfile.ZipInfo] = {}  # of an Excel workbook, by the name of the sheet
        self.serial_zero = SERIAL_ZERO
        if "content.xml" in self.zip.namelist():
            self._check_open_document()
        elif "xl/workbook.xml" in self.zip.namelist():
            self._find_sheets()

    def repacked(self) -> io.BytesIO:
        """The same parts in a flawless archive, since calamine minds flaws that spreadsheet programs overlook."""
        parts = {part.filename: b"".join(self._pieces(part)) for part in self.zip.infolist()}
        if "content.xml" in parts:
            parts.setdefault("mimetype", b"application/vnd.oasis.opendocument.spreadsheet")
        return packed(parts)

    def _find_sheets(self) -> None:
        links = ElementTree.fromstring(self.zip.read("xl/_rels/workbook.xml.rels"))
        paths = {}  # by the id of the link
        for link in links:
            target = PurePosixPath("/xl", link.get("Target", ""))
            paths[link.get("Id")] = str(target).removeprefix("/").lower()
        by_path = {part.filename.lower().replace("\\", "/"): part for part in self.zip.infolist()}
        workbook = ElementTree.fromstring(self.zip.read("xl/workbook.xml"))
        if any(each.get("date1904") in ("1", "true") for each in workbook.iterfind("{*}workbookPr")):
            self.serial_zero = SERIAL_ZERO_1904
        for sheet in workbook.iterfind(".//{*}sheet"):
            for attribute, link_id in sheet.items():
                if attribute.endswith("}id") and paths.get(link_id) in by_path:
                    self.parts[sheet.get("name", "")] = by_path[paths[link_id]]

    def _pieces(self, part: zipfile.ZipInfo, size: int = 1 << 20) -> Iterator[bytes]:
        with self.zip.open(part) as file:
            while piece := file.read(size):
                self.progress.check()
                yield piece

    def _whole_tags(self, part: zipfile.ZipInfo) -> Iterator[bytes]:
        """Pieces that end where a row does, if one ends nearby."""
        rest = b""
        for piece in self._pieces(part):
            piece = rest + piece
            end = len(piece)
            if b"row>" in piece:
                end = piece.rfind(b"row>") + len(b"row>")
            yield piece[:end]
            rest = piece[end:]

    def _check_open_document(self) -> None:
        """All its sheets are loaded at once, and its empty rows are only counted."""
        after_gap = False
        for piece in self._whole_tags(self.zip.getinfo("content.xml")):
            start = 0
            for mark in _ODS_GAP.finditer(piece):
                if after_gap:
                    self._refuse_any_value(piece[start : mark.start()])
                after_gap = mark[0].startswith(b"number-rows-repeated")  # or else a sheet ends here
                start = mark.end()
            if after_gap:
                self._refuse_any_value(piece[start:])

    def _refuse_any_value(self, beneath_gap: bytes) -> None:
        if b"value-type" in beneath_gap:
            raise far_cell(self.name, "a cell beneath 100,000 empty rows")

    def check_extent(self, sheet: str) -> None:
        """Refuse a sheet whose filled cells span too large a rectangle."""
        part = self.parts[sheet]
        # A filled cell takes some 30 bytes of XML, so a sheet with more cells than bytes is nearly empty.
        limit = min(MAX_SHEET_CELLS, max(MAX_SPARSE_CELLS, part.file_size))
        rows = 0
        columns = 0
        for place, piece in enumerate(self._whole_tags(part)):
            # The stated dimension also covers cells that are merely formatted, so it can only clear a sheet.
            if place == 0 and (stated := _DIMENSION.search(piece)):
                last_column, last_row = stated.groups()
                if _column_number(last_column) * int(last_row) <= limit:
                    return
            if cells := _FILLED_CELL.findall(piece):
                _, last_row = cells[-1]
                rows = max(rows, int(last_row))
                for column in {column for column, _ in cells}:
                    columns = max(columns, _column_number(column))
            if rows * columns > limit:
                raise far_cell(f"The sheet {sheet}", f"row {rows:,} and column {letters(columns - 1)}")

    def column_units(self, sheet: str, first_row: int) -> dict[str, Unit]:
        """By a column's letters, its currency or percent format. Only the top of the sheet is looked at."""
        styles = next((part for part in self.zip.infolist() if part.filename == "xl/styles.xml"), None)
        if styles is None or styles.file_size > MAX_STYLES_BYTES:
            return {}
        try:
            units = units_of_styles(self.zip.read(styles))
        except ElementTree.ParseError:  # the cells are still worth having
            return {}
        if set(units) <= {PLAIN}:
            return {}
        with self.zip.open(self.parts[sheet]) as file:
            return units_of_columns(file.read(FORMAT_SAMPLE_BYTES), units, first_row)

    def slices(self, sheet: str, width: int) -> Iterator[SheetSlice]:
        """A large sheet of about so many columns, cut between rows.

        calamine reads a sheet in one call, which uses one core and cannot be cancelled; slices mend both. There are
        none if the sheet is small, does not number its rows, or has so many shared strings that repeating them costs
        more than it saves.
        """
        part = self.parts[sheet]
        shared = [other for other in self.zip.infolist() if _SHARED_PART.fullmatch(other.filename)]
        size = max(SLICE_BYTES, min(width * SLICE_COLUMN_BYTES, 1 << 22), 4 * sum(other.file_size for other in shared))
        if size > min(part.file_size / 4, 1 << 24):
            return
        pieces = self._pieces(part, size)
        opening, data_tag, rest = next(pieces).partition(b"<sheetData>")
        if not rest.lstrip().startswith(_ROW):
            return
        parts = {other.filename: self.zip.read(other) for other in shared}
        waiting = [rest]
        for count, piece in enumerate(pieces, 1):
            before, row_tag, after = piece.partition(_ROW)
            waiting.append(before)
            if row_tag:
                xml = b"".join([opening, data_tag, *waiting, b"</sheetData></worksheet>"])
                yield SheetSlice(parts | {part.filename: xml}, share_done=count * size / part.file_size)
                waiting = [row_tag, after]
        xml = b"".join([opening, data_tag, *waiting])  # the last piece has the closing tags
        yield SheetSlice(parts | {part.filename: xml}, share_done=1.0)


def packed(parts: dict[str, bytes]) -> io.BytesIO:
    """A zip archive of these parts."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    file.seek(0)
    return file


def _column_number(name: bytes) -> int:
    """A is 1, and AA is 27."""
    number = 0
    for letter in name:
        number = 26 * number + letter - ord("A") + 1
    return number


def far_cell(what: str, where: str) -> Refusal:
    return options_refusal(
        f"{what} is too large: it reaches to {where}, which is past the limit. Delete any stray cell far from the "
        "table, or save the table as CSV."
    )
