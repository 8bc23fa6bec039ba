"""From a project to the options of one analysis, and back."""

import hashlib
from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from regsel_desktop.analyses.base import AnyAnalysis
from regsel_desktop.analyses.options import explain
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.formula import Term
from regsel_desktop.progress import Progress
from regsel_desktop.project.kept import find_kept, searched_rows_of
from regsel_desktop.project.new_rows import new_rows_of
from regsel_desktop.project.state import Project, Settings
from regsel_desktop.project.terms import candidates_of, model_of, terms_of
from regsel_desktop.results.result import Result

CURRENT = "Current"
COMMON_OPTIONS = ("weights", "se", "level", "max_terms", "powers")  # options that the work holds under the same name
SHARED = (
    *COMMON_OPTIONS,
    "formula",
    "candidates",
    "scope",
    "formulas",
    "names",
    "force",
    "apart",
    "searched_rows",
    "searched",
    "new",
    "most_rows",
)
MOST_ROWS_LISTED = 1000
_CHANGES = TypeAdapter(dict[str, object])


@dataclass(frozen=True, eq=False)
class Request:
    analysis: AnyAnalysis
    data: Dataset
    options: BaseModel

    @cached_property
    def key(self) -> str:
        """Equal keys give equal results, so a result is stale exactly when its key is not the one wanted."""
        inputs = [self.analysis.name, self.data.digest, self.options.model_dump_json(exclude_defaults=True)]
        return hashlib.sha256("\n".join(inputs).encode()).hexdigest()

    def run(self, progress: Progress) -> Result:
        return self.analysis.run(self.data, self.options, progress)


def request_for(project: Project, analysis: AnyAnalysis, every_row: bool = False) -> Request:
    """An analysis gets only what it asks for, so that a change elsewhere leaves its result current."""
    shared, fields = _shared(project, analysis), analysis.options.model_fields
    shared["most_rows"] = None if every_row else MOST_ROWS_LISTED
    given = {
        name: value
        for name, value in (project.settings.options.get(analysis.store, {}) | shared).items()
        if name in fields
    }
    try:
        return Request(analysis, project.data, analysis.options.model_validate(given))
    except ValidationError as error:
        raise explain(error) from None


def _shared(project: Project, analysis: AnyAnalysis) -> dict[str, Any]:
    settings, fields = project.settings, analysis.options.model_fields
    shared: dict[str, Any] = {name: getattr(settings, name) for name in COMMON_OPTIONS}
    if settings.formula is None and not any(fields[name].is_required() for name in SHARED if name in fields):
        return shared
    model = model_of(project)
    among = candidates_of(project) if fields.keys() & {"candidates", "scope"} else model
    present = set(among.terms) | set(model.terms if "formula" in fields else ())
    compared = {kept.formula: kept.name for kept in settings.kept if kept.compared}
    searched = [kept.name for kept in settings.kept if kept.compared and kept.searched_rows is not None]
    # A search does not depend on the current model, but a holdout is there to test it.
    if "formulas" in fields and ("candidates" not in fields or project.data.holdout):
        known = find_kept(settings, model, project.data)
        if not (known and known.compared):
            compared[str(model)] = CURRENT
            if searched_rows_of(settings, model) is not None:
                searched.append(CURRENT)
    return shared | {
        "formula": settings.formula,
        "searched_rows": searched_rows_of(settings, model),
        "searched": searched,
        "candidates": str(among),
        "scope": str(among),
        "new": new_rows_of(project),
        "formulas": list(compared),
        "names": list(compared.values()),
        **applicable_rules(settings, present),
    }


def applicable_rules(settings: Settings, terms: Set[Term]) -> dict[str, list[Any]]:
    """The locks and the pairs kept apart that concern these terms, as the options `force` and `apart`."""
    return {
        "force": [text for text in settings.locked if terms >= set(terms_of([text]))],
        "apart": [pair for pair in settings.apart if terms >= set(terms_of(pair))],
    }


def with_options(settings: Settings, analysis: AnyAnalysis, **changes: object) -> Settings:
    """The settings with some options of an analysis changed. A common option changes for every analysis."""
    own = dict(settings.options.get(analysis.store, {}))
    common = {}
    for name, value in _CHANGES.dump_python(changes, mode="json").items():
        if name in COMMON_OPTIONS:
            common[name] = value
        else:
            own[name] = value
    return settings.but(options=settings.options | {analysis.store: own}, **common)
