"""A design's rows in memory, for resampling."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from regsel_desktop.arrays import Ints
from regsel_desktop.data.expressions.nodes import Node
from regsel_desktop.data.steps import FROM_A_FIT
from regsel_desktop.design.frame import Frame
from regsel_desktop.design.hierarchy import margins
from regsel_desktop.design.matrix import Design, build_design, matrix
from regsel_desktop.engine.linear.reduction import row_blocks
from regsel_desktop.engine.penalized.records import Penalty
from regsel_desktop.engine.reduced_scorer import ReducedScorer
from regsel_desktop.engine.resampling.dependence import ranks
from regsel_desktop.engine.resampling.misses import Actuals
from regsel_desktop.engine.resampling.reduced_sample import ReducedSample
from regsel_desktop.engine.resampling.sample import Sample
from regsel_desktop.engine.resampling.validation import Fixed
from regsel_desktop.engine.selection import Scorer
from regsel_desktop.engine.threads import map_in_threads
from regsel_desktop.messages import Refusal, listed
from regsel_desktop.models.candidates import Candidates, scorer_of
from regsel_desktop.models.own_scale import own_scale
from regsel_desktop.models.responses import response_of
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.progress import Progress

if TYPE_CHECKING:
    from regsel_desktop.engine.resampling.generalized_sample import GeneralizedSample

MAX_CELLS = 250_000_000


def refuse_too_large(design: Design) -> None:
    if design.frame.n * len(design.columns) > MAX_CELLS:
        raise Refusal(f"This is too large to resample: the limit is {MAX_CELLS:,} rows times columns.")


def sample_of(design: Design, scorer: Scorer, frame: Frame | None = None) -> Sample:
    """The kind of sample that goes with the design's scorer, on its own rows or on a `frame` with test rows too."""
    training = design
    if frame is not None:
        design = replace(design, frame=frame)
    if design.groups:
        return _mixed_sample(design, training, scorer, design.groups.codes)
    return _reduced_sample(design, scorer) if isinstance(scorer, ReducedScorer) else _generalized_sample(design, scorer)


def _mixed_sample(design: Design, training: Design, scorer: Scorer, groups: Ints) -> Sample:
    from regsel_desktop.engine.mixed_search.scorers import LaplaceScorer  # least squares never loads these
    from regsel_desktop.engine.resampling.mixed_sample import GeneralizedMixedSample, LinearMixedSample

    if isinstance(scorer, LaplaceScorer):
        return GeneralizedMixedSample(_generalized_sample(design, scorer.plain), groups, scorer)
    return LinearMixedSample(_reduced_sample(design, ReducedScorer(training.problem(Progress()))), groups, scorer)


def _generalized_sample(design: Design, scorer: Scorer) -> "GeneralizedSample":
    from regsel_desktop.engine.generalized_search.scorer import GeneralizedScorer  # least squares never loads these
    from regsel_desktop.engine.resampling.generalized_sample import GeneralizedSample

    assert isinstance(scorer, GeneralizedScorer)
    _refuse_resampling(design)
    if design.frame.n == scorer.n:  # there are no test rows
        return GeneralizedSample(scorer.x, scorer.response, scorer, _levels(design))
    response = response_of(design, ModelSpec(family=scorer.response.family.name))
    return GeneralizedSample(matrix(design.frame, design.regressors), response, scorer, _levels(design))


def least_squares_sample(design: Design, progress: Progress) -> ReducedSample:
    """For what has a meaning for least squares alone."""
    return _reduced_sample(design, ReducedScorer(design.problem(progress)))


def _reduced_sample(design: Design, scorer: ReducedScorer) -> ReducedSample:
    frame = design.frame
    problem = scorer.problem
    _refuse_resampling(design)
    cells = np.empty((frame.n, len(design.columns)))
    means = np.append(problem.means, problem.y_mean)
    scale = np.append(problem.scale, 1.0)

    def standardise(rows: slice) -> None:
        cells[rows] = (matrix(frame, design.columns, rows) - means) / scale

    map_in_threads(standardise, row_blocks(frame.n, len(means)))
    weights = np.ones(frame.n) if frame.weights is None else frame.weights
    return ReducedSample(cells, weights, scorer, _levels(design))


def _refuse_resampling(design: Design) -> None:
    """Where the rows are too many, or a column holds the response."""
    refuse_too_large(design)
    used = {name for term in design.formula.terms for name in term.columns}
    fitted = {notice.column for notice in design.frame.notices if notice.code == FROM_A_FIT}
    if leaky := sorted(used & fitted):
        raise Refusal(f"{listed(leaky)} came from a fit to all rows, so no row would really be held out. Leave it out.")


def _levels(design: Design) -> dict[str, Ints]:
    """For each factor or combination of factors in a term, each row's level."""
    frame = design.frame
    levels = {}
    for term in design.formula.terms:
        factors = [name for name in term.names if name in frame.levels]
        combination = ":".join(factors)
        if not factors or combination in levels:
            continue
        codes = np.zeros(frame.n, np.int64)
        for name in factors:
            column = frame.column(name)
            own = frame.pick(column.values).astype(np.int64)
            codes = own if name == factors[0] else ranks(codes * len(column.levels) + own)
        levels[combination] = codes
    return levels


def fixed_model(design: Design, spec: ModelSpec, frame: Frame, progress: Progress) -> Fixed:
    """The design's model, to be validated on the rows of a frame that may hold test rows too."""
    spec = replace(spec, is_mixed=design.formula.grouping is not None)
    return Fixed.of_all_terms(sample_of(design, scorer_of(design, spec, progress), frame))


def actuals_of(response: Node, frame: Frame) -> Actuals:
    """The response in the rows of a frame, as it is modelled and on its own scale."""
    scale = own_scale(response, frame)
    modelled = frame.values_of(response)
    own = frame.pick(scale.actual(frame, frame.data).values) if scale.is_transformed else modelled
    return Actuals(modelled, own, scale.undo)


def mean_alone(candidates: Candidates) -> Design:
    """The yardstick of every R² here, also for candidates without an intercept, or with a random one."""
    return build_design(
        replace(candidates.design.formula, terms=(), intercept=True, grouping=None), candidates.design.frame
    )


def penalty_of(candidates: Candidates, alpha: float) -> Penalty:
    """Only in a term with a factor does the choice of a baseline mix the margins into it."""
    terms = candidates.design.formula.terms
    factors = candidates.design.frame.levels.keys()
    mixed = [parts if term.key & factors else frozenset() for term, parts in zip(terms, margins(terms), strict=True)]
    return Penalty(alpha, candidates.rules, tuple(mixed))
