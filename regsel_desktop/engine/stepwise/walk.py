"""Walk from a starting model until no move helps."""

import math
from collections.abc import Set
from dataclasses import dataclass
from typing import Literal

import numpy as np

from regsel_desktop.arrays import Flags, Floats
from regsel_desktop.engine import criteria
from regsel_desktop.engine.problem import Problem
from regsel_desktop.engine.reduction import reduce_matrix
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.stepwise import choice
from regsel_desktop.engine.stepwise.updates import settle
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress

Direction = Literal["forward", "backward", "both"]
Ending = Literal["no-gain", "no-room", "cap", "perfect", "cycle"]


@dataclass(frozen=True)
class Strategy:
    """With `whole_path`, each move is the best by SSE, to the end; `by` then picks a model on the path."""

    direction: Direction
    by: criteria.Criterion | Literal["p"]
    enter: float = 0.05
    leave: float = 0.10
    whole_path: bool = False

    def __post_init__(self) -> None:
        if self.by == "p" and self.direction == "both" and self.enter > self.leave:
            raise Refusal("Alpha to enter must not exceed alpha to leave, or a term could enter and leave for ever.")
        if self.whole_path and (self.by == "p" or self.direction == "both"):
            raise Refusal("A whole path runs forward or backward, and AIC, AICc or BIC then picks a model on it.")


@dataclass(frozen=True)
class Round:
    """A model, and the df, sum of squares and resulting SSE of each term's move from it."""

    inside: Flags
    rank: int
    sse: float
    moves: Floats

    @property
    def terms(self) -> list[int]:
        terms: list[int] = np.flatnonzero(self.inside).tolist()
        return terms


@dataclass(frozen=True)
class Walk:
    rounds: list[Round]
    moved: list[int]  # the term that leads from each round to the next
    selected: int  # the round whose model is chosen
    ending: Ending


class Walker:
    """One model at a time, at a cost that is free of the number of rows."""

    def __init__(self, problem: Problem, rules: Rules, start: Set[int]) -> None:
        self.problem, self.rules = problem, rules
        self.work = np.empty((len(problem.term_of) + 1, len(problem.y)))
        self.work[:-1], self.work[-1] = problem.x.T, problem.y
        self.basis, self.place = np.zeros(len(self.work), np.int64), np.full(len(self.work), -1)
        self.rank = 0
        self.inside, self.free = np.zeros(problem.term_count, np.bool_), np.ones(problem.term_count, np.bool_)
        self.free[list(rules.forced)] = False
        needs = [(term, margin) for term, margins in enumerate(rules.needs) for margin in margins]
        apart = [*rules.apart, *(pair[::-1] for pair in rules.apart)]
        self.needs, self.apart = (np.array(pairs, np.int64).reshape(-1, 2) for pairs in (needs, apart))
        self.toggle(list(start))

    def toggle(self, terms: int | list[int]) -> None:
        self.inside[terms] ^= True
        self.rank = settle(self.work, self.basis, self.place, self.rank, self.problem.term_of, self.inside)

    @property
    def is_capped(self) -> bool:
        return self.rules.max_terms is not None and int(np.count_nonzero(self.inside)) >= self.rules.max_terms

    def look(self, direction: Direction) -> Round:
        wanted = self.free & self.inside if direction == "backward" or self.is_capped else self.free
        if direction == "forward":
            wanted = wanted & ~self.inside
        moves, sse = choice.price_moves(
            self.work,
            self.basis,
            self.place,
            self.rank,
            self.problem.starts,
            self.inside,
            wanted,
            self.needs,
            self.apart,
        )
        return Round(self.inside.copy(), self.rank + self.problem.intercept, sse, moves)


def walk(problem: Problem, rules: Rules, strategy: Strategy, start: Set[int] | None, progress: Progress) -> Walk:
    """Without a `start`, backward begins with every term and the others with the forced ones."""
    if start is None:
        start = set(range(problem.term_count)) if strategy.direction == "backward" else rules.forced
    if any(first in start and second in start for first, second in rules.apart):
        raise Refusal("The starting model holds a pair of terms that may not appear together. Go forward instead.")
    walker = Walker(problem, rules, start)
    criterion = "aic" if strategy.by == "p" else strategy.by
    # Indexed by residual df, of which only the last few can occur.
    penalties = np.empty(problem.n + 1)
    ranks = np.arange(min(len(walker.work), problem.n) + 1)
    penalties[problem.n - ranks] = criteria.penalty(criterion, problem.n, ranks)
    by = choice.BY_SSE if strategy.whole_path else choice.BY_P if strategy.by == "p" else choice.BY_CRITERION
    limits = math.log(strategy.enter), math.log(strategy.leave)
    cap = problem.term_count if rules.max_terms is None else rules.max_terms

    rounds: list[Round] = []
    moved: list[int] = []
    seen: set[bytes] = set()
    ending: Ending | None = None
    while ending is None:
        progress.check()
        progress.report(f"Step {len(rounds) + 1}")
        now = walker.look(strategy.direction)
        df_residual = problem.n - now.rank
        if not rounds:
            _check_start(problem, now, by == choice.BY_CRITERION and np.isnan(penalties[df_residual]))
        rounds.append(now)
        if now.sse <= problem.perfect_sse:
            ending = "perfect"
        elif (state := now.inside.tobytes()) in seen:
            ending = "cycle"
        else:
            seen.add(state)
            term = choice.choose(
                now.moves, now.inside, now.sse, df_residual, problem.perfect_sse, by, penalties, *limits
            )
            if term < 0 and np.count_nonzero(now.inside) > cap:  # above the cap, the least useful term must go
                term = choice.choose(
                    now.moves, now.inside, now.sse, df_residual, 0.0, choice.BY_SSE, penalties, *limits
                )
            if term >= 0:
                walker.toggle(term)
                moved.append(term)
            elif walker.is_capped and cap < problem.term_count:
                ending = "cap"
            else:
                ending = "no-room" if term == choice.NO_ROOM else "no-gain"

    selected = len(moved)
    if strategy.whole_path and ending != "perfect":
        scores = criteria.score(criterion, problem, [now.sse for now in rounds], [now.rank for now in rounds])
        scores[[len(now.terms) > cap for now in rounds]] = np.nan
        selected = int(np.argmin(np.where(np.isnan(scores), np.inf, scores - 1e-12 * np.arange(len(scores)))))
    return Walk(rounds, moved, selected, ending)


def _check_start(problem: Problem, start: Round, undefined: bool) -> None:
    if start.rank >= problem.n or undefined:
        cause = "AICc is undefined for it" if start.rank < problem.n else "it has no residual degrees of freedom"
        raise Refusal(
            f"The starting model is too large for {problem.n:,} rows: {cause}. Go forward, or use fewer candidates."
        )
    if start.sse <= problem.perfect_sse:
        raise Refusal("The starting model fits perfectly, so no test or criterion can compare it with another.")


def warm_up() -> None:
    """Compile every kernel that a walk uses."""
    problem = reduce_matrix(np.random.default_rng(0).normal(size=(9, 3))).problem([0, 1], 2, np.arange(2), True)
    walk(problem, Rules((frozenset(), frozenset())), Strategy("both", "aic"), None, Progress())
