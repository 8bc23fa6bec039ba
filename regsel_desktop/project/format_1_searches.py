"""The searches that a project of format 1 stores. It has no digest of its cells, so they are checked by refitting."""

import math
from collections.abc import Mapping
from dataclasses import replace

from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.analyses.options import SearchOptions, value_label
from regsel_desktop.analyses.shared.labelling import labelled
from regsel_desktop.analyses.shared.searches import read_candidates, search_record
from regsel_desktop.messages import Refusal
from regsel_desktop.models.candidates import Candidates
from regsel_desktop.progress import Progress
from regsel_desktop.project.preparation import digest_after
from regsel_desktop.project.requests import request_for
from regsel_desktop.project.state import Project
from regsel_desktop.results.result import Result
from regsel_desktop.results.tables import Row

MAX_REFITTED = 20
LISTING_TABLES = {"subsets": "ranking", "sizes": "sizes"}


def carried_over(project: Project, stored: Mapping[str, Result], progress: Progress) -> dict[str, Result]:
    """The stored searches that answer the project's questions and fit its data, under their present keys."""
    digest = project.table.files[0].digest
    for step in project.settings.steps:
        digest = digest_after(digest, step)
    results = {}
    for name, table in LISTING_TABLES.items():
        try:
            request = request_for(project, analysis_named(name))
            as_asked_then = request.options.model_copy(update={"family": "auto"})
            result = stored.get(replace(request, data=replace(project.data, digest=digest), options=as_asked_then).key)
            if result is None or table not in result.tables or not isinstance(request.options, SearchOptions):
                continue
            candidates = read_candidates(project.data, request.options, progress)
        except Refusal:
            continue
        models = result.tables[table].rows[:MAX_REFITTED]
        if result.n == candidates.scorer.n and all(_fits_as_stored(model, candidates) for model in models):
            sentence = _sentence(name, str(request.options.model_dump().get("by")))
            results[request.key] = labelled(replace(result, record=search_record(candidates, sentence)), project.data)
    return results


def _fits_as_stored(model: Row, candidates: Candidates) -> bool:
    names = model.get("terms")
    sse = model.get("sse")
    if not isinstance(names, list) or not isinstance(sse, float) or not set(names) <= set(candidates.names):
        return False
    refitted = candidates.scorer.fit(map(candidates.names.index, names))
    return math.isclose(refitted.deviance, sse, rel_tol=1e-8, abs_tol=candidates.scorer.perfect_deviance)


def _sentence(analysis: str, by: str) -> str:
    if analysis == "sizes":
        return "An exact search found the best model of each size."
    return f"An exact search ranked the admissible models by {value_label(by)}."
