"""Why a row has no prediction, or why its prediction deserves less trust than the others."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from regsel_desktop.arrays import Flags
from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.evaluator import Evaluator
from regsel_desktop.data.expressions.parser import parse_expression
from regsel_desktop.data.expressions.values import on_levels
from regsel_desktop.design.frame import parts_of
from regsel_desktop.design.labels import variable_label
from regsel_desktop.messages import Notice, counted, listed
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.prediction import Predictions, largest_leverage, predictors_of, training_range
from regsel_desktop.results.amounts import exact_amount

# A level is rare if it has no more rows than this, and under this share of them all.
MAX_RARE_ROWS = 4
MAX_RARE_SHARE = 0.01
MAX_NAMED = 4


@dataclass
class Cautions:
    texts: NDArray[np.object_]  # for each row the gravest that applies, or an empty text
    extrapolated: Flags
    notices: list[Notice] = field(default_factory=list)

    def add(self, rows: Flags, text: str) -> Flags:
        """Mark those of the rows that have no caution yet, and give them."""
        fresh: Flags = rows & (self.texts == "")
        self.texts[fresh] = text
        return fresh

    def add_by_level(self, rows: Flags, column: Column, before: str, after: str) -> None:
        """A caution that quotes each row's own value of the column."""
        fresh = rows & (self.texts == "")
        self.texts[fresh] = [f'{before} "{column.text(value)}" {after}' for value in column.values[fresh].tolist()]

    def warn(self, code: str, rows: Flags, what: str) -> None:
        if rows.any():
            self.notices.append(Notice(code, "warning", f"{counted(int(rows.sum()), 'row')} {what}"))


def cautions_of(fit: Fit, new: Dataset, predictions: Predictions, trending: Collection[str] = ()) -> Cautions:
    """A forecast is expected to lie beyond the data in its `trending` inputs, such as the date."""
    cautions = Cautions(np.full(new.row_count, "", dtype=object), np.zeros(new.row_count, np.bool_))
    _add_unpredicted(cautions, fit, new, predictions)
    _add_guessed_levels(cautions, new, predictions)
    _add_out_of_range(cautions, fit, new, trending)
    # These two explain a high leverage better than the caution after them would.
    _add_new_levels(cautions, new, predictions)
    _add_rare_levels(cautions, fit, new)
    if not trending:
        is_unusual = predictions.leverage > largest_leverage(fit)
        cautions.extrapolated |= cautions.add(is_unusual, "Unusual combination of values")
    what = "beyond the data that the model was fitted to: such a prediction is an extrapolation."
    cautions.warn("extrapolation", cautions.extrapolated, what)
    _add_filled(cautions, fit, predictions)
    return cautions


def _add_unpredicted(cautions: Cautions, fit: Fit, new: Dataset, predictions: Predictions) -> None:
    for name, column in predictions.unseen.items():
        label = variable_label(parse_expression(name))
        cautions.add_by_level(~column.missing, column, label, "is new to the model")
        levels = [f'"{column.text(value)}"' for value in np.unique(column.values[~column.missing])]
        what = f"without a prediction: no row of the model has {label} = {listed(levels)}."
        cautions.warn("unseen-level", ~column.missing, what)

    incomplete = predictions.incomplete & (cautions.texts == "")
    blank_columns = []
    if incomplete.any():
        evaluator = Evaluator(new, dict(fit.design.frame.memory))
        for node in fit.design.formula.variables[1:]:
            lacking = incomplete & parts_of(evaluator.variable(node))[0].missing
            for name in node.inputs():
                if name in new.columns and cautions.add(lacking & new.columns[name].missing, f"{name} is blank").any():
                    blank_columns.append(name)
    undefined = cautions.add(incomplete, "A value is undefined or too large")
    cautions.warn(
        "incomplete-rows",
        incomplete & ~undefined,
        f"without a prediction, for a blank in {listed(dict.fromkeys(blank_columns), MAX_NAMED)}.",
    )
    cautions.warn("undefined-rows", undefined, "without a prediction, for a value that is undefined or too large.")

    inestimable = cautions.add(predictions.inestimable, "The data have no such combination")
    cautions.warn("inestimable-rows", inestimable, "without a prediction: the data have no such combination.")
    scale = predictions.scale
    if scale.is_transformed and scale.power != 0:
        impossible = predictions.limits.mean <= 0
        label = variable_label(scale.argument)
        cautions.extrapolated |= cautions.add(impossible, f"Beyond any {label} that the model can give")


