"""The sections that a report can have, and those that it has until the user chooses."""

import itertools
from collections.abc import Collection
from functools import cache
from typing import NamedTuple, Unpack

from regsel_desktop.analyses.base import Topic
from regsel_desktop.analyses.catalogue import CATALOGUE, analysis_named
from regsel_desktop.design.formula import Formula
from regsel_desktop.design.labels import variable_label
from regsel_desktop.messages import Refusal
from regsel_desktop.project.state import Added, OutlineChanges, Project, Settings
from regsel_desktop.project.terms import model_of
from regsel_desktop.results.figures import Figure
from regsel_desktop.results.tables import Table

SUMMARY = "summary"
METHODS = "methods"
MODELS = "models"


class ReportSection(NamedTuple):
    topic: Topic
    analysis: str | None  # None for the user's summary, and for the methods


@cache
def report_sections() -> dict[str, ReportSection]:
    """Every section by its key, in the usual order. This loads all analyses."""
    sections = {
        SUMMARY: ReportSection(Topic(SUMMARY, "Summary"), None),
        METHODS: ReportSection(Topic(METHODS, "Methods"), None),
    }
    for name in CATALOGUE:
        for topic in analysis_named(name).topics:
            sections[topic.key] = ReportSection(topic, name)
    return sections


def sections_of(settings: Settings, seen: Collection[str]) -> tuple[str, ...]:
    """The keys of the report's sections. `seen` are the analyses that have been looked at."""
    if settings.report.sections is not None:
        return tuple(key for key in dict.fromkeys(settings.report.sections) if key in report_sections())
    wanted = set(seen)
    for name in CATALOGUE.keys() & seen:
        wanted.update(analysis_named(name).reported_with)
    possible = []
    for name in CATALOGUE:
        if name in wanted:
            options = settings.options.get(name, {})
            topics = analysis_named(name).topics
            possible += [topic for topic in topics if topic.needs_option is None or options.get(topic.needs_option)]
    usual = [topic for topic in possible if not topic.optional]
    return (SUMMARY, METHODS, *(topic.key for topic in usual or possible))


def with_outline(settings: Settings, **changes: Unpack[OutlineChanges]) -> Settings:
    return settings.but(report=settings.report.but(**changes))


def with_added(project: Project, shown: Table | Figure) -> Settings:
    """The settings with a table or a figure at the end of the report, as a section of its own."""
    settings = project.settings
    outline = settings.report
    added = Added(shown=shown, formula=settings.formula, digest=project.data.digest)
    keys = (f"added-{number}" for number in itertools.count(1))
    unused = next(key for key in keys if key not in outline.added)
    # A second click on the same thing adds no copy of it.
    key = next((key for key, earlier in outline.added.items() if earlier == added), unused)
    sections = None if outline.sections is None else tuple(dict.fromkeys([*outline.sections, key]))
    return with_outline(settings, added=outline.added | {key: added}, sections=sections)


def without_added(settings: Settings, key: str) -> Settings:
    outline = settings.report
    added = {other: each for other, each in outline.added.items() if other != key}
    notes = {other: text for other, text in outline.notes.items() if other != key}
    sections = None if outline.sections is None else tuple(other for other in outline.sections if other != key)
    return with_outline(settings, added=added, notes=notes, sections=sections)


def model_if_any(project: Project) -> Formula | None:
    try:
        return model_of(project)
    except Refusal:
        return None


def title_of(project: Project) -> str:
    """The report's title: the user's own, or else one that names the response."""
    model = model_if_any(project)
    return project.settings.report.title.strip() or (
        f"Linear model of {variable_label(model.response)}" if model else "Report"
    )
