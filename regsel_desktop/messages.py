"""What RegSel tells its user: refusals, and notices that travel with a result."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from regsel_desktop.actions import Action


@dataclass(frozen=True)
class Remedy:
    """A button that resolves a notice or a refusal."""

    label: str
    action: Action


@dataclass(frozen=True)
class Notice:
    """A `warning` asks the user to look before trusting the result.

    A notice about one `column` of the data is shown only with results that use that column. A panel shows one
    about a single `table` only beside that table.
    """

    code: str
    severity: Literal["info", "warning"]
    message: str
    remedy: Remedy | None = None
    column: str | None = None
    table: str | None = None
    with_r_names: str | None = field(default=None, compare=False)  # the message before it got labels, for JSON


class Refusal(Exception):
    """Input that RegSel cannot work with. The message names the cause; `span` places it in a formula."""

    def __init__(self, message: str, *, span: tuple[int, int] | None = None, remedy: Remedy | None = None) -> None:
        super().__init__(message)
        self.span = span
        self.remedy = remedy


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, with a leading space; empty if none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]}?" if nearest else ""


def counted(number: int, noun: str) -> str:
    """Such as `1 row` or `1,200 rows`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def was_or_were(number: int) -> str:
    return "was" if number == 1 else "were"


def listed(names: Iterable[str], most: int = 8) -> str:
    """Names as a phrase: `a, b and c`, or `a, b and 12 more`."""
    words = list(names)
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    all_but_last = ", ".join(words[:-1])
    last = words[-1] if words else ""
    return " and ".join(part for part in (all_but_last, last) if part)
