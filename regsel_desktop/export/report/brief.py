"""The brief: what a model has found, for a manager, in three pages at most."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from regsel_desktop.analyses.shared.forecasts import TOTAL
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.export.figures import NAME_HEIGHT
from regsel_desktop.export.report import brief_experiment
from regsel_desktop.export.report.brief_predictions import awaits_predictions, predictions_chapter
from regsel_desktop.export.report.caveats import caveats_of
from regsel_desktop.export.report.document import Chapter, Exhibit
from regsel_desktop.export.report.effect_plots import on_one_scale
from regsel_desktop.export.report.page_count import page_count
from regsel_desktop.export.results import ResultSource
from regsel_desktop.messages import Notice, Refusal, counted, listed
from regsel_desktop.project.kept import searched_rows_of
from regsel_desktop.project.outline import title_of
from regsel_desktop.project.state import Project
from regsel_desktop.project.terms import candidates_of, model_of
from regsel_desktop.results.figures import Boxes, Figure, Points
from regsel_desktop.results.result import Result
from regsel_desktop.results.tables import ALL_COEFFICIENTS, Field, Row, Table
from regsel_desktop.units import PERCENT

MAX_PAGES = 3
MAX_EFFECTS = 6
LEAST_EFFECTS = 3  # to make room, the predictions go to the appendix before any of these does
MAX_LEADERS = 3
MAX_UNUSED = 8  # that are named
LEAST_LEAD = 0.005  # between two shares
# Of the figures, in inches.
EFFECT_HEIGHT = 1.25
AXIS_HEIGHT = 0.5
LEGEND_HEIGHT = 0.2
ACCURACY_HEIGHT = 2.1
CALIBRATION_POINTS = (
    "Each point is a group of such rows that were given much the same chance, and shows how often the outcome then "
    "happened."
)
CALIBRATION = (
    "Points on the dashed line mean that the chances can be taken at face value. The further they spread along it, the "
    "better the model tells cases apart."
)
ROW_POINTS = "Each point is one such row, and a perfect prediction would lie on the dashed line."
FORECAST_LINES = "The plot sets those forecasts beside what then happened."
IN_THE_APPENDIX = "The appendix lists the predictions."
UNTESTED = "How well it predicts new cases could not be measured."


@dataclass(frozen=True)
class Brief:
    chapters: tuple[Chapter, ...]
    overflow: tuple[Chapter, ...]  # for the appendix
    omissions: tuple[str, ...]


class _Layout(NamedTuple):
    """How much stands in the brief itself."""

    effects: int
    has_predictions: bool


def brief_of(source: ResultSource, before: Sequence[Chapter], whole: bool = False) -> Brief:
    """The fullest that fits its pages together with the chapters `before` it. Raises the model's refusal."""
    findings = _Findings(source.get("findings")[1])
    project = source.project
    omissions = []
    is_experiment = "design" in findings.result.tables
    if not findings.is_tested and not is_experiment:
        omissions.append(f"Left out of the report: Accuracy. {' '.join(findings.sentences[1:])}")
    notices = findings.result.notices
    predictions = None
    if awaits_predictions(project):
        try:
            predictions = predictions_chapter(source, whole, findings.event)
        except Refusal as refusal:
            omissions.append(f"Left out of the report: Predictions. {refusal}")
        else:  # a notice is in the analyst's words, so it waits for the appendix
            notices += predictions.notices
            predictions = replace(predictions, notices=())
    if is_experiment:
        opening = (*brief_experiment.chapters(findings.result), *filter(None, [predictions]))
        rest = (brief_experiment.other_means(findings.result), _checks(findings, notices))
        return Brief((*opening, brief_experiment.caveats(findings.result)), rest, tuple(omissions))
    is_searched = searched_rows_of(project.settings, model_of(project)) is not None
    caveats = Chapter("Caveats", points=caveats_of(findings.result, is_searched, bool(findings.effects)))
    total = next((notice.message for notice in notices if notice.code == TOTAL), "")
    notices = tuple(notice for notice in notices if notice.code != TOTAL)
    unused = _unused(project) if is_searched else ""

    for layout in _layouts():
        chapters = [
            _headline(findings, total),
            _what_matters(findings, unused),
            _effects(findings, layout.effects),
            _accuracy(findings, project.data),
        ]
        overflow = [_all_effects(findings), _checks(findings, notices)]
        if predictions:
            place = 1 if predictions.exhibits else len(chapters)  # a forecast is what its reader has come for
            if layout.has_predictions:
                chapters.insert(place, predictions)
            else:
                chapters.insert(place, replace(predictions, paragraphs=(IN_THE_APPENDIX,), tables=()))
                overflow.insert(0, replace(predictions, exhibits=()))
        chapters.append(caveats)
        if page_count(title_of(project), [*before, *chapters]) <= MAX_PAGES:
            break
    return Brief(tuple(chapters), tuple(overflow), tuple(omissions))


