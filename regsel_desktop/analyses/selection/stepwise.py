"""Forward, backward and two-way selection, with the whole trace."""

from typing import Annotated, Literal

import numpy as np
import pydantic

from regsel_desktop.actions import UseModel
from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.options import AlphaOptions, Pick
from regsel_desktop.analyses.selection._moves import ACTION, CLASSICAL_F, STEP_AIC, move_fields, move_rows, scores_of
from regsel_desktop.analyses.selection._r_checks import is_plain_search, use_search
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.searches import OPTIMISTIC, OPTIMISTIC_WITH_BUTTON, read_candidates, search_phrase
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.formula import find_terms, read_formula
from regsel_desktop.engine.criteria import Criterion
from regsel_desktop.engine.stepwise.search import Direction, Strategy, Walk, walk
from regsel_desktop.messages import Notice, Remedy, listed
from regsel_desktop.models.candidates import Candidates
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.results.figures import Axis, Figure, Line, Points, numbers
from regsel_desktop.results.formatting import NO_TERMS
from regsel_desktop.results.record import MOST_NAMED, Record
from regsel_desktop.results.result import Result, Search, Section, Selection, View
from regsel_desktop.results.tables import Field, Follows, Row, Table

PATH_VIEW = View("path", "Path")
SELECTED_VIEW = View("selected", "Selected")
STEP = Field("step", "Step", "count", "The moves in the order that they were made.")
ENDINGS = {
    "no-room": "The search stopped short: a further term would leave too few residual degrees of freedom.",
    "cap": "The search stopped at the size cap.",
    "perfect": "The search stopped because the model fits perfectly.",
    "cycle": "The search stopped because it came back to a model that it had left.",
}


class StepwiseOptions(AlphaOptions, frozen=True):
    direction: Direction = pydantic.Field("both", title="Direction", description="which moves are allowed")
    by: Literal["aic", "aicc", "bic", "p"] = pydantic.Field("aic", title="By", description="what decides a move")
    whole_path: bool = pydantic.Field(
        False, title="Whole path", description="take the best move by SSE to the very end, then pick by the criterion"
    )
    start: Annotated[str | None, Pick("model", "Default")] = pydantic.Field(
        None, title="Start from", description="the formula of the starting model"
    )


def run(data: Dataset, options: StepwiseOptions, progress: Progress) -> Result:
    strategy = Strategy(options.direction, options.by, options.enter, options.leave, options.whole_path)
    candidates = read_candidates(data, options, progress)
    start, notices = _start(data, options.start, candidates)
    found = walk(candidates.problem, candidates.rules, strategy, start, progress)
    by = strategy.criterion

    rounds = move_rows(candidates, found.rounds, by, options.by == "p")
    made = {(step + 1, candidates.names[term]) for step, term in enumerate(found.moved)}
    path: list[Row] = []
    for row in rounds:
        if (row["step"], row["term"]) in made:
            row["strong"] = True
            formula = candidates.formula_of(found.rounds[len(path) + 1].terms)
            path.append({**row, "formula": formula, "strong": len(path) + 1 == found.selected})
    chosen = found.rounds[found.selected].terms
    names = candidates.names_of(chosen)
    if found.ending in ENDINGS:
        notices.append(_ending(found, options))
    use = Remedy("Use this model", UseModel(candidates.formula_of(chosen)))
    notices.append(Notice("selected-terms", "info", f"Selected: {listed(names, 12) or NO_TERMS}.", use))
    if options.whole_path or options.start:  # Validate cannot repeat these
        selection = Selection(formula=candidates.formula_of(chosen))
        notices.append(OPTIMISTIC)
    else:
        search = Search(options.direction, options.by, options.enter, options.leave)
        selection = Selection(search, candidates.formula_of(chosen))
        notices.append(OPTIMISTIC_WITH_BUTTON)

    shown = [STEP, ACTION, fields.TERM, fields.DF, fields.SSE, CLASSICAL_F, fields.P, fields.CRITERIA[by]]
    if by == "aic":
        shown.append(STEP_AIC)
    path_table = Table("path", "Moves made", tuple(shown), path, "" if path else _why_no_move(found, options))
    trace = Table("rounds", "Every candidate", (STEP, *move_fields(by)), rounds, follows=Follows("path", "step"))
    selected = Table("selected", "Selected terms", (fields.TERM,), [{"term": name} for name in names])
    sections = (
        Section(PATH_VIEW, (path_table, trace), (_figure(candidates, found, by),)),
        Section(SELECTED_VIEW, (selected,), text=candidates.formula_of(chosen)),
    )
    record = _record(candidates, found, options)
    return Result(candidates.problem.n, sections, (*candidates.notices, *notices), record=record, selection=selection)


