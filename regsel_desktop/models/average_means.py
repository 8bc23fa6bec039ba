"""Average chances and expected counts with some variables set. The link is undone in each row, before the average."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.design.matrix import matrix
from regsel_desktop.models.effects import Change, Effect, Move, Step
from regsel_desktop.models.generalized import GeneralizedFit
from regsel_desktop.models.inference import Estimates
from regsel_desktop.models.margins import Cells, Margins
from regsel_desktop.models.mixed.fit import MixedFit
from regsel_desktop.models.separated import FirthFit


@dataclass(frozen=True, eq=False)
class _Average:
    mean: float
    gradient: Floats  # by every coefficient


@dataclass(frozen=True, eq=False)
class AverageMeans:
    """Errors are by the delta method. Whatever is not estimable is NaN."""

    fit: GeneralizedFit
    margins: Margins

    def linked(self, settings: Cells) -> Estimates:
        """The link of the average at each setting, so that an interval transformed back stays within bounds."""
        count = len(next(iter(settings.values())))
        averages = [self._at({place: own[at : at + 1] for place, own in settings.items()}) for at in range(count)]
        links = self.fit.family.link(np.array([average.mean for average in averages]))
        means = self.fit.combine_padded(np.array([average.gradient for average in averages]))
        links[np.isnan(means.std_error)] = np.nan
        return Estimates(links, means.std_error / self.fit.family.mean_derivative(links), means.df)

    def change(self, effect: Effect, move: Move, beside: Cells | None = None) -> Change:
        """A step is taken from each row's own value. `beside` gives one value for each of some other columns."""
        start = np.array([move.start])
        end = np.array([move.end])
        if isinstance(step := effect.form, Step):
            start = effect.variable.values[self.margins.sample]
            end = start * (1 + step.size) if step.is_relative else start + step.size
        before = self._at({**(beside or {}), effect.variable.place: start})
        after = self._at({**(beside or {}), effect.variable.place: end})
        found = self.fit.combine_padded((after.gradient - before.gradient)[None])
        estimate = after.mean - before.mean if np.isfinite(found.estimate[0]) else np.nan
        if self._has_no_bound(effect):  # the delta method needs a likelihood that is about quadratic
            return replace(move.change, estimate=estimate, low=np.nan, high=np.nan)
        margin = move.change.critical * float(found.std_error[0])
        most = 1.0 if self.fit.family.is_binomial else np.inf
        low, high = np.clip([estimate - margin, estimate + margin], -most, most).tolist()
        return replace(move.change, estimate=estimate, low=low, high=high)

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
        return np.column_stack([matrix(frame, design.coefficients), self.fit.response.offset[sample]])

    def _at(self, cells: Cells) -> _Average:
        """Each column has one value for all the rows, or one for each."""
        fit = self.fit
        fit.progress.check()
        frame = fit.design.frame
        sample = self.margins.sample
        origins = frame.data.lineage.origins
        rows = self._rows.copy()
        for piece in self.margins.pieces:
            if piece.follows(cells):
                others = {at: origins[at].column.values[frame.rows[sample]] for at in piece.other_inputs(cells)}
                inputs = {**cells, **others}
                size = max(map(len, inputs.values()))
                rows[:, piece.places] = piece.values({at: np.resize(own, size) for at, own in inputs.items()})
        linear = rows @ np.append(np.nan_to_num(fit.padded(fit.estimates)), 1)
        if isinstance(fit, MixedFit):  # each row stays in its group
            linear += fit.group_effects[fit.groups.codes[sample]]
        weights = fit.response.weights[sample] / fit.response.weights[sample].sum()
        gradient = (weights * fit.family.mean_derivative(linear)) @ rows[:, :-1]
        return _Average(float(weights @ fit.mean_at(linear)), gradient)
