"""Checks of the held-out errors of fixed models."""

from dataclasses import replace

import numpy as np

from regsel_desktop.analyses.analysis import model_names
from regsel_desktop.analyses.candidates import without_splitting
from regsel_desktop.analyses.splitting import folds_of
from regsel_desktop.analyses.validate import ValidateOptions
from regsel_desktop.data.dataset import Column
from regsel_desktop.data.expressions.nodes import Name
from regsel_desktop.design.formula import read_formula
from regsel_desktop.export.r.checks import Checks
from regsel_desktop.results.result import Result


def validate(checks: Checks, options: ValidateOptions, result: Result) -> None:
    errors, scope = result.tables["error"].rows, read_formula(options.candidates, checks.data)
    names = model_names(options.names, len(options.formulas))
    texts = dict(zip(names, options.formulas, strict=False))
    rows = [row for row in errors if str(row["procedure"]).startswith(("mean", "full", "model"))]
    own = (read_formula(texts[str(row["label"])], checks.data, scope) for row in rows[2:])
    formulas = [replace(scope, terms=(), intercept=True), without_splitting(scope, options.splitting), *own]
    checks.use_rows(formulas, options.weights, list(map(Name, options.splitting)))
    checks.list_models(formulas)
    checks.check("PRESS", "list(press = sapply(models[-1], press))", result.tables["press"].rows[:-1], "press")
    checks.unchecked.append("the procedures that select or penalise inside each fold, and all standard errors")
    if any(notice.code in ("unseen-level", "folds-lose-rank") for notice in result.notices):
        checks.unchecked.append("the held-out errors, since some folds lack a level or a column")
        return
    repeats = folds_of(checks.frame, options)[0].labels
    for repeat, labels in enumerate(repeats):
        folds = np.full(checks.data.row_count, np.nan)
        folds[checks.frame.rows] = labels + 1
        checks.speller.cells.need(f".fold{repeat + 1}", Column(folds), checks.frame.rows)
    held_out = f'list(rmse = sapply(models, held_out, d[paste0(".fold", 1:{len(repeats)})]))'
    checks.check("held-out error", held_out, rows, "rmse")
