"""From the bytes of a file to a Dataset."""

import hashlib
import io
from dataclasses import dataclass

from regsel_desktop.data.dataset import Column, Dataset
from regsel_desktop.data.reading.options import ImportOptions
from regsel_desktop.data.reading.source import Source
from regsel_desktop.progress import Progress

__all__ = ["SUFFIXES", "ImportOptions", "Imported", "Peek", "Source", "peek", "read_table"]

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods", ".sav", ".zsav", ".dta")


@dataclass(frozen=True)
class Imported:
    dataset: Dataset
    decided: ImportOptions
    sheets: tuple[str, ...]


@dataclass(frozen=True)
class Peek:
    sheets: tuple[str, ...]
    decided: ImportOptions
    rows: tuple[tuple[int, tuple[str, ...]], ...]  # each row's number in the file, and its cells


def peek(source: Source, options: ImportOptions) -> Peek:
    return Peek((), options, ())


def read_table(source: Source, options: ImportOptions, progress: Progress) -> Imported:
    import pandas as pd

    file = io.BytesIO(source.content)
    if source.content.startswith(b"PK"):
        frame = pd.read_excel(file, engine="calamine")
    else:
        frame = pd.read_csv(file, keep_default_na=False, na_values=["", "NA"], float_precision="round_trip")
    columns = {}
    for name, cells in frame.items():
        if cells.dtype.kind in "if":
            columns[str(name)] = Column(cells.to_numpy(float))
        else:
            codes, labels = pd.factorize(cells)
            columns[str(name)] = Column.from_labels(codes, [str(label) for label in labels])
    return Imported(Dataset(columns, hashlib.sha256(source.content).hexdigest()), options, ())
