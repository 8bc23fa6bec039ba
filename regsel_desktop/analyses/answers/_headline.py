"""What was modelled and how well, in sentences and figures. Accuracy is always that on held-out rows."""

from dataclasses import dataclass, replace

import numpy as np

from regsel_desktop.analyses.answers._accuracy import Accuracy
from regsel_desktop.analyses.answers._chances import (
    CHANCE_FIELDS,
    CHANCE_HELP,
    HELD_OUT_DEVIANCE,
    chance_cells,
    finding_sentences,
    overall_rate,
    ranking_sentence,
)
from regsel_desktop.analyses.answers._forecasting import SIMPLE_MISS, Forecasting
from regsel_desktop.analyses.answers._group_effect import group_sentence, groups_differ
from regsel_desktop.analyses.shared.dependence import unheeded_dependence
from regsel_desktop.analyses.shared.response_scale import event_label, response_scale
from regsel_desktop.arrays import Floats
from regsel_desktop.design.forms import is_season
from regsel_desktop.design.labels import variable_label
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.messages import Refusal, counted
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.generalized import GeneralizedFit
from regsel_desktop.models.mixed.fit import MixedFit
from regsel_desktop.models.own_scale import own_scale
from regsel_desktop.models.variables import columns_in
from regsel_desktop.results.amounts import amount
from regsel_desktop.results.tables import Field, Row, Table
from regsel_desktop.units import PERCENT, PLAIN, Unit

MAX_UNSCORED_UNSAID = 0.01  # of the rows
MAX_EXACT_MISS = 1e-9  # of the average's miss; less is only rounding
LEAST_LEAD = 1.5  # standard errors
LEAST_LEAD_WITHIN = 2.0
ALPHA = 0.05
TITLE = "Accuracy on unseen rows"
HELP = (
    "Each row was predicted by a model fitted without it. The typical miss is the mean size of those errors. "
    "A model is useful as far as its miss is below that of guessing the average for every row."
)
FORECAST_HELP = (
    "The later half of the periods was forecast in stretches, each by a model fitted to earlier rows alone, and given "
    "the actual values of its other variables. A model is useful as far as it beats the best simple forecast."
)


@dataclass(frozen=True)
class Headline:
    """`accuracy` is None until it has been measured, and a refusal if it cannot be."""

    fit: Fit
    accuracy: Accuracy | Refusal | None
    in_known_groups: Accuracy | None = None  # where `accuracy` is for new groups

    @property
    def new_group(self) -> str | None:
        """The name of the groups, if it is whole groups that are held out."""
        frame = self.fit.design.frame
        return frame.grouping.name if frame.grouping and not frame.data.time else None

    @property
    def has_findings(self) -> bool:
        """False once the model is known to do no better than the average. A gain must be beyond chance."""
        if not self.fit.design.formula.terms:
            return False
        if not isinstance(self.accuracy, Accuracy):
            return True
        if self.fit.overall_test().p >= ALPHA:
            return False
        # Where groups differ widely, their luck can drown what the model knows about the rows within each.
        if self.new_group and _lead_within_groups(self.accuracy) >= LEAST_LEAD_WITHIN:
            return True
        accuracy = self.accuracy
        if accuracy.guessed_without_season is not None:  # a season is a finding even if last year's values tell it too
            accuracy = replace(accuracy, guessed=accuracy.guessed_without_season)
        if not _is_ahead(accuracy):
            return False
        # A search makes that test worthless, and then the held-out rows must speak for themselves.
        return accuracy.repeated == "fit" or _lead_in_errors(accuracy) >= LEAST_LEAD

    @property
    def is_of_chances(self) -> bool:
        return self.fit.spec.family == "binomial"

    @property
    def name(self) -> str:
        """Of the response, on the scale of the errors; or of the event."""
        if self.is_of_chances:
            return event_label(self.fit.design)
        if isinstance(self.accuracy, Accuracy):
            return variable_label(self.accuracy.response)
        return variable_label(own_scale(self.fit.design.formula.response, self.fit.design.frame).argument)

    @property
    def unit(self) -> Unit:
        frame = self.fit.design.frame
        scale = own_scale(self.fit.design.formula.response, frame)
        is_own_scale = not isinstance(self.accuracy, Accuracy) or self.accuracy.response == scale.argument
        return scale.unit(frame.data) if is_own_scale else PLAIN


