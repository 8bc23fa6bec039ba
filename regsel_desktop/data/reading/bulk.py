"""The rows of a large text file, which pandas parses in bulk from where the first rows end."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress, islice, zip_longest
from typing import IO, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from regsel_desktop.data.reading.cells import Body, Cell, RawColumn, RawColumnBuilder, finish_all
from regsel_desktop.data.reading.header import Layout
from regsel_desktop.data.reading.rows import Row, measured_columns
from regsel_desktop.data.reading.spelling import is_missing_code, is_number, tidy
from regsel_desktop.progress import Progress

_NO_DECIMAL_MARK = "\x01"  # pandas must be given one; with this, it parses only whole numbers


@dataclass
class _PlainColumns:
    """Those whose first rows hold only numbers that pandas reads as we would."""

    first_cells: dict[int, list[Cell]] = field(default_factory=dict)  # of each, with its numbers read
    missing_codes: set[str] = field(default_factory=set)  # that any of them uses
    digit_counts: dict[int, int] = field(default_factory=dict)  # for those whose numbers are whole and of one length


@dataclass(frozen=True)
class BulkReader:
    first_rows: list[Row]
    open_rest: Callable[[], IO[str]]  # the text beneath them
    report: Callable[[Any], None]  # is given that stream after each chunk
    layout: Layout
    separator: str
    width: int
    trim: bool  # cut a row that is too long, instead of failing
    progress: Progress

    @property
    def decimal(self) -> str:
        """Without a mark that is sure, only whole numbers are parsed in bulk."""
        mark = self.layout.decimal
        is_sure = self.layout.decimal_is_certain or (self.separator == "," and mark == ".")
        return mark if is_sure and mark != self.separator else _NO_DECIMAL_MARK

    def read(self) -> Body | None:
        """None if pandas objects, as it does to a row that is too long unless told to `trim` it."""
        plain = self._plain_columns()
        columns = self._columns(range(self.width), plain)
        if columns is None:
            return None
        for index in plain.first_cells:
            columns[index] = replace(columns[index], verbatim=partial(self._one_as_written, index))
        # Whole numbers of one length that get shorter further down may have lost leading zeros.
        shortened = [
            index
            for index, length in plain.digit_counts.items()
            if length > 1 and (columns[index].numbers < 10.0 ** (length - 1)).any()
        ]
        if shortened:
            for index, cells in zip(shortened, self._as_written(shortened), strict=True):
                columns[index] = cells
        first_lines = [row.number for row in self.first_rows]
        later_lines = first_lines[-1] + 1 + np.arange(len(columns[0].codes) - len(first_lines))
        return Body(np.concatenate([first_lines, later_lines]), columns)

    def _one_as_written(self, index: int) -> RawColumn:
        return self._as_written([index])[0]

    def _as_written(self, wanted: Sequence[int]) -> list[RawColumn]:
        columns = self._columns(wanted, _PlainColumns())
        assert columns is not None
        return columns

    def _plain_columns(self) -> _PlainColumns:
        rows = self.first_rows
        decimal = self.decimal
        pattern = _plain_number(decimal)
        measured = measured_columns(rows)
        columns: Iterator[tuple[Any, ...]] = zip_longest(*(row.cells for row in rows), fillvalue="")
        plain = _PlainColumns()
        for index, texts in enumerate(islice(columns, self.width)):
            values = {text for row, text in zip(rows, texts, strict=True) if index in row.values}
            if index not in measured or not all(map(pattern.fullmatch, values)):
                continue
            plain.first_cells[index] = [float(text.replace(decimal, ".")) if text in values else text for text in texts]
            plain.missing_codes.update(filter(is_missing_code, set(texts) - values))
            if all(map(str.isdigit, values)) and len(lengths := set(map(len, values))) == 1:
                plain.digit_counts[index] = lengths.pop()
        return plain

    def _columns(self, wanted: Sequence[int], plain: _PlainColumns) -> list[RawColumn] | None:
        """The `wanted` columns. pandas parses the numbers of the `plain` ones, and leaves the others as text."""
        builders = {index: RawColumnBuilder() for index in wanted}
        for index, builder in builders.items():
            builder.add(plain.first_cells.get(index) or [row.text(index) for row in self.first_rows])
        stream = self.open_rest()
        try:
            for chunk in self._chunks(stream, wanted, plain):
                self.report(stream)
                if not isinstance(chunk.index, pd.RangeIndex):  # what pandas makes of a first row that is too long
                    return None
                for index, values in zip(wanted, _arrays_of(chunk, wanted), strict=True):
                    _add_parsed(builders[index], values, self.decimal if index in plain.first_cells else None)
        except pd.errors.ParserError:
            return None
        return finish_all(list(builders.values()), self.progress)

    def _chunks(self, stream: IO[str], wanted: Sequence[int], plain: _PlainColumns) -> Iterator[pd.DataFrame]:
        # pandas is quicker where it is told nothing about single columns.
        types = {index: object for index in wanted if index not in plain.first_cells} or None
        missing_codes: list[str] | dict[int, list[str]] = [""]
        if plain.missing_codes:
            of_numbers = ["", *plain.missing_codes]
            missing_codes = {index: of_numbers if index in plain.first_cells else [""] for index in wanted}
        chunks: Iterator[pd.DataFrame] = pd.read_csv(  # type: ignore[call-overload]  # the stubs lack codes by position
            stream,
            sep=self.separator,
            header=None,
            names=range(self.width),
            usecols=range(self.width) if self.trim else None,
            index_col=False if self.trim else None,
            dtype=types,
            na_values=missing_codes,
            keep_default_na=False,
            decimal=self.decimal,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
            engine="c",
            chunksize=max(1000, min(50_000, 500_000 // self.width)),
        )
        return chunks


def _plain_number(decimal: str) -> re.Pattern[str]:
    """The pattern of a number without leading zeros, grouping or a unit."""
    mark = re.escape(decimal)
    return re.compile(rf"[-+]?(?!0\d)(?:\d+(?:{mark}\d*)?|{mark}\d+)(?:[eE][-+]?\d+)?", re.ASCII)


def _arrays_of(chunk: pd.DataFrame, wanted: Sequence[int]) -> list[NDArray[Any]]:
    if all(dtype.kind in "iuf" for dtype in chunk.dtypes):  # then one call gives them all
        numbers = chunk.to_numpy(np.float64)
        return [numbers[:, index] for index in wanted]
    return [chunk[index].to_numpy() for index in wanted]


def _add_parsed(builder: RawColumnBuilder, values: NDArray[Any], decimal: str | None) -> None:
    """Add what pandas made of some rows of a column: finite numbers, or else texts. `decimal` is for a plain column."""
    if values.dtype.kind in "iuf" and not np.count_nonzero(np.isinf(values)):
        builder.add_numbers(values.astype(np.float64))
        return
    codes, distinct = pd.factorize(values)
    texts = list(map(str, distinct))
    if decimal:
        # One word makes pandas give up on all the numbers, and as texts they would take many times as long.
        pattern = _plain_number(decimal)
        numbers = np.array([float(text.replace(decimal, ".")) if pattern.fullmatch(text) else np.nan for text in texts])
        is_other = ~np.isfinite(numbers)
        others = list(compress(texts, is_other.tolist()))
        if not any(is_number(tidy(text)) for text in others):  # a number in another form is judged beside the rest
            numbers[is_other] = np.nan
            other_codes = np.where(is_other, is_other.cumsum() - 1, -1)
            # Each lookup ends with what the code -1, an empty cell, picks.
            builder.add_coded(np.append(other_codes, -1)[codes], others, np.append(numbers, np.nan)[codes])
            return
    builder.add_coded(codes, texts)
