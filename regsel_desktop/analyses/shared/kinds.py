"""What the user is told about the kind of response: which it is, what else it could be, and what cannot serve it."""

from dataclasses import replace

import numpy as np

from regsel_desktop.actions import ChangeOptions, UseModel
from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.evaluator import Evaluator
from regsel_desktop.data.expressions.nodes import Call, Chain, Constant, Group, Name, Node, Number, String
from regsel_desktop.data.steps.values import SetBaseline
from regsel_desktop.design.coding import CONSTANT
from regsel_desktop.design.exposure import exposure_of
from regsel_desktop.design.formula import Formula
from regsel_desktop.design.frame import parts_of
from regsel_desktop.design.labels import coefficient_label, variable_label
from regsel_desktop.design.matrix import Design
from regsel_desktop.design.response import Outcomes, check_response, is_trials, looks_like_counts, outcomes_of
from regsel_desktop.engine.distributions import chi_square_tail
from regsel_desktop.messages import Notice, Refusal, Remedy, counted, listed
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.fitting import overdispersion
from regsel_desktop.models.generalized import GeneralizedFit
from regsel_desktop.models.responses import AS_COUNT, AS_NUMBER, AS_YES_NO, family_for, outcomes_in
from regsel_desktop.models.separated import FirthFit
from regsel_desktop.models.spec import FamilyChoice
from regsel_desktop.results.formatting import p_phrase

AS_POISSON = Remedy("Use Poisson", ChangeOptions({"family": "poisson"}))
AS_NEGATIVE_BINOMIAL = Remedy("Use the negative binomial", ChangeOptions({"family": "negbin"}))
ROBUST_ERRORS = Remedy("Use robust errors", ChangeOptions({"se": "HC3"}))
NOT_FOR_MIXED = "This analysis treats the rows as independent, so it does not serve a model with a random intercept."
MAX_DISPERSION = 1.25  # which makes standard errors about a tenth too small


def require_least_squares(data: Dataset, formula: Formula, family: FamilyChoice, reason: str) -> None:
    """Refuse any other kind of model. The `reason` is a sentence on why a yes/no or count response will not do."""
    response = formula.response
    chosen = family_for(data, response, family)
    if chosen == "gaussian" and formula.grouping:
        raise Refusal(f"{NOT_FOR_MIXED} It works with clustered errors in place of {formula.grouping}.")
    if chosen == "gaussian":
        return
    value = Evaluator(data).variable(response)
    check_response(Formula(response), value, data)
    kind = "a yes/no response" if chosen == "binomial" else "a count"
    has_numbers = parts_of(value)[0].kind != "category" and not is_trials(response)
    raise Refusal(f"{reason} {response} is modelled as {kind}.", remedy=AS_NUMBER if has_numbers else None)


def modelled(fit: Fit) -> str:
    """What a yes/no or count model predicts, such as `chance that churn is Yes` or `expected claims`."""
    response = fit.design.formula.response
    if fit.spec.family != "binomial":
        return f"expected {variable_label(response)}"
    if isinstance(response, Call) and is_trials(response):
        return f"chance of {variable_label(response.children[0])}"
    if outcomes := outcomes_in(fit.design):
        return f"chance that {variable_label(response)} is {outcomes.event}"
    return f"expected {variable_label(response)}"


def kind_notices(fit: Fit, asked: FamilyChoice) -> list[Notice]:
    """Which event is modelled, or which distribution `count` chose. It holds for all models that are compared."""
    if not isinstance(fit, GeneralizedFit):
        return []
    if fit.family.is_binomial:
        return [Notice("event", "info", _event_text(fit), event_swap(fit.design.formula, fit.design.frame.data))]
    if asked != "count":
        return []
    evidence = p_phrase(overdispersion(fit.design, fit.spec, fit.progress).p)
    if fit.spec.family == "negbin":
        message = f"The counts vary more than Poisson's would ({evidence}), so the model is negative binomial."
        return [Notice("count-family", "info", message, AS_POISSON)]
    message = f"The counts show no more spread than Poisson's would ({evidence}), so the model is Poisson."
    return [Notice("count-family", "info", message, AS_NEGATIVE_BINOMIAL)]


