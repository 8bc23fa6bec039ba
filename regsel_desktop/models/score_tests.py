"""What adding each of many terms would gain, in one pass over the rows.

For least squares the gain is exact. For other models it is Rao's score statistic, which is near the drop in deviance.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.design.coding import CONSTANT, Regressor
from regsel_desktop.design.frame import Frame
from regsel_desktop.design.matrix import matrix
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.inference import Test

BATCH_COLUMNS = 128
BLOCK_ROWS = 2048  # many, since each block costs a pass over all the sums
LEFT_OVER = 1e-10  # of a column's sum of squares; cross-products cannot tell less than this from nothing

# The columns of a term, each the product of two columns of a base whose first is the constant.
Products = list[tuple[int, int]]


@dataclass(frozen=True)
class Gain:
    """What adding one term would do."""

    test: Test
    aic_change: float
    n: int  # the rows on which it is judged


def gain_of(smaller: Fit, df: int, drop: float) -> Gain | None:
    """Of `df` more columns that lower the deviance by `drop`. None if they add nothing, or leave no noise."""
    df_residual = smaller.df_residual - df
    if not df or df_residual <= 0:
        return None
    if not smaller.spec.is_least_squares:
        share = min(float(ratio(drop, smaller.deviance)), 1.0)
        return Gain(Test(df, drop, np.inf, drop, share), 2 * df - drop, smaller.n)
    drop = min(drop, smaller.deviance)
    left = max(smaller.deviance - drop, smaller.deviance * 1e-16)
    test = Test(df, drop / (left / df_residual), df_residual, drop, drop / smaller.deviance)
    return Gain(test, float(smaller.n * np.log(left / smaller.deviance) + 2 * df), smaller.n)


def gain_between(smaller: Fit, larger: Fit) -> Gain | None:
    """Of two nested fits on the same rows."""
    if smaller.is_perfect:
        return None
    if smaller.spec.is_least_squares:
        drop = smaller.deviance - larger.deviance
    else:  # each negative binomial fit has its own theta, so their deviances cannot be compared
        drop = 2 * (larger.log_likelihood - smaller.log_likelihood)
    return gain_of(smaller, larger.rank - smaller.rank, max(drop, 0))


def product_gains(fit: Fit, frame: Frame, base: Sequence[Regressor], terms: Sequence[Products]) -> list[Gain | None]:
    """`frame` has the fit's rows and the base's variables. Both parts of a true product must be in the model."""
    columns = [CONSTANT, *base]
    # Centring keeps the cross-products accurate, and changes nothing beside the parts and a constant.
    sample = matrix(frame, columns, slice(0, 2000))
    shift = sample.mean(axis=0) * fit.spans_constant
    shift[[regressor.is_indicator for regressor in columns]] = 0
    filled = np.count_nonzero(sample - shift, axis=0).tolist()
    pairs = [sorted(pair, key=filled.__getitem__) for term in terms for pair in term]
    left, right = np.array(pairs, dtype=np.int64).reshape(-1, 2).T  # the left column has the more zeros
    sharing_left = [np.flatnonzero(left == column) for column in np.unique(left)]
    starts = np.cumsum([0, *map(len, terms)])
    batch_of = starts[:-1] // BATCH_COLUMNS
    batches = [np.flatnonzero(batch_of == batch) for batch in np.unique(batch_of)]
    against = np.zeros((len(left), fit.rank + 1))  # cross-products with the model's directions, then its residuals
    squares = np.zeros(len(left))
    own_scores = np.zeros(fit.rank)
    own = {place: np.zeros((len(term), len(term))) for place, term in enumerate(terms) if len(term) > 1}
    for start in range(0, fit.n, BLOCK_ROWS):
        rows = slice(start, min(start + BLOCK_ROWS, fit.n))
        block = fit.block(fit.estimable, rows)
        weights = fit.root_weights[rows]
        model = np.column_stack([fit.rotate(block), fit.residuals[rows]]) * weights[:, None]
        own_scores += model[:, -1] @ model[:, :-1]
        cells = (matrix(frame, columns, rows) - shift).T
        weighted = cells * weights
        for places in sharing_left:
            fit.progress.check()
            factor = weighted[left[places[0]]]
            nonzero = np.flatnonzero(factor)  # a level's products cost only its own rows
            products = cells[np.ix_(right[places], nonzero)] * factor[nonzero]
            against[places] += products @ model[nonzero]
        for batch in batches:
            fit.progress.check()
            span = slice(starts[batch[0]], starts[batch[-1] + 1])
            products = weighted[left[span]] * cells[right[span]]
            squares[span] += np.vecdot(products, products)
            for place in own.keys() & batch.tolist():
                part = products[starts[place] - span.start : starts[place + 1] - span.start]
                own[place] += part @ part.T
    against[:, -1] -= against[:, :-1] @ own_scores  # they vanish at a maximum, but not in Firth's fit
    spans = (slice(starts[place], starts[place + 1]) for place in range(len(terms)))
    return [_gain(fit, own.get(place, squares[span, None]), against[span]) for place, span in enumerate(spans)]


def _gain(fit: Fit, cross: Floats, against: Floats) -> Gain | None:
    """From the cross-products of a term's columns with each other, and with the model."""
    present = cross.diagonal() > 0
    lengths = np.sqrt(cross.diagonal()[present])
    with_model = against[present, :-1] / lengths[:, None]
    with_residuals = against[present, -1] / lengths
    unexplained = cross[np.ix_(present, present)] / np.outer(lengths, lengths) - with_model @ with_model.T
    sizes, directions = np.linalg.eigh(unexplained)
    is_new = sizes > LEFT_OVER
    drop = float(((with_residuals @ directions[:, is_new]) ** 2 / sizes[is_new]).sum())
    return gain_of(fit, int(is_new.sum()), drop)
