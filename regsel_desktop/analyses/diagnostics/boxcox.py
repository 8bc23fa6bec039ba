"""Which power of the response suits the model best."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.polynomial import Chebyshev
from scipy import special

from regsel_desktop.actions import UseModel
from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.options import LevelOptions, ModelOptions
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.fitting import fit_notices, fit_with_noise
from regsel_desktop.arrays import Floats
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.evaluator import Evaluator
from regsel_desktop.data.expressions.nodes import Call, Chain, Name, Node, quoted
from regsel_desktop.data.expressions.parser import parse_expression
from regsel_desktop.design.exact_text import exact_text
from regsel_desktop.design.matrix import fill
from regsel_desktop.engine.linear.least_squares import echelon
from regsel_desktop.engine.linear.reduction import reduce_rows
from regsel_desktop.messages import Notice, Refusal, Remedy
from regsel_desktop.models.fit import Fit
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.models import use_model
from regsel_desktop.rcode.spelling import vector
from regsel_desktop.results.figures import Axis, Figure, Line, Points, Rule, numbers
from regsel_desktop.results.formatting import percent
from regsel_desktop.results.record import Record
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import Field, Row, Table

VIEW = View("boxcox", "Box-Cox")
LADDER = {
    -2.0: "I(1/{}^2)",
    -1.0: "I(1/{})",
    -0.5: "I(1/sqrt({}))",
    0.0: "log({})",
    0.5: "sqrt({})",
    1.0: "{}",
    2.0: "I({}^2)",
}
REACH = 2.0  # the search starts with powers up to this size, and widens
DEGREE = 32
MOST_ZOOMS = 12
LARGEST_EXPONENT = 25  # beyond e to this power, the largest response leaves no digits for the others
POWER = Field("power", "λ", "score", "The power of the response; 0 stands for the logarithm.")
RESPONSE = Field("response", "Response", "text", "The response at this power.")
INSIDE = Field("inside", "In the interval", "flag", "Whether the data are compatible with this power.")


class BoxCoxOptions(ModelOptions, LevelOptions, frozen=True):
    pass


@dataclass(frozen=True)
class Peak:
    """The best power and its interval. An end is infinite if the likelihood never falls to the `cut` on that side."""

    power: float
    low: float
    high: float
    cut: float


def run(data: Dataset, options: BoxCoxOptions, progress: Progress) -> Result:
    fit = fit_with_noise(data, options, progress)
    formula, frame = fit.design.formula, fit.design.frame
    raw = _untransformed(formula.response)
    y = frame.pick(Evaluator(data).column(raw).values)
    if formula.offsets or not fit.spans_constant:
        raise Refusal("Box-Cox needs a model with an intercept and no offset.")
    if y.min() <= 0:
        row = frame.rows[y.argmin()] + 1
        raise Refusal(
            f"Box-Cox needs a response above zero, and {raw} is {y.min():g} in row {row:,}. Add a constant to it first."
        )
    logs = np.log(y)
    drop = float(special.chdtri(1, 1 - options.level) / 2)
    profile = _profile(fit, logs, drop)
    peak = _peak(profile, drop)
    best, low, high = peak.power, peak.low, peak.high
    simple = _simple_power(peak, profile)
    ladder = dict(sorted(({simple: f"I({{}}^{simple:g})"} | LADDER).items()))
    powers = np.array(list(ladder))
    covered = profile.domain[0] <= powers[0] and powers[-1] <= profile.domain[1]
    heights = dict(zip(ladder, profile(powers) if covered else _log_likelihoods(fit, logs, powers), strict=True))
    rows: list[Row] = []
    for power, pattern in ladder.items():
        response = parse_expression(pattern.format(f"({raw})" if isinstance(raw, Chain) and power != 1 else raw))
        model: Row = {"power": power, "response": str(response), "formula": str(replace(formula, response=response))}
        rows.append(
            {**model, "loglik": float(heights[power]), "inside": low <= power <= high, "strong": power == simple}
        )
    chosen = rows[list(ladder).index(simple)]
    remedy = (
        None
        if chosen["response"] == str(formula.response)
        else Remedy(f"Use {chosen['response']}", UseModel(str(chosen["formula"])))
    )
    message = (
        "The simple power that suits best gives "
        f"{chosen['response']}{'' if remedy else ', which is the response already'}."
    )
    facts: Row = {"power": best, "ci_low": low, "ci_high": high}
    tables = (
        Table(
            "estimate",
            "Best power",
            (POWER, *(replace(f, kind="score") for f in fields.interval(options.level))),
            [facts],
            facts=True,
        ),
        Table(
            "powers",
            "Simple powers",
            (POWER, RESPONSE, fields.LOGLIK, INSIDE),
            rows,
            "A negative power reverses the order of the responses.",
        ),
    )
    grid, curve = profile.linspace(201)
    layers = (
        Line(numbers(grid), numbers(curve)),
        Rule("y", peak.cut, colour="muted", label=percent(options.level)),
        Points([best], [float(profile(best))], colour=1, large=True),
    )
    figure = Figure("profile", "Box-Cox profile", Axis("λ"), Axis("Log-likelihood"), layers)
    sentence = "The power of the response was judged by its Box-Cox likelihood."
    record = Record((sentence,), tuple(frame.variables), {"model": exact_text(replace(formula, response=raw))})
    notices = (Notice("box-cox", "info", message, remedy), *fit_notices(fit, options))
    return Result(frame.n, (Section(VIEW, tables, (figure,)),), notices, record=record)


def _simple_power(peak: Peak, profile: Chebyshev) -> float:
    """No change if the data allow it; else the best of the ladder that they allow; else the best power, rounded."""
    inside = [power for power in LADDER if peak.low <= power <= peak.high]
    if 1 in inside:
        return 1.0
    if inside:
        return max(inside, key=lambda power: float(profile(power)))
    whole = float(round(peak.power))
    return whole if peak.low <= whole <= peak.high else round(peak.power, 1)


def _untransformed(response: Node) -> Node:
    """A response that is already on the ladder is judged from its own column, so that the powers do not pile up."""
    for name in response.names():
        is_log = (
            isinstance(response, Call) and response.function in ("log2", "log10") and response.children == (Name(name),)
        )
        is_power = re.fullmatch(rf"I\({re.escape(quoted(name))}\^-?[\d.]+\)", str(response))
        if is_log or is_power or str(response) in (pattern.format(Name(name)) for pattern in LADDER.values()):
            return Name(name)
    return response


def _log_likelihoods(fit: Fit, logs: Floats, powers: Floats) -> Floats:
    """At each power, in one pass over the rows."""
    frame, slopes = fit.design.frame, fit.estimable[fit.design.formula.intercept :]
    centred = logs - logs.mean()

    def read(rows: slice, out: Floats) -> None:
        fill(frame, slopes, rows, out[:, : len(slopes)])
        out[:, len(slopes) :] = centred[rows, None] * special.exprel(centred[rows, None] * powers)

    width = len(slopes) + len(powers)
    columns, scale = reduce_rows(read, frame.n, width, frame.weights, fit.progress).coordinates(range(width), True)
    rotated, kept = echelon(columns / scale, len(slopes))
    sse = ((rotated * scale)[len(kept) :, len(slopes) :] ** 2).sum(axis=0)
    constant = fit.solution.problem.log_weights / 2 - logs.sum()
    return np.asarray(constant - frame.n / 2 * (np.log(2 * np.pi * np.maximum(sse, 1e-300) / frame.n) + 1))


def _profile(fit: Fit, logs: Floats, drop: float) -> Chebyshev:
    """The log-likelihood, over a range that holds every power within `drop` of the best.

    It is smooth in the power, so a polynomial through a few exact values gives all others.
    """
    centred = logs - logs.mean()
    if abs(centred).max() > 100:
        raise Refusal("The response spans too many orders of magnitude for its powers to be worked out.")
    exact = partial(_log_likelihoods, fit, logs)
    lowest = min(LARGEST_EXPONENT / centred.min(), -REACH)
    highest = max(LARGEST_EXPONENT / centred.max(), REACH)
    low, high = -REACH, REACH
    while True:
        profile = Chebyshev.interpolate(exact, DEGREE, [low, high])
        curve = profile.linspace(4001)[1]
        if curve[0] >= curve.max() - drop and low > lowest:
            low = max(3 * low, lowest)
        elif curve[-1] >= curve.max() - drop and high < highest:
            high = min(3 * high, highest)
        else:
            return _zoomed(profile, exact, drop, tolerance=1e-9 * len(logs))


def _zoomed(profile: Chebyshev, exact: Callable[[Floats], Floats], drop: float, tolerance: float) -> Chebyshev:
    """Narrow the range until the polynomial follows the peak, which is sharp where one power fits very well."""
    for _ in range(MOST_ZOOMS):
        if np.abs(profile.coef[-3:]).max() <= tolerance:
            break
        grid, curve = profile.linspace(4001)
        near = grid[curve >= curve.max() - drop]
        margin = (grid[-1] - grid[0]) / 8
        narrower = [max(near[0] - margin, grid[0]), min(near[-1] + margin, grid[-1])]
        profile = Chebyshev.interpolate(exact, DEGREE, narrower)
    return profile


def _peak(profile: Chebyshev, drop: float) -> Peak:
    from scipy.optimize import brentq  # slow to load, and needed only here

    grid, curve = profile.linspace(4001)
    top = int(curve.argmax())
    if top in (0, len(grid) - 1):
        raise Refusal(
            f"No power suits best: the likelihood still rises at λ = {grid[top]:.3g}. "
            "Look for an extreme response that the model fits exactly, such as the only row of a level."
        )
    best = float(brentq(profile.deriv(), grid[top - 1], grid[top + 1]))
    cut = float(profile(best)) - drop
    excess = profile - cut
    low = float(brentq(excess, grid[0], best)) if curve[0] < cut else -np.inf
    high = float(brentq(excess, best, grid[-1])) if curve[-1] < cut else np.inf
    return Peak(best, low, high, cut)


def check_in_r(checks: Checks, options: BoxCoxOptions, result: Result) -> None:
    use_model(checks, result, options.weights)
    powers = result.tables["powers"].rows
    ladder = f"list(loglik = sapply({vector(row['power'] for row in powers)}, box_cox, m))"
    checks.check("simple powers", ladder, powers, "loglik")
    best = f"best_power(m, {options.level})"
    checks.check("best power", best, result.tables["estimate"].rows, "power ci_low ci_high", within=0.0001)


ANALYSIS = Analysis(
    name="boxcox",
    options=BoxCoxOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("boxcox", "Power of the response", ("estimate", "powers"), view=VIEW),),
    check_in_r=check_in_r,
)
