"""Prove the leaders of some goals, by sharing out the nodes of their trees in short slices of work."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine import threads
from regsel_desktop.engine.cluster import Workload
from regsel_desktop.engine.generalized_search.fits import SECONDS_PER_MULTIPLICATION, Fits, fit_models, joined, unfitted
from regsel_desktop.engine.generalized_search.leaders import Goal, Leaders
from regsel_desktop.engine.generalized_search.passes import new_scratch
from regsel_desktop.engine.generalized_search.quadratic import new_quadratic
from regsel_desktop.engine.generalized_search.rows import Rows
from regsel_desktop.engine.generalized_search.space import ModelSpace
from regsel_desktop.engine.generalized_search.theta_grid import MAX_GAP, theta_grid
from regsel_desktop.engine.generalized_search.tree import FOUND, HEIGHT, NO_NODE, Tree, advance_tree
from regsel_desktop.engine.search.scheduling.deadline import SearchMonitor
from regsel_desktop.engine.search.states import CLASHES, IN, NEEDS, OPEN, OUT, Codes, PackedRules
from regsel_desktop.progress import Progress

MAX_SURVIVORS = 32  # refit so many; with more, branch
MAX_KNOWN = 100
MAX_SCOUTS = 2000
MAX_SECONDS_UNSEEN = 0.2  # for the largest model; with more, forward selection gives something to show first
MAX_HEIRS = 12
SPARE_SCOUTS = 4
SPARE_FOUND = 64
MIN_TERMS_FOR_GRID = 9  # with fewer, it takes longer to make than the search
# Slices start short, while the bar falls fast.
MIN_SLICE_SECONDS = 0.003
MAX_SLICE_SECONDS = 0.02
CLUSTER_SLICES = 10  # in one, to pay for sending it


class Nodes(NamedTuple):
    states: Codes
    largest: Fits  # as in `Tree`

    def pick(self, places: Ints | slice) -> "Nodes":
        return Nodes(self.states[places], self.largest.pick(places))


class _Shared(NamedTuple):
    rows: Rows
    rules: PackedRules
    priority: Floats


class _Slice(NamedTuple):
    number: int  # of the goal
    goal: Goal
    nodes: Nodes
    bar: float
    known: Flags  # the leaders, which need no refit
    seconds: float
    holds_theta: bool = False  # each node's stays as it is, for `theta_grid`
    scouts: bool = False


class _Searched(NamedTuple):
    number: int
    rest: Nodes
    found: Fits


class Proof:
    def __init__(self, space: ModelSpace, rules: PackedRules, lists: Sequence[Leaders], is_remote: bool) -> None:
        self._space = space
        self._lists = lists
        self._shared = _Shared(space.rows, rules, _priority(space))
        self._root = Nodes(rules.start[None], unfitted(space.rows, np.zeros((1, space.term_count), np.bool_)))
        self._waiting = [self._root] * len(lists)
        self._holds_theta = [False] * len(lists)
        self._stretch = CLUSTER_SLICES if is_remote else 1
        self._began = time.perf_counter()
        self.workload = Workload(search_slice, self._shared, self._take, self._absorb)

    def scout(self, monitor: SearchMonitor, on_poll: Callable[[], None]) -> None:
        """Find good models quickly, so that the proof starts with low bars and there is something to show."""

        def should_continue() -> bool:
            on_poll()
            return monitor.should_continue()

        is_slow = self._space.fitter.seconds(len(self._space.rows.x)) > MAX_SECONDS_UNSEEN
        if is_slow:
            self._go_forward(should_continue)
        for number, leaders in enumerate(self._lists):
            first = _Slice(number, leaders.goal, self._root, np.inf, leaders.fits.terms, 0.0, scouts=True)
            if scouted := should_continue() and monitor.wait_for([partial(self._scouted, first)], on_poll):
                leaders.add(scouted[0])
        if not is_slow and not all(len(leaders.fits.loss) for leaders in self._lists):
            self._go_forward(should_continue)
        for number in range(len(self._lists)):
            if self._space.rows.has_theta and should_continue():
                self._divide_by_theta(number)

    def _scouted(self, first: _Slice) -> Fits:
        """It fits the largest model, which cannot be stopped halfway."""
        listed = search_slice(self._shared, first, Progress()).found
        return self._space.fit_all(listed.terms, listed, Progress())

    def _divide_by_theta(self, number: int) -> None:
        """Give a goal one root for each value on a grid. Otherwise only a node's largest model bounds it."""
        leaders = self._lists[number]
        start = self._shared.rules.start
        # The best of one size is quicker without, since its theta is far from the largest model's.
        if np.count_nonzero(start == OPEN) < MIN_TERMS_FOR_GRID or leaders.goal.min_terms == leaders.goal.max_terms:
            return
        thetas = theta_grid(self._space, start != OUT, leaders.bar - leaders.goal.penalties[0])
        if thetas is not None:
            roots = self._root.pick(np.zeros(len(thetas), np.int64))
            roots.largest.theta[:] = thetas
            self._waiting[number] = roots
            self._holds_theta[number] = True

    def _go_forward(self, should_continue: Callable[[], bool]) -> None:
        """Offer the models along the path of forward selection, and their rivals. It needs no largest model."""
        rules = self._shared.rules
        penalties = self._lists[0].goal.penalties
        steps = fit_models(self._space.rows, rules.start[None] == IN)
        score = np.inf
        while len(steps.loss) and should_continue():
            for leaders in self._lists:
                leaders.add(steps)
            scores = steps.loss + penalties[steps.rank]
            here = steps.pick(np.argmin(scores, keepdims=True))
            inside = here.terms[0]
            if not scores.min() < score or inside.sum() >= rules.cap:
                return
            score = scores.min()
            is_barred = np.where(inside, rules.between & CLASHES, rules.between & NEEDS).any(axis=1)
            added = np.eye(len(inside), dtype=np.bool_)[(rules.start == OPEN) & ~inside & ~is_barred]
            steps = self._space.fit_all(inside | added, here, Progress())

    def _take(self, room: int) -> _Slice | None:
        for number, waiting in enumerate(self._waiting):
            if count := len(waiting.states):
                # Each worker gets every n-th node, since neighbours in the stack are alike in size.
                shares = room + 1 if threads.CORES > 1 else room  # one is left for a worker that finishes early
                is_taken = np.arange(count) % shares == (count - 1) % shares
                self._waiting[number] = waiting.pick(np.flatnonzero(~is_taken))
                seconds = min(max((time.perf_counter() - self._began) / 10, MIN_SLICE_SECONDS), MAX_SLICE_SECONDS)
                leaders = self._lists[number]
                nodes = waiting.pick(np.flatnonzero(is_taken))
                known = leaders.fits.terms[:MAX_KNOWN]
                return _Slice(
                    number, leaders.goal, nodes, leaders.bar, known, seconds * self._stretch, self._holds_theta[number]
                )
        return None

    def _absorb(self, searched: _Searched) -> None:
        waiting = self._waiting[searched.number]
        states = np.concatenate([waiting.states, searched.rest.states])
        self._waiting[searched.number] = Nodes(states, joined([waiting.largest, searched.rest.largest]))
        self._lists[searched.number].add(searched.found)


