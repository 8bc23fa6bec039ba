"""Checks of the held-out errors of fixed models."""

import numpy as np

from regsel_desktop.analyses.validation._folds import Split, folds_of
from regsel_desktop.analyses.validation._holdout import divide, holdout_split
from regsel_desktop.analyses.validation.cross_validation import ValidateOptions
from regsel_desktop.data.dataset import Column
from regsel_desktop.data.expressions.parser import parse_expression
from regsel_desktop.design.frame import build_frame
from regsel_desktop.messages import Refusal
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.results.result import Result


def validate(checks: Checks, options: ValidateOptions, result: Result) -> None:
    models = checks.use_record(result.record, options.weights)
    del models["candidates"]
    split = _use_split(checks, options, result)
    for repeat, labels in enumerate(split.folds.labels):
        folds = np.full(checks.data.row_count, np.nan)
        folds[split.frame.rows] = labels + 1
        checks.speller.cells.need(f".fold{repeat + 1}", Column(folds), split.frame.rows)

    has_holdout = bool((split.folds.labels < 0).any())
    if has_holdout:
        checks.say("with_holdout <- d", "d <- droplevels(d[d$.fold1 == 0, ])")
    checks.list_models(models.values())
    checks.check("PRESS", "list(press = sapply(models[-1], press))", result.tables["press"].rows[:-1], "press")
    checks.unchecked.append("the procedures that select or penalise inside each fold, and all standard errors")
    if any(notice.code in ("unseen-level", "folds-lose-rank") for notice in result.notices):
        checks.unchecked.append("the held-out errors, since some folds lack a level or a column")
        return

    rows = [row for row in result.tables["error"].rows if row["procedure"] in models]
    # A model that has no result was left with no residual degrees of freedom, and a notice says so.
    failed = [notice.message for notice in result.notices if notice.code == "procedure-failed"]
    rows = [row for row in rows if not any(text.startswith(f"{row['label']} has no result") for text in failed)]
    if len(rows) < len(models):
        checks.unchecked.append("the held-out errors of models that are too large for the training rows")
    if has_holdout:
        checks.say("d <- with_holdout")
    if has_holdout or len(rows) < len(models):
        checks.list_models(models[str(row["procedure"])] for row in rows)
    held_out = f'list(rmse = sapply(models, held_out, d[paste0(".fold", 1:{len(split.folds.labels)})]))'
    checks.check("held-out error", held_out, rows, "rmse")


def _use_split(checks: Checks, options: ValidateOptions, result: Result) -> Split:
    """The analysis's own split. With a holdout, the section takes the test rows as well as the training rows."""
    division = divide(checks.data, options, always=True)
    if division.data.sealed is None:
        return folds_of(checks.frame, options)
    variables = [parse_expression(text) for text in result.record.variables]
    training = build_frame(division.data, [], options.weights, variables)
    if training.memory and division.data is not checks.data:
        raise Refusal("Its terms learn constants from the training rows, and the script's data have those of all rows.")
    split = holdout_split(division, training)
    checks.frame = split.frame
    checks.speller.use(split.frame)
    return split
