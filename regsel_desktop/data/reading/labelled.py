"""SPSS and Stata files, whose columns come with names, types and value labels."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np

from regsel_desktop.data.column import Column, number_text
from regsel_desktop.data.reading.cells import Body, RawColumnBuilder, batches, finish_all
from regsel_desktop.data.reading.options import warning
from regsel_desktop.data.reading.source import Source, check_table_size
from regsel_desktop.data.reading.spelling import tidy
from regsel_desktop.isolation import call_apart
from regsel_desktop.messages import Notice, Refusal, listed
from regsel_desktop.progress import Progress


@dataclass(frozen=True)
class Labelled:
    names: list[str]
    body: Body
    labels: dict[str, dict[Any, str]]


def read_labelled(source: Source, encoding: str | None, progress: Progress, row_limit: int = 0) -> Labelled:
    """pyreadstat can crash on a damaged file, which must not take unsaved work with it."""
    progress.report("Reading the rows")
    return call_apart(_read, (source, encoding, row_limit), progress, f"{_damaged(source)}.")


def _damaged(source: Source) -> str:
    kind = "an SPSS" if source.content.startswith(b"$FL") else "a Stata"
    return f"{source.name} is damaged or incomplete, or is not {kind} file"


def _read(source: Source, encoding: str | None, row_limit: int) -> Labelled:
    import pyreadstat  # only the child process needs it

    read = pyreadstat.read_sav if source.content.startswith(b"$FL") else pyreadstat.read_dta
    progress = Progress()
    try:
        _, about = read(io.BytesIO(source.content), metadataonly=True, encoding=encoding, output_format="dict")
        check_table_size(source.name, about.number_rows or 0, about.number_columns or 0)
        data, about = read(io.BytesIO(source.content), row_limit=row_limit, encoding=encoding, output_format="dict")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError, MemoryError) as error:
        raise Refusal(f"{_damaged(source)} ({error}).") from error
    names = list(data)
    builders = [RawColumnBuilder() for _ in names]
    for name, builder in zip(names, builders, strict=True):
        labels = about.variable_value_labels.get(name, {})
        are_texts = about.readstat_variable_types[name] == "string"
        for batch in batches(data.pop(name), progress):
            builder.add([labels.get(value, value) for value in batch] if are_texts else batch)
    columns = finish_all(builders, progress)
    row_count = len(columns[0].codes) if columns else 0
    lines = np.arange(1, row_count + 1)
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
    levels = tuple(named.values())
    if len(set(levels)) < len(levels):  # codes that share a label stay apart
        levels = tuple(f"{label} ({number_text(code)})" for code, label in named.items())
    values = np.where(column.missing, np.nan, np.searchsorted(codes, column.values))
    return Column(values, "category", levels), []
