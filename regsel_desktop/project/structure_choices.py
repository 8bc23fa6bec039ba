"""What the window offers for Groups, for Time and for the kind of errors."""

import typing

import numpy as np

from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.memo import MemoTopic
from regsel_desktop.design.response import are_whole
from regsel_desktop.models.spec import Errors
from regsel_desktop.project.responses import WORD
from regsel_desktop.project.state import Project
from regsel_desktop.project.structure import groups_of, has_random_intercept, mixed_errors, time_of

MAX_ROWS_LOOKED_AT = 1000  # a menu must not wait for a long table
NAMED_AS_TIME = {"t", "time", "year", "quarter", "month", "week", "day", "period", "wave"}
TIME_ERRORS: dict[Errors, str] = {"auto": "Automatic", "serial": "Serial (autocorrelated)", "HAC": "Newey-West (HAC)"}

_WHOLE = MemoTopic[None, list[str]]()


def group_columns(data: Dataset) -> list[str]:
    """Those whose values could name groups, with the categories first."""
    names = [name for name in _whole_columns(data) if name != data.time]
    return sorted(names, key=lambda name: data.columns[name].kind != "category")


def time_columns(data: Dataset) -> list[str]:
    """The dates, and then the whole numbers that are named as a time is. A column's menu takes any other number."""
    dates = [name for name, column in data.columns.items() if column.kind == "date"]
    numbers = [name for name in _whole_columns(data) if data.columns[name].kind == "number"]
    named = [name for name in numbers if NAMED_AS_TIME & {word.lower() for word in WORD.findall(name)}]
    return [name for name in (*dates, *named) if name != data.groups]


def _whole_columns(data: Dataset) -> list[str]:
    """Remembered with the data, since the window asks after every edit."""
    return data.remember(_WHOLE, None, lambda: [name for name, column in data.columns.items() if _is_whole(column)])


def _is_whole(column: Column) -> bool:
    top = column.values[:MAX_ROWS_LOOKED_AT]
    return column.is_factor or bool(are_whole(top[~np.isnan(top)]).all())


def error_choices(project: Project) -> dict[Errors, str]:
    """The kinds of errors that suit the project's model, each with its words."""
    settings = project.settings
    groups = groups_of(settings)
    choices: dict[Errors, str] = {}
    if settings.se == "cluster" or (settings.formula and has_random_intercept(settings.formula)):
        choices[mixed_errors(settings)] = "Random intercept"
    else:
        choices["classical"] = "Classical"
        if time_of(settings):
            choices |= TIME_ERRORS
        choices |= {kind: kind for kind in typing.get_args(Errors) if kind.startswith("HC")}
    if groups:
        choices["cluster"] = f"Clustered by {groups}"
    return choices
