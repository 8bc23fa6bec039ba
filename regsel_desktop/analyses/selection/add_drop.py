"""The add and drop table: every single move from one model."""

import numpy as np
import pydantic

from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.options import ModelOptions, RuleOptions
from regsel_desktop.analyses.selection._moves import (
    move_fields,
    move_rows,
)
from regsel_desktop.analyses.selection._r_checks import refit_listed
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.searches import prepare_candidates
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.formula import read_formulas
from regsel_desktop.engine import criteria
from regsel_desktop.engine.stepwise.search import Round, moves_from
from regsel_desktop.messages import Notice
from regsel_desktop.models.candidates import Candidates
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.results.figures import Axis, Figure, Rule, bars
from regsel_desktop.results.result import Result, Section, Selection, View
from regsel_desktop.results.tables import Row, Table

VIEW = View("moves", "By hand")


class MovesOptions(ModelOptions, RuleOptions, frozen=True):
    scope: str | None = pydantic.Field(None, description="a formula with the terms that may be added")
    by: criteria.Criterion = pydantic.Field("aic", title="Rank by", description="the criterion that orders the moves")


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
    section = Section(VIEW, (table,), (figure,))
    return Result(candidates.problem.n, (section,), tuple(dict.fromkeys(notices)), record=record, selection=Selection())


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


def check_in_r(checks: Checks, options: MovesOptions, result: Result) -> None:
    models = checks.use_record(result.record, options.weights)
    checks.say(f"m <- {checks.lm(models['current'])}")
    rows = refit_listed(checks, result.tables["moves"].rows)
    checks.check("tests", "do.call(rbind, lapply(models, nested, m))", rows, "df ss f p")
    checks.check("criteria", "statistics(models)", rows, "sse aic aicc bic step_aic")


ANALYSIS = Analysis(
    name="moves",
    options=MovesOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("moves", "Adding or dropping one term", ("moves",)),),
    check_in_r=check_in_r,
    compiled=True,
)
