"""Each variable's Shapley share of R², or of the deviance: what it adds, averaged over every order of entry."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.design.coding import search_contrasts
from regsel_desktop.design.matrix import Design, build_design, fill, reduce
from regsel_desktop.engine.linear.least_squares import echelon, solve
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.linear.reduction import reduce_rows
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.generalized import GeneralizedFit
from regsel_desktop.models.mixed.fit import MixedFit
from regsel_desktop.models.refits import Refits
from regsel_desktop.models.variables import columns_in, variables_of
from regsel_desktop.progress import Progress

# The work is set by the size of the model and never by the clock, so that a seed always gives the same shares.
MAX_CELLS = 20_000_000  # of the matrices of all the orders together
OVERHEAD_CELLS = 2500  # what an order costs besides its matrix
MIN_ORDERS = 252  # enough for every set of ten variables
MIN_BATCHES = 8
RIDGE = 1e-11  # lets a Cholesky factorisation pass over a dependent column
MAX_RIDGE_ERROR = 1e-8  # in R²
MAX_REFITTED_CELLS = 40_000_000  # rows times columns, of all the refits of a yes/no or count model together
REFIT_OVERHEAD_CELLS = 30_000
MIN_REFITS = 64  # enough for every set of six variables
MIN_PAIRS = 4


@dataclass(frozen=True, eq=False)
class Shares:
    """The largest first. They sum to the model's R², and are NaN where that is."""

    variables: tuple[str, ...]
    shares: Floats
    std_errors: Floats  # from sampling the orders; zero if they are exact
    sampled_orders: int  # zero if they are exact

    @property
    def is_exact(self) -> bool:
        return not self.sampled_orders


@dataclass(frozen=True, eq=False)
class _Entries:
    """Lets the variables enter in any order. A column enters with the last of the variables that it uses."""

    columns: Floats  # and last the response, of length 1
    uses: Flags  # for each column but the response, and each variable
    products: Floats | None  # of the columns, if they are well enough conditioned to work from these
    progress: Progress

    def gains(self, order: Ints) -> Floats:
        """What each step of the order adds to R²."""
        self.progress.check()
        steps = (self.uses * np.argsort(order)).max(axis=1)
        entering = np.append(np.argsort(steps, kind="stable"), len(steps))
        if self.products is None:
            rotated, kept = echelon(self.columns[:, entering], len(steps))
            return np.bincount(steps[entering[kept]], rotated[: len(kept), -1] ** 2, len(order)).astype(np.float64)
        effects = _cholesky_effects(self.products.take(entering, axis=0).take(entering, axis=1))
        return np.bincount(steps[entering[:-1]], effects**2, len(order)).astype(np.float64)


def shapley_shares(fit: Fit, seed: int) -> Shares:
    """The worth of a set of variables is the R² of the model with the terms that use only those variables.

    Beside a random intercept it is the part of the terms' prediction that those reach, which for least squares is the
    same. The whole is then the marginal R².
    """
    variables = variables_of(fit.design)
    count = len(variables)
    if not count or not fit.df_model or np.isnan(fit.r2):
        return Shares(tuple(variable.name for variable in variables), np.full(count, fit.r2), np.zeros(count), 0)
    inputs = (columns_in(term.variables, fit.design) for term in fit.design.formula.terms)
    uses = [[not variable.members.isdisjoint(own) for variable in variables] for own in inputs]
    if isinstance(fit, GeneralizedFit) and not fit.spec.is_mixed:
        found = _of_deviance(fit, np.array(uses), seed)
    else:
        found = _of_squares(fit, np.array(uses), seed)
    ranked = np.argsort(-found.shares.round(9), kind="stable")
    names = tuple(variables[place].name for place in ranked)
    return Shares(names, found.shares[ranked], found.std_errors[ranked], found.sampled_orders)


@dataclass(frozen=True, eq=False)
class _Unranked:
    shares: Floats
    std_errors: Floats
    sampled_orders: int = 0

    @classmethod
    def of_worths(cls, worth: Floats, count: int) -> "_Unranked":
        """From the worth of each set, whose members are the bits of its index."""
        sets = np.arange(2**count)
        weight_by_size = np.array([1 / (count * math.comb(count - 1, size)) for size in range(count)])
        shares = np.empty(count)
        for variable in range(count):
            without = sets[sets & (1 << variable) == 0]
            gains = worth[without | 1 << variable] - worth[without]
            shares[variable] = weight_by_size[np.bitwise_count(without)] @ gains
        return cls(np.maximum(shares, 0.0), np.zeros(count))

    @classmethod
    def of_batches(cls, batches: Floats, orders_each: int) -> "_Unranked":
        std_errors = batches.std(axis=0, ddof=1) / np.sqrt(len(batches))
        return cls(batches.mean(axis=0), std_errors, orders_each * len(batches))


