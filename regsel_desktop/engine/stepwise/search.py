"""Walk from a starting model until no move helps."""

import math
from collections.abc import Set
from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Flags, Floats
from regsel_desktop.engine import criteria
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.linear.reduction import reduce_matrix
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.stepwise import pricing
from regsel_desktop.engine.stepwise.kernels import TOO_LARGE, Position, Searches, advance
from regsel_desktop.engine.stepwise.pricing import PackedStrategy, Scratch
from regsel_desktop.engine.stepwise.problems import Problems
from regsel_desktop.engine.stepwise.records import Ending, Round, Strategy, Walk
from regsel_desktop.engine.stepwise.updates import Rotated
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress

SIZE_TIE = 1e-9  # added to a score for each term, so that of equal models the smaller wins
CELLS_BETWEEN_CHECKS = 10_000_000  # of the matrix, summed over the rounds after which the kernel comes back for Cancel


@dataclass(frozen=True)
class Selected:
    """The model with which the search of each of some problems ends."""

    inside: Flags
    slopes: Floats  # scaled
    sse: Floats


class _Walker:
    """The searches of some problems, with all that the kernel keeps between its calls."""

    def __init__(self, problems: Problems, rules: Rules, strategy: Strategy, start: Set[int] | None) -> None:
        pattern = problems.pattern
        if start is None:
            start = set(range(pattern.term_count)) if strategy.direction == "backward" else rules.forced
        count, height = problems.y.shape
        width = len(pattern.term_of)
        inside = np.zeros((count, pattern.term_count), np.bool_)
        inside[:, list(start)] = True
        ranks = np.arange(width + 1) + pattern.intercept
        penalties = {n: criteria.penalty(strategy.criterion, n, ranks) for n in set(problems.n.tolist())}
        self.searches = Searches(
            x=np.ascontiguousarray(problems.x),
            y=np.ascontiguousarray(problems.y),
            n=problems.n,
            penalties=np.array([penalties[n] for n in problems.n.tolist()]),
            inside=inside,
            slopes=np.zeros((count, width)),
            sse=np.zeros(count),
        )
        self.position = Position(problem=-1, moves_made=0, rank=0, next_term=pricing.NO_MOVE)
        self._pattern = pattern
        self._packed = _pack(pattern, rules, strategy)
        self._rotated = Rotated(
            columns=np.empty((width + 1, height)),
            is_in_basis=np.zeros(width + 1, np.bool_),
            duals=np.empty((width, height)),
            peaks=np.empty(width),
        )
        widest = int(np.diff(pattern.starts).max(initial=1))
        self._scratch = Scratch(
            is_open=np.empty(pattern.term_count, np.bool_),
            spare=np.empty(width, np.int64),
            vectors=np.empty((widest + 1, max(height, widest))),
            along=np.empty((width + 1, widest)),
        )

    def refuse_pairs_kept_apart(self, rules: Rules) -> None:
        if any(self.searches.inside[0, list(pair)].all() for pair in rules.apart):
            raise Refusal("The starting model holds a pair of terms that may not appear together. Go forward instead.")

    @property
    def has_ended(self) -> bool:
        return self.position.next_term < 0 and self.position.problem == len(self.searches.n) - 1

    def advance(self, rounds: int) -> Floats:
        """Go on for at most so many rounds, and give the prices of the last."""
        moves = np.empty((self._pattern.term_count, 3))
        reached = advance(self.searches, self.position, rounds, self._packed, self._rotated, self._scratch, moves)
        self.position = Position(*reached)
        return moves

    def refuse_too_large(self) -> None:
        if self.position.next_term != TOO_LARGE:
            return
        n = int(self.searches.n[self.position.problem])
        is_spent = self.position.rank + self._pattern.intercept >= n
        cause = "it has no residual degrees of freedom" if is_spent else "AICc is undefined for it"
        raise Refusal(f"The starting model is too large for {n:,} rows: {cause}. Go forward, or use fewer candidates.")

    def next_round(self) -> Round:
        """Of the first problem."""
        moves = self.advance(1)
        return Round(
            inside=self.searches.inside[0].copy(),
            rank=self.position.rank + self._pattern.intercept,
            deviance=float(self.searches.sse[0]),
            df=moves[:, pricing.DF],
            drop=moves[:, pricing.SS],
            deviance_after=moves[:, pricing.SSE],
            coefficients=self._pattern.coefficients(self.searches.slopes)[0],
        )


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
        intercept=int(problem.intercept),
        by=by,
        enter=math.log(strategy.enter),
        leave=math.log(strategy.leave),
        perfect_sse=problem.perfect_sse,
    )


def moves_from(problem: Problem, rules: Rules, terms: Set[int]) -> Round:
    """Every addition to the model and every deletion from it."""
    return _Walker(Problems.of_one(problem), rules, Strategy("both", "aic"), terms).next_round()


def walk(problem: Problem, rules: Rules, strategy: Strategy, start: Set[int] | None, progress: Progress) -> Walk:
    """Without a `start`, backward begins with every term and the others with the forced ones."""
    walker = _Walker(Problems.of_one(problem), rules, strategy, start)
    walker.refuse_pairs_kept_apart(rules)
    rounds: list[Round] = []
    moved: list[int] = []
    seen: set[bytes] = set()
    while True:
        progress.check()
        progress.report(f"Step {len(rounds) + 1}")
        now = walker.next_round()
        walker.refuse_too_large()
        term = walker.position.next_term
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


def walk_all(problems: Problems, rules: Rules, strategy: Strategy, progress: Progress) -> Selected:
    """The same search of each problem, without a trace."""
    walker = _Walker(problems, rules, strategy, None)
    walker.refuse_pairs_kept_apart(rules)
    rounds = 1 + CELLS_BETWEEN_CHECKS // (1 + problems.x[0].size)
    while not walker.has_ended:
        progress.check()
        walker.advance(rounds)
        walker.refuse_too_large()
    return Selected(walker.searches.inside, walker.searches.slopes, walker.searches.sse)


def warm_up() -> None:
    """Compile the kernel of a walk."""
    problem = reduce_matrix(np.random.default_rng(0).normal(size=(9, 3))).problem([0, 1], 2, np.arange(2), True)
    walk(problem, Rules((frozenset(), frozenset())), Strategy("both", "aic"), None, Progress())