def _priority(space: ModelSpace) -> Floats:
    """How much of the response each term's columns explain on their own."""
    problem = space.problem
    return np.bincount(problem.term_of, (problem.y @ problem.x) ** 2, space.term_count).astype(np.float64)


def search_slice(shared: _Shared, task: _Slice, _progress: Progress) -> _Searched:
    if not task.holds_theta:
        return _search(shared, task)
    held = shared._replace(rows=shared.rows._replace(has_theta=False))
    searched = _search(held, task._replace(bar=task.bar + MAX_GAP))
    return searched._replace(found=fit_models(shared.rows, searched.found.terms, searched.found))


def _search(shared: _Shared, task: _Slice) -> _Searched:
    rows = shared.rows
    height, term_count = task.nodes.states.shape
    survivors = min(task.goal.top * 3 // 2 + SPARE_SCOUTS, MAX_SCOUTS) if task.scouts else MAX_SURVIVORS
    opened = int((task.nodes.states == OPEN).sum(axis=1).max())
    spare = np.full((opened + 1, term_count), OUT, np.int8)
    tree = Tree(
        states=np.concatenate([task.nodes.states, spare]),
        largest=joined([task.nodes.largest, unfitted(rows, spare == IN)]),
        found=unfitted(rows, np.zeros((survivors + SPARE_FOUND, term_count), np.bool_)),
        counts=np.array([height, 0], np.int64),
        priority=shared.priority,
        inherited=np.empty((MAX_HEIRS, len(rows.y))),
        heirs=np.full(MAX_HEIRS, NO_NODE, np.int64),
        quadratic=new_quadratic(np.diff(rows.starts), opened, survivors, task.known),
        scratch=new_scratch(rows),
    )
    advance_tree(rows, shared.rules, task.goal, tree, task.bar, task.seconds / SECONDS_PER_MULTIPLICATION, task.scouts)
    rest = Nodes(tree.states, tree.largest).pick(slice(tree.counts[HEIGHT]))
    return _Searched(task.number, rest, tree.found.pick(slice(tree.counts[FOUND])))
