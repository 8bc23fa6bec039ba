"""What the user may say about a file. Whatever is left as None is decided from the file itself."""

from typing import Literal

import pydantic

Decimal = Literal[".", ","]
DateOrder = Literal["dmy", "mdy"]
ForcedKind = Literal["number", "date", "category"]


class ImportOptions(pydantic.BaseModel, frozen=True, extra="forbid"):
    sheet: str | None = None
    header_row: int | None = pydantic.Field(None, ge=0)  # as the spreadsheet numbers it; 0 means no header
    separator: str | None = None
    decimal: Decimal | None = None
    encoding: str | None = None
    date_order: DateOrder | None = None
    missing: tuple[str, ...] = ()  # beside the usual codes
    kinds: tuple[tuple[str, ForcedKind], ...] = ()  # by column name
