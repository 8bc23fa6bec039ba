"""Each variable's effect, as a sentence and a small plot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from regsel_desktop.analyses.answers._effect_plots import effect_figure
from regsel_desktop.analyses.answers._effect_scale import effect_scale
from regsel_desktop.analyses.answers._effect_sentences import effect_sentence
from regsel_desktop.analyses.answers._explained import Driver, Explained, explained
from regsel_desktop.analyses.answers._group_effect import group_figure, group_sentence, groups_differ
from regsel_desktop.analyses.answers._time_terms import reads_response
from regsel_desktop.data.expressions.nodes import Name
from regsel_desktop.design.formula import Term
from regsel_desktop.models.effects import effect_of
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.fitting import fit_on
from regsel_desktop.models.margins import Margins
from regsel_desktop.models.mixed.fit import MixedFit
from regsel_desktop.results.figures import Figure

HELP = (
    "Each line compares cases that differ in one variable and are alike in the model's others. The range in brackets "
    "is the confidence interval. These are associations in the data: changing a variable need not change the response."
)
METHOD = (
    "Effects are differences between the model's average predictions with one variable set and the others as "
    "observed. Intervals allow for having picked the highest and lowest levels, or points on a curve."
)
RATIOS_HELP = (
    "A change in a chance or a count differs from case to case, so it is averaged over the rows. Points are percentage "
    "points. The ratio is what the odds of the event, or the expected count, are multiplied by."
)
CALENDAR_ROLES = ("trend", "season")
OWN_LAG_METHOD = (
    "A trend and a season were described from the model without the response's earlier values. Other effects are "
    "those in the same period, before any of them carries over."
)
TRANSFORM_METHOD = (
    "The response's transform was undone in each row before averaging, so effects are differences in typical values, "
    "and intervals are by the delta method."
)
RATIOS_METHOD = "The link was undone in each row before averaging, and intervals are by the delta method."


@dataclass(frozen=True)
class VariableEffect:
    name: str
    sentence: str
    figure: Figure  # named `effect:NAME`
    is_clear: bool  # the intervals show some association
    term: str | None  # as a formula writes the variable. None for the groups.


def variable_effects(fit: Fit, variables: Sequence[str], level: float) -> list[VariableEffect]:
    """Of these variables, which are named as in the table `drivers`."""
    model = explained(fit)
    margins = Margins(model.fit)
    by_label = {driver.label: driver for driver in model.drivers.values()}
    of_calendar = _calendar_effects(model, level)
    described = []
    for label in variables:
        if label in of_calendar:
            described.append(of_calendar[label])
        elif label in by_label:
            described.append(_of_driver(by_label[label], margins, level))
        else:
            assert isinstance(fit, MixedFit)
            sentence = group_sentence(fit)
            described.append(VariableEffect(label, sentence, group_figure(fit, level), groups_differ(fit), None))
    return described


def _calendar_effects(model: Explained, level: float) -> dict[str, VariableEffect]:
    """Beside the response's own past, the trend and the season are told from the model without it.

    Their coefficients are otherwise only the push in each period, and not the rise or the peak that it builds up to.
    """
    fit = model.fit
    formula = fit.design.formula
    plain = formula.with_terms(term for term in formula.terms if not reads_response(term, formula))
    if plain == formula or not any(driver.role in CALENDAR_ROLES for driver in model.drivers.values()):
        return {}
    time = fit.design.frame.data.time
    if time and not any(driver.role == "trend" for driver in model.drivers.values()):  # the past stood in for one
        plain = plain.with_terms([*plain.terms, Term((Name(time),))])
    spec = replace(fit.spec, se="auto") if fit.spec.se == "classical" else fit.spec
    without_past = replace(model, fit=fit_on(fit.design.frame, plain, spec, fit.progress))
    margins = Margins(without_past.fit)
    drivers = (driver for driver in without_past.drivers.values() if driver.role in CALENDAR_ROLES)
    return {driver.label: _of_driver(driver, margins, level) for driver in drivers}


def _of_driver(driver: Driver, margins: Margins, level: float) -> VariableEffect:
    effect = effect_of(margins, driver.variable, level)
    scale = effect_scale(effect)
    figure = effect_figure(effect, driver, scale, level)
    term = str(driver.node or Name(driver.variable.name))
    return VariableEffect(driver.label, effect_sentence(effect, driver, scale), figure, effect.is_clear, term)
