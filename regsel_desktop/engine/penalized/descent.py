"""The minimum of a penalised sum of squares, by block coordinate descent with Newton steps where that crawls."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.compiled.kernel import in_place_of, inlined, kernel
from regsel_desktop.progress import Progress

MIN_SWEEPS = 50  # in a round; about the cost of a Newton step
PRODUCTS_BETWEEN_CHECKS = 200_000_000  # at most, after which a kernel comes back for Cancel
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

    @property
    def _sweeps(self) -> int:
        return max(MIN_SWEEPS, len(self.cross) // 8)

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
        for _ in range(MAX_ROUNDS):
            progress.check()
            pull = self.cross - self.gram @ slopes
            if _descend(self.gram, self.starts, slopes, pull, float(lasso), float(ridge), tolerance, self._sweeps):
                return True
            slopes += self._newton_step(slopes, pull, lasso, ridge)
        return False

    def follow(self, lambdas: Floats, alpha: float, tolerance: float, progress: Progress) -> Floats:
        """The minimum at each of some falling penalties, of which `alpha` is the lasso's share."""
        found = np.zeros((len(lambdas), len(self.cross)))
        at_once = 1 + PRODUCTS_BETWEEN_CHECKS // (1 + self._sweeps * self.gram.size)
        place = 0
        while place < len(lambdas):
            progress.check()
            stop = min(place + at_once, len(lambdas))
            if alpha:
                arrays = (self.gram, self.cross, self.starts, lambdas[:stop], found)
                place = _follow(*arrays, place, float(alpha), tolerance, self._sweeps)
            if place < stop:
                self.minimise(found[place], lambdas[place] * alpha, lambdas[place] * (1 - alpha), tolerance, progress)
                place += 1
        return found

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
def _follow(
    gram: Floats,
    cross: Floats,
    starts: Ints,
    lambdas: Floats,
    found: Floats,
    first: int,
    alpha: float,
    tolerance: float,
    sweeps: int,
) -> int:
    """Fill the rows of `found` from the `first` on. Gives the place at which the descent crawled, or else the end."""
    for place in range(first, len(lambdas)):
        slopes = found[place]
        pull = cross.copy()
        # A lasso's path is straight until a term enters or leaves, so the last two minima foretell the next.
        onward = 0.0
        if place > 1:
            onward = (lambdas[place] - lambdas[place - 1]) / (lambdas[place - 1] - lambdas[place - 2])
        for column in range(len(slopes) if place else 0):
            last = found[place - 1, column]
            guess = last + (last - found[max(place - 2, 0), column]) * onward
            if guess * last > 0:
                slopes[column] = guess
                _take_row(pull, gram, column, guess)
        lasso = lambdas[place] * alpha
        if not _descend(gram, starts, slopes, pull, lasso, lambdas[place] * (1 - alpha), tolerance, sweeps):
            return place
    return len(lambdas)


@inlined
def _take_row(pull: Floats, gram: Floats, row: int, times: float) -> None:
    for column in range(np.uint64(len(pull))):
        pull[column] -= times * gram[row, column]


@in_place_of(_take_row)
def _take_row_by_numpy(pull: Floats, gram: Floats, row: int, times: float) -> None:
    pull -= times * gram[row]


@kernel()
def _descend(
    gram: Floats, starts: Ints, slopes: Floats, pull: Floats, lasso: float, ridge: float, tolerance: float, sweeps: int
) -> bool:
    """Shrink each block in turn until none moves by more than the `tolerance`. `pull` is kept at c − Gb."""
    slack = tolerance * lasso
    for slope in slopes:
        slack = max(slack, ROUNDING * abs(slope))
    moves = np.empty(len(slopes))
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
            for column in range(first, last):
                moves[column] = (slopes[column] + pull[column]) * shrinkage - slopes[column]
            for column in range(first, last):
                move = moves[column]
                if move != 0:
                    slopes[column] += move
                    largest = max(largest, abs(move) * (1 + ridge))
                    _take_row(pull, gram, column, move)
        if largest <= slack:
            return True
    return False


def warm_up() -> None:
    """Compile the kernels."""
    blocks = Blocks(np.eye(1), np.ones(1), np.ones(1, np.int64))
    blocks.minimise(np.zeros(1), 0.5, 0.0, 1e-3, Progress())
    blocks.follow(np.ones(1), 1.0, 1e-3, Progress())
