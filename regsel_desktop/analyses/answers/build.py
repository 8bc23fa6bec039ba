"""Build a model of one column from all the others, and test the whole procedure on held-out rows."""

from dataclasses import replace
from typing import Annotated

import numpy as np
import pydantic

from regsel_desktop.analyses.answers._accuracy import Accuracy, fold_count, held_out_accuracy, is_validated
from regsel_desktop.analyses.answers._built import Built
from regsel_desktop.analyses.answers._chances import CHANCE_FIELDS, chance_cells
from regsel_desktop.analyses.answers._decisions import decisions_table
from regsel_desktop.analyses.answers._exposure import with_found_exposure
from regsel_desktop.analyses.answers._forecasting import SIMPLE_MISS
from regsel_desktop.analyses.answers._headline import Headline, explained_field
from regsel_desktop.analyses.answers._kind import built_on, with_exposure, with_kind
from regsel_desktop.analyses.answers._origin import BuildOrigin
from regsel_desktop.analyses.answers._structure import structured
from regsel_desktop.analyses.answers._target import target_of
from regsel_desktop.analyses.base import Analysis, TimeEstimate, Topic
from regsel_desktop.analyses.options import Pick
from regsel_desktop.analyses.shared.dependence import unheeded_dependence
from regsel_desktop.analyses.shared.kinds import kind_notices, likelihood_notices
from regsel_desktop.analyses.shared.new_rows import NewRowsOption, rows_to_predict
from regsel_desktop.analyses.shared.predictions import predicted
from regsel_desktop.analyses.shared.records import likelihood_sentences
from regsel_desktop.analyses.shared.vocabulary import vocabulary_of
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.messages import Notice, counted
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.fitting import fit_models
from regsel_desktop.progress import Progress
from regsel_desktop.results.formatting import duration
from regsel_desktop.results.record import Record
from regsel_desktop.results.result import Result, Section, Selection, View
from regsel_desktop.results.tables import Field, Row, Table
from regsel_desktop.units import Unit

VIEW = View("build", "How it was built")
MODEL_FIELDS = (
    Field("variables", "Variables", "count", "How many columns the model uses."),
    Field("mae", "Typical miss", "number", "The mean absolute error on held-out rows, with all of Build repeated."),
    Field("guess_mae", "Miss of the average", "number", "The same, when the average is guessed for every row."),
)
LIKELIHOOD_SECONDS = 1e-8  # what the refits of a search add, for each row and squared column
MODEL_HELP = "These figures come from rows that were held out while the whole of Build was done again."


class BuildOptions(BuildOrigin, frozen=True):
    column: Annotated[str, Pick("column")] = pydantic.Field(description="the response")
    keep: Annotated[tuple[str, ...], Pick("column")] = pydantic.Field(
        (), description="a column to consider although it would be set aside"
    )
    event: Annotated[str | None, Pick("term")] = pydantic.Field(
        None, description="a yes/no question on the column, to model in its place, such as \"I(type == 'bc')\""
    )
    exposure: Annotated[str | None, Pick("column")] = pydantic.Field(
        None, description="a column that a count is in proportion to"
    )
    new: NewRowsOption | None = pydantic.Field(None, description="a file with rows to predict")

    @property
    def origin(self) -> BuildOrigin:
        return BuildOrigin.model_validate(self.model_dump(include=set(BuildOrigin.model_fields)))


def estimate(data: Dataset, options: BuildOptions, progress: Progress) -> TimeEstimate:
    target = target_of(data, options.origin)
    n = len(target.rows)
    columns = min(sum(min(len(column.levels), 100) or 5 for column in data.columns.values()), 2000)
    each = 0.03 + n * columns * (2e-8 + 1e-10 * columns) + 1e-8 * columns**2 * min(n, columns)
    if not target.spec.is_gaussian:
        each += n * columns**2 * LIKELIHOOD_SECONDS
    seconds = 0.0 if is_validated(data, options.origin) else each * (fold_count(n) + 1)
    return TimeEstimate(f"Building the model and testing it takes {duration(seconds)}.", seconds)


