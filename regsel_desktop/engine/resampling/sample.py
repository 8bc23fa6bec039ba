"""What resampling asks of a kind of model. `reduced_sample` answers for least squares."""

from collections.abc import Collection, Set
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.engine.resampling.selector import Selector
from regsel_desktop.engine.selection import Scorer
from regsel_desktop.progress import Progress


@dataclass(frozen=True)
class Repeats:
    """A selection on several resamples, with a row for each."""

    inside: Flags
    coefficients: Floats  # as `Scorer` describes, in the data's units, but NaN where the resample cannot give one
    is_perfect: Flags
    lost_rank: Flags


@dataclass(frozen=True)
class Shuffles:
    """A selection on several responses of noise, with a value for each."""

    sizes: Ints
    unexplained: Floats  # the selected model's deviance, as a share of that of the locked terms alone


class NullModel(Protocol):
    """A source of responses that have no link to any candidate that is not locked in."""

    def choose(self, selector: Selector, random: np.random.Generator, count: int, progress: Progress) -> Shuffles:
        """Draw so many responses, and run the selection on each."""


class Sample(Protocol):
    """The rows of a design in memory. It must be fit to pickle, since a cluster may get it.

    `counts` has a row for each resample, which says how often each row of the data is taken.
    """

    @property
    def whole(self) -> Scorer:
        """Of all rows, or of the training rows where the others are a holdout. It has the data's units."""

    @property
    def n(self) -> int: ...

    @property
    def cell_count(self) -> int: ...

    @property
    def weights(self) -> Floats: ...

    @property
    def rank(self) -> int:
        """Of all candidates on the rows of `whole`."""

    @property
    def null_deviance(self) -> float:
        """Of a constant alone, whether or not the candidates have an intercept."""

    def scorer(self, rows: Flags, progress: Progress) -> Scorer:
        """Of some rows. Its units may be the sample's own, so its coefficients serve `losses` alone."""

    def loses_rank(self, scorer: Scorer) -> bool:
        """Whether the rows of a `scorer` cannot estimate some column that those of `whole` can."""

    def residuals(self, coefficients: Floats, rows: Flags) -> Floats:
        """The response less the prediction in each of some rows, with a column for each row of coefficients."""

    def losses(self, coefficients: Floats, rows: Flags) -> Floats:
        """The weighted loss of each of some rows, with a column for each row of coefficients."""

    def losses_of(self, residuals: Floats, rows: Flags) -> Floats:
        """The same, where the `residuals` are already known."""

    def leave_one_out_loss(self, terms: Collection[int]) -> float:
        """The summed loss of a fixed model when each row is predicted from all others. NaN if one cannot be."""

    def unseen(self, training: Flags) -> dict[str, Flags]:
        """By factor, the rows whose level no training row has."""

    def choose(self, selector: Selector, counts: Floats, progress: Progress) -> Repeats:
        """Run the selection on each resample."""

    def under_null(self, locked: Set[int], groups: Ints) -> NullModel:
        """Its responses keep to the groups, and to what the locked terms explain."""


def share_explained(sample: Sample, deviance: Floats | float) -> Floats:
    """The R² of models of the sample, against a constant alone."""
    return 1 - ratio(deviance, sample.null_deviance)
