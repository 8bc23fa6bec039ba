"""Rows to predict, as an option of an analysis."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

import pydantic

from regsel_desktop.actions import WindowCommand
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.messages import Remedy
from regsel_desktop.progress import Progress

ABSENT = "column-absent"
OPEN_NEW_ROWS = Remedy("Open new rows…", WindowCommand("open-new-rows"))


@dataclass(frozen=True)
class NewRows:
    """`prepared` gives them after the same steps as the training rows."""

    digest: str
    prepared: Callable[[Progress], Dataset] = field(compare=False)
    name: str = ""  # of their sheet or file


# In the key of a request, the rows are known by their digest.
NewRowsOption = Annotated[pydantic.InstanceOf[NewRows], pydantic.PlainSerializer(lambda rows: rows.digest)]
