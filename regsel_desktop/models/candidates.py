"""The candidates of a search, on their common rows, with the rules that its models obey."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.design.hierarchy import held_lines
from regsel_desktop.design.matrix import Design, matrix
from regsel_desktop.engine.criteria import Likelihoods
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.engine.linear.least_squares import echelon, solve
from regsel_desktop.engine.reduced_scorer import ReducedScorer
from regsel_desktop.engine.resampling.selector import Selector
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.search import Found, Ranking
from regsel_desktop.engine.selection import Scorer
from regsel_desktop.messages import Notice, Refusal
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.fitting import fit_design
from regsel_desktop.models.mixed.linear import grouped_reduction
from regsel_desktop.models.responses import response_of
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.progress import Progress

MAX_SEARCHED_CELLS = 250_000_000  # they are held in memory twice


def scorer_of(design: Design, spec: ModelSpec, progress: Progress) -> Scorer:
    """The kind of model that a search fits is chosen here, and nowhere else. The spec must be resolved."""
    if spec.is_least_squares:
        return ReducedScorer(design.problem(progress))
    if spec.is_mixed:
        return _mixed_scorer(design, spec, progress)
    from regsel_desktop.engine.generalized_search.scorer import GeneralizedScorer  # least squares never loads it

    return GeneralizedScorer(_in_memory(design), design.term_of, design.formula.intercept, response_of(design, spec))


def _mixed_scorer(design: Design, spec: ModelSpec, progress: Progress) -> Scorer:
    from regsel_desktop.engine.mixed_search.scorers import LaplaceScorer, LinearMixedScorer  # no other kind loads them

    # Whatever rules out a random intercept without terms rules it out in every model.
    bare = replace(design.formula.with_terms([]), intercept=True)
    fit_design(Design(bare, design.frame, (), design.term_of[:0]), spec, progress)
    intercept = design.formula.intercept
    if spec.is_gaussian:
        return LinearMixedScorer(grouped_reduction(design, progress), design.term_of, intercept)
    assert design.groups
    return LaplaceScorer(_in_memory(design), design.term_of, intercept, response_of(design, spec), design.groups.codes)


def _in_memory(design: Design) -> Floats:
    if design.frame.n * len(design.regressors) > MAX_SEARCHED_CELLS:
        raise Refusal(
            f"A search among yes/no or count models can take {MAX_SEARCHED_CELLS:,} rows times columns. "
            "Use fewer candidates, or filter the rows."
        )
    return matrix(design.frame, design.regressors)


def between_rank(design: Design, progress: Progress) -> int:
    """How many of a mixed model's slopes only the differences between its groups can estimate."""
    width = len(design.regressors)
    grouped = grouped_reduction(design, progress)
    problem = grouped.at(0.0).problem(range(width), width, design.term_of, intercept=True)
    _, within = echelon(grouped.within[:, :width] / problem.scale, width)
    return len(solve(problem).estimable) - len(within)


@dataclass(frozen=True)
class Baseline:
    """What a model's R² is measured against."""

    deviance: float
    is_centred: bool  # the model's columns span a constant, so this is the deviance about the mean


@dataclass(frozen=True)
class ModelStatistics:
    """A value for each of some models."""

    deviance: Floats
    likelihoods: Likelihoods
    r2: Floats
    adjusted_r2: Floats
    common_adjusted_r2: Floats  # all against one baseline, since a centred R² does not compare with an uncentred one
    cp: Floats

    def score(self, by: Ranking) -> Floats:
        """What the models are ranked by."""
        if by == "adj_r2":
            return self.common_adjusted_r2
        return self.cp if by == "cp" else self.likelihoods.criterion(by)


