"""Cells as a file holds them, before anything is decided about their columns."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from itertools import count, islice, zip_longest
from math import isnan
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.data.column import number_text
from regsel_desktop.data.reading.options import Decimal
from regsel_desktop.data.reading.spelling import duration_text, read_number, tidy
from regsel_desktop.messages import Notice
from regsel_desktop.progress import Progress
from regsel_desktop.units import Unit

Item = TypeVar("Item")
Cell = str | float
SERIAL_ZERO = -25_569  # 1899-12-30
SERIAL_ZERO_1904 = -24_107  # in a workbook that counts from 1904-01-01


def batches(items: Iterable[Item], progress: Progress, size: int = 10_000) -> Iterator[list[Item]]:
    """Pieces small enough that no single call holds up the window, or Cancel."""
    rest = iter(items)
    while batch := list(islice(rest, size)):
        progress.check()
        yield batch


def as_cell(value: Any) -> Cell:
    """A number, or else the text that a spreadsheet would show; dates are ISO text."""
    if isinstance(value, str):
        return tidy(value)
    if value is None:
        return ""
    if isinstance(value, float):
        return "" if isnan(value) else float(value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int):
        return float(value)
    if isinstance(value, timedelta):
        return duration_text(value)
    return str(getattr(value, "value", value))  # an error cell has its text as `value`


def cell_text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else number_text(cell)


@dataclass(frozen=True, eq=False)
class RawColumn:
    """One column. A cell is a number, or an index into `texts`, or empty (NaN and -1).

    Each distinct text is parsed once. `verbatim`, if the numbers were parsed from text, reads them again as written.
    """

    numbers: Floats
    codes: NDArray[np.int32]
    texts: list[str]
    readings: Floats  # for each text, its value with a decimal point and with a decimal comma
    units: list[str]
    verbatim: Callable[[], "RawColumn"] | None = None

    @property
    def filled(self) -> Flags:
        filled: Flags = (self.codes >= 0) | ~np.isnan(self.numbers)
        return filled

    def counts(self) -> Ints:
        """How many cells hold each text."""
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.texts))

    def reading(self, decimal: Decimal) -> Floats:
        """The value of each text with this decimal mark; NaN where it is no number."""
        return self.readings[:, 0 if decimal == "." else 1]

    def values_with(self, per_text: Floats) -> Floats:
        """The numbers, with the given value in place of each text."""
        values = self.numbers.copy()
        rows = np.flatnonzero(self.codes >= 0)
        values[rows] = per_text[self.codes[rows]]
        return values

    def cell(self, row: int) -> Cell:
        code = int(self.codes[row])
        if code >= 0:
            return self.texts[code]
        return as_cell(float(self.numbers[row]))

    def first(self, count: int) -> list[Cell]:
        """The cells of so many rows."""
        pairs = zip(self.codes[:count].tolist(), self.numbers[:count].tolist(), strict=True)
        return [self.texts[code] if code >= 0 else "" if isnan(number) else number for code, number in pairs]

    def take(self, rows: Flags) -> "RawColumn":
        """Only these rows."""
        return replace(
            self,
            numbers=self.numbers[rows],
            codes=self.codes[rows],
            verbatim=self._verbatim_then(lambda column: column.take(rows)),
        )

    def voided(self, rows: Flags) -> "RawColumn":
        """With an error in these rows: unlike empty rows they stay in the table, and count as missing."""
        return RawColumn(
            numbers=np.where(rows, np.nan, self.numbers),
            codes=np.where(rows, len(self.texts), self.codes),
            texts=[*self.texts, "#N/A"],
            readings=np.vstack([self.readings, [np.nan, np.nan]]),
            units=[*self.units, ""],
            verbatim=self._verbatim_then(lambda column: column.voided(rows)),
        )

    def _verbatim_then(self, change: Callable[["RawColumn"], "RawColumn"]) -> Callable[[], "RawColumn"] | None:
        """The `verbatim` of a changed column, which holds no reference to this one."""
        read_again = self.verbatim
        if read_again is None:
            return None
        return lambda: change(read_again())


class _Piece(NamedTuple):
    """Some rows of a column, as numbers, codes of texts, or both."""

    rows: slice
    numbers: Floats | None
    codes: Ints | None


class RawColumnBuilder:
    """Gathers a column piece by piece."""

    def __init__(self) -> None:
        self._pieces: list[_Piece] = []
        self._length = 0
        self._code_of: dict[str, int] = defaultdict(count().__next__)  # a new text gets the next code

    def add_numbers(self, numbers: Floats) -> None:
        self._append(len(numbers), numbers, None)

    def add_coded(self, codes: Ints, texts: Iterable[str], numbers: Floats | None = None) -> None:
        """Add cells given as indices into `texts`, with -1 for an empty one."""
        own_codes = np.append(self._coded(texts), -1)
        self._append(len(codes), numbers, own_codes[codes])

    def _coded(self, texts: Iterable[str]) -> Ints:
        return np.fromiter(map(self._code_of.__getitem__, texts), np.int64)

    def _append(self, length: int, numbers: Floats | None, codes: Ints | None) -> None:
        self._pieces.append(_Piece(slice(self._length, self._length + length), numbers, codes))
        self._length += length

    def add(self, values: Sequence[Any]) -> None:
        """Add cells of any type."""
        types = set(map(type, values))
        if types <= {float, int, type(None)}:
            self.add_numbers(np.array(values, dtype=np.float64))
        elif types == {str}:
            self._append(len(values), None, self._coded(values))
        else:
            cells = [value if type(value) is str else as_cell(value) for value in values]  # `finish` tidies the texts
            numbers = np.array([np.nan if isinstance(cell, str) else cell for cell in cells])
            texts = [cell if isinstance(cell, str) else "" for cell in cells]
            self._append(len(cells), numbers, self._coded(texts))

    def finish(self, progress: Progress) -> RawColumn:
        """The whole column, in which texts that are the same once tidied share a code."""
        pieces = self._pieces
        self._pieces = []  # so that they are freed
        numbers = np.empty(self._length)
        codes = np.full(self._length, -1, dtype=np.int32)
        for piece in pieces:
            numbers[piece.rows] = np.nan if piece.numbers is None else piece.numbers
        if not self._code_of:
            return RawColumn(numbers, codes, [], np.empty((0, 2)), [])
        texts, new_code = self._tidied_texts(progress)
        for piece in pieces:
            if piece.codes is not None:
                codes[piece.rows] = new_code[piece.codes]
        readings, units = _read_numbers(texts, progress)
        return RawColumn(numbers, codes, texts, readings, units)

    def _tidied_texts(self, progress: Progress) -> tuple[list[str], Ints]:
        """The distinct texts once tidied, and the new code for each old one. The last entry keeps -1 as it is."""
        code_of = {"": -1}
        new_codes = [np.empty(0, dtype=np.int64)]
        for batch in batches(self._code_of, progress):
            codes = [code_of.setdefault(tidy(text), len(code_of) - 1) for text in batch]
            new_codes.append(np.array(codes))
        texts = [text for text in code_of if text]
        return texts, np.concatenate([*new_codes, [-1]])


def _read_numbers(texts: list[str], progress: Progress) -> tuple[Floats, list[str]]:
    """The `readings` and the `units` of a column with these texts."""
    readings = [np.empty((0, 2))]
    units: list[str] = []
    for batch in batches(texts, progress):
        with_point, with_comma, batch_units = zip(*map(read_number, batch), strict=True)
        readings.append(np.column_stack([with_point, with_comma]))
        units.extend(batch_units)
    return np.concatenate(readings), units


@dataclass
class Body:
    """The rows beneath the header."""

    lines: Ints  # each row's number in the file
    columns: list[RawColumn]
    notices: list[Notice] = field(default_factory=list)
    formats: dict[str, Unit] = field(default_factory=dict)  # in a workbook, by the letters of the column
    serial_zero: int = SERIAL_ZERO  # the day since 1970 for which a spreadsheet stores 0

    def drop_empty_rows(self) -> None:
        filled = np.zeros(len(self.lines), dtype=np.bool_)
        for cells in self.columns:
            filled |= cells.filled
            if filled.all():
                return
        self.take(filled)

    def take(self, rows: Flags) -> None:
        """Keep only these rows; column by column, so that two copies of the table never exist."""
        if not rows.all():
            self.lines = self.lines[rows]
            for index, cells in enumerate(self.columns):
                self.columns[index] = cells.take(rows)


def add_rows(builders: Sequence[RawColumnBuilder], rows: Sequence[Sequence[Any]]) -> None:
    """Short rows are filled with empty cells."""
    columns = zip_longest(*rows, fillvalue="")
    for builder in builders:
        values = next(columns, None)
        if values is None:
            builder.add([None] * len(rows))
        else:
            builder.add(values)


def finish_all(builders: Sequence[RawColumnBuilder], progress: Progress) -> list[RawColumn]:
    columns = []
    for index, builder in enumerate(builders):
        progress.report("Reading the cells", 0.7 + 0.15 * index / len(builders))
        progress.check()
        columns.append(builder.finish(progress))
    return columns
