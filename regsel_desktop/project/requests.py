"""From a project to the options of one analysis, and back."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ValidationError

from regsel_desktop.analyses.analysis import Analysis, explain
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.formula import read_formula, read_formulas, read_terms
from regsel_desktop.progress import Progress
from regsel_desktop.project.state import Kept, Project, Work
from regsel_desktop.project.terms import candidates_of, model_of, terms_of
from regsel_desktop.results.result import Result

CURRENT = "Current"
SETTINGS = ("weights", "se", "level", "max_terms", "powers")  # options that the work holds under the same name
SHARED = (*SETTINGS, "formula", "candidates", "scope", "formulas", "names", "force", "apart", "searched_rows")


@dataclass(frozen=True, eq=False)
class Request:
    analysis: Analysis
    data: Dataset
    options: BaseModel

    @cached_property
    def key(self) -> str:
        """Equal keys give equal results, so a result is stale exactly when its key is not the one wanted."""
        inputs = [self.analysis.name, self.data.digest, self.options.model_dump_json(exclude_defaults=True)]
        return hashlib.sha256("\n".join(inputs).encode()).hexdigest()

    def run(self, progress: Progress) -> Result:
        return self.analysis.run(self.data, self.options, progress)


def request_for(project: Project, analysis: Analysis) -> Request:
    """An analysis gets only what it asks for, so that a change elsewhere leaves its result current."""
    shared, fields = _shared(project, analysis), analysis.options.model_fields
    given = project.work.options.get(analysis.name, {}) | {name: shared[name] for name in shared if name in fields}
    try:
        return Request(analysis, project.data, analysis.options.model_validate(given))
    except ValidationError as error:
        raise explain(error) from None


def _shared(project: Project, analysis: Analysis) -> dict[str, Any]:
    work, fields = project.work, analysis.options.model_fields
    shared: dict[str, Any] = {name: getattr(work, name) for name in SETTINGS}
    if work.formula is None and not any(fields[name].is_required() for name in SHARED if name in fields):
        return shared
    model = model_of(project)
    among = candidates_of(project) if fields.keys() & {"candidates", "scope"} else model
    present = set(among.terms) | set(model.terms if "formula" in fields else ())
    compared = {kept.formula: kept.name for kept in work.kept if kept.compared}
    compared.setdefault(str(model), CURRENT)
    return shared | {
        "formula": work.formula,
        "searched_rows": work.searched.get(str(model)),
        "candidates": str(among),
        "scope": str(among),
        "formulas": list(compared),
        "names": list(compared.values()),
        "force": [text for text in work.locked if present.issuperset(terms_of([text]))],
        "apart": [pair for pair in work.apart if present.issuperset(terms_of(pair))],
    }


def with_options(work: Work, analysis: Analysis, **changes: Any) -> Work:
    own = {name: value for name, value in changes.items() if name not in SETTINGS}
    options = work.options | {analysis.name: work.options.get(analysis.name, {}) | own}
    return work.but(options=options, **{name: value for name, value in changes.items() if name in SETTINGS})


def with_request(work: Work, request: Request) -> Work:
    """The work for which `request_for` asks the same question, as when a command is saved."""
    given, data = request.options.model_dump(mode="json", exclude_defaults=True), request.data
    work = work.but(**{name: Work.model_fields[name].default for name in SETTINGS}, candidates=None)
    work = with_options(work, request.analysis, **{k: v for k, v in given.items() if k in SETTINGS or k not in SHARED})
    if "formulas" in given:
        *others, model = read_formulas(given["formulas"], data)
        added = (
            Kept(name=f"Model {len(work.kept) + place + 1}", formula=str(other)) for place, other in enumerate(others)
        )
        return work.but(
            formula=str(model), kept=(*(k.model_copy(update={"compared": False}) for k in work.kept), *added)
        )
    if not (text := given.get("formula") or given.get("candidates")):
        return work
    model = read_formula(text, data)
    if "scope" in given:
        work = work.but(candidates=tuple(term.text for term in read_formula(given["scope"], data, model).terms))

    def written(text: str) -> list[str]:
        return [term.text for term in read_terms(text, data, model.response)]

    locked = tuple(term for text in given.get("force", ()) for term in written(text))
    apart = tuple((a, b) for left, right in given.get("apart", ()) for a in written(left) for b in written(right))
    return work.but(formula=str(model), locked=locked, apart=apart)
