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
    return Project(table, settings, prepare(table.data, settings.steps, progress))


@dataclass(frozen=True)
class Replacement:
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
        known = differences.new_row
        found = {row: int(known[row - 1]) + 1 if row <= len(known) else 0 for row in _rows_of(step)}
        kept, lost = tuple(filter(None, found.values())), tuple(old for old, new in found.items() if not new)
        if moved := [f"{old:,} to {new:,}" for old, new in found.items() if new not in (0, old)]:
            changes.append(f'The step "{step}" follows its rows: {listed(moved)}.')
        if lost:
            gone = listed(f"{row:,}" for row in lost)
            changes.append(f'The step "{step}" no longer applies to row {gone}: its record was not recognised.')
        if isinstance(step, Exclude):
            steps.append(step.model_copy(update={"rows": kept, "unmatched": step.unmatched + lost}))
        elif not lost:
            steps.append(step.model_copy(update={"row": kept[0]}) if kept else step)
    replaced = with_prepared(replace(project, table=table), prepare(table.data, tuple(steps), progress))
    faults = zip(steps, replaced.prepared.faults, strict=True)
    return Replacement(replaced, changes + [f'The step "{step}" fails: {fault}' for step, fault in faults if fault])


def with_files_of(table: ImportedTable, other: ImportedTable) -> ImportedTable:
    """The table, which now also knows the other's files, so that nothing is written over them."""
    return replace(table, files=tuple(dict.fromkeys([*table.files, *other.files])))


def refuse_data_file(path: Path, project: Project) -> None:
    """Refuses to write over a file that any of the project's data came from."""
    project.table.refuse_as_target(path)
    if project.new_rows:
        project.new_rows.refuse_as_target(path)


def _rows_of(step: Step) -> tuple[int, ...]:
    return step.rows if isinstance(step, Exclude) else (step.row,) if isinstance(step, EditCell) else ()
