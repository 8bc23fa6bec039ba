"""The table of single additions and deletions."""

import numpy as np

from regsel_desktop.analyses.shared import fields
from regsel_desktop.arrays import Floats
from regsel_desktop.engine import criteria
from regsel_desktop.engine.distributions import f_tail, ratio
from regsel_desktop.engine.stepwise.search import Round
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


def scores_of(candidates: Candidates, sse: Floats, rank: Floats) -> dict[str, Floats]:
    problem = candidates.problem
    scores: dict[str, Floats] = {by: criteria.score(by, problem, sse, rank) for by in ("aic", "aicc", "bic")}
    constant = problem.n * (np.log(2 * np.pi) + 1) + 2 - problem.log_weights
    return {**scores, "step_aic": scores["aic"] - constant}


def move_rows(candidates: Candidates, rounds: list[Round], by: criteria.Criterion, by_p: bool = False) -> list[Row]:
    """Every open move of every round, the most favourable of a round first."""
    problem = candidates.problem
    every = np.array([now.moves for now in rounds])
    step, term = np.nonzero(~np.isnan(every[:, :, 0]))
    df, ss, sse = every[step, term].T
    dropping = np.array([now.inside for now in rounds])[step, term]
    rank_before, sse_before = np.array([(now.rank, now.sse) for now in rounds])[step].T
    rank = rank_before + np.where(dropping, -df, df)
    larger_sse, df_residual = np.minimum(sse, sse_before), problem.n - np.maximum(rank, rank_before)
    f = ratio(ratio(ss, df), ratio(np.where(larger_sse > problem.perfect_sse, larger_sse, np.nan), df_residual))
    p, scores = f_tail(f, df, df_residual), scores_of(candidates, sse, rank)
    change = scores[by] - criteria.score(by, problem, sse_before, rank_before)
    order = np.lexsort((change, np.where(dropping, -p, p), dropping, step) if by_p else (change, step))
    columns = {
        "step": step + 1,
        "action": np.where(dropping, "drop", "add"),
        "term": np.array(candidates.names, dtype=object)[term],
        "df": df.astype(np.int64),
        **{"ss": ss, "sse": sse, "f": f, "p": p, "change": change},
        **scores,
    }
    return rows_of(**{key: column[order] for key, column in columns.items()})
