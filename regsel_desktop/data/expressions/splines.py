"""`ns`: natural cubic splines, with the basis of R's `splines::ns`."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.data.expressions.site import Site
from regsel_desktop.data.expressions.values import Basis, Value, as_constants, as_number, as_numbers, numeric
from regsel_desktop.messages import Notice, Refusal, counted

MAX_DF = 25
USUAL_DF = 3


@dataclass(frozen=True, eq=False)
class Spline:
    """A cubic between each two knots, and a line beyond each end. A piece is a polynomial in (x - origin) / width."""

    knots: Floats  # the two boundary knots too
    coefficients: Floats  # by piece, then by rising power, then by column of the basis

    @property
    def origins(self) -> Floats:
        """Of each piece: the knot on its left, and for the first piece the first knot."""
        return np.append(self.knots[0], self.knots)

    @property
    def width(self) -> float:
        return float(self.knots[-1] - self.knots[0])

    def columns(self, x: Floats) -> list[Floats]:
        piece = np.searchsorted(self.knots, x, side="right")
        distance = (x - self.origins[piece]) / self.width
        columns = []
        for constant, linear, square, cube in self.coefficients.transpose(2, 1, 0):
            values = ((cube[piece] * distance + square[piece]) * distance + linear[piece]) * distance + constant[piece]
            columns.append(np.where(np.isinf(x), x, values))  # an infinite value must not pass for a blank
        return columns


def ns(
    site: Site,
    x: Value,
    df: Value | None = None,
    knots: Value | None = None,
    Boundary_knots: Value | None = None,
) -> Value:
    if df is None and knots is None:
        raise Refusal(f"say how freely the curve may bend, as in ns(x, {USUAL_DF}).")
    values = as_numbers(x)

    def learn(sample: Floats) -> Spline:
        ends = _ends(sample, Boundary_knots)
        if knots is None:
            assert df is not None
            inner = _quantile_knots(site, sample, ends, as_number(df))
        else:
            inner = _given_knots(knots, ends)
        distinct = len(np.unique(sample))
        if distinct < len(inner) + 2:
            raise Refusal(f"there are only {distinct} different values, which is too few for this curve.")
        return _natural_spline((ends[0], *inner, ends[1]))

    return Basis(tuple(map(numeric, site.learn(values, learn).columns(values))))


def _numbers(value: Value) -> Floats:
    """Constants, each once and in rising order."""
    return np.unique([as_number(item) for item in as_constants(value)])


def _ends(sample: Floats, given: Value | None) -> Floats:
    if given is None:
        if not np.ptp(sample):
            raise Refusal("the values do not vary, so there is no curve to fit.")
        return np.array([sample.min(), sample.max()])
    ends = _numbers(given)
    if len(ends) != 2:
        raise Refusal("Boundary.knots must be two different numbers.")
    return ends


def _given_knots(given: Value, ends: Floats) -> Floats:
    knots = _numbers(given)
    if len(knots) >= MAX_DF:
        raise Refusal(f"there are too many knots: the limit is {MAX_DF - 1}.")
    if ((knots <= ends[0]) | (knots >= ends[1])).any():
        raise Refusal(f"the knots must lie between {ends[0]:g} and {ends[1]:g}.")
    return knots


def _quantile_knots(site: Site, sample: Floats, ends: Floats, df: float) -> Floats:
    """Quantiles that coincide, with each other or with an end, count once."""
    if df not in range(1, MAX_DF + 1):
        raise Refusal(f"df must be a whole number from 1 to {MAX_DF}.")
    inside = sample[(sample >= ends[0]) & (sample <= ends[1])]
    if not len(inside):
        raise Refusal("no value lies between the Boundary.knots.")
    knots = np.setdiff1d(np.quantile(inside, np.linspace(0, 1, int(df) + 1)[1:-1]), ends)
    if len(knots) + 1 < df:
        shape = f"has {counted(len(knots) + 1, 'column')}, not {df:g}" if len(knots) else "is a straight line"
        site.notices.append(Notice("tied-knots", "info", f"{site.call} {shape}, since many rows have the same value."))
    return knots


@lru_cache(maxsize=512)  # every fit of a model, and of each of its folds, asks again
def _natural_spline(positions: tuple[float, ...]) -> Spline:
    """The combinations of all B-splines but the first that do not bend at either end."""
    knots = np.array(positions)
    unit = (knots - knots[0]) / (knots[-1] - knots[0])
    intervals = range(len(knots) - 1)
    cubics = [_b_splines(unit, interval, unit[interval]) for interval in intervals]
    first = cubics[0]
    last = _b_splines(unit, intervals[-1], 1.0)
    straight = np.array([[1.0], [1.0], [0.0], [0.0]])
    pieces = np.array([first * straight, *cubics, last * straight])[:, :, 1:]
    bends = np.column_stack([first[2, 1:], last[2, 1:]])
    return Spline(knots, pieces @ _orthogonal_complement(bends))


def _b_splines(knots: Floats, interval: int, origin: float) -> Floats:
    """A column for each cubic B-spline: its coefficients in one interval, by rising power of x - origin."""
    padded = np.pad(knots, 3, mode="edge") - origin
    splines = np.zeros((4, len(padded) - 1))
    splines[0, interval + 3] = 1
    for degree in (1, 2, 3):  # the recursion of Cox and de Boor
        starts = padded[:-degree]
        stops = padded[degree:]
        scaled = np.divide(splines, stops - starts, out=np.zeros_like(splines), where=stops > starts)
        times_x = np.roll(scaled, 1, axis=0)
        splines = (times_x - starts * scaled)[:, :-1] + (stops * scaled - times_x)[:, 1:]
    return splines


def _orthogonal_complement(columns: Floats) -> Floats:
    """By the reflections of R's `qr`. Those of numpy differ where a pivot is zero, and would give another basis."""
    rotation = np.eye(len(columns))
    for place, column in enumerate(columns.T):
        normal = column @ rotation
        normal[:place] = 0
        length = np.linalg.norm(normal)
        normal[place] += length if normal[place] >= 0 else -length
        rotation -= 2 * np.outer(rotation @ normal, normal) / (normal @ normal)
    return rotation[:, columns.shape[1] :]
