"""Rows to predict, prepared by the same steps as the rows that the model was fitted to."""

from dataclasses import replace
from functools import partial

import numpy as np

from regsel_desktop.analyses.shared.new_rows import ABSENT, OPEN_NEW_ROWS, NewRows, has_blank_response
from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.parser import parse_formula
from regsel_desktop.data.lags import with_lags
from regsel_desktop.data.memo import MemoTopic
from regsel_desktop.data.reading import ImportOptions, Source, read_table, sheet_names
from regsel_desktop.data.stacking import joined
from regsel_desktop.data.steps import Bin, Derive, HoldOut, Rename, SaveFit
from regsel_desktop.messages import Notice, Refusal, listed, suggestion
from regsel_desktop.progress import Progress
from regsel_desktop.project.opening import import_table
from regsel_desktop.project.preparation import replay
from regsel_desktop.project.response_kinds import kind_of
from regsel_desktop.project.sheets import likely_sheet, sheets_of
from regsel_desktop.project.state import Project
from regsel_desktop.project.table import ImportedTable
from regsel_desktop.project.terms import model_of

# The warnings of a guess, and the import option that settles each.
AMBIGUOUS = {"ambiguous_date": "date_order", "ambiguous_number": "decimal"}

_SHEETS = MemoTopic[str, ImportedTable](max_entries=1)


def has_rows_to_predict(project: Project) -> bool:
    """Whether there are new rows, a sealed holdout, or rows whose response is blank, or all are wanted. It is quick."""
    data = project.data
    if project.settings.options.get("predict", {}).get("rows") == "all" or wants_rows_at_risk(project):
        return True
    if project.new_rows or data.sealed is not None or wants_next_periods(project):
        return True
    try:
        return bool((has_blank_response(data, model_of(project).response) & data.available).any())
    except Refusal:
        return False


def wants_rows_at_risk(project: Project) -> bool:
    """The choice outlasts a change of response, and means nothing beside a number."""
    if project.settings.options.get("predict", {}).get("rows") != "at-risk":
        return False
    kind = kind_of(project)
    return kind is not None and kind.is_yes_no and kind.other is not None


def wants_next_periods(project: Project) -> bool:
    return bool(project.settings.options.get("predict", {}).get("periods"))


def sheet_to_predict(project: Project, progress: Progress | None = None) -> str | None:
    """The one other sheet of the data's workbook that has the model's columns, if the workbook is still at hand.

    It reads the top of each sheet, so the window must ask in a background job.
    """
    source = project.table.source
    if source is None:
        return None
    try:
        fitting = sheets_of(project, source, project.settings.formula, progress or Progress()).fitting
    except Refusal:  # of a model that cannot be read
        return None
    return fitting[0] if len(fitting) == 1 else None


def import_sheet(project: Project, sheet: str, progress: Progress) -> ImportedTable:
    """The rows to predict from a sheet of the data's own workbook."""
    if project.table.source is None:
        raise Refusal(
            f"A project keeps its table, but not the other sheets of {project.table.name}. Open that file for them.",
            remedy=OPEN_NEW_ROWS,
        )
    return project.data.remember(
        _SHEETS, sheet, partial(import_new_rows, project, project.table.source, progress, sheet)
    )


def with_new_rows(project: Project, rows: ImportedTable) -> Project:
    """The project that predicts these rows, even if it was set to predict others."""
    options = dict(project.settings.options)
    if "predict" in options:
        options["predict"] = {
            name: value for name, value in options["predict"].items() if name not in ("rows", "periods")
        }
    return replace(project, new_rows=rows, settings=project.settings.but(options=options))


