"""The flags that say which data to use and how to prepare it."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from regsel_desktop.analyses.base import AnyAnalysis
from regsel_desktop.cli import cluster
from regsel_desktop.cli.flags import flag_of, given_flags, read_flags
from regsel_desktop.cli.groups import is_resampling, with_groups
from regsel_desktop.data.expressions.parser import parse_assignment, parse_formula
from regsel_desktop.data.reading import ImportOptions, Source
from regsel_desktop.data.steps import ChangeType, Derive, Filter, HoldOut, SetBaseline, SetGroups, SetTime, Step
from regsel_desktop.design.response import sole_column
from regsel_desktop.files import PROJECT_SUFFIX
from regsel_desktop.messages import Refusal, counted, listed
from regsel_desktop.progress import Progress
from regsel_desktop.project.new_rows import import_new_rows, with_new_rows
from regsel_desktop.project.opening import import_table, replace_table, start_project
from regsel_desktop.project.preparation import prepare
from regsel_desktop.project.renaming import with_prepared
from regsel_desktop.project.sheets import SheetUnclear, likely_sheet
from regsel_desktop.project.state import Project, Settings
from regsel_desktop.project.storage import Saved, load_project
from regsel_desktop.project.table import ImportedTable


def _derive(text: str) -> Step:
    name, value = parse_assignment(text)
    return Derive(name=name, expression=str(value))


def _reference(text: str) -> Step:
    column, sign, level = text.partition("=")
    if not sign:
        raise Refusal(f"--reference needs COLUMN=LEVEL, not {text}.")
    return SetBaseline(column=column.strip(), level=level.strip())


def _holdout_share(text: str, given: argparse.Namespace) -> Step:
    return read_flags(
        HoldOut, {"share": text, "seed": given.seed, "groups": given.group_column, "response": _response(given)}
    )


def _holdout_last(text: str, given: argparse.Namespace) -> Step:
    return read_flags(HoldOut, {"last": text, "response": _response(given)})


def _response(given: argparse.Namespace) -> str | None:
    """The column that the command's first formula models, or that Build is to model."""
    flags = vars(given)
    texts = [flags.get("formula"), flags.get("candidates"), *(flags.get("formulas") or ())]
    if formula := next(filter(None, texts), None):
        return sole_column(parse_formula(formula)[0])
    return flags.get("column")


class StepFlag(NamedTuple):
    metavar: str
    help: str
    make: Callable[[str, argparse.Namespace], Step]  # from the flag's value, and the other flags


STEP_FLAGS = {
    "derive": StepFlag('"NAME = EXPR"', "add a column", lambda text, _: _derive(text)),
    "filter": StepFlag("EXPR", "keep the rows where this holds", lambda text, _: Filter(condition=text)),
    "factor": StepFlag(
        "COLUMN", "treat a column as a category", lambda text, _: ChangeType(column=text, kind="category")
    ),
    "reference": StepFlag("COLUMN=LEVEL", "make a level the baseline", lambda text, _: _reference(text)),
    "time": StepFlag("COLUMN", "the dates or numbers that order the rows", lambda text, _: SetTime(column=text)),
    "holdout": StepFlag("COLUMN", "seal the rows marked test, TRUE or 1", lambda text, _: HoldOut(column=text)),
    "holdout-share": StepFlag("SHARE", "seal a share of the rows, such as 0.25, drawn by --seed", _holdout_share),
    "holdout-last": StepFlag("COUNT", "seal so many periods at the end of --time", _holdout_last),
}


def _tagged(flag: str, value: str) -> tuple[str, str]:
    """All step flags append to one list, to keep their order, so each value carries its flag's name."""
    return flag, value


def add_data_flags(parser: argparse.ArgumentParser, analysis: AnyAnalysis) -> None:
    _add_import_flags(parser)
    group = parser.add_argument_group("preparing the data, in the order given")
    for name, flag in STEP_FLAGS.items():
        group.add_argument(
            f"--{name}",
            dest="steps",
            action="append",
            type=partial(_tagged, name),
            metavar=flag.metavar,
            help=flag.help,
        )
    group.add_argument("--group-column", metavar="COLUMN", help="a column whose rows belong together")
    # The data is read alike for every analysis, so those without these options have them as None.
    parser.set_defaults(new=None, new_sheet=None)
    if analysis.takes("new"):
        text = "the sheet with the rows to predict, in the workbook of --new or else in that of the data"
        parser.add_argument("--new-sheet", metavar="NAME", help=text)
    if not analysis.takes("seed"):
        parser.add_argument("--seed", type=int, help="for --holdout-share; this analysis draws nothing at random")
    if analysis.uses_cluster:
        cluster.add_cluster_flags(parser)


