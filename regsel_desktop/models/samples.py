"""A design's rows in memory, for resampling."""

from dataclasses import replace

import numpy as np

from regsel_desktop.data.steps import FROM_A_FIT
from regsel_desktop.design.frame import Frame
from regsel_desktop.design.hierarchy import margins
from regsel_desktop.design.matrix import Design, build_design, matrix
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.resampling.penalties import Penalty
from regsel_desktop.engine.resampling.sample import Sample
from regsel_desktop.engine.resampling.validation import Fixed
from regsel_desktop.messages import Refusal, listed
from regsel_desktop.models.candidates import Candidates
from regsel_desktop.progress import Progress

MAX_CELLS = 250_000_000


def refuse_too_large(design: Design) -> None:
    if design.frame.n * len(design.columns) > MAX_CELLS:
        raise Refusal(f"This is too large to resample: the limit is {MAX_CELLS:,} rows times columns.")


def sample_of(design: Design, problem: Problem) -> Sample:
    refuse_too_large(design)
    frame = design.frame
    columns = {name for term in design.formula.terms for name in term.columns}
    if leaky := sorted(columns & {notice.column for notice in frame.notices if notice.code == FROM_A_FIT}):
        raise Refusal(f"{listed(leaky)} came from a fit to all rows, so no row would really be held out. Leave it out.")
    cells = matrix(frame, design.columns)
    cells -= np.append(problem.means, problem.y_mean)
    cells[:, :-1] /= problem.scale
    levels = {}
    for factors in dict.fromkeys(
        tuple(name for name in term.names if name in frame.levels) for term in design.formula.terms
    ):
        codes = np.zeros(frame.n, np.int64)
        for name in factors:
            column = frame.column(name)
            codes = np.unique(
                codes * len(column.levels) + frame.pick(column.values).astype(np.int64), return_inverse=True
            )[1]
        if factors:
            levels[":".join(factors)] = codes
    return Sample(cells, np.ones(frame.n) if frame.weights is None else frame.weights, problem, levels)


def sample_on(frame: Frame, design: Design, problem: Problem) -> Sample:
    """A design's columns, as its own rows code and scale them, on a frame that may hold test rows too."""
    return sample_of(replace(design, frame=frame), problem)


def fixed_model(design: Design, frame: Frame, progress: Progress) -> Fixed:
    return Fixed(sample_on(frame, design, design.problem(progress)), np.arange(len(design.regressors)))


def mean_alone(candidates: Candidates) -> Design:
    """The yardstick of every R² here, also for candidates without an intercept."""
    return build_design(replace(candidates.design.formula, terms=(), intercept=True), candidates.design.frame)


def penalty_of(candidates: Candidates, alpha: float) -> Penalty:
    terms = candidates.design.formula.terms
    factors = candidates.design.frame.levels.keys()
    mixed = [parts if term.key & factors else frozenset() for term, parts in zip(terms, margins(terms), strict=True)]
    return Penalty(alpha, candidates.rules, tuple(mixed))
