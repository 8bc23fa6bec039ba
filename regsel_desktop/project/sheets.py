"""Which sheet of a workbook holds the rows to predict, or a column that the data lack."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from regsel_desktop.data.dataset import UnknownColumn
from regsel_desktop.data.memo import MemoTopic
from regsel_desktop.data.reading import Source, names_by_sheet, peek, sheet_names
from regsel_desktop.design.formula import read_formula
from regsel_desktop.messages import Refusal, listed
from regsel_desktop.progress import Progress
from regsel_desktop.project.state import Project
from regsel_desktop.project.table import DataFile, ImportedTable


class _Workbook(NamedTuple):
    sheets: tuple[str, ...]
    training: str | None
    headers: dict[str, list[str]]  # the names of each sheet's columns


_NAMES_BY_SHEET = MemoTopic[None, dict[str, list[str]]]()
_OWN_WORKBOOK = MemoTopic[None, _Workbook]()  # the Summary asks about it after every edit


@dataclass(frozen=True)
class Sheets:
    """The sheets of a file. One that is no workbook has none."""

    names: tuple[str, ...] = ()
    training: str | None = None  # that the data were read from, if this is their workbook
    fitting: tuple[str, ...] = ()  # the others that have the model's columns
    related: tuple[str, ...] = ()  # the others that have any column of the data


class SheetUnclear(Refusal):
    """The user must choose among these sheets."""

    def __init__(self, message: str, sheets: Sheets) -> None:
        super().__init__(message)
        self.sheets = sheets


def sheets_of(project: Project, source: Source, formula: str | None, progress: Progress) -> Sheets:
    """From the top of each sheet. Without a formula, a sheet fits if it has most of the data's columns."""
    is_own = source is project.table.source
    read = partial(_read_workbook, project, source, progress)
    names, training, headers = project.table.data.remember(_OWN_WORKBOOK, None, read) if is_own else read()
    known = project.data.columns.keys() | project.table.data.columns.keys()
    fitting = []
    related = []
    for name, header_names in headers.items():
        header = set() if name == training else set(header_names)
        if header & known:
            related.append(name)
            if _has_columns(project, formula, header):
                fitting.append(name)
    return Sheets(names, training, tuple(fitting), tuple(related))


def _read_workbook(project: Project, source: Source, progress: Progress) -> _Workbook:
    names = sheet_names(source)
    if len(names) < 2:
        return _Workbook(names, None, {})
    return _Workbook(names, _training_sheet(project, source), names_by_sheet(source, progress))


def likely_sheet(project: Project, source: Source, formula: str | None, progress: Progress) -> str | None:
    """The sheet to read when none is named, or None if the file offers no choice. Raises `SheetUnclear`."""
    sheets = sheets_of(project, source, formula, progress)
    if len(sheets.names) < 2:
        return None
    # A lone sheet that lacks a column is read all the same, so that the prediction can name the column.
    likely = sheets.fitting or sheets.related
    if len(likely) == 1:
        return likely[0]
    if sheets.fitting:
        message = f"Several sheets of {source.name} have the model's columns: {listed(sheets.fitting)}."
    elif sheets.training:
        message = (
            f"Only the sheet {sheets.training} of {source.name} has the model's columns, and the model is fitted to "
            f"it. The sheets are {listed(sheets.names)}."
        )
    else:
        message = f"No sheet of {source.name} has the model's columns. The sheets are {listed(sheets.names)}."
    raise SheetUnclear(message, sheets)


@contextmanager
def naming_other_sheets(table: ImportedTable, progress: Progress) -> Iterator[None]:
    """The refusal of an unknown column says which sheets have it. Only then are they read, so this belongs in a job."""
    try:
        yield
    except UnknownColumn as refusal:
        source = table.source
        if source is not None and refusal.name not in table.data.columns:  # or else a step has removed it
            by_sheet = table.data.remember(_NAMES_BY_SHEET, None, lambda: names_by_sheet(source, progress))
            if sheets := [sheet for sheet, names in by_sheet.items() if refusal.name in names]:
                where = f"the sheet {sheets[0]}" if len(sheets) == 1 else f"the sheets {listed(sheets, 4)}"
                refusal.args = (
                    f"There is no column named {refusal.name} in the sheet that was read. It is in {where}: set the "
                    "sheet in the import options.",
                )
        raise


def _training_sheet(project: Project, source: Source) -> str | None:
    """The workbook is known by its bytes, or by its name if it has been edited since."""
    table = project.table
    if source.name != table.name and DataFile.of(source).digest not in {file.digest for file in table.files}:
        return None
    return table.options.sheet or peek(table.source or source, table.options).decided.sheet


def _has_columns(project: Project, formula: str | None, header: set[str]) -> bool:
    """A column that the steps make may be there itself, or in the columns that it is made from."""
    data = project.data
    imported = list(project.table.data.columns)
    variables = read_formula(formula, data).variables[1:] if formula else ()
    needed = {name for node in variables for name in node.names() if name in data.columns}
    if not needed:
        return 2 * len(header.intersection(imported)) >= len(imported)
    return all(imported[place] in header for place in data.lineage.imported_in(needed - header))
