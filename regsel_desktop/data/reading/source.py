"""The bytes of a file, kept as they came so that a project can read them again."""

from dataclasses import dataclass
from pathlib import Path

from regsel_desktop.messages import Refusal


@dataclass(frozen=True)
class Source:
    name: str
    content: bytes

    @classmethod
    def from_path(cls, path: Path) -> "Source":
        try:
            return cls(path.name, path.read_bytes())
        except OSError as error:
            raise Refusal(f"{path} cannot be read: {error.strerror}.") from error

    @classmethod
    def from_text(cls, text: str) -> "Source":
        return cls("Pasted cells.tsv", text.encode())
