"""A report as plain data, from the same blocks that the panels show. Each format only lays it out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from regsel_desktop import __version__
from regsel_desktop.design.formula import read_formula
from regsel_desktop.export.report.methods import methods_paragraph
from regsel_desktop.export.results import Answers
from regsel_desktop.messages import Notice, Refusal, counted
from regsel_desktop.project.outline import METHODS, MODELS, SUMMARY, TOPICS, title_of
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


def build_document(answers: Answers, sections: Sequence[str], whole: bool = False) -> Document:
    """`whole` is for a workbook, which gets every row, and the numbers behind a table of text."""
    chapters = [chapter_of(key, answers, sections, whole) for key in sections]
    subtitle = f"Data: {answers.project.table.name} · RegSel {__version__}"
    filled = tuple(chapter for chapter in chapters if chapter.paragraphs or chapter.notices)
    return Document(title_of(answers.project), subtitle, filled)


def chapter_of(key: str, answers: Answers, sections: Sequence[str], whole: bool = False) -> Chapter:
    topic, work = TOPICS[key], answers.project.work
    note = tuple(line for line in work.report.notes.get(key, "").splitlines() if line.strip())
    if key == SUMMARY:
        return Chapter(topic.heading, note)
    if key == METHODS:
        return Chapter(topic.heading, (*note, methods_paragraph(answers, sections)))
    try:
        request, result = answers.get(topic.analysis, every_row=whole)
        if topic.needs and not getattr(request.options, topic.needs):
            raise Refusal(f"No {topic.needs} has been chosen.")
        names = result.tables if whole and key == MODELS else topic.tables
        tables = tuple(result.tables[name] for name in names if name in result.tables)
        view = next((section for section in result.sections if section.title == topic.view), None)
        figures = view.figures if view else tuple(result.figures[n] for n in topic.figures if n in result.figures)
        if not tables and not figures:
            raise Refusal("It does not apply with these options.")
    except Refusal as refusal:
        return Chapter(topic.heading, note, notices=(Notice(LEFT_OUT, "warning", f"Left out. {refusal}"),))
    equation = view.text if view and key in ("fit", "profiler") else ""
    return Chapter(topic.heading, (*note, _basis(request, result)), tables, result.notices, figures, equation)


def _basis(request: Request, result: Result) -> str:
    """A page is read without the window, so it must say which model and rows it is about."""
    given = {name: getattr(request.options, name, None) for name in ("formula", "candidates", "weights")}
    rows = counted(result.n, "row") + (f", weighted by {given['weights']}" if given["weights"] else "")
    text = given["candidates"] or (given["formula"] if hasattr(request.options, "weights") else None)
    if not text:
        return f"On {rows}."
    text = str(read_formula(text, request.data))  # with a dot written out
    shortened = text if len(text) <= 400 else f"{text[:400].rpartition(' + ')[0]} + …"
    return f"{'Candidates' if given['candidates'] else 'Model'}: {shortened}, on {rows}."
