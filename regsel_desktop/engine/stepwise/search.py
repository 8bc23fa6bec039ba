"""Walk from a starting model until no move helps."""

import math
from collections.abc import Sequence, Set

import numpy as np

from regsel_desktop.arrays import Flags, Floats
from regsel_desktop.engine import criteria
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.linear.reduction import reduce_matrix
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.stepwise import pricing
from regsel_desktop.engine.stepwise.kernels import PackedStrategy, advance_all, settle_all, solve_all, step
from regsel_desktop.engine.stepwise.records import Ending, Round, Strategy, Walk
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress

SIZE_TIE = 1e-9  # added to a score for each term, so that of equal models the smaller wins
MAX_QUICK_HEIGHT = 59  # a taller problem comes back after each step, for Cancel
QUICK_STEPS = 100


class _States:
    """Where the searches of several problems of one shape stand. See `updates` for the arrays."""

    def __init__(self, problems: Sequence[Problem], rules: Rules, strategy: Strategy, start: Set[int] | None) -> None:
        first = problems[0]
        count = len(problems)
        if start is None:
            start = set(range(first.term_count)) if strategy.direction == "backward" else rules.forced
        self._first = first
        self.packed = _pack(first, rules, strategy)
        self.works = np.empty((count, len(first.term_of) + 1, len(first.y)))
        for work, problem in zip(self.works, problems, strict=True):
            work[:-1] = problem.x.T
            work[-1] = problem.y
        self.bases = np.zeros(self.works.shape[:2], np.int64)
        self.places = np.full(self.works.shape[:2], -1)
        self.ranks = np.zeros(count, np.int64)
        self.insides = np.zeros((count, first.term_count), np.bool_)
        self.insides[:, list(start)] = True
        settle_all(self.works, self.bases, self.places, self.ranks, self.insides, first.term_of)

    def refuse_bad_start(self, rules: Rules) -> None:
        if any(self.insides[0, list(pair)].all() for pair in rules.apart):
            raise Refusal("The starting model holds a pair of terms that may not appear together. Go forward instead.")
        df_residual = self.packed.df_empty - int(self.ranks.max())
        if df_residual < 1:
            cause = "it has no residual degrees of freedom"
        elif self.packed.by == pricing.BY_CRITERION and np.isnan(self.packed.penalties[df_residual]):
            cause = "AICc is undefined for it"
        else:
            return
        advice = "Go forward, or use fewer candidates."
        raise Refusal(f"The starting model is too large for {self._first.n:,} rows: {cause}. {advice}")

    def step(self) -> tuple[Round, int]:
        """The first problem's round, and the term that was moved after it."""
        inside = self.insides[0].copy()
        rank = int(self.ranks[0])
        moves, sse, term, self.ranks[0] = step(
            self.works[0], self.bases[0], self.places[0], rank, self.insides[0], self._first.perfect_sse, self.packed
        )
        priced = Round(
            inside=inside,
            rank=rank + self._first.intercept,
            deviance=sse,
            df=moves[:, pricing.DF],
            drop=moves[:, pricing.SS],
            deviance_after=moves[:, pricing.SSE],
        )
        return priced, term


def lines_that_come_along(rules: Rules, strategy: Strategy) -> set[tuple[int, int]]:
    """Each curve with a line that one step may add beside it."""
    # Under a cap, a rule or a path through every size, each step must add one term.
    is_free = rules.max_terms is None and not strategy.whole_path
    ruled = {term for pair in rules.apart for term in pair}
    return {(curve, line) for curve, line in rules.lines if is_free and line not in ruled}


