"""An imported table, and how it and the files that it came from are recognised."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.reading import ImportOptions, Source, imported_dataset
from regsel_desktop.messages import Notice, Refusal
from regsel_desktop.units import PLAIN


@dataclass(frozen=True)
class DataFile:
    """A file that data was read from. `digest` is the SHA-256 of its bytes followed by `trailer`."""

    name: str
    digest: str
    trailer: str = ""  # format 1 took the name and the import options into the digest

    @classmethod
    def of(cls, source: Source) -> "DataFile":
        return cls(source.name, source.digest)

    def has_same_bytes(self, path: Path) -> bool:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        digest.update(self.trailer.encode(errors="replace"))
        return digest.hexdigest() == self.digest


@dataclass(frozen=True, eq=False)
class ImportedTable:
    """`options` are those that the user gave; the rest are decided anew for each file."""

    name: str
    data: Dataset
    options: ImportOptions
    source: Source | None = None  # never saved: a workbook's other sheets must not travel with a project
    files: tuple[DataFile, ...] = ()  # its own, and those of the tables that it has replaced

    def has_same_cells(self, other: "ImportedTable") -> bool:
        return _cells_digest(self.data.columns) == _cells_digest(other.data.columns)

    def refuse_as_target(self, path: Path) -> None:
        """Nothing is written over a file that the data came from, even if that has been renamed or edited since."""
        if not os.path.isfile(path):  # noqa: PTH113 (never raises)
            return
        names = {self.name.casefold(), *(file.name.casefold() for file in self.files)}
        if names & {path.name.casefold(), path.resolve().name.casefold()}:
            raise Refusal(f"{path.name} is the name of the file that the data came from. Choose another name.")
        try:
            original = next((file for file in self.files if file.has_same_bytes(path)), None)
        except OSError as error:
            raise Refusal(f"{path.name} exists and cannot be read: {error.strerror}. Choose another name.") from None
        if original:
            raise Refusal(f"{path.name} is a copy of {original.name}, which the data came from. Choose another name.")


def dataset_of(columns: Mapping[str, Column], notices: tuple[Notice, ...], options: ImportOptions) -> Dataset:
    """Its digest, and so the key of every result, follows from all in it that a result can depend on."""
    said = [[notice.code, notice.message, notice.column] for notice in notices]
    units = [[name, each.unit.kind, each.unit.symbol] for name, each in columns.items() if each.unit != PLAIN]
    text = json.dumps([_cells_digest(columns), options.first_baseline, said, *units])
    return imported_dataset(columns, hashlib.sha256(text.encode()).hexdigest(), notices, options)


def _cells_digest(columns: Mapping[str, Column]) -> str:
    digest = hashlib.sha256()
    for name, column in columns.items():
        digest.update(json.dumps([name, column.kind, column.levels, len(column.values)]).encode())
        digest.update(np.ascontiguousarray(column.values, "<f8").data)
    return digest.hexdigest()
