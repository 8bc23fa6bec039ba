"""The bootstrap of an indirect effect."""

from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.linear.least_squares import solve
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.resampling.reduced_sample import ReducedSample
from regsel_desktop.engine.resampling.row_counts import draw_rows
from regsel_desktop.engine.resampling.tasks import batches, run_tasks
from regsel_desktop.progress import Progress


@dataclass(frozen=True, eq=False)
class _Mediation:
    sample: ReducedSample
    term: int
    mediator: int
    units: Ints
    seed: int


def indirect_effects(
    sample: ReducedSample, term: int, mediator: int, units: Ints, count: int, seed: int, progress: Progress
) -> Floats:
    """The total less the direct effect of each of the term's columns, a row for each resample.

    That difference is the indirect effect for least squares alone. Rows of one unit are drawn together.
    """
    job = _Mediation(sample, term, mediator, units, seed)
    return np.concatenate(run_tasks(_run_batch, job, batches(count, sample.batch_size), progress, "Resampling"))


def _run_batch(job: _Mediation, batch: range, progress: Progress) -> Floats:
    whole = job.sample.whole.problem
    own = np.flatnonzero(whole.term_of == job.term)
    direct = np.append(np.flatnonzero(whole.term_of != job.term), own)
    total = direct[whole.term_of[direct] != job.mediator]
    problems = job.sample.problems(draw_rows(job.units, "bootstrap", job.seed, batch), progress).each()
    differences = [_last_slopes(each, total, len(own)) - _last_slopes(each, direct, len(own)) for each in problems]
    return np.array(differences) / whole.scale[own]


def _last_slopes(problem: Problem, columns: Ints, count: int) -> Floats:
    """NaN unless all of them are estimable, since a lost level changes what the others mean."""
    solution = solve(problem, columns)
    if np.array_equal(solution.estimable[-count:], columns[-count:]):
        return solution.estimates[-count:]
    return np.full(count, np.nan)
