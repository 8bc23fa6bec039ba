"""The predictions as the brief lists them: what each row is called, its value, and its range."""

from collections.abc import Sequence
from dataclasses import replace

from regsel_desktop.analyses.shared.forecasts import FITTED
from regsel_desktop.analyses.shared.new_rows import has_blank_response
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.export.report.document import Chapter, Exhibit
from regsel_desktop.export.results import ResultSource
from regsel_desktop.project.new_rows import wants_next_periods, wants_rows_at_risk
from regsel_desktop.project.outline import model_if_any
from regsel_desktop.project.state import Project
from regsel_desktop.results.figures import Figure
from regsel_desktop.results.formatting import percent
from regsel_desktop.results.tables import Field, Table

MAX_ROWS_PRINTED = 200
MAX_AT_RISK = 20  # the rest are for a spreadsheet
MAX_CHARTS = 2
MAX_ASSUMPTIONS = 4
FORECAST_HEIGHT = 2.3  # inches
FORECAST_LIMITS = (
    "The range allows neither for changes of a kind that the past has not shown, nor for errors in any future values "
    "that the model was given."
)
CAUTION = "A caution marks a row that has no prediction, or whose prediction deserves less trust."


def awaits_predictions(project: Project) -> bool:
    """New rows, those whose response is blank, or those at risk. A holdout is a test, and nobody waits for it."""
    model = model_if_any(project)
    if model is None:
        return False
    is_blank = has_blank_response(project.data, model.response) & project.data.available
    is_asked_for = wants_next_periods(project) or wants_rows_at_risk(project)
    return project.new_rows is not None or is_asked_for or bool(is_blank.any())


def predictions_chapter(source: ResultSource, whole: bool, event: str | None) -> Chapter:
    """Raises the refusal of the prediction. `event` is that of a yes/no model. Only a forecast has exhibits."""
    _, result = source.get("predict", every_row=whole)
    full = result.tables["predictions"]
    keys = [field.key for field in full.fields]
    fields = full.fields[: keys.index("flag") + 1]  # what follows the caution is for the analyst
    if result.record.is_forecast:
        fields += _assumptions(full, source.project.data)
    title = full.title
    rows = full.rows
    if wants_rows_at_risk(source.project) and not whole and len(rows) > MAX_AT_RISK:
        title = f"The {MAX_AT_RISK} rows with the highest chance of {event}, among those that have not had it"
        rows = rows[:MAX_AT_RISK]
    note = CAUTION if any(row["flag"] for row in rows) else ""
    table = Table(full.name, title, fields, rows, note, print_limit=MAX_ROWS_PRINTED)
    level = percent(source.project.settings.level)
    reading = f"About {level} of cases should fall within their range, so quote the range with any one prediction."
    if result.record.is_forecast:
        reading = f"About {level} of actual values should fall within their range, so quote it with any forecast."
    if event:
        reading = (
            f"Each prediction is the chance of {event}: of 100 cases with a chance of 30%, expect it in about 30. "
            f"Its {level} interval says how well that chance is known."
        )
    if "back_fit" in keys and not result.record.is_forecast:
        reading = f"Each prediction is a middle value: a case is as likely to lie above it as below. {reading}"
    if result.record.is_forecast:
        exhibits = _forecast_exhibits(result.sections[0].figures, reading)
        return Chapter("Forecast", exhibits=exhibits, tables=(table,), notices=result.notices)
    return Chapter("Predictions", paragraphs=(reading,), tables=(table,), notices=result.notices)


def _assumptions(table: Table, data: Dataset) -> tuple[Field, ...]:
    """The future values that a forecast was given, such as the planned price, if they are few."""
    known = {"new_row", *(f"x:{name}" for name in (*data.structure_columns, *data.lag_columns))}
    columns = {f"x:{name}" for name in data.columns} - known
    given = tuple(field for field in table.fields if field.is_input and field.key in columns)
    return given if len(given) <= MAX_ASSUMPTIONS else ()


def _without_fit(chart: Figure) -> Figure:
    """In so small a chart, it would only blur the history."""
    return replace(chart, layers=tuple(layer for layer in chart.layers if layer.label != FITTED))


def _forecast_exhibits(charts: Sequence[Figure], reading: str) -> tuple[Exhibit, ...]:
    """A panel has a chart for each of its first groups."""
    first, *others = map(_without_fit, charts[:MAX_CHARTS])
    beside_others = (Exhibit((), chart, FORECAST_HEIGHT) for chart in others)
    return (Exhibit((reading, FORECAST_LIMITS), first, FORECAST_HEIGHT), *beside_others)
