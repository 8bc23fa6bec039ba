"""For the self-test: one small table, written in each kind of file whose reader needs a native library."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd
import pyreadstat

from regsel_desktop.data.reading import ImportOptions, Source, read_table
from regsel_desktop.progress import Progress

TABLE = pd.DataFrame({"city": ["Zürich", "Besançon", "Málaga", "Köln"], "height": [408.5, 247.25, 11.0, 53.75]})
WRITERS: dict[str, Callable[[Path], object]] = {
    ".csv": lambda path: TABLE.to_csv(path, index=False, sep=";", decimal=",", encoding="cp1252"),
    ".xlsx": lambda path: TABLE.to_excel(path, index=False),  # .xls and .ods have the same reader
    ".sav": lambda path: pyreadstat.write_sav(TABLE, path),
    ".zsav": lambda path: pyreadstat.write_sav(TABLE, path, compress=True),
    ".dta": lambda path: pyreadstat.write_dta(TABLE, path),
}


class Failure(Exception):
    """Something ran, and did not give what it should."""


def read_back(path: Path, progress: Progress) -> None:
    WRITERS[path.suffix](path)
    columns = read_table(Source.from_path(path), ImportOptions(), progress).dataset.columns
    read = set(columns["city"].levels), columns["height"].values.tolist()
    if read != (set(TABLE["city"]), list(TABLE["height"])):
        raise Failure(f"The table came back as {read}.")
