"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import PurePosixPath
from typing import Any
from xml.etree import ElementTree

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from regsel_desktop.data.reading.cells import Body, CellsBuilder, add_rows, as_cell, batches, finish_all
from regsel_desktop.data.reading.header import Layout, Row, Sheet, head_length, letters
from regsel_desktop.data.reading.options import ImportOptions, info, refusal
from regsel_desktop.data.reading.source import Source
from regsel_desktop.messages import Refusal, listed, suggestion
from regsel_desktop.progress import Progress

MAX_UNPACKED_BYTES = 2_000_000_000
MAX_SHEET_CELLS = 50_000_000
MAX_SPARSE_CELLS = 5_000_000
_DIMENSION = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^<>/]*><[^/]')
_ODS_GAP = re.compile(rb'number-rows-repeated="\d{6,}"|</table:table>')


class Workbook:
    def __init__(self, source: Source, progress: Progress) -> None:
        self.source, self.progress = source, progress
        self.archive = None
        with self._reading():
            if source.content.startswith(b"PK"):
                self.archive = zipfile.ZipFile(io.BytesIO(source.content))
                self._check_archive(self.archive)
            self.book = CalamineWorkbook.from_filelike(io.BytesIO(source.content))
        sheets = [sheet for sheet in self.book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        self.sheets = tuple(sheet.name for sheet in sheets)
        self.visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        name = self.source.name
        try:
            yield
        except PasswordError as error:
            raise Refusal(f"{name} is protected by a password. Save a copy without one.") from error
        except BaseException as error:
            damage = (CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError)
            # zipfile raises these too for a damaged archive; a panic in calamine has no class to import.
            also = (EOFError, KeyError, NotImplementedError, RuntimeError, ValueError)
            if not isinstance(error, damage + also) and type(error).__name__ != "PanicException":
                raise
            if "limit exceeded" in str(error):
                raise _far_cell(name, "its last cell") from error
            raise Refusal(f"{name} is damaged or incomplete, or is not a workbook ({error}).") from error

    def open(self, options: ImportOptions) -> Sheet:
        notices = []
        if options.sheet is None:
            name, sheet, head = self._choose()
            if others := [other for other in self.visible if other != name]:
                notices.append(info("sheet", f"The sheet {name} was read. The workbook also has {listed(others)}."))
        elif options.sheet in self.sheets:
            name, sheet, head = self._load(options.sheet)
        else:
            raise refusal(
                f"{self.source.name} has no sheet called {options.sheet}, only {listed(self.sheets)}."
                + suggestion(options.sheet, self.sheets)
            )
        decided = options.model_copy(update={"sheet": name, "separator": None, "encoding": None})
        return Sheet(head, decided, partial(self._read_body, sheet), self.sheets, notices)

    def _choose(self) -> tuple[str, CalamineSheet, list[Row]]:
        """The first sheet with a table of numbers, or else the fullest."""
        loaded = []
        for name in self.visible or self.sheets:
            loaded.append(found := self._load(name))
            rows = sum(len(row.filled) > 1 and bool(row.values) for row in found[2])
            if rows >= 5 and 2 * rows > len(found[2]):
                return found
        if not loaded:
            raise Refusal(f"{self.source.name} has no sheet with data.")
        return max(loaded, key=lambda found: sum(len(row.filled) + len(row.values) for row in found[2]))

    def _load(self, name: str) -> tuple[str, CalamineSheet, list[Row]]:
        self.progress.report(f"Unpacking the sheet {name}")
        self.progress.check()
        with self._reading():
            if self.archive and "xl/workbook.xml" in self.archive.namelist():
                self._check_extent(self.archive, name)
            sheet = self.book.get_sheet_by_name(name, load_merged_cells=False)
            margin = [""] * (sheet.start or (0, 0))[1]
            filled = (
                Row(number, margin + list(map(as_cell, cells)))
                for number, cells in enumerate(_rows(sheet), 1)
                if cells.count(None) < len(cells)
            )
            return name, sheet, list(islice((row for row in filled if row.filled), head_length(sheet.width)))

    def _read_body(self, sheet: CalamineSheet, layout: Layout) -> Body:
        assert sheet.start is not None and sheet.end is not None
        lines = np.arange(layout.start, sheet.end[0] + 2)
        builders = [CellsBuilder() for _ in range(sheet.end[1] + 1)]
        done = 0
        with self._reading():
            rows = islice(_rows(sheet), layout.start - 1, None)
            for batch in batches(rows, self.progress, max(20, 40_000 // len(builders))):
                add_rows(builders[sheet.start[1] :], batch)
                add_rows(builders[: sheet.start[1]], [()] * len(batch))
                done += len(batch)
                self.progress.report("Reading the rows", 0.7 * done / len(lines))
        return Body(lines, finish_all(builders, self.progress))

    def _pieces(self, archive: zipfile.ZipFile, part: str) -> Iterator[bytes]:
        """A part's XML in pieces that overlap, so that no tag is only seen cut in two."""
        with archive.open(part) as file:
            tail = b""
            while piece := file.read(1 << 20):
                self.progress.check()
                yield tail + piece
                tail = piece[-200:]

    def _check_archive(self, archive: zipfile.ZipFile) -> None:
        size = sum(part.file_size for part in archive.infolist())
        if size > MAX_UNPACKED_BYTES:
            raise Refusal(
                f"{self.source.name} is too large: it unpacks to {size / 1e9:.1f} GB, and the limit is "
                f"{MAX_UNPACKED_BYTES / 1e9:g} GB. Save the table as CSV."
            )
        if "content.xml" in archive.namelist():  # calamine loads all sheets of an OpenDocument file at once
            after_gap = False
            for piece in self._pieces(archive, "content.xml"):
                start = 0
                for mark in [*_ODS_GAP.finditer(piece), None]:
                    if after_gap and piece.find(b"value-type", max(start, 0), mark.start() if mark else None) >= 200:
                        raise _far_cell(self.source.name, "a cell beneath 100,000 empty rows")
                    if mark:
                        after_gap, start = mark[0].startswith(b"number"), mark.end()

    def _check_extent(self, archive: zipfile.ZipFile, name: str) -> None:
        """calamine sets aside memory for the whole rectangle around a sheet's cells, however few they are."""
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): link.get("Target", "") for link in links}
        ids = {it.get("name"): value for it in sheets for key, value in it.items() if key.endswith("}id")}
        part = str(PurePosixPath("/xl", targets[ids[name]])).lstrip("/")
        # A filled cell takes some 30 bytes of XML.
        limit = min(MAX_SHEET_CELLS, max(MAX_SPARSE_CELLS, archive.getinfo(part).file_size))
        rows = columns = 0
        for place, piece in enumerate(self._pieces(archive, part)):
            # The stated dimension also covers cells that are merely formatted, so it can only clear a sheet.
            stated = None if place else _DIMENSION.search(piece)
            if stated and _column_number(stated[1]) * int(stated[2]) <= limit:
                return
            if cells := _FILLED_CELL.findall(piece):
                rows = max(rows, int(cells[-1][1]))
                columns = max(columns, *map(_column_number, {column for column, _ in cells}))
            if rows * columns > limit:
                raise _far_cell(f"The sheet {name}", f"row {rows:,} and column {letters(columns - 1)}")


def _rows(sheet: CalamineSheet) -> Iterator[list[Any]]:
    """From the first row of the sheet, but from the first column that holds something."""
    return sheet.iter_rows(preserve_errors=True, empty_as_none=True) if sheet.start else iter(())


def _column_number(name: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(name)))


def _far_cell(what: str, where: str) -> Refusal:
    return refusal(
        f"{what} is too large: it reaches to {where}, which is past the limit. Delete any stray cell far from the "
        "table, or save the table as CSV."
    )
