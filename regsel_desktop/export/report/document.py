"""A report as plain data, from the same blocks that the panels show. Each format only lays it out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from regsel_desktop import __version__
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
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Chapter:
    heading: str
    paragraphs: tuple[str, ...] = ()
    tables: tuple[Table, ...] = ()
    notices: tuple[Notice, ...] = ()
    figures: tuple[Figure, ...] = ()
    equation: str = ""

    @property
    def remarks(self) -> list[tuple[str, str]]:
        """Each notice after the word for its severity, warnings first."""
        ordered = sorted(self.notices, key=lambda notice: notice.severity != "warning")
        return [("Warning" if notice.severity == "warning" else "Note", notice.message) for notice in ordered]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    chapters: tuple[Chapter, ...]

    @property
    def omissions(self) -> list[str]:
        return [f"{each.heading}: {n.message}" for each in self.chapters for n in each.notices if n.code == LEFT_OUT]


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
        names = (*topic.tables, *topic.workbook_tables) if whole else topic.tables
        tables = tuple(result.tables[name] for name in names if name in result.tables)
        view = result.section(topic.view) if topic.view else None
        figures = view.figures if view else tuple(result.figures[n] for n in topic.figures if n in result.figures)
        if not tables and not figures:
            raise Refusal("It does not apply with these options.")
    except Refusal as refusal:
        return Chapter(topic.heading, note, notices=(Notice(LEFT_OUT, "warning", f"Left out. {refusal}"),))
    equation = view.text if view and topic.with_text else ""
    return Chapter(topic.heading, (*note, _basis(request, result)), tables, result.notices, figures, equation)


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
    return text if len(text) <= 400 else f"{text[:400].rpartition(' + ')[0]} + …"
