"""The plainer measures of each procedure: its typical miss, or for chances the Brier score and AUC."""

from dataclasses import dataclass

import numpy as np

from regsel_desktop.analyses.validation._folds import Split
from regsel_desktop.arrays import Floats
from regsel_desktop.data.expressions.nodes import Node
from regsel_desktop.design.frame import Frame
from regsel_desktop.design.labels import variable_label
from regsel_desktop.engine.resampling.folds import NEVER
from regsel_desktop.engine.resampling.misses import Actuals, Misses
from regsel_desktop.engine.resampling.validation import ChanceScores
from regsel_desktop.messages import Notice
from regsel_desktop.models.own_scale import own_scale
from regsel_desktop.results.tables import Field
from regsel_desktop.units import PERCENT

NO_MAPE = "mape-withheld"
NO_AUC = "auc-withheld"
UNBOUNDED = "misses-unbounded"
MAX_FOLDS_FOR_AUC = 20
BRIER = Field("brier", "Brier score", "number", "The mean squared gap between the chance and the outcome, 1 or 0.")
AUC = Field("auc", "AUC", "number", "How often an event gets a higher chance than a non-event. A coin scores 0.5.")


@dataclass(frozen=True)
class MissColumns:
    """NaN where a figure is withheld, and then a notice says why."""

    fields: tuple[Field, ...]
    values: dict[str, Floats]  # by key
    note: str
    notices: list[Notice]


def chance_columns(split: Split, scores: ChanceScores) -> MissColumns:
    """The first procedure is the mean alone."""
    auc = scores.auc.copy()
    notices = []
    if np.isnan(auc).all():
        message = "There is no AUC, since the held-out rows all have the same outcome."
        notices.append(Notice(NO_AUC, "warning", message, table="error"))
    auc[0] = np.nan  # it would rank the folds, and the wrong way round
    note = _weights_note(split.frame)
    if len(split.folds.each) > MAX_FOLDS_FOR_AUC * split.folds.repeats:
        note += " With so many folds AUC is too low for weak models, since leaving out an event lowers its own chance."
    return MissColumns((BRIER, AUC), {"brier": scores.brier, "auc": auc}, note, notices)


def miss_columns(response: Node, split: Split, actuals: Actuals, misses: Misses, is_count: bool) -> MissColumns:
    """A count has no miss in percent, since it may be zero."""
    frame = split.frame
    scale = own_scale(response, frame)
    name = variable_label(scale.argument)
    unit = scale.unit(frame.data).of_differences
    fields = [Field("mae", "Typical miss (MAE)", "number", f"The mean absolute error in {name}.", unit=unit)]
    is_unbounded = np.isinf(misses.mae)
    mae = np.where(is_unbounded, np.nan, misses.mae)
    mape = np.where(is_unbounded, np.nan, misses.mape)
    if is_count:
        return MissColumns(tuple(fields), {"mae": mae}, _weights_note(frame), [])
    notices = []
    if reason := _why_no_percentage(actuals.own[split.folds.labels[0] != NEVER]):
        mape = np.full(len(mae), np.nan)
        message = f"There is no miss in percent (MAPE), since {name} {reason}."
        notices.append(Notice(NO_MAPE, "info", message, table="error"))
    else:
        about = f"The mean absolute error as a percentage of each row's actual {name}."
        fields.append(Field("mape", "In % (MAPE)", "number", about, unit=PERCENT))
    if is_unbounded.any():
        message = f"Some procedures have no typical miss: a prediction of theirs stands for no finite {name}."
        notices.append(Notice(UNBOUNDED, "warning", message, table="error"))

    note = ""
    if scale.is_transformed:
        note += f" The typical miss is in {name} itself; RMSE and R² are in {variable_label(response)}."
    return MissColumns(tuple(fields), {"mae": mae, "mape": mape}, note + _weights_note(frame), notices)


def _weights_note(frame: Frame) -> str:
    return f" Each row counts by its weight, {frame.weights_name}, in every figure." if frame.weights_name else ""


def _why_no_percentage(tested: Floats) -> str:
    """Empty if a miss can be given as a share of each of these values."""
    if (tested == 0).any():
        return "is zero in some rows"
    return "changes sign" if tested.min() < 0 < tested.max() else ""
