"""The sections that a report can have, and those that it has until the user chooses."""

from collections.abc import Collection
from functools import cache
from typing import NamedTuple, Unpack

from regsel_desktop.analyses.base import Topic
from regsel_desktop.analyses.catalogue import CATALOGUE, analysis_named
from regsel_desktop.design.formula import Formula
from regsel_desktop.messages import Refusal
from regsel_desktop.project.state import OutlineChanges, Project, Settings
from regsel_desktop.project.terms import model_of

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


def model_if_any(project: Project) -> Formula | None:
    try:
        return model_of(project)
    except Refusal:
        return None


def title_of(project: Project) -> str:
    """The report's title: the user's own, or else one that names the response."""
    model = model_if_any(project)
    return project.settings.report.title.strip() or (f"Linear model of {model.response}" if model else "Report")
