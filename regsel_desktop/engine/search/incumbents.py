"""The best models so far, their order, and the bars that they set."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.criteria import penalty
from regsel_desktop.engine.linear.least_squares import solve
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.search.found_buffer import Bars
from regsel_desktop.engine.search.records import Ranking
from regsel_desktop.messages import Refusal

TIE = 1e-11  # relative, in SSE
ROUNDING = 1e-14  # of a residual's length, relative to the response's
SPARE = 32  # beyond twice the number wanted, for models that a refit may move up


class Models(NamedTuple):
    terms: Flags  # a row for each model
    sse: Floats
    rank: Ints

    def pick(self, rows: Ints | Flags | slice) -> "Models":
        return Models(self.terms[rows], self.sse[rows], self.rank[rows])


def joined(lists: list[Models]) -> Models:
    return Models(*(np.concatenate(field) for field in zip(*lists, strict=True)))


@dataclass(frozen=True, eq=False)
class Goal:
    """Every ranking orders models as log(SSE + offset[rank]) + shift[rank] does."""

    shift: Floats  # NaN where a rank has no score
    offset: Floats
    by_terms: bool  # a list for each number of terms, and not one for all
    top: int


def goal_of(problem: Problem, by: Ranking | None, top: int) -> Goal:
    n, ranks = problem.n, np.arange(len(problem.term_of) + 2)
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
    return Goal(shift, offset, by is None, top)


class Leaders:
    """`models` and `bars` are replaced and never changed, so another thread may read them at any time."""

    def __init__(self, problem: Problem, goal: Goal, cap: int) -> None:
        self.goal = goal
        self.perfect_sse = max(problem.perfect_sse, 1e-300)
        self.length = float(np.sqrt(problem.y @ problem.y))
        self.margin = 0.0
        terms = problem.term_count
        self.models = Models(np.zeros((0, terms), dtype=np.bool_), np.zeros(0), np.zeros(0, dtype=np.int64))
        wanted = np.arange(terms + 1) <= cap if goal.by_terms else ~np.isnan(goal.shift)
        tied, rivals = np.zeros(len(wanted), dtype=np.bool_), np.zeros((1, terms), dtype=np.bool_)
        self.bars = Bars(np.where(wanted, np.inf, -1.0), goal.by_terms, goal.top == 1, self.perfect_sse, tied, rivals)

    def add(self, found: Models, margin: float) -> None:
        """`margin` is the relative error that the SSE of these models may have."""
        self.margin = max(self.margin, margin)
        models, place = self._ordered(joined([self.models, found]))
        last = models.pick(place == self.goal.top - 1)
        if len(last.sse):
            self.bars = self._bars_set_by(last)
        size = models.terms.sum(axis=1) if self.goal.by_terms else models.rank
        self.models = models.pick(
            (place < self.goal.top) | (place < 2 * self.goal.top + SPARE) & (models.sse < self.bars.sse[size])
        )

    def has_score(self, models: Models) -> Flags:
        """A perfect fit has no criterion, but it can be the best of its size."""
        defined = (models.sse > self.perfect_sse) & ~np.isnan(self.goal.shift[models.rank])
        return np.asarray(defined | self.goal.by_terms)

    def best_of(self, models: Models) -> Models:
        models, place = self._ordered(models.pick(self.has_score(models)))
        return models.pick(place < self.goal.top)

    def _slack(self, sse: Floats) -> Floats:
        return np.asarray(TIE + ROUNDING * self.length / np.sqrt(sse))

    def _ordered(self, models: Models) -> tuple[Models, Ints]:
        """The distinct models from best to worst, and the place of each in its list."""
        sizes = models.terms.sum(axis=1)
        lists = sizes * self.goal.by_terms
        sse = np.maximum(models.sse, self.perfect_sse)
        keys = np.log(sse + self.goal.offset[models.rank]) + self.goal.shift[models.rank]
        order = np.lexsort((keys, lists))
        keys, lists = keys[order], lists[order]
        gaps = np.where(lists[1:] == lists[:-1], keys[1:] - keys[:-1], np.inf)
        slack = self._slack(sse[order[1:]])
        if (gaps <= slack + 2 * self.margin).any():
            models = _break_ties(models.pick(order), np.cumsum(np.append(0, gaps > slack)))
            lists = models.terms.sum(axis=1) * self.goal.by_terms
        else:
            models = models.pick(order)
        return models, np.arange(len(lists)) - np.searchsorted(lists, lists)

    def _bars_set_by(self, last: Models) -> Bars:
        goal, sse = self.goal, np.maximum(last.sse, self.perfect_sse)
        sse = sse * (1 + self.margin + self._slack(sse))
        if not goal.by_terms:
            rank = last.rank[0]
            bars = (sse[0] + goal.offset[rank]) * np.exp(np.minimum(goal.shift[rank] - goal.shift, 200)) - goal.offset
            return self.bars._replace(sse=np.where(bars > 0, bars, -1.0))
        sizes = last.terms.sum(axis=1)
        bars, tied, rivals = self.bars.sse.copy(), self.bars.tied.copy(), self.bars.rivals
        bars[sizes], tied[sizes] = sse, last.sse <= self.perfect_sse
        if tied.any():
            rivals = np.zeros((len(bars), last.terms.shape[1]), dtype=np.bool_)
            rivals[sizes] = last.terms
        return self.bars._replace(sse=bars, tied=tied, rivals=rivals)


def _break_ties(models: Models, group: Ints) -> Models:
    """Within a group, fewer terms and then earlier ones come first. A model that was found twice is kept once."""
    absent = np.packbits(~models.terms, axis=1)
    by_terms = np.lexsort((*absent.T[::-1], models.terms.sum(axis=1)))
    distinct = by_terms[np.append(True, (absent[by_terms[1:]] != absent[by_terms[:-1]]).any(axis=1))]
    order = distinct[np.argsort(group[distinct], kind="stable")]
    models, first = models.pick(order), np.searchsorted(group[order], group[order])
    # Rounding must not make a later model look better than the one that it ties with.
    return models._replace(sse=np.where(models.rank == models.rank[first], models.sse[first], models.sse))