def _event_text(fit: GeneralizedFit) -> str:
    response = fit.response
    text = f"This is a logistic regression of the {modelled(fit)}"
    if response.trials is not None:
        return f"{text}: {response.y @ response.trials:,.0f} events in {response.trials.sum():,.0f} trials."
    if not response.bounds.all():
        return f"{text}, with the weights as the numbers of trials."
    return f"{text}, as it is in {response.y.sum():,.0f} of {counted(fit.n, 'row')}."


def event_swap(formula: Formula, data: Dataset) -> Remedy | None:
    """The button that makes the other outcome the event."""
    response = formula.response
    if isinstance(response, Call) and is_trials(response):
        swapped = Call("cbind", tuple((None, part) for part in reversed(response.children)))
        return Remedy("Model the others instead", UseModel(str(replace(formula, response=swapped))))
    column = Evaluator(data).column(response)
    outcomes = outcomes_of(column, data)
    if outcomes is None:
        return None
    label = f"Model {outcomes.other} instead"
    if isinstance(response, Name):
        return Remedy(label, SetBaseline(column=response.name, level=outcomes.event).as_action())
    match response:
        case Call("I", ((_, Chain(left, (("==" | "!=" as sign, right),))),)):
            opposite = Call("I", ((None, Chain(left, (("!=" if sign == "==" else "==", right),))),))
            return Remedy(label, UseModel(str(replace(formula, response=opposite))))
    is_other = Chain(Group(response), (("==", _written(column, outcomes)),))
    return Remedy(label, UseModel(str(replace(formula, response=Call("I", ((None, is_other),))))))


def _written(column: Column, outcomes: Outcomes) -> Node:
    """The outcome that is not the event, as a formula writes it."""
    if column.kind == "logical":
        return Constant(outcomes.other)
    if column.kind == "number":
        return Number(float(outcomes.other))
    return String(outcomes.other)


def other_kind_notices(fit: Fit, asked: FamilyChoice) -> list[Notice]:
    """The offer of another kind of model, where the response's values would suit that too."""
    response = fit.design.formula.response
    frame = fit.design.frame
    column = frame.column(str(response))
    if column.kind == "category" or is_trials(response):
        return []
    if fit.spec.family == "binomial" and asked == "auto" and column.kind == "number":
        message = f"{response} holds only 0 and 1, so it is taken as yes/no. Least squares would take it as a number."
        return [Notice("other-kind", "info", message, AS_NUMBER)]
    if not fit.spec.is_gaussian:
        return []
    if outcomes := outcomes_of(column, frame.data):
        values = f"{outcomes.other} and {outcomes.event}"
        message = f"{response} holds only {values}. Least squares can predict beyond those, and a yes/no model cannot."
        return [Notice("other-kind", "info", message, AS_YES_NO)]
    return count_offer(fit.design, asked)


def count_offer(design: Design, asked: FamilyChoice) -> list[Notice]:
    """For a response that is fitted by least squares only because no kind was chosen."""
    response = design.formula.response
    if asked != "auto" or not looks_like_counts(design.frame.column(str(response)), design.frame.data):
        return []
    if exposure := exposure_of(design.formula):
        message = f"{response} is fitted as a number, so the offset does not make it a rate per {exposure}."
        return [Notice("other-kind", "warning", message, AS_COUNT)]
    message = f"{response} looks like a count. A count model never predicts below zero, and allows for the skew."
    return [Notice("other-kind", "info", message, AS_COUNT)]


