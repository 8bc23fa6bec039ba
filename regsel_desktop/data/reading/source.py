"""The bytes of a file, kept as they came so that a project can read them again, and the limits on them."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from regsel_desktop.messages import Refusal

MAX_FILE_BYTES = 2_000_000_000
MAX_FILE_CELLS = 200_000_000
MAX_FILE_ROWS = 20_000_000
MAX_FILE_COLUMNS = 16_384
PASTED = "Pasted cells"


@dataclass(frozen=True)
class Source:
    name: str
    content: bytes

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of its bytes."""
        return hashlib.sha256(self.content).hexdigest()

    @classmethod
    def from_path(cls, path: Path) -> "Source":
        try:
            if path.is_dir():
                raise Refusal(f"{path} is a folder, not a data file.")
            size = path.stat().st_size
            if size > MAX_FILE_BYTES:
                raise Refusal(
                    f"{path} is too large: {size / 1e9:.1f} GB, and the limit is {MAX_FILE_BYTES / 1e9:g} GB."
                )
            return cls(path.name, path.read_bytes())
        except FileNotFoundError as error:
            raise Refusal(f"The file {path} does not exist.") from error
        except OSError as error:
            raise Refusal(f"The file {path} cannot be read: {error.strerror}.") from error

    @classmethod
    def from_text(cls, text: str) -> "Source":
        """Cells pasted from a spreadsheet."""
        return cls(PASTED, text.encode(errors="replace"))


def check_table_size(name: str, rows: int, columns: int) -> None:
    """Refuse a table that is past any of the limits."""
    _check_count(name, columns, MAX_FILE_COLUMNS, "columns")
    _check_count(name, rows, MAX_FILE_ROWS, "rows")
    _check_count(name, rows * columns, MAX_FILE_CELLS, "cells")


def _check_count(name: str, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise Refusal(f"{name} is too large: it has {count:,} {what}, and the limit is {limit:,}.")
