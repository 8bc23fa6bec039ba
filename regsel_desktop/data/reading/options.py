"""What the user may say about a file. Whatever is left as None is decided from the file itself."""

from typing import Literal

import pydantic

from regsel_desktop.messages import Notice, Refusal, Remedy

Decimal = Literal[".", ","]
DateOrder = Literal["dmy", "mdy"]
ForcedKind = Literal["number", "date", "category"]

SHOW_OPTIONS = Remedy("Import options…", "show", "import")


class ImportOptions(pydantic.BaseModel, frozen=True, extra="forbid"):
    sheet: str | None = None
    header_row: int | None = pydantic.Field(None, ge=0)  # as the spreadsheet numbers it; 0 means no header
    separator: str | None = None
    decimal: Decimal | None = None
    encoding: str | None = None
    date_order: DateOrder | None = None
    missing: tuple[str, ...] = ()  # beside the usual codes
    kinds: tuple[tuple[str, ForcedKind], ...] = ()  # by column name
    all_rows: bool = False  # keep the rows that look like units, totals or notes


def warning(code: str, message: str, column: str | None = None) -> Notice:
    return Notice(code, "warning", message, SHOW_OPTIONS, column)


def info(code: str, message: str, column: str | None = None) -> Notice:
    return Notice(code, "info", message, SHOW_OPTIONS, column)


def refusal(message: str) -> Refusal:
    """A refusal that other options may lift."""
    return Refusal(message, remedy=SHOW_OPTIONS)


def quoted(text: str) -> str:
    """A cell's text, short enough for a message."""
    line = " ".join(text[:200].split())
    return f'"{line}"' if len(line) <= 40 else f'"{line[:39]}…"'
