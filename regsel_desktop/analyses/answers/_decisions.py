"""What Build decided, each as a line that says why, with the button that undoes it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from regsel_desktop.actions import ChangeOptions
from regsel_desktop.analyses.answers._built import Built
from regsel_desktop.analyses.answers._kind import may_be_counts
from regsel_desktop.analyses.answers._origin import BuildOrigin, Move
from regsel_desktop.analyses.answers._predictors import Reason
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.timeline import period_name_of
from regsel_desktop.messages import Remedy, counted, listed
from regsel_desktop.results.tables import Field, Row, Table

MAX_NAMED = 5
MAX_LEFT_OUT_NAMED = 12
FIELDS = (
    Field("decision", "Decision", "text", "What was done."),
    Field("reason", "Why", "text", "The reason for it."),
)
SET_ASIDE: dict[Reason, str] = {
    "identifier": "An identifier names a row, and says nothing about another.",
    "derived": "A column made from the response would give the answer away.",
    "restates": "A column that all but restates the response is seldom known before it.",
    "worked-out": "It can be worked out from {sources}, so it would give the answer away.",
    "uninformative": "Too few rows differ from the rest to learn anything from.",
    "extreme": "Values beyond 1e-50 to 1e50 in size cannot be fitted.",
    "unknown-ahead": "It is blank in every row to be forecast.",
}
JUDGEMENTS = ("identifier", "restates", "worked-out", "unknown-ahead")  # the user may overrule them one by one
NOT_DONE: dict[Move, str] = {
    "fill": "Left out the rows with blanks",
    "lump": "Kept rare levels apart",
    "log": "Kept the response on its own scale",
    "log-variables": "Took the log of no variable",
    "curves": "Tried no curves",
    "interactions": "Tried no interactions",
    "selection": "Kept every variable",
    "groups": "Set no Groups",
    "time": "Set no Time",
    "trend": "Tried no trend",
    "season": "Tried no season",
    "lags": "Tried no earlier values",
    "exposure": "Took no column as the exposure",
}
HELP = "Each line is one decision of Build a model. Undo builds again without it."
ASKED = "You asked for this."


@dataclass(frozen=True)
class Decision:
    kind: str  # for programs that read the JSON
    text: str
    reason: str
    remedy: Remedy | None = None


def decisions_table(data: Dataset, built: Built, origin: BuildOrigin) -> Table:
    decisions = [
        *_kind(data, built, origin),
        *_structure(data, origin),
        *_set_aside(built, origin),
        *_of_time(data, built, origin),
        *_made(data, built, origin),
        *_undone(data, origin),
    ]
    rows: list[Row] = [{"kind": each.kind, "decision": each.text, "reason": each.reason} for each in decisions]
    remedies = tuple(each.remedy for each in decisions)
    return Table("decisions", "How it was built", FIELDS, rows, remedies=remedies, help=HELP)


def _kind(data: Dataset, built: Built, origin: BuildOrigin) -> Iterator[Decision]:
    if built.target.has_case_weights:
        why = (
            "The search counts no more cases than there are rows. The fit still counts a row as often as its weight, "
            "so for survey weights choose robust errors."
        )
        yield Decision("weights", f"Scaled down {origin.weights} to choose the terms", why)
    if built.target.event:
        why = "The response has two outcomes, so the model is a logistic regression."
        yield Decision("yes-no", f"Modelled the chance of {built.target.event}", why)
    elif not built.target.spec.is_gaussian:
        why = "It holds whole numbers from 0 up. A count model never predicts below zero, and allows for the skew."
        per = f", in proportion to {origin.exposure}" if origin.offsets else ""
        undo = Remedy("Undo", ChangeOptions({"family": "gaussian"}))
        yield Decision("count", f"Modelled {built.column} as a count{per}", why, undo)
        if origin.offsets:
            why = f"Twice the {origin.exposure} means twice the {built.column}, so the other effects are on the rate."
            without = [*(move for move in origin.without if move != "exposure"), "exposure"]
            undo = Remedy("Undo", ChangeOptions({"exposure": None, "without": without}))
            yield Decision("exposure", f"Took {origin.exposure} as the exposure", why, undo)
    elif origin.family == "gaussian" and may_be_counts(data, origin):
        redo = Remedy("Redo", ChangeOptions({"family": "auto"}))
        yield Decision("without-count", f"Modelled {built.column} as a number, not a count", ASKED, redo)


def _set_aside(built: Built, origin: BuildOrigin) -> Iterator[Decision]:
    for reason, why in SET_ASIDE.items():
        names = [name for name, its_reason in built.set_aside.items() if its_reason == reason]
        if reason in JUDGEMENTS:
            for name in names:
                undo = Remedy("Undo", ChangeOptions({"keep": [*origin.keep, name]}))
                sources = listed([built.column, *built.sources.get(name, ())])
                yield Decision(reason, f"Set aside {name}", why.format(sources=sources), undo)
        elif names:
            yield Decision(reason, f"Set aside {listed(names, MAX_NAMED)}", why)


def _decided(origin: BuildOrigin, move: Move, text: str, reason: str) -> Decision:
    undo = ChangeOptions({"without": [*(other for other in origin.without if other != move), move]})
    return Decision(move, text, reason, Remedy("Undo", undo))


def _structure(data: Dataset, origin: BuildOrigin) -> Iterator[Decision]:
    """Whether Build set them or the user did. In the window, Undo clears the setting."""
    if data.groups:
        why = f"Rows of one {data.groups} are not separate evidence. Each {data.groups} gets a level of its own"
        why += ", and its own series." if data.time else ", and is held out whole when the model is tested."
        yield _decided(origin, "groups", f"Grouped the rows by {data.groups}", why)
    if data.time:
        why = "The model is tested as a forecast would be: it learns from earlier rows, and predicts later ones."
        yield _decided(origin, "time", f"Ordered the rows in time by {data.time}", why)


def _of_time(data: Dataset, built: Built, origin: BuildOrigin) -> Iterator[Decision]:
    terms = built.time_terms
    period = period_name_of(data)
    if any(term.kind == "trend" for term in terms):
        yield _decided(origin, "trend", "Added a trend", f"{built.column} moves steadily one way over time.")
    if parts := [term.part for term in terms if term.kind == "season"]:
        why = f"{built.column} has ups and downs that come round with the calendar."
        yield _decided(origin, "season", f"Added a season, by {listed(parts)}", why)
    lags = [
        f"{term.column} {counted(term.periods, period)} before" for term in terms if term.kind in ("own_lag", "lag")
    ]
    lags += [f"the change in {term.column}" for term in terms if term.kind == "change"]
    if lags:
        why = "The past clearly adds to the rest of the model."
        yield _decided(origin, "lags", f"Used {listed(lags, MAX_NAMED)}", why)


def _made(data: Dataset, built: Built, origin: BuildOrigin) -> Iterator[Decision]:
    decided = partial(_decided, origin)
    used = built.used
    if filled := [each.name for each in used if data.columns[each.name].missing[built.rows].any() and each.is_filled]:
        why = "So no row is lost. A number gets its average and a marker, and a category gets a level for blanks."
        yield decided("fill", f"Filled the blanks of {listed(filled, MAX_NAMED)}", why)
    if lumped := [each.name for each in used if (each.lump_below or 1) > 1]:
        why = "A level with only a few rows cannot be estimated on its own."
        yield decided("lump", f"Pooled the rare levels of {listed(lumped, MAX_NAMED)} as Other", why)
    if apart := [each.name for each in used if each.has_rare_levels_apart]:
        why = "They clearly differ from each other, although each rests on only a few rows."
        yield Decision("rare-levels-apart", f"Kept rare levels of {listed(apart, MAX_NAMED)} apart", why)
    if built.is_logged:
        why = "The data fit better when effects and misses are percentages than when they are amounts."
        yield decided("log", f"Modelled the log of {built.column}", why)
    if logged := [each.name for each in used if each.log_shift is not None]:
        why = "Otherwise a few very large values would decide the effect."
        yield decided("log-variables", f"Took the log of {listed(logged, MAX_NAMED)}", why)
    if built.predictors and "selection" not in origin.without:
        yield decided("selection", *_selection(built))
    if curved := [term[0].name for term in built.terms if len(term) == 1 and term[0].curved]:
        why = "A curve fits clearly better than a straight line."
        yield decided("curves", f"Fitted a curve for {listed(curved, MAX_NAMED)}", why)
    if products := [" × ".join(form.name for form in term) for term in built.terms if len(term) > 1]:
        why = f"Of {counted(built.pairs_tried, 'pair')} tried, here the effect of one clearly depends on the other."
        yield decided("interactions", f"Added {listed(products, MAX_NAMED)}", why)


def _selection(built: Built) -> tuple[str, str]:
    """What was kept, and why."""
    offered = counted(len(built.predictors), "variable")
    if not built.used:
        return f"Kept none of {offered}", f"They explain no more of {built.column} than chance would."
    if len(built.used) == len(built.predictors):
        return f"Kept {len(built.used):,} of {offered}", "Each adds something to the rest."
    left_out = [name for name, predictor in built.predictors.items() if predictor not in built.used]
    why = f"Left out, for adding too little or repeating those kept: {listed(left_out, MAX_LEFT_OUT_NAMED)}."
    return f"Kept {len(built.used):,} of {offered}", why


def _undone(data: Dataset, origin: BuildOrigin) -> Iterator[Decision]:
    for name in origin.keep:
        redo = Remedy("Redo", ChangeOptions({"keep": [other for other in origin.keep if other != name]}))
        yield Decision("kept", f"Considered {name}", ASKED, redo)
    for move in origin.without:
        if {"groups": data.groups, "time": data.time, "exposure": origin.exposure}.get(
            move
        ):  # the user has set it since
            continue
        redo = Remedy("Redo", ChangeOptions({"without": [other for other in origin.without if other != move]}))
        yield Decision(f"without-{move}", NOT_DONE[move], ASKED, redo)
