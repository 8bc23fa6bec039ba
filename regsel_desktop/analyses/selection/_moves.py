"""The table of single additions and deletions."""

import numpy as np

from regsel_desktop.analyses.selection._kinds import misfit_field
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
LIKELIHOOD_RATIO = Field("chi2", "χ²", "number", "Twice the log-likelihood that the term adds to the smaller model.")


def tested_fields(candidates: Candidates) -> tuple[Field, ...]:
    """The fit after a move, and the move's test."""
    statistic = CLASSICAL_F if candidates.spec.is_least_squares else LIKELIHOOD_RATIO
    return (misfit_field(candidates), statistic, fields.P)


def step_aic_fields(candidates: Candidates, by: criteria.Criterion) -> tuple[Field, ...]:
    """For least squares alone does R's step() print another number under the name of AIC."""
    return (STEP_AIC,) if by == "aic" and candidates.spec.is_least_squares else ()


def move_fields(candidates: Candidates, by: criteria.Criterion) -> tuple[Field, ...]:
    sizes = (fields.DF, fields.SS) if candidates.spec.is_least_squares else (fields.DF,)
    judged = (fields.CRITERIA[by], CHANGE, *step_aic_fields(candidates, by))
    return (ACTION, fields.TERM, *sizes, *tested_fields(candidates), *judged)


def ordered_moves(moves: Moves, by: criteria.Criterion, by_p: bool = False) -> Ints:
    """Their places by round, with the most favourable of a round first. By p, additions come before deletions."""
    change = moves.change(by)
    if by_p:
        return np.lexsort((change, np.where(moves.is_drop, -moves.p, moves.p), moves.is_drop, moves.round))
    return np.lexsort((change, moves.round))


def move_rows(candidates: Candidates, moves: Moves, order: Ints, by: criteria.Criterion) -> list[Row]:
    scores = {name: moves.after.criterion(name)[order] for name in criteria.CRITERIA}
    if candidates.spec.is_least_squares:
        tests = {"ss": moves.drop, "sse": moves.deviance_after, "f": moves.statistic}
        step_aic = {"step_aic": scores["aic"] - candidates.scorer.step_aic_offset}
    else:
        tests = {"deviance": moves.deviance_after, "loglik": moves.after.log_likelihood, "chi2": moves.statistic}
        step_aic = {}
    return rows_of(
        step=moves.round[order] + 1,
        action=np.where(moves.is_drop[order], "drop", "add"),
        term=candidates.names_of(moves.term[order].tolist()),
        df=moves.df[order],
        **{key: values[order] for key, values in tests.items()},
        p=moves.p[order],
        change=moves.change(by)[order],
        **scores,
        **step_aic,
    )


def move_label(name: str, is_drop: bool) -> str:
    return f"− {name}" if is_drop else f"+ {name}"
