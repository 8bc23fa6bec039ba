"""Put a report together from the sections of its outline."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

from regsel_desktop import __version__
from regsel_desktop.analyses.base import Topic
from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.analyses.options import ModelOptions, Options, SearchOptions
from regsel_desktop.design.formula import read_formula
from regsel_desktop.design.labels import model_label, variable_label
from regsel_desktop.export.report.brief import brief_of, checks_made
from regsel_desktop.export.report.document import Chapter, Document
from regsel_desktop.export.report.grids import printed_tables
from regsel_desktop.export.report.methods import EDITED, is_edited_since_build, methods_chapter
from regsel_desktop.export.results import ResultSource
from regsel_desktop.messages import Refusal, counted
from regsel_desktop.project.outline import (
    BRIEF,
    DECISIONS,
    FIT,
    METHODS,
    SUMMARY,
    basis_of,
    heading_of,
    model_if_any,
    model_note,
    report_sections,
    title_of,
    uses_built_model,
)
from regsel_desktop.project.requests import Request
from regsel_desktop.project.state import Added, Project
from regsel_desktop.results.figures import Figure
from regsel_desktop.results.result import Result
from regsel_desktop.results.tables import Table

MAX_EQUATION_LENGTH = 300  # a longer one is easier to read in the table of coefficients
EARLIER = "This was added to the report before a later change to the model or the data."


def build_document(source: ResultSource, sections: Sequence[str], whole: bool = False) -> Document:
    """What follows the brief is its appendix.

    `whole` is for a workbook, which gets every row, and the numbers behind a table of text.
    """
    project = source.project
    chapters: list[Chapter] = []
    appendix: list[Chapter] = []
    omissions: list[str] = []
    filling = chapters
    for key in sections:
        try:
            if key == BRIEF:
                brief = brief_of(source, chapters, whole)
                chapters += brief.chapters
                appendix += brief.overflow
                omissions += brief.omissions
                filling = appendix
            elif not _is_printed(key, project, [*chapters, *appendix]):
                filling.append(chapter_of(key, source, sections, whole))
        except Refusal as refusal:
            omissions.append(f"Left out of the report: {heading_of(project.settings, key)}. {refusal}")
    told = _said_in_passing([*chapters, *appendix])
    return Document(
        title=title_of(project),
        subtitle=_subtitle(project),
        chapters=tuple(_without_repeats(chapters, told)),
        appendix=tuple(_without_repeats(appendix, told)),
        omissions=tuple(omissions),
    )


def _is_printed(key: str, project: Project, chapters: Sequence[Chapter]) -> bool:
    """Whether a section is the user's bare copy of something that these chapters already show."""
    outline = project.settings.report
    added = outline.added.get(key)
    if added is None or added.basis != basis_of(project):
        return False
    if outline.notes.get(key, "") not in ("", model_note(project)):
        return False
    if isinstance(added.shown, Figure):
        return any(added.shown in chapter.figures for chapter in chapters)
    copy = list(printed_tables(added.shown, 1))
    alike = (table for chapter in chapters for table in chapter.tables if table.name == added.shown.name)
    return any(list(printed_tables(table, 1)) == copy for table in alike)


def _subtitle(project: Project) -> str:
    today = date.today()
    return f"{today.day} {today:%B %Y} · Data: {project.table.name} · RegSel {__version__}"


def _said_in_passing(chapters: Sequence[Chapter]) -> set[str]:
    """The notices that a paragraph, such as one of the methods, says word for word."""
    text = " ".join(paragraph for chapter in chapters for paragraph in chapter.paragraphs)
    return {notice.message for chapter in chapters for notice in chapter.notices if notice.message in text}


def _without_repeats(chapters: Sequence[Chapter], told: set[str]) -> Iterator[Chapter]:
    """Those with something to say. `told` holds the notices printed so far, and grows."""
    for chapter in chapters:
        fresh = {notice.message: notice for notice in chapter.notices if notice.message not in told}
        told.update(fresh)
        trimmed = replace(chapter, notices=tuple(fresh.values()))
        if not trimmed.is_empty:
            yield trimmed


