"""The best models so far, their order, and the cutoffs that they set."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.criteria import penalty
from regsel_desktop.engine.linear.least_squares import solve
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.search.found_buffer import Cutoffs
from regsel_desktop.engine.search.records import Ranking
from regsel_desktop.messages import Refusal

TIE_TOLERANCE = 1e-11  # relative, in SSE
RESIDUAL_ROUNDING = 1e-14  # of a residual's length, relative to the response's
SPARE_MODELS = 32  # beyond twice the number wanted, for models that a refit may move up


class Models(NamedTuple):
    """Fitted models, as parallel arrays."""

    terms: Flags  # a row for each model
    sse: Floats
    rank: Ints

    def pick(self, rows: Ints | Flags | slice) -> "Models":
        return Models(self.terms[rows], self.sse[rows], self.rank[rows])


def joined(lists: list[Models]) -> Models:
    """The models of all the lists, in one."""
    return Models(*(np.concatenate(field) for field in zip(*lists, strict=True)))


@dataclass(frozen=True, eq=False)
class Objective:
    """Every ranking orders models as log(SSE + offset[rank]) + shift[rank] does."""

    shift: Floats  # NaN where a rank has no score
    offset: Floats
    by_terms: bool  # a list for each number of terms, and not one for all
    top: int


def objective_of(problem: Problem, by: Ranking | None, top: int) -> Objective:
    """The objective for a criterion, or with None for the lowest SSE at each number of terms."""
    n = problem.n
    ranks = np.arange(len(problem.term_of) + 2)
    shift, offset = np.zeros((2, len(ranks)))
    if by == "cp":
        mse = solve(problem).mse
        if np.isnan(mse):
            raise Refusal(
                "Cp needs the error variance of the model with all candidates, and that model fits the rows exactly. "
                "Rank by another criterion, or use fewer candidates."
            )
        offset += 2 * mse * ranks
    elif by == "adj_r2":
        shift -= np.log(np.where(ranks < n, n - ranks, np.nan))
    elif by is not None:
        shift += penalty(by, n, ranks) / n
    return Objective(shift, offset, by is None, top)


class Incumbents:
    """The best models so far, with a few runners-up, and the cutoffs that they set.

    `models` and `cutoffs` are replaced and never changed, so another thread may read them at any time.
    """

    def __init__(self, problem: Problem, objective: Objective, cap: int) -> None:
        self.objective = objective
        self.perfect_sse = max(problem.perfect_sse, 1e-300)
        self.length = float(np.sqrt(problem.y @ problem.y))
        self.margin = 0.0
        terms = problem.term_count
        self.models = Models(np.zeros((0, terms), dtype=np.bool_), np.zeros(0), np.zeros(0, dtype=np.int64))
        wanted = np.arange(terms + 1) <= cap if objective.by_terms else ~np.isnan(objective.shift)
        tied = np.zeros(len(wanted), dtype=np.bool_)
        rivals = np.zeros((1, terms), dtype=np.bool_)
        self.cutoffs = Cutoffs(
            sse=np.where(wanted, np.inf, -1.0),
            by_terms=objective.by_terms,
            single=objective.top == 1,
            perfect_sse=self.perfect_sse,
            tied=tied,
            rivals=rivals,
        )

    def add(self, found: Models, margin: float) -> None:
        """Merge in these models and lower the cutoffs. `margin` is the relative error that their SSE may have."""
        self.margin = max(self.margin, margin)
        models, place = self._ordered(joined([self.models, found]))
        last = models.pick(place == self.objective.top - 1)
        if len(last.sse):
            self.cutoffs = self._cutoffs_set_by(last)
        size = models.terms.sum(axis=1) if self.objective.by_terms else models.rank
        is_listed = place < self.objective.top
        is_runner_up = (place < 2 * self.objective.top + SPARE_MODELS) & (models.sse < self.cutoffs.sse[size])
        self.models = models.pick(is_listed | is_runner_up)

    def has_score(self, models: Models) -> Flags:
        """Whether each model can be ranked. A perfect fit has no criterion, but it can be the best of its size."""
        defined = (models.sse > self.perfect_sse) & ~np.isnan(self.objective.shift[models.rank])
        return np.asarray(defined | self.objective.by_terms)

    def best_of(self, models: Models) -> Models:
        """The wanted number of these models, best first."""
        models, place = self._ordered(models.pick(self.has_score(models)))
        return models.pick(place < self.objective.top)

    def _slack(self, sse: Floats) -> Floats:
        """The relative difference within which another SSE ties with each of these."""
        return np.asarray(TIE_TOLERANCE + RESIDUAL_ROUNDING * self.length / np.sqrt(sse))

    def _list_of(self, models: Models) -> Ints:
        """The list in which each model competes: one for each number of terms, or list 0 for all."""
        if self.objective.by_terms:
            return np.asarray(models.terms.sum(axis=1))
        return np.zeros(len(models.sse), dtype=np.int64)

    def _ordered(self, models: Models) -> tuple[Models, Ints]:
        """The distinct models from best to worst, and the place of each in its list."""
        lists = self._list_of(models)
        sse = np.maximum(models.sse, self.perfect_sse)
        keys = np.log(sse + self.objective.offset[models.rank]) + self.objective.shift[models.rank]
        order = np.lexsort((keys, lists))
        keys = keys[order]
        lists = lists[order]
        gaps = np.where(lists[1:] == lists[:-1], keys[1:] - keys[:-1], np.inf)
        slack = self._slack(sse[order[1:]])
        if (gaps <= slack + 2 * self.margin).any():
            models = _break_ties(models.pick(order), np.cumsum(np.append(0, gaps > slack)))
            lists = self._list_of(models)
        else:
            models = models.pick(order)
        return models, np.arange(len(lists)) - np.searchsorted(lists, lists)

    def _cutoffs_set_by(self, last: Models) -> Cutoffs:
        """The cutoffs, given the last model of each list that is full."""
        objective = self.objective
        sse = np.maximum(last.sse, self.perfect_sse)
        sse = sse * (1 + self.margin + self._slack(sse))
        if not objective.by_terms:
            rank = last.rank[0]
            cutoffs = (sse[0] + objective.offset[rank]) * np.exp(
                np.minimum(objective.shift[rank] - objective.shift, 200)
            ) - objective.offset
            return self.cutoffs._replace(sse=np.where(cutoffs > 0, cutoffs, -1.0))
        sizes = last.terms.sum(axis=1)
        cutoffs = self.cutoffs.sse.copy()
        tied = self.cutoffs.tied.copy()
        rivals = self.cutoffs.rivals
        cutoffs[sizes] = sse
        tied[sizes] = last.sse <= self.perfect_sse
        if tied.any():
            rivals = np.zeros((len(cutoffs), last.terms.shape[1]), dtype=np.bool_)
            rivals[sizes] = last.terms
        return self.cutoffs._replace(sse=cutoffs, tied=tied, rivals=rivals)


def _break_ties(models: Models, group: Ints) -> Models:
    """Within a group, fewer terms and then earlier ones come first. A model that was found twice is kept once."""
    absent = np.packbits(~models.terms, axis=1)
    by_terms = np.lexsort((*absent.T[::-1], models.terms.sum(axis=1)))
    distinct = by_terms[np.append(True, (absent[by_terms[1:]] != absent[by_terms[:-1]]).any(axis=1))]
    order = distinct[np.argsort(group[distinct], kind="stable")]
    models = models.pick(order)
    first = np.searchsorted(group[order], group[order])
    # Rounding must not make a later model look better than the one that it ties with.
    return models._replace(sse=np.where(models.rank == models.rank[first], models.sse[first], models.sse))
