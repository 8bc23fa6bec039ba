"""A methods paragraph: how the data were prepared, and then what each analysis of a report says that it did."""

from collections.abc import Iterator, Sequence

import numpy as np

from regsel_desktop import __version__
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.steps import Drop, EditCell, HoldOut, Rename
from regsel_desktop.export.results import ResultSource
from regsel_desktop.messages import Refusal, counted, listed, was_or_were
from regsel_desktop.project.kept import searched_rows_of
from regsel_desktop.project.outline import model_if_any, report_sections
from regsel_desktop.project.state import Project
from regsel_desktop.results.record import Record


def methods_paragraph(source: ResultSource, sections: Sequence[str]) -> str:
    records = list(_records(source, sections))
    sentences = [*_preparation(source.project), *_model(source)]
    sentences += [sentence for record in records for sentence in record.sentences]
    seeds = dict.fromkeys(str(record.seed) for record in records if record.seed is not None)
    if seeds:
        sentences.append(
            f"The analysis was done in RegSel {__version__}, with random numbers from seed {listed(seeds)}."
        )
    else:
        sentences.append(f"The analysis was done in RegSel {__version__}.")
    return " ".join(dict.fromkeys(filter(None, sentences)))


def _records(source: ResultSource, sections: Sequence[str]) -> Iterator[Record]:
    names = dict.fromkeys(each.analysis for key, each in report_sections().items() if key in sections and each.analysis)
    for name in names:
        try:
            yield source.get(name)[1].record
        except Refusal:
            continue


def _preparation(project: Project) -> Iterator[str]:
    data = project.data
    yield f"The data ({project.table.name}) had {counted(data.row_count, 'row')}."
    applied = [step for step, fault in zip(project.settings.steps, project.prepared.faults, strict=True) if not fault]
    # An edit's own words would give a cell's value away.
    steps = [str(step) for step in applied if not isinstance(step, EditCell | Rename | Drop | HoldOut)]
    if steps:
        yield f"They were prepared in this order: {'; '.join(step[0].lower() + step[1:] for step in steps)}."
    if edits := [step.column for step in applied if isinstance(step, EditCell)]:
        columns = listed(dict.fromkeys(edits))
        yield f"{counted(len(edits), 'cell')} of {columns} {was_or_were(len(edits))} edited by hand."
    if gone := data.row_count - int(data.with_seal(False).available.sum()):
        yield f"Filters and exclusions set aside {counted(gone, 'row')}."
    yield from _holdout(data)


def _holdout(data: Dataset) -> Iterator[str]:
    if data.holdout is None:
        return
    count = int(np.count_nonzero(data.holdout.rows & data.with_seal(False).available))
    held = f"We held out {counted(count, 'row')} for testing ({data.holdout.description})"
    if data.holdout.is_sealed:
        yield f"{held}, and used them in no fit or search."
    else:
        yield f"{held}, and then fitted the final model on all rows."


def _model(source: ResultSource) -> Iterator[str]:
    model = model_if_any(source.project)
    if model is None:
        return
    try:
        yield from source.get("fit")[1].record.sentences
    except Refusal as refusal:
        yield f"The model could not be fitted. {refusal}"
        return
    if searched_rows_of(source.project.settings, model) is not None:
        yield "This model comes from a search on the same data, so its p-values and R² are optimistic."
