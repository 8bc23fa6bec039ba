"""SPSS and Stata files, whose columns come with names, types and value labels."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyreadstat

from regsel_desktop.data.dataset import Column, number_text
from regsel_desktop.data.reading.cells import Body, CellsBuilder, batches, finish_all
from regsel_desktop.data.reading.options import warning
from regsel_desktop.data.reading.source import Source, check_size
from regsel_desktop.data.reading.spelling import tidy
from regsel_desktop.messages import Notice, Refusal, listed
from regsel_desktop.progress import Progress


@dataclass(frozen=True)
class Labelled:
    names: list[str]
    body: Body
    labels: dict[str, dict[Any, str]]


class _WatchedFile(io.BytesIO):
    """pyreadstat holds the GIL throughout, except while it calls Python code such as this."""

    def __init__(self, content: bytes, progress: Progress) -> None:
        super().__init__(content)
        self.size, self.progress = len(content), progress

    def read(self, size: int | None = -1) -> bytes:
        self.progress.report("Reading the rows", 0.6 * self.tell() / self.size)
        return b"" if self.progress.cancelled else super().read(size)


def read_labelled(source: Source, encoding: str | None, progress: Progress, row_limit: int = 0) -> Labelled:
    is_spss = source.content.startswith(b"$FL")
    read = pyreadstat.read_sav if is_spss else pyreadstat.read_dta
    try:
        _, about = read(io.BytesIO(source.content), metadataonly=True, encoding=encoding, output_format="dict")
        check_size(source.name, about.number_rows or 0, about.number_columns or 0)
        file = _WatchedFile(source.content, progress)
        data, about = read(file, row_limit=row_limit, encoding=encoding, output_format="dict")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
        progress.check()
        kind = "an SPSS" if is_spss else "a Stata"
        raise Refusal(f"{source.name} is damaged or incomplete, or is not {kind} file ({error}).") from error
    names = list(data)
    builders = [CellsBuilder() for _ in names]
    for name, builder in zip(names, builders, strict=True):
        labels = about.variable_value_labels.get(name, {})
        are_texts = about.readstat_variable_types[name] == "string"
        for batch in batches(data.pop(name), progress):
            builder.add([labels.get(value, value) for value in batch] if are_texts else batch)
    columns = finish_all(builders, progress)
    lines = np.arange(len(columns[0].codes) if columns else 0) + 1
    return Labelled(names, Body(lines, columns), about.variable_value_labels)


def apply_labels(name: str, column: Column, labels: dict[Any, str]) -> tuple[Column, list[Notice]]:
    """Codes that all have labels become levels, in the order of the codes."""
    codes = np.unique(column.values[~column.missing]).tolist()
    named = {code: tidy(labels[code]) for code in codes if tidy(labels.get(code, ""))}
    if not named:
        return column, []
    if len(named) < len(codes):
        shown = listed((f"{number_text(code)} = {label}" for code, label in named.items()), 4)
        message = (
            f"Only some values of {name} have labels ({shown}), so it is read as numbers. Add any that mean "
            "missing to the missing codes."
        )
        return column, [warning("partly_labelled", message, name)]
    is_shared = len(set(named.values())) < len(named)
    levels = tuple(f"{label} ({number_text(code)})" if is_shared else label for code, label in named.items())
    return Column(np.where(column.missing, np.nan, np.searchsorted(codes, column.values)), "category", levels), []