def _pack(problem: Problem, rules: Rules, strategy: Strategy) -> PackedStrategy:
    free = np.ones(problem.term_count, np.bool_)
    free[list(rules.forced)] = False
    lines = lines_that_come_along(rules, strategy)
    needs = [(term, margin, (term, margin) in lines) for term, margins in enumerate(rules.needs) for margin in margins]
    apart = [*rules.apart, *(pair[::-1] for pair in rules.apart)]
    penalties = np.empty(problem.n + 1)  # by residual df, of which only the last few can occur
    ranks = np.arange(min(len(problem.term_of) + 1, problem.n) + 1)
    penalties[problem.n - ranks] = criteria.penalty(strategy.criterion, problem.n, ranks)
    if strategy.whole_path:
        by = pricing.BY_SSE
    elif strategy.by == "p":
        by = pricing.BY_P
    else:
        by = pricing.BY_CRITERION
    return PackedStrategy(
        starts=problem.starts,
        term_of=problem.term_of,
        may_add=free & (strategy.direction != "backward"),
        may_drop=free & (strategy.direction != "forward"),
        needs=np.array(needs, np.int64).reshape(-1, 3),
        apart=np.array(apart, np.int64).reshape(-1, 2),
        cap=rules.largest_size,
        df_empty=problem.n - problem.intercept,
        by=by,
        penalties=penalties,
        enter=math.log(strategy.enter),
        leave=math.log(strategy.leave),
    )


def moves_from(problem: Problem, rules: Rules, terms: Set[int]) -> Round:
    """Every addition to the model and every deletion from it."""
    priced, _ = _States([problem], rules, Strategy("both", "aic"), terms).step()
    return priced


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

    ending = _ending(problem, rules, now, term)
    if ending == "perfect" and not moved:
        raise Refusal("The starting model fits perfectly, so no test or criterion can compare it with another.")
    selected = len(moved)
    if strategy.whole_path and ending != "perfect":
        selected = _best_round(problem, rules, rounds, strategy.criterion)
    return Walk(rounds, moved, selected, ending)


def _ending(problem: Problem, rules: Rules, last: Round, next_term: int) -> Ending:
    if last.deviance <= problem.perfect_sse:
        return "perfect"
    if rules.largest_size < problem.term_count and len(last.terms) >= rules.largest_size:
        return "cap"
    if next_term >= 0:
        return "cycle"
    return "no-room" if next_term == pricing.NO_ROOM else "no-gain"


def _best_round(problem: Problem, rules: Rules, rounds: list[Round], by: criteria.Criterion) -> int:
    sizes = np.array([len(each.terms) for each in rounds])
    scores = criteria.score(by, problem, [each.deviance for each in rounds], [each.rank for each in rounds])
    scores[sizes > rules.largest_size] = np.nan
    return int(np.argmin(np.nan_to_num(scores, nan=np.inf) + SIZE_TIE * sizes))


def walk_all(problems: Sequence[Problem], rules: Rules, strategy: Strategy, progress: Progress) -> tuple[Flags, Floats]:
    """Without a trace, on problems of one shape: the terms that each ends with, and their scaled slopes."""
    first = problems[0]
    states = _States(problems, rules, strategy, None)
    states.refuse_bad_start(rules)
    sses = np.full(len(problems), np.nan)
    at_once = QUICK_STEPS if len(first.y) <= MAX_QUICK_HEIGHT else 1
    for _ in range(0, 20 * first.term_count + 20, at_once):  # only a cycle by p could take this many steps
        progress.check()
        arrays = (states.works, states.bases, states.places, states.ranks, states.insides)
        if not advance_all(*arrays, sses, first.perfect_sse, states.packed, at_once):
            break
    return states.insides, solve_all(states.works, states.bases, states.ranks)


def warm_up() -> None:
    """Compile every kernel that a walk uses."""
    problem = reduce_matrix(np.random.default_rng(0).normal(size=(9, 3))).problem([0, 1], 2, np.arange(2), True)
    rules = Rules((frozenset(), frozenset()))
    strategy = Strategy("both", "aic")
    walk(problem, rules, strategy, None, Progress())
    walk_all([problem], rules, strategy, Progress())
