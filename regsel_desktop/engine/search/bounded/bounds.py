"""Lower bounds on what it costs to drop some of a node's open terms.

They read a side with a column for each term: the estimates, and their covariances. A unit is a step in size: a column,
or a term if the cutoffs go by terms.

Let t be the standardised estimates and C their correlations. Dropping a set costs at least 2 u't - u'Cu, for any u
that is zero outside the set. Around any anchor a, that is a plane less (u - a)'C(u - a). For any positive weights w,
the latter is at most the sum of d (u - a)², where d = |C| w / w. So the cost is at least a constant plus a share for
each term of the set. This is the dual of the perspective relaxation.

Any anchors and weights give a true bound. The best depend on the price of a unit, which is the slope of the cutoffs.
A node starts from its parent's, and improves them a little. Estimates are taken in units of the price's square root.
"""

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.compiled.kernel import inlined
from regsel_desktop.engine.compiled.simd import (
    LANES,
    aligned_zeros,
    larger,
    load,
    repeat,
    root,
    store,
    total,
    where_less,
)
from regsel_desktop.engine.search.bounded.sides import DIAGONAL, FIRST_ROW, RESPONSE

# A sheet has these rows, with a cell for each open term.
Sheet = Floats
ANCHOR = 0
WEIGHT = 1
UNITS = 2  # zero in the padding
COST = 3  # the rise in SSE from dropping the term alone
STAKE = 4  # the same, if no other term could stand in for it exactly
SCALE = 5  # standardises the estimate
CROWDING = 6  # the sum of its squared correlations, its own included
PULL = 7  # its estimate, less what the others' anchors account for
OVERLAP = 8  # the others' weights, times their absolute correlations with it
SHARE = 9  # for each of its units
SCRATCH = 10
MORE_SCRATCH = 11
LEAST = 12  # not by term: the bound for each number of units dropped

MIN_WEIGHT = 1e-4
ROUNDING = 1e-13  # relative to the largest parts of the constant
# How fast the price follows a size that lies outside the node's range, and its largest relative step.
PRICE_GAIN = 0.2
MAX_PRICE_STEP = 0.3


def new_sheet(stride: int) -> Sheet:
    return aligned_zeros(LEAST + 1, stride + LANES)


@inlined
def cost_columns(sheet: Sheet, inverse: Floats, columns: int) -> None:
    """Fill in the units, costs and stakes of independent terms of one column each."""
    for start in range(0, columns, LANES):
        slope = load(inverse[RESPONSE], start)
        cost = slope * slope / load(inverse[DIAGONAL], start)
        store(sheet[COST], start, cost)
        store(sheet[STAKE], start, cost)
        store(sheet[UNITS], start, repeat(1.0))
    store(sheet[UNITS], columns, repeat(0.0))


@inlined
def cheap_units(sheet: Sheet, terms: int, slack: float) -> float:
    """The units of the terms that cost less than the slack. No others can be dropped, even in company."""
    cheap = repeat(0.0)
    for start in range(0, terms, LANES):
        cheap += where_less(load(sheet[COST], start), repeat(slack), load(sheet[UNITS], start), repeat(0.0))
    return float(total(cheap))


@inlined
def measure_crowding(sheet: Sheet, side: Floats, terms: int) -> None:
    for start in range(0, terms, LANES):
        precision = repeat(1.0) / load(side[DIAGONAL], start)
        store(sheet[SCRATCH], start, precision)
        store(sheet[SCALE], start, root(precision))
    for start in range(0, terms, LANES):
        squares = repeat(0.0)
        for row in range(terms):
            shared = load(side[FIRST_ROW + row], start)
            squares += shared * (shared * repeat(sheet[SCRATCH, row]))
        store(sheet[CROWDING], start, larger(squares * load(sheet[SCRATCH], start), repeat(1.0)))


@inlined
def share_out(sheet: Sheet, side: Floats, terms: int, price: float) -> float:
    """Fill in the shares, pulls and overlaps of the present anchors and weights. Gives the bound's constant."""
    zero, one = repeat(0.0), repeat(1.0)
    for start in range(0, terms, LANES):
        scale = load(sheet[SCALE], start)
        store(sheet[SCRATCH], start, scale * load(sheet[ANCHOR], start))
        store(sheet[MORE_SCRATCH], start, scale * load(sheet[WEIGHT], start))
    constant = zero
    for start in range(0, terms, LANES):
        explained = weighed = zero
        for row in range(terms):
            shared = load(side[FIRST_ROW + row], start)
            explained += shared * repeat(sheet[SCRATCH, row])
            weighed += larger(shared, zero - shared) * repeat(sheet[MORE_SCRATCH, row])
        scale, anchor, weight = load(sheet[SCALE], start), load(sheet[ANCHOR], start), load(sheet[WEIGHT], start)
        estimate = scale * load(side[RESPONSE], start) * repeat(price**-0.5)
        rest = estimate - scale * explained
        curvature = larger(scale * weighed / weight, one)
        reach = rest + anchor * curvature
        store(sheet[SHARE], start, repeat(price) * reach * reach / (curvature * larger(load(sheet[UNITS], start), one)))
        store(sheet[PULL], start, rest + anchor)
        store(sheet[OVERLAP], start, (curvature - one) * weight)
        constant += anchor * (estimate - reach - repeat(ROUNDING) * anchor * curvature)
    return price * float(total(constant))


