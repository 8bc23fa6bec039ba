"""Predict new rows, those whose response is blank, or a holdout."""

from dataclasses import replace
from typing import Annotated, cast

import numpy as np
import pydantic

from regsel_desktop.actions import ChangeOptions
from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.options import ChosenModelOptions, NeedsTime
from regsel_desktop.analyses.shared.fitting import fit_model, fit_notices, seen_holdout_notice
from regsel_desktop.analyses.shared.forecasts import dated, in_time
from regsel_desktop.analyses.shared.new_rows import (
    OPEN_NEW_ROWS,
    NewRowsOption,
    RowsToPredict,
    WhichRows,
    has_blank_response,
    next_periods,
    rows_to_predict,
)
from regsel_desktop.analyses.shared.predictions import PREDICTION_KEYS, predicted
from regsel_desktop.analyses.shared.records import model_record
from regsel_desktop.analyses.shared.time_notices import AUTOCORRELATED
from regsel_desktop.arrays import Ints
from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.evaluator import Evaluator
from regsel_desktop.data.expressions.nodes import Name
from regsel_desktop.data.timeline import timeline_of
from regsel_desktop.design.formula import Formula
from regsel_desktop.design.grouping import NEW_GROUP
from regsel_desktop.messages import Refusal, Remedy, counted, was_or_were
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.forecast import Forecast
from regsel_desktop.models.responses import outcomes_in
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.mixed import plain_call, use_mixed_model
from regsel_desktop.rcode.models import solved
from regsel_desktop.rcode.spelling import Cells, number
from regsel_desktop.results.formatting import is_undefined
from regsel_desktop.results.long_table import LongTable
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import Row

VIEW = View("new-rows", "New rows")
MAX_PERIODS = 1000
USUAL_PERIODS = 6
AUTOMATIC = ChangeOptions({"rows": "automatic"})


class PredictOptions(ChosenModelOptions, frozen=True):
    new: NewRowsOption | None = pydantic.Field(None, description="a file with the rows to predict")
    rows: WhichRows = pydantic.Field(
        "automatic",
        title="Rows",
        description="automatic takes the new rows, or else those whose response is blank, or else the holdout; "
        "all ranks the rows of the data, and at-risk those that have not had a yes/no model's event",
    )
    periods: Annotated[int | None, NeedsTime()] = pydantic.Field(
        None,
        ge=1,
        le=MAX_PERIODS,
        examples=[USUAL_PERIODS],
        title="Next periods",
        description="forecast this many periods after the last known response; it needs Time",
    )
    most_rows: int | None = pydantic.Field(None, ge=1, description="list only this many rows")


def run(data: Dataset, options: PredictOptions, progress: Progress) -> Result:
    fit = fit_model(data, options, progress)
    rows = _rows(fit, options, progress)
    if rows is None:
        remedy = OPEN_NEW_ROWS if options.rows == "automatic" else Remedy("Predict other rows", AUTOMATIC)
        message = _why_no_rows(fit, options.rows)
        timeline = timeline_of(data)
        if options.rows == "automatic" and timeline and timeline.spacing and not len(timeline.repeats):
            ahead = counted(USUAL_PERIODS, timeline.period_name)
            message += f" Or forecast the next {ahead} (--periods {USUAL_PERIODS})."
            remedy = Remedy(f"Forecast the next {ahead}", ChangeOptions({"periods": USUAL_PERIODS}))
        elif options.rows == "automatic" and fit.spec.family == "binomial" and outcomes_in(fit.design):
            message += " Or list the rows that have not had the event, with the highest chance first (--rows at-risk)."
            remedy = Remedy("List the rows at risk", ChangeOptions({"rows": "at-risk"}))
        elif options.rows == "automatic" and fit.spec.family == "binomial":
            message += " Or list the data's own rows, with the highest chance first."
            remedy = Remedy("List all rows by their chance", ChangeOptions({"rows": "all"}))
        raise Refusal(message, remedy=remedy)
    shown = predicted(fit, rows, options.level, options.most_rows)
    notices = fit_notices(fit, options)
    record = model_record(fit.design)
    if shown.forecast and fit.spec.is_gaussian:
        record = model_record(fit.design, *_forecast_sentences(shown.forecast))
        notices = tuple(each for each in notices if each.code != AUTOCORRELATED)  # its ranges allow for that
    record = replace(record, is_forecast=shown.forecast is not None)
    count = len(rows.numbers)
    if rows.kind == "holdout":
        sentence = f"The {counted(count, 'held-out row')} {was_or_were(count)} predicted by a fit to the other rows."
        record = model_record(fit.design, sentence)
        # The usual notice says that no plot uses these rows.
        notices = tuple(replace(each, message=sentence) if each.code == "rows-held-out" else each for each in notices)
        if options.saw_holdout:
            notices += (seen_holdout_notice(),)
    elif rows.kind == "blank" and _loses_only_blanks(fit):
        notices = tuple(each for each in notices if each.code != "rows-left-out")  # they are the rows predicted
    return Result(fit.n, (Section(VIEW, (shown.table,), shown.figures),), (*shown.notices, *notices), record=record)


def _rows(fit: Fit, options: PredictOptions, progress: Progress) -> RowsToPredict | None:
    if options.periods and options.rows == "automatic":
        return next_periods(fit, options.periods)
    return rows_to_predict(fit, options.new, progress, options.rows)


