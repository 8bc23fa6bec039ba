"""Predictions as columns of tables."""

from dataclasses import replace

from regsel_desktop.arrays import Floats
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.prediction import Limits, Predictions, logarithm_of
from regsel_desktop.results.formatting import percent
from regsel_desktop.results.tables import Field

PREDICTION_KEYS = ("fit", "ci_low", "ci_high", "pi_low", "pi_high")
MEDIAN = "Back from the log scale, this estimates the median (the geometric mean), which lies below the mean."
WEIGHT = Field("weight", "For a weight of", "number", "The interval for one new response is for a case of this weight.")


def prediction_columns(predictions: Predictions) -> dict[str, Floats]:
    """By PREDICTION_KEYS, and after `back_` for a log response on its own scale."""
    columns = _columns(predictions.limits)
    if predictions.back_transformed is not None:
        columns |= {f"back_{key}": values for key, values in _columns(predictions.back_transformed).items()}
    return columns


def _columns(limits: Limits) -> dict[str, Floats]:
    values = (limits.mean, limits.mean_low, limits.mean_high, limits.single_low, limits.single_high)
    return dict(zip(PREDICTION_KEYS, values, strict=True))


def prediction_fields(fit: Fit, level: float) -> tuple[Field, ...]:
    mean = f"The {percent(level)} confidence interval for the mean response."
    single = f"The {percent(level)} interval for one new response."
    shown = [
        Field("fit", "Predicted", "number", "The model's value."),
        Field("ci_low", "Mean low", "number", mean),
        Field("ci_high", "Mean high", "number", mean),
        Field("pi_low", "Single low", "number", single),
        Field("pi_high", "Single high", "number", single),
    ]
    if logarithm := logarithm_of(fit.design.formula.response):
        shown = [
            Field("back_fit", f"Median {logarithm.argument}", "number", MEDIAN),
            Field("back_pi_low", "Single low", "number", single),
            Field("back_pi_high", "Single high", "number", single),
            *(replace(field, label=f"{field.label} (log)") for field in shown),
        ]
    if fit.spec.weights:
        shown.append(WEIGHT)
    return tuple(shown)