@inlined
def sum_smallest_shares(sheet: Sheet, terms: int, units: int, constant: float) -> None:
    """Fill in LEAST. It sorts by counting the units with smaller shares, which needs no branch."""
    least = sheet[LEAST]
    for start in range(0, terms, LANES):
        own, smaller = load(sheet[SHARE], start), repeat(0.0)
        for term in range(terms):
            smaller += where_less(repeat(sheet[SHARE, term]), own, repeat(sheet[UNITS, term]), repeat(0.0))
        store(sheet[SCRATCH], start, smaller)
    for start in range(0, units, LANES):
        store(least, start + 1, repeat(0.0))
    for term in range(terms):
        if sheet[UNITS, term]:
            least[1 + int(sheet[SCRATCH, term])] = sheet[SHARE, term]
    least[0] = constant
    share = 0.0
    for dropped in range(1, units + 1):
        share = max(share, least[dropped])  # equal shares leave gaps
        constant += share
        least[dropped] = constant


@inlined
def improve(sheet: Sheet, terms: int) -> tuple[float, float]:
    """Move each anchor and weight toward its best, given the others. Gives the mean and variance of the units dropped.

    The relaxation drops a term with a chance z, which minimises (√z pull - √(1 - z) overlap)² - z units. That is an
    eigenvector of a 2 by 2 matrix. Since all terms move at once, the crowded ones move less.
    """
    zero, half, one = repeat(0.0), repeat(0.5), repeat(1.0)
    mean = variance = zero
    for start in range(0, terms, LANES):
        units, overlap, pull = load(sheet[UNITS], start), load(sheet[OVERLAP], start), load(sheet[PULL], start)
        strength = larger(pull, zero - pull)
        excess = half * (pull * pull - overlap * overlap - units)
        coupling = strength * overlap
        scale = half / root(excess * excess + coupling * coupling + repeat(1e-200))
        chance, deviation = half - excess * scale, coupling * scale
        distance = chance * strength - deviation * overlap
        best_anchor = where_less(pull, zero, zero - distance, distance)
        best_weight = larger(deviation * strength - (one - chance) * overlap, repeat(MIN_WEIGHT))
        step = one / load(sheet[CROWDING], start)
        anchor, weight = load(sheet[ANCHOR], start), load(sheet[WEIGHT], start)
        store(sheet[ANCHOR], start, anchor + step * (best_anchor - anchor))
        store(sheet[WEIGHT], start, weight + step * (best_weight - weight))
        mean += units * chance
        variance += units * units * deviation * deviation
    return float(total(mean)), float(total(variance))


@inlined
def next_price(price: float, slope: float, too_large: float, too_small: float, variance: float) -> float:
    """The slope of the cutoffs, unless the relaxed model is by so many units outside the node's range of sizes."""
    gain = PRICE_GAIN / (variance + 0.25)
    lowest = 1 + min(max(gain * too_large, -MAX_PRICE_STEP), MAX_PRICE_STEP)
    highest = 1 - min(max(gain * too_small, -MAX_PRICE_STEP), MAX_PRICE_STEP)
    return min(max(slope, price * lowest), price * highest)


@inlined
def recall(sheet: Sheet, guesses: Floats, open_terms: Ints) -> None:
    """Take the anchors and weights from `guesses`, which has those two rows, by term."""
    for place in range(len(open_terms)):
        sheet[ANCHOR, place] = guesses[ANCHOR, open_terms[place]]
        sheet[WEIGHT, place] = guesses[WEIGHT, open_terms[place]]
    store(sheet[ANCHOR], len(open_terms), repeat(0.0))
    store(sheet[WEIGHT], len(open_terms), repeat(1.0))


@inlined
def remember(sheet: Sheet, guesses: Floats, open_terms: Ints) -> None:
    """The reverse of `recall`."""
    for place in range(len(open_terms)):
        guesses[ANCHOR, open_terms[place]] = sheet[ANCHOR, place]
        guesses[WEIGHT, open_terms[place]] = sheet[WEIGHT, place]


@inlined
def most_telling(sheet: Sheet, terms: int, price: float) -> int:
    """The place of the term to branch on: a strong one, whose correlations weaken the bound on many others."""
    chosen, most = 0, -1.0
    for place in range(terms):
        strength = sheet[STAKE, place]
        if price > 0:
            strength += price * sheet[PULL, place] ** 2
        score = strength * sheet[CROWDING, place] ** 2
        if score > most:
            chosen, most = place, score
    return chosen
