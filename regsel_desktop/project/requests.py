"""From a project to the options of one analysis, and back."""

import hashlib
import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ValidationError

from regsel_desktop.analyses.analysis import Analysis, explain
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.formula import read_formula, read_formulas, read_terms
from regsel_desktop.progress import Progress
from regsel_desktop.project.new_rows import new_rows_of
from regsel_desktop.project.state import Project, Work
from regsel_desktop.project.terms import candidates_of, keep, model_of, terms_of
from regsel_desktop.results.result import Result

CURRENT = "Current"
SETTINGS = ("weights", "se", "level", "max_terms", "powers")  # options that the work holds under the same name
SHARED = (
    *SETTINGS,
    "formula",
    "candidates",
    "scope",
    "formulas",
    "names",
    "force",
    "apart",
    "searched_rows",
    "new",
    "most_rows",
)
MOST_ROWS_LISTED = 1000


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


def request_for(project: Project, analysis: Analysis, every_row: bool = False) -> Request:
    """An analysis gets only what it asks for, so that a change elsewhere leaves its result current."""
    shared, fields = _shared(project, analysis), analysis.options.model_fields
    shared["most_rows"] = None if every_row else MOST_ROWS_LISTED
    given = {
        name: value for name, value in (project.work.options.get(analysis.store, {}) | shared).items() if name in fields
    }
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
    # A search does not depend on the current model, and a kept one in another order is not a second model.
    if "candidates" not in fields and _written_alike(str(model)) not in map(_written_alike, compared):
        compared[str(model)] = CURRENT
    return shared | {
        "formula": work.formula,
        "searched_rows": work.searched.get(str(model)),
        "candidates": str(among),
        "scope": str(among),
        "new": new_rows_of(project),
        "formulas": list(compared),
        "names": list(compared.values()),
        "force": [text for text in work.locked if present.issuperset(terms_of([text]))],
        "apart": [pair for pair in work.apart if present.issuperset(terms_of(pair))],
    }


def _written_alike(formula: str) -> tuple[str, list[str]]:
    response, _, terms = formula.partition(" ~ ")
    return response, sorted(terms.split(" + "))


def with_options(work: Work, analysis: Analysis, **changes: Any) -> Work:
    own = {name: value for name, value in changes.items() if name not in SETTINGS}
    options = work.options | {analysis.store: work.options.get(analysis.store, {}) | own}
    return work.but(options=options, **{name: value for name, value in changes.items() if name in SETTINGS})


def with_request(work: Work, request: Request) -> Work:
    """The work for which `request_for` asks the same question, as when a command is saved."""
    given, data = request.options.model_dump(mode="json", exclude_defaults=True), request.data
    work = work.but(candidates=None)
    own = request.options.model_dump(mode="json", exclude=set(SHARED) - set(SETTINGS))
    work = with_options(work, request.analysis, **own)
    if "formulas" in given:
        texts = [*filter(None, [given.get("candidates") or given.get("formula")]), *given["formulas"]]
        others = read_formulas(texts, data)[-len(given["formulas"]) :]
        names = given.get("names", [])
        if len(others) == len(texts):
            given["formula"] = str(others[-1] if len(names) >= len(others) else others.pop())
        work = work.but(kept=tuple(kept.model_copy(update={"compared": False}) for kept in work.kept))
        for other, name in zip(others, itertools.chain(names, itertools.repeat(None)), strict=False):
            work = keep(work, str(other), name)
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
