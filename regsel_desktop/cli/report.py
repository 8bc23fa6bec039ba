"""`regsel report`."""

import argparse
import os
from pathlib import Path

from regsel_desktop.cli import inputs
from regsel_desktop.cli.output import printable
from regsel_desktop.data.reading import SUFFIXES
from regsel_desktop.export.formats.xlsx import is_own_workbook
from regsel_desktop.export.results import ResultSource
from regsel_desktop.export.write import FORMATS, suffix_of, write_report
from regsel_desktop.files import PROJECT_SUFFIX
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress
from regsel_desktop.project.outline import report_sections, sections_of
from regsel_desktop.runtime.compiler import run_at_once


def add_report_flags(parser: argparse.ArgumentParser) -> None:
    inputs.add_project_flags(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help=f"ends in {', '.join(FORMATS)}")
    text = f"in place of the project's own sections, in the order given: {', '.join(report_sections())}"
    parser.add_argument("--section", action="append", choices=report_sections(), metavar="NAME", help=text)
    parser.add_argument("--overwrite", action="store_true", help="replace a workbook that RegSel did not write")
    parser.set_defaults(action=_report)


def _refuse_users_data(path: Path) -> None:
    """The window asks before it replaces a file. A command cannot, so it leaves alone whatever may hold data."""
    if not os.path.isfile(path):  # noqa: PTH113 (never raises)
        return
    if path.resolve().suffix.lower() not in (*SUFFIXES, PROJECT_SUFFIX):
        return
    if not is_own_workbook(path):
        raise Refusal(f"{path.name} exists and may hold your data. Choose another name, or add --overwrite.")


def _report(given: argparse.Namespace, progress: Progress) -> str:
    saved, changes = inputs.read_project(given, progress)
    suffix_of(given.output, FORMATS, saved.project)
    if not given.overwrite:
        _refuse_users_data(given.output)
    sections = list(dict.fromkeys(given.section or sections_of(saved.project.settings, saved.analyses)))
    results = ResultSource(saved.project, progress, saved.results.get)
    omissions = run_at_once(lambda: write_report(given.output, results, sections), progress)
    return "\n".join(map(printable, [*changes, *omissions, f"Wrote {given.output}"]))
