"""`regsel report`."""

import argparse
from pathlib import Path

from regsel_desktop.cli import inputs
from regsel_desktop.cli.output import printable
from regsel_desktop.export.answers import Answers
from regsel_desktop.export.report import FORMATS, write_report
from regsel_desktop.progress import Progress
from regsel_desktop.project.report import TOPICS, sections_of


def add_report_command(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    summary = "write the report of a saved project"
    parser = commands.add_parser("report", help=summary, description=summary, allow_abbrev=False)
    inputs.add_project_flags(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help=f"ends in {', '.join(FORMATS)}")
    text = f"in place of the project's own sections, in the order given: {', '.join(TOPICS)}"
    parser.add_argument("--section", action="append", choices=TOPICS, metavar="NAME", help=text)
    parser.set_defaults(action=_report)


def _report(given: argparse.Namespace, progress: Progress) -> str:
    saved, changes = inputs.read_project(given, progress)
    sections = list(dict.fromkeys(given.section or sections_of(saved.project.work, saved.analyses)))
    omissions = write_report(given.output, Answers(saved.project, progress, saved.results.get), sections)
    return "\n".join(map(printable, [*changes, *omissions, f"Wrote {given.output}"]))
