"""What the analyses that repeat a selection share."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pydantic

from regsel_desktop.analyses.base import Estimate, Seed, search_phrase, value_label
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.nodes import Name
from regsel_desktop.data.steps import FROM_A_FIT
from regsel_desktop.design.coding import search_contrasts
from regsel_desktop.design.formula import Formula, read_formula
from regsel_desktop.design.frame import Frame, build_frame
from regsel_desktop.design.hierarchy import margins
from regsel_desktop.design.matrix import Design, build_design, matrix
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.resampling.penalties import Penalty
from regsel_desktop.engine.resampling.sample import Sample
from regsel_desktop.engine.resampling.selector import By, Method, Selector
from regsel_desktop.engine.resampling.validation import Fixed
from regsel_desktop.engine.search import plan
from regsel_desktop.messages import Refusal, listed
from regsel_desktop.models.candidates import AlphaOptions, Candidates, SearchOptions, without_splitting
from regsel_desktop.progress import Progress
from regsel_desktop.results.formatting import duration
from regsel_desktop.results.tables import Field

GROUP = "validate"
MAX_CELLS = 250_000_000
RMSE = Field("rmse", "RMSE", "number", "The root mean square of all held-out errors.")
ERROR = Field("rmse_se", "± SE", "number", "Its standard error, from the spread between folds or a holdout's rows.")


class SeededOptions(SearchOptions, frozen=True):
    seed: Seed = pydantic.Field(
        1, title="Seed", description="of the random numbers; the same seed gives the same result"
    )


class SelectionOptions(SeededOptions, AlphaOptions, frozen=True):
    method: Method = pydantic.Field("both", title="Search", description="the search that is repeated")
    by: By = pydantic.Field("aic", title="By", description="what the search goes by")

    def selector(self, candidates: Candidates) -> Selector:
        return Selector.of(candidates.rules, self.method, self.by, self.enter, self.leave)

    @property
    def phrase(self) -> str:
        return search_phrase(self.method, self.by, self.enter, self.leave)


def search_name(method: Method, by: By) -> str:
    return f"{'Stepwise' if method == 'both' else value_label(method)} by {value_label(by)}"


def refuse_too_large(design: Design) -> None:
    if design.frame.n * len(design.columns) > MAX_CELLS:
        raise Refusal(f"This is too large to resample: the limit is {MAX_CELLS:,} rows times columns.")


def scope_of(data: Dataset, options: SearchOptions, splitting: Sequence[str]) -> Formula:
    """The candidates, without the columns that split the rows."""
    columns = list(splitting)
    if data.holdout and data.holdout.column:
        columns.append(data.holdout.column)
    return without_splitting(read_formula(options.candidates, data), columns)


def frame_within_limit(
    data: Dataset, options: SearchOptions, splitting: Sequence[str], models: Sequence[Formula] = ()
) -> Frame:
    """The rows of the candidates and the models. It is quick, so what is too large is refused before any work."""
    scope = scope_of(data, options, splitting)
    frame = build_frame(data, [scope, *models], options.weights, [Name(name) for name in splitting])
    refuse_too_large(build_design(scope, frame, search_contrasts(scope, frame)))
    for model in models:
        refuse_too_large(build_design(model, frame))
    return frame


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


def chosen_terms(candidates: Candidates, selector: Selector, progress: Progress) -> list[int]:
    terms: list[int] = np.flatnonzero(selector.choose([candidates.problem], progress).inside[0]).tolist()
    return terms


def can_search_all(candidates: Candidates) -> bool:
    """Whether an exact search is sure to be quick enough to repeat unasked."""
    return candidates.problem.term_count <= 32 or plan(candidates.problem, candidates.rules, "aic").weighs_all


def repeats_estimate(
    candidates: Candidates, methods: Sequence[Method], repeats: int, extra_seconds: float = 0.0
) -> Estimate:
    """Rough: it only decides whether to wait for Run."""
    problem, width = candidates.problem, len(candidates.problem.term_of) + 1
    text = f"The selection is repeated {repeats:,} times"
    if "subsets" in methods and not can_search_all(candidates):
        return Estimate(f"{text}. Each is an exact search of many terms, which may take long.", None)
    each = 5e-5 + problem.n * width * (width + 40) * 1e-10 + len(methods) * width**3 * problem.term_count * 3e-11
    seconds = repeats * (each + ("subsets" in methods) * 5e-4 * 1.15 ** max(problem.term_count - 12, 0)) + extra_seconds
    return Estimate(f"{text}, which takes {duration(seconds)}.", seconds)
