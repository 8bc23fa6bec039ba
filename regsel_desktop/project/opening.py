"""Start a project from a file, and move a project on to a corrected one."""

from dataclasses import dataclass, replace

from regsel_desktop.data.differences import Differences
from regsel_desktop.data.reading import ImportOptions, Source, read_table
from regsel_desktop.data.steps import EditCell, Exclude, Step
from regsel_desktop.messages import listed
from regsel_desktop.progress import Progress
from regsel_desktop.project.following import with_prepared
from regsel_desktop.project.preparation import prepare
from regsel_desktop.project.state import ImportedTable, Project, Work


def import_table(source: Source, options: ImportOptions, progress: Progress) -> ImportedTable:
    return ImportedTable(source.name, read_table(source, options, progress).dataset, options, source)


def start_project(table: ImportedTable, work: Work, progress: Progress) -> Project:
    return Project(table, work, prepare(table.data, work.steps, progress))


@dataclass(frozen=True)
class Replacement:
    project: Project
    changes: list[str]


def replace_table(project: Project, table: ImportedTable, progress: Progress) -> Replacement:
    """Replay all steps. One that names a row follows its record, wherever that is in the new table."""
    differences = Differences(project.table.data, table.data, progress)
    changes = differences.summary()
    steps: list[Step] = []
    for step in project.work.steps:
        if not isinstance(step, Exclude | EditCell):
            steps.append(step)
            continue
        rows = step.rows if isinstance(step, Exclude) else (step.row,)
        found = {row: int(differences.new_row[row - 1]) + 1 if row <= len(differences.new_row) else 0 for row in rows}
        if moved := [f"{old:,} to {new:,}" for old, new in found.items() if new not in (0, old)]:
            changes.append(f'The step "{step}" follows its rows: {listed(moved)}.')
        if gone := [f"{old:,}" for old, new in found.items() if not new]:
            changes.append(
                f'The step "{step}" no longer applies to row {listed(gone)}: the new table has no such record.'
            )
        if kept := tuple(filter(None, found.values())):
            steps.append(step.model_copy(update={"rows": kept} if isinstance(step, Exclude) else {"row": kept[0]}))
    replaced = with_prepared(replace(project, table=table), prepare(table.data, tuple(steps), progress))
    faults = zip(steps, replaced.prepared.faults, strict=True)
    return Replacement(replaced, changes + [f'The step "{step}" fails: {fault}' for step, fault in faults if fault])
