"""What a command takes from a project, and what saving the command puts into it."""

import itertools
from collections.abc import Collection
from typing import Any

from regsel_desktop.analyses.base import AnyAnalysis
from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.formula import Formula, read_formula, read_formulas, read_terms
from regsel_desktop.design.frame import build_frame
from regsel_desktop.messages import Refusal
from regsel_desktop.project.kept import find_kept, is_same_model, keep, searched_rows_of, with_searched_rows
from regsel_desktop.project.requests import COMMON_OPTIONS, SHARED, Request, applicable_rules, with_options
from regsel_desktop.project.state import Project, Settings
from regsel_desktop.project.terms import candidates_of, model_of, terms_of


def inherited_options(
    project: Project, saved: Collection[str], analysis: AnyAnalysis, text: str | None
) -> dict[str, Any]:
    """The options that a command about the formula `text` takes from a project that holds the `saved` analyses."""
    settings = project.settings
    fields = analysis.options.model_fields
    inherited: dict[str, Any] = {name: getattr(settings, name) for name in COMMON_OPTIONS}
    for other in map(analysis_named, saved):
        if other.store == analysis.store and other.name != analysis.name:
            stored = settings.options.get(analysis.store, {})
            inherited |= {name: value for name, value in stored.items() if name in other.options.model_fields}
    if text is None or settings.formula is None:
        return inherited
    model = read_formula(text, project.data)
    terms = set(model.terms)
    if "scope" in fields and settings.candidates is not None and _has_response(settings, model, project.data):
        inherited["scope"] = str(candidates_of(project))
        terms.update(candidates_of(project).terms)
    inherited["searched_rows"] = _searched_rows(project, saved, model)
    return inherited | applicable_rules(settings, terms)


def _searched_rows(project: Project, saved: Collection[str], model: Formula) -> int | None:
    """A model typed after a search is taken to come from it, unless it was there before or holds every candidate."""
    settings = project.settings
    if known := find_kept(settings, model, project.data):
        return known.searched_rows
    if rows := searched_rows_of(settings, model):
        return rows
    if not _has_search(saved) or not _has_response(settings, model, project.data):
        return None
    among = candidates_of(project)
    if is_same_model(model, among) or is_same_model(model, model_of(project)):
        return None
    try:
        return build_frame(project.data, [among], settings.weights).n
    except Refusal:
        return None


def _has_search(analyses: Collection[str]) -> bool:
    return any("candidates" in analysis_named(name).options.model_fields for name in analyses)


def _has_response(settings: Settings, model: Formula, data: Dataset) -> bool:
    """Whether the project's model explains the same columns as this one."""
    if settings.formula is None:
        return False
    return set(read_formula(settings.formula, data).response.names()) == set(model.response.names())


def with_request(settings: Settings, request: Request, saved: Collection[str] = ()) -> Settings:
    """The work for which `request_for` asks the same question. What the request does not speak of stays as it is."""
    given = request.options.model_dump(mode="json", exclude_defaults=True)
    own = request.options.model_dump(mode="json", exclude=set(SHARED) - set(COMMON_OPTIONS))
    settings = with_options(settings, request.analysis, **own)
    data = request.data
    others = [name for name in saved if name != request.analysis.name]
    text = given.get("formula") or given.get("candidates")
    model = read_formula(text, data) if text else None
    if "formulas" in given:
        compared = _compared_models(request, model, given["formulas"])
        names = given.get("names", [])
        if model is None:
            model = compared[-1] if len(names) >= len(compared) else compared.pop()
        settings = _comparing(settings, compared, names, data)
    if model is None:
        return settings
    if "candidates" in given:
        settings = _with_candidates(settings, model, data, keeps_model=_has_model(others))
    else:
        settings = _with_model(settings, model, data, others)
        settings = with_searched_rows(settings, model, given.get("searched_rows") or searched_rows_of(settings, model))
    if "scope" in request.analysis.options.model_fields:
        scope = read_formula(given["scope"], data, model) if "scope" in given else None
        settings = settings.but(candidates=tuple(term.text for term in scope.terms) if scope else None)
    return _with_rules(settings, given, model, data)


