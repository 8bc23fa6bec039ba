"""The cross-validated error of a search's model of each size."""

import numpy as np

from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.searches import OPTIMISTIC, use_model
from regsel_desktop.analyses.validation._measure import error_band, measure_of
from regsel_desktop.engine.resampling.scores import Scores
from regsel_desktop.engine.resampling.selector import Selector
from regsel_desktop.messages import Notice, counted
from regsel_desktop.models.candidates import Candidates
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Axis, Figure, Layer, Line, Points, numbers
from regsel_desktop.results.result import Section, View
from regsel_desktop.results.tables import Field, Table, rows_of

VIEW = View("sizes", "By size")
PICK = Field("pick", "Pick", "text", "Two ways to choose a size.")
HELP = (
    "The error on unseen rows falls as useful terms are added, and then levels off or rises. Best has the lowest "
    "error. Simplest within 1 SE is the smallest model that is not clearly worse, and is usually the one to take."
)


def sizes_section(
    scores: Scores, candidates: Candidates, selector: Selector, how: str, progress: Progress
) -> tuple[Section, Notice]:
    """The view, and the notice that offers the simplest model."""
    models = {size: model.terms for size, model in selector.by_size(candidates.scorer, progress).items()}
    sizes = np.array(sorted(size for size in models if np.isfinite(scores.mean_loss[size])))
    scores = scores.take(sizes)
    picks = {"Best": scores.best, "Simplest within 1 SE": scores.simplest}
    marks = [", ".join(name for name, picked in picks.items() if picked == place) for place in range(len(sizes))]
    measure = measure_of(candidates)
    rows = rows_of(
        size=sizes,
        **measure.columns(scores),
        pick=marks,
        terms=[candidates.names_in(models[size]) for size in sizes],
        formula=[candidates.formula_of(models[size]) for size in sizes],
        strong=map(bool, marks),
    )
    note = (
        f"By {how}. Each fold finds its own model of each size; the terms shown are those found on all folds together."
    )
    shown = (fields.SIZE, *measure.fields, PICK, fields.TERMS)
    table = Table("sizes", "Error at each size", shown, rows, note, help=HELP)

    best = int(sizes[scores.best])
    simplest = int(sizes[scores.simplest])
    message = f"The error is lowest with {counted(best, 'term')}, and within one standard error with {simplest}."
    offer = "Use the simplest"
    if simplest == best:
        message = (
            f"The error is lowest with {counted(best, 'term')}, and no smaller model is within one standard error."
        )
        offer = "Use this model"
    notice = Notice(OPTIMISTIC.code, "info", message, use_model(candidates, models[simplest], offer))
    return Section(VIEW, (table,), (_figure(numbers(sizes), scores, picks, measure.axis),)), notice


def _figure(sizes: list[float], scores: Scores, picks: dict[str, int], y: Axis) -> Figure:
    errors = numbers(scores.error)
    layers: list[Layer] = [error_band(sizes, scores), Line(sizes, errors)]
    for colour, (name, place) in enumerate(picks.items(), 1):
        layers.append(Points([sizes[place]], [errors[place]], colour=colour, label=name, large=True))
    x = Axis("Number of terms", whole=True)
    return Figure("sizes", "Error against size", x, y, tuple(layers))