def add_project_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="PROJECT", help="a .regsel project")
    parser.add_argument("--data", type=Path, metavar="FILE", help="replay everything on this newer file")
    _add_import_flags(parser)
    cluster.add_cluster_flags(parser)


def _add_import_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the file; each is decided from the file unless given")
    group.add_argument("--sheet", help="the name of the sheet")
    group.add_argument("--header-row", metavar="N", help="the row that holds the names, or 0 for none")
    group.add_argument("--separator", type=lambda text: text.replace("\\t", "\t"), help="between cells; \\t for a tab")
    group.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    group.add_argument("--encoding", help="such as utf-8 or cp1250")
    group.add_argument("--date-order", choices=("dmy", "mdy"), help="how to read 01/02/2024")
    group.add_argument("--all-rows", action="store_true", default=None, help="keep totals and notes as rows")
    text = "sort all levels alphabetically, and take the first as the baseline however rare"
    group.add_argument("--first-baseline", action="store_true", default=None, help=text)
    group.add_argument("--missing", action="append", metavar="CODE", help="a further code for a missing value")
    group.add_argument(
        "--kind", dest="kinds", action="append", nargs=2, metavar=("COLUMN", "KIND"), help="number, date or category"
    )


def _refuse_import_flags(given: argparse.Namespace, advice: str) -> None:
    names = [name for name in ImportOptions.model_fields if name in given_flags(given)]
    if names:
        flags = listed("--kind" if name == "kinds" else flag_of(name) for name in names)
        raise Refusal(f"{flags} cannot apply to {given.file.name}: a project's table is already read. {advice}")


def read_data(given: argparse.Namespace, progress: Progress) -> Saved:
    """The project that FILE is or starts, with the steps and the new rows that the flags add."""
    cluster.use_cluster(given, progress)
    steps = tuple(STEP_FLAGS[name].make(text, given) for name, text in given.steps or ())
    if given.file.suffix.lower() == PROJECT_SUFFIX:
        _refuse_import_flags(given, "Give the data file instead, or read it again with: regsel run PROJECT --data FILE")
        saved = load_project(given.file, progress)
        if steps:
            earlier = saved.project.prepared
            prepared = prepare(saved.project.table.data, earlier.steps + steps, progress, earlier)
            saved = replace(saved, project=with_prepared(saved.project, prepared))
        if given.group_column:
            saved = with_groups(saved, given.group_column, is_resampling(given), progress)
    else:
        if given.group_column:
            steps += (SetGroups(column=given.group_column),)
        table = import_table(Source.from_path(given.file), read_flags(ImportOptions, vars(given)), progress)
        settings = Settings.model_construct(steps=steps)  # they are valid, and the validator is slow to build
        saved = Saved(start_project(table, settings, progress))
    saved.project.prepared.refuse_faults()
    if given.new or given.new_sheet:
        saved = replace(saved, project=with_new_rows(saved.project, _read_new_rows(given, saved.project, progress)))
    return saved


def _read_new_rows(given: argparse.Namespace, project: Project, progress: Progress) -> ImportedTable:
    source = Source.from_path(Path(given.new)) if given.new else project.table.source
    if source is None:
        raise Refusal(f"A project does not keep the other sheets of {project.table.name}. Name that file with --new.")
    try:
        sheet = given.new_sheet or likely_sheet(project, source, vars(given).get("formula"), progress)
    except SheetUnclear as unclear:
        raise Refusal(f"{unclear} Choose one with --new-sheet.") from None
    return import_new_rows(project, source, progress, sheet)


def read_project(given: argparse.Namespace, progress: Progress) -> tuple[Saved, list[str]]:
    """The project, on the newer file if one is given, and what that changed."""
    cluster.use_cluster(given, progress)
    if not given.data:
        _refuse_import_flags(given, "Add --data FILE to read a file in that way.")
    saved = load_project(given.file, progress)
    changes: list[str] = []
    if given.data:
        flags = given_flags(given)
        options = read_flags(ImportOptions, saved.project.table.options.model_dump() | flags)
        table = import_table(Source.from_path(given.data), options, progress)
        replaced = replace_table(saved.project, table, progress)
        changes = replaced.changes
        if saved.results and table.data.digest != saved.project.table.data.digest:
            changes.append(f"Not carried over from the earlier data: {counted(len(saved.results), 'stored result')}.")
            saved = replace(saved, results={})
        saved = replace(saved, project=replaced.project)
    saved.project.prepared.refuse_faults()
    return saved, changes
