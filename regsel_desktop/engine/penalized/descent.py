"""The minimum of a penalised sum of squares, by block coordinate descent with Newton steps where that crawls."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.compiled.kernel import kernel
from regsel_desktop.progress import Progress

MIN_SWEEPS = 30  # in a round; about the cost of a Newton step
MAX_ROUNDS = 200
MAX_HALVINGS = 20
ROUNDING = 1e-13  # of a correlation between columns, or relative to the strongest with the response


@dataclass(frozen=True, eq=False)
class Blocks:
    """Minimises b'Gb/2 − c'b + Σ (lasso √size ‖b‖ + ridge ‖b‖²/2), with the sum over blocks of coefficients.

    G is `gram`, in which no block's own part exceeds the identity, and c is `cross`.
    """

    gram: Floats
    cross: Floats
    sizes: Ints

    @cached_property
    def starts(self) -> Ints:
        return np.append(0, np.cumsum(self.sizes))

    @cached_property
    def block_of(self) -> Ints:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def _spectrum(self) -> tuple[Floats, Floats]:
        values, vectors = np.linalg.eigh(self.gram)
        real = values > ROUNDING
        return values[real], vectors[:, real]

    def sums(self, values: Floats) -> Floats:
        """Over each block."""
        return np.asarray(np.bincount(self.block_of, values, len(self.sizes)), dtype=np.float64)

    def lengths(self, values: Floats) -> Floats:
        return np.sqrt(self.sums(values**2))

    def strengths(self, values: Floats) -> Floats:
        """The root mean square of each block."""
        return np.asarray(self.lengths(values) / np.sqrt(np.maximum(self.sizes, 1)))

    def without(self, barred: Flags) -> "Blocks":
        """The same, with these blocks cut off from the response and from the others, so that they stay at zero."""
        kept = ~barred[self.block_of]
        return Blocks(self.gram * np.outer(kept, kept), self.cross * kept, self.sizes)

    def minimise(self, slopes: Floats, lasso: float, ridge: float, tolerance: float, progress: Progress) -> bool:
        """Move `slopes` to the minimum, and say whether they got there. `tolerance` is relative to `lasso`."""
        if not lasso:
            values, vectors = self._spectrum
            slopes[:] = vectors @ (self.cross @ vectors / (values + ridge))
            slopes[self.gram.diagonal() == 0] = 0
            return True
        sweeps = max(MIN_SWEEPS, len(slopes) // 8)
        for _ in range(MAX_ROUNDS):
            progress.check()
            pull = self.cross - self.gram @ slopes
            slack = max(tolerance * lasso, ROUNDING * np.abs(slopes).max(initial=0))
            if _descend(self.gram, self.starts, slopes, pull, float(lasso), float(ridge), float(slack), sweeps):
                return True
            slopes += self._newton_step(slopes, pull, lasso, ridge)
        return False

    def _newton_step(self, slopes: Floats, pull: Floats, lasso: float, ridge: float) -> Floats:
        """A step for the blocks that are in, which ends where one reaches zero; none, unless it gains."""
        lengths = self.lengths(slopes)
        thresholds = lasso * np.sqrt(self.sizes)
        inside = np.flatnonzero(lengths[self.block_of])
        step = np.zeros(len(slopes))
        if not len(inside):
            return step
        block = self.block_of[inside]
        unit = slopes[inside] / lengths[block]
        bend = np.where(self.sizes[block] > 1, thresholds[block] / lengths[block], 0.0)
        hessian = self.gram[inside][:, inside] - np.outer(bend * unit, unit) * (block[:, None] == block)
        hessian[np.diag_indices(len(inside))] += bend + ridge + ROUNDING
        downhill = pull[inside] - ridge * slopes[inside] - thresholds[block] * unit
        _, solved, failed = lapack.dposv(hessian, downhill, overwrite_a=True)
        if failed:
            return step
        step[inside] = solved
        inward = -self.sums(slopes * step)
        crossing = inward > lengths**2
        step *= (lengths[crossing] ** 2 / inward[crossing]).min(initial=1.0)
        for _ in range(MAX_HALVINGS):
            smooth = step @ (self.gram @ step / 2 - pull + ridge * (slopes + step / 2))
            if smooth + thresholds @ (self.lengths(slopes + step) - lengths) < 0:
                return step
            step /= 2
        return np.zeros(len(slopes))


@kernel()
def _descend(
    gram: Floats, starts: Ints, slopes: Floats, pull: Floats, lasso: float, ridge: float, slack: float, sweeps: int
) -> bool:
    """Shrink each block in turn until none moves by more than `slack`. `pull` is kept at c − Gb."""
    for _ in range(sweeps):
        largest = 0.0
        for block in range(len(starts) - 1):
            first = starts[block]
            last = starts[block + 1]
            squares = 0.0
            for column in range(first, last):
                squares += (slopes[column] + pull[column]) ** 2
            threshold = lasso * np.sqrt(last - first)
            shrinkage = 0.0
            if squares > threshold**2:
                shrinkage = (1 - threshold / np.sqrt(squares)) / (1 + ridge)
            moves = np.empty(last - first)
            for column in range(first, last):
                moves[column - first] = (slopes[column] + pull[column]) * shrinkage - slopes[column]
            for column in range(first, last):
                move = moves[column - first]
                if move != 0:
                    slopes[column] += move
                    largest = max(largest, abs(move) * (1 + ridge))
                    for other in range(len(pull)):
                        pull[other] -= move * gram[column, other]
        if largest <= slack:
            return True
    return False


def warm_up() -> None:
    """Compile the kernel."""
    Blocks(np.eye(1), np.ones(1), np.ones(1, np.int64)).minimise(np.zeros(1), 0.5, 0.0, 1e-3, Progress())
