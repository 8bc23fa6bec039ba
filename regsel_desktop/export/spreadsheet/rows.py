"""The prepared data and the predictions, as CSV or Excel."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.labels import model_label
from regsel_desktop.export.formats.excel import add_table
from regsel_desktop.export.formats.xlsx import BOLD, Entry, Styled, column_width, date_entry, new_book, refuse_many_rows
from regsel_desktop.export.report.document import Chapter
from regsel_desktop.export.results import ResultSource
from regsel_desktop.export.spreadsheet.clipboard import inert
from regsel_desktop.export.write import ROW_FORMATS, suffix_of
from regsel_desktop.files import replacing
from regsel_desktop.progress import Progress
from regsel_desktop.project.terms import model_of
from regsel_desktop.results.tables import Cell

Value = TypeVar("Value")
BLOCK_ROWS = 500


def write_data(path: Path, source: ResultSource) -> None:
    """The rows that are neither filtered out nor excluded, after all steps. A holdout's rows are among them."""
    data = source.project.data.with_seal(False)
    progress = source.progress
    if suffix_of(path, ROW_FORMATS, source.project) == ".csv":
        _write_csv(path, list(data.columns), _rows(data, progress, _cells), progress)
        return
    refuse_many_rows("Data", int(data.available.sum()) + 1)
    widths = [column_width([name], 40) for name in data.columns]
    with replacing(path, progress.check) as file, new_book(file) as book:
        book.add_sheet("Data", widths, _sheet_rows(data, progress), frozen_rows=1)


def write_predictions(path: Path, source: ResultSource) -> None:
    suffix = suffix_of(path, ROW_FORMATS, source.project)
    result = source.get("predict", every_row=True)[1]
    table = result.tables["predictions"]
    progress = source.progress
    if suffix == ".csv":
        rows = ([row.get(field.key) for field in table.fields] for row in table.rows)
        _write_csv(path, [field.label for field in table.fields], rows, progress)
        return
    chapter = Chapter("New rows", (f"Model: {model_label(model_of(source.project))}",), notices=result.notices)
    with replacing(path, progress.check) as file, new_book(file) as book:
        add_table(book, table, chapter, progress)


def _sheet_rows(data: Dataset, progress: Progress) -> Iterator[Sequence[Entry]]:
    yield [Styled(name, BOLD) for name in data.columns]
    yield from _rows(data, progress, _entries)


def _rows(
    data: Dataset, progress: Progress, cells_of: Callable[[Column], Sequence[Value]]
) -> Iterator[Sequence[Value]]:
    rows = data.available_rows
    for start in range(0, len(rows), BLOCK_ROWS):
        progress.check()
        progress.report("Writing the rows", start / len(rows))
        block = rows[start : start + BLOCK_ROWS]
        columns = [cells_of(column.take(block)) for column in data.columns.values()]
        yield from zip(*columns, strict=True)


def _cells(column: Column) -> list[Cell]:
    if column.kind != "number":
        return [column.text(value) or None for value in column.values.tolist()]
    cells = column.values.astype(object)
    is_whole = (column.values == np.trunc(column.values)) & (abs(column.values) < 1e15)
    cells[is_whole] = column.values[is_whole].astype(np.int64)
    return list(cells)


def _entries(column: Column) -> Sequence[Entry]:
    cells = _cells(column)
    if column.kind == "date":
        return [date_entry(str(cell)) if cell else None for cell in cells]
    return cells


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Cell]], progress: Progress) -> None:
    """Excel reads UTF-8 only after its byte-order mark."""
    with replacing(path) as file:
        text = io.TextIOWrapper(file, "utf-8-sig", newline="")
        writer = csv.writer(text)
        writer.writerow(map(inert, header))
        for row in rows:
            progress.check()
            writer.writerow(map(inert, row))
        text.detach()
