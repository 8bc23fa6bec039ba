"""Forward, backward and two-way selection, with the whole trace."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
import pydantic

from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.options import BY_P, AlphaOptions, Pick, When
from regsel_desktop.analyses.selection import _mixed_r_checks
from regsel_desktop.analyses.selection._kinds import (
    dependence_notices,
    introduced,
    separation_notices,
)
from regsel_desktop.analyses.selection._moves import (
    ACTION,
    move_fields,
    move_label,
    move_rows,
    ordered_moves,
    step_aic_fields,
    tested_fields,
)
from regsel_desktop.analyses.selection._r_checks import is_plain_search, names_in_r, use_search
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.plots import most_important
from regsel_desktop.analyses.shared.searches import (
    MAX_TERMS_IN_NOTICE,
    OPTIMISTIC,
    OPTIMISTIC_WITH_BUTTON,
    read_candidates,
    search_phrase,
    search_record,
    use_model,
)
from regsel_desktop.analyses.shared.vocabulary import vocabulary_of
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.formula import find_terms, read_formula
from regsel_desktop.design.labels import model_label
from regsel_desktop.engine.criteria import Criterion
from regsel_desktop.engine.stepwise.records import Direction, Strategy, Walk
from regsel_desktop.messages import Notice, listed
from regsel_desktop.models.candidates import Candidates
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.mixed import has_mixed_model
from regsel_desktop.results.figures import Axis, Figure, Line, Points, numbers
from regsel_desktop.results.formatting import NO_TERMS
from regsel_desktop.results.record import MOST_NAMED, Record
from regsel_desktop.results.result import Result, Search, Section, Selection, View
from regsel_desktop.results.tables import Field, Follows, Row, Table, rows_of

PATH_VIEW = View("path", "Path")
SELECTED_VIEW = View("selected", "Selected")
STEP = Field("step", "Step", "count", "The moves in the order that they were made.")
ENDINGS = {
    "no-room": "The search stopped short: a further term would leave too few residual degrees of freedom.",
    "cap": "The search stopped at the size cap.",
    "perfect": "The search stopped because the model fits perfectly.",
    "cycle": "The search stopped because it came back to a model that it had left.",
}
PATH_HELP = (
    "Each row is one move of the search, in order, with the model's score after it. The selected model is the one "
    "after the row in bold. The p-values are optimistic, since each move was picked as the best of many. Pick a row "
    "to see the other moves that were open at that step."
)
ROUNDS_HELP = (
    "Every move that was open at a step, with the best first and the one that was made in bold. A change below zero "
    "improves the criterion. Where the runner-up is close, other data could easily have led elsewhere."
)
SELECTED_HELP = (
    "The terms of the model that the search ended with. A term that is absent may still matter: another one may be "
    "standing in for it."
)


class StepwiseOptions(AlphaOptions, frozen=True):
    direction: Direction = pydantic.Field("both", title="Direction", description="which moves are allowed")
    by: Literal["aic", "aicc", "bic", "p"] = pydantic.Field("aic", title="By", description="what decides a move")
    enter: Annotated[float, BY_P, When("direction", ("forward", "both"))] = pydantic.Field(
        0.05, gt=0, lt=1, title="α to enter", description="by p, add a term below this"
    )
    leave: Annotated[float, BY_P, When("direction", ("backward", "both"))] = pydantic.Field(
        0.10, gt=0, lt=1, title="α to leave", description="by p, drop a term above this"
    )
    whole_path: bool = pydantic.Field(
        False,
        title="Whole path",
        description="take the move that fits best to the very end, then pick by the criterion",
    )
    start: Annotated[str | None, Pick("model", "Default")] = pydantic.Field(
        None,
        title="Start from",
        description="the starting model; by default the locked terms alone, or all candidates when going backward",
    )

    @property
    def strategy(self) -> Strategy:
        return Strategy(self.direction, self.by, self.enter, self.leave, self.whole_path)


def run(data: Dataset, options: StepwiseOptions, progress: Progress) -> Result:
    strategy = options.strategy
    candidates = introduced(read_candidates(data, options, progress), options.family)
    start, start_notices = _start(data, options.start, candidates)
    found = candidates.scorer.walk(candidates.rules, strategy, start, progress)

    formula = candidates.formula_of(found.chosen)
    names = rows_of(term=candidates.names_in(found.chosen))
    selected = Table("selected", "Selected terms", (fields.TERM,), names, help=SELECTED_HELP)
    sections = (
        _path_section(candidates, found, strategy),
        Section(SELECTED_VIEW, (selected,), text=f"Model: {model_label(read_formula(formula, data))}\n{formula}"),
    )
    search = None
    if not options.whole_path and not options.start:  # Validate cannot repeat those
        search = Search(options.direction, options.by, options.enter, options.leave)
    notices = (*candidates.notices, *start_notices, *_notices(candidates, found, options, search))
    record = _record(candidates, found, options)
    return Result(candidates.scorer.n, sections, notices, record=record, selection=Selection(search, formula))


def _path_section(candidates: Candidates, found: Walk, strategy: Strategy) -> Section:
    by = strategy.criterion
    moves = candidates.scorer.judge(found.rounds)
    order = ordered_moves(moves, by, by_p=strategy.by == "p")
    rows = move_rows(candidates, moves, order, by)
    made = set(enumerate(found.moved))
    path: list[Row] = []
    for row, step, term in zip(rows, moves.round[order].tolist(), moves.term[order].tolist(), strict=True):
        if (step, term) in made:
            row["strong"] = True
            formula = candidates.formula_of(found.rounds[step + 1].terms)
            path.append({**row, "formula": formula, "strong": step + 1 == found.selected})

    judged = (fields.CRITERIA[by], *step_aic_fields(candidates, by))
    shown = (STEP, ACTION, fields.TERM, fields.DF, *tested_fields(candidates), *judged)
    note = "" if path else _why_no_move(candidates, found, strategy)
    tables = (
        Table("path", "Moves made", shown, path, note, help=PATH_HELP),
        Table(
            "rounds",
            "Every candidate",
            (STEP, *move_fields(candidates, by)),
            rows,
            follows=Follows("path", "step"),
            help=ROUNDS_HELP,
        ),
    )
    return Section(PATH_VIEW, tables, (_figure(candidates, found, by),))


def _notices(candidates: Candidates, found: Walk, options: StepwiseOptions, search: Search | None) -> list[Notice]:
    notices = separation_notices(candidates, found.chosen, "the selected model")
    notices += dependence_notices(candidates, found.chosen)
    if found.ending in ENDINGS:
        notices.append(_ending(found, options))
    names = listed(candidates.names_in(found.chosen), MAX_TERMS_IN_NOTICE) or NO_TERMS
    notices.append(Notice("selected-terms", "info", f"Selected: {names}.", use_model(candidates, found.chosen)))
    notices.append(OPTIMISTIC if search is None else OPTIMISTIC_WITH_BUTTON)
    return notices


def _ending(found: Walk, options: StepwiseOptions) -> Notice:
    if found.ending == "cycle":
        return Notice("stopped-cycle", "warning", f"{ENDINGS['cycle']} Lower alpha to enter.")
    if found.ending != "cap":
        return Notice(f"stopped-{found.ending}", "warning", ENDINGS[found.ending])
    if options.direction == "backward":
        return Notice("stopped-cap", "info", "The model has as many terms as the size cap allows.")
    return Notice("stopped-cap", "info", ENDINGS["cap"])


def _why_no_move(candidates: Candidates, found: Walk, strategy: Strategy) -> str:
    if not found.rounds[0].has_open_move:
        return "No move is open from the starting model."
    if found.ending == "no-room":
        return "There are too few rows for a further term."
    if strategy.by == "p":
        return f"No open move passes its {vocabulary_of(candidates.spec).comparison}."
    return "No open move improves on the starting model."


def _record(candidates: Candidates, found: Walk, options: StepwiseOptions) -> Record:
    start = candidates.formula_of(found.rounds[0].terms)
    test = vocabulary_of(candidates.spec).comparison
    search = search_phrase(options.direction, options.by, options.enter, options.leave, test)
    asides = []
    if options.start:
        terms = listed(candidates.names_of(found.rounds[0].terms), MOST_NAMED) or "no terms"
        asides.append(f"starting from the model with {terms}")
    if options.whole_path:
        asides.append("along the whole path")
    if asides:
        search += f", {', '.join(asides)},"
    names = listed(candidates.names_in(found.chosen), MOST_NAMED) or "no terms"
    sentence = f"{search[0].upper()}{search[1:]} chose {names}."
    if found.ending in ENDINGS and found.ending != "cap":
        sentence += f" {ENDINGS[found.ending]}"
    locked = candidates.formula_of(sorted(candidates.rules.forced))
    record = search_record(candidates, sentence, start=start, chosen=candidates.formula_of(found.chosen), locked=locked)
    return replace(record, stopped_short=found.ending in ENDINGS)


def _start(data: Dataset, text: str | None, candidates: Candidates) -> tuple[set[int] | None, list[Notice]]:
    """The terms of the starting model, if one is given, and a notice of those that the rules add to it."""
    if text is None:
        return None, []
    formula = candidates.design.formula
    asked = set(find_terms((term.text for term in read_formula(text, data, formula).terms), formula, data))
    asked.update(*(candidates.held_lines[term] for term in list(asked)))
    start = candidates.rules.completed(asked)
    if start == asked:
        return start, []
    added = listed(candidates.names_of(sorted(start - asked)))
    message = f"The starting model also holds {added}: locked, or needed by an interaction."
    return start, [Notice("start-widened", "info", message)]


def _figure(candidates: Candidates, found: Walk, by: Criterion) -> Figure:
    scores = numbers(candidates.scorer.likelihoods(found.rounds).criterion(by))
    names = ["Start"]
    for before, term in zip(found.rounds, found.moved, strict=False):
        names.append(move_label(candidates.names[term], before.inside[term]))
    gains = np.append(np.inf, abs(np.diff(scores)))
    gains[found.selected] = np.inf
    chosen = most_important(gains, keep_order=True)
    names = chosen.names(names)
    shown = numbers(np.array(scores)[chosen.places])
    steps = numbers(np.arange(len(shown)))
    at = float(chosen.places.tolist().index(found.selected))
    selected = Points([scores[found.selected]], [at], colour=1, label="Selected", large=True)
    layers = (Line(shown, steps), Points(shown, steps, names=names, large=True), selected)
    label = fields.CRITERIA[by].label
    title = chosen.title(f"{label} along the path", "main steps")
    return Figure("path", title, Axis(label), Axis("", names), layers)


def check_in_r(checks: Checks, options: StepwiseOptions, result: Result) -> None:
    if has_mixed_model(checks, result):
        _mixed_r_checks.check_stepwise(checks, options, options.strategy, result)
        return
    models = use_search(checks, options, result)
    path = result.tables["path"].rows
    checks.list_models([models["start"], *(row["formula"] for row in path)])
    names = names_in_r(checks)
    checks.check(
        "each move", f"do.call(rbind, Map({names.test}, head(models, -1), models[-1]))", path, names.keys_of_test
    )
    checks.check("each model", f"{names.statistics}(models[-1])", path, names.move_keys)
    is_plain = is_plain_search(checks, models["candidates"], options)
    if options.whole_path or options.max_terms is not None or result.record.stopped_short or not is_plain:
        checks.unchecked.append("that each move was the best one")
        return
    lowest = checks.speller.formula(models["locked"])
    arguments = f'models[[1]], list(lower = {lowest}, upper = formula(m)), direction = "{options.direction}"'
    # R's step() holds theta fixed in a round, and rounds the weights of a yes/no model.
    can_step = checks.spec.is_least_squares or (checks.spec.family != "negbin" and not options.weights)
    if options.by in ("aic", "bic") and can_step:
        penalty = "2" if options.by == "aic" else "log(nobs(m))"
        checks.say(f'left <- step({arguments}, k = {penalty}, trace = 0)$anova[["Resid. Dev"]][-1]')
    elif options.by == "p":
        checks.say(f"left <- walk({arguments}, by_p({options.enter}, {options.leave}, {names.test}))")
    else:
        checks.say(f'left <- walk({arguments}, by_criterion("{options.by}", {names.statistics}))')
    checks.check("R's own search", "list(moves = length(left))", [{"moves": len(path)}], "moves")
    checks.check("R's own path", f"list({names.loss} = left)", path, names.loss)
    chosen = [row for row in path if row["formula"] == result.record.models["chosen"]]
    checks.check(
        "the chosen model", f"list({names.loss} = deviance({checks.lm(models['chosen'])}))", chosen, names.loss
    )


ANALYSIS = Analysis(
    name="stepwise",
    options=StepwiseOptions,
    run=run,
    views=(PATH_VIEW, SELECTED_VIEW),
    topics=(
        Topic("stepwise", "Stepwise selection", ("path",), view=PATH_VIEW),
        Topic("rounds", "Every candidate at each step", ("rounds",), optional=True),
    ),
    check_in_r=check_in_r,
    arguments=("candidates",),
    compiled=True,
    needs_least_squares=None,
)
