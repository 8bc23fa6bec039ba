"""From the bytes of a file to a Dataset. docs/import.md says how each thing is decided.

The reader of each format is imported when a file needs it, which keeps the start quick.
"""

import contextlib
import hashlib
from dataclasses import dataclass

from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.reading.cells import Body, cell_text
from regsel_desktop.data.reading.column_cells import Context
from regsel_desktop.data.reading.columns import type_columns
from regsel_desktop.data.reading.header import Layout, Sheet, find_layout
from regsel_desktop.data.reading.names import column_names, letters
from regsel_desktop.data.reading.options import ImportOptions, imported_dataset, info, options_refusal, warning
from regsel_desktop.data.reading.source import Source
from regsel_desktop.data.reading.summaries import drop_other_rows
from regsel_desktop.messages import Notice, Refusal, suggestion
from regsel_desktop.progress import Progress

__all__ = [
    "SUFFIXES",
    "WORKBOOK_SUFFIXES",
    "ImportOptions",
    "Imported",
    "Peek",
    "Source",
    "imported_dataset",
    "names_by_sheet",
    "peek",
    "read_table",
    "sheet_names",
]

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES, ".sav", ".zsav", ".dta")
PEEK_ROWS = 50


@dataclass(frozen=True)
class Imported:
    """`decided` has every option that applies to this file filled in; `missing` and `kinds` stay the user's."""

    dataset: Dataset
    decided: ImportOptions
    sheets: tuple[str, ...]


@dataclass(frozen=True)
class Peek:
    sheets: tuple[str, ...]
    decided: ImportOptions
    rows: tuple[tuple[int, tuple[str, ...]], ...]  # the first rows that are not empty: number in the file, cells


def read_table(source: Source, options: ImportOptions, progress: Progress) -> Imported:
    """The typed table in a file, with a notice for whatever was guessed or left out."""
    progress.report(f"Opening {source.name}")
    if not source.content:
        raise Refusal(f"{source.name} is empty: it has 0 bytes.")
    if _is_labelled(source):
        return _read_labelled(source, options, progress)
    sheet = _open(source, options, progress)
    where = f"The sheet {sheet.decided.sheet} of {source.name}" if sheet.sheets else source.name
    if not sheet.head:
        raise options_refusal(f"{where} is empty.")
    layout = find_layout(sheet.head, sheet.decided)
    body = sheet.read_body(layout)
    body.drop_empty_rows()
    if len(body.lines) and not options.all_rows:
        drop_other_rows(body, layout, progress)
    if not len(body.lines):
        raise options_refusal(f"{where} has only a header and no rows of data.")
    places, name_notices = _named_columns(body, layout)
    table = {name: body.columns[place] for name, place in places.items()}
    body.columns.clear()  # so that each is freed once it has its type
    notices = [*sheet.notices, *layout.notices, *body.notices, *name_notices]
    context = Context(sheet.decided, layout.decimal, layout.decimal_is_certain, body.lines, progress, notices)
    context.serial_zero = body.serial_zero
    for name, place in places.items():
        if unit := body.formats.get(letters(place)):
            context.formats[name] = unit
    columns = type_columns(table, context)
    decided = _with_layout(sheet.decided, layout)
    decided = decided.model_copy(update={"date_order": options.date_order or context.date_order})
    return Imported(_dataset(source, options, columns, notices), decided, sheet.sheets)


def peek(source: Source, options: ImportOptions) -> Peek:
    """As much as can be seen of the top of a file. It never refuses."""
    seen = Peek((), options, ())
    if not source.content:
        return seen
    with contextlib.suppress(Refusal):
        if _is_labelled(source):
            return _peek_labelled(source, options)
        if _is_workbook(source):
            from regsel_desktop.data.reading.workbook import Workbook

            book = Workbook(source, Progress())
            seen = Peek(book.sheets, options, ())
            sheet = book.open(options)
        else:
            sheet = _open(source, options, Progress())
        rows = tuple((row.number, tuple(map(cell_text, row.cells))) for row in sheet.head[:PEEK_ROWS])
        seen = Peek(sheet.sheets, sheet.decided, rows)
        if rows:
            layout = find_layout(sheet.head, sheet.decided)
            seen = Peek(sheet.sheets, _with_layout(sheet.decided, layout), rows)
    return seen


def sheet_names(source: Source) -> tuple[str, ...]:
    """A workbook's sheets, without reading any of them. Other files have none."""
    if not _is_workbook(source):
        return ()
    from regsel_desktop.data.reading.workbook import Workbook

    return Workbook(source, Progress()).sheets