def _is_ahead(accuracy: Accuracy) -> bool:
    return accuracy.r2 > 0 or accuracy.loss < accuracy.guess_loss


def _lead_in_errors(accuracy: Accuracy) -> float:
    """By how many standard errors the model beats the average: in squared or absolute misses, or in deviance."""
    measures = [accuracy.errors(accuracy.guessed) - accuracy.errors(accuracy.predicted)]
    if not accuracy.is_of_chances:
        measures.append(abs(accuracy.actual - accuracy.guessed) - abs(accuracy.actual - accuracy.predicted))
    return max(_lead(accuracy, gains) for gains in measures)


def _lead_within_groups(accuracy: Accuracy) -> float:
    """The same in squared misses, once each held-out group's average miss is taken off."""

    def centred(predictions: Floats) -> Floats:
        misses = accuracy.actual - predictions
        means = np.bincount(accuracy.units, accuracy.weights * misses) / np.bincount(accuracy.units, accuracy.weights)
        return np.asarray(misses - means[accuracy.units])

    gains = centred(accuracy.guessed) ** 2 - centred(accuracy.predicted) ** 2
    return _lead(accuracy, gains) if gains.sum() > MAX_EXACT_MISS * (centred(accuracy.guessed) ** 2).sum() else 0.0


def _lead(accuracy: Accuracy, gains: Floats) -> float:
    totals = np.bincount(accuracy.units, accuracy.weights * gains)
    return float(np.nan_to_num(ratio(totals.mean(), totals.std()) * np.sqrt(len(totals))))


def sentences(headline: Headline) -> list[str]:
    """The first is the answer, and can stand alone."""
    told = _sentences(headline)
    fit = headline.fit
    if not isinstance(headline.accuracy, Accuracy):
        return told
    if isinstance(fit, MixedFit) and not headline.has_findings and groups_differ(fit):
        told.append(group_sentence(fit))
    dependence = unheeded_dependence(fit)
    if dependence and headline.has_findings and not headline.new_group:
        told[0] = f"{told[0].removesuffix('.')}, but that is probably too good."
        told.append(f"{dependence.finding} So {dependence.unseen} may miss by more: see the report card.")
    return told


def _sentences(headline: Headline) -> list[str]:
    fit = headline.fit
    accuracy = headline.accuracy
    name = headline.name
    basis = f"{counted(_variable_count(fit), 'variable')} and {counted(fit.n, 'row')}"
    if groups := fit.design.frame.groups:
        basis += f" in {counted(groups.count, 'group')}"
    if not isinstance(accuracy, Accuracy):
        unknown = "How well it predicts unseen rows is not known yet."
        return [f"A model of {name}, from {basis}.", unknown if accuracy is None else str(accuracy)]
    if accuracy.is_of_chances:
        return _chance_sentences(headline, accuracy, basis)

    miss = _miss(accuracy.mae, accuracy.mape, headline.unit)
    guess = _miss(accuracy.guess_mae, accuracy.guess_mape, headline.unit)
    if not fit.design.formula.terms:
        return [
            f"Nothing was found: no variable explains {name} better than chance would.",
            f"On these {counted(fit.n, 'row')}, guessing the average typically misses by {guess}.",
        ]
    if accuracy.forecasting:
        return [*_forecast_sentences(headline, accuracy, accuracy.forecasting, basis), *_other_scale(fit)]
    if not headline.has_findings:
        clearly = "clearly " if _is_ahead(accuracy) else ""
        unseen = f"For a new {headline.new_group}" if headline.new_group else "On unseen rows"
        return [
            f"The model does not predict {name} {clearly}better than its average does.",
            f"{unseen} it typically misses by {miss}, and guessing the average by {guess}.",
            f"It rests on {basis}, and its effects are not findings.",
        ]
    if accuracy.mae < MAX_EXACT_MISS * accuracy.guess_mae:
        return [
            f"The model reproduces {name} exactly, even on rows that it has not seen.",
            f"It rests on {basis}. So close a fit usually means that one column was worked out from the others.",
        ]
    if headline.new_group:
        return [*_new_group_sentences(headline, accuracy, basis), *_unscored(accuracy), *_other_scale(fit)]
    return [
        f"The model predicts {name} with a typical miss of {miss}.",
        f"That is {_unseen(headline, accuracy)}, where guessing the average misses by {guess}.",
        f"It rests on {basis}, {_explained(accuracy)}.",
        *_unscored(accuracy),
        *_other_scale(fit),
    ]


