"""Which rows are to be predicted: new ones, those whose response is blank, a holdout, or the data's own."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal

import numpy as np
import pydantic

from regsel_desktop.actions import ChangeOptions, WindowCommand
from regsel_desktop.arrays import Flags, Ints
from regsel_desktop.data.column import LAST_DAY, Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.nodes import Node
from regsel_desktop.data.hints import IDENTIFIER_NAME, counts_rows
from regsel_desktop.data.series import series_of
from regsel_desktop.design.labels import variable_label
from regsel_desktop.messages import Notice, Refusal, Remedy, counted
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.own_scale import own_scale
from regsel_desktop.models.prediction import predictors_of
from regsel_desktop.models.responses import outcomes_in
from regsel_desktop.progress import Progress

WhichRows = Literal["automatic", "blank", "holdout", "at-risk", "all"]
RowsKind = Literal["new", "next", "blank", "holdout", "at-risk", "all"]
MAX_ROWS_AHEAD = 1_000_000
ABSENT = "column-absent"
OPEN_NEW_ROWS = Remedy("Open new rows…", WindowCommand("open-new-rows"))


@dataclass(frozen=True)
class NewRows:
    """`prepared` gives them after the same steps as the training rows."""

    digest: str
    prepared: Callable[[Progress], Dataset] = field(compare=False)
    name: str = ""  # of their sheet or file

    def prepared_now(self, progress: Progress) -> "NewRows":
        """The same rows, for an analysis that needs them more than once."""
        rows = self.prepared(progress)
        return replace(self, prepared=lambda _: rows)


# In the key of a request, the rows are known by their digest.
NewRowsOption = Annotated[pydantic.InstanceOf[NewRows], pydantic.PlainSerializer(lambda rows: rows.digest)]


@dataclass(frozen=True, eq=False)
class RowsToPredict:
    data: Dataset  # of these rows alone
    kind: RowsKind
    numbers: Ints  # from 1: in the new table, or else in the data
    description: str  # such as "New listings" or "the held-out rows"
    identifier: str | None  # the column that names them
    notices: tuple[Notice, ...] = ()

    @property
    def are_known(self) -> bool:
        """Whether they have responses to set beside their predictions."""
        return self.kind in ("holdout", "all")

    @property
    def are_ranked(self) -> bool:
        """Whether they are the data's own, which are listed from the highest prediction down."""
        return self.kind in ("at-risk", "all")

    def names(self, places: Ints) -> list[str]:
        """What some of the rows are called. One without an identifier goes by its number."""
        numbered = [f"Row {number}" for number in self.numbers[places].tolist()]
        if self.identifier is None:
            return numbered
        column = self.data.columns[self.identifier]
        return [column.text(value) or other for value, other in zip(column.values[places], numbered, strict=True)]


def rows_to_predict(
    fit: Fit, new: NewRows | None, progress: Progress, which: WhichRows = "automatic"
) -> RowsToPredict | None:
    """The new rows if there are any, or else those whose response is blank, or else a sealed holdout.

    None if there is nothing of the kind. Refuses new rows that lack a column of the model.
    """
    if new and which == "automatic":
        return _new(fit, new, progress)
    data = fit.design.frame.data
    if which == "at-risk":
        return _at_risk(fit)
    if which == "all":
        message = "The model was fitted to these rows, so it predicts them better than it will new ones."
        notice = Notice("own-rows", "info", message)
        return _of_data(fit, data.available, "all", "all rows, the highest first", (notice,))
    response = variable_label(own_scale(fit.design.formula.response, fit.design.frame).argument)
    usable = data.with_seal(False).available
    blank = usable & has_blank_response(data, fit.design.formula.response)
    held_out = np.zeros_like(usable) if data.sealed is None else usable & data.sealed
    if blank.any() and which != "holdout":
        description = f"the rows where {response} is blank"
        notices = []
        if others := int((held_out & ~blank).sum()):
            message = f"These are {description}. There is also a holdout of {counted(others, 'row')} to predict."
            remedy = Remedy("Predict the holdout", ChangeOptions({"rows": "holdout"}))
            notices.append(Notice("holdout-not-predicted", "info", message, remedy))
        return _of_data(fit, blank, "blank", description, tuple(notices))
    if held_out.any() and which != "blank":
        return _of_data(fit, held_out, "holdout", "the held-out rows")
    return None