def likelihood_notices(fit: Fit) -> list[Notice]:
    """On separation, weights, and counts or trials that vary more or less than the model allows for."""
    if not isinstance(fit, GeneralizedFit):
        return []
    notices = []
    if isinstance(fit, FirthFit):
        notices.append(Notice("separation", "warning", _separation_text(fit)))
    if fit.spec.family == "negbin" and np.isinf(fit.family.theta):
        message = "The counts vary no more than Poisson's would, so θ is infinite and the fit is the same as Poisson's."
        notices.append(Notice("infinite-theta", "info", message, AS_POISSON))
    notices += _weight_notices(fit)
    if is_overdispersed(fit):
        times = fit.pearson_dispersion
        message = (
            f"The rows vary {times:.1f} times as much as this model allows for, so its intervals are too narrow and "
            "its p-values too small."
        )
        remedy = _robust_errors(fit) if fit.family.is_binomial else AS_NEGATIVE_BINOMIAL
        notices.append(Notice("overdispersed", "warning", message, remedy))
    return notices


def _weight_notices(fit: GeneralizedFit) -> list[Notice]:
    """Least squares ignores the scale of the weights, so its users do not expect that to matter."""
    response = fit.response
    are_trials = fit.family.is_binomial and response.trials is None and not response.bounds.all()
    if not fit.spec.weights or are_trials or fit.spec.se != "classical":
        return []
    total = response.weights.sum() if response.trials is None else (response.weights / response.trials).sum()
    message = (
        f"Each row counts as many times as its weight, so {counted(fit.n, 'row')} count as {total:,.0f}. If the "
        "weights are not numbers of cases, as in a survey, then intervals, tests and searches will mislead."
    )
    return [Notice("weights-are-cases", "info", message, _robust_errors(fit))]


def _robust_errors(fit: Fit) -> Remedy | None:
    return None if fit.spec.is_mixed else ROBUST_ERRORS


def is_overdispersed(fit: GeneralizedFit) -> bool:
    """Single yes/no outcomes cannot be. With weights, Pearson's statistic has no scale to go by."""
    if fit.spec.se != "classical" or fit.spec.family == "negbin":
        return False
    is_weighted = fit.spec.weights and (fit.response.trials is not None or not fit.family.is_binomial)
    if is_weighted or (fit.family.is_binomial and fit.response.bounds.all()):
        return False
    dispersion = fit.pearson_dispersion
    return dispersion > MAX_DISPERSION and bool(chi_square_tail(dispersion * fit.df_residual, fit.df_residual) < 0.01)


def _separation_text(fit: FirthFit) -> str:
    rows = int(fit.separation.rows.sum())
    unbounded = [
        column for column, is_infinite in zip(fit.estimable, fit.separation.infinite, strict=True) if is_infinite
    ]
    names = listed((coefficient_label(fit.design, column) for column in unbounded if column != CONSTANT), 5)
    lacks = "finite" if fit.separation.is_exact else "usable"
    if not fit.separation.is_exact:
        cause = f"The outcome of {counted(rows, 'row')} is predicted all but perfectly (near separation)"
    elif rows == fit.n:
        cause = "The terms predict every outcome perfectly (separation). Check that none of them gives the answer away"
    elif fit.family.is_binomial:
        cause = (
            f"The outcome of {counted(rows, 'row')} is predicted perfectly, as when a level has no events (separation)"
        )
    else:
        cause = f"The count of 0 in {counted(rows, 'row')} is predicted perfectly, as when a level has no events"
    return (
        f"{cause}. Maximum likelihood has no {lacks} estimate for {names or 'the intercept'}, so the estimates are "
        "Firth's. The deviance, the criteria and the tests of whole terms are those that the likelihood tends to."
    )


def firth_intervals(fit: FirthFit) -> str:
    """A sentence on how its intervals were made."""
    if len(fit.profiled) == fit.rank:
        return "Intervals and p-values come from the profile of the penalised likelihood."
    if len(fit.profiled):
        return "Intervals and p-values come from the penalised profile where there is separation, and are else Wald's."
    return "The model is too large to profile, so intervals and p-values are Wald's, and rough under separation."
