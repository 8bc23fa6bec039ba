"""From the options of a validation to its folds."""

from typing import Annotated, Literal

import numpy as np
import pydantic

from regsel_desktop.analyses.analysis import Pick, When
from regsel_desktop.analyses.selecting import SeededOptions
from regsel_desktop.arrays import Ints
from regsel_desktop.design.frame import Frame
from regsel_desktop.engine.resampling.folds import NEVER, Folds, random_folds, random_holdout
from regsel_desktop.messages import Notice, Refusal, counted, listed

MOST_FOLDS = 5000
FEWEST_ERROR_DF = 15
TEST_WORDS = ("test", "testing", "holdout", "validation", "validate", "true", "yes", "1")
AT_RANDOM, IN_FOLDS = When("fold_column", (None,)), When("split", ("kfold",))


class SplitOptions(SeededOptions, frozen=True):
    split: Literal["kfold", "holdout", "loo"] = pydantic.Field(
        "kfold", title="Hold out", description="how rows are held out"
    )
    folds: Annotated[int, IN_FOLDS, AT_RANDOM] = pydantic.Field(
        10, ge=2, le=MOST_FOLDS, title="Folds", description="how many"
    )
    repeats: Annotated[int, IN_FOLDS, AT_RANDOM] = pydantic.Field(
        1, ge=1, le=100, title="Repeats", description="of the whole split"
    )
    test_share: Annotated[float, When("split", ("holdout",)), AT_RANDOM] = pydantic.Field(
        0.25, gt=0, lt=1, title="Share", description="of the rows in a holdout"
    )
    fold_column: Annotated[str | None, Pick("column", "At random")] = pydantic.Field(
        None,
        title="Split by",
        description="a column that gives each row's fold, or that marks the holdout as test, TRUE or 1",
    )
    group_column: Annotated[str | None, Pick("column"), AT_RANDOM] = pydantic.Field(
        None, title="Groups", description="a column whose rows stay together, such as the subject"
    )

    @property
    def splitting(self) -> list[str]:
        return [name for name in (self.fold_column, self.group_column) if name]


def _codes(frame: Frame, name: str) -> tuple[Ints, list[str]]:
    column = frame.data.columns[name]
    values, codes = np.unique(frame.pick(column.values), return_inverse=True)
    if len(values) < 2:
        raise Refusal(f"{name} has a single value in the rows used, so it cannot split them.")
    return codes, [column.text(value) for value in values[:3]]


def groups_of(frame: Frame, options: SplitOptions) -> Ints:
    return (
        _codes(frame, options.group_column)[0]
        if options.group_column and not options.fold_column
        else np.arange(frame.n)
    )


def folds_of(frame: Frame, options: SplitOptions) -> tuple[Folds, str]:
    """The folds, and how they were made in words."""
    groups = groups_of(frame, options)
    units, count = "group" if options.group_column else "row", int(groups.max()) + 1
    together = f", keeping each {options.group_column} together" * bool(options.group_column)
    if options.fold_column:
        folds, text = _by_column(frame, options.fold_column, options.split == "holdout")
    elif options.split == "holdout":
        folds = random_holdout(groups, options.test_share, options.seed)
        text = f"a random holdout of {counted(int((folds.labels == 0).sum()), 'row')}{together}"
    elif options.split == "loo" or options.folds >= count:
        folds, text = Folds(groups[None]), f"leaving out one {units} at a time"
    else:
        folds = random_folds(groups, options.folds, options.repeats, options.seed)
        text = (
            f"{options.folds}-fold "
            f"cross-validation{f', repeated {options.repeats} times' * (options.repeats > 1)}{together}"
        )
    if folds.labels.max() >= MOST_FOLDS:
        raise Refusal(f"That makes {folds.labels.max() + 1:,} folds, and the limit is {MOST_FOLDS:,}. Use fewer folds.")
    if folds.fewest_training < 3:
        raise Refusal(f"That leaves only {counted(folds.fewest_training, 'row')} to fit on.")
    return folds, text


def _by_column(frame: Frame, name: str, holdout: bool) -> tuple[Folds, str]:
    codes, levels = _codes(frame, name)
    if not holdout:
        return Folds(codes[None]), f"the {codes.max() + 1:,} folds of {name}"
    marks = [place for place, level in enumerate(levels) if level.casefold() in TEST_WORDS]
    if len(levels) != 2 or len(marks) != 1 or set(levels) == {"1", "2"}:
        raise Refusal(
            f"To mark a holdout, {name} needs two values, of which test, TRUE or 1 (beside 0) is held out. It "
            f"has {listed(levels)}."
        )
    return Folds(
        np.where(codes == marks[0], 0, NEVER)[None]
    ), f"a holdout of the rows where {name} is {levels[marks[0]]}"


def thin_training(folds: Folds, rank: int) -> list[Notice]:
    left = folds.fewest_training - rank
    message = (
        f"Training leaves {max(left, 0)} error degrees of freedom with all candidates in; below {FEWEST_ERROR_DF}, "
        "fits are unsteady."
    )
    return [Notice("thin-training", "warning", message)] * (left < FEWEST_ERROR_DF)