def _forecast_sentences(forecast: Forecast) -> list[str]:
    sentences = []
    if forecast.has_feedback:
        sentences.append(
            "Forecasts were made in time order, each from those before it. Their intervals carry the noise of the "
            "earlier periods and the uncertainty of the coefficients, by the delta method."
        )
    if forecast.correlation:
        sentences.append(
            "The forecast intervals allow for first-order autoregressive errors, with a correlation of "
            f"{forecast.correlation:.2f}."
        )
    return sentences


def _loses_only_blanks(fit: Fit) -> bool:
    blank = has_blank_response(fit.design.frame.data, fit.design.formula.response)
    frame = fit.design.frame
    gaps = (lost for name, lost in frame.gaps.items() if name not in frame.data.lag_columns)  # a series must begin
    return not any((lost & ~blank).any() for lost in gaps)


def _why_no_rows(fit: Fit, which: WhichRows) -> str:
    holdout = fit.design.frame.data.holdout
    if which == "at-risk":
        return "Rows are at risk only where the response is a yes or a no in each row."
    if which != "holdout" and has_blank_response(fit.design.frame.data, fit.design.formula.response).any():
        return "There is nothing to predict: all rows whose response is blank are filtered out or excluded."
    if which == "blank":
        return "There is nothing to predict: no row has a blank response."
    if holdout and holdout.is_sealed:
        return "There is nothing to predict: all held-out rows are filtered out or excluded."
    if holdout:
        return (
            "There are no new rows yet. The held-out rows are new no longer, since the final model is fitted to them."
        )
    if which == "holdout":
        return "There is nothing to predict: no rows are held out."
    return (
        "There are no new rows yet. Take them from another sheet or file that has the model's columns, or add them to "
        "the data with the response left blank."
    )


def check_in_r(checks: Checks, options: PredictOptions, result: Result) -> None:
    table = result.tables["predictions"]
    rows = [row for row in table.rows if not is_undefined(row["fit"])]
    if not rows:
        raise Refusal("No row has a prediction.")
    has_guesses = any(notice.code == "guessed-level" for notice in result.notices)
    if has_guesses and (ranged := [row for row in rows if not is_undefined(row["ci_low"])]):
        rows = ranged
        checks.unchecked.append("the rows with a new level")
    elif has_guesses:
        raise Refusal("Every row has a level that is new to the model.")
    rows.sort(key=lambda row: cast(int, row["new_row"]))  # as R has them, and not by series or by rank
    formula = use_mixed_model(checks, result, options.weights)
    fit = solved(checks, formula)
    wanted = _rows(fit, options, checks.progress)
    assert wanted
    found = in_time(fit, wanted, options.level)
    keys = " ".join(PREDICTION_KEYS)
    if found:
        wanted = dated(wanted, found)
        if found.forecast.is_summed:
            raise Refusal("The forecasts add up predicted changes, which the script does not do.")
        if found.forecast.has_feedback or found.forecast.correlation:
            keys = "fit"
            checks.unchecked.append("the forecasts' ranges, and the earlier forecasts that stand in for lags")
    places = np.searchsorted(wanted.numbers, np.array([row["new_row"] for row in rows], dtype=np.int64))
    checks.new = _cells_for_r(checks, formula, wanted.data, places, rows)
    arguments = f'm, new, "{options.se}", {number(options.level)}'
    if fit.design.groups:
        codes = fit.design.groups.codes_in(checks.frame.data, wanted.data)
        first_rows = np.unique(fit.design.groups.codes, return_index=True)[1] + 1
        checks.new.need(".group_row", Column(np.where(codes == NEW_GROUP, 0.0, first_rows[codes])), places)
        checks.check(
            "predictions", f"mixed_predictions(m, {plain_call(checks, formula)}, new)", rows, "fit", roughly=True
        )
        checks.unchecked.append("the ranges, which lme4 does not give")
    elif checks.spec.is_least_squares:
        checks.check("predictions", f"predictions({arguments})", rows, keys)
    else:
        checks.check("predictions", f"glm_predictions({arguments})", rows, "fit ci_low ci_high")
    if checks.spec.family in ("poisson", "negbin"):
        checks.unchecked.append("the ranges for one case")
    checks.unchecked.append("the cautions")
    if isinstance(table, LongTable):
        checks.unchecked.append(f"all but the first {len(table.rows):,} rows")


def _cells_for_r(checks: Checks, formula: Formula, new: Dataset, places: Ints, rows: list[Row]) -> Cells:
    """What R needs of the new rows that have a prediction."""
    cells = Cells(new.row_count)
    evaluator = Evaluator(new, dict(checks.frame.memory))
    inputs = {name for node in formula.variables[1:] for name in node.inputs()}
    for node, alias in checks.speller.aliases.items():
        is_input = node.name in inputs if isinstance(node, Name) else node != formula.response
        if is_input and node in checks.speller.read:
            cells.need(alias, evaluator.variable(node), places)
    weights = np.ones(new.row_count)
    weights[places] = [row.get("weight", 1.0) for row in rows]
    cells.need(".weight", Column(weights), places)
    return cells


ANALYSIS = Analysis(
    name="predict",
    options=PredictOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("predictions", "Predictions", ("predictions",), view=VIEW),),
    check_in_r=check_in_r,
    needs_least_squares=None,
)
