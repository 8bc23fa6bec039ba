"""CSV and other text with a separator between its cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from math import isnan
from typing import TypeAlias

import chardet
import numpy as np

from regsel_desktop.data.reading.cells import Body, Cells, CellsBuilder, add_rows, batches, finish_all
from regsel_desktop.data.reading.header import Layout, Row, Sheet, head_length, measured_columns
from regsel_desktop.data.reading.options import ImportOptions, info, quoted, refusal, warning
from regsel_desktop.data.reading.source import PASTED, Source, check_size
from regsel_desktop.data.reading.spelling import is_missing_code, read_number, tidy
from regsel_desktop.messages import Notice, Refusal, counted, listed
from regsel_desktop.progress import Progress

MAX_LINE = 10_000_000
SMALL_FILE = 200_000  # bytes; below this, importing pandas takes longer than reading without it
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_Record = tuple[int, list[str]]
_Stream: TypeAlias = "io.TextIOWrapper[io.BytesIO]"


def open_text(source: Source, options: ImportOptions, progress: Progress) -> Sheet:
    encoding = options.encoding or _detect_encoding(source)
    with _decoding(source, encoding):
        sample = list(islice(filter(str.strip, _lines(source, _stream(source, encoding))), 60))
    if sample and re.match(r"\s*<(\?xml|!doctype|html|table)", sample[0], re.IGNORECASE):
        raise Refusal(
            f"{source.name} is a web page or XML, not a table. Open it in a spreadsheet and save it as .xlsx."
        )
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(options.separator or "", options.separator)
    separator = separator or _detect_separator(source.name, sample)
    if len(separator) != 1 or separator in '"\r\n\0':
        raise refusal(f"The separator must be one character other than a quote, or the word tab; not {separator!r}.")
    text = _Text(source, encoding, separator, progress)
    notices = []
    if encoding == "cp1252" and not options.encoding:
        notices.append(info("encoding", "The text is not Unicode and was read with the encoding Windows Western."))
    decided = options.model_copy(update={"sheet": None, "encoding": encoding, "separator": separator})
    return Sheet(text.head, decided, text.read_body, notices=notices)


def _detect_encoding(source: Source) -> str:
    content = source.content
    length = 200_000 if content.isascii() else len(content)  # the one accent may be in the last row
    found = chardet.detect(content, max_bytes=length, include_encodings=_ENCODINGS, compat_names=False)
    if found["encoding"] is None:
        kind = "an image" if str(found["mime_type"]).startswith("image/") else "binary data"
        raise refusal(
            f"{source.name} is not a text file or a workbook: it holds {kind}. If it is text, set its encoding."
        )
    # A corrected file may gain an accent.
    return "utf-8" if found["encoding"] == "ascii" else found["encoding"]


@contextmanager
def _decoding(source: Source, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise refusal(f"{source.name} is not text in the encoding {encoding}. Set the encoding that it has.") from error


def _stream(source: Source, encoding: str) -> _Stream:
    try:
        return io.TextIOWrapper(io.BytesIO(source.content), encoding, newline="")
    except (LookupError, ValueError) as error:
        raise refusal(f"There is no encoding called {encoding}. Try utf-8, cp1252, cp1250 or shift_jis.") from error


def _lines(source: Source, stream: _Stream) -> Iterator[str]:
    for line in iter(partial(stream.readline, MAX_LINE), ""):
        if len(line) == MAX_LINE:
            raise Refusal(f"{source.name} has a line that is longer than the limit of {MAX_LINE:,} characters.")
        yield line.removeprefix("\ufeff")


def _detect_separator(name: str, sample: list[str]) -> str:
    if sample and (declared := re.fullmatch(r'"?sep=(.)"?\1*', sample[0].rstrip("\r\n"))):
        return declared[1]
    unquoted = re.sub(r'"[^"]*"', "x", "".join(sample)).splitlines() or [""]
    found = [mark for mark in ",;\t|" if mark in unquoted[0] or 4 * sum(mark in it for it in unquoted) > len(unquoted)]
    if name == PASTED or ("\t" in found and name.lower().endswith(".tsv")):
        return "\t"
    if found == [","] and "," not in unquoted[0]:  # one column of numbers such as 1,5?
        cells = [tidy(line) for line in unquoted[1:]]
        if all(is_missing_code(cell) or not all(map(isnan, read_number(cell)[:2])) for cell in cells):
            return "\t"
    if not name.lower().endswith((".csv", ".tsv")) and all(len(line.split()) > 1 for line in unquoted):
        found += [" "] if not found or (found == [","] and "," not in unquoted[0]) else []
    if len(found) < 2:
        return found[0] if found else ","
    import clevercsv

    text = "".join(sample[: max(3, 20_000 // max(map(len, sample)))])[:100_000]
    dialect = clevercsv.Detector().detect(text, delimiters=found)
    return dialect.delimiter if dialect and dialect.delimiter else max(found, key=text.count)


class _Text:
    """Python's reader takes the first rows, and all rows of a small file; pandas takes the rest."""

    def __init__(self, source: Source, encoding: str, separator: str, progress: Progress) -> None:
        self.source, self.encoding, self.separator, self.progress = source, encoding, separator, progress
        content, step = source.content, 1 << 22
        end = b"\n" if b"\n" in content[:step] else b"\r"
        self.line_count = sum(content.count(end, start, start + step) for start in range(0, len(content), step))
        check_size(source.name, self.line_count, 1)
        self.head: list[Row] = []
        try:
            with _decoding(source, encoding):
                self._read_head()
        except Refusal:
            # The preview shows the rows before the fault, which reading the body meets again.
            if len(self.head) < 2:
                raise

    def _read_head(self) -> None:
        for number, fields in self._records(_stream(self.source, self.encoding)):
            check_size(self.source.name, 1, len(fields))
            row = Row(number, list(map(tidy, fields)))
            if row.filled:
                self.head.append(row)
            if len(self.head) >= head_length(len(fields)):
                break

    def _records(self, stream: _Stream) -> Iterator[_Record]:
        lines = _lines(self.source, stream)
        if self.separator == " ":
            lines = (line.strip() + "\n" for line in lines)
        # An empty line at the very end comes back as a record of its own unless a quote is still open.
        reader = csv.reader(chain(lines, ["\n"]), delimiter=self.separator, skipinitialspace=True)
        number = 0
        fields: list[str] = []
        try:
            for number, fields in enumerate(reader, 1):
                self.progress.check()
                if fields:
                    yield number, fields
        except csv.Error as error:
            raise refusal(
                f"Row {number + 1} has a quote that is never closed, or a cell that is longer than the limit of "
                f"{csv.field_size_limit():,} characters."
            ) from error
        if fields:
            raise refusal(f"Row {number} opens a quote that is never closed, at {quoted(fields[-1])}.")

    def read_body(self, layout: Layout) -> Body:
        rows = [row for row in self.head if row.number >= layout.start]
        usual = Counter(len(row.cells) for row in rows or self.head).most_common(1)[0][0]
        width = max(usual, len(layout.header.cells)) if layout.header else max(len(row.cells) for row in rows)
        check_size(self.source.name, self.line_count, width)
        is_large = bool(rows) and len(self.source.content) > SMALL_FILE
        with _decoding(self.source, self.encoding):
            is_regular = is_large and all(len(row.cells) <= width for row in rows)
            body = self._read_quickly(layout, rows, width, trim=False) if is_regular else None
            if body is None:
                overfull, notices = self._long_rows(layout, width)
                body = self._read_quickly(layout, rows, width, trim=True) if is_large else None
                body = body or self._read_all(layout, width)
                body.notices += notices
                if overfull:
                    void = np.isin(body.lines, overfull)
                    for index, cells in enumerate(body.columns):
                        body.columns[index] = cells.voided(void)
        if layout.header and len(layout.header.cells) < width:
            _name_extra_columns(body, layout.header)
        body.notices += self._swallowed_rows(body)
        return body

    def _report(self, stream: _Stream) -> None:
        self.progress.check()
        self.progress.report("Reading the rows", 0.7 * stream.buffer.tell() / len(self.source.content))

    def _long_rows(self, layout: Layout, width: int) -> tuple[list[int], list[Notice]]:
        """The rows with something beyond the last column."""
        self.progress.report("Checking the length of the rows")
        overfull: list[int] = []
        padded: list[int] = []
        for number, fields in self._records(_stream(self.source, self.encoding)):
            if len(fields) > width and number >= layout.start and any(map(tidy, fields)):
                (overfull if any(map(tidy, fields[width:])) else padded).append(number)
        cause = "A separator inside a number or a text needs quotes around that cell"
        if len(overfull) > max(2, self.line_count // 10):
            raise refusal(f"{_too_many(overfull, width)} {cause}; or set another separator or header row.")
        outcomes = (
            (overfull, f"The cells may be shifted, so they all count as missing. {cause}."),
            (padded, "The extra ones are empty; check that the others are not shifted."),
        )
        return overfull, [warning("extra_cells", f"{_too_many(rows, width)} {then}") for rows, then in outcomes if rows]

    def _read_all(self, layout: Layout, width: int) -> Body:
        stream = _stream(self.source, self.encoding)
        builders = [CellsBuilder() for _ in range(width)]
        lines = [np.empty(0, dtype=np.int64)]
        records = (record for record in self._records(stream) if record[0] >= layout.start)
        for batch in batches(records, self.progress, max(20, 50_000 // width)):
            self._report(stream)
            lines.append(np.array([number for number, _ in batch]))
            add_rows(builders, [fields for _, fields in batch])
        return Body(np.concatenate(lines), finish_all(builders, self.progress))

    def _read_quickly(self, layout: Layout, rows: list[Row], width: int, *, trim: bool) -> Body | None:
        """None if pandas objects, as it does to a row that is too long unless told to `trim` it."""
        # Without a mark that is sure, only whole numbers are parsed here.
        is_sure = layout.decimal_is_certain or (self.separator == "," and layout.decimal == ".")
        decimal = layout.decimal if is_sure and layout.decimal != self.separator else "\x01"
        plain = re.compile(rf"[-+]?(?!0\d)(?=.?\d)\d*({re.escape(decimal)}\d*)?([eE][-+]?\d+)?", re.ASCII)
        numeric: dict[int, list[str]] = {}  # the missing codes of each column of plain numbers
        code_lengths: dict[int, int] = {}
        for index in measured_columns(rows):
            texts = {row.text(index) for row in rows}
            values = {row.text(index) for row in rows if index in row.values}
            if all(map(plain.fullmatch, values)):
                numeric[index] = ["", *filter(is_missing_code, texts)]
                if all(map(str.isdigit, values)) and len(lengths := set(map(len, values))) == 1:
                    code_lengths[index] = lengths.pop()
        codes = sorted({code for found in numeric.values() for code in found})
        read = partial(self._read_columns, rows, width, decimal, trim)
        columns = read(range(width), dict.fromkeys(numeric, codes))
        if columns is None:
            return None

        def verbatim(index: int) -> Cells:
            again = read(range(index, index + 1), {})
            assert again is not None
            return again[0]

        for index in numeric:
            # Whole numbers of one length that get shorter further down may have lost leading zeros.
            length = code_lengths.get(index, 1)
            is_shortened = length > 1 and (columns[index].numbers < 10.0 ** (length - 1)).any()
            again = partial(verbatim, index)
            columns[index] = again() if is_shortened else replace(columns[index], verbatim=again)
        later = np.arange(len(columns[0].codes) - len(rows)) + rows[-1].number + 1
        return Body(np.concatenate([[row.number for row in rows], later]), columns)

    def _read_columns(
        self, rows: list[Row], width: int, decimal: str, trim: bool, wanted: range, numeric: dict[int, list[str]]
    ) -> list[Cells] | None:
        import pandas as pd

        stream = _stream(self.source, self.encoding)
        next(number for number, _ in self._records(stream) if number == rows[-1].number)
        builders = [CellsBuilder() for _ in wanted]
        add_rows(builders, [row.cells[wanted.start : wanted.stop] for row in rows])
        try:
            chunks = pd.read_csv(  # type: ignore[call-overload]  # the stubs lack missing codes by position
                stream,
                sep=self.separator,
                header=None,
                names=range(width),
                usecols=range(width) if trim else None,
                index_col=False if trim else None,
                dtype={index: object for index in wanted if index not in numeric},
                na_values={index: numeric.get(index, [""]) for index in range(width)},
                keep_default_na=False,
                decimal=decimal,
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
                engine="c",
                chunksize=max(1000, min(50_000, 500_000 // width)),
            )
            for chunk in chunks:
                self._report(stream)
                if not isinstance(chunk.index, pd.RangeIndex):  # what pandas makes of a first row that is too long
                    return None
                for index, builder in zip(wanted, builders, strict=True):
                    values = chunk[index].to_numpy()
                    if values.dtype.kind in "iuf" and not np.isinf(values).any():
                        builder.add_numbers(values.astype(np.float64))
                    else:
                        codes, distinct = pd.factorize(values)
                        builder.add_coded(codes, map(str, distinct))
        except pd.errors.ParserError:
            return None
        return finish_all(builders, self.progress)

    def _swallowed_rows(self, body: Body) -> list[Notice]:
        """Two stray quotes make one cell of all the rows between them."""
        for cells in body.columns:
            for code, text in enumerate(cells.texts):
                if "\n" in text and text.count(self.separator) >= max(1, len(body.columns) - 1) * text.count("\n"):
                    row = body.lines[np.argmax(cells.codes == code)]
                    message = (
                        f"In row {row}, the quoted cell {quoted(text)} runs on over "
                        f"{counted(text.count(chr(10)), 'more line')} like rows. Check for a stray quote."
                    )
                    return [warning("stray_quote", message)]
        return []


def _too_many(rows: list[int], width: int) -> str:
    which = f"Row {rows[0]} has" if len(rows) == 1 else f"Rows {listed(map(str, rows), 5)} have"
    return f"{which} more cells than the table's {counted(width, 'column')}."


def _name_extra_columns(body: Body, header: Row) -> None:
    """Rows that are all longer than the header end with a separator, or begin with R's row names."""
    named = len(header.cells)
    extra = np.logical_or.reduce([cells.filled for cells in body.columns[named:]])
    if not extra.any():
        return
    first = body.columns[0]
    values = np.where(first.codes >= 0, -1.5 - first.codes, first.numbers)[first.filled]
    if len(body.columns) > named + 1 or len(np.unique(values)) < len(values):
        raise refusal(
            f"{_too_many(body.lines[extra][:1].tolist(), named)} Check the separator and the header row; a number "
            "with a comma needs quotes where commas separate the cells."
        )
    body.columns.append(body.columns.pop(0))
    body.notices.append(
        warning(
            "row_names",
            "The rows have one cell more than the header, so the first was taken for a row name, as R writes it, and "
            "became the last column. Check that the names stand above the right columns.",
        )
    )
