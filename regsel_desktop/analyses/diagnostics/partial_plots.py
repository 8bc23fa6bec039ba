"""Added-variable and partial-residual plots of one coefficient."""

from dataclasses import replace

import numpy as np
import pydantic

from regsel_desktop.actions import ChangeOptions
from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.options import ModelOptions
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.fitting import fit_notices, fit_with_noise
from regsel_desktop.analyses.shared.plots import scatter, smoother
from regsel_desktop.analyses.shared.remedies import ADD_ALL
from regsel_desktop.arrays import Floats
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.matrix import matrix
from regsel_desktop.messages import Refusal, Remedy, listed
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Axis, Figure, Line, numbers
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import Table, rows_of

VIEW = View("partial", "Each term")


class PartialOptions(ModelOptions, frozen=True):
    coefficient: str | None = pydantic.Field(None, description="the coefficient to draw")


def run(data: Dataset, options: PartialOptions, progress: Progress) -> Result:
    fit = fit_with_noise(data, options, progress)
    frame, first = fit.design.frame, int(fit.design.formula.intercept)
    names = [regressor.name for regressor in fit.estimable]
    if len(names) == first:
        raise Refusal("The model has no terms to draw.", remedy=ADD_ALL)
    if options.coefficient is not None and options.coefficient not in names[first:]:
        message = f"The model has no slope named {options.coefficient} to draw. It has {listed(names[first:])}."
        raise Refusal(message, remedy=Remedy(f"Draw {names[first]}", ChangeOptions({"coefficient": None})))
    place = first if options.coefficient is None else names.index(options.coefficient)
    name, slope, direction = names[place], fit.estimates[place], fit.solution.inverse_factor[place]
    # What the other columns leave of this one is the direction in which its estimate is measured.
    unique = np.concatenate([fit.rotate(block) @ direction for _, block in fit.blocks()]) / (direction @ direction)
    values = matrix(frame, [fit.estimable[place]])[:, 0]

    def line(x: Floats, centre: float) -> Line:
        ends = np.array([x.min(), x.max()])
        return Line(numbers(ends), numbers(slope * (ends - centre)), dashed=True, colour="ink", label="Model")

    partial = fit.residuals + slope * (values - values.mean())
    added = (scatter(unique, fit.residuals + slope * unique, frame.rows), line(unique, 0))
    component = (
        scatter(values, partial, frame.rows),
        line(values, values.mean()),
        replace(smoother(values, partial), label="Smoother"),
    )
    figures = (
        Figure(
            "added", "Added variable", Axis(f"{name} | others"), Axis(f"{fit.design.formula.response} | others"), added
        ),
        Figure("partial", "Partial residuals", Axis(name), Axis("Component + residual"), component),
    )
    rows = rows_of(
        term=names[first:],
        estimate=fit.estimates[first:],
        option_value=names[first:],
    )
    note = "The first plot shows which rows make the slope; the second, whether it should bend."
    table = Table(
        "coefficients", "Pick a coefficient", (fields.COEFFICIENT, fields.ESTIMATE), rows, note, picks="coefficient"
    )
    return Result(frame.n, (Section(VIEW, (table,), figures, tiled=True),), fit_notices(fit, options))


ANALYSIS = Analysis(
    name="partial",
    options=PartialOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("partial", "Added-variable plots", view=VIEW, optional=True),),
)
