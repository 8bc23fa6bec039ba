"""Exact searches over the subsets of a problem's terms. docs/search.md explains the methods."""

from regsel_desktop.engine.search.api import MAX_COLUMNS, MAX_LISTED, MAX_TERMS, best_of_each_size, rank_models, warm_up
from regsel_desktop.engine.search.planning import plan
from regsel_desktop.engine.search.records import Found, Outcome, Plan, Ranking, Weighing
from regsel_desktop.engine.search.sampled.sampler import LEADERS, sample_models

__all__ = [
    "LEADERS",
    "MAX_COLUMNS",
    "MAX_LISTED",
    "MAX_TERMS",
    "Found",
    "Outcome",
    "Plan",
    "Ranking",
    "Weighing",
    "best_of_each_size",
    "plan",
    "rank_models",
    "sample_models",
    "warm_up",
]