@dataclass(frozen=True, eq=False)
class Candidates:
    """Terms are places in the design's formula."""

    design: Design
    spec: ModelSpec
    scorer: Scorer
    rules: Rules
    notices: tuple[Notice, ...]

    @cached_property
    def names(self) -> list[str]:
        return [str(term) for term in self.design.formula.terms]

    @cached_property
    def full(self) -> Fit:
        """The model with all candidates."""
        return fit_design(self.design, self.spec, Progress())

    @cached_property
    def ungrouped(self) -> Fit:
        """The same without any random intercept, which can be fitted however many the candidates are."""
        if not self.spec.is_mixed:
            return self.full
        formula = replace(self.design.formula, grouping=None)
        return fit_design(replace(self.design, formula=formula), self.spec, Progress())

    @property
    def has_common_deviance(self) -> bool:
        """Whether the models' deviances are on one scale, with zero for a perfect fit. A theta or groups spoil that."""
        return self.spec.family != "negbin" and not self.spec.is_mixed

    @property
    def has_wide_terms(self) -> bool:
        """Whether some term has several columns."""
        return len(self.scorer.term_of) > self.scorer.term_count

    @property
    def has_overlap(self) -> bool:
        """Whether some of the candidates' columns repeat others, with rows enough to tell."""
        width = len(self.design.coefficients)
        return width < self.scorer.n and self.scorer.fit(range(len(self.names))).rank < width

    @cached_property
    def can_search_all(self) -> bool:
        """Whether an exact search is sure to be quick enough to repeat unasked."""
        return self.scorer.can_search_all(self.rules)

    def names_of(self, terms: Iterable[int]) -> list[str]:
        return [self.names[term] for term in terms]

    @cached_property
    def held_lines(self) -> tuple[frozenset[int], ...]:
        """For each term, those that it holds, as ns(x, 3) holds x."""
        return held_lines(self.design.formula)

    def written(self, terms: Iterable[int]) -> list[int]:
        """A model's terms as it is written. The search keeps a line beside its curve, where it adds nothing."""
        inside = list(terms)
        if not any(self.held_lines):
            return inside
        held = frozenset[int]().union(*(self.held_lines[term] for term in inside))
        return [term for term in inside if term not in held]

    def names_in(self, terms: Iterable[int]) -> list[str]:
        """Of a model's terms, as it is written."""
        return self.names_of(self.written(terms))

    def formula_of(self, terms: Iterable[int]) -> str:
        formula = self.design.formula
        return str(formula.with_terms([formula.terms[term] for term in self.written(terms)]))

    def shown(self, coefficients: Floats) -> Floats:
        """A scorer's coefficients, or rows of them, as the design lists them: with a constant only if it has one."""
        return coefficients if self.scorer.intercept else coefficients[..., 1:]

    def baseline_of(self, terms: Sequence[int]) -> Baseline:
        if self.scorer.intercept or not terms or not self.full.spans_constant:
            return Baseline(self.scorer.null_deviance, self.scorer.intercept)
        fit = self.fit_of(terms)
        return Baseline(fit.null_deviance, fit.spans_constant)

    def fit_of(self, terms: Sequence[int]) -> Fit:
        return fit_design(self._design_of(terms), self.spec, Progress())

    def _design_of(self, terms: Sequence[int]) -> Design:
        """Of some terms, in ascending order, coded as they are in the search."""
        design = self.design
        columns = np.flatnonzero(np.isin(design.term_of, terms))
        formula = design.formula.with_terms(design.formula.terms[term] for term in terms)
        regressors = tuple(design.regressors[column] for column in columns)
        return Design(formula, design.frame, regressors, np.searchsorted(terms, design.term_of[columns]))

    def statistics(self, models: Sequence[Found]) -> ModelStatistics:
        """What has no meaning for the kind of model is NaN."""
        deviance = np.array([model.deviance for model in models])
        if self.spec.is_least_squares:
            return self._least_squares_statistics(models, deviance)
        blank = np.full(len(models), np.nan)
        explained = blank
        if self.has_common_deviance:
            explained = np.maximum(1 - ratio(deviance, self.scorer.null_deviance), 0)
        return ModelStatistics(deviance, self.scorer.likelihoods(models), explained, blank, blank, blank)

    def _least_squares_statistics(self, models: Sequence[Found], deviance: Floats) -> ModelStatistics:
        n = self.scorer.n
        rank = np.array([model.rank for model in models], dtype=np.int64)
        baselines = [self.baseline_of(model.terms) for model in models]
        null_deviance = np.array([baseline.deviance for baseline in baselines])
        null_rank = np.array([baseline.is_centred for baseline in baselines], dtype=np.int64)

        explains = rank > null_rank
        mean_deviance = ratio(deviance, n - rank)
        null_mean_deviance = null_deviance / (n - null_rank)
        adjusted = np.where(explains, 1 - mean_deviance / null_mean_deviance, 0.0)
        common = adjusted
        if len(set(null_rank)) > 1:
            best = np.argmin(np.nan_to_num(mean_deviance, nan=np.inf))
            common = 1 - mean_deviance / null_mean_deviance[best]
        return ModelStatistics(
            deviance=deviance,
            likelihoods=self.scorer.likelihoods(models),
            r2=np.where(explains, np.maximum(1 - deviance / null_deviance, 0), 0.0),
            adjusted_r2=adjusted,
            common_adjusted_r2=common,
            cp=deviance / self.full.dispersion - n + 2 * rank,
        )


def chosen_terms(candidates: Candidates, selector: Selector, progress: Progress) -> list[int]:
    """What the selection chooses on all of the candidates' rows."""
    return selector.choose(candidates.scorer, progress).terms
