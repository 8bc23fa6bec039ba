"""The scale on which an effect is told: the response's own units, wherever the model allows."""

from dataclasses import dataclass, field

import numpy as np

from regsel_desktop.analyses.shared.response_scale import ResponseScale, response_scale
from regsel_desktop.arrays import Floats
from regsel_desktop.design.labels import variable_label
from regsel_desktop.models.average_means import AverageMeans
from regsel_desktop.models.effect_forms import Effect
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.margins import Margins
from regsel_desktop.models.transform_link import TransformLink, transform_link


@dataclass(frozen=True)
class UndoneScale(ResponseScale):
    """That of the column, for a response such as its square root. A difference is then an average over the rows."""

    link: TransformLink = field(kw_only=True)

    def shown(self, predictions: Floats, /) -> Floats:
        return self.link.mean(predictions)


def own_units(fit: Fit) -> ResponseScale:
    link = transform_link(fit)
    if link is None:
        return response_scale(fit)
    unit = link.scale.unit(fit.design.frame.data)
    return UndoneScale(variable_label(link.scale.argument), unit, False, None, link=link)


def effect_scale(effect: Effect) -> ResponseScale:
    """A transform stays if only differences can be estimated, since undoing it takes the predictions themselves."""
    scale = own_units(effect.margins.fit)
    if not isinstance(scale, UndoneScale) or effect.move is None:
        return scale
    ends = {effect.variable.place: np.array([effect.move.start, effect.move.end])}
    if dependence := effect.dependence:
        partners = [dependence.least.value, dependence.most.value]
        ends = {place: np.tile(values, 2) for place, values in ends.items()}
        ends[dependence.partner.place] = np.repeat(partners, 2)
    averages = AverageMeans(effect.margins, scale.link).linked(ends)
    return scale if np.isfinite(averages.estimate).all() else response_scale(effect.margins.fit)


def row_averages(margins: Margins, scale: ResponseScale) -> AverageMeans | None:
    """None where a difference, or a percent, is the same in every row."""
    link = scale.link if isinstance(scale, UndoneScale) else scale.family
    return AverageMeans(margins, link) if link else None
