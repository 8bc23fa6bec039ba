"""A report as plain data, from the same blocks that the panels show. Each format only lays it out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from regsel_desktop import __version__
from regsel_desktop.analyses.base import Topic
from regsel_desktop.analyses.options import ModelOptions, Options, SearchOptions
from regsel_desktop.design.formula import read_formula
from regsel_desktop.export.report.methods import methods_paragraph
from regsel_desktop.export.results import ResultSource
from regsel_desktop.messages import Notice, Refusal, counted
from regsel_desktop.project.outline import SUMMARY, report_sections, title_of
from regsel_desktop.project.requests import Request
from regsel_desktop.results.figures import Figure
from regsel_desktop.results.result import Result
from regsel_desktop.results.tables import Table

LEFT_OUT = "section-left-out"
MAX_FORMULA_LENGTH = 400
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


class Remark(NamedTuple):
    """A notice as a report prints it."""

    is_warning: bool
    message: str

    def __str__(self) -> str:
        return f"Warning: {self.message}" if self.is_warning else f"Note: {self.message}"


@dataclass(frozen=True)
class Chapter:
    """What a report says under one heading."""

    heading: str
    paragraphs: tuple[str, ...] = ()
    tables: tuple[Table, ...] = ()
    notices: tuple[Notice, ...] = ()
    figures: tuple[Figure, ...] = ()
    equation: str = ""

    @property
    def remarks(self) -> list[Remark]:
        """The notices, warnings first."""
        remarks = [Remark(notice.severity == "warning", notice.message) for notice in self.notices]
        return sorted(remarks, key=lambda remark: not remark.is_warning)


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    chapters: tuple[Chapter, ...]

    @property
    def omissions(self) -> list[str]:
        """A line for each chapter that had to be left out."""
        return [
            f"{chapter.heading}: {notice.message}"
            for chapter in self.chapters
            for notice in chapter.notices
            if notice.code == LEFT_OUT
        ]


def legible(text: str) -> str:
    """XML, and so Word and Excel, cannot hold control characters."""
    return _UNPRINTABLE.sub(" ", text)


def build_document(source: ResultSource, sections: Sequence[str], whole: bool = False) -> Document:
    """`whole` is for a workbook, which gets every row, and the numbers behind a table of text."""
    chapters = [chapter_of(key, source, sections, whole) for key in sections]
    subtitle = f"Data: {source.project.table.name} · RegSel {__version__}"
    filled = tuple(chapter for chapter in chapters if chapter.paragraphs or chapter.notices)
    return Document(title_of(source.project), subtitle, filled)


def chapter_of(key: str, source: ResultSource, sections: Sequence[str], whole: bool = False) -> Chapter:
    """The chapter of one of the report's `sections`. If its analysis refuses, it holds the reason."""
    topic, analysis = report_sections()[key]
    settings = source.project.settings
    note = tuple(line for line in settings.report.notes.get(key, "").splitlines() if line.strip())
    if key == SUMMARY:
        return Chapter(topic.heading, note)
    if analysis is None:
        return Chapter(topic.heading, (*note, methods_paragraph(source, sections)))
    try:
        request, result = source.get(analysis, every_row=whole)
        if topic.needs_option and not request.options.model_dump()[topic.needs_option]:
            raise Refusal(f"No {topic.needs_option} has been chosen.")
        tables = _tables(topic, result, whole)
        figures = _figures(topic, result)
        if not tables and not figures:
            raise Refusal("It does not apply with these options.")
    except Refusal as refusal:
        return Chapter(topic.heading, note, notices=(Notice(LEFT_OUT, "warning", f"Left out. {refusal}"),))
    view = result.section(topic.view) if topic.view else None
    equation = view.text if view and topic.with_text else ""
    return Chapter(topic.heading, (*note, _basis(request, result)), tables, result.notices, figures, equation)


def _tables(topic: Topic, result: Result, whole: bool) -> tuple[Table, ...]:
    names = (*topic.tables, *topic.workbook_tables) if whole else topic.tables
    return tuple(result.tables[name] for name in names if name in result.tables)


def _figures(topic: Topic, result: Result) -> tuple[Figure, ...]:
    if topic.view and (section := result.section(topic.view)):
        return section.figures
    return tuple(result.figures[name] for name in topic.figures if name in result.figures)


def _basis(request: Request, result: Result) -> str:
    """A page is read without the window, so it must say which model and rows it is about."""
    options = request.options
    rows = counted(result.n, "row")
    if isinstance(options, Options) and options.weights:
        rows += f", weighted by {options.weights}"
    if isinstance(options, SearchOptions):
        return f"Candidates: {_written_out(options.candidates, request)}, on {rows}."
    if isinstance(options, ModelOptions):
        return f"Model: {_written_out(options.formula, request)}, on {rows}."
    return f"On {rows}."


def _written_out(formula: str, request: Request) -> str:
    """With its dot expanded, and cut after a term if it is very long."""
    text = str(read_formula(formula, request.data))
    return text if len(text) <= MAX_FORMULA_LENGTH else f"{text[:MAX_FORMULA_LENGTH].rpartition(' + ')[0]} + …"
