"""The fitted equation for each combination of the factors' levels."""

import itertools
import math

import numpy as np

from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.options import ModelOptions
from regsel_desktop.analyses.shared.coefficients import equation
from regsel_desktop.analyses.shared.fitting import fit_model, fit_notices
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.coding import RegressorPart
from regsel_desktop.design.frame import parts_of
from regsel_desktop.messages import Notice
from regsel_desktop.models.rounding import equation_digits
from regsel_desktop.progress import Progress
from regsel_desktop.results.formatting import linear_sum
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import Field, Row, Table

VIEW = View("equations", "Equations")
MOST_COMBINATIONS = 1000


def run(data: Dataset, options: ModelOptions, progress: Progress) -> Result:
    fit = fit_model(data, options, progress)
    frame, formula, coefficients = fit.design.frame, fit.design.formula, fit.design.coefficients
    factors = list(dict.fromkeys(name for term in formula.terms for name in term.names if name in frame.levels))
    if math.prod(len(frame.levels[name]) for name in factors) > MOST_COMBINATIONS:
        message = (
            f"The factors have over {MOST_COMBINATIONS:,} combinations of levels, so here is the one equation for all."
        )
        section = Section(VIEW, text=equation(fit))
        return Result(frame.n, (section,), (Notice("one-equation", "info", message), *fit_notices(fit, options)))

    def label(part: RegressorPart) -> str:
        return part.variable + str(part.index + 1) * (len(parts_of(frame.variables[part.variable])) > 1)

    # What is left of each column once the levels are fixed: the constant, or a product of numbers.
    slope_of = [":".join(label(part) for part in regressor.parts if part.use == "value") for regressor in coefficients]
    slopes = list(dict.fromkeys(sorted(slope_of, key=bool)))
    gather = np.array([[slope == each for each in slope_of] for slope in slopes], dtype=np.float64).reshape(
        len(slopes), len(slope_of)
    )
    offsets = "".join(f" + {offset}" for offset in formula.offsets)
    digits = equation_digits(fit)
    rows: list[Row] = []
    for codes in itertools.product(*(frame.levels[name].tolist() for name in factors)):
        progress.check()
        level = dict(zip(factors, codes, strict=True))
        active = gather * [
            all(level[p.variable] == p.index for p in each.parts if p.use == "level") for each in coefficients
        ]
        values = np.where(fit.can_estimate(active), active[:, fit.estimable_index] @ fit.estimates, np.nan).tolist()
        text = (
            f"{formula.response} = {linear_sum(zip(values, slopes, strict=True), digits=digits)}{offsets}"
            if np.isfinite(values).all()
            else "not estimable"
        )
        rows.append(
            {f"level:{name}": frame.column(name).levels[code] for name, code in level.items()} | {"equation": text}
        )
        rows[-1] |= {f"b:{slope or '(Intercept)'}": value for slope, value in zip(slopes, values, strict=True)}
    shown = (
        *(Field(f"level:{name}", name, "text", "A level of this factor.") for name in factors),
        *(
            Field(f"b:{name}", name, "number", "The coefficient at these levels.")
            for name in (slope or "(Intercept)" for slope in slopes)
        ),
        Field("equation", "Equation", "text", "The fitted equation at these levels."),
    )
    return Result(
        frame.n,
        (Section(VIEW, (Table("equations", "The equation at each level", shown, rows),)),),
        fit_notices(fit, options),
    )


ANALYSIS = Analysis(
    name="equations",
    options=ModelOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("equations", "Equation at each level", ("equations",), optional=True),),
)