def names_by_sheet(source: Source, progress: Progress) -> dict[str, list[str]]:
    """The names in the header of each sheet of a workbook. A sheet that cannot be read has none."""
    if not _is_workbook(source):
        return {}
    from regsel_desktop.data.reading.workbook import Workbook

    book = Workbook(source, progress)
    names: dict[str, list[str]] = {name: [] for name in book.sheets}
    for name in book.sheets:
        with contextlib.suppress(Refusal):
            sheet = book.open(ImportOptions(sheet=name))
            if sheet.head:
                names[name] = find_layout(sheet.head, sheet.decided).names
    return names


def _is_workbook(source: Source) -> bool:
    return source.content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def _is_labelled(source: Source) -> bool:
    # Stata files before version 13 have no signature.
    return source.content.startswith((b"$FL2", b"$FL3", b"<stata_dta>")) or source.name.lower().endswith(".dta")


def _open(source: Source, options: ImportOptions, progress: Progress) -> Sheet:
    if _is_workbook(source):
        from regsel_desktop.data.reading.workbook import Workbook

        return Workbook(source, progress).open(options)
    from regsel_desktop.data.reading.delimited import open_text

    return open_text(source, options, progress)


def _with_layout(options: ImportOptions, layout: Layout) -> ImportOptions:
    header_row = layout.header.number if layout.header else 0
    return options.model_copy(update={"header_row": header_row, "decimal": layout.decimal})


def _named_columns(body: Body, layout: Layout) -> tuple[dict[str, int], list[Notice]]:
    """The place in `body` of each column by its name, but for those without a name or a cell."""
    written = {}
    for index, cells in enumerate(body.columns):
        text = layout.names[index] if index < len(layout.names) else ""
        if text or cells.filled.any():
            written[index] = text
    names, notices = column_names(written)
    return dict(zip(names, written, strict=True)), notices


def _read_labelled(source: Source, options: ImportOptions, progress: Progress) -> Imported:
    from regsel_desktop.data.reading.labelled import apply_labels, read_labelled

    file = read_labelled(source, options, progress)
    if not len(file.body.lines):
        raise Refusal(f"{source.name} has no rows of data.")
    context = Context(options, options.decimal or ".", options.decimal is not None, file.body.lines, progress)
    # A labelled column that is to be a category gets its levels from the labels.
    kinds = tuple((name, kind) for name, kind in options.kinds if kind != "category" or name not in file.labels)
    dates = tuple((name, "date") for name in file.dates)  # the user's kinds come later, and so prevail
    context.options = options.model_copy(update={"kinds": dates + kinds})
    context.notices += file.body.notices
    columns = type_columns(dict(zip(file.names, file.body.columns, strict=True)), context)
    for name, labels in file.labels.items():
        kind = dict(options.kinds).get(name)
        if columns[name].kind == "number" and kind != "number":
            column, notices = apply_labels(name, columns[name], labels)
            if kind:
                columns[name] = column.as_category()
            else:
                columns[name] = column
                context.notices += notices
    decided = options.model_copy(update={"encoding": file.encoding})
    return Imported(_dataset(source, options, columns, context.notices), decided, ())


def _peek_labelled(source: Source, options: ImportOptions) -> Peek:
    from regsel_desktop.data.reading.labelled import read_labelled

    file = read_labelled(source, options, Progress(), PEEK_ROWS)
    rows = [tuple(file.names)]
    for row in range(len(file.body.lines)):
        rows.append(tuple(cell_text(cells.cell(row)) for cells in file.body.columns))
    return Peek((), options.model_copy(update={"encoding": file.encoding}), tuple(enumerate(rows)))


def _dataset(source: Source, options: ImportOptions, columns: dict[str, Column], notices: list[Notice]) -> Dataset:
    for name, column in columns.items():
        if column.missing_count == len(column.values):
            message = f"{name} has no values."
            if _is_workbook(source):
                message += " If it holds formulas, open the workbook and save it again, so that they are calculated."
            notices.append(info("empty_column", message, name))
    for name, _ in options.kinds:
        if name not in columns:
            message = f"A type is set for {name}, but the file has no such column.{suggestion(name, columns)}"
            notices.append(warning("unknown_column", message))
    digest = hashlib.sha256(f"{source.digest}\0{source.name}\0{options.model_dump_json()}".encode(errors="replace"))
    return imported_dataset(columns, digest.hexdigest(), tuple(notices), options)
