"""What a resample draws whole: rows, groups, or blocks of periods."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Ints
from regsel_desktop.engine.resampling.repeats import is_stratified, resampled_units
from regsel_desktop.engine.resampling.row_counts import SUBSAMPLE_SHARE, Scheme
from regsel_desktop.engine.resampling.sample import Sample
from regsel_desktop.messages import Notice
from regsel_desktop.models.candidates import Candidates
from regsel_desktop.models.splits import dependence_of
from regsel_desktop.progress import Progress


@dataclass(frozen=True)
class Resamples:
    units: Ints  # each row's
    is_stratified: bool
    phrase: str  # such as "200 subsamples of 63.2% of the rows"

    @property
    def unit_count(self) -> int:
        return int(self.units.max()) + 1


def resamples_of(
    candidates: Candidates, sample: Sample, chosen: Sequence[int], scheme: Scheme, count: int
) -> Resamples:
    """The longer the residuals of the `chosen` terms run in time, the longer are the blocks."""
    frame = candidates.design.frame
    dependence = dependence_of(frame)
    units = dependence.units
    drawn = "the rows"
    if dependence.groups is not None and frame.grouping:
        drawn = f"the groups of {frame.grouping.name}"
    elif dependence.periods is not None:
        every_row = np.ones(sample.n, np.bool_)
        coefficients = sample.scorer(every_row, Progress()).fit(chosen).coefficients
        residuals = sample.predict(coefficients[None], every_row, every_row).residuals[:, 0]
        units = resampled_units(dependence, residuals * np.sqrt(sample.weights))
        drawn = f"{units.max() + 1:,} blocks of consecutive values of {frame.data.time}"
    stratified = is_stratified(sample, scheme, units)
    if stratified:
        drawn += " of each outcome"
    if scheme == "bootstrap":
        return Resamples(units, stratified, f"{count:,} bootstrap resamples of {drawn}")
    return Resamples(units, stratified, f"{count:,} subsamples of {SUBSAMPLE_SHARE:.1%} of {drawn}")


def eager_search_notices(candidates: Candidates) -> list[Notice]:
    """Resamples keep dependent rows together, but the searches on them may still count each row as news."""
    frame = candidates.design.frame
    if frame.data.time:
        cause = f"a term that merely drifts with the response over {frame.data.time}"
    elif frame.grouping and not candidates.spec.is_mixed:
        cause = f"without a random intercept, noise that is measured by {frame.grouping.name}"
    else:
        return []
    message = (
        f"The searches take the rows as independent, so {cause} can be selected time after time. Luck allows for that."
    )
    return [Notice("eager-search", "info", message)]
