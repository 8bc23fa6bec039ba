"""The sections that a report can have, and those that it has until the user chooses."""

import hashlib
import itertools
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import NamedTuple, Unpack

from regsel_desktop.analyses.base import Topic
from regsel_desktop.analyses.catalogue import CATALOGUE, analysis_named
from regsel_desktop.data.expressions.parser import parse_formula
from regsel_desktop.design.formula import Formula
from regsel_desktop.design.labels import model_label
from regsel_desktop.messages import Refusal, listed
from regsel_desktop.project.state import Added, OutlineChanges, Project, Settings
from regsel_desktop.project.terms import model_of
from regsel_desktop.results.figures import Figure
from regsel_desktop.results.tables import Table

SUMMARY = "summary"
BRIEF = "brief"
METHODS = "methods"
DECISIONS = "decisions"
FIT = "fit"
PREDICTIONS = "predictions"
MODELS = "models"


class ReportSection(NamedTuple):
    topic: Topic
    analysis: str | None  # None for the user's summary, and for the methods


@cache
def report_sections() -> dict[str, ReportSection]:
    """Every section by its key, in the usual order. This loads all analyses."""
    sections = {
        SUMMARY: ReportSection(Topic(SUMMARY, "Summary"), None),
        BRIEF: ReportSection(Topic(BRIEF, "The brief"), "findings"),
        METHODS: ReportSection(Topic(METHODS, "Methods"), None),
    }
    for name in CATALOGUE:
        for topic in analysis_named(name).topics:
            sections[topic.key] = ReportSection(topic, name)
    return sections


def every_section(settings: Settings) -> tuple[str, ...]:
    """The keys of the sections that this project's report can have."""
    return (*report_sections(), *settings.report.added)


def heading_of(settings: Settings, key: str) -> str:
    if key in settings.report.added:
        return settings.report.added[key].heading
    return report_sections()[key].topic.heading


def analyses_of(sections: Iterable[str]) -> dict[str, str]:
    """The analyses behind these sections, each with the heading of its first."""
    headings: dict[str, str] = {}
    for key in sections:
        section = report_sections().get(key)
        if section and section.analysis:
            headings.setdefault(section.analysis, section.topic.heading)
    return headings


def sections_of(settings: Settings, seen: Collection[str]) -> tuple[str, ...]:
    """The keys of the report's sections. `seen` are the analyses that have been looked at."""
    outline = settings.report
    if outline.sections is not None:
        return tuple(key for key in dict.fromkeys(outline.sections) if key in every_section(settings))
    topics = _topics_seen(settings, seen)
    usual = [topic.key for topic in topics if not topic.optional]
    if settings.formula is None:
        return (SUMMARY, METHODS, *(usual or [topic.key for topic in topics]), *outline.added)
    of_the_model = (DECISIONS, FIT) if uses_built_model(settings) else (FIT,)
    # The brief lists the predictions itself.
    others = [key for key in usual if key not in (DECISIONS, FIT, PREDICTIONS)]
    return (SUMMARY, BRIEF, METHODS, *of_the_model, *others, *outline.added)


def uses_built_model(settings: Settings) -> bool:
    """Whether the current model descends from Build a model."""
    if settings.formula is None or settings.built is None:
        return False
    return settings.built in parse_formula(settings.formula)[0].names()


def with_brief(sections: Sequence[str]) -> tuple[str, ...]:
    """Sections that the user chose without the brief become its appendix."""
    return tuple(sections if BRIEF in sections else dict.fromkeys([SUMMARY, BRIEF, *sections]))


def _topics_seen(settings: Settings, seen: Collection[str]) -> list[Topic]:
    """Those of the analyses that have been looked at, and that have something to show."""
    wanted = set(seen)
    for name in CATALOGUE.keys() & seen:
        wanted.update(analysis_named(name).reported_with)
    possible = []
    for name in CATALOGUE:
        if name in wanted:
            options = settings.options.get(name, {})
            topics = analysis_named(name).topics
            possible += [topic for topic in topics if topic.needs_option is None or options.get(topic.needs_option)]
    return possible


def with_outline(settings: Settings, **changes: Unpack[OutlineChanges]) -> Settings:
    return settings.but(report=settings.report.but(**changes))


def basis_of(project: Project) -> str:
    """Changes when the prepared data or the fitted model do."""
    model = project.settings.model_dump_json(include={"formula", "weights", "family", "se"})
    return hashlib.sha256(f"{project.data.digest} {model}".encode()).hexdigest()


def with_added(project: Project, shown: Table | Figure) -> Settings:
    """The settings with a table or a figure at the end of the report, as a section of its own."""
    settings = project.settings
    outline = settings.report
    added = Added(shown=shown, basis=basis_of(project))
    keys = (f"added-{number}" for number in itertools.count(1))
    unused = next(key for key in keys if key not in outline.added)
    # A second click on the same thing adds no copy of it.
    key = next((key for key, earlier in outline.added.items() if earlier == added), unused)
    sections = None if outline.sections is None else tuple(dict.fromkeys([*outline.sections, key]))
    notes = outline.notes
    if note := model_note(project):
        notes = {key: note} | notes
    return with_outline(settings, added=outline.added | {key: added}, notes=notes, sections=sections)


def model_note(project: Project) -> str:
    """The first note of what is added to the report, which outlives the model."""
    model = model_if_any(project)
    if model is None or not model.terms:
        return ""
    weights = project.settings.weights
    weighted = f", weighted by {weights}" if weights else ""
    return f"The model when this was added: {model_label(model)}{weighted}."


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
    if title := project.settings.report.title.strip():
        return title
    model = model_if_any(project)
    if model is None:
        return f"Report on {project.table.name}"
    return f"A model of {listed(dict.fromkeys(model.response.names()))}"
