"""The flags that say which data to use and how to prepare it."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from regsel_desktop.analyses.analysis import Analysis
from regsel_desktop.cli import cluster
from regsel_desktop.cli.flags import read_flags
from regsel_desktop.data.expressions.parser import parse_assignment
from regsel_desktop.data.reading import ImportOptions, Source
from regsel_desktop.data.steps import ChangeType, Derive, Filter, HoldOut, SetBaseline, Step
from regsel_desktop.files import PROJECT_SUFFIX
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress
from regsel_desktop.project.new_rows import import_new_rows
from regsel_desktop.project.opening import import_table, replace_table, start_project
from regsel_desktop.project.state import Work
from regsel_desktop.project.storage import Saved, load_project


def _derive(text: str) -> Step:
    name, value = parse_assignment(text)
    return Derive(name=name, expression=str(value))


def _reference(text: str) -> Step:
    column, sign, level = text.partition("=")
    if not sign:
        raise Refusal(f"--reference needs COLUMN=LEVEL, not {text}.")
    return SetBaseline(column=column.strip(), level=level.strip())


STEP_FLAGS: dict[str, tuple[str, str, Callable[[str], Step]]] = {
    "derive": ("'NAME = EXPR'", "add a column", _derive),
    "filter": ("EXPR", "keep the rows where this holds", lambda text: Filter(condition=text)),
    "factor": ("COLUMN", "treat a column as a category", lambda text: ChangeType(column=text, kind="category")),
    "reference": ("COLUMN=LEVEL", "make a level the baseline", _reference),
    "holdout": ("COLUMN", "seal the rows marked test, TRUE or 1", lambda text: HoldOut(column=text)),
}


def _tagged(flag: str, value: str) -> tuple[str, str]:
    return flag, value


def add_data_flags(parser: argparse.ArgumentParser, analysis: Analysis) -> None:
    _add_import_flags(parser)
    group = parser.add_argument_group("preparing the data, in the order given")
    for name, (metavar, text, _) in STEP_FLAGS.items():
        group.add_argument(
            f"--{name}", dest="steps", action="append", type=partial(_tagged, name), metavar=metavar, help=text
        )
    if "seed" not in analysis.options.model_fields:
        parser.add_argument("--seed", type=int, help="no effect here: this analysis draws nothing at random")
    if analysis.name in cluster.ANALYSES:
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
    group.add_argument("--missing", action="append", metavar="CODE", help="a further code for a missing value")
    group.add_argument(
        "--kind", dest="kinds", action="append", nargs=2, metavar=("COLUMN", "KIND"), help="number, date or category"
    )


def read_data(given: argparse.Namespace, progress: Progress) -> Saved:
    cluster.use_cluster(given, progress)
    steps = tuple(STEP_FLAGS[name][2](text) for name, text in given.steps or ())
    if given.file.suffix.lower() == PROJECT_SUFFIX:
        saved = load_project(given.file, progress)
        table, work = saved.project.table, saved.project.work
        project = start_project(table, work.but(steps=work.steps + steps), progress)
        saved = replace(saved, project=replace(project, new_rows=saved.project.new_rows))
    else:
        table = import_table(Source.from_path(given.file), read_flags(ImportOptions, vars(given)), progress)
        saved = Saved(start_project(table, Work(steps=steps), progress))
    saved.project.prepared.refuse_faults()
    if new := getattr(given, "new", None):
        rows = import_new_rows(saved.project, Source.from_path(Path(new)), progress)
        saved = replace(saved, project=replace(saved.project, new_rows=rows))
    return saved


def read_project(given: argparse.Namespace, progress: Progress) -> tuple[Saved, list[str]]:
    """The project, on the newer file if one is given, and what that changed."""
    cluster.use_cluster(given, progress)
    saved, changes = load_project(given.file, progress), []
    if given.data:
        flags = {name: value for name, value in vars(given).items() if value is not None}
        options = read_flags(ImportOptions, saved.project.table.options.model_dump() | flags)
        replaced = replace_table(saved.project, import_table(Source.from_path(given.data), options, progress), progress)
        saved, changes = Saved(replaced.project, saved.analyses), replaced.changes
    saved.project.prepared.refuse_faults()
    return saved, changes