def _has_model(analyses: Collection[str]) -> bool:
    return any(analysis_named(name).options.model_fields.keys() & {"formula", "formulas"} for name in analyses)


def _compared_models(request: Request, model: Formula | None, texts: list[str]) -> list[Formula]:
    """Each `. ~ . + x` written out, against the model that this analysis reads it against."""
    if request.analysis.name == "publication":
        models: list[Formula] = []
        for text in texts:
            models.append(read_formula(text, request.data, models[-1] if models else None))
        return models
    if model is not None and "candidates" in request.analysis.options.model_fields:
        return [read_formula(text, request.data, model) for text in texts]
    first = [] if model is None else [str(model)]
    return read_formulas([*first, *texts], request.data)[len(first) :]


def _comparing(settings: Settings, models: list[Formula], names: list[str], data: Dataset) -> Settings:
    """These models alone are compared, and in this order."""
    known = [find_kept(settings, model, data) for model in models]
    rest = [kept.but(compared=False) for kept in settings.kept if kept not in known]
    settings = settings.but(kept=tuple(rest))
    for model, kept, name in zip(models, known, itertools.chain(names, itertools.repeat(None)), strict=False):
        if kept:
            settings = keep(settings, model, data, kept.searched_rows, name or kept.name)
        else:
            settings = keep(settings, model, data, searched_rows_of(settings, model), name)
    return settings


def _with_candidates(settings: Settings, candidates: Formula, data: Dataset, keeps_model: bool) -> Settings:
    """A search takes its response, intercept and offsets from the current model, which stays if those agree."""
    terms = tuple(term.text for term in candidates.terms)
    if keeps_model and settings.formula:
        current = read_formula(settings.formula, data)
        if is_same_model(current.with_terms(candidates.terms), candidates):
            return settings.but(candidates=terms)
        settings = _setting_aside(settings, current, data)
    return settings.but(formula=str(candidates), candidates=terms)


def _with_model(settings: Settings, model: Formula, data: Dataset, others: Collection[str]) -> Settings:
    """The candidates of the `others` stay, and so does the model that they were about, among those kept."""
    if settings.formula is None:
        return settings.but(formula=str(model))
    current = read_formula(settings.formula, data)
    if _has_model(others) and not is_same_model(current, model):
        is_compared = "compare" in others or "publication" in others
        settings = _setting_aside(settings, current, data, is_compared)
    if settings.candidates is not None or _has_search(others):
        terms = current.terms if settings.candidates is None else terms_of(settings.candidates)
        response = set(model.response.names())
        settings = settings.but(candidates=tuple(term.text for term in terms if not term.columns & response))
    return settings.but(formula=str(model))


def _setting_aside(settings: Settings, model: Formula, data: Dataset, compared: bool = False) -> Settings:
    if find_kept(settings, model, data):
        return settings
    *earlier, added = keep(settings, model, data, searched_rows_of(settings, model)).kept
    return settings.but(kept=(*earlier, added.but(compared=compared)))


def _with_rules(settings: Settings, given: dict[str, Any], model: Formula, data: Dataset) -> Settings:
    """Rules that are given replace those about the same terms."""

    def written(text: str) -> list[str]:
        return [term.text for term in read_terms(text, data, model.response)]

    replaced = applicable_rules(settings, {*model.terms, *terms_of(settings.candidates or ())})
    if "force" in given:
        locked = [text for text in settings.locked if text not in replaced["force"]]
        locked += [term for text in given["force"] for term in written(text)]
        settings = settings.but(locked=tuple(dict.fromkeys(locked)))
    if "apart" in given:
        apart = [pair for pair in settings.apart if pair not in replaced["apart"]]
        for left, right in given["apart"]:
            apart += itertools.product(written(left), written(right))
        settings = settings.but(apart=tuple(dict.fromkeys(apart)))
    return settings