def chapter_of(key: str, source: ResultSource, sections: Sequence[str], whole: bool = False) -> Chapter:
    """The chapter of one of the report's `sections`, other than the brief. Raises its analysis's refusal."""
    outline = source.project.settings.report
    if key == SUMMARY:
        chapter = Chapter(report_sections()[SUMMARY].topic.heading)
    elif key == METHODS:
        chapter = methods_chapter(source, sections)
    elif key in outline.added:
        chapter = _added_chapter(outline.added[key], source.project)
    else:
        chapter = _analysis_chapter(key, source, sections, whole)
    note = tuple(line for line in outline.notes.get(key, "").splitlines() if line.strip())
    return replace(chapter, paragraphs=(*note, *chapter.paragraphs))


def _added_chapter(added: Added, project: Project) -> Chapter:
    is_current = added.basis == basis_of(project)
    chapter = Chapter(added.heading, paragraphs=() if is_current else (EARLIER,))
    if isinstance(added.shown, Table):
        return replace(chapter, tables=(added.shown,))
    return replace(chapter, figures=(added.shown,))


def _analysis_chapter(key: str, source: ResultSource, sections: Sequence[str], whole: bool) -> Chapter:
    topic, analysis = report_sections()[key]
    assert analysis
    if key == DECISIONS and not uses_built_model(source.project.settings):
        raise Refusal("This model does not come from Build a model.")
    request, result = source.get(analysis, every_row=whole)
    if topic.needs_option and not request.options.model_dump()[topic.needs_option]:
        raise Refusal(f"No {topic.needs_option} has been chosen.")
    tables = _tables(topic, result, whole)
    figures = _figures(topic, result)
    if not tables and not figures:
        raise Refusal("It does not apply with these options.")
    if key == FIT and BRIEF in sections:  # which draws the effects already
        figures = ()
    paragraphs = [_basis(request, result)]
    if key == DECISIONS and is_edited_since_build(source):
        paragraphs.append(EDITED)
    if METHODS not in sections and key == _first_of_the_model(sections) and (model := model_if_any(source.project)):
        paragraphs.insert(0, f"Model: {model_label(model)}")
    view = result.section(topic.view) if topic.view else None
    equation = view.text if view and topic.with_text else ""
    elsewhere = {name for other in sections if other != key for name in _table_names(other, analysis)}
    elsewhere -= set(topic.tables)
    return Chapter(
        topic.heading,
        paragraphs=tuple(paragraphs),
        tables=tables,
        notices=tuple(notice for notice in result.notices if notice.table not in elsewhere),
        equation=equation if whole or len(equation) <= MAX_EQUATION_LENGTH else "",
        figures=figures,
    )


def _table_names(key: str, analysis: str) -> tuple[str, ...]:
    """Those that a section takes from this analysis."""
    section = report_sections().get(key)
    return section.topic.tables if section and section.analysis == analysis else ()


def _first_of_the_model(sections: Sequence[str]) -> str | None:
    """The section that states the model, in a report without methods."""
    for key in sections:
        section = report_sections().get(key)
        if key != BRIEF and section and section.analysis and analysis_named(section.analysis).takes("formula"):
            return key
    return None


def _tables(topic: Topic, result: Result, whole: bool) -> tuple[Table, ...]:
    names = (*topic.tables, *topic.workbook_tables) if whole else topic.tables
    tables = (result.tables[name] for name in names if name in result.tables)
    fresh = (table for table in tables if not table.is_repeat)
    return tuple(checks_made(table) if table.name == "report_card" else table for table in fresh)


def _figures(topic: Topic, result: Result) -> tuple[Figure, ...]:
    if topic.view and (section := result.section(topic.view)):
        return section.figures
    return tuple(result.figures[name] for name in topic.figures if name in result.figures)


def _basis(request: Request, result: Result) -> str:
    """A page is read without the window, so it must say which rows it is about."""
    options = request.options
    rows = counted(result.n, "row")
    if isinstance(options, Options) and options.weights:
        rows += f", weighted by {options.weights}"
    if isinstance(options, SearchOptions):
        candidates = read_formula(options.candidates, request.data)
        return f"Based on {counted(len(candidates.terms), 'candidate term')} and {rows}."
    if isinstance(options, ModelOptions) and request.analysis.name == FIT:
        response = read_formula(options.formula, request.data).response
        return f"The response is {variable_label(response)}, on {rows}."
    return f"Based on {rows}."
