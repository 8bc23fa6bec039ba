"""Which power of the response suits the model best."""

import re
from dataclasses import replace

import numpy as np
from numpy.polynomial import Chebyshev
from scipy import special

from regsel_desktop.analyses import fields
from regsel_desktop.analyses.analysis import Analysis, LevelOptions, ModelOptions
from regsel_desktop.analyses.fitting import Fit, fit_with_noise
from regsel_desktop.arrays import Floats
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.evaluator import Evaluator
from regsel_desktop.data.expressions.nodes import Call, Chain, Name, Node, quoted
from regsel_desktop.data.expressions.parser import parse_expression
from regsel_desktop.design.matrix import fill
from regsel_desktop.engine.least_squares import echelon
from regsel_desktop.engine.reduction import reduce_rows
from regsel_desktop.messages import Notice, Refusal, Remedy
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Axis, Figure, Line, Points, Rule, numbers
from regsel_desktop.results.formatting import percent
from regsel_desktop.results.result import Result, Section
from regsel_desktop.results.tables import Field, Row, Table

LADDER = {
    -2.0: "I(1/{}^2)",
    -1.0: "I(1/{})",
    -0.5: "I(1/sqrt({}))",
    0.0: "log({})",
    0.5: "sqrt({})",
    1.0: "{}",
    2.0: "I({}^2)",
}
REACH, DEGREE = 2.0, 32
POWER = Field("power", "λ", "score", "The power of the response; 0 stands for the logarithm.")
RESPONSE = Field("response", "Response", "text", "The response at this power.")
INSIDE = Field("inside", "In the interval", "flag", "Whether the data are compatible with this power.")


class BoxCoxOptions(ModelOptions, LevelOptions, frozen=True):
    pass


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
    profile = _profile(fit, np.log(y))
    grid = np.linspace(-REACH, REACH, 4001)
    curve = profile(grid)
    best, cut = float(grid[curve.argmax()]), float(curve.max() - special.chdtri(1, 1 - options.level) / 2)
    low, high = grid[curve >= cut][[0, -1]].tolist()
    inside = [power for power in LADDER if low <= power <= high]
    simple = 1.0 if 1 in inside else max(inside, key=lambda power: float(profile(power)), default=round(best, 1))
    ladder = dict(sorted(({simple: f"I({{}}^{simple:g})"} | LADDER).items()))
    rows: list[Row] = []
    for power, pattern in ladder.items():
        response = parse_expression(pattern.format(f"({raw})" if isinstance(raw, Chain) and power != 1 else raw))
        model: Row = {"power": power, "response": str(response), "formula": str(replace(formula, response=response))}
        rows.append(
            {**model, "loglik": float(profile(power)), "inside": low <= power <= high, "strong": power == simple}
        )
    chosen = rows[list(ladder).index(simple)]
    remedy = (
        None
        if chosen["response"] == str(formula.response)
        else Remedy(f"Use {chosen['response']}", "formula", str(chosen["formula"]))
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
    layers = (
        Line(numbers(grid[::20]), numbers(curve[::20])),
        Rule("y", cut, colour="muted", label=percent(options.level)),
        Points([best], [float(curve.max())], colour=1, large=True),
    )
    figure = Figure("profile", "Box-Cox profile", Axis("λ"), Axis("Log-likelihood"), layers)
    return Result(
        frame.n, (Section("Box-Cox", tables, (figure,)),), (Notice("box-cox", "info", message, remedy), *fit.notices)
    )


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


def _profile(fit: Fit, logs: Floats) -> Chebyshev:
    """The log-likelihood is smooth in the power, so a polynomial through a few exact values gives all others."""
    frame, slopes = fit.design.frame, fit.estimable[fit.design.formula.intercept :]
    centred = logs - logs.mean()

    def exact(powers: Floats) -> Floats:
        def read(rows: slice, out: Floats) -> None:
            fill(frame, slopes, rows, out[:, : len(slopes)])
            out[:, len(slopes) :] = centred[rows, None] * special.exprel(centred[rows, None] * powers)

        width = len(slopes) + len(powers)
        columns, scale = reduce_rows(read, frame.n, width, frame.weights, fit.progress).coordinates(range(width), True)
        rotated, kept = echelon(columns / scale, len(slopes))
        sse = ((rotated * scale)[len(kept) :, len(slopes) :] ** 2).sum(axis=0)
        constant = fit.solution.problem.log_weights / 2 - logs.sum()
        return np.asarray(constant - frame.n / 2 * (np.log(2 * np.pi * np.maximum(sse, 1e-300) / frame.n) + 1))

    if abs(centred).max() > 100:
        raise Refusal("The response spans too many orders of magnitude for its powers to be worked out.")
    return Chebyshev.interpolate(exact, DEGREE, [-REACH, REACH])


ANALYSIS = Analysis("boxcox", BoxCoxOptions, run, ("Box-Cox",))
