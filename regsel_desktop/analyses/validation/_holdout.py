"""Set a validation's test rows aside before anything is fitted, and bring them back only to be scored."""

from dataclasses import dataclass, replace

import numpy as np

from regsel_desktop.analyses.validation._folds import RowOptions, Split
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.parser import parse_expression
from regsel_desktop.data.holdout import marked_rows
from regsel_desktop.data.memo import MemoTopic
from regsel_desktop.data.steps import HoldOut
from regsel_desktop.design.frame import Frame, build_frame
from regsel_desktop.engine.resampling.folds import NEVER, Folds
from regsel_desktop.messages import Notice, Refusal, Remedy, counted
from regsel_desktop.models.candidates import Candidates

_DIVIDED = MemoTopic[HoldOut, Dataset]()


@dataclass(frozen=True)
class Division:
    data: Dataset  # with any test rows sealed
    step: HoldOut | None = None  # that sealed them, where the options ask for a holdout and the project has none
    was_opened: bool = False  # the project's holdout, which is sealed again here

    def notices_of(self, candidates: Candidates) -> list[Notice]:
        """The candidates' notices, which may claim that nothing has seen the test rows only where that is so."""
        holdout = self.data.holdout
        if holdout is None or not (self.step or self.was_opened):
            return list(candidates.notices)
        if self.step:
            message = f"Nothing here is fitted or chosen on {holdout.description}, but the other panels still use them."
            seal = Remedy("Seal these rows", self.step.as_action())
            own = Notice("holdout-not-sealed", "warning", message, seal)
        else:
            message = (
                "The holdout has been opened for the final fit. Nothing here is trained on it, but a model or "
                "a candidate that you have changed since then has seen those rows."
            )
            own = Notice("holdout-opened", "warning", message)
        return [own, *(notice for notice in candidates.notices if notice.code != "rows-held-out")]


def divide(data: Dataset, options: RowOptions, always: bool = False) -> Division:
    """Seal the test rows that the options ask for, or `always` those of the project, even after the final fit."""
    name = options.fold_column
    marked = marked_rows(data.column(name)) if name else None
    if not (marked or options.split == "holdout" or (always and data.holdout)):
        return Division(data)
    if data.holdout is None:
        step = HoldOut(column=name)
        if not name:
            step = HoldOut(share=options.test_share, groups=options.group_column, seed=options.seed)
        return Division(
            data.remember(_DIVIDED, step, lambda: replace(step.apply(data), digest=f"{data.digest} {step}")), step
        )
    sealed = data.with_seal(True)
    if marked and (others := marked.rows & sealed.available).any():  # test rows beside the project's own
        excluded = others if sealed.excluded is None else others | sealed.excluded
        sealed = replace(sealed, excluded=excluded, digest=f"{sealed.digest} {name}")
    return Division(sealed, was_opened=not data.holdout.is_sealed)


def holdout_split(division: Division, training: Frame) -> Split:
    """The training rows with the test rows beside them, which take the constants that were learnt in training."""
    holdout = division.data.holdout
    assert holdout is not None
    opened = division.data.with_seal(False)
    variables = [parse_expression(text) for text in training.variables]
    frame = build_frame(opened, [], training.weights_name, variables, memory=training.memory)
    is_test = holdout.rows[frame.rows]
    count = int(is_test.sum())
    if not count:
        raise Refusal("No row of the holdout can be scored: each lacks a value that the models need.")
    about = holdout.description
    if lost := int((holdout.rows & opened.available).sum()) - count:
        about += f", less {lost:,} without a usable value"
    how = f"a holdout of {counted(count, 'row')} ({about})"
    is_random = division.step is not None and division.step.column is None
    return Split(Folds(np.where(is_test, 0, NEVER)[None]), how, frame, is_random)