def _variable_count(fit: Fit) -> int:
    """A season counts apart from the trend in its date, as under What matters."""
    nodes = fit.design.formula.variables[1:]
    seasons = set(filter(is_season, nodes))
    return len(seasons) + len(columns_in((node for node in nodes if node not in seasons), fit.design))


def _new_group_sentences(headline: Headline, accuracy: Accuracy, basis: str) -> list[str]:
    group = headline.new_group
    miss = _miss(accuracy.mae, accuracy.mape, headline.unit)
    told = [
        f"The model predicts {headline.name} for a new {group} with a typical miss of {miss}.",
        f"Guessing the average misses by {_miss(accuracy.guess_mae, accuracy.guess_mape, headline.unit)}.",
    ]
    if known := headline.in_known_groups:
        told.append(f"For a known {group} the model misses by {_miss(known.mae, known.mape, headline.unit)}.")
    return [*told, f"It rests on {basis}."]


def _forecast_sentences(headline: Headline, accuracy: Accuracy, forecasting: Forecasting, basis: str) -> list[str]:
    name = headline.name
    miss = _miss(accuracy.mae, accuracy.mape, headline.unit)
    guess = _miss(accuracy.guess_mae, accuracy.guess_mape, headline.unit)
    tested = f"the last {counted(forecasting.tested, forecasting.period)}, each forecast from those before"
    if not headline.has_findings:
        clearly = "clearly " if _is_ahead(accuracy) else ""
        return [
            f"The model does not forecast {name} {clearly}better than {accuracy.guess} does.",
            f"Over {tested}, it typically misses by {miss}, and that simple forecast by {guess}.",
            f"It rests on {basis}, and its effects are not findings.",
        ]
    answer = f"The model forecasts {name} {forecasting.reach} with a typical miss of {miss}"
    rival = "No simple forecast does as well"
    if accuracy.mae > accuracy.guess_mae:
        answer += ", but a simple forecast does better"
        rival = "The best simple forecast needs no model"
    elif _lead_in_errors(accuracy) < LEAST_LEAD:
        rival = "A simple forecast does about as well"
    further = " Further ahead it will miss by more." if forecasting.has_own_lag else ""
    return [
        f"{answer}.",
        f"That is over {tested}.{further}",
        f"{rival}: {accuracy.guess} misses by {guess}.",
        f"The model rests on {basis}.",
        *_unscored(accuracy),
    ]


def _unseen(headline: Headline, accuracy: Accuracy) -> str:
    """Where the model was tested."""
    if forecasting := accuracy.forecasting:
        return f"over the last {counted(forecasting.tested, forecasting.period)}, forecast {forecasting.reach}"
    if headline.new_group:
        return f"for a new {headline.new_group}"
    return "on rows held out at random" if unheeded_dependence(headline.fit) else "on rows that it has not seen"


def _chance_sentences(headline: Headline, accuracy: Accuracy, basis: str) -> list[str]:
    event = headline.name
    if not headline.fit.design.formula.terms:
        return [
            f"Nothing was found: no variable predicts {event} better than luck would.",
            f"On these {counted(headline.fit.n, 'row')}, the overall rate is {overall_rate(accuracy)}.",
        ]
    if not headline.has_findings:
        clearly = "clearly " if _is_ahead(accuracy) else ""
        rate = overall_rate(accuracy)
        return [
            f"The model does not predict {event} {clearly}better than its overall rate of {rate} does.",
            ranking_sentence(accuracy),
            f"That is on unseen rows. It rests on {basis}, and its effects are not findings.",
        ]
    tested = f"All that is {_unseen(headline, accuracy)}. It rests on {basis}."
    return [*finding_sentences(accuracy, event), tested, *_unscored(accuracy)]


