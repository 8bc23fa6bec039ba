"""From the options of a validation to its folds."""

from typing import Annotated, Literal, NamedTuple

import numpy as np
import pydantic

from regsel_desktop.analyses.options import Hidden, Pick, When
from regsel_desktop.analyses.validation._repeated import SeededOptions
from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.data.holdout import marked_rows
from regsel_desktop.design.formula import read_formula
from regsel_desktop.design.frame import Frame
from regsel_desktop.engine.resampling.folds import Folds, random_folds
from regsel_desktop.messages import Notice, Refusal, counted
from regsel_desktop.models.responses import family_for

MAX_FOLDS = 5000
MIN_ERROR_DF = 15
AT_RANDOM = When("fold_column", (None,))
IN_FOLDS = When("split", ("kfold", "holdout"))
FOLD_COLUMN = "a column that gives each row's fold, or that marks test rows as test, TRUE or 1"
Kind = Literal["kfold", "holdout", "loo"]


class RowOptions(SeededOptions, frozen=True):
    """Which rows are kept for testing, and which belong together."""

    split: Kind = pydantic.Field("kfold", description="with holdout, a random share of the rows is left out")
    test_share: float = pydantic.Field(0.25, gt=0, lt=1, description="the share of the rows in a holdout")
    fold_column: str | None = pydantic.Field(None, description=FOLD_COLUMN)
    group_column: Annotated[str | None, Pick("column")] = pydantic.Field(
        None, title="Groups", description="a column whose rows stay together, such as the subject"
    )

    @property
    def splitting(self) -> list[str]:
        return [name for name in (self.fold_column, self.group_column) if name]


class SplitOptions(RowOptions, frozen=True):
    split: Annotated[Kind, Hidden(("holdout",))] = pydantic.Field(
        "kfold", title="Split", description="how rows are held out"
    )
    fold_column: Annotated[str | None, Pick("column", "At random")] = pydantic.Field(
        None, title="Split by", description=FOLD_COLUMN
    )
    folds: Annotated[int, IN_FOLDS, AT_RANDOM] = pydantic.Field(
        10, ge=2, le=MAX_FOLDS, title="Folds", description="how many"
    )
    repeats: Annotated[int, IN_FOLDS, AT_RANDOM] = pydantic.Field(
        1, ge=1, le=100, title="Repeats", description="of the whole split"
    )


class Split(NamedTuple):
    folds: Folds
    how: str  # such as "10-fold cross-validation"
    frame: Frame  # whose rows the folds divide
    is_random: bool


def _codes(frame: Frame, name: str) -> Ints:
    """Each row's value of the column, numbered from 0."""
    values, codes = np.unique(frame.pick(frame.data.columns[name].values), return_inverse=True)
    if len(values) < 2:
        raise Refusal(f"{name} has a single value in the rows used, so it cannot split them.")
    return codes


def groups_of(frame: Frame, options: RowOptions) -> Ints:
    """Each row's group, numbered from 0. Without groups, each row is its own."""
    return _codes(frame, options.group_column) if options.group_column else np.arange(frame.n)


def _events(frame: Frame, options: RowOptions) -> Floats | None:
    """The values of a yes/no response, whichever of them is the event."""
    response = read_formula(options.candidates, frame.data).response
    if family_for(frame.data, response, options.family) != "binomial":
        return None
    return frame.pick(frame.column(str(response)).values)


def folds_of(frame: Frame, options: SplitOptions) -> Split:
    """The cross-validation of a frame's rows. A holdout is no part of it: its rows have been set aside before."""
    groups = groups_of(frame, options)
    name = options.fold_column
    if name and marked_rows(frame.data.columns[name]) is None:
        codes = _codes(frame, name)
        split = Split(Folds(codes[None]), f"the {codes.max() + 1:,} folds of {name}", frame, is_random=False)
    elif options.split == "loo" or options.folds > groups.max():
        how = f"leaving out one {options.group_column or 'row'} at a time"
        split = Split(Folds(groups[None]), how, frame, is_random=False)
    else:
        events = _events(frame, options)
        how = f"{options.folds}-fold cross-validation"
        if events is not None:
            how = f"stratified {how}"
        if options.repeats > 1:
            how += f", repeated {options.repeats} times"
        if options.group_column:
            how += f", keeping each {options.group_column} together"
        folds = random_folds(groups, options.folds, options.repeats, options.seed, events)
        split = Split(folds, how, frame, is_random=True)
    count = int(split.folds.labels.max()) + 1
    if count > MAX_FOLDS:
        raise Refusal(f"That makes {count:,} folds, and the limit is {MAX_FOLDS:,}. Use fewer folds.")
    if split.folds.fewest_training < 3:
        raise Refusal(f"That leaves only {counted(split.folds.fewest_training, 'row')} to fit on.")
    return split


def split_notices(split: Split, options: RowOptions, rank: int) -> list[Notice]:
    """`rank` is that of all candidates."""
    notices = []
    df_residual = split.folds.fewest_training - rank
    if df_residual < MIN_ERROR_DF:
        message = (
            f"Training leaves {max(df_residual, 0)} error degrees of freedom with all candidates in; below "
            f"{MIN_ERROR_DF}, fits are unsteady."
        )
        notices.append(Notice("thin-training", "warning", message))
    if options.group_column:
        groups = groups_of(split.frame, options)
        labels = split.folds.labels[0]
        one_label = np.empty(groups.max() + 1, np.int64)
        one_label[groups] = labels
        if divided := len(np.unique(groups[labels != one_label[groups]])):
            message = (
                f"This split divides {counted(divided, 'group')} of {options.group_column} between training and "
                "testing, so its error is not that of new groups."
            )
            notices.append(Notice("groups-divided", "warning", message))
    return notices
