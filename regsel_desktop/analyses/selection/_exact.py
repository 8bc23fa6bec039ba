"""What the two exact searches share: their limits, their size, and what they say about a search cut short."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pydantic

from regsel_desktop.analyses.base import TimeEstimate
from regsel_desktop.analyses.options import SearchOptions
from regsel_desktop.analyses.shared.searches import OPTIMISTIC_WITH_BUTTON
from regsel_desktop.engine import criteria
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.engine.search import Outcome, Ranking, plan
from regsel_desktop.messages import Notice
from regsel_desktop.models.candidates import Candidates
from regsel_desktop.progress import Progress
from regsel_desktop.results.formatting import count, duration
from regsel_desktop.results.result import Result
from regsel_desktop.results.tables import Field

MODELS = Field("models", "Models", "count", "How many models obey the rules and have a score.")
PROVED = Field("proved", "Proved best", "flag", "Whether the search has shown that no other model is better.")
CUT_SHORT = Notice("not-proved", "warning", "The search did not finish. These are its best so far, not proved best.")


class ExactOptions(SearchOptions, frozen=True):
    time_limit: float | None = pydantic.Field(
        None,
        gt=0,
        le=1e6,
        title="Time limit (s)",
        description="stop after this many seconds, with the best so far",
        examples=[60],
    )


class Deadline:
    """One time limit for several stages of work."""

    def __init__(self, time_limit: float | None) -> None:
        self._end = None if time_limit is None else time.perf_counter() + time_limit

    def left(self) -> float | None:
        return None if self._end is None else self._end - time.perf_counter()


def search_size(candidates: Candidates, by: Ranking | None) -> TimeEstimate:
    planned = plan(candidates.problem, candidates.rules, by)
    size = "Too many models to count" if planned.admissible is None else f"{count(planned.admissible)} models"
    if planned.seconds is None:
        return TimeEstimate(
            f"{size}. Most are ruled out unseen, so the time depends on the data; Cancel keeps the best so far.", None
        )
    return TimeEstimate(f"{size}, {duration(planned.seconds)}.", planned.seconds)


def showing_leaders(present: Callable[[Outcome], Result], progress: Progress) -> Callable[[Outcome], None]:
    def show(outcome: Outcome) -> None:
        if outcome.models:
            progress.partial = present(outcome)

    return show


def search_notices(candidates: Candidates, outcome: Outcome, by: Ranking) -> list[Notice]:
    notices = [*candidates.notices, OPTIMISTIC_WITH_BUTTON]
    return notices if outcome.proved else [CUT_SHORT, *notices]


def model_columns(candidates: Candidates, outcome: Outcome) -> dict[str, Any]:
    """Everything that a table may say about each model found."""
    problem, models = candidates.problem, outcome.models
    sse, rank = (
        np.array([model.deviance for model in models]),
        np.array([model.rank for model in models], dtype=np.int64),
    )
    total, centred = np.array([candidates.total_of(model.terms) for model in models]).reshape(-1, 2).T
    explains = rank > centred
    mse = ratio(sse, problem.n - rank)
    variance = total / (problem.n - centred)
    adjusted = np.where(explains, 1 - mse / variance, 0.0)
    # Without an intercept, only some models may span a constant, and a centred R² does not compare with the others'.
    common = adjusted
    if len(set(centred)) > 1:
        common = 1 - mse / variance[np.argmin(np.nan_to_num(mse, nan=np.inf))]
    return {
        "size": [len(model.terms) for model in models],
        "terms": [candidates.names_of(model.terms) for model in models],
        "formula": [candidates.formula_of(model.terms) for model in models],
        "k": rank + 1,
        "sse": sse,
        "loglik": criteria.log_likelihood(problem, sse),
        "r2": np.where(explains, np.maximum(1 - sse / total, 0), 0.0),
        "adj_r2": adjusted,
        "common_adj_r2": common,
        "cp": sse / candidates.full.dispersion - problem.n + 2 * rank,
        **{by: criteria.score(by, problem, sse, rank) for by in ("aic", "aicc", "bic")},
    }
