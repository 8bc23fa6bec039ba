"""Predictions for new rows, with the training rows' levels and constants."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from regsel_desktop.arrays import Flags, Floats
from regsel_desktop.data.dataset import Column, Dataset
from regsel_desktop.data.expressions.evaluator import Evaluator
from regsel_desktop.data.expressions.nodes import Call, Node, Number
from regsel_desktop.data.expressions.values import Basis, on_levels
from regsel_desktop.data.memo import MemoTopic
from regsel_desktop.design.frame import parts_of
from regsel_desktop.design.matrix import matrix
from regsel_desktop.design.sizes import LARGEST
from regsel_desktop.engine.distributions import t_critical
from regsel_desktop.engine.linear.reduction import row_blocks
from regsel_desktop.messages import Refusal
from regsel_desktop.models.fit import Fit
from regsel_desktop.results.record import Record
from regsel_desktop.results.tables import Field

LOG_BASES = {"log": np.e, "log2": 2.0, "log10": 10.0}
LIMITS = ("fit", "ci_low", "ci_high", "pi_low", "pi_high")
MEDIAN = "Back from the log scale, this estimates the median (the geometric mean), which lies below the mean."
WEIGHT = Field("weight", "For a weight of", "number", "The interval for one new response is for a case of this weight.")


_TYPICAL_WEIGHTS = MemoTopic[Hashable, float]()
_HIGHEST_LEVERAGES = MemoTopic[Hashable, float]()


@dataclass(frozen=True)
class Predictions:
    columns: dict[str, Floats]  # by LIMITS, and with `back_` for a log response on its own scale
    weights: Floats  # of the one case that each interval is for
    leverage: Floats
    unseen: dict[str, Column]  # for each factor, its cells whose level no training row has
    incomplete: Flags
    inestimable: Flags


def predictors_of(fit: Fit) -> list[str]:
    """Columns only: `T` and `pi` are names too."""
    names = (name for node in fit.design.formula.variables[1:] for name in node.names())
    return list(dict.fromkeys(name for name in names if name in fit.design.frame.data.columns))


def logged(response: Node) -> tuple[Node, float] | None:
    """What a response is the logarithm of, and the base."""
    match response:
        case Call(function, ((_, inner),)) if function in LOG_BASES:
            return inner, LOG_BASES[function]
        case Call("log", ((_, inner), (_, Number(base)))) if base > 1:
            return inner, base
    return None


def prediction_fields(fit: Fit, level: float) -> tuple[Field, ...]:
    share = f"{level * 100:.10g}%"
    mean, single = (
        f"The {share} confidence interval for the mean response.",
        f"The {share} interval for one new response.",
    )
    shown: tuple[Field, ...] = (
        Field("fit", "Predicted", "number", "The model's value."),
        Field("ci_low", "Mean low", "number", mean),
        Field("ci_high", "Mean high", "number", mean),
        Field("pi_low", "Single low", "number", single),
        Field("pi_high", "Single high", "number", single),
    )
    if log := logged(fit.design.formula.response):
        shown = tuple(replace(field, label=f"{field.label} (log)") for field in shown)
        ends = (Field(f"back_pi_{end}", f"Single {end}", "number", single) for end in ("low", "high"))
        shown = (Field("back_fit", f"Median {log[0]}", "number", MEDIAN), *ends, *shown)
    return (*shown, WEIGHT) if fit.design.frame.weights_name else shown


def record_of(fit: Fit, *sentences: str) -> Record:
    return Record(sentences, tuple(fit.design.frame.variables), {"model": str(fit.design.formula)})


def typical_weight(fit: Fit) -> float:
    """The median. Weights have no natural unit, so a weight of 1 may be like no row at all."""
    frame = fit.design.frame
    weights = frame.weights
    if weights is None:
        return 1.0
    key = (str(fit.design.formula), frame.weights_name)
    return frame.data.remember(_TYPICAL_WEIGHTS, key, lambda: float(np.median(weights)))


def own_weights(fit: Fit, new: Dataset) -> Floats:
    """NaN where a new row has no weight that can be used."""
    name = fit.design.frame.weights_name
    if name is None or name not in new.columns:
        return np.full(new.row_count, np.nan)
    values = new.columns[name].values
    return np.where(np.isfinite(values) & (values > 0), values, np.nan)


def predict(fit: Fit, new: Dataset, level: float) -> Predictions:
    formula, trained, solution = fit.design.formula, fit.design.frame, fit.solution
    evaluator = Evaluator(new, dict(trained.memory))
    variables: dict[str, Column | Basis] = {}
    unseen, incomplete = {}, np.zeros(new.row_count, np.bool_)
    for name, node in {str(node): node for node in formula.variables[1:]}.items():
        variables[name] = variable = evaluator.variable(node)
        column = parts_of(variable)[0]
        for part in parts_of(variable):
            incomplete |= ~(np.abs(part.values) <= LARGEST)
        if name in trained.levels:
            known = trained.column(name)
            variables[name] = replace(known, values=on_levels(column, list(known.levels)))
            strange = ~np.isin(parts_of(variables[name])[0].values, trained.levels[name]) & ~column.missing
            unseen[name] = replace(column, values=np.where(strange, column.values, np.nan))
        elif column.kind == "category":
            raise Refusal(f"{name} is a number in the model, but the new rows hold text there.")
    blank = np.logical_or.reduce([incomplete, *(~column.missing for column in unseen.values())])
    frame = replace(trained, variables=variables, rows=np.flatnonzero(~blank), used=~blank)

    mean, error, leverage = np.full((3, new.row_count), np.nan)
    inestimable = np.zeros(new.row_count, np.bool_)
    for block in row_blocks(frame.n, len(fit.design.coefficients)):
        fit.progress.check()
        rows, whole = frame.rows[block], matrix(frame, fit.design.coefficients, block)
        x, inestimable[rows] = whole[:, fit.estimable_index], ~fit.can_estimate(whole)
        rotated = fit.rotate(x)
        mean[rows], error[rows], leverage[rows] = (
            x @ fit.estimates,
            fit.standard_errors(rotated),
            np.vecdot(rotated, rotated),
        )
    mean += sum(parts_of(variables[str(offset)])[0].values for offset in formula.offsets)
    mean[inestimable | blank] = np.nan
    weights = np.nan_to_num(own_weights(fit, new), nan=typical_weight(fit))
    t = t_critical(level, solution.df_residual)
    single = np.sqrt(error**2 + solution.mse / weights)
    columns = dict(
        zip(LIMITS, (mean, mean - t * error, mean + t * error, mean - t * single, mean + t * single), strict=True)
    )
    if log := logged(formula.response):
        with np.errstate(over="ignore"):
            columns |= {f"back_{key}": log[1] ** values for key, values in columns.items()}
    return Predictions(columns, weights, leverage, unseen, incomplete, inestimable)


def training_range(fit: Fit, name: str) -> tuple[float, float]:
    values = fit.design.frame.pick(fit.design.frame.data.columns[name].values)
    return float(np.fmin.reduce(values)), float(np.fmax.reduce(values))


def largest_leverage(fit: Fit) -> float:
    """A new row beyond this is further from the centre than any training row, even if each value is in range."""
    frame = fit.design.frame
    key = (str(fit.design.formula), frame.weights_name)
    return frame.data.remember(
        _HIGHEST_LEVERAGES, key, lambda: float((fit.leverage / fit.root_weights**2).max()) * (1 + 1e-9)
    )
