"""Walk from a starting model until no move helps."""

import math
from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import Literal

import numpy as np

from regsel_desktop.arrays import Flags, Floats
from regsel_desktop.engine import criteria
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.linear.reduction import reduce_matrix
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.stepwise import pricing
from regsel_desktop.engine.stepwise.kernels import Course, advance_all, settle_all, solve_all, step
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

    @property
    def criterion(self) -> criteria.Criterion:
        """What decides, or what is shown beside the tests that do."""
        return "aic" if self.by == "p" else self.by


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


class _States:
    """Where the searches of several problems of one shape stand. See `updates` for the arrays."""

    def __init__(self, problems: Sequence[Problem], rules: Rules, strategy: Strategy, start: Set[int] | None) -> None:
        first, count = problems[0], len(problems)
        if start is None:
            start = set(range(first.term_count)) if strategy.direction == "backward" else rules.forced
        self.course = _course(first, rules, strategy)
        self.works = np.empty((count, len(first.term_of) + 1, len(first.y)))
        for work, problem in zip(self.works, problems, strict=True):
            work[:-1], work[-1] = problem.x.T, problem.y
        self.bases, self.places = np.zeros(self.works.shape[:2], np.int64), np.full(self.works.shape[:2], -1)
        self.ranks, self.insides = np.zeros(count, np.int64), np.zeros((count, first.term_count), np.bool_)
        self.insides[:, list(start)] = True
        self._problem = first
        settle_all(self.works, self.bases, self.places, self.ranks, self.insides, first.term_of)

    def refuse_bad_start(self, rules: Rules) -> None:
        if any(self.insides[0, list(pair)].all() for pair in rules.apart):
            raise Refusal("The starting model holds a pair of terms that may not appear together. Go forward instead.")
        left = self.course.df_empty - int(self.ranks.max())
        if left < 1 or (self.course.by == pricing.BY_CRITERION and np.isnan(self.course.penalties[left])):
            cause = "AICc is undefined for it" if left > 0 else "it has no residual degrees of freedom"
            advice = "Go forward, or use fewer candidates."
            raise Refusal(f"The starting model is too large for {self._problem.n:,} rows: {cause}. {advice}")

    def step(self) -> tuple[Round, int]:
        """The first problem's round, and the term that was moved after it."""
        inside, rank = self.insides[0].copy(), int(self.ranks[0])
        moves, sse, term, self.ranks[0] = step(
            self.works[0], self.bases[0], self.places[0], rank, self.insides[0], self._problem.perfect_sse, self.course
        )
        return Round(inside, rank + self._problem.intercept, sse, moves), term


def _course(problem: Problem, rules: Rules, strategy: Strategy) -> Course:
    free = np.ones(problem.term_count, np.bool_)
    free[list(rules.forced)] = False
    needs = [(term, margin) for term, margins in enumerate(rules.needs) for margin in margins]
    apart = [*rules.apart, *(pair[::-1] for pair in rules.apart)]
    penalties = np.empty(problem.n + 1)  # by residual df, of which only the last few can occur
    ranks = np.arange(min(len(problem.term_of) + 1, problem.n) + 1)
    penalties[problem.n - ranks] = criteria.penalty(strategy.criterion, problem.n, ranks)
    return Course(
        starts=problem.starts,
        term_of=problem.term_of,
        may_add=free & (strategy.direction != "backward"),
        may_drop=free & (strategy.direction != "forward"),
        needs=np.array(needs, np.int64).reshape(-1, 2),
        apart=np.array(apart, np.int64).reshape(-1, 2),
        cap=problem.term_count if rules.max_terms is None else min(rules.max_terms, problem.term_count),
        df_empty=problem.n - problem.intercept,
        by=pricing.BY_SSE if strategy.whole_path else pricing.BY_P if strategy.by == "p" else pricing.BY_CRITERION,
        penalties=penalties,
        enter=math.log(strategy.enter),
        leave=math.log(strategy.leave),
    )


def moves_from(problem: Problem, rules: Rules, terms: Set[int]) -> Round:
    return _States([problem], rules, Strategy("both", "aic"), terms).step()[0]


def walk(problem: Problem, rules: Rules, strategy: Strategy, start: Set[int] | None, progress: Progress) -> Walk:
    """Without a `start`, backward begins with every term and the others with the forced ones."""
    states = _States([problem], rules, strategy, start)
    states.refuse_bad_start(rules)
    rounds: list[Round] = []
    moved: list[int] = []
    seen: set[bytes] = set()
    while True:
        progress.check()
        progress.report(f"Step {len(rounds) + 1}")
        now, term = states.step()
        rounds.append(now)
        if term < 0 or now.inside.tobytes() in seen:
            break
        seen.add(now.inside.tobytes())
        moved.append(term)

    cap = states.course.cap
    ending: Ending = "cycle" if term >= 0 else "no-room" if term == pricing.NO_ROOM else "no-gain"
    if now.sse <= problem.perfect_sse:
        if not moved:
            raise Refusal("The starting model fits perfectly, so no test or criterion can compare it with another.")
        ending = "perfect"
    elif len(now.terms) >= cap < problem.term_count:
        ending = "cap"
    selected = len(moved)
    if strategy.whole_path and ending != "perfect":
        scores = criteria.score(
            strategy.criterion, problem, [each.sse for each in rounds], [each.rank for each in rounds]
        )
        scores[[len(each.terms) > cap for each in rounds]] = np.nan
        # Of equal models, the one with fewer terms.
        selected = int(np.argmin(np.nan_to_num(scores, nan=np.inf) + [1e-9 * len(each.terms) for each in rounds]))
    return Walk(rounds, moved, selected, ending)


def walk_all(problems: Sequence[Problem], rules: Rules, strategy: Strategy, progress: Progress) -> tuple[Flags, Floats]:
    """Without a trace, on problems of one shape: the terms that each ends with, and their scaled slopes."""
    states = _States(problems, rules, strategy, None)
    states.refuse_bad_start(rules)
    sses, terms = np.full(len(problems), np.nan), problems[0].term_count
    at_once = 100 if len(problems[0].y) < 60 else 1  # larger problems come back after each step, for Cancel
    for _ in range(0, 20 * terms + 20, at_once):  # only a cycle by p could take this many steps
        progress.check()
        arrays = (states.works, states.bases, states.places, states.ranks, states.insides)
        if not advance_all(*arrays, sses, problems[0].perfect_sse, states.course, at_once):
            break
    return states.insides, solve_all(states.works, states.bases, states.ranks)


def warm_up() -> None:
    """Compile every kernel that a walk uses."""
    problem = reduce_matrix(np.random.default_rng(0).normal(size=(9, 3))).problem([0, 1], 2, np.arange(2), True)
    rules, strategy = Rules((frozenset(), frozenset())), Strategy("both", "aic")
    walk(problem, rules, strategy, None, Progress())
    walk_all([problem], rules, strategy, Progress())
