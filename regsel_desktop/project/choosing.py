"""Use or keep a model that a result offers, and remember whether a search chose it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from regsel_desktop.actions import MeasureLuck
from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.data.expressions.nodes import Name
from regsel_desktop.design.exposure import exposure_of
from regsel_desktop.design.formula import Formula, read_formula
from regsel_desktop.messages import Notice, Refusal, Remedy
from regsel_desktop.models.responses import family_for
from regsel_desktop.project import structure, terms
from regsel_desktop.project.kept import find_kept, keep, searched_rows_of, with_built, with_sealed, with_searched_rows
from regsel_desktop.project.requests import request_for, with_options
from regsel_desktop.project.state import Project, Settings
from regsel_desktop.results.result import Result, Selection

DETAILS = Remedy("Details", MeasureLuck())


def use_model(project: Project, formula: str, source: Result | None) -> Settings:
    """Groups and Time follow the model and the result that offered it, so `opening.with_settings` must come next."""
    settings = structure.with_model(project, _with_history(project, formula, source))
    selection = source.selection if source else None
    if selection and selection.time:
        settings = structure.set_time(replace(project, settings=settings), selection.time)
    if selection and selection.groups and selection.groups != structure.groups_of(settings):
        settings = structure.set_groups(replace(project, settings=settings), selection.groups)
    return settings


def _with_history(project: Project, formula: str, source: Result | None) -> Settings:
    """Unless a search chose it, a kept model is what it was when kept, and any other is an edit of the current one."""
    settings = terms.adopt(project, formula)
    model = read_formula(formula, project.data)
    if source and source.selection:
        if source.selection.is_built:
            settings = settings.but(candidates=source.selection.candidates or None)
            # Taking or dropping a log makes a new response, which would otherwise start from the default kind.
            settings = settings.but(family="count" if source.selection.is_count else project.settings.family)
            if exposure := exposure_of(model):  # the Summary repeats Build, and must not look for it anew
                settings = with_options(settings, analysis_named("build"), exposure=exposure)
        settings = _from_search(validating(settings, source), model, source.selection)
        return with_searched_rows(settings, model, source.n)
    if known := find_kept(settings, model, project.data):
        settings = with_sealed(with_built(settings, model, known.is_built), model, known.sealed)
        return with_searched_rows(settings, model, known.searched_rows)
    return settings


def _from_search(settings: Settings, model: Formula, selection: Selection) -> Settings:
    return with_sealed(with_built(settings, model, selection.is_built), model, selection.sealed)


def keep_model(project: Project, formula: str | None, source: Result | None) -> Settings:
    """Without a formula, the current model is kept."""
    model = read_formula(formula, project.data) if formula else terms.model_of(project)
    if source and source.selection:
        settings = _from_search(validating(project.settings, source), model, source.selection)
        settings = keep(settings, model, project.data, source.n)
        return settings.but(built=project.settings.built, sealed=project.settings.sealed)
    return keep(project.settings, model, project.data, searched_rows_of(project.settings, model))


def with_build_response(project: Project) -> Settings:
    """The settings under which Build works on the current response. What was undone for another one is forgotten."""
    settings = project.settings
    model = terms.model_of(project)
    response = model.response
    columns = [name for name in response.names() if name in project.data.columns]
    if len(set(columns)) != 1:
        raise Refusal("Build needs one column as the response. Derive a column for this one, and choose that.")
    is_question = not isinstance(response, Name) and family_for(project.data, response, settings.family) == "binomial"
    wanted = {"column": columns[0], "event": str(response) if is_question else None}
    stored = settings.options.get("build", {})
    exposure = exposure_of(model) if settings.family in ("count", "poisson", "negbin") else None
    if stored.get("exposure") != exposure:
        settings = with_options(settings, analysis_named("build"), exposure=exposure)
    if all(stored.get(name) == value for name, value in wanted.items()):
        return settings
    return with_options(settings, analysis_named("build"), **wanted, keep=(), without=())


def validating(settings: Settings, source: Result | None) -> Settings:
    """The settings under which Validate repeats the search behind this result, if it can."""
    if source and source.selection and source.selection.search:
        return with_options(settings, analysis_named("luck"), **source.selection.search.options)
    return settings


def with_verdict(
    notices: Sequence[Notice], source: Result, project: Project, known: Callable[[str], Result | None]
) -> Sequence[Notice]:
    """Once the luck of a search has been measured, that replaces the general warning beside its model."""
    general = [notice for notice in notices if notice.remedy and isinstance(notice.remedy.action, MeasureLuck)]
    if not general:
        return notices
    measured = replace(project, settings=validating(project.settings, source))
    luck = known(request_for(measured, analysis_named("luck")).key)
    if not (luck and luck.selection and luck.selection.verdict):
        return notices
    if source.selection is None and luck.selection.formula != str(terms.model_of(project)):
        return notices
    verdict = luck.selection.verdict
    return [replace(notice, message=verdict, remedy=DETAILS) if notice in general else notice for notice in notices]
