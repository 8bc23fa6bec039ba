"""The add and drop table: every single move from one model."""

import numpy as np
import pydantic

from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.options import ModelOptions, RuleOptions
from regsel_desktop.analyses.selection import _mixed_r_checks
from regsel_desktop.analyses.selection._kinds import (
    dependence_notices,
    introduced,
    separation_notices,
)
from regsel_desktop.analyses.selection._moves import move_fields, move_label, move_rows, ordered_moves
from regsel_desktop.analyses.selection._r_checks import names_in_r, refit_listed, withhold_perfect_fits
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.plots import most_important
from regsel_desktop.analyses.shared.records import model_phrase
from regsel_desktop.analyses.shared.searches import prepare_candidates, search_record
from regsel_desktop.analyses.shared.vocabulary import vocabulary_of
from regsel_desktop.arrays import Ints
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.formula import read_formulas
from regsel_desktop.engine import criteria
from regsel_desktop.engine.stepwise.records import Moves, Round
from regsel_desktop.messages import Notice
from regsel_desktop.models.candidates import Candidates
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.mixed import has_mixed_model
from regsel_desktop.results.figures import Axis, Figure, Rule, bars
from regsel_desktop.results.result import Result, Section, Selection, View
from regsel_desktop.results.tables import Table

VIEW = View("moves", "By hand")
MOVES_HELP = (
    "Each row adds one term to the current model or drops one from it, with the best move first. A change below zero "
    "means that the move improves the criterion. Use a row to make that move."
)


class MovesOptions(ModelOptions, RuleOptions, frozen=True):
    scope: str | None = pydantic.Field(None, description="a formula with the terms that may be added")
    by: criteria.Criterion = pydantic.Field("aic", title="Rank by", description="the criterion that orders the moves")


def run(data: Dataset, options: MovesOptions, progress: Progress) -> Result:
    model, scope = read_formulas([options.formula, options.scope or options.formula], data)
    formula = model.with_terms([*model.terms, *scope.terms])
    candidates = introduced(prepare_candidates(data, formula, options, progress, start=model.terms), options.family)
    inside = {formula.terms.index(term) for term in model.terms}
    inside.update(*(candidates.held_lines[term] for term in list(inside)))
    current = candidates.scorer.moves(candidates.rules, inside)
    moves = candidates.scorer.judge([current])
    order = ordered_moves(moves, options.by)

    rows = move_rows(candidates, moves, order, options.by)
    for row, term in zip(rows, moves.term[order].tolist(), strict=True):
        row["formula"] = candidates.formula_of(sorted(inside ^ {term}))
    note = _verdict(candidates, current, moves, order, options.by)
    table = Table(
        "moves", "Moves from the current model", move_fields(candidates, options.by), rows, note, help=MOVES_HELP
    )
    section = Section(VIEW, (table,), (_figure(candidates, moves, order, options.by),))

    notices = [*candidates.notices, *scope.notices, *separation_notices(candidates, inside, "the current model")]
    notices += dependence_notices(candidates, sorted(inside))
    if current.deviance <= candidates.scorer.perfect_deviance:
        notices.append(Notice("perfect-fit", "warning", "The model fits perfectly, so tests are withheld."))
    label = fields.CRITERIA[options.by].label
    test = vocabulary_of(candidates.spec).comparison
    sentence = (
        f"Each single addition to or deletion from {model_phrase(model)} was judged by {label} and by its {test}."
    )
    record = search_record(candidates, sentence, current=str(model))
    return Result(candidates.scorer.n, (section,), tuple(dict.fromkeys(notices)), record=record, selection=Selection())


def _figure(candidates: Candidates, moves: Moves, order: Ints, by: criteria.Criterion) -> Figure:
    chosen = most_important(-moves.change(by)[order])
    order = order[chosen.places]
    change = moves.change(by)[order]
    layers = (
        bars(np.where(change < 0, change, np.nan)),
        bars(np.where(change < 0, np.nan, change), colour="muted"),
        Rule("x", 0, colour="muted"),
    )
    names = [move_label(candidates.names[moves.term[place]], moves.is_drop[place]) for place in order]
    x = Axis(f"Change in {fields.CRITERIA[by].label}")
    return Figure("moves", chosen.title("What each move would do", "best"), x, Axis("", names), layers)


def _verdict(candidates: Candidates, current: Round, moves: Moves, order: Ints, by: criteria.Criterion) -> str:
    if not current.has_open_move:
        return "The rules leave no move open."
    label = fields.CRITERIA[by].label
    for place in order:
        if moves.deviance_after[place] <= candidates.scorer.perfect_deviance < current.deviance:
            return f"Adding {candidates.names[moves.term[place]]} gives a perfect fit, for which {label} is undefined."
    change = moves.change(by)
    if np.isnan(change).all():
        return f"{label} cannot judge these moves: it is undefined for a perfect fit, or with so few rows."
    if (change < 0).any():
        return f"The first move lowers {label}."
    return f"No single move lowers {label}."


def check_in_r(checks: Checks, options: MovesOptions, result: Result) -> None:
    if has_mixed_model(checks, result):
        _mixed_r_checks.check_moves(checks, result, options.weights)
        return
    models = checks.use_record(result.record, options.weights)
    checks.say(f"m <- {checks.lm(models['current'])}")
    withhold_perfect_fits(checks, models["candidates"])
    rows = refit_listed(checks, result.tables["moves"].rows)
    names = names_in_r(checks)
    checks.check("tests", f"do.call(rbind, lapply(models, {names.test}, m))", rows, names.keys_of_test)
    checks.check("criteria", f"{names.statistics}(models)", rows, names.move_keys)


ANALYSIS = Analysis(
    name="moves",
    options=MovesOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("moves", "Adding or dropping one term", ("moves",)),),
    check_in_r=check_in_r,
    compiled=True,
    needs_least_squares=None,
)
