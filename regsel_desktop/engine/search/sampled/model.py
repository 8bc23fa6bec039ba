"""A chain's model, in one of two forms: swept cross-products, which are much quicker, or QR, which is always right."""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.compiled.kernel import inlined, internal
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.search import swept as sweeping
from regsel_desktop.engine.search.conditioning import MAX_INFLATION, independent_part
from regsel_desktop.engine.search.sampled import basis as factoring
from regsel_desktop.engine.search.sampled.basis import Basis
from regsel_desktop.engine.search.swept import Swept

# Beyond these, QR is as quick.
MAX_SWEPT_COLUMNS = 1000
MAX_ENTANGLED = 100
MIN_WEAR = 100.0
MAX_WEAR = 1e5  # keeps the rounding well below the pivot that tells an aliased column
MAX_LOG_WEIGHT_ERROR = 1e-3


class Sweepable(NamedTuple):
    """What the chains need to sweep a problem's cross-products."""

    cross: Floats  # of the columns at length 1, and then the response
    lengths: Floats
    is_entangled: Flags
    max_wear: float


class Model(NamedTuple):
    """One of `swept` and `basis` is in use, and the other is left empty."""

    is_swept: bool
    swept: Swept
    basis: Basis
    inside: Flags  # that of the one in use
    lengths: Floats  # what the columns of the one in use were divided by


def sweepable(problem: Problem) -> Sweepable | None:
    """None where cross-products would lose too many digits, or save no time."""
    if len(problem.term_of) > MAX_SWEPT_COLUMNS:
        return None
    part = independent_part(np.column_stack([problem.x, problem.y]), problem.perfect_sse)
    if part is None:
        return None
    is_entangled = np.asarray(part.vectors.any(axis=0))
    # Leaving out a small part of a total leaves the rest nearly dependent.
    least_part = np.abs(part.vectors[part.vectors != 0]).min(initial=1)
    signal = np.sum(part.inversion.root[:, -1] ** 2)  # how far an error in the cross-products moves log(SSE)
    max_wear = min(MAX_WEAR, float(MAX_LOG_WEIGHT_ERROR / (np.finfo(np.float64).eps * problem.n * signal)))
    inflation = part.inversion.inflation[:-1][is_entangled[part.kept]].sum()
    if is_entangled.sum() > MAX_ENTANGLED or inflation > MAX_INFLATION * least_part**2 or max_wear < MIN_WEAR:
        return None
    matrix = np.column_stack([problem.x / part.lengths, problem.y])
    return Sweepable(matrix.T @ matrix, part.lengths, is_entangled, max_wear)


def empty_model(problem: Problem, form: Sweepable | None) -> Model:
    """The model with no terms."""
    basis = factoring.empty_basis(problem)
    if form is None:
        unused = sweeping.new_swept(problem, np.zeros((1, 1)), np.zeros(0, dtype=np.bool_), 0.0)
        return Model(False, unused, basis, basis.inside, np.ones(len(problem.term_of)))
    swept = sweeping.new_swept(problem, form.cross, form.is_entangled, form.max_wear)
    return Model(True, swept, basis, swept.inside, form.lengths)


def put_in(model: Model, term: int) -> None:
    if model.is_swept:
        sweeping.flip(model.swept, term)
    else:
        factoring.add_term(model.basis, term)


def forget_work(model: Model) -> None:
    model.swept.counts[sweeping.WORK] = model.basis.counts[factoring.WORK] = 0


def work_of(model: Model) -> int:
    """So far, in multiplications."""
    return int(model.swept.counts[sweeping.WORK] + model.basis.counts[factoring.WORK])


@inlined
def try_flips(model: Model, terms: Ints) -> tuple[float, int]:
    """The SSE and the rank, without the intercept, with these terms flipped. `settle` must follow."""
    if model.is_swept:
        return sweeping.try_flips(model.swept, terms)
    _flip(model.basis, terms)
    return factoring.sse_of(model.basis), model.basis.counts[factoring.RANK]


@inlined
def settle(model: Model, terms: Ints, is_accepted: bool) -> None:
    """Keep the flips that were tried, or give them up."""
    if model.is_swept and is_accepted:
        sweeping.make_flips(model.swept, terms)
    elif not model.is_swept and not is_accepted:
        _flip(model.basis, terms)


@internal
def _flip(basis: Basis, terms: Ints) -> None:
    for term in terms:
        if basis.inside[term]:
            factoring.drop_term(basis, term)
        else:
            factoring.add_term(basis, term)


@inlined
def slope_of(model: Model, column: int, is_tried: bool) -> tuple[float, float]:
    """A column's slope, and its variance per unit of MSE, which is 0 if it has none.

    `is_tried` says that the column's term is being tried in.
    """
    if model.is_swept:
        slope, variance = sweeping.slope_of(model.swept, column, is_tried)
        return slope / model.lengths[column], variance / model.lengths[column] ** 2
    basis, place = model.basis, model.basis.place_of[column]
    if place < 0:
        return 0.0, 0.0
    basis.spare[place:] = 0.0
    basis.spare[place] = 1.0
    return factoring.combination(basis, place)


@inlined
def combination(model: Model, multiples: Floats) -> tuple[float, float]:
    """The estimate, and its variance per unit of MSE, of a sum of multiples of the slopes in the form in use."""
    if model.is_swept:
        return sweeping.combination(model.swept, multiples)
    for place in range(model.basis.counts[factoring.RANK]):
        model.basis.spare[place] = multiples[model.basis.column_at[place]]
    return factoring.combination(model.basis, 0)