def _layouts() -> Iterator[_Layout]:
    """From the fullest to the barest."""
    for effects in range(MAX_EFFECTS, LEAST_EFFECTS - 1, -1):
        yield _Layout(effects, has_predictions=True)
    for effects in range(MAX_EFFECTS, 0, -1):
        yield _Layout(effects, has_predictions=False)


@dataclass(frozen=True)
class _Findings:
    """Reads the result behind the Summary tab."""

    result: Result

    @property
    def headline(self) -> Row:
        return self.result.tables["headline"].rows[0]

    @property
    def sentences(self) -> list[str]:
        return self.result.sections[0].text.splitlines()

    @property
    def is_tested(self) -> bool:
        return "beats_average" in self.headline

    @property
    def event(self) -> str | None:
        """Of a yes/no model."""
        return str(self.headline["event"]) if "event" in self.headline else None

    @property
    def effects(self) -> list[Row]:
        """In the order of their shares. A model that does no better than the average has none worth telling."""
        if self.headline.get("beats_average") is False or "effects" not in self.result.tables:
            return []
        return self.result.tables["effects"].rows


def _headline(findings: _Findings, total: str) -> Chapter:
    """The `total` of a forecast comes before its accuracy, unless the model has failed its test."""
    answer, *details = findings.sentences
    detail = " ".join(details) if findings.is_tested else UNTESTED
    if total and findings.headline.get("beats_average"):
        return Chapter("Main finding", lead=total, paragraphs=(f"{answer} {detail}",))
    return Chapter("Main finding", lead=answer, paragraphs=(detail, total) if total else (detail,))


def _unused(project: Project) -> str:
    """A reader who looks for a variable must learn that it was not forgotten."""
    used = {name for node in model_of(project).variables for name in node.names()}
    offered = dict.fromkeys(name for node in candidates_of(project).variables for name in node.names())
    names = [name for name in offered if name not in used and name not in model_of(project).response.names()]
    if not names:
        return ""
    return (
        f"Considered and left out: {listed(names, MAX_UNUSED)}. A variable that is left out may still matter, if it "
        "moves together with one that is in."
    )


def _what_matters(findings: _Findings, unused: str) -> Chapter:
    """A single variable has nothing to be ranked against."""
    heading = "What matters"
    figure = findings.result.figures.get("drivers")
    if len(findings.effects) < 2 or figure is None:
        return Chapter(heading)
    paragraphs = (
        _leaders(findings.result.tables["drivers"], str(findings.headline["response"])),
        "Each bar is one variable's share. Variables that move together split the credit.",
        *([unused] if unused else []),
    )
    # The sampling error of the shares, and the scale of the fit, are for the appendix.
    bars = tuple(layer for layer in figure.layers if isinstance(layer, Boxes))
    plain = replace(figure, x=replace(figure.x, label="Share of the variation"), layers=bars)
    return Chapter(heading, exhibits=(Exhibit(paragraphs, plain, _height(plain)),))


def _leaders(table: Table, response: str) -> str:
    """One variable is named as the first only if it is clearly ahead."""
    drivers = table.rows
    names = [_as_shown(table, row, "variable") for row in drivers[:MAX_LEADERS]]
    first, second = drivers[:2]
    margin = LEAST_LEAD + 2 * (_number(first, "std_error") + _number(second, "std_error"))
    if _number(first, "share") - _number(second, "share") > margin:
        return (
            f"In this model, {names[0]} accounts for the largest share of the variation in {response}, "
            f"followed by {listed(names[1:])}."
        )
    if len(drivers) == 2:
        return f"{listed(names)} account for similar shares of the variation in {response}."
    leaders = names[: len(drivers) - 1]
    return f"In this model, {listed(leaders)} account for the largest shares of the variation in {response}."


def _as_shown(table: Table, row: Row, key: str) -> str:
    """A cell of text, with labels in place of R's names."""
    (field,) = _fields(table, key)
    return field.labels.get(str(row[key]), str(row[key]))


def _number(row: Row, key: str) -> float:
    value = row[key]
    assert isinstance(value, float)
    return value


def _height(figure: Figure) -> float:
    height = max(len(figure.y.names or ()) * NAME_HEIGHT + AXIS_HEIGHT, EFFECT_HEIGHT)
    has_legend = any(layer.label for layer in figure.layers)
    return height + LEGEND_HEIGHT if has_legend else height