def next_periods(fit: Fit, count: int) -> RowsToPredict:
    """For each series, those after its last known response. They keep whatever never changes within a group."""
    data = fit.design.frame.data
    timeline = series_of(data, "A forecast")
    if timeline.spacing is None:
        message = f"{timeline.name} is not evenly spaced, so the next dates are unknown. Give them as new rows."
        raise Refusal(message, remedy=OPEN_NEW_ROWS)
    is_known = data.with_seal(False).available & ~has_blank_response(data, fit.design.formula.response)
    known = timeline.ordered[is_known[timeline.ordered]]
    is_same_series = np.diff(timeline.series[known]) == 0
    last = known[np.append(~is_same_series, True)]
    if len(last) * count > MAX_ROWS_AHEAD:
        raise Refusal(f"That would be {len(last) * count:,} forecasts, and the limit is {MAX_ROWS_AHEAD:,}.")
    columns = {}
    for name, column in _with_left_out(data).items():
        if data.groups and not np.diff(column.values[known])[is_same_series].any():
            columns[name] = column.take(np.repeat(last, count))
    times = np.concatenate([timeline.following(row, count) for row in last])
    if timeline.column.kind == "date" and times.max() > LAST_DAY:
        raise Refusal("Those periods would run past the year 9999.")
    columns[timeline.name] = replace(timeline.column, values=times)
    description = f"the next {counted(count, timeline.period_name)}"
    return RowsToPredict(Dataset(columns, ""), "next", np.arange(1, len(times) + 1), description, timeline.name)


def has_blank_response(data: Dataset, response: Node) -> Flags:
    """For every row of the data. A response that is there but undefined, as the log of 0 is, is not blank."""
    blank = np.zeros(data.row_count, np.bool_)
    for name in data.columns.keys() & response.present_names():
        blank |= data.columns[name].missing
    return blank


def _new(fit: Fit, new: NewRows, progress: Progress) -> RowsToPredict:
    rows = new.prepared(progress)
    predictors = predictors_of(fit)
    notices = tuple(notice for notice in rows.notices if notice.column in (None, *predictors))
    for notice in notices:
        if notice.code == ABSENT:
            raise Refusal(notice.message, remedy=OPEN_NEW_ROWS)
    identifier = _identifier(fit, rows)
    return RowsToPredict(rows, "new", np.arange(1, rows.row_count + 1), new.name or "the new rows", identifier, notices)


def _at_risk(fit: Fit) -> RowsToPredict | None:
    """The rows that have not had the event. None unless each row is a yes or a no."""
    outcomes = outcomes_in(fit.design) if fit.spec.family == "binomial" else None
    if outcomes is None:
        return None
    frame = fit.design.frame
    response = fit.design.formula.response
    column = frame.column(str(response))
    chosen = frame.data.available & ~column.missing & (column.values != outcomes.event_value)
    description = f"the rows where {variable_label(response)} is {outcomes.other}, the highest chance first"
    return _of_data(fit, chosen, "at-risk", description)


def _of_data(
    fit: Fit, chosen: Flags, kind: RowsKind, description: str, notices: tuple[Notice, ...] = ()
) -> RowsToPredict:
    columns = _with_left_out(fit.design.frame.data)
    rows = Dataset({name: column.take(chosen) for name, column in columns.items()}, "")
    return RowsToPredict(rows, kind, np.flatnonzero(chosen) + 1, description, _identifier(fit, rows), notices)


def _with_left_out(data: Dataset) -> dict[str, Column]:
    """An identifier still names its rows after a step has left it out."""
    left_out = {origin.name: origin.column for origin in data.lineage.origins if origin.name not in data.columns}
    return {**data.columns, **left_out}


def _identifier(fit: Fit, rows: Dataset) -> str | None:
    """An identifier of the data; or else text or an id that only these rows have; or else the date of each row."""
    known = _with_left_out(fit.design.frame.data)
    modelled = {name for node in fit.design.formula.variables for name in node.names()}
    filled = {name: column for name, column in rows.columns.items() if not column.missing.all()}
    for name, column in known.items():
        is_serial = column.kind == "number" and name not in modelled and counts_rows(name, column)
        if name in filled and (column.is_identifier or is_serial):
            return name
    for name, column in filled.items():
        may_name = column.kind == "category" or IDENTIFIER_NAME.search(name)
        if name not in known and may_name and _never_repeats(column):
            return name
    for name, column in known.items():
        if name in filled and column.kind == "date" and _never_repeats(column):
            return name
    return None


def _never_repeats(column: Column) -> bool:
    return len(np.unique(column.values[~column.missing])) == len(column.values) - column.missing_count