def _add_out_of_range(cautions: Cautions, fit: Fit, new: Dataset, trending: Collection[str]) -> None:
    for name in predictors_of(fit):
        trained = fit.design.frame.data.columns[name]
        if trained.is_factor or name in trending:
            continue
        low, high = training_range(fit, name)
        values = new.columns[name].values
        if trained.kind == "date":
            below = f"{name} is before the data begin ({trained.text(low)})"
            above = f"{name} is after the data end ({trained.text(high)})"
        else:
            below = f"{name} is below the lowest in the data ({exact_amount(float(f'{low:.7g}'), trained.unit)})"
            above = f"{name} is above the highest in the data ({exact_amount(float(f'{high:.7g}'), trained.unit)})"
        cautions.extrapolated |= cautions.add(values < low, below) | cautions.add(values > high, above)


def _add_rare_levels(cautions: Cautions, fit: Fit, new: Dataset) -> None:
    frame = fit.design.frame
    evaluator = Evaluator(new, dict(frame.memory))
    for node in fit.design.formula.variables[1:]:
        if str(node) not in frame.levels:
            continue
        trained = frame.column(str(node))
        counts = np.bincount(trained.codes[frame.rows], minlength=len(trained.levels))
        codes = on_levels(evaluator.column(node), list(trained.levels))
        for code in np.flatnonzero((counts <= MAX_RARE_ROWS) & (counts < MAX_RARE_SHARE * frame.n)).tolist():
            rows = counted(int(counts[code]), "row")
            cautions.add(codes == code, f'{variable_label(node)} "{trained.levels[code]}" is known from only {rows}')


def has_guessed_level(predictions: Predictions) -> Flags:
    """The rows whose new level is taken as the commonest. No row of the model tells how far off that may be."""
    guessed = np.zeros(len(predictions.incomplete), np.bool_)
    for each in predictions.substitutions:
        if each.cause == "new level" and each.is_guess:
            guessed |= each.rows
    return guessed


def _add_guessed_levels(cautions: Cautions, new: Dataset, predictions: Predictions) -> None:
    for each in predictions.substitutions:
        if each.cause == "new level" and each.is_guess:
            name = each.columns[0]
            cautions.add_by_level(each.rows, new.columns[name], name, f'is new: taken as "{each.level}", with no range')
            what = f'without a range: a new {name} is taken as "{each.level}", the commonest, and may be far from it.'
            cautions.warn("guessed-level", each.rows & np.isfinite(predictions.limits.mean), what)


def _add_new_levels(cautions: Cautions, new: Dataset, predictions: Predictions) -> None:
    for each in predictions.substitutions:
        if each.cause == "new level" and not each.is_guess:
            name = each.columns[0]
            cautions.add_by_level(each.rows, new.columns[name], name, f'is new, and is taken as "{each.level}"')


def _add_filled(cautions: Cautions, fit: Fit, predictions: Predictions) -> None:
    """Where a column is usually blank, a blank is no news."""
    frame = fit.design.frame
    for each in predictions.substitutions:
        name = each.columns[0]
        if each.cause != "blank" or frame.data.columns[name].missing[frame.rows].mean() >= 0.5:
            continue
        if not each.is_guess:
            cautions.add(each.rows, f"Blank {name} filled in")
        elif each.level is None:
            cautions.add(each.rows, f"{name} is blank, and is taken as its average")
        else:
            cautions.add(each.rows, f'{name} is blank, and is taken as "{each.level}"')
