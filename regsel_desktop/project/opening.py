"""Start a project from a file, and move a project on to a corrected one."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from regsel_desktop.data.differences import Differences
from regsel_desktop.data.reading import ImportOptions, Source, read_table
from regsel_desktop.data.steps import EditCell, Exclude, Step
from regsel_desktop.messages import listed
from regsel_desktop.progress import Progress
from regsel_desktop.project.preparation import prepare
from regsel_desktop.project.renaming import with_prepared
from regsel_desktop.project.state import Project, Settings
from regsel_desktop.project.table import DataFile, ImportedTable, dataset_of


def import_table(source: Source, options: ImportOptions, progress: Progress) -> ImportedTable:
    read = read_table(source, options, progress).dataset
    data = dataset_of(read.columns, read.notices, options)
    return ImportedTable(source.name, data, options, source, (DataFile.of(source),))


def start_project(table: ImportedTable, settings: Settings, progress: Progress) -> Project:
    prepared = prepare(table.data, settings.steps, progress)
    return Project(table, settings.model_copy(update={"steps": prepared.steps}), prepared)


def with_settings(project: Project, settings: Settings, progress: Progress) -> Project:
    """The project after an edit. If that sets Groups or Time, the data are prepared again, which may be refused."""
    if settings.steps == project.settings.steps:
        return replace(project, settings=settings)
    prepared = prepare(project.table.data, settings.steps, progress, project.prepared).refuse_faults(project.prepared)
    return replace(project, settings=settings.but(steps=prepared.steps), prepared=prepared)


@dataclass(frozen=True)
class Replacement:
    """A project on a new table, and sentences that say what differs."""

    project: Project
    changes: list[str]


def replace_table(project: Project, table: ImportedTable, progress: Progress) -> Replacement:
    """Replay all steps. One that names a row follows its record, wherever that is in the new table."""
    table = with_files_of(table, project.table)
    named = [row - 1 for step in project.settings.steps for row in _rows_of(step)]
    differences = Differences(project.table.data, table.data, np.array(named, dtype=np.int64), progress)
    changes = differences.summary()
    steps: list[Step] = []
    for step in project.settings.steps:
        new_numbers = {row: _new_number(row, differences) for row in _rows_of(step)}
        changes += _row_changes(step, new_numbers)
        if followed := _following(step, new_numbers):
            steps.append(followed)
    replaced = with_prepared(replace(project, table=table), prepare(table.data, tuple(steps), progress))
    for step, fault in zip(replaced.prepared.steps, replaced.prepared.faults, strict=True):
        if fault:
            changes.append(f'The step "{step}" fails: {fault}')
    return Replacement(replaced, changes)


def _new_number(row: int, differences: Differences) -> int | None:
    """The number, counted from 1, of this row's record in the new table. None if it was not recognised."""
    if row > len(differences.new_row):
        return None
    place = int(differences.new_row[row - 1])
    return place + 1 if place >= 0 else None


def _row_changes(step: Step, new_numbers: dict[int, int | None]) -> list[str]:
    """Sentences on the step's rows that have moved or are lost."""
    moved = [f"{old:,} to {new:,}" for old, new in new_numbers.items() if new not in (None, old)]
    lost = [f"{old:,}" for old, new in new_numbers.items() if new is None]
    changes = []
    if moved:
        changes.append(f'The step "{step}" follows its rows: {listed(moved)}.')
    if lost:
        changes.append(f'The step "{step}" no longer applies to row {listed(lost)}: its record was not recognised.')
    return changes


def _following(step: Step, new_numbers: dict[int, int | None]) -> Step | None:
    """The step with its rows renumbered, or None for an edit whose row is lost."""
    if isinstance(step, Exclude):
        found = tuple(new for new in new_numbers.values() if new is not None)
        lost = tuple(old for old, new in new_numbers.items() if new is None)
        return step.model_copy(update={"rows": found, "unmatched": step.unmatched + lost})
    if isinstance(step, EditCell):
        row = new_numbers[step.row]
        return None if row is None else step.model_copy(update={"row": row})
    return step


def with_files_of(table: ImportedTable, other: ImportedTable) -> ImportedTable:
    """The table, which now also knows the other's files, so that nothing is written over them."""
    return replace(table, files=tuple(dict.fromkeys([*table.files, *other.files])))


def refuse_data_file(path: Path, project: Project) -> None:
    """Refuses to write over a file that any of the project's data came from."""
    project.table.refuse_as_target(path)
    if project.new_rows:
        project.new_rows.refuse_as_target(path)


def _rows_of(step: Step) -> tuple[int, ...]:
    """The numbers of the rows that a step names."""
    if isinstance(step, Exclude):
        return step.rows
    if isinstance(step, EditCell):
        return (step.row,)
    return ()