def _ending(found: Walk, options: StepwiseOptions) -> Notice:
    if found.ending == "cycle":
        return Notice("stopped-cycle", "warning", f"{ENDINGS['cycle']} Lower alpha to enter.")
    if found.ending != "cap":
        return Notice(f"stopped-{found.ending}", "warning", ENDINGS[found.ending])
    if options.direction == "backward":
        return Notice("stopped-cap", "info", "The model has as many terms as the size cap allows.")
    return Notice("stopped-cap", "info", ENDINGS["cap"])


def _why_no_move(found: Walk, options: StepwiseOptions) -> str:
    if np.isnan(found.rounds[0].moves[:, 0]).all():
        return "No move is open from the starting model."
    if found.ending == "no-room":
        return "There are too few rows for a further term."
    if options.by == "p":
        return "No open move passes its F test."
    return "No open move improves on the starting model."


def _record(candidates: Candidates, found: Walk, options: StepwiseOptions) -> Record:
    start = candidates.formula_of(found.rounds[0].terms)
    chosen = found.rounds[found.selected].terms
    search = search_phrase(options.direction, options.by, options.enter, options.leave)
    asides = []
    if options.start:
        asides.append(f"starting from {start}")
    if options.whole_path:
        asides.append("along the whole path")
    if asides:
        search += f", {', '.join(asides)},"
    names = listed(candidates.names_of(chosen), MOST_NAMED) or "no terms"
    sentence = f"{search[0].upper()}{search[1:]} chose {names}."
    if found.ending in ENDINGS and found.ending != "cap":
        sentence += f" {ENDINGS[found.ending]}"
    locked = candidates.formula_of(sorted(candidates.rules.forced))
    return candidates.record(sentence, start=start, chosen=candidates.formula_of(chosen), locked=locked)


def _start(data: Dataset, text: str | None, candidates: Candidates) -> tuple[set[int] | None, list[Notice]]:
    if text is None:
        return None, []
    formula, rules = candidates.design.formula, candidates.rules
    asked = set(find_terms((term.text for term in read_formula(text, data, formula).terms), formula, data))
    start = asked.union(rules.forced, *(rules.needs[term] for term in asked))
    added = listed(candidates.names_of(sorted(start - asked)))
    message = f"The starting model also holds {added}: locked, or needed by an interaction."
    return start, [Notice("start-widened", "info", message)] if added else []


def _figure(candidates: Candidates, found: Walk, by: Criterion) -> Figure:
    sse, rank = np.array([(now.sse, now.rank) for now in found.rounds]).T
    scores = numbers(scores_of(candidates, sse, rank)[by])
    signs = ("−" if now.inside[term] else "+" for now, term in zip(found.rounds, found.moved, strict=False))
    names = ["Start", *(f"{sign} {candidates.names[term]}" for sign, term in zip(signs, found.moved, strict=True))]
    steps, label = numbers(np.arange(len(scores))), fields.CRITERIA[by].label
    selected = Points([scores[found.selected]], [found.selected], colour=1, label="Selected", large=True)
    layers = (Line(scores, steps), Points(scores, steps, names=names, large=True), selected)
    return Figure("path", f"{label} along the path", Axis(label), Axis("", names), layers)


def check_in_r(checks: Checks, options: StepwiseOptions, result: Result) -> None:
    models = use_search(checks, options, result)
    path = result.tables["path"].rows
    checks.list_models([models["start"], *(row["formula"] for row in path)])
    checks.check("each move", "do.call(rbind, Map(nested, head(models, -1), models[-1]))", path, "df ss f p")
    checks.check("each model", "statistics(models[-1])", path, "sse aic aicc bic step_aic")
    stopped = any(notice.code.startswith("stopped") for notice in result.notices)
    is_plain = is_plain_search(checks, models["candidates"], options)
    if options.whole_path or options.max_terms is not None or stopped or not is_plain:
        checks.unchecked.append("that each move was the best one")
        return
    lowest = checks.speller.formula(models["locked"])
    arguments = f'models[[1]], list(lower = {lowest}, upper = formula(m)), direction = "{options.direction}"'
    if options.by in ("aic", "bic"):
        penalty = "2" if options.by == "aic" else "log(nobs(m))"
        checks.say(f'sse <- step({arguments}, k = {penalty}, trace = 0)$anova[["Resid. Dev"]][-1]')
    else:
        rule = f"by_p({options.enter}, {options.leave})" if options.by == "p" else "by_aicc"
        checks.say(f"sse <- walk({arguments}, {rule})")
    checks.check("R's own search", "list(moves = length(sse))", [{"moves": len(path)}], "moves")
    checks.check("R's own path", "list(sse = sse)", path, "sse")
    chosen = f"list(sse = deviance({checks.lm(models['chosen'])}))"
    checks.check("the chosen model", chosen, path[-1:], "sse")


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
)
