"""A model whose data are laid out as a designed experiment's are. They cannot show whether it was randomised."""

import itertools
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regsel_desktop.analyses.answers._check import Verdict, using
from regsel_desktop.analyses.answers._design_checks import LEAST_BALANCED_DF
from regsel_desktop.analyses.answers._report_card import Check
from regsel_desktop.analyses.answers._whole_plots import WholePlots, whole_plots_of
from regsel_desktop.analyses.shared.dependence import unheeded_dependence
from regsel_desktop.data.expressions.nodes import Name
from regsel_desktop.design.forms import is_season
from regsel_desktop.design.formula import Term
from regsel_desktop.design.labels import TIMES
from regsel_desktop.messages import counted
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.inference import Test
from regsel_desktop.models.margins import Margins
from regsel_desktop.models.means import MAX_MEANS, Comparisons, Means, adjusted_means, all_pairs, letters_of
from regsel_desktop.models.own_scale import logarithm_of
from regsel_desktop.models.variables import Variable, columns_in, variables_of

CELLS_FOR_EACH_LOST_ROW = 3  # with fewer, tables that were merely observed would pass by chance
MAX_LOST_SHARE = 0.1  # of the planned rows
AGREEMENT = 1e-7  # of the total; sums of squares that are closer differ only by rounding


@dataclass(frozen=True, eq=False)
class Source:
    """A factor, or an interaction of factors."""

    term: Term
    variables: tuple[Variable, ...]
    test: Test
    margins: Margins
    level: float
    against_plots: Test | None  # where the rows may share whole plots

    @property
    def name(self) -> str:
        return TIMES.join(variable.name for variable in self.variables)

    @property
    def is_clear(self) -> bool:
        return self.test.p < 1 - self.level and not self.is_in_doubt

    @property
    def is_in_doubt(self) -> bool:
        """Whether it is clear only if the rows share no plots."""
        return self.against_plots is not None and self.test.p < 1 - self.level <= self.against_plots.p

    @property
    def has_means(self) -> bool:
        """An interaction earns its table of means by its test."""
        count = math.prod(len(variable.levels.counts) for variable in self.variables)
        return count <= MAX_MEANS and (self.is_clear or len(self.variables) == 1)

    @cached_property
    def means(self) -> Means:
        return adjusted_means(self.margins, self.variables)

    @cached_property
    def pairs(self) -> Comparisons:
        return all_pairs(self.means, self.level)

    @cached_property
    def letters(self) -> list[str] | None:
        return letters_of(self.means, self.pairs, self.level)


@dataclass(frozen=True, eq=False)
class Experiment:
    fit: Fit
    sources: tuple[Source, ...]  # in the formula's order
    level: float
    lost_rows: int  # that a balanced design would have too
    whole_plots: WholePlots | None

    @property
    def balance(self) -> str:
        return f"balanced but for {counted(self.lost_rows, 'lost row')}" if self.lost_rows else "balanced"

    @property
    def tested(self) -> list[Source]:
        """The clearest first. One that is confounded with blocks has no test."""
        return sorted((each for each in self.sources if each.test.df), key=lambda each: each.test.p)

    @property
    def error_df(self) -> int:
        """The fewest that any test has."""
        if not self.fit.spec.is_mixed:
            return int(self.fit.df_residual)
        return round(min(each.test.df_denominator for each in self.tested))

    @property
    def residual_sd(self) -> float:
        return math.sqrt(self.fit.dispersion)

    @property
    def cv(self) -> float:
        """NaN where it means nothing: with negative values, or any transform but a logarithm."""
        frame = self.fit.design.frame
        response = self.fit.design.formula.response
        logarithm = logarithm_of(response)
        if logarithm and isinstance(logarithm.argument, Name):
            with np.errstate(over="ignore"):
                return float(np.sqrt(np.expm1(self.fit.dispersion * math.log(logarithm.base) ** 2)))
        values = frame.values_of(response)
        if not isinstance(response, Name) or values.min() < 0 or frame.column(str(response)).kind == "date":
            return math.nan
        return self.residual_sd / float(values.mean())


