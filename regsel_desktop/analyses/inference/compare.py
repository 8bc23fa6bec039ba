"""Models side by side on common rows: tests of nested pairs, and criteria."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pydantic

from regsel_desktop.actions import WindowCommand
from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.inference._mixed_r_checks import check_mixed_comparison
from regsel_desktop.analyses.options import TestOptions, value_label
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.coefficients import cells_of_test, statistics_beside
from regsel_desktop.analyses.shared.fitting import MAX_MODELS, NamedFit, fit_named, largest_of, named_notices
from regsel_desktop.analyses.shared.kinds import kind_notices
from regsel_desktop.analyses.shared.plots import most_important
from regsel_desktop.analyses.shared.records import errors_sentence, likelihood_sentences, models_record, name_of_test
from regsel_desktop.analyses.shared.vocabulary import vocabulary_of
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.formula import read_formulas
from regsel_desktop.engine.criteria import Criterion, akaike_weights
from regsel_desktop.messages import Notice, Refusal, Remedy, listed
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.hypotheses import is_nested
from regsel_desktop.models.inference import Test
from regsel_desktop.models.mixed.fit import likelihood_ratio
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.mixed import has_mixed_model
from regsel_desktop.rcode.models import (
    can_check_r2,
    criteria_keys,
    is_perfect,
    keys_of_test,
    likelihood_keys,
    use_models,
)
from regsel_desktop.results.figures import Axis, Figure, bars
from regsel_desktop.results.formatting import p_phrase, percent
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import Field, Row, Table

VIEW = View("comparison", "Comparison")
PAIR = Field("test", "Test", "text", "The smaller model, then the larger.")
HYPOTHESIS = Field("hypothesis", "Null hypothesis", "text", "What is true if the smaller model is enough.")
MAX_CONCLUSIONS = 4  # more are easier to read from the table
MODELS_HELP = (
    "Every model is fitted to the same rows. A lower AIC, AICc or BIC is better, and the best model is in bold. Δ is "
    "how far a model is behind it: within 2 is a close rival, and over 10 has next to no support. The weights share "
    "out the support among these models alone."
)
TESTS_HELP = (
    "Each row sets a model against a larger one that contains it. A small p says that the larger model's extra terms "
    "explain more than chance would. A large p says that the smaller model may be enough."
)
BOUNDARY = (
    "A variance cannot be below zero, so a test that adds the random intercept takes its p-value from an even mixture "
    "of two χ² distributions."
)


class CompareOptions(TestOptions, frozen=True):
    formulas: tuple[str, ...] = pydantic.Field(description="two or more models; '. ~ . - x' is the other without x")
    names: tuple[str, ...] = pydantic.Field((), description="a name for the next model")
    searched: tuple[str, ...] = pydantic.Field((), description="the names of the models that a search chose")
    by: Criterion = pydantic.Field("aicc", title="Weigh by", description="the criterion for deltas and weights")


def run(data: Dataset, options: CompareOptions, progress: Progress) -> Result:
    if len(options.formulas) < 2:
        message = "Comparing takes two or more models. Keep this one, then change it."
        raise Refusal(message, remedy=Remedy("Keep model", WindowCommand("keep-model")))
    if len(options.formulas) > MAX_MODELS:
        raise Refusal(f"These are too many models to compare: the limit is {MAX_MODELS}.")
    formulas = read_formulas(options.formulas, data)
    spec = options.spec
    if spec.se == "serial" and len({formula.grouping for formula in formulas}) > 1:
        spec = spec.with_classical_errors()  # only a likelihood ratio can test the random intercept itself
    models = fit_named(data, formulas, options.names, spec, progress)
    frame = models[0].fit.design.frame
    tests, notices = _tests(sorted(models, key=lambda model: model.fit.parameter_count), options.level)
    largest = largest_of(models)
    notices += kind_notices(largest, options.family)
    notices += named_notices(models, options.searched)
    table = _models_table(models, options.by)
    if any(notice.code == "rows-left-out" for notice in frame.notices):
        note = f"All are fitted to the same {frame.n:,} rows, so a model's figures can differ from those it has alone."
        table = replace(table, note=note)
    section = Section(VIEW, (table, tests), (_figure(table, options.by),))
    kind = "" if largest.spec.is_least_squares else f" of {vocabulary_of(largest.spec).model}"
    sentence = f"We compared {len(models)} models{kind} on {frame.n:,} common rows by {value_label(options.by)}"
    sentence += f" and by {_name_of_test(largest)}s of nested pairs." if tests.rows else "."
    sentences = likelihood_sentences(largest, options.family)
    if len({model.fit.spec.is_mixed for model in models}) > 1 and tests.rows:
        sentences.append(BOUNDARY)
    if largest.spec.is_least_squares or spec.se != "classical":
        sentences.append(errors_sentence(spec.se, options.level))
    record = models_record(frame, formulas, sentence, *sentences)
    return Result(frame.n, (section,), (*frame.notices, *notices), record=record)


def _figure(models: Table, by: Criterion) -> Figure:
    weights = np.array([row["weight"] for row in models.rows], dtype=np.float64)
    chosen = most_important(weights)
    names = Axis("", chosen.names([str(row["model"]) for row in models.rows]))
    title = chosen.title(f"Support by {fields.CRITERIA[by].label}", "best")
    return Figure("weights", title, Axis("Weight among these models"), names, (bars(weights[chosen.places]),))


def _models_table(models: list[NamedFit], by: Criterion) -> Table:
    largest = largest_of(models)
    rows = [statistics_beside(model.fit, largest) for model in models]
    scores = np.array([row[by] for row in rows], dtype=np.float64)
    deltas = scores - np.fmin.reduce(scores)
    for row, model, delta, weight in zip(rows, models, deltas.tolist(), akaike_weights(scores).tolist(), strict=True):
        formula = model.fit.design.formula
        terms = [str(term) for term in (*formula.terms, *formula.offsets)]
        if not formula.intercept:
            terms.insert(0, "0")
        if formula.grouping:
            terms.append(str(formula.grouping))
        row |= {"model": model.name, "formula": str(formula), "terms": terms, "delta": delta, "weight": weight}
        row["strong"] = delta == 0
        if not model.fit.spans_constant:  # uncentred, they cannot stand in one column with the others
            row |= dict.fromkeys(row.keys() & {"r2", "adj_r2"})
    spec = largest.spec
    words = vocabulary_of(spec)
    support = (fields.MODEL, fields.AIC, fields.AICC, fields.BIC, fields.DELTA, fields.WEIGHT)
    if spec.is_mixed:
        return Table(
            "models", "Models", (*support, fields.GROUP_SD, fields.TERMS, words.k, words.loglik), rows, help=MODELS_HELP
        )
    fit = {"gaussian": fields.ADJ_R2, "binomial": fields.AUC, "negbin": fields.THETA}.get(spec.family, words.r2)
    shown = (*support, fit, fields.TERMS)
    # Deviances under different values of θ do not compare.
    loss = words.loglik if spec.family == "negbin" else words.loss
    return Table("models", "Models", (*shown, fields.DF_RESIDUAL, loss), rows, help=MODELS_HELP)


def _is_by_mixed_likelihood(spec: ModelSpec) -> bool:
    return spec.is_mixed and spec.se == "classical"


def _name_of_test(largest: Fit) -> str:
    return vocabulary_of(largest.spec).comparison if _is_by_mixed_likelihood(largest.spec) else name_of_test(largest)


def _tests(models: list[NamedFit], level: float) -> tuple[Table, list[Notice]]:
    """The models come smallest first. If any has a random intercept, all are tested by maximum likelihood."""
    notices = []
    spec = largest_of(models).spec
    name = _name_of_test(largest_of(models))

    def test_row(smaller: NamedFit, larger: NamedFit, largest: Fit) -> Row:
        if _is_by_mixed_likelihood(spec):
            return _test_row(smaller, larger, likelihood_ratio(smaller.fit, larger.fit), level)
        return _test_row(smaller, larger, larger.fit.against(smaller.fit, largest), level)

    chain = list(itertools.pairwise(models))
    is_chain = all(is_nested(smaller.fit, larger.fit) for smaller, larger in chain)
    if is_chain:
        rows = [test_row(smaller, larger, models[-1].fit) for smaller, larger in chain]
    else:
        rows = [test_row(smaller, larger, larger.fit) for smaller, larger in _nearest_nested(models)]
        message = f"The models are not nested, so no {name} applies. Compare them by their criteria."
        if rows:
            message = "Not all models are nested. Each nested pair is tested against its own larger model."
        notices.append(Notice("not-nested", "info", message))
    words = vocabulary_of(spec)
    drop = [fields.SS] if spec.is_least_squares else []
    shown = (PAIR, fields.DF, *drop, words.test, words.critical, fields.P, words.partial_r2, HYPOTHESIS)
    if _is_by_mixed_likelihood(spec):
        shown = (PAIR, fields.DF, fields.CHI2, fields.CHI2_CRITICAL, fields.P, HYPOTHESIS)
    elif spec.is_mixed:
        shown = (PAIR, fields.DF, fields.F, fields.F_CRITICAL, fields.P, HYPOTHESIS)
    sentences = [_conclusion(row, level) for row in rows] if len(rows) <= MAX_CONCLUSIONS else []
    if is_chain and len(rows) > 1 and spec.is_least_squares and spec.se == "classical":
        sentences.append(f"Every F is set against the residual variance of the largest, {models[-1].name}.")
    note = " ".join(filter(None, sentences))
    return Table("tests", f"Nested {name}s", shown, rows, note, help=TESTS_HELP), notices


def _nearest_nested(models: list[NamedFit]) -> Iterator[tuple[NamedFit, NamedFit]]:
    """The nested pairs that have no third model nested between them."""
    pairs = itertools.combinations(range(len(models)), 2)
    nested = [(i, j) for i, j in pairs if is_nested(models[i].fit, models[j].fit)]
    for i, j in nested:
        if not any((i, between) in nested and (between, j) in nested for between in range(i, j)):
            yield models[i], models[j]


def _test_row(smaller: NamedFit, larger: NamedFit, test: Test, level: float) -> Row:
    squares: Row = {} if test.is_chi_square else {"df_residual": test.df_denominator}
    if larger.fit.spec.is_least_squares and not test.is_chi_square:
        squares["ss"] = test.drop
    critical = fields.CHI2_CRITICAL if test.is_chi_square else fields.F_CRITICAL
    return {
        "test": f"{smaller.name} → {larger.name}",
        "smaller": smaller.name,
        "larger": larger.name,
        **cells_of_test(test),
        **squares,
        "partial_r2": test.share,
        critical.key: test.critical(level),
        "hypothesis": _hypothesis(smaller, larger) if test.df else "None: these are one model, written in two ways.",
    }


def _hypothesis(smaller: NamedFit, larger: NamedFit) -> str:
    lesser = smaller.fit.design.formula
    greater = larger.fit.design.formula
    if not set(lesser.terms) <= set(greater.terms) or lesser.offsets != greater.offsets:
        return f"The restrictions that turn {larger.name} into {smaller.name} hold."
    added = [str(term) for term in greater.terms if term not in lesser.terms]
    if greater.intercept and not lesser.intercept:
        added.insert(0, "the intercept")
    if greater.grouping and not lesser.grouping:
        added.append(f"the random intercept for {greater.grouping.name}")
    text = f"{listed(added)} {'adds' if len(added) == 1 else 'add'} nothing"
    if lesser.terms:
        text += f" once {listed(map(str, lesser.terms), 5)} {'is' if len(lesser.terms) == 1 else 'are'} in the model"
    return f"{text}."


def _conclusion(test: Row, level: float) -> str:
    p = test["p"]
    if not isinstance(p, float) or np.isnan(p):
        return ""
    verdict = "fits better than" if p < 1 - level else "is not shown to fit better than"
    finding = f"{test['larger']} {verdict} {test['smaller']} at the {percent(round(1 - level, 10))} level"
    return f"{finding} ({p_phrase(p)})."


def check_in_r(checks: Checks, options: CompareOptions, result: Result) -> None:
    if has_mixed_model(checks, result):
        check_mixed_comparison(checks, options, result, options.by)
        return
    formulas = use_models(checks, result, options.weights)
    models = result.tables["models"].rows
    if not all(formula.intercept for formula in formulas):
        checks.withhold("adj_r2", "an uncentred R-squared cannot stand beside centred ones")
    if checks.spec.is_least_squares:
        in_r = "statistics(models)"
        keys = criteria_keys(checks, result)
        if can_check_r2(checks, formulas):
            keys += " adj_r2"
    else:
        in_r = "likelihoods(models)"
        keys = likelihood_keys(checks, formulas)
    checks.check("models", in_r, models, keys)
    if is_perfect(result):
        checks.unchecked.append("the weights, since a model fits perfectly")
    else:
        checks.check("weights", f"support({in_r}${options.by})", models, "delta weight")
    place = {row["model"]: at for at, row in enumerate(models)}
    chained = not any(notice.code == "not-nested" for notice in result.notices)
    tests = result.tables["tests"].rows
    for row in tests:
        small = place[row["smaller"]]
        large = place[row["larger"]]
        largest = place[tests[-1]["larger"]] if chained else large
        pair = f"models[[{small + 1}]], models[[{large + 1}]]"
        if options.se == "classical" and not checks.spec.is_least_squares:
            checks.check(str(row["test"]), f"ratio_test({pair})", [row], "df chi2 p")
        elif options.se == "classical":
            keys = "df f p" if is_perfect(result) else "df ss f p"
            checks.check(str(row["test"]), f"nested({pair}, models[[{largest + 1}]])", [row], keys)
        elif row["df"]:
            checks.check(str(row["test"]), f'nested_wald({pair}, "{options.se}")', [row], keys_of_test(row))


ANALYSIS = Analysis(
    name="compare",
    reported_with=("publication",),
    options=CompareOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("compare", "Comparison of models", ("models", "tests")),),
    check_in_r=check_in_r,
    needs_least_squares=None,
    arguments=("formulas",),
)
