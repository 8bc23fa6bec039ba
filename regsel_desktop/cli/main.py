"""Read a command, run it, and print its result or the reason why not."""

import argparse
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from regsel_desktop import __version__
from regsel_desktop.analyses.catalogue import CATALOGUE, analysis_named
from regsel_desktop.cli import groups, inputs
from regsel_desktop.cli.asking import request_of
from regsel_desktop.cli.flags import add_flags, read_flags
from regsel_desktop.cli.output import as_json, as_text, printable, show
from regsel_desktop.cli.saving import find_target, save_analysis, save_results
from regsel_desktop.cli.waiting import with_progress
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Cancelled, Progress
from regsel_desktop.project.requests import SEARCH_HISTORY_OPTIONS, request_for
from regsel_desktop.project.sheets import naming_other_sheets
from regsel_desktop.project.storage import ChangedOnDisk
from regsel_desktop.results.result import Result
from regsel_desktop.runtime.compiler import compile_kernels, run_at_once
from regsel_desktop.runtime.jobs import unexpected

INTERRUPTED = 130
OTHER_COMMANDS = {  # than the analyses
    "run": "recompute the analyses of a saved project",
    "report": "write the report of a saved project",
    "compile": "compile the searches now, so that no later command waits for that",
    "self-test": "open an example in the window, and run each analysis and export",
}
SINGLE_QUOTES = 'regsel: this shell does not know single quotes. Use double ones, as in "y ~ x1 + x2".'


def run_command(arguments: list[str]) -> int:
    """Gives the exit status."""
    if _is_split_at_spaces(arguments):
        print(SINGLE_QUOTES, file=sys.stderr)
        return 2
    given = _parser(arguments[0]).parse_args(arguments)
    try:
        show(with_progress(lambda progress: given.action(given, progress)))
    except Cancelled:
        return INTERRUPTED
    except Exception as error:
        print(printable(f"regsel: {error if isinstance(error, Refusal) else unexpected(error)}"), file=sys.stderr)
        return 1
    return 0


def _is_split_at_spaces(arguments: list[str]) -> bool:
    """Whether a formula in single quotes has arrived in pieces, as cmd.exe passes it on."""
    if "~" not in arguments:
        return False
    return any(argument.startswith("'") for argument in arguments[: arguments.index("~")])


@cache
def _parser(wanted: str) -> argparse.ArgumentParser:
    """With only the `wanted` command, if there is such a one. Loading every analysis would slow each one down."""
    parser = argparse.ArgumentParser(
        "regsel", description="Build, test and select regression models. `regsel` and `regsel FILE` open the window."
    )
    parser.add_argument("--version", action="version", version=f"RegSel {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    summaries = {name: entry.summary for name, entry in CATALOGUE.items()} | OTHER_COMMANDS
    if wanted in summaries:
        _add_flags_of(wanted, commands.add_parser(wanted, description=summaries[wanted], allow_abbrev=False))
    else:
        for name, summary in summaries.items():
            commands.add_parser(name, help=summary)
    return parser


def _add_flags_of(command: str, parser: argparse.ArgumentParser) -> None:
    if command == "report":
        from regsel_desktop.cli.report import add_report_flags  # no other command needs the writers

        add_report_flags(parser)
    elif command == "run":
        _add_result_flags(parser)
        inputs.add_project_flags(parser)
        parser.set_defaults(action=_run)
    elif command == "compile":
        parser.set_defaults(action=_compile)
    elif command in CATALOGUE:
        analysis = analysis_named(command)
        _add_result_flags(parser)
        parser.add_argument("file", type=Path, metavar="FILE", help="a data file, or a project for its data")
        add_flags(parser, analysis.options, analysis.arguments, skip=SEARCH_HISTORY_OPTIONS)
        inputs.add_data_flags(parser, analysis)
        parser.set_defaults(action=_analyse)


def _add_result_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=("text", "json"), default="text", help="how to print the result")
    parser.add_argument("--save", type=Path, metavar="PROJECT", help="also save a .regsel project, or add to one")
    parser.add_argument("--overwrite", action="store_true", help="let --save replace a project of other data")


def _compile(_: argparse.Namespace, progress: Progress) -> str:
    return printable(f"The compiled searches are in {compile_kernels(progress)}")


def _analyse(given: argparse.Namespace, progress: Progress) -> str:
    analysis = analysis_named(given.command)
    read_flags(analysis.options, vars(given) | {"new": None})  # before the file is read, which may take a while
    saved = inputs.read_data(given, progress)
    added = None if groups.is_resampling(given) else groups.missing_intercept(given, saved.project)
    given = groups.with_intercept(given, added)
    with naming_other_sheets(saved.project.table, progress):
        request = request_of(given, saved)
        target = find_target(given, saved, progress) if given.save else None
        result = run_at_once(partial(request.run, progress), progress)
    shown = replace(result, notices=(groups.added_notice(given, added), *result.notices)) if added else result
    output = json.dumps(as_json(shown)) if given.format == "json" else as_text(shown)
    if target:
        with _printing_if_unsaved(output):
            save_analysis(given, target, request, result, progress)
    return output


@contextmanager
def _printing_if_unsaved(output: str) -> Iterator[None]:
    """A result that may have taken long is not lost because the project changed meanwhile."""
    try:
        yield
    except ChangedOnDisk as refusal:
        show(output)
        raise Refusal(f"{refusal} Run the command again, or save under another name.") from None


def _run(given: argparse.Namespace, progress: Progress) -> str:
    saved, changes = inputs.read_project(given, progress)
    target = find_target(given, saved, progress) if given.save else None
    results: dict[str, Result] = {}  # by analysis
    searches: dict[str, Result] = {}  # those worth storing, by key
    refusals: list[str] = []
    for name in saved.analyses:
        try:
            request = request_for(saved.project, analysis_named(name), every_row=True)
            result = run_at_once(partial(request.run, progress), progress)
        except Refusal as refusal:
            refusals.append(f"{name}: {refusal}")
            continue
        results[name] = result
        if request.analysis.estimate and result.finished:
            searches[request.key] = result
    output = _json_of_run(results, changes) if given.format == "json" else _text_of_run(results, changes)
    if refusals:  # the analyses that still work are not held back
        if results:
            show(output)
        if target:
            refusals.append(f"Nothing was saved to {target.path.name}.")
        raise Refusal(" ".join(refusals))
    if target:
        with _printing_if_unsaved(output):
            save_results(target, target.base.project, list(saved.analyses), searches, progress)
    return output


def _json_of_run(results: dict[str, Result], changes: list[str]) -> str:
    entries = [{"analysis": name, **as_json(result)} for name, result in results.items()]
    return json.dumps({"results": entries, "changes": changes})


def _text_of_run(results: dict[str, Result], changes: list[str]) -> str:
    pages = [f"== {name} ==\n{as_text(result)}" for name, result in results.items()]
    return "\n\n".join([*map(printable, changes), *pages]) or "The project holds no analyses yet."
