"""The typical miss of each procedure, in the response's own units and in percent."""

from dataclasses import dataclass

import numpy as np

from regsel_desktop.analyses.validation._folds import Split
from regsel_desktop.arrays import Floats
from regsel_desktop.data.expressions.nodes import Node
from regsel_desktop.design.labels import variable_label
from regsel_desktop.engine.resampling.folds import NEVER
from regsel_desktop.engine.resampling.misses import Actuals, Misses
from regsel_desktop.messages import Notice
from regsel_desktop.models.own_scale import own_scale
from regsel_desktop.results.tables import Field
from regsel_desktop.units import PERCENT

NO_MAPE = "mape-withheld"
UNBOUNDED = "misses-unbounded"


@dataclass(frozen=True)
class MissColumns:
    """NaN where a figure is withheld, and then a notice says why."""

    fields: tuple[Field, ...]
    mae: Floats
    mape: Floats
    note: str
    notices: list[Notice]


def miss_columns(response: Node, split: Split, actuals: Actuals, misses: Misses) -> MissColumns:
    frame = split.frame
    scale = own_scale(response, frame)
    name = variable_label(scale.argument)
    unit = scale.unit(frame.data).of_differences
    fields = [Field("mae", "Typical miss (MAE)", "number", f"The mean absolute error in {name}.", unit=unit)]
    is_unbounded = np.isinf(misses.mae)
    mae = np.where(is_unbounded, np.nan, misses.mae)
    mape = np.where(is_unbounded, np.nan, misses.mape)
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
    if frame.weights_name:
        note += f" Each row counts by its weight, {frame.weights_name}, in every figure."
    return MissColumns(tuple(fields), mae, mape, note, notices)


def _why_no_percentage(tested: Floats) -> str:
    """Empty if a miss can be given as a share of each of these values."""
    if (tested == 0).any():
        return "is zero in some rows"
    return "changes sign" if tested.min() < 0 < tested.max() else ""
