"""The bootstrap of an indirect effect."""

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.linear.least_squares import solve
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.resampling.repeats import draw_counts
from regsel_desktop.engine.resampling.sample import Sample
from regsel_desktop.engine.resampling.tasks import batches, run_tasks
from regsel_desktop.progress import Progress


def indirect_effects(sample: Sample, term: int, mediator: int, count: int, seed: int, progress: Progress) -> Floats:
    """The total less the direct effect of each of the term's columns, a row for each resample."""
    shared = (sample, term, mediator, seed)
    return np.concatenate(run_tasks(run_batch, shared, batches(count, sample.cells.size), progress, "Resampling"))


def run_batch(shared: tuple[Sample, int, int, int], batch: range, progress: Progress) -> Floats:
    sample, term, mediator, seed = shared
    term_of = sample.whole.term_of
    own = np.flatnonzero(term_of == term)
    with_it = np.append(np.flatnonzero(term_of != term), own)
    without = with_it[term_of[with_it] != mediator]
    problems = sample.problems(draw_counts(sample.n, "bootstrap", seed, batch), progress)
    differences = [_last_slopes(each, without, len(own)) - _last_slopes(each, with_it, len(own)) for each in problems]
    return np.array(differences) / sample.whole.scale[own]


def _last_slopes(problem: Problem, columns: Ints, count: int) -> Floats:
    """NaN unless all of them are estimable, since a lost level changes what the others mean."""
    solution = solve(problem, columns)
    return (
        solution.estimates[-count:]
        if np.array_equal(solution.estimable[-count:], columns[-count:])
        else np.full(count, np.nan)
    )
