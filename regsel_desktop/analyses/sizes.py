"""The best models of each size."""

import numpy as np
import pydantic

from regsel_desktop.analyses import fields
from regsel_desktop.analyses.analysis import Analysis, Estimate
from regsel_desktop.analyses.candidates import Candidates, read_candidates
from regsel_desktop.analyses.searching import ExactOptions, model_columns, search_notices, search_size, showing_leaders
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.engine.search import Outcome, best_of_each_size
from regsel_desktop.messages import Notice, counted
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Axis, Figure, Line, Points, numbers
from regsel_desktop.results.result import Result, Section
from regsel_desktop.results.tables import Table, rows_of

SECTION = "Best of each size"


class SizesOptions(ExactOptions, frozen=True):
    top: int = pydantic.Field(1, ge=1, le=100, title="Of each size", description="how many models of each size")


def estimate(data: Dataset, options: SizesOptions, progress: Progress) -> Estimate:
    return search_size(read_candidates(data, options, progress), None)


def run(data: Dataset, options: SizesOptions, progress: Progress) -> Result:
    candidates = read_candidates(data, options, progress)
    show = showing_leaders(lambda leaders: _result(candidates, leaders), progress)
    outcome = best_of_each_size(
        candidates.problem, candidates.rules, options.top, progress, time_limit=options.time_limit, on_leaders=show
    )
    return _result(candidates, outcome)


def _result(candidates: Candidates, outcome: Outcome) -> Result:
    columns = model_columns(candidates, outcome)
    rows, sizes = rows_of(**columns), np.array(columns["size"])
    distinct, first = np.unique(sizes, return_index=True)
    figures, favourites = [], []
    for field, sign in ((fields.BIC, 1), (fields.ADJ_R2, -1), (fields.CP, 1)):
        values = columns[field.key]
        if np.isnan(values).all():
            continue
        best = int(np.nanargmin(sign * values))
        rows[best]["strong"] = rows[best].get("strong") or field is fields.BIC
        favourites.append(f"{field.label} favours {counted(int(sizes[best]), 'term')}")
        layers = (
            Line(numbers(distinct), numbers(values[first])),
            Points(numbers(sizes), numbers(values), names=[" + ".join(terms) for terms in columns["terms"]]),
            Points(
                [float(sizes[best])],
                [float(values[best])],
                colour=1,
                large=True,
                label="Lowest" if sign > 0 else "Highest",
            ),
        )
        x = Axis("Number of terms", whole=True)
        figures.append(Figure(field.key, f"{field.label} against size", x, Axis(field.label), layers))
    notices = search_notices(candidates, outcome, "bic")
    if np.isnan(candidates.full.solution.mse):
        notices.append(
            Notice("cp-undefined", "info", "Cp is undefined, because all candidates together fit perfectly.")
        )
    if not candidates.problem.intercept:
        notices.append(Notice("uncentred", "info", "R² is uncentred for a model whose columns span no constant."))
    shown = (fields.SIZE, fields.TERMS, fields.SSE, fields.R2, fields.ADJ_R2, fields.CP, fields.BIC)
    title = SECTION if outcome.proved else "Leaders of each size so far"
    table = Table("sizes", title, shown, rows, "; ".join(favourites) + "." * bool(favourites))
    return Result(candidates.problem.n, (Section(SECTION, (table,), tuple(figures)),), tuple(notices), outcome.proved)


ANALYSIS = Analysis("sizes", SizesOptions, run, (SECTION,), ("candidates",), estimate, True)
