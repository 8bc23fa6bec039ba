"""What all preparation steps share."""

from collections.abc import Container
from dataclasses import replace

from pydantic import BaseModel

from regsel_desktop.actions import AddStep
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.messages import Notice, Refusal, counted


class BaseStep(BaseModel, frozen=True, extra="forbid", defer_build=True):
    """Its `str()` describes it to the user."""

    def as_action(self) -> AddStep:
        return AddStep(self.model_dump(mode="json"))


def with_notices(data: Dataset, notices: list[Notice], column: str | None) -> Dataset:
    """The table with more notices, which are about this column or, with None, about every result."""
    return replace(data, notices=(*data.notices, *(replace(notice, column=column) for notice in notices)))


def check_name(name: str, taken: Container[str] = ()) -> None:
    if name in taken:
        raise Refusal(f"There is already a column named {name}.")
    if not name or name != name.strip():
        raise Refusal("A column needs a name, with no spaces around it.")


def check_rows(rows: tuple[int, ...], count: int) -> None:
    if max(rows, default=0) > count:
        raise Refusal(f"There is no row {max(rows):,}: the table has {counted(count, 'row')}.")
