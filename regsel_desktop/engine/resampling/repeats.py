"""A selection repeated on resamples of the rows."""

from dataclasses import dataclass, fields
from typing import Literal

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.resampling.sample import Sample, with_constants
from regsel_desktop.engine.resampling.selector import Selector
from regsel_desktop.engine.resampling.tasks import batches, generator, run_tasks
from regsel_desktop.progress import Progress

Scheme = Literal["subsample", "bootstrap"]
SUBSAMPLE_SHARE = 0.632  # as many different rows as a bootstrap resample holds


@dataclass(frozen=True)
class Repeats:
    """A row for each repeat."""

    inside: Flags
    coefficients: Floats  # in the data's units, with zero where left out and NaN where not estimable
    is_perfect: Flags
    lost_rank: Flags


def subsample_size(units: int) -> int:
    return round(SUBSAMPLE_SHARE * units)


def draw_counts(units: int, scheme: Scheme, seed: int, batch: range) -> Floats:
    """How often each row or group is taken, with a row for each repeat."""
    random = generator(seed, batch.start)
    if scheme == "bootstrap":
        drawn = random.integers(units, size=(len(batch), units)) + units * np.arange(len(batch))[:, None]
        return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(np.float64)
    taken = np.arange(units) < subsample_size(units)
    return random.permuted(np.tile(taken.astype(np.float64), (len(batch), 1)), axis=1)


def repeat_selection(
    sample: Sample, selector: Selector, scheme: Scheme, groups: Ints, count: int, seed: int, progress: Progress
) -> Repeats:
    """Groups are drawn whole."""
    shared = (sample, selector, scheme, groups, seed)
    parts = run_tasks(run_batch, shared, batches(count, sample.cells.size), progress, "Resampling")
    return Repeats(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Repeats)))


def run_batch(shared: tuple[Sample, Selector, Scheme, Ints, int], batch: range, progress: Progress) -> Repeats:
    sample, selector, scheme, groups, seed = shared
    problems = sample.problems(draw_counts(int(groups.max()) + 1, scheme, seed, batch)[:, groups], progress)
    choices = selector.choose(problems, progress)
    x = np.array([problem.x for problem in problems])
    y = np.array([problem.y for problem in problems])
    residuals = y - np.vecdot(x, choices.slopes[:, None])
    is_perfect = np.vecdot(residuals, residuals) < 1e-12 * sample.total_ss
    coefficients = sample.in_units(with_constants(problems, choices.slopes))
    lost_rank = np.array([sample.loses_rank(problem) for problem in problems])
    for place in np.flatnonzero(lost_rank):
        coefficients[place, _unknown(sample, problems[place], choices.inside[place], choices.slopes[place])] = np.nan
    return Repeats(choices.inside, coefficients, is_perfect, lost_rank)


def _unknown(sample: Sample, problem: Problem, inside: Flags, slopes: Floats) -> Flags:
    """The coefficients of selected terms that a resample cannot give.

    A level that was not drawn costs only its own. A baseline that was not drawn changes what the others mean.
    """
    lost = np.zeros(len(slopes), np.bool_)
    lost[sample.estimable] = True
    lost &= inside[problem.term_of] & (slopes == 0)
    shifted = np.isin(problem.term_of, problem.term_of[lost & problem.x.any(axis=0)])
    if problem.intercept:
        return np.append(shifted.any(), lost | shifted)
    return np.asarray(lost | shifted)
