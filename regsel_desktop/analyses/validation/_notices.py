"""What went amiss in the folds or the resamples, and how the methods paragraph names the latter."""

from collections.abc import Mapping

import numpy as np

from regsel_desktop.analyses.validation._folds import Split
from regsel_desktop.design.frame import pooling
from regsel_desktop.engine.resampling.repeats import SUBSAMPLE_SHARE, Scheme
from regsel_desktop.engine.resampling.sample import Repeats
from regsel_desktop.engine.resampling.validation import Validation
from regsel_desktop.messages import Notice, Refusal, counted, listed

# The keys of the procedures that every validation has.
MEAN = "mean"
SELECTED = "selected"
MAX_NAMED = 4


def refuse_without_result(found: Validation) -> None:
    """Where the search itself could not be scored."""
    if SELECTED in found.failures:
        raise Refusal(f"The folds are too small for this search. {found.failures[SELECTED]}")
    if not found.procedures.rows:
        raise Refusal(
            f"No held-out row can be scored: each has a level of {listed(found.unseen)} that its training rows lack."
        )


def fold_notices(found: Validation, labels: Mapping[str, str], split: Split) -> list[Notice]:
    notices = [
        Notice("procedure-failed", "warning", f"{labels[key]} has no result. {why}")
        for key, why in found.failures.items()
    ]
    if found.unseen:
        rows = split.frame.rows[np.unique(np.concatenate(list(found.unseen.values())))] + 1
        message = (
            f"{counted(len(rows), 'held-out row')} could not be scored, having a level of "
            f"{listed(found.unseen, MAX_NAMED)} that training lacked (row {listed(map(str, rows), MAX_NAMED)}). "
            "Merge rare levels to use them."
        )
        is_holdout = len(split.folds.each) == 1  # whose rows must not lead to a change of the model
        notices.append(Notice("unseen-level", "warning", message, None if is_holdout else pooling(split.frame)))
    if found.folds_losing_rank:
        folds = len(split.folds.each)
        where = f"{found.folds_losing_rank:,} of {folds:,} folds" if folds > 1 else "the training rows"
        message = f"In {where} some column was not estimable, and the fit went on without it."
        notices.append(Notice("folds-lose-rank", "info", message))
    return notices


def resample_notices(repeats: Repeats) -> list[Notice]:
    notices = []
    total = len(repeats.inside)
    if lost := int(repeats.lost_rank.sum()):
        message = (
            f"In {lost:,} of {total:,} resamples some column was not estimable, as when a rare level is not drawn. "
            "They count, except in the spread of that coefficient."
        )
        notices.append(Notice("resamples-lose-rank", "warning", message))
    if perfect := int(repeats.is_perfect.sum()):
        message = (
            f"In {perfect:,} of {total:,} resamples the model fitted perfectly: there are too few different rows "
            "for these candidates."
        )
        notices.append(Notice("resamples-perfect", "warning", message))
    return notices


def resamples_phrase(count: int, scheme: Scheme, group_column: str | None) -> str:
    units = f"the groups of {group_column}" if group_column else "the rows"
    if scheme == "bootstrap":
        return f"{count:,} bootstrap resamples of {units}"
    return f"{count:,} subsamples of {SUBSAMPLE_SHARE:.1%} of {units}"
