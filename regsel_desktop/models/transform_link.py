"""A transformed response as if its transform were a link, so that averages can be taken in its own units."""

import math
from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.own_scale import OwnScale, logarithm_of, own_scale


@dataclass(frozen=True)
class TransformLink:
    """A transform of the response, under the names that a `Family` gives to its link."""

    scale: OwnScale

    def link(self, means: Floats) -> Floats:
        shifted = means + self.scale.shift
        if self.scale.power == 0:
            return np.asarray(np.log(shifted) / math.log(self.scale.base))
        return np.asarray(np.maximum(shifted, 0.0) ** self.scale.power)

    def mean(self, linear: Floats) -> Floats:
        return self.scale.undo(linear)

    def mean_derivative(self, linear: Floats) -> Floats:
        shifted = self.mean(linear) + self.scale.shift
        if self.scale.power == 0:
            return shifted * math.log(self.scale.base)
        # Below zero a prediction stays at the end of the scale.
        return np.asarray(np.divide(shifted, self.scale.power * linear, out=np.zeros_like(linear), where=linear > 0))


def transform_link(fit: Fit) -> TransformLink | None:
    """Of a root, a power or a shifted logarithm.

    A plain logarithm needs none, since its effects are the same percent in every row. A reciprocal gets none, since
    one prediction near zero would swamp the average.
    """
    if not fit.spec.is_gaussian:
        return None
    response = fit.design.formula.response
    scale = own_scale(response, fit.design.frame)
    is_plain_logarithm = logarithm_of(response) is not None and not scale.shift
    if not scale.is_transformed or scale.power < 0 or is_plain_logarithm:
        return None
    return TransformLink(scale)
