"""The record of what an analysis of given models did."""

from collections.abc import Sequence

import numpy as np

from regsel_desktop.analyses.shared.groups import clustering
from regsel_desktop.analyses.shared.kinds import modelled
from regsel_desktop.analyses.shared.time_notices import SERIAL_METHOD, time_errors_words
from regsel_desktop.analyses.shared.vocabulary import vocabulary_of
from regsel_desktop.design.exact_text import exact_text
from regsel_desktop.design.formula import Formula
from regsel_desktop.design.frame import Frame
from regsel_desktop.design.grouping import Groups
from regsel_desktop.design.matrix import Design
from regsel_desktop.messages import counted, listed
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.generalized import GeneralizedFit
from regsel_desktop.models.separated import FirthFit
from regsel_desktop.models.spec import Errors, FamilyChoice
from regsel_desktop.results.formatting import percent
from regsel_desktop.results.record import MOST_NAMED, Record

MAX_BASELINES = 4  # that a sentence names


def model_record(design: Design, *sentences: str) -> Record:
    """Of one model, whose role is `model`."""
    return Record(sentences, tuple(design.frame.variables), {"model": exact_text(design.formula)})


def models_record(frame: Frame, formulas: Sequence[Formula], *sentences: str) -> Record:
    """Of models on common rows, whose roles are `model 1`, `model 2` and so on."""
    models = {f"model {place}": exact_text(formula) for place, formula in enumerate(formulas, 1)}
    return Record(sentences, tuple(frame.variables), models)


def fit_sentences(fit: Fit, asked: FamilyChoice) -> list[str]:
    """`model_sentences`, for any kind of model."""
    if fit.spec.is_least_squares:
        return model_sentences(fit.design)
    return [*model_sentences(fit.design, vocabulary_of(fit.spec).method), *likelihood_sentences(fit, asked)]


def likelihood_sentences(fit: Fit, asked: FamilyChoice) -> list[str]:
    """What a yes/no or count model is of, and how the family and the likelihood were found. None for least squares."""
    if fit.spec.is_mixed and fit.spec.is_gaussian:
        return ["Information criteria and comparisons of models use maximum likelihood."]
    if not isinstance(fit, GeneralizedFit):
        return []
    sentences = []
    if fit.family.is_binomial:
        sentences.append(f"We modelled the {modelled(fit)}.")
    if fit.spec.is_mixed:
        sentences.append("The random intercept was integrated out by Laplace's approximation.")
    if asked == "count":
        verdict = "showed" if fit.spec.family == "negbin" else "did not show"
        sentences.append(f"A likelihood-ratio test at the 5% level {verdict} overdispersion against Poisson's model.")
    if fit.spec.family == "negbin":
        sentences.append("The dispersion parameter θ was estimated by maximum likelihood, anew for each model.")
    if isinstance(fit, FirthFit):
        intervals = "profile" if len(fit.profiled) else "Wald"
        sentences.append(
            f"Because of separation, we used Firth's penalised likelihood, with {intervals} intervals for coefficients."
        )
    return sentences


def model_sentences(design: Design, method: str | None = None) -> list[str]:
    """What was regressed on what, on which rows, and against which baselines. By default, by least squares."""
    model = design.formula
    frame = design.frame
    terms = listed(map(str, (*model.terms, *model.offsets)), MOST_NAMED) or "a constant"
    if not model.intercept:
        terms += ", without an intercept,"
    if design.groups:
        terms = f"{terms.removesuffix(',')}, with {random_intercept(design.groups)},"
    how = f"least squares weighted by {frame.weights_name}" if frame.weights_name else "ordinary least squares"
    if method:
        how = f"{method} weighted by {frame.weights_name}" if frame.weights_name else method
    sentences = [f"We regressed {model.response} on {terms} by {how}, using {counted(frame.n, 'row')}."]
    if frame.gaps:
        lost = int(np.logical_or.reduce(list(frame.gaps.values())).sum())
        causes = listed((f"{name} ({int(rows.sum()):,})" for name, rows in frame.gaps.items()), MOST_NAMED)
        verb = "was" if lost == 1 else "were"
        sentences.append(f"{counted(lost, 'row')} {verb} left out for missing values in {causes}.")
    sentences += [notice.message for notice in frame.notices if notice.code == "zero-weights"]
    factors = [name for name in frame.levels if any(name in term.names for term in model.terms)]
    if len(factors) > MAX_BASELINES and model.intercept:
        sentences.append("Each category has a baseline level, which is marked among the model's coefficients.")
    elif factors and model.intercept:
        baselines = (f"{frame.baselines[name]} for {name}" for name in factors)
        subject = "level was" if len(factors) == 1 else "levels were"
        sentences.append(f"The baseline {subject} {listed(baselines)}.")
    return sentences


def random_intercept(groups: Groups) -> str:
    return f"a random intercept for {groups.grouping.name} ({counted(groups.count, 'group')})"


def model_phrase(formula: Formula) -> str:
    """Such as `the model with x and z`."""
    return f"the model with {listed(map(str, formula.terms), MOST_NAMED) or 'no terms'}"


def errors_sentence(se: Errors, level: float, tests: str = "Tests") -> str:
    if se == "cluster":
        return f"{tests} and {percent(level)} intervals use cluster-robust standard errors (HC1)."
    if se == "serial":
        return f"{tests} and {percent(level)} intervals allow for autocorrelation, with errors by {SERIAL_METHOD}."
    if se == "HAC":
        return f"{tests} and {percent(level)} intervals use Newey-West (HAC) standard errors."
    errors = "classical" if se == "classical" else f"heteroscedasticity-consistent ({se})"
    return f"{tests} and {percent(level)} intervals use {errors} standard errors."


def inference_sentence(fit: Fit, level: float) -> str:
    """`errors_sentence`, for any kind of model."""
    if fit.spec.se == "cluster":
        return f"Tests and {percent(level)} intervals use robust standard errors (HC1) {clustering(fit)}."
    if fit.spec.follows_time:
        return (
            f"Tests and {percent(level)} intervals allow for autocorrelation, with errors by {time_errors_words(fit)}."
        )
    if fit.spec.is_mixed and fit.spec.is_gaussian:
        return f"Tests and {percent(level)} intervals use Satterthwaite's degrees of freedom."
    if fit.spec.is_least_squares:
        return errors_sentence(fit.spec.se, level)
    if isinstance(fit, FirthFit):
        return f"Intervals are at the {percent(level)} level."
    return errors_sentence(fit.spec.se, level, "Wald tests of coefficients")


def combinations_sentences(fit: Fit, level: float) -> list[str]:
    """How effects and means allow for any groups, and how their intervals were made."""
    if fit.design.groups:
        return [f"Each model had {random_intercept(fit.design.groups)}.", inference_sentence(fit, level)]
    return [inference_sentence(fit, level) if fit.spec.se == "cluster" else errors_sentence(fit.spec.se, level)]


def name_of_test(fit: Fit) -> str:
    """Of a term or of nested models, such as `F test`."""
    if fit.spec.se == "classical" or fit.spec.is_least_squares:
        return vocabulary_of(fit.spec).test_name
    return "Wald test"
