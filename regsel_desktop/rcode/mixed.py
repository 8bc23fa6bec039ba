"""The lines that fit models with a random intercept, by the helpers of templates/r/mixed.R."""

from dataclasses import replace

from regsel_desktop.design.formula import Formula, read_formula
from regsel_desktop.design.response import are_whole
from regsel_desktop.messages import Refusal
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.models import refuse_unsettled
from regsel_desktop.results.result import Result


def has_mixed_model(checks: Checks, result: Result) -> bool:
    return any(read_formula(text, checks.data).grouping for text in result.record.models.values())


def mixed_call(checks: Checks, formula: Formula) -> str:
    """The call that fits the model, whether or not it has a random intercept."""
    if formula.grouping is None:
        return checks.lm(formula)
    plain = replace(formula, grouping=None)
    if checks.spec.is_gaussian:
        groups = ":".join(map(checks.speller.column, formula.grouping.variables))
        text = f"{checks.speller.formula(plain)} + (1 | {groups})"
        return f"lmerTest::lmer({text}, {checks.data_arguments(plain)}, control = lmer_closely())"
    weights = checks.frame.weights
    if checks.spec.family == "binomial" and weights is not None and not are_whole(weights).all():
        raise Refusal("glmer rounds the weights of a yes/no response to whole trials, and RegSel does not.")
    if checks.spec.family == "negbin" and weights is not None:
        raise Refusal("glmer does not take the weights of a negative binomial model as numbers of cases.")
    negbin = ", negbin = TRUE" if checks.spec.family == "negbin" else ""
    return f"laplace({plain_call(checks, formula)}, {checks.groups(formula.grouping)}{negbin})"


def plain_call(checks: Checks, formula: Formula) -> str:
    """The call of a model with the same columns and link, but no random intercept."""
    return checks.lm(replace(formula, grouping=None), "poisson" if checks.spec.family == "negbin" else None)


def use_mixed_model(checks: Checks, result: Result, weights: str | None) -> Formula:
    """Make `m` the one model that the analysis fitted."""
    refuse_unsettled(result)
    formula = checks.use_record(result.record, weights)["model"]
    checks.say(f"m <- {mixed_call(checks, formula)}")
    return formula


def use_mixed_models(checks: Checks, result: Result, weights: str | None) -> list[Formula]:
    """Make `models` those that the analysis fitted, of which some have a random intercept."""
    refuse_unsettled(result)
    formulas = list(checks.use_record(result.record, weights).values())
    calls = [mixed_call(checks, formula) for formula in formulas]
    checks.say("models <- list(\n  " + ",\n  ".join(calls) + "\n)")
    return formulas