def _of_squares(fit: Fit, term_uses: Flags, seed: int) -> _Unranked:
    count = term_uses.shape[1]
    entries = _entries(fit, term_uses)
    affordable = MAX_CELLS // (len(entries.uses) ** 2 + OVERHEAD_CELLS)
    if math.comb(count, count // 2) <= max(affordable, MIN_ORDERS):
        worth = np.zeros(2**count)
        for order in np.array(_covering_orders(count)):
            worth[np.cumsum(1 << order)] = np.cumsum(entries.gains(order))
        return _Unranked.of_worths(worth, count)
    random = np.random.default_rng(seed)
    batches = [_batch(entries, count, random) for _ in range(max(affordable // count, MIN_BATCHES))]
    return _Unranked.of_batches(np.array(batches), count)


def refit_count(rows: int, columns: int, variables: int) -> int:
    """How many models the shares of a yes/no or count model take. They are exact if that is one for every set."""
    affordable = MAX_REFITTED_CELLS // (rows * columns + REFIT_OVERHEAD_CELLS)
    every_set = 1 << variables
    return every_set if every_set <= max(affordable, MIN_REFITS) else max(affordable // 2, 2 * variables * MIN_PAIRS)


def _of_deviance(fit: GeneralizedFit, term_uses: Flags, seed: int) -> _Unranked:
    """A sampled order goes with its reverse, which cancels the luck of which of two variables comes first."""
    count = term_uses.shape[1]
    design = _recoded(fit)
    refits = Refits(fit, design, term_uses[design.term_of])
    budget = refit_count(fit.n, len(design.coefficients), count)
    if budget == 1 << count:
        sets = (np.arange(budget)[:, None] >> np.arange(count)) & 1 == 1
        return _Unranked.of_worths(refits.worths(sets), count)
    random = np.random.default_rng(seed)
    orders = np.array([random.permutation(count) for _ in range(budget // (2 * count))])
    forward, backward = np.split(refits.gains(np.vstack([orders, orders[:, ::-1]])), 2)
    return _Unranked.of_batches((forward + backward) / 2, 2)


def _entries(fit: Fit, term_uses: Flags) -> _Entries:
    problem = _problem_of(fit, _recoded(fit))
    patterns, pattern_of = np.unique(term_uses[problem.term_of], axis=0, return_inverse=True)
    # Columns that always enter together give way to a basis, which removes the ill conditioning of raw powers.
    bases = [_orthonormal(problem.x[:, pattern_of == place]) for place in range(len(patterns))]
    uses = np.repeat(patterns, [basis.shape[1] for basis in bases], axis=0)
    columns = np.column_stack([*bases, problem.y / np.linalg.norm(problem.y)])
    whole = fit.r2
    if isinstance(fit, MixedFit):
        whole = fit.marginal_r2
        columns[:, -1] *= np.sqrt(whole)
    products = columns.T @ columns + RIDGE * np.eye(columns.shape[1])
    is_accurate = abs((_cholesky_effects(products) ** 2).sum() - whole) < MAX_RIDGE_ERROR
    return _Entries(columns, uses, products if is_accurate else None, fit.progress)


def _problem_of(fit: Fit, design: Design) -> Problem:
    """Centred if R² is."""
    if isinstance(fit, MixedFit):
        return _problem_of_prediction(fit, design)
    reduced = reduce(design.frame, design.columns, fit.progress)
    *columns, response = reduced.places(design.columns)
    return reduced.reduction.problem(columns, response, design.term_of, fit.spans_constant)


def _problem_of_prediction(fit: MixedFit, design: Design) -> Problem:
    """With what the terms predict in place of the response."""
    width = len(design.regressors)
    predicted = fit.in_each_row(lambda block: block @ fit.estimates)

    def read(rows: slice, out: Floats) -> None:
        fill(design.frame, design.regressors, rows, out[:, :-1])
        out[:, -1] = predicted[rows]

    reduction = reduce_rows(read, fit.n, width + 1, None, fit.progress)
    return reduction.problem(range(width), width, design.term_of, True)


def _recoded(fit: Fit) -> Design:
    """Coded so that a term keeps its meaning without the terms of other variables."""
    formula = fit.design.formula
    recoded = build_design(formula, fit.design.frame, search_contrasts(formula, fit.design.frame))
    # R's coding of x:z + x:g leaves out a slope, which must stay out.
    if recoded.regressors != fit.design.regressors and solve(_problem_of(fit, recoded)).rank == fit.rank:
        return recoded
    return fit.design


def _orthonormal(columns: Floats) -> Floats:
    _, independent = echelon(columns, columns.shape[1])
    return np.asarray(np.linalg.qr(columns[:, independent])[0])


def _cholesky_effects(products: Floats) -> Floats:
    """Squared, each column's sequential sum of squares for the last column."""
    factor, _ = lapack.dpotrf(products.T, lower=True, clean=False)
    return np.asarray(factor[-1, :-1])


def _covering_orders(count: int) -> list[list[int]]:
    """The fewest orders such that every set begins one of them: de Bruijn's symmetric chains."""
    chains: list[tuple[list[int], list[int]]] = [([], [])]  # a chain's smallest set, and what it adds one by one
    for new in range(count):
        longer = [(start, [*added, new]) for start, added in chains]
        shorter = [([*start, new], added[:-1]) for start, added in chains if added]
        chains = longer + shorter
    return [list(dict.fromkeys([*start, *added, *range(count)])) for start, added in chains]


def _batch(entries: _Entries, count: int, random: np.random.Generator) -> Floats:
    """The mean gains over a random Latin square of orders, in which each variable enters once at each step."""
    variables = random.permutation(count)
    shifts = random.permutation(count)
    total = np.zeros(count)
    for turn in range(count):
        order = variables[(shifts + turn) % count]
        total[order] += entries.gains(order)
    return total / count
