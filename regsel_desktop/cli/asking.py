"""The question that a command's flags ask of a project."""

import argparse

from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.cli.flags import given_flags, read_flags
from regsel_desktop.project.commands import inherited_options
from regsel_desktop.project.new_rows import new_rows_of
from regsel_desktop.project.requests import Request
from regsel_desktop.project.storage import Saved


def request_of(given: argparse.Namespace, saved: Saved) -> Request:
    """What the flags leave unsaid comes from the project."""
    analysis = analysis_named(given.command)
    flags = given_flags(given)
    formula = flags.get("formula") or flags.get("candidates")
    inherited = inherited_options(saved.project, saved.analyses, analysis, formula)
    options = read_flags(analysis.options, inherited | flags | {"new": new_rows_of(saved.project)})
    return Request(analysis, saved.project.data, options)
