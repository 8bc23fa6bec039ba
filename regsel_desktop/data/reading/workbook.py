"""Excel and OpenDocument workbooks."""

import io
import os
import tempfile
import zipfile
import zlib
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
    ZipError,
)

from regsel_desktop.data.reading.archive import Archive, SheetSlice, far_cell, packed
from regsel_desktop.data.reading.cells import Body, Cell, RawColumnBuilder, add_rows, as_cell, batches, finish_all
from regsel_desktop.data.reading.durations import with_long_durations
from regsel_desktop.data.reading.header import Layout, Sheet
from regsel_desktop.data.reading.options import ImportOptions, options_refusal
from regsel_desktop.data.reading.rows import Row, head_length
from regsel_desktop.data.reading.sheet_choice import choose_sheet
from regsel_desktop.data.reading.source import Source
from regsel_desktop.messages import Notice, Refusal, listed, suggestion
from regsel_desktop.progress import Progress

_THREADS = min(4, os.cpu_count() or 1)


class _Block(NamedTuple):
    """Consecutive rows of a sheet."""

    first_row: int  # from 1
    first_column: int  # from 0
    rows: list[list[Any]]
    share_done: float


class Workbook:
    def __init__(self, source: Source, progress: Progress) -> None:
        self.source = source
        self.progress = progress
        self.archive: Archive | None = None
        self._loaded: CalamineSheet | None = None
        with self._reading():
            if source.content.startswith(b"PK"):
                self.archive = Archive(source, progress)
            self.book = self._load()
        sheets = [sheet for sheet in self.book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        self.sheets = tuple(sheet.name for sheet in sheets)
        self.visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]

    def _load(self) -> CalamineWorkbook:
        try:
            return CalamineWorkbook.from_filelike(io.BytesIO(self.source.content))
        except CalamineError:
            _check_password(self.source.content)
            if self.archive is None:
                raise
        return CalamineWorkbook.from_filelike(self.archive.repacked())

    def _load_sheet(self, name: str) -> CalamineSheet:
        try:
            return self.book.get_sheet_by_name(name, load_merged_cells=False)
        except ZipError:
            if self.archive is None:
                raise
            self.book = CalamineWorkbook.from_filelike(self.archive.repacked())
        return self.book.get_sheet_by_name(name, load_merged_cells=False)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Turn the errors of a damaged or locked file into refusals."""
        name = self.source.name
        try:
            yield
        except PasswordError as error:
            raise Refusal(
                f"{name} is protected by a password. Open it in a spreadsheet and save a copy without one."
            ) from error
        except BaseException as error:
            damage = (CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError)
            # zipfile raises these too for a damaged archive; a panic in calamine has no class to import.
            also = (EOFError, KeyError, NotImplementedError, RuntimeError, ValueError)
            if not isinstance(error, damage + also) and type(error).__name__ != "PanicException":
                raise
            if "limit exceeded" in str(error):
                raise far_cell(name, "its last cell") from error
            raise Refusal(f"{name} is damaged or incomplete, or is not a workbook ({error}).") from error

    def _archive_with(self, name: str) -> Archive | None:
        """The archive that has this sheet as a part of its own, which only Excel's newer formats do."""
        if self.archive and name in self.archive.parts:
            return self.archive
        return None

    def open(self, options: ImportOptions) -> Sheet:
        """The sheet that the options name, or else the likeliest."""
        notices: list[Notice] = []
        if not self.sheets:
            raise Refusal(f"{self.source.name} has no sheet with data.")
        if options.sheet is None:
            (name, head), notices = choose_sheet(self.visible or self.sheets, self._head)
        elif options.sheet in self.sheets:
            name = options.sheet
            head = self._head(options.sheet)
        else:
            raise options_refusal(
                f"{self.source.name} has no sheet called {options.sheet}, only {listed(self.sheets)}."
                + suggestion(options.sheet, self.sheets)
            )
        decided = options.model_copy(update={"sheet": name, "separator": None, "encoding": None})
        return Sheet(head, decided, partial(self._read_body, name), self.sheets, notices)

    def _head(self, name: str) -> list[Row]:
        """The first rows of a sheet that are not empty."""
        self.progress.report(f"Opening the sheet {name}")
        if archive := self._archive_with(name):
            with self._reading():
                archive.check_extent(name)
        head = []
        for block in self._blocks(name, threads=1, width=1):
            for number, cells in enumerate(block.rows, block.first_row):
                if cells.count(None) == len(cells):
                    continue
                padding: list[Cell] = [""] * block.first_column
                row = Row(number, padding + [as_cell(value) for value in cells])
                if row.filled:
                    head.append(row)
                if len(head) >= head_length(len(cells)):
                    return head
        return head

    def _read_body(self, name: str, layout: Layout) -> Body:
        builders = [RawColumnBuilder() for _ in layout.names]
        lines = [np.empty(0, dtype=np.int64)]
        row_count = 0
        for block in self._blocks(name, _THREADS, len(layout.names)):
            self.progress.report("Reading the rows", 0.7 * block.share_done)
            first_row = max(block.first_row, layout.start)
            rows = block.rows[first_row - block.first_row :]
            if not rows:
                continue
            width = block.first_column + len(rows[0])
            while len(builders) < width:  # a column that begins here was empty so far
                builder = RawColumnBuilder()
                builder.add_numbers(np.full(row_count, np.nan))
                builders.append(builder)
            empty_rows = [()] * len(rows)
            add_rows(builders[: block.first_column], empty_rows)
            add_rows(builders[block.first_column :], rows)
            lines.append(first_row + np.arange(len(rows)))
            row_count += len(rows)
        self._loaded = None
        columns = [with_long_durations(cells) for cells in finish_all(builders, self.progress)]
        body = Body(np.concatenate(lines), columns)
        if archive := self._archive_with(name):
            with self._reading():
                body.formats = archive.column_units(name, layout.start)
            body.serial_zero = archive.serial_zero
        return body

    def _blocks(self, name: str, threads: int, width: int) -> Iterator[_Block]:
        """The sheet's rows in order; a large sheet is read in slices, on several threads."""
        with self._reading(), ThreadPoolExecutor(threads) as pool:
            jobs: deque[Future[_Block]] = deque()
            if archive := self._archive_with(name):
                for sheet_slice in archive.slices(name, width):
                    jobs.append(pool.submit(_read_slice, sheet_slice, name))
                    if len(jobs) >= 2 * threads:
                        yield jobs.popleft().result()
            if not jobs:
                yield from self._unsliced_blocks(name)
            for job in jobs:
                yield job.result()

    def _unsliced_blocks(self, name: str) -> Iterator[_Block]:
        if self._loaded is None or self._loaded.name != name:
            self._loaded = self._load_sheet(name)
        sheet = self._loaded
        if not (sheet.start and sheet.end):
            return
        _, first_column = sheet.start
        last_row, _ = sheet.end
        # These begin at the sheet's first row, but at its first column that holds something.
        rows = sheet.iter_rows(preserve_errors=True, empty_as_none=True)
        done = 0
        for batch in batches(rows, self.progress, max(20, 40_000 // sheet.width)):
            yield _Block(done + 1, first_column, batch, share_done=done / (last_row + 1))
            done += len(batch)


def _check_password(content: bytes) -> None:
    """Raises `PasswordError` for a locked workbook. calamine tells so only of a file whose name gives the format."""
    with tempfile.TemporaryDirectory() as folder:
        for suffix in (".ods",) if content.startswith(b"PK") else (".xlsx", ".xls"):
            path = Path(folder, f"workbook{suffix}")
            path.write_bytes(content)
            try:
                CalamineWorkbook.from_path(path).close()
            except PasswordError:
                raise
            except CalamineError:
                continue


def _read_slice(sheet_slice: SheetSlice, name: str) -> _Block:
    book = CalamineWorkbook.from_filelike(packed(sheet_slice.parts))
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    row, column = sheet.start or (0, 0)
    rows = sheet.to_python(preserve_errors=True, empty_as_none=True)
    return _Block(row + 1, column, rows, sheet_slice.share_done)
