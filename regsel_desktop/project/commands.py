"""What a command takes from a project, and what saving the command puts into it."""

import itertools
from collections.abc import Collection
from typing import Any

from regsel_desktop.analyses.base import Analysis
from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.formula import Formula, read_formula, read_formulas, read_terms
from regsel_desktop.design.frame import build_frame
from regsel_desktop.messages import Refusal
from regsel_desktop.project.kept import find_kept, is_same_model, keep, searched_rows_of, with_searched_rows
from regsel_desktop.project.requests import SETTINGS, SHARED, Request, applicable_rules, with_options
from regsel_desktop.project.state import Project, Work
from regsel_desktop.project.terms import candidates_of, model_of, terms_of


def inherited_options(project: Project, saved: Collection[str], analysis: Analysis, text: str | None) -> dict[str, Any]:
    """The options that a command about the formula `text` takes from a project that holds the `saved` analyses."""
    work = project.work
    fields = analysis.options.model_fields
    inherited: dict[str, Any] = {name: getattr(work, name) for name in SETTINGS}
    for other in map(analysis_named, saved):
        if other.store == analysis.store and other.name != analysis.name:
            stored = work.options.get(analysis.store, {})
            inherited |= {name: value for name, value in stored.items() if name in other.options.model_fields}
    if text is None or work.formula is None:
        return inherited
    model = read_formula(text, project.data)
    terms = set(model.terms)
    if "scope" in fields and work.candidates is not None and _has_response(work, model, project.data):
        inherited["scope"] = str(candidates_of(project))
        terms.update(candidates_of(project).terms)
    inherited["searched_rows"] = _searched_rows(project, saved, model)
    return inherited | applicable_rules(work, terms)


def _searched_rows(project: Project, saved: Collection[str], model: Formula) -> int | None:
    """A model typed after a search is taken to come from it, unless it was there before or holds every candidate."""
    work = project.work
    if known := find_kept(work, model, project.data):
        return known.searched_rows
    if rows := searched_rows_of(work, model):
        return rows
    if not _has_search(saved) or not _has_response(work, model, project.data):
        return None
    among = candidates_of(project)
    if is_same_model(model, among) or is_same_model(model, model_of(project)):
        return None
    try:
        return build_frame(project.data, [among], work.weights).n
    except Refusal:
        return None


def _has_search(analyses: Collection[str]) -> bool:
    return any("candidates" in analysis_named(name).options.model_fields for name in analyses)


def _has_response(work: Work, model: Formula, data: Dataset) -> bool:
    """Whether the project's model explains the same columns as this one."""
    if work.formula is None:
        return False
    return set(read_formula(work.formula, data).response.names()) == set(model.response.names())


def with_request(work: Work, request: Request, saved: Collection[str] = ()) -> Work:
    """The work for which `request_for` asks the same question. What the request does not speak of stays as it is."""
    given = request.options.model_dump(mode="json", exclude_defaults=True)
    own = request.options.model_dump(mode="json", exclude=set(SHARED) - set(SETTINGS))
    work = with_options(work, request.analysis, **own)
    data = request.data
    others = [name for name in saved if name != request.analysis.name]
    text = given.get("formula") or given.get("candidates")
    model = read_formula(text, data) if text else None
    if "formulas" in given:
        compared = _compared_models(request, model, given["formulas"])
        names = given.get("names", [])
        if model is None:
            model = compared[-1] if len(names) >= len(compared) else compared.pop()
        work = _comparing(work, compared, names, data)
    if model is None:
        return work
    if "candidates" in given:
        work = _with_candidates(work, model, data, keeps_model=_has_model(others))
    else:
        work = _with_model(work, model, data, others)
        work = with_searched_rows(work, model, given.get("searched_rows") or searched_rows_of(work, model))
    if "scope" in request.analysis.options.model_fields:
        scope = read_formula(given["scope"], data, model) if "scope" in given else None
        work = work.but(candidates=scope and tuple(term.text for term in scope.terms))
    return _with_rules(work, given, model, data)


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


def _comparing(work: Work, models: list[Formula], names: list[str], data: Dataset) -> Work:
    """These models alone are compared, and in this order."""
    known = [find_kept(work, model, data) for model in models]
    rest = [kept.model_copy(update={"compared": False}) for kept in work.kept if kept not in known]
    work = work.but(kept=tuple(rest))
    for model, kept, name in zip(models, known, itertools.chain(names, itertools.repeat(None)), strict=False):
        if kept:
            work = keep(work, model, data, kept.searched_rows, name or kept.name)
        else:
            work = keep(work, model, data, searched_rows_of(work, model), name)
    return work


def _with_candidates(work: Work, candidates: Formula, data: Dataset, keeps_model: bool) -> Work:
    """A search takes its response, intercept and offsets from the current model, which stays if those agree."""
    terms = tuple(term.text for term in candidates.terms)
    if keeps_model and work.formula:
        current = read_formula(work.formula, data)
        if is_same_model(current.with_terms(candidates.terms), candidates):
            return work.but(candidates=terms)
        work = _setting_aside(work, current, data)
    return work.but(formula=str(candidates), candidates=terms)


def _with_model(work: Work, model: Formula, data: Dataset, others: Collection[str]) -> Work:
    """The candidates of the `others` stay, and so does the model that they were about, among those kept."""
    if work.formula is None:
        return work.but(formula=str(model))
    current = read_formula(work.formula, data)
    if _has_model(others) and not is_same_model(current, model):
        is_compared = "compare" in others or "publication" in others
        work = _setting_aside(work, current, data, is_compared)
    if work.candidates is not None or _has_search(others):
        terms = current.terms if work.candidates is None else terms_of(work.candidates)
        response = set(model.response.names())
        work = work.but(candidates=tuple(term.text for term in terms if not term.columns & response))
    return work.but(formula=str(model))


def _setting_aside(work: Work, model: Formula, data: Dataset, compared: bool = False) -> Work:
    if find_kept(work, model, data):
        return work
    *earlier, added = keep(work, model, data, searched_rows_of(work, model)).kept
    return work.but(kept=(*earlier, added.model_copy(update={"compared": compared})))


def _with_rules(work: Work, given: dict[str, Any], model: Formula, data: Dataset) -> Work:
    """Rules that are given replace those about the same terms."""

    def written(text: str) -> list[str]:
        return [term.text for term in read_terms(text, data, model.response)]

    replaced = applicable_rules(work, {*model.terms, *terms_of(work.candidates or ())})
    if "force" in given:
        locked = [text for text in work.locked if text not in replaced["force"]]
        locked += [term for text in given["force"] for term in written(text)]
        work = work.but(locked=tuple(dict.fromkeys(locked)))
    if "apart" in given:
        apart = [pair for pair in work.apart if pair not in replaced["apart"]]
        for left, right in given["apart"]:
            apart += itertools.product(written(left), written(right))
        work = work.but(apart=tuple(dict.fromkeys(apart)))
    return work