def _miss(size: float, share: float, unit: Unit) -> str:
    """A percent of a percentage or of a year would only confuse."""
    if unit.kind == "percent":
        return f"{amount(size * 100, PLAIN)} percentage points"
    text = amount(size, unit.of_differences)
    return text if np.isnan(share) or unit.kind == "year" else f"{text} ({amount(share, PERCENT, 2)})"


def _explained(accuracy: Accuracy) -> str:
    """Of a model that is ahead of the average, which without any R² it can be only in its typical miss."""
    r2 = accuracy.r2
    whole = "deviance" if accuracy.count_family else "variation"
    if not r2 > 0:
        return f"but some of its misses are so large that it explains none of the {whole} in unseen rows"
    share = f"{r2:.0%}"
    if r2 >= 0.995:
        share = "over 99%"
    elif r2 < 0.01:
        share = "under 1%"
    return f"and explains {share} of the {whole} in unseen rows"


def _unscored(accuracy: Accuracy) -> list[str]:
    if accuracy.unscored <= MAX_UNSCORED_UNSAID * len(accuracy.rows):
        return []
    return [f"The test leaves out {counted(accuracy.unscored, 'row')} that could not be predicted from the rest."]


def _other_scale(fit: Fit) -> list[str]:
    """Misses are always on the response's own scale, but effects not if its transform is a reciprocal."""
    response = fit.design.formula.response
    scale = own_scale(response, fit.design.frame)
    if scale.power >= 0:
        return []
    name = variable_label(scale.argument)
    return [f"Effects are on another scale, that of {response_scale(fit).label}, and not of {name} itself."]


def explained_field(fit: Fit) -> Field:
    """Of `Accuracy.r2`."""
    if isinstance(fit, GeneralizedFit):
        return HELD_OUT_DEVIANCE
    return Field("r2", "Held-out R²", "share", "The share of the variation that is explained on held-out rows.")


def headline_table(headline: Headline) -> Table:
    errors = headline.unit.of_differences
    fields: tuple[Field, ...] = (
        Field("rows", "Rows", "count", "The rows that the model is fitted to."),
        Field("variables", "Variables", "count", "How many columns, seasons and lags the model uses."),
        Field("mae", "Typical miss", "number", "The mean absolute error on held-out rows.", unit=errors),
        Field("mape", "In percent", "number", "The same, each error over its actual value.", unit=PERCENT),
        Field("guess_mae", "Miss of the average", "number", "When the average is guessed for every row.", unit=errors),
        explained_field(headline.fit),
    )
    fit = headline.fit
    row: Row = {"response": headline.name, "rows": fit.n, "variables": _variable_count(fit)}
    accuracy = headline.accuracy
    if isinstance(accuracy, Accuracy):
        row |= {"unscored": accuracy.unscored, "beats_average": headline.has_findings}
    if headline.is_of_chances:
        row |= {"response": variable_label(fit.design.formula.response), "event": headline.name}
        row |= chance_cells(accuracy) if isinstance(accuracy, Accuracy) else {}
        return Table("headline", TITLE, (*fields[:2], *CHANCE_FIELDS), [row], facts=True, help=CHANCE_HELP)
    if isinstance(accuracy, Accuracy):
        row |= {
            "mae": accuracy.mae,
            "mape": accuracy.mape,
            "guess_mae": accuracy.guess_mae,
            "guess_mape": accuracy.guess_mape,
            "r2": accuracy.r2,
        }
        if headline.in_known_groups:
            row["known_mae"] = headline.in_known_groups.mae
            about = "On held-out rows of groups that have other rows in training."
            fields += (Field("known_mae", "Miss in a known group", "number", about, unit=errors),)
        if accuracy.forecasting:
            row["guess"] = accuracy.guess
            simple = replace(fields[4], label=SIMPLE_MISS, help=f"That of {accuracy.guess}.")
            gain = Field("r2", "Held-out R²", "share", "The share of that forecast's squared misses that is removed.")
            return Table(
                "headline", "Accuracy on the future", (*fields[:4], simple, gain), [row], facts=True, help=FORECAST_HELP
            )
    return Table("headline", TITLE, fields, [row], facts=True, help=HELP)
