"""A joint test of linear equations in the coefficients."""

from typing import Annotated

import numpy as np
import pydantic

from regsel_desktop.actions import ChangeOptions
from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.inference._mixed_r_checks import check_mixed_hypothesis
from regsel_desktop.analyses.options import InferenceOptions, NamesCoefficients, Pick
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.coefficients import cells_of_test, estimate_columns
from regsel_desktop.analyses.shared.fitting import fit_model, fit_notices
from regsel_desktop.analyses.shared.plots import most_important
from regsel_desktop.analyses.shared.records import model_record
from regsel_desktop.analyses.shared.vocabulary import vocabulary_of
from regsel_desktop.arrays import Floats
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.formula import Formula, find_terms
from regsel_desktop.design.linear_hypotheses import read_equations
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.messages import Refusal, Remedy, listed
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.hypotheses import joint_test
from regsel_desktop.models.inference import Test
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.mixed import has_mixed_model, use_mixed_model
from regsel_desktop.rcode.models import inference_keys, keys_of_test, solved, use_model
from regsel_desktop.rcode.spelling import vector
from regsel_desktop.results.figures import Axis, Figure, interval_layers
from regsel_desktop.results.formatting import linear_sum, p_phrase, percent
from regsel_desktop.results.record import MOST_NAMED
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import Field, Row, Table, rows_of

VIEW = View("hypotheses", "Hypotheses")
EQUATION = Field("equation", "Under test", "text", "One part of the hypothesis.")
DEPARTURE = Field("estimate", "Departure", "number", "The left side less the right, at the estimates.")
ALL_INTERACTIONS = Remedy("Test all interactions", ChangeOptions({"interactions": True}))
TEST_HELP = (
    "One test of all the equations together. A small p is evidence that at least one of them is false. A large p does "
    "not prove them: the data may just be too few to tell."
)
EQUATIONS_HELP = (
    "Each equation tested alone. The departure is how far the estimates are from satisfying it. An interval that "
    "holds zero means that the data do not rule that equation out."
)


class HypothesisOptions(InferenceOptions, frozen=True):
    equations: Annotated[tuple[str, ...], NamesCoefficients()] = pydantic.Field(
        (), description='such as "x1 = x2" or "x3 = 47"'
    )
    zero: Annotated[tuple[str, ...], Pick("term")] = pydantic.Field(
        (), title="Terms at zero", description="a term whose coefficients are all zero"
    )
    interactions: bool = pydantic.Field(
        False, title="All interactions", description="test that every interaction is zero"
    )


def run(data: Dataset, options: HypothesisOptions, progress: Progress) -> Result:
    fit = fit_model(data, options, progress)
    formula = fit.design.formula
    terms = _terms_at_zero(formula, data, options)
    equations = _estimable(fit, options.equations)
    test = joint_test(fit, equations[:, :-1], equations[:, -1], terms)
    parts = [*options.equations, *(f"{formula.terms[term]} = 0" for term in terms)]
    words = vocabulary_of(fit.spec)
    row = cells_of_test(test)
    shown = [words.test, fields.DF, fields.P, words.critical]
    if fit.spec.has_satterthwaite_df:
        row["df_denominator"] = test.df_denominator
        shown.insert(2, fields.DF_DENOMINATOR)
    elif not test.is_chi_square:
        row["df_residual"] = test.df_denominator
        shown.insert(2, fields.DF_RESIDUAL)
    row[words.critical.key] = test.critical(options.level)
    if fit.spec.is_least_squares and options.se == "classical":
        row |= _extra_squares(fit, test)
        shown += [fields.SS, fields.PARTIAL_R2]
    verdict = _verdict(test, parts, options.level)
    joint = Table("test", "Joint test", tuple(shown), [row], verdict, facts=True, help=TEST_HELP)

    at_zero = int(formula.intercept) + np.flatnonzero(np.isin(fit.estimable_terms, terms))
    zeros = np.eye(fit.rank, fit.rank + 1)[at_zero]
    table, figure = _each_equation(fit, np.vstack([equations, zeros]), options.level)
    kind = _name_of_test(fit, options)
    record = model_record(fit.design, f"The hypothesis {listed(parts, MOST_NAMED)} was tested by {kind}.")
    return Result(fit.n, (Section(VIEW, (joint, table), (figure,)),), fit_notices(fit, options), record=record)


def _extra_squares(fit: Fit, test: Test) -> Row:
    """What the hypothesis would add to the sum of squared residuals, and its share of that larger sum."""
    ss = test.chi_square * float(ratio(fit.deviance, fit.df_residual))
    return {"ss": ss, "partial_r2": float(ratio(ss, ss + fit.deviance))}


def _name_of_test(fit: Fit, options: HypothesisOptions) -> str:
    if options.se == "classical" and fit.spec.is_least_squares:
        return "an F test"
    if fit.spec.is_mixed and fit.spec.is_gaussian:
        return "an F test with Satterthwaite's degrees of freedom"
    return "a likelihood-ratio test" if options.se == "classical" and not options.equations else "a Wald test"


