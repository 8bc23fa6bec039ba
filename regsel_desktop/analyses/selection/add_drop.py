"""The add and drop table: every single move from one model."""

import numpy as np
import pydantic

from regsel_desktop.analyses.base import Analysis, ModelOptions
from regsel_desktop.analyses.shared import fields
from regsel_desktop.arrays import Floats
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.formula import read_formulas
from regsel_desktop.engine import criteria
from regsel_desktop.engine.distributions import f_tail, ratio
from regsel_desktop.engine.stepwise.search import Round, moves_from
from regsel_desktop.messages import Notice
from regsel_desktop.models.candidates import Candidates, RuleOptions, prepare_candidates
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Axis, Figure, Rule, bars
from regsel_desktop.results.result import Result, Section
from regsel_desktop.results.tables import Field, Row, Table, rows_of

ACTION = Field("action", "Move", "text", "Whether the term is added or dropped.")
CHANGE = Field("change", "Change", "score", "What the move does to the criterion. Below zero is a gain.")
STEP_AIC = Field(
    "step_aic", "step() AIC", "score", "n log(SSE/n) + 2 rank, as R's step() prints it: AIC less a constant."
)
CLASSICAL_F = Field("f", "F", "number", "The classical test of the term, against the larger of the two models.")


class MovesOptions(ModelOptions, RuleOptions, frozen=True):
    scope: str | None = pydantic.Field(None, description="a formula with the terms that may be added")
    by: criteria.Criterion = pydantic.Field("aic", title="Rank by", description="the criterion that orders the moves")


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


def run(data: Dataset, options: MovesOptions, progress: Progress) -> Result:
    model, scope = read_formulas([options.formula, options.scope or options.formula], data)
    formula = model.with_terms([*model.terms, *scope.terms])
    candidates = prepare_candidates(data, formula, options, progress, start=model.terms)
    inside = {formula.terms.index(term) for term in model.terms}
    now = moves_from(candidates.problem, candidates.rules, inside)
    rows = move_rows(candidates, [now], options.by)
    place = {name: term for term, name in enumerate(candidates.names)}
    for row in rows:
        row["formula"] = candidates.formula_of(sorted(inside ^ {place[str(row["term"])]}))
    notices = [*candidates.notices, *scope.notices]
    if now.sse <= candidates.problem.perfect_sse:
        notices.append(Notice("perfect-fit", "warning", "The model fits perfectly, so tests are withheld."))

    label = fields.CRITERIA[options.by].label
    change = np.array([row["change"] for row in rows], dtype=np.float64)
    gains = (bars(np.where(change < 0, change, np.nan)), bars(np.where(change < 0, np.nan, change), colour="muted"))
    names = Axis("", [f"{'+' if row['action'] == 'add' else '−'} {row['term']}" for row in rows])
    figure = Figure(
        "moves", "What each move would do", Axis(f"Change in {label}"), names, (*gains, Rule("x", 0, colour="muted"))
    )
    note = _verdict(candidates, now, rows, label)
    table = Table("moves", "Moves from the current model", move_fields(options.by), rows, note)
    sentence = f"Each single addition to or deletion from {model} was judged by {label} and by its F test."
    record = candidates.record(sentence, current=str(model))
    section = Section("By hand", (table,), (figure,))
    return Result(candidates.problem.n, (section,), tuple(dict.fromkeys(notices)), record=record)


def _verdict(candidates: Candidates, now: Round, rows: list[Row], label: str) -> str:
    if not rows:
        return "The rules leave no move open."
    perfect_sse = candidates.problem.perfect_sse
    for row in rows:
        if isinstance(row["sse"], float) and row["sse"] <= perfect_sse < now.sse:
            return f"Adding {row['term']} gives a perfect fit, for which {label} is undefined."
    change = np.array([row["change"] for row in rows], dtype=np.float64)
    if np.isnan(change).all():
        return f"{label} cannot judge these moves: it is undefined for a perfect fit, or with so few rows."
    if (change < 0).any():
        return f"The first move lowers {label}."
    return f"No single move lowers {label}."


ANALYSIS = Analysis("moves", MovesOptions, run, ("By hand",), compiled=True)
