"""The table of single additions and deletions."""

import numpy as np

from regsel_desktop.analyses.shared import fields
from regsel_desktop.arrays import Ints
from regsel_desktop.engine import criteria
from regsel_desktop.engine.stepwise.records import Moves
from regsel_desktop.models.candidates import Candidates
from regsel_desktop.results.tables import Field, Row, rows_of

ACTION = Field("action", "Move", "text", "Whether the term is added or dropped.")
CHANGE = Field("change", "Change", "score", "What the move does to the criterion. Below zero is a gain.")
STEP_AIC = Field(
    "step_aic",
    "step() AIC",
    "score",
    "n log(SSE/n) + 2 rank, as R's step() prints it: AIC less a constant.",
    may_differ=True,
)
CLASSICAL_F = Field("f", "F", "number", "The classical test of the term, against the larger of the two models.")


def move_fields(by: criteria.Criterion) -> tuple[Field, ...]:
    tests = (fields.DF, fields.SS, fields.SSE, CLASSICAL_F, fields.P)
    shown = (ACTION, fields.TERM, *tests, fields.CRITERIA[by], CHANGE)
    return (*shown, STEP_AIC) if by == "aic" else shown


def ordered_moves(moves: Moves, by: criteria.Criterion, by_p: bool = False) -> Ints:
    """Their places by round, with the most favourable of a round first. By p, additions come before deletions."""
    change = moves.change(by)
    if by_p:
        return np.lexsort((change, np.where(moves.is_drop, -moves.p, moves.p), moves.is_drop, moves.round))
    return np.lexsort((change, moves.round))


def move_rows(candidates: Candidates, moves: Moves, order: Ints, by: criteria.Criterion) -> list[Row]:
    scores = {name: moves.after.criterion(name)[order] for name in criteria.CRITERIA}
    return rows_of(
        step=moves.round[order] + 1,
        action=np.where(moves.is_drop[order], "drop", "add"),
        term=candidates.names_of(moves.term[order].tolist()),
        df=moves.df[order],
        ss=moves.drop[order],
        sse=moves.deviance_after[order],
        f=moves.statistic[order],
        p=moves.p[order],
        change=moves.change(by)[order],
        **scores,
        step_aic=scores["aic"] - candidates.scorer.step_aic_offset,
    )


def move_label(name: str, is_drop: bool) -> str:
    return f"− {name}" if is_drop else f"+ {name}"
