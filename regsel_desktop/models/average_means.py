"""Average predictions with some variables set. A link or a transform is undone in each row, before the average."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.design.matrix import matrix
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.engine.families import Family
from regsel_desktop.engine.linear.reduction import row_blocks
from regsel_desktop.models.effect_forms import Change, Effect, Move, Step
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.generalized import GeneralizedFit
from regsel_desktop.models.inference import Estimates
from regsel_desktop.models.margins import Cells, Margins, Piece
from regsel_desktop.models.mixed.fit import MixedFit
from regsel_desktop.models.separated import FirthFit
from regsel_desktop.models.transform_link import TransformLink

CELLS_PER_CASE = 8  # about as many coefficients as follow one variable


@dataclass(frozen=True, eq=False)
class _Averages:
    """For each of some settings."""

    means: Floats
    gradients: Floats  # by every coefficient


@dataclass(frozen=True, eq=False)
class AverageMeans:
    """Errors are by the delta method. Whatever is not estimable is NaN."""

    margins: Margins
    link: Family | TransformLink

    @property
    def fit(self) -> Fit:
        return self.margins.fit

    def linked(self, settings: Cells) -> Estimates:
        """The link of the average at each setting, so that an interval transformed back stays within bounds."""
        count = len(next(iter(settings.values())))
        blocks = row_blocks(count, len(self._rows) * CELLS_PER_CASE)
        parts = [self._at({place: own[block, None] for place, own in settings.items()}) for block in blocks]
        links = self.link.link(np.concatenate([part.means for part in parts]))
        means = self.fit.combine_padded(np.concatenate([part.gradients for part in parts]))
        links[np.isnan(means.std_error)] = np.nan
        return Estimates(links, ratio(means.std_error, self.link.mean_derivative(links)), means.df)

    def change(self, effect: Effect, move: Move, beside: Cells | None = None) -> Change:
        """A step is taken from each row's own value. `beside` gives one value for each of some other columns."""
        start = np.array([move.start])
        end = np.array([move.end])
        if isinstance(step := effect.form, Step):
            start = effect.variable.values[self.margins.sample]
            end = start * (1 + step.size) if step.is_relative else start + step.size
        cells = {place: np.tile(value, (2, 1)) for place, value in (beside or {}).items()}
        averages = self._at({**cells, effect.variable.place: np.array([start, end])})
        found = self.fit.combine_padded(np.diff(averages.gradients, axis=0))
        estimate = float(np.diff(averages.means)[0]) if np.isfinite(found.estimate[0]) else np.nan
        change = replace(move.change, estimate=estimate, base=float(averages.means[0]))
        if self._has_no_bound(effect):  # the delta method needs a likelihood that is about quadratic
            return replace(change, low=np.nan, high=np.nan)
        margin = move.change.critical * float(found.std_error[0])
        most = 1.0 if self.fit.spec.family == "binomial" else np.inf
        low, high = np.clip([estimate - margin, estimate + margin], -most, most).tolist()
        return replace(change, low=low, high=high)

    def _has_no_bound(self, effect: Effect) -> bool:
        """Whether separation leaves any of its coefficients without a finite estimate."""
        if not isinstance(self.fit, FirthFit):
            return False
        is_moved = np.ptp(effect.rows[:, self.fit.estimable_index], axis=0) > 0
        return bool((is_moved & self.fit.separation.infinite).any())

    @cached_property
    def _rows(self) -> Floats:
        """As `Margins` holds predictions: a factor for every coefficient, and last the offset."""
        design = self.fit.design
        sample = self.margins.sample
        frame = replace(design.frame, rows=design.frame.rows[sample])
        offset = sum((design.frame.values_of(each) for each in design.formula.offsets), np.zeros(self.fit.n))
        return np.column_stack([matrix(frame, design.coefficients), offset[sample]])

    @cached_property
    def _weights(self) -> Floats:
        """They sum to 1. A row of several trials counts as so many."""
        fit = self.fit
        weights = fit.response.weights if isinstance(fit, GeneralizedFit) else fit.design.frame.weights
        sampled = (np.ones(fit.n) if weights is None else weights)[self.margins.sample]
        return np.asarray(sampled / sampled.sum())

    def _at(self, cells: Cells) -> _Averages:
        """Each column has a row for each setting, with one value for all the cases or one for each."""
        fit = self.fit
        fit.progress.check()
        sample = self.margins.sample
        moved = [(piece.places, self._values(piece, cells)) for piece in self.margins.pieces if piece.follows(cells)]
        slopes = np.append(np.zeros(len(fit.design.coefficients)), 1)
        slopes[fit.estimable_index] = fit.estimates
        unmoved = slopes.copy()
        linear = np.zeros((len(next(iter(cells.values()))), len(sample)))
        for places, values in moved:
            linear += values @ slopes[places]
            unmoved[places] = 0
        linear += self._rows @ unmoved
        if isinstance(fit, MixedFit):  # each row stays in its group
            linear += fit.group_effects[fit.groups.codes[sample]]
        pulls = self._weights * self.link.mean_derivative(linear)
        gradients = pulls @ self._rows
        for places, values in moved:
            gradients[:, places] = (pulls[:, :, None] * values).sum(axis=1)
        return _Averages(self.link.mean(linear) @ self._weights, gradients[:, :-1])

    def _values(self, piece: Piece, cells: Cells) -> Floats:
        """By setting, case and coefficient. One case stands for all if they are alike."""
        frame = self.fit.design.frame
        rows = frame.rows[self.margins.sample]
        inputs = {place: own for place, own in cells.items() if piece.follows([place])}
        inputs |= {place: frame.data.lineage.origins[place].column.values[rows] for place in piece.other_inputs(cells)}
        spread = np.broadcast_arrays(*inputs.values())
        values = piece.values({place: own.ravel() for place, own in zip(inputs, spread, strict=True)})
        return values.reshape(*spread[0].shape, len(piece.places))