def experiment_of(fit: Fit, level: float) -> Experiment | None:
    """None unless all variables are categories that are balanced against each other, but for a few lost rows."""
    design = fit.design
    formula = design.formula
    frame = design.frame
    if not fit.spec.is_gaussian or fit.spec.weights or frame.data.time or (frame.grouping and not design.groups):
        return None
    if not formula.intercept or formula.offsets or any(map(is_season, formula.variables)):
        return None
    variables = variables_of(design)
    lost_rows = _lost_rows(variables, fit.n)
    if fit.df_residual < 1 or fit.is_perfect or lost_rows is None:
        return None
    if design.groups and design.groups.count * design.groups.sizes.max() > fit.n + lost_rows:
        return None
    crossings = _crossings(fit, variables)
    if not _are_factorial(crossings):
        return None
    sequential = fit.sequential_tests()
    tests = _adjusted_tests(fit, crossings, sequential)
    if not all(np.isfinite(test.p) for test in tests if test.df):
        return None
    for before, after in zip(sequential, tests, strict=True):
        is_orthogonal = abs(after.drop - before.drop) <= AGREEMENT * fit.null_deviance
        if after.df != before.df or not (is_orthogonal or lost_rows):
            return None
    margins = Margins(fit)
    parts = zip(formula.terms, crossings, tests, strict=True)
    whole_plots = whole_plots_of(fit)
    against_plots = _tests_by_term(whole_plots.fit) if whole_plots else {}
    sources = tuple(Source(term, own, test, margins, level, against_plots.get(term)) for term, own, test in parts)
    return Experiment(fit, sources, level, lost_rows, whole_plots)


def _lost_rows(variables: list[Variable], n: int) -> int | None:
    """The rows that would give the levels of each variable, and of each pair, equally many. None if they are many."""
    if not variables or not all(each.is_category or len(each.distinct) == 2 for each in variables):
        return None
    levels = [each.levels for each in variables]
    if not all(2 <= len(each.counts) <= MAX_MEANS for each in levels):
        return None
    tallies = [each.counts for each in levels]
    for first, second in itertools.combinations(levels, 2):
        cells = first.of_row * len(second.counts) + second.of_row
        tallies.append(np.bincount(cells, minlength=len(first.counts) * len(second.counts)))
    # The fullest cell of a fine tally is whole, where every level of a coarse one may have lost a row.
    planned = max(len(tally) * int(tally.max()) for tally in tallies)
    allowed = min(max(map(len, tallies)) / CELLS_FOR_EACH_LOST_ROW, MAX_LOST_SHARE * planned)
    if planned - n > allowed or any(planned % len(tally) for tally in tallies):
        return None
    return planned - n


def _crossings(fit: Fit, variables: list[Variable]) -> list[tuple[Variable, ...]]:
    """The variables of each term."""
    of_terms = (columns_in(term.variables, fit.design) for term in fit.design.formula.terms)
    return [tuple(each for each in variables if not each.members.isdisjoint(columns)) for columns in of_terms]


def _are_factorial(crossings: list[tuple[Variable, ...]]) -> bool:
    """Whether each has one term, which follows those of its parts. Only then does a term's test mean what it says."""
    earlier: set[frozenset[Variable]] = {frozenset()}
    for own in map(frozenset, crossings):
        if own in earlier or any(own - {variable} not in earlier for variable in own):
            return False
        earlier.add(own)
    return True


def _adjusted_tests(fit: Fit, crossings: list[tuple[Variable, ...]], sequential: list[Test]) -> list[Test]:
    """Of Type II, leaving aside the terms that are wholly confounded with earlier ones."""
    term_of = fit.design.term_of
    is_confounded = np.array([not test.df for test in sequential])
    tests = []
    for place, own in enumerate(crossings):
        fit.progress.check()
        absent = is_confounded | [set(own) < set(other) for other in crossings]
        tests.append(sequential[place] if is_confounded[place] else fit.term_test(term_of == place, absent[term_of]))
    return tests


def _tests_by_term(fit: Fit) -> dict[Term, Test]:
    tests = _adjusted_tests(fit, _crossings(fit, variables_of(fit.design)), fit.sequential_tests())
    return dict(zip(fit.design.formula.terms, tests, strict=True))


def checks_for(experiment: Experiment, checks: list[Check]) -> list[Check]:
    """The rules of thumb for rows that were merely observed would have its blocks pooled, or its terms dropped."""
    fit = experiment.fit
    is_enough = experiment.error_df >= LEAST_BALANCED_DF
    spare = f"{counted(experiment.error_df, 'degree')} of freedom"
    ending = "which is enough" if is_enough else "so only large differences can show"
    design = f"The design is {experiment.balance}"
    evenly = "almost equally" if experiment.lost_rows else "equally"
    verdicts = {
        "rows": Verdict(is_enough, f"{design}, and leaves {spare} to measure the noise, {ending}."),
        "rare_levels": Verdict(True, f"The levels of each factor have {evenly} many rows."),
    }
    dependence = unheeded_dependence(fit)
    factors = {variable.name for source in experiment.sources for variable in source.variables}
    if dependence and not dependence.is_time and dependence.column in factors:
        message = f"Rows of the same {dependence.column} are alike, which the model allows for."
        verdicts["dependence"] = Verdict(True, message)
    if plots := experiment.whole_plots:
        message = (
            f"{plots.finding}. Either the two interact, or such rows share a plot, and the tests must allow for it."
        )
        verdicts["dependence"] = Verdict(False, message, using("They share a plot", plots.fit.design.formula))
    return [replace(check, verdict=verdicts.get(check.key, check.verdict)) for check in checks]
