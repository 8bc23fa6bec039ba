"""What a command takes from a project, and what saving the command puts into it."""

import itertools
from collections.abc import Collection, Sequence

from pydantic import BaseModel

from regsel_desktop.analyses.base import AnyAnalysis
from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.formula import Formula, read_formula, read_formulas, read_terms
from regsel_desktop.design.frame import build_frame
from regsel_desktop.messages import Refusal
from regsel_desktop.project.kept import (
    find_kept,
    is_same_model,
    keep,
    saw_holdout,
    sealed_in_search,
    searched_rows_of,
    with_searched_rows,
)
from regsel_desktop.project.requests import (
    SUPPLIED_OPTIONS,
    Request,
    applicable_rules,
    common_options,
    origin_of,
    with_options,
)
from regsel_desktop.project.state import Project, Settings
from regsel_desktop.project.terms import candidates_of, gives_away, model_of, terms_of


class _GivenModels(BaseModel, frozen=True, defer_build=True):
    """The supplied options of a request that a project keeps. Those that its analysis lacks are empty."""

    formula: str | None = None
    candidates: str | None = None
    scope: str | None = None
    formulas: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    force: tuple[str, ...] = ()
    apart: tuple[tuple[str, str], ...] = ()
    searched_rows: int | None = None


def inherited_options(
    project: Project, saved: Collection[str], analysis: AnyAnalysis, text: str | None
) -> dict[str, object]:
    """The options that a command about the formula `text` takes from a project that holds the `saved` analyses."""
    settings = project.settings
    inherited = common_options(settings)
    for other in map(analysis_named, saved):
        if other.store == analysis.store and other.name != analysis.name:
            stored = settings.options.get(analysis.store, {})
            inherited |= {name: value for name, value in stored.items() if other.takes(name)}
    if text is None or settings.formula is None:
        return inherited
    model = read_formula(text, project.data)
    terms = set(model.terms)
    if analysis.takes("scope") and settings.candidates is not None and _has_response(settings, model, project.data):
        inherited["scope"] = str(candidates_of(project))
        terms.update(candidates_of(project).terms)
    inherited["searched_rows"] = _searched_rows(project, saved, model)
    known = find_kept(settings, model, project.data)
    inherited["saw_holdout"] = saw_holdout(known.sealed if known else sealed_in_search(settings, model), project.data)
    if analysis.takes("origin") and _has_response(settings, model, project.data):
        inherited["origin"] = origin_of(project, model)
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
    return any(analysis_named(name).takes("candidates") for name in analyses)


def _has_response(settings: Settings, model: Formula, data: Dataset) -> bool:
    """Whether the project's model explains the same columns as this one."""
    if settings.formula is None:
        return False
    return set(read_formula(settings.formula, data).response.names()) == set(model.response.names())


def with_request(settings: Settings, request: Request, saved: Collection[str] = ()) -> Settings:
    """The settings under which `request_for` asks the same question. What the request does not speak of stays."""
    stored = request.options.model_dump(mode="json", exclude=set(SUPPLIED_OPTIONS))
    settings = with_options(settings, request.analysis, **stored)
    given = _GivenModels.model_validate(request.options.model_dump(include=set(_GivenModels.model_fields)))
    data = request.data
    others = [name for name in saved if name != request.analysis.name]
    text = given.formula or given.candidates
    model = read_formula(text, data) if text else None
    if given.formulas:
        compared = _written_out(request, model, given.formulas)
        if model is None:
            model = compared[-1]
            if len(given.names) < len(compared):  # without a name, it is compared as the current model
                compared.pop()
        settings = _comparing(settings, compared, given.names, data)
    if model is None:
        return settings
    if given.candidates is not None:
        settings = _with_candidates(settings, model, data, keeps_model=_has_model(others))
    else:
        settings = _with_model(settings, model, data, others)
        settings = with_searched_rows(settings, model, given.searched_rows or searched_rows_of(settings, model))
    if given.scope is not None:
        scope = read_formula(given.scope, data, model)
        settings = settings.but(candidates=tuple(term.text for term in scope.terms))
    elif request.analysis.takes("scope"):
        settings = settings.but(candidates=None)
    return _with_rules(settings, given, model, data)


def _has_model(analyses: Collection[str]) -> bool:
    return any(analysis_named(name).takes("formula", "formulas") for name in analyses)


def _has_comparison(analyses: Collection[str]) -> bool:
    """Whether any of them is about several models side by side."""
    return any("formulas" in analysis_named(name).arguments for name in analyses)


def _written_out(request: Request, model: Formula | None, texts: Sequence[str]) -> list[Formula]:
    """Each `. ~ . + x` written out, against the model that this analysis reads it against."""
    data = request.data
    if request.analysis.chains_formulas:
        models: list[Formula] = []
        for text in texts:
            models.append(read_formula(text, data, models[-1] if models else None))
        return models
    if model is None:
        return read_formulas(list(texts), data)
    if request.analysis.takes("candidates"):
        return [read_formula(text, data, model) for text in texts]
    return read_formulas([str(model), *texts], data)[1:]


def _comparing(settings: Settings, models: list[Formula], names: Sequence[str], data: Dataset) -> Settings:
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
        settings = _setting_aside(settings, current, data, compared=_has_comparison(others))
    if settings.candidates is not None or _has_search(others):
        terms = current.terms if settings.candidates is None else terms_of(settings.candidates)
        settings = settings.but(candidates=tuple(term.text for term in terms if not gives_away(term, model.response)))
    return settings.but(formula=str(model))


def _setting_aside(settings: Settings, model: Formula, data: Dataset, compared: bool = False) -> Settings:
    """Keep a model that is about to be replaced as the current one."""
    if find_kept(settings, model, data):
        return settings
    *earlier, added = keep(settings, model, data, searched_rows_of(settings, model)).kept
    return settings.but(kept=(*earlier, added.but(compared=compared)))


def _with_rules(settings: Settings, given: _GivenModels, model: Formula, data: Dataset) -> Settings:
    """Rules that are given replace those about the same terms."""

    def written(text: str) -> list[str]:
        return [term.text for term in read_terms(text, data, model.response)]

    replaced = applicable_rules(settings, {*model.terms, *terms_of(settings.candidates or ())})
    if given.force:
        locked = [text for text in settings.locked if text not in replaced["force"]]
        locked += [term for text in given.force for term in written(text)]
        settings = settings.but(locked=tuple(dict.fromkeys(locked)))
    if given.apart:
        apart = [pair for pair in settings.apart if pair not in replaced["apart"]]
        for left, right in given.apart:
            apart += itertools.product(written(left), written(right))
        settings = settings.but(apart=tuple(dict.fromkeys(apart)))
    return settings
