"""The cross-validated error of a search's model of each size."""

import numpy as np

from regsel_desktop.actions import UseModel
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.searches import OPTIMISTIC
from regsel_desktop.analyses.validation._repeated import ERROR, RMSE
from regsel_desktop.engine.resampling.scores import Scores
from regsel_desktop.engine.resampling.selector import Selector
from regsel_desktop.messages import Notice, Remedy, counted
from regsel_desktop.models.candidates import Candidates
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Axis, Band, Figure, Layer, Line, Points, numbers
from regsel_desktop.results.result import Section, View
from regsel_desktop.results.tables import Field, Table, rows_of

VIEW = View("sizes", "By size")


def sizes_section(
    scores: Scores, candidates: Candidates, selector: Selector, how: str, progress: Progress
) -> tuple[Section, Notice]:
    """The view, and the notice that offers the simplest model."""
    models = selector.by_size(candidates.problem, progress)
    sizes = np.array(sorted(size for size in models if np.isfinite(scores.rmse[size])))
    scores = Scores(scores.rmse[sizes], scores.standard_error[sizes], scores.rows)
    formulas = [candidates.formula_of(models[size]) for size in sizes]
    picks = {"Best": scores.best, "Simplest within 1 SE": scores.simplest}
    marks = [", ".join(name for name, place in picks.items() if place == at) for at in range(len(sizes))]
    terms = [candidates.names_of(models[size]) for size in sizes]
    rows = rows_of(
        size=sizes,
        rmse=scores.rmse,
        rmse_se=scores.standard_error,
        pick=marks,
        terms=terms,
        formula=formulas,
        strong=map(bool, marks),
    )
    shown = (fields.SIZE, RMSE, ERROR, Field("pick", "Pick", "text", "Two ways to choose a size."), fields.TERMS)
    table = Table(
        "sizes",
        "Error at each size",
        shown,
        rows,
        f"By {how}. Each fold finds its own model of each size; the terms shown are those found on all folds together.",
    )
    x = numbers(sizes)
    layers: tuple[Layer, ...] = (
        Band(
            x,
            numbers(scores.rmse - scores.standard_error),
            numbers(scores.rmse + scores.standard_error),
            label="± 1 SE",
        ),
        Line(x, numbers(scores.rmse)),
        *(
            Points([x[at]], [float(scores.rmse[at])], colour=colour, label=name, large=True)
            for colour, (name, at) in enumerate(picks.items(), 1)
        ),
    )
    figure = Figure("sizes", "Error against size", Axis("Number of terms", whole=True), Axis("Held-out RMSE"), layers)
    message = (
        f"The error is lowest with {counted(int(sizes[scores.best]), 'term')}, and within one standard error with "
        f"{sizes[scores.simplest]}."
    )
    notice = Notice(OPTIMISTIC.code, "info", message, Remedy("Use the simplest", UseModel(formulas[scores.simplest])))
    return Section(VIEW, (table,), (figure,)), notice