def import_new_rows(project: Project, source: Source, progress: Progress, sheet: str | None = None) -> ImportedTable:
    """A few rows say little about their types, so each column is read as the one of its name was.

    Unless a workbook's `sheet` is named, it is the one that suits the project's model.
    """
    if sheet is None:
        sheet = likely_sheet(project, source, project.settings.formula, progress)
    elif not sheet_names(source):
        raise Refusal(f"{source.name} is not a workbook, so it has no sheet called {sheet}.")
    known = {**project.data.columns, **project.table.data.columns}
    shared = project.table.options.model_dump(include={"missing", "decimal", "date_order"})
    options = ImportOptions(sheet=sheet, **shared)
    first = read_table(source, options, progress).dataset
    if not first.columns.keys() & known.keys():
        raise Refusal(
            f"The new rows have none of the data's columns. Their first row must name them: {listed(known, 4)}."
        )
    guessed = {AMBIGUOUS[notice.code] for notice in first.notices if notice.code in AMBIGUOUS}
    if guessed and project.table.source:
        # Read 01/02/2024 and 1.234 as the model's own file showed them to be meant.
        decided = read_table(project.table.source, project.table.options, progress).decided
        options = options.model_copy(update=decided.model_dump(include=guessed))
    kinds = tuple((name, known[name].kind) for name in first.columns if name in known and known[name].kind != "logical")
    options = options.model_copy(update={"kinds": kinds})
    return replace(import_table(source, options, progress), source=None)


def new_rows_of(project: Project) -> NewRows | None:
    """The project's rows to predict, to be prepared only when an analysis needs them."""
    rows = project.new_rows
    if rows is None:
        return None
    name = rows.options.sheet or rows.name
    return NewRows(f"{rows.data.digest} {name}", partial(_prepared, project, rows.data), name)


def _prepared(project: Project, new: Dataset, progress: Progress) -> Dataset:
    """The steps run on both tables together with the new rows set aside, so bins and constants are the model's."""
    old = project.table.data
    count = old.row_count
    data = _stacked(project, new)
    # For each column, the imported ones that it is made from and that the new rows lack.
    lacking = {name: {name} for name in old.columns if name not in new.columns}
    prepared = project.prepared
    for step, fault, after in zip(prepared.steps, prepared.faults, prepared.stages[1:], strict=True):
        progress.check()
        if fault or isinstance(step, HoldOut):
            continue
        data = replay(data, step, progress)
        if isinstance(step, SaveFit):
            data = _with_new_fitted_values(data, step, count)
        if isinstance(step, Derive | Bin | Rename | SaveFit):
            name = step.name
            sources = [step.column] if isinstance(step, Rename) else data.lineage.origin(name).sources
            lacking[name] = set().union(*(lacking.get(source, ()) for source in sources))
            if name in new.columns and name not in old.columns:  # a derived or renamed column may be given directly
                given = joined(after.columns[name], new.columns[name], new.row_count)
                data = replace(data, columns={**data.columns, name: given})
                lacking[name] = set()
    tail = np.arange(count, count + new.row_count)
    notices = [replace(notice, message=f"In the new rows: {notice.message}", remedy=None) for notice in new.notices]
    notices += [_absent(name, lacking[name], old, new) for name in data.columns if lacking.get(name)]
    columns = {name: column.take(tail) for name, column in data.columns.items()}
    # One of their other columns may be what names the new rows.
    columns |= {name: column for name, column in new.columns.items() if name not in columns}
    return Dataset(columns, new.digest, tuple(notices))


def _stacked(project: Project, new: Dataset) -> Dataset:
    """The imported table with the new rows below it. Those, and any sealed ones, are set aside."""
    old = project.table.data
    columns = {name: joined(column, new.columns.get(name), new.row_count) for name, column in old.columns.items()}
    set_aside = np.arange(old.row_count + new.row_count) >= old.row_count
    if project.data.sealed is not None:
        set_aside[: old.row_count] = project.data.sealed
    return Dataset(columns, "", filtered=set_aside, first_baseline=old.first_baseline)


def _absent(name: str, sources: set[str], old: Dataset, new: Dataset) -> Notice:
    """The warning that a column cannot be made for the new rows, which lack these sources of it."""
    hint = suggestion(min(sources), new.columns.keys() - old.columns.keys())
    message = f"The new rows have no column {listed(sorted(sources))}, which the model needs.{hint}"
    return Notice(ABSENT, "warning", message, column=name)


def _with_new_fitted_values(data: Dataset, step: SaveFit, count: int) -> Dataset:
    """A fit leaves the rows after the first `count` empty, since it does not use them."""
    origin = data.lineage.origin(step.name)
    if origin.recipe is None:
        return data
    lagged = with_lags(data, parse_formula(step.formula))
    values = np.append(origin.column.values[:count], origin.recipe(lagged.columns).values[count:])
    return replace(data, columns={**data.columns, step.name: Column(values)})
