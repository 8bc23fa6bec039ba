"""What adding each of many terms would gain, in one pass over the rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.design.coding import CONSTANT, Regressor
from regsel_desktop.design.frame import Frame
from regsel_desktop.design.matrix import matrix
from regsel_desktop.models.fit import Fit

BATCH_COLUMNS = 128
LEFT_OVER = 1e-10  # of a column's sum of squares; cross-products cannot tell less than this from nothing

# The columns of a term, each the product of two columns of a base whose first is the constant.
Products = list[tuple[int, int]]


@dataclass(frozen=True)
class Gain:
    df: int
    ss: float
    sse: float  # before the term is added
    rank: int
    n: int


def product_gains(fit: Fit, frame: Frame, base: Sequence[Regressor], terms: Sequence[Products]) -> list[Gain]:
    """`frame` has the fit's rows and the base's variables. Both parts of a true product must be in the model."""
    columns = [CONSTANT, *base]
    # Centring keeps the cross-products accurate, and changes nothing beside the parts and a constant.
    shift = matrix(frame, columns, slice(0, 2000)).mean(axis=0) * fit.spans_constant
    shift[[regressor.is_indicator for regressor in columns]] = 0
    left, right = np.array([pair for term in terms for pair in term], dtype=np.int64).reshape(-1, 2).T
    starts = np.cumsum([0, *map(len, terms)])
    batches = [
        np.flatnonzero(starts[:-1] // BATCH_COLUMNS == batch) for batch in np.unique(starts[:-1] // BATCH_COLUMNS)
    ]
    against, squares = np.zeros((len(left), fit.solution.rank + 1)), np.zeros(len(left))
    own = {place: np.zeros((len(term), len(term))) for place, term in enumerate(terms) if len(term) > 1}
    for rows, block in fit.blocks():
        weights = fit.root_weights[rows]
        model = np.column_stack([fit.rotate(block), fit.residuals[rows]]) * weights[:, None]
        cells = (matrix(frame, columns, rows) - shift).T
        weighted = cells * weights
        for batch in batches:
            fit.progress.check()
            span = slice(starts[batch[0]], starts[batch[-1] + 1])
            products = weighted[left[span]] * cells[right[span]]
            against[span] += products @ model
            squares[span] += np.vecdot(products, products)
            for place in own.keys() & batch.tolist():
                part = products[starts[place] - span.start : starts[place + 1] - span.start]
                own[place] += part @ part.T
    spans = (slice(starts[place], starts[place + 1]) for place in range(len(terms)))
    return [_gain(fit, own.get(place, squares[span, None]), against[span]) for place, span in enumerate(spans)]


def _gain(fit: Fit, cross: Floats, against: Floats) -> Gain:
    present = cross.diagonal() > 0
    lengths = np.sqrt(cross.diagonal()[present])
    scaled = against[present] / lengths[:, None]
    sizes, directions = np.linalg.eigh(
        cross[np.ix_(present, present)] / np.outer(lengths, lengths) - scaled[:, :-1] @ scaled[:, :-1].T
    )
    new = sizes > LEFT_OVER
    ss = float(((scaled[:, -1] @ directions[:, new]) ** 2 / sizes[new]).sum())
    solution = fit.solution
    return Gain(int(new.sum()), min(ss, solution.sse), solution.sse, solution.rank, solution.problem.n)
