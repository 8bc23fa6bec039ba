"""What each kind of model predicts, as the columns, the axis and the help that say so."""

from dataclasses import dataclass, replace

from regsel_desktop.analyses.shared.kinds import modelled
from regsel_desktop.analyses.shared.predicted_groups import new_group_sentence
from regsel_desktop.design.exposure import exposure_of
from regsel_desktop.design.labels import variable_label
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.own_scale import OwnScale
from regsel_desktop.results.figures import Axis
from regsel_desktop.results.formatting import percent
from regsel_desktop.results.tables import Field
from regsel_desktop.units import PERCENT

SINGLE_RANGE = "Range for one case"
CAUTIONS = "A caution says why a row has no prediction, or why its prediction deserves less trust."


@dataclass(frozen=True)
class PredictionWords:
    centre: str  # what a prediction estimates, such as `median`
    axis: Axis
    answer: tuple[Field, ...]  # the prediction, and the range to quote with it
    further: tuple[Field, ...]  # the range for the centre, where that is not the one to quote
    help: str


def own_key(key: str, scale: OwnScale) -> str:
    """The key of a value in the units of the response's own column."""
    return f"back_{key}" if scale.is_transformed else key


def prediction_words(fit: Fit, scale: OwnScale, level: float) -> PredictionWords:
    if fit.spec.is_gaussian:
        words = _of_numbers(fit, scale, level)
    elif fit.spec.family == "binomial":
        words = _of_chances(fit, level)
    else:
        words = _of_counts(fit, level)
    if fit.spec.is_mixed:
        return replace(words, help=f"{words.help} All of this is for cases of one group. {new_group_sentence(fit)}")
    return words


def as_forecasts(words: PredictionWords, level: float) -> PredictionWords:
    """A period is not one of many cases."""
    labels = {
        "Predicted": "Forecast",
        f"{SINGLE_RANGE}, low": f"{percent(level)} range, low",
        f"{SINGLE_RANGE}, high": f"{percent(level)} range, high",
    }
    answer = tuple(replace(field, label=labels.get(field.label, field.label)) for field in words.answer)
    if answer == words.answer:
        return words
    about = (
        f"If the pattern of the past holds, about {percent(level)} of periods fall within their range, so quote it "
        f"with each forecast. {CAUTIONS}"
    )
    return replace(words, answer=answer, further=(), help=about)


def _of_numbers(fit: Fit, scale: OwnScale, level: float) -> PredictionWords:
    centre = "median" if scale.is_transformed else "average"
    label = variable_label(scale.argument)
    unit = scale.unit(fit.design.frame.data)
    estimate = f"The {centre} {label} that the model expects of such cases."
    single = f"The {percent(level)} prediction interval: where the value of one such case is expected to lie."
    of_all = f"The {percent(level)} confidence interval for the {centre} of all such cases."
    answer = (
        Field(own_key("fit", scale), "Predicted", "number", estimate, unit=unit),
        Field(own_key("pi_low", scale), f"{SINGLE_RANGE}, low", "number", single, unit=unit),
        Field(own_key("pi_high", scale), f"{SINGLE_RANGE}, high", "number", single, unit=unit),
    )
    further = (
        Field(own_key("ci_low", scale), f"{centre.capitalize()}, low", "number", of_all, unit=unit),
        Field(own_key("ci_high", scale), f"{centre.capitalize()}, high", "number", of_all, unit=unit),
    )
    about = (
        f"Predicted is the {centre} {label} that the model expects for cases with these values. If the model holds, "
        f"about {percent(level)} of single cases fall within their range for one case, so quote that range for a "
        f"single row. The narrower range says how well the {centre} itself is known. {CAUTIONS}"
    )
    return PredictionWords(centre, Axis(label, unit=unit), answer, further, about)


def _of_chances(fit: Fit, level: float) -> PredictionWords:
    label = heading_of(fit)
    interval = f"The {percent(level)} confidence interval for the chance."
    answer = (
        Field("fit", label, "number", "The share of such cases that the model expects to be events.", unit=PERCENT),
        Field("ci_low", f"{percent(level)} low", "number", interval, unit=PERCENT),
        Field("ci_high", f"{percent(level)} high", "number", interval, unit=PERCENT),
    )
    about = (
        f"Each prediction is the {modelled(fit)}: of many cases with these values, about this share are events. The "
        f"interval says how well the chance itself is known. Any one case can still go either way. {CAUTIONS}"
    )
    return PredictionWords("chance", Axis(label, unit=PERCENT), answer, (), about)


def _of_counts(fit: Fit, level: float) -> PredictionWords:
    label = heading_of(fit)
    exposure = exposure_of(fit.design.formula)
    estimate = "The average count of such cases" + (f", over the row's own {exposure}." if exposure else ".")
    single = f"At least about {percent(level)} of such cases have a count in this range, its ends included."
    of_all = f"The {percent(level)} confidence interval for the expected count."
    answer = (
        Field("fit", label, "number", estimate),
        Field("pi_low", f"{SINGLE_RANGE}, low", "count", single),
        Field("pi_high", f"{SINGLE_RANGE}, high", "count", single),
    )
    further = (Field("ci_low", "Expected, low", "number", of_all), Field("ci_high", "Expected, high", "number", of_all))
    about = (
        f"{estimate} One case has a whole number, so quote the range for one case with a single row. The narrower "
        f"range says how well the average itself is known. {CAUTIONS}"
    )
    return PredictionWords("expected count", Axis(label), answer, further, about)


def heading_of(fit: Fit) -> str:
    """Of a yes/no or count model, such as `Chance that Churned is Yes`."""
    text = modelled(fit)
    return text[0].upper() + text[1:]
