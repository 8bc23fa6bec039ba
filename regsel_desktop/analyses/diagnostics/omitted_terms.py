"""The residuals against what the model has and what it lacks, ranked by what adding it would gain."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import pydantic

from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.diagnostics._additions import MAX_LEVELS, MAX_PRODUCTS, Addition, additions_to, refit_limit
from regsel_desktop.analyses.diagnostics._residual_plots import (
    BINNED_RESIDUAL,
    QUANTILE_RESIDUAL,
    binned_layers,
    bins_along,
)
from regsel_desktop.analyses.options import ModelOptions, Pick
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.coefficients import cells_of_test, residual_unit
from regsel_desktop.analyses.shared.fitting import fit_notices, fit_with_noise
from regsel_desktop.analyses.shared.groups import groups_in_residuals
from regsel_desktop.analyses.shared.plots import MAX_POINTS, jittered, level_means, scatter, smoother
from regsel_desktop.analyses.shared.time_notices import AUTOCORRELATED
from regsel_desktop.analyses.shared.vocabulary import vocabulary_of
from regsel_desktop.arrays import Floats
from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.memo import MemoTopic
from regsel_desktop.design.formula import Term
from regsel_desktop.design.frame import Frame, parts_of
from regsel_desktop.design.hierarchy import line_of
from regsel_desktop.messages import Notice, Refusal, counted
from regsel_desktop.models.autocorrelation import is_autocorrelated
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.generalized import GeneralizedFit
from regsel_desktop.models.goodness import quantile_residuals
from regsel_desktop.models.inference import holm_adjusted
from regsel_desktop.models.influence import residuals_against
from regsel_desktop.models.score_tests import Gain
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import PALETTE, Axis, Figure, Layer, Rule
from regsel_desktop.results.result import Result, Section, Selection, View
from regsel_desktop.results.tables import Field, Row, Table

MAX_BINS = 20
VIEW = View("additions", "Left-out terms")
FIELDS = (
    Field("term", "Term to add", "text", "Pick one to see the residuals against it; Use adds it to the model."),
    Field("kind", "What it is", "text", "A variable left out, the square of one in the model, or a product of two."),
    fields.DF,
    Field("p_adjusted", "Adjusted p", "p", "Holm's p-value, which allows for the number of terms tried."),
    fields.PARTIAL_R2,
    Field("change", "ΔAIC", "score", "What adding it would do to AIC, on the same rows. Below zero is a gain."),
    Field("lost", "Rows lost", "count", "The rows of the model in which it has no value."),
)
ADDITIONS_HELP = (
    "Each row is a term that the model lacks, with the most useful first. A small adjusted p and a ΔAIC well below "
    "zero suggest adding it. Pick a row to see the model's misses against that term: a slope or a bend there is what "
    "it would catch."
)


class AdditionsOptions(ModelOptions, frozen=True):
    shown: Annotated[str | None, Pick("term")] = pydantic.Field(
        None, description="the term to draw the residuals against"
    )


@dataclass(frozen=True)
class Ranking:
    """All that stays the same whichever term is drawn."""

    additions: list[Addition]
    rows: list[Row]
    skipped: int


_RANKINGS = MemoTopic[tuple[str, ModelSpec], Ranking]()


def run(data: Dataset, options: AdditionsOptions, progress: Progress) -> Result:
    fit = fit_with_noise(data, options, progress)
    ranking = data.remember(_RANKINGS, (options.formula, fit.spec), lambda: _ranking(fit))
    if not ranking.additions:
        raise Refusal("The data has no other variable, and the model none to square or to cross.")
    shown = next((each for each in ranking.additions if each.term.text == options.shown), ranking.additions[0])
    table = _table(fit, ranking.rows)
    section = Section(VIEW, (table,), (_figure(fit, shown.drawn),))
    notices = list(fit_notices(fit, options))
    if is_autocorrelated(fit) and (fit.spec.is_mixed or not groups_in_residuals(fit)):  # else the tests are clustered
        message = (
            "The residuals are autocorrelated, and these p-values take no account of that. A term that merely drifts "
            "with the response can come out on top."
        )
        notices.append(Notice(AUTOCORRELATED, "warning", message))
    if ranking.skipped:
        most = f"{refit_limit(fit)} terms" if groups_in_residuals(fit) else f"{MAX_PRODUCTS:,} products"
        limits = f"{MAX_LEVELS} columns and {most}"
        message = f"Not tried: {counted(ranking.skipped, 'term')} beyond the limits of {limits}."
        notices.append(Notice("not-tried", "info", message))
    return Result(fit.n, (section,), tuple(notices), selection=Selection())


def _table(fit: Fit, rows: list[Row]) -> Table:
    note = "Among many terms some gain by chance, so each p-value is adjusted for the number tried."
    title = "Largest gain first"
    shown = [vocabulary_of(fit.spec).partial_r2 if each == fields.PARTIAL_R2 else each for each in FIELDS]
    if not any(row.get("lost") for row in rows):
        shown = [each for each in shown if each.key != "lost"]
    if groups := groups_in_residuals(fit):
        title = "Smallest p first"
        if fit.spec.is_mixed:
            note += " Each was tried beside the random intercept."
            shown = [each for each in shown if each.key != "partial_r2"]
        else:  # AIC takes the rows as independent
            note += f" The errors are clustered by {groups.grouping.name}."
            shown = [each for each in shown if each.key != "change"]
    elif not fit.spec.is_least_squares:
        note += " The gains are from score tests, so ΔAIC is approximate."
    return Table("additions", title, tuple(shown), rows, note, picks="shown", help=ADDITIONS_HELP)


def _ranking(fit: Fit) -> Ranking:
    additions = additions_to(fit)
    formula = fit.design.formula
    written = str(formula).removesuffix(" + 1")
    rows: list[Row] = []
    for addition in additions.ranked:
        term = addition.term
        row: Row = {"term": str(term), "kind": addition.kind, "option_value": term.text}
        row["formula"] = written if term in formula.terms else f"{written} + {term.text}"
        rows.append(row | _cells_of_gain(addition.gain, fit.n))
    tested = [row for row in rows if "p" in row]
    adjusted = holm_adjusted(np.array([row["p"] for row in tested], dtype=np.float64))
    for row, p in zip(tested, adjusted.tolist(), strict=True):
        row["p_adjusted"] = p
    return Ranking(additions.ranked, rows, additions.skipped)


def _cells_of_gain(gain: Gain | None, n: int) -> Row:
    if gain is None:
        return {"blank": "no gain to test"}
    lost = n - gain.n
    return {**cells_of_test(gain.test), "partial_r2": gain.test.share, "change": gain.aic_change, "lost": lost or None}


@dataclass(frozen=True)
class Layout:
    """How a term is drawn: one column along the axis, and perhaps a factor as colours."""

    label: str
    x: Column
    groups: Column | None = None


def _layout(frame: Frame, term: Term) -> Layout:
    """A number goes on the axis before a factor, and the factor with fewer levels gives the colours."""
    evaluator = frame.evaluator()
    drawn = {str(node): line_of(node) or node for node in term.variables}  # a curve goes against its own variable
    columns = {name: parts_of(evaluator.variable(node))[0].take(frame.rows) for name, node in drawn.items()}
    names = sorted(columns, key=lambda name: (columns[name].is_factor, -len(columns[name].levels)))
    first = columns[names[0]]
    if len(names) == 1:
        return Layout(names[0], first)
    second = columns[names[1]]
    if second.is_factor:
        return Layout(names[0], first, groups=second)
    product = (first.values - first.values.mean()) * (second.values - second.values.mean())
    return Layout(f"{term}, both centred", Column(product))


def _figure(fit: Fit, term: Term) -> Figure:
    layout = _layout(fit.design.frame, term)
    if not isinstance(fit, GeneralizedFit):
        y = Axis("Residual", unit=residual_unit(fit))
        layers = _cloud(fit, layout, residuals_against(fit, layout.x.values) * fit.root_weights)
    elif fit.family.is_binomial and layout.groups is None:
        y = BINNED_RESIDUAL
        layers = _binned(fit, layout.x)
    else:
        y = Axis(QUANTILE_RESIDUAL)
        layers = _cloud(fit, layout, quantile_residuals(fit))
    x = Axis(layout.label, list(layout.x.levels) if layout.x.is_factor else None)
    return Figure("residuals", f"Residuals against {term}", x, y, layers)


def _binned(fit: GeneralizedFit, x: Column) -> tuple[Layer, ...]:
    """A variable that the model lacks may have blanks, which go into a last bin that is not drawn."""
    if x.is_factor:
        bins = np.where(x.missing, len(x.levels), x.codes)
        positions = np.append(np.arange(len(x.levels)), np.nan)[: bins.max() + 1]
        return binned_layers(fit, bins, positions, are_levels=True)
    return binned_layers(fit, *bins_along(fit, x.values, MAX_BINS))


def _cloud(fit: Fit, layout: Layout, residuals: Floats) -> tuple[Layer, ...]:
    rows = fit.design.frame.rows
    x = layout.x
    positions = jittered(x.values) if x.is_factor else x.values
    trend = level_means if x.is_factor else smoother
    layers: list[Layer] = [Rule("y", 0.0, colour="muted")]
    if layout.groups is None or len(layout.groups.levels) > len(PALETTE):
        layers += [scatter(positions, residuals, rows), trend(x.values, residuals)]
    else:
        points_each = MAX_POINTS // len(layout.groups.levels)
        for code, level in enumerate(layout.groups.levels):
            own = layout.groups.values == code
            layers.append(scatter(positions[own], residuals[own], rows[own], code, level, points_each))
            layers.append(replace(trend(x.values[own], residuals[own]), colour=code))
    return tuple(layers)


ANALYSIS = Analysis(
    name="additions",
    options=AdditionsOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("additions", "Left-out terms", ("additions",), optional=True),),
    needs_least_squares=None,
)
