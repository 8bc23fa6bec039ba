"""How well a yes/no model's held-out chances turn out, in figures, sentences and a plot."""

import numpy as np

from regsel_desktop.analyses.answers._accuracy import Accuracy
from regsel_desktop.arrays import Floats
from regsel_desktop.engine.chances import auc, brier
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.models.calibration import Calibration, rate_among_likeliest
from regsel_desktop.results.amounts import amount
from regsel_desktop.results.figures import Axis, Colour, Figure, Line, Points, numbers, segments
from regsel_desktop.results.tables import Field, Row
from regsel_desktop.units import PERCENT

TOP_SHARE = 0.2
GRADES = ((0.9, "very well"), (0.8, "well"), (0.7, "fairly well"), (0.6, "only weakly"), (0.0, "barely"))  # by AUC
HELD_OUT_DEVIANCE = Field(
    "r2", "Deviance explained", "share", "The share of the deviance that is explained on held-out rows."
)
CHANCE_FIELDS = (
    Field(
        "auc", "AUC", "share", "How often a row with the event gets a higher chance than one without. 0.5 is a guess."
    ),
    Field("rate", "Overall rate", "number", "How often the event happens.", unit=PERCENT),
    Field("top_rate", "Rate in the top fifth", "number", "The same, where the chances are highest.", unit=PERCENT),
    Field("log_loss", "Log loss", "number", "The mean of −log of the chance given to what happened. Lower is better."),
    Field("guess_log_loss", "Log loss of the average", "number", "When the overall rate is guessed for every row."),
    Field("brier", "Brier score", "number", "The mean squared gap between chance and outcome. Lower is better."),
    HELD_OUT_DEVIANCE,
)
CHANCE_HELP = (
    "Each row's chance came from a model fitted without it. The AUC says how well those chances put the rows in order, "
    "and the plot whether they can be taken at face value."
)


def _auc(accuracy: Accuracy) -> float:
    return auc(accuracy.actual, accuracy.predicted, accuracy.weights)


def _rate(accuracy: Accuracy) -> float:
    return float(np.average(accuracy.actual, weights=accuracy.weights))


def _top_rate(accuracy: Accuracy) -> float:
    return rate_among_likeliest(accuracy.actual, accuracy.predicted, accuracy.weights, TOP_SHARE)


def chance_cells(accuracy: Accuracy) -> Row:
    """Those of CHANCE_FIELDS."""
    return {
        "auc": _auc(accuracy),
        "rate": _rate(accuracy),
        "top_rate": _top_rate(accuracy),
        "log_loss": accuracy.loss,
        "guess_log_loss": accuracy.guess_loss,
        "brier": brier(accuracy.actual, accuracy.predicted, accuracy.weights),
        "r2": accuracy.r2,
    }


def chance_text(share: float) -> str:
    """Never rounded up to all there is."""
    return "over 99%" if 0.995 <= share < 1 - 1e-12 else amount(share, PERCENT, 2)


def overall_rate(accuracy: Accuracy) -> str:
    return chance_text(_rate(accuracy))


def ranking_sentence(accuracy: Accuracy) -> str:
    area = _auc(accuracy)
    return (
        f"Given one case with that outcome and one without, the model ranks the first higher {chance_text(area)} of "
        f"the time (AUC {area:.2f}), where a coin would manage 50%."
    )


def finding_sentences(accuracy: Accuracy, event: str) -> list[str]:
    """Of a model that does better than the overall rate. The first can stand alone."""
    area = _auc(accuracy)
    grade = next((words for least, words in GRADES if round(area, 2) >= least), GRADES[-1][1])
    reached = min(TOP_SHARE * float(ratio(_top_rate(accuracy), _rate(accuracy))), 1.0)
    return [
        f"The model ranks cases {grade}: in its top fifth the rate of {event} is {chance_text(_top_rate(accuracy))}, "
        f"against {overall_rate(accuracy)} overall.",
        f"That fifth holds {chance_text(reached)} of all cases with that outcome. {ranking_sentence(accuracy)}",
    ]


def calibration_figure(actual: Floats, chances: Floats, weights: Floats, event: str, colour: Colour) -> Figure:
    """Rows of like chance in groups, each with the interval of its actual rate."""
    groups = Calibration.of(actual, chances, weights)
    low, high = groups.interval(0.95)
    ends = [float(min(low.min(), groups.expected.min())), float(max(high.max(), groups.expected.max()))]
    layers = (
        Line(ends, ends, dashed=True, colour="ink"),
        segments(groups.expected, low, groups.expected, high, colour=colour),
        Points(numbers(groups.expected), numbers(groups.observed), large=True, colour=colour),
    )
    return Figure("accuracy", "", Axis("Chance", unit=PERCENT), Axis(f"Rate of {event}", unit=PERCENT), layers)