def _effects(findings: _Findings, count: int) -> Chapter:
    exhibits: list[Exhibit] = []
    for row in sorted(findings.effects, key=lambda row: not row.get("clear")):  # a clear effect has first claim
        figure = findings.result.figures.get(f"effect:{row['variable']}")
        if figure and figure.layers and len(exhibits) < count:
            if findings.event and figure.y.unit == PERCENT:  # the event's name is too long for so low a plot
                figure = replace(figure, y=replace(figure.y, label="Chance"))
            sentence = _as_shown(findings.result.tables["effects"], row, "sentence")
            exhibits.append(Exhibit((sentence,), figure, _height(figure), heading=figure.title))
    if not exhibits:
        return Chapter("Effects")
    figures = on_one_scale([exhibit.figure for exhibit in exhibits])
    exhibits = [replace(exhibit, figure=figure) for exhibit, figure in zip(exhibits, figures, strict=True)]
    subject = f"the chance of {findings.event}" if findings.event else findings.headline["response"]
    introduction = f"How {subject} differs between cases"
    if len(findings.effects) > 1:
        introduction += " that are alike in the model's other variables"
    introduction += ". A range in brackets, like a band or a line in a plot, shows the margin of error."
    if findings.event:
        introduction += " Points are percentage points, on average over all cases. An odds ratio of 1 is no difference."
    if any(exhibit.figure.y.names for exhibit in exhibits):
        introduction += " The number after a category is how many rows it has."
    if others := len(findings.effects) - len(exhibits):
        introduction += f" The appendix has {counted(others, 'more variable')}."
    return Chapter("Effects", paragraphs=(introduction,), exhibits=tuple(exhibits))


def _accuracy(findings: _Findings, data: Dataset) -> Chapter:
    if not findings.is_tested:
        return Chapter("Accuracy")
    figure = findings.result.figures["accuracy"]
    if findings.event:
        paragraphs = (f"{_test(data)} {CALIBRATION_POINTS}", CALIBRATION)
    else:
        has_points = any(isinstance(layer, Points) for layer in figure.layers)
        paragraphs = (
            f"{_test(data)} {ROW_POINTS if has_points else FORECAST_LINES}",
            "The typical miss is the average gap between the predicted and the actual value. "
            f"{_gain(findings.headline)}",
        )
    return Chapter("Accuracy", exhibits=(Exhibit(paragraphs, figure, ACCURACY_HEIGHT),))


def _test(data: Dataset) -> str:
    """How the rows that tested the model were kept from it."""
    if data.time:
        return "The model was tested on the later rows, each forecast by a model that knew only earlier ones."
    if data.groups:
        return f"The model was tested on rows whose whole {data.groups} was kept from it, as a new one would be."
    return "The model was tested on rows that were kept from it, as new cases would be."


def _gain(headline: Row) -> str:
    miss = _number(headline, "mae")
    guess = _number(headline, "guess_mae")
    rival = headline.get("guess", "guessing the average")
    if not miss < 0.99 * guess:
        return f"It is about the same as that of {rival}, or larger."
    if miss < 0.01 * guess:
        return f"It is under 1% of that of {rival}."
    return f"It is {1 - miss / guess:.0%} smaller than that of {rival}."


def _all_effects(findings: _Findings) -> Chapter:
    heading = "Every variable"
    if len(findings.effects) < 2:
        return Chapter(heading)
    drivers = findings.result.tables["drivers"]
    effects = findings.result.tables["effects"]
    shares = {row["variable"]: row["share"] for row in drivers.rows}
    fields = (*_fields(drivers, "variable", "share"), *_fields(effects, "sentence"))
    rows = [{**row, "share": shares.get(row["variable"])} for row in effects.rows]
    table = Table("effects", "Shares and effects", fields, rows, drivers.note, print_limit=ALL_COEFFICIENTS)
    return Chapter(heading, tables=(table,))


def _checks(findings: _Findings, notices: tuple[Notice, ...]) -> Chapter:
    card = checks_made(findings.result.tables["report_card"])
    return Chapter("Checks and notes", tables=(card,), notices=notices)


def checks_made(card: Table) -> Table:
    """A report card without the checks that could not be made, whose lines may hold a refusal."""
    return replace(card, rows=[row for row in card.rows if row["passed"] is not None], remedies=())


def _fields(table: Table, *keys: str) -> tuple[Field, ...]:
    return tuple(field for field in table.fields if field.key in keys)