def _terms_at_zero(formula: Formula, data: Dataset, options: HypothesisOptions) -> list[int]:
    """Their places in the formula. It refuses options that leave nothing to test."""
    interactions = [place for place, term in enumerate(formula.terms) if len(term.variables) > 1]
    terms = set(find_terms(options.zero, formula, data))
    if options.interactions:
        if not interactions:
            untick = Remedy("Untick", ChangeOptions({"interactions": False}))
            raise Refusal("The model has no interactions to test.", remedy=untick)
        terms.update(interactions)
    if not terms and not options.equations:
        message = "Type equations such as x1 = x2 or x3 = 47, or pick terms whose coefficients are all zero."
        raise Refusal(message, remedy=ALL_INTERACTIONS if interactions else None)
    return sorted(terms)


def _verdict(test: Test, parts: list[str], level: float) -> str:
    if np.isnan(test.p):
        return ""
    verdict = "The data are evidence against" if test.p < 1 - level else "The data do not rule out"
    hypothesis = listed(parts)
    if len(parts) > 1:
        hypothesis += ", taken together"
    return f"{verdict} {hypothesis} ({p_phrase(test.p)})."


def _estimable(fit: Fit, texts: tuple[str, ...]) -> Floats:
    """A row for each equation: a factor for each estimable coefficient, then a constant."""
    coefficients = fit.design.coefficients
    equations = np.vstack([np.empty((0, len(coefficients) + 1)), *(read_equations(text, fit.design) for text in texts)])
    if not equations[:, :-1].any(axis=1).all():
        raise Refusal("Every equation must say something about a coefficient.")
    unknown = np.setdiff1d(np.flatnonzero(equations[:, :-1].any(axis=0)), fit.estimable_index)
    if len(unknown):
        raise Refusal(
            f"No equation can test what is not estimable: {listed(coefficients[place].name for place in unknown)}."
        )
    return equations[:, [*fit.estimable_index, -1]]


def _equation_label(equation: Floats, names: list[str]) -> str:
    """What is added comes before what is taken away: `z − x = 0`, and not `−x + z = 0`."""
    parts = [(equation[at], names[at]) for at in np.flatnonzero(equation[:-1])]
    parts.sort(key=lambda part: bool(part[0] < 0))
    return f"{linear_sum(parts, terse=True)} = {0 - equation[-1]:.10g}"


def _each_equation(fit: Fit, equations: Floats, level: float) -> tuple[Table, Figure]:
    names = [regressor.name for regressor in fit.estimable]
    labels = [_equation_label(row, names) for row in equations]
    columns = estimate_columns(fit.combine(equations[:, :-1], equations[:, -1]), level)
    shown = (EQUATION, DEPARTURE, fields.STD_ERROR, fields.P, *fields.interval(level))
    chosen = most_important(abs(columns[vocabulary_of(fit.spec).statistic.key]))
    in_errors = (ratio(columns[key], columns["std_error"]) for key in ("estimate", "ci_low", "ci_high"))
    layers = interval_layers(*(values[chosen.places] for values in in_errors))
    figure = Figure(
        "departures",
        chosen.title(f"Departures with {percent(level)} intervals", "largest"),
        Axis("In standard errors"),
        Axis("", chosen.names(labels)),
        layers,
    )
    return Table(
        "equations", "Each on its own", shown, rows_of(equation=labels, **columns), help=EQUATIONS_HELP
    ), figure


def check_in_r(checks: Checks, options: HypothesisOptions, result: Result) -> None:
    use = use_mixed_model if has_mixed_model(checks, result) else use_model
    formula = use(checks, result, options.weights)
    model = solved(checks, formula)
    zeros = _terms_at_zero(formula, checks.data, options)
    if model.is_perfect or (zeros and model.is_aliased):
        raise Refusal("R cannot test whole terms of a model that is aliased or perfect.")
    rows = [row for text in options.equations for row in read_equations(text, model.design)]
    parts = [vector(row[[*model.estimable_index, -1]].tolist()) for row in rows]
    if zeros:
        parts.append(f"at_zero(m, {vector(at + 1 for at in zeros)})")
    checks.say("# A row for each equation: the factors of the coefficients, then a constant.")
    checks.say("h <- rbind(\n  " + ",\n  ".join(parts) + "\n)")
    if model.spec.is_mixed:
        check_mixed_hypothesis(checks, result, options.level, zeros if not options.equations else [])
        return
    joint = f'wald(m, "{options.se}", h[, -ncol(h), drop = FALSE], -h[, ncol(h)])'
    if not model.spec.is_least_squares and options.se == "classical" and not options.equations:
        joint = f"ratio_test(refit(m, !m$assign %in% {vector(at + 1 for at in zeros)}), m)"
    test = result.tables["test"].rows
    checks.check("joint test", joint, test, keys_of_test(test[0]))
    each = f'each_equation(m, "{options.se}", {options.level}, h)'
    equations = result.tables["equations"].rows
    checks.check("each equation", each, equations, inference_keys(equations))


ANALYSIS = Analysis(
    name="hypothesis",
    options=HypothesisOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("hypothesis", "Hypothesis test", ("test", "equations")),),
    check_in_r=check_in_r,
    needs_least_squares=None,
    arguments=("formula", "equations"),
    self_test={"interactions": True},
)