def run(data: Dataset, options: BuildOptions, progress: Progress) -> Result:
    origin = options.origin
    for name in origin.keep:
        data.column(name)
    progress.report("Building the model")
    data = structured(data, with_exposure(origin), progress)
    origin = with_kind(data, origin, progress)
    origin = with_found_exposure(data, origin, progress)
    built = built_on(data, origin, progress)
    waiting = np.flatnonzero(data.available & data.columns[origin.column].missing)
    built = built.covering(data, data.take(waiting))
    new = options.new and options.new.prepared_now(progress)
    if new:
        built = built.covering(data, new.prepared(progress))
    formula = built.formula()
    (fit,) = fit_models(data, [formula], origin.spec, progress)
    accuracy = held_out_accuracy(fit, origin, progress)

    tables = [
        _model_table(built, fit, accuracy, data.columns[origin.column].unit),
        decisions_table(data, built, origin),
    ]
    notices = [*_verdict(built, fit, accuracy), *fit.design.frame.notices, *_kind_notices(fit, origin)]
    if dependence := unheeded_dependence(fit):
        notices.append(dependence.notice)
    if rows := rows_to_predict(fit, new, progress, "automatic" if new else "blank"):
        predictions = predicted(fit, rows, level=0.95)
        tables.append(predictions.table)
        notices += predictions.notices
    section = Section(VIEW, tuple(tables), text=str(formula))
    sentences = (*likelihood_sentences(fit, origin.family), *_sentences(built, origin, accuracy))
    record = Record(sentences, tuple(fit.design.frame.variables), {"model": str(formula)})
    selection = Selection(
        formula=str(formula),
        is_built=True,
        is_count=origin.family != options.family,
        candidates=built.candidates,
        groups=data.groups,
        time=data.time,
    )
    return Result(fit.n, (section,), tuple(notices), record=record, selection=selection)


def _model_table(built: Built, fit: Fit, accuracy: Accuracy, unit: Unit) -> Table:
    row: Row = {"formula": str(built.formula()), "variables": len(built.used)}
    if accuracy.is_of_chances:
        row |= chance_cells(accuracy)
        return Table("model", "The model", (MODEL_FIELDS[0], *CHANCE_FIELDS), [row], facts=True, help=MODEL_HELP)
    row |= {"mae": accuracy.mae, "mape": accuracy.mape, "guess_mae": accuracy.guess_mae, "r2": accuracy.r2}
    shown = tuple(replace(field, unit=unit) if field.key in ("mae", "guess_mae") else field for field in MODEL_FIELDS)
    if accuracy.forecasting:
        simple = replace(shown[2], label=SIMPLE_MISS, help=f"The same, by {accuracy.guess}.")
        return Table("model", "The model", (*shown[:2], simple), [row], facts=True, help=MODEL_HELP)
    return Table("model", "The model", (*shown, explained_field(fit)), [row], facts=True, help=MODEL_HELP)


def _verdict(built: Built, fit: Fit, accuracy: Accuracy) -> list[Notice]:
    if not built.predictors and not built.has_findings:
        message = f"No other column can be used to explain {built.column}, so the model is only its average."
        return [Notice("nothing-to-use", "warning", message)]
    if not built.has_findings:
        message = f"Nothing was found: no variable explains more of {built.column} than chance would."
        return [Notice("nothing-found", "warning", f"{message} The model is only its average.")]
    if not built.terms and all(term.kind == "own_lag" and term.periods <= 2 for term in built.time_terms):
        message = f"Nothing was found but that {built.column} follows its own past: no other variable adds to that."
        return [Notice("nothing-found", "warning", message)]
    if not Headline(fit, accuracy).has_findings or (accuracy.forecasting and accuracy.mae > accuracy.guess_mae):
        rival = f"clearly better than {accuracy.guess} does"
        message = f"On held-out rows the model does not predict {built.column} {rival}."
        return [Notice("no-better-than-average", "warning", message)]
    return []


def _kind_notices(fit: Fit, origin: BuildOrigin) -> list[Notice]:
    """Their buttons would change the model, which a decision's Undo does here."""
    return [replace(each, remedy=None) for each in (*kind_notices(fit, origin.family), *likelihood_notices(fit))]


def _sentences(built: Built, origin: BuildOrigin, accuracy: Accuracy) -> tuple[str, ...]:
    offered = counted(len(built.predictors), "variable")
    moves = ("curves", "lags") if built.is_series else ("curves", "interactions")
    tried = [move for move in moves if move not in origin.without]
    if "selection" in origin.without:
        sentence = f"The model was built from all {offered} that could be used"
    else:
        test = vocabulary_of(built.target.spec).comparison
        sentence = f"The model was built by stepwise {test}s among {offered}"
    if built.is_series:
        sentence += ", a trend, a season and the response's earlier values"
    if tried:
        sentence += f", with stricter tests for {' and '.join(tried)}"
    tested = f"Its accuracy was measured on held-out rows by {accuracy.how}"
    if accuracy.repeated == "build":
        tested += ", with the terms and their forms chosen anew on the training rows alone"
    return f"{sentence}.", f"{tested}."


ANALYSIS = Analysis(
    name="build",
    options=BuildOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("decisions", "How the model was built", ("decisions",)),),
    arguments=("column",),
    estimate=estimate,
    compiled=True,
    needs_least_squares=None,
    self_test={"column": "weight"},
)
