"""The coefficients before and after rows are excluded."""

from dataclasses import replace

import numpy as np
import pydantic

from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.options import InferenceOptions, Level
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.coefficients import estimate_columns
from regsel_desktop.analyses.shared.fitting import leverage_notices, own_notices, selection_notices
from regsel_desktop.analyses.shared.records import model_record
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.steps import Exclude
from regsel_desktop.design.formula import read_formula
from regsel_desktop.design.frame import build_frame
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.messages import Refusal, counted
from regsel_desktop.models.fitting import fit_on
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Axis, Figure, Rule, bars
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import Field, Table, rows_of

VIEW = View("exclusions", "Exclusions")
FIELDS = (
    fields.COEFFICIENT,
    Field("before", "Before", "number", "The estimate with the rows."),
    Field("after", "After", "number", "The estimate without them."),
    Field("shift", "Shift in SEs", "score", "The change, in standard errors of the estimate before."),
    Field("p_before", "p before", "p", "With the rows."),
    Field("p_after", "p after", "p", "Without them."),
)


class ExclusionOptions(InferenceOptions, frozen=True):
    level: Level = pydantic.Field(0.95, description="no effect here: there are no intervals")
    without: tuple[pydantic.PositiveInt, ...] = pydantic.Field((), description="a row to try the model without")


def run(data: Dataset, options: ExclusionOptions, progress: Progress) -> Result:
    """With no rows given, this shows what the rows that are already excluded would change."""
    if options.without:
        tables = data, Exclude(rows=options.without, reason="").apply(data)
    elif data.excluded is not None:
        tables = replace(data, excluded=None), data
    else:
        raise Refusal(
            "No rows are excluded. Pick points in a plot, then choose Exclude from the selection's menu below."
        )
    # A coefficient must mean the same in both fits, so they share their constants, and baselines that survive.
    formula = read_formula(options.formula, data)
    whole = build_frame(tables[0], [formula], options.weights)
    rest = build_frame(tables[1], [formula], options.weights, memory=whole.memory)
    levels = {name: np.append(left, np.setdiff1d(whole.levels[name], left)) for name, left in rest.levels.items()}
    frames = replace(whole, levels=levels), rest
    fits = [fit_on(frame, formula, options.spec, progress) for frame in frames]
    before, after = (estimate_columns(fit.coefficients(), options.level) for fit in fits)
    names, later = ([regressor.name for regressor in fit.design.coefficients] for fit in fits)
    place = {name: at for at, name in enumerate(later)}
    estimate, p = (np.append(after[key], np.nan)[[place.get(name, -1) for name in names]] for key in ("estimate", "p"))
    shift = ratio(estimate - before["estimate"], before["std_error"])
    rows = rows_of(
        term=names,
        before=before["estimate"],
        after=estimate,
        shift=shift,
        p_before=before["p"],
        p_after=p,
        strong=abs(shift) > 1,
    )
    excluded = counted(whole.n - rest.n, "row")
    title = f"Without {excluded} of the model"
    layers = (bars(shift), Rule("x", 0.0, colour="muted"))
    figure = Figure("shifts", "What moves", Axis("Shift in standard errors"), Axis("", names), layers)
    section = Section(VIEW, (Table("exclusion", title, FIELDS, rows),), (figure,))
    notices = (
        *rest.notices,
        *own_notices(fits[1]),
        *leverage_notices(fits[0]),
        *selection_notices(options.searched_rows, rest.n),
    )
    record = model_record(fits[1].design, f"The coefficients were compared with and without {excluded}.")
    return Result(rest.n, (section,), tuple(dict.fromkeys(notices)), record=record)


ANALYSIS = Analysis(
    name="exclusion",
    options=ExclusionOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("exclusion", "What the excluded rows change", ("exclusion",)),),
    self_test={"without": [1]},
)
