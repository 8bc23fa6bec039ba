"""CSV and other text with a separator between its cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import NamedTuple, TypeAlias

import numpy as np

from regsel_desktop.data.reading.cells import Body, RawColumnBuilder, add_rows, batches, finish_all
from regsel_desktop.data.reading.encoding import Encoding, settle_encoding
from regsel_desktop.data.reading.header import Layout, Sheet
from regsel_desktop.data.reading.notes import MAX_NOTES, is_running_text
from regsel_desktop.data.reading.options import ImportOptions, excerpt, options_refusal, warning
from regsel_desktop.data.reading.rows import HEAD_CELLS, Row, head_length
from regsel_desktop.data.reading.separator import WIDE_SPACE, detect_separator, split_line
from regsel_desktop.data.reading.source import Source, check_table_size
from regsel_desktop.data.reading.spaced import short_row_notices, with_whole_titles
from regsel_desktop.data.reading.spelling import tidy
from regsel_desktop.messages import Notice, Refusal, counted, listed
from regsel_desktop.progress import Progress

MAX_LINE_LENGTH = 10_000_000
SMALL_FILE = 200_000  # bytes; below this, importing pandas takes longer than reading without it
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "spaces": WIDE_SPACE}
_SAMPLE_LINES = 60  # from which the separator is judged
_BARE_HEAD_CELLS = 1000  # enough to judge a table that has nothing but numbers beneath its first line
_BARE_TOP_BYTES = 200_000
_Stream: TypeAlias = "io.TextIOWrapper[io.BytesIO]"


class _Record(NamedTuple):
    number: int  # of the row in the file, from 1
    fields: list[str]


def open_text(source: Source, options: ImportOptions, progress: Progress) -> Sheet:
    """Settle the encoding and the separator, and read the first rows."""
    encoding = settle_encoding(options.encoding, source.name, source.content)
    # Wrong letters do no harm to the first rows, which the preview can then show beside its menu of encodings.
    with encoding.decoding(source.name):
        lines = _lines(source, _stream(source, encoding, errors="replace"))
        filled_lines = (line for line in lines if line.strip())
        sample = list(islice(filled_lines, _SAMPLE_LINES))
    if sample and re.match(r"\s*<(\?xml|!doctype|html|table)", sample[0], re.IGNORECASE):
        raise Refusal(
            f"{source.name} is a web page or XML, not a table. Open it in a spreadsheet and save it as .xlsx."
        )
    separator = _choose_separator(options.separator, source.name, sample)
    _check_separator(separator)
    is_bare = options.header_row in (None, 0, 1) and _has_bare_numbers(source.content)
    text = _TextReader(source, encoding, separator, _BARE_HEAD_CELLS if is_bare else HEAD_CELLS, progress)
    notices = encoding.notices(row.text(index) for row in text.head for index in row.filled)
    decided = options.model_copy(update={"sheet": None, "encoding": encoding.name, "separator": separator})
    return Sheet(text.head, decided, text.read_body, notices=notices)


def _has_bare_numbers(content: bytes) -> bool:
    """Whether no title, unit, word or code stands near the top, beneath the first line."""
    _, line_end, rows = content[:_BARE_TOP_BYTES].partition(b"\n")
    return bool(line_end) and not rows.translate(None, b"0123456789.,;+-eE\t\r\n")


def _choose_separator(given: str | None, file_name: str, first_lines: list[str]) -> str:
    if not given:
        return detect_separator(file_name, first_lines)
    return _SEPARATOR_NAMES.get(given, given)


def _check_separator(separator: str) -> None:
    if (len(separator) != 1 and separator != WIDE_SPACE) or separator in '"\r\n\0':
        raise options_refusal(
            f"The separator must be one character other than a quote, or tab, space or spaces; not {separator!r}."
        )


def _stream(source: Source, encoding: Encoding, errors: str = "strict") -> _Stream:
    return io.TextIOWrapper(io.BytesIO(source.content), encoding.name, errors, newline="")


def _lines(source: Source, stream: _Stream) -> Iterator[str]:
    while line := stream.readline(MAX_LINE_LENGTH):
        if len(line) == MAX_LINE_LENGTH:
            raise Refusal(f"{source.name} has a line that is longer than the limit of {MAX_LINE_LENGTH:,} characters.")
        yield line.removeprefix("\ufeff")


def _count_lines(content: bytes) -> int:
    """Counted in pieces, so that no single call holds up the window."""
    step = 1 << 22
    line_end = b"\n" if b"\n" in content[:step] else b"\r"
    return sum(content.count(line_end, start, start + step) for start in range(0, len(content), step))


class _TextReader:
    """Python's reader takes the first rows, and all rows of a small file; pandas takes the rest."""

    def __init__(self, source: Source, encoding: Encoding, separator: str, head_cells: int, progress: Progress) -> None:
        self.source = source
        self.encoding = encoding
        self.separator = separator
        self.progress = progress
        self.line_count = _count_lines(source.content)
        check_table_size(source.name, self.line_count, 1)
        self.head: list[Row] = []
        try:
            with encoding.decoding(source.name):
                self._read_head(head_cells)
        except Refusal:
            # The preview shows the rows before the fault, which reading the body meets again.
            if len(self.head) < 2:
                raise
        if separator == " " and self.head:
            self.head = with_whole_titles(self.head)

    def _read_head(self, cell_count: int) -> None:
        for number, fields in self._records(_stream(self.source, self.encoding, errors="replace")):
            check_table_size(self.source.name, 1, len(fields))
            row = Row(number, list(map(tidy, fields)))
            if row.filled:
                self.head.append(row)
            if len(self.head) >= head_length(len(fields), cell_count):
                break

    def _records(self, stream: _Stream) -> Iterator[_Record]:
        """The rows that are not blank lines, split into cells."""
        lines = _lines(self.source, stream)
        delimiter = self.separator
        if delimiter == " ":
            lines = (line.strip() + "\n" for line in lines)
        elif delimiter == WIDE_SPACE:
            delimiter = "\t"
            lines = (delimiter.join(split_line(line, WIDE_SPACE)) + "\n" for line in lines)
        # An empty line at the very end comes back as a record of its own unless a quote is still open.
        reader = csv.reader(chain(lines, ["\n"]), delimiter=delimiter, skipinitialspace=True)
        number = 0
        fields: list[str] = []
        try:
            for number, fields in enumerate(reader, 1):
                self.progress.check()
                if fields:
                    yield _Record(number, fields)
        except csv.Error as error:
            raise options_refusal(
                f"Row {number + 1} has a quote that is never closed, or a cell that is longer than the limit of "
                f"{csv.field_size_limit():,} characters."
            ) from error
        if fields:
            raise options_refusal(f"Row {number} opens a quote that is never closed, at {excerpt(fields[-1])}.")

    def read_body(self, layout: Layout) -> Body:
        rows = [row for row in self.head if row.number >= layout.start]
        if layout.header:
            lengths = Counter(len(row.cells) for row in rows or self.head)
            usual_length, _ = lengths.most_common(1)[0]
            width = max(usual_length, len(layout.names))
        else:
            width = max(len(row.cells) for row in rows)
        check_table_size(self.source.name, self.line_count, width)
        with self.encoding.decoding(self.source.name):
            body = self._read_rows(layout, rows, width)
        if self.separator in (" ", WIDE_SPACE):
            body.notices += short_row_notices(body, layout)
        if layout.header and len(layout.names) < width:
            _name_extra_columns(body, len(layout.names))
        body.notices += self._swallowed_rows(body)
        return body

    def _read_rows(self, layout: Layout, first_rows: list[Row], width: int) -> Body:
        """Every row, cut to `width`. One that loses a cell by that counts as missing."""
        is_large = bool(first_rows) and len(self.source.content) > SMALL_FILE and self.separator != WIDE_SPACE
        body = None
        if is_large and all(len(row.cells) <= width for row in first_rows):
            body = self._read_quickly(layout, first_rows, width, trim=False)
            if body is not None:
                return body
        overfull, notices = self._long_rows(layout, width)
        if is_large:
            body = self._read_quickly(layout, first_rows, width, trim=True)
        if body is None:
            body = self._read_all(layout, width)
        body.notices += notices
        if overfull:
            is_void = np.isin(body.lines, overfull)
            for index, cells in enumerate(body.columns):
                body.columns[index] = cells.voided(is_void)
        return body

    def _report(self, stream: _Stream) -> None:
        self.progress.check()
        self.progress.report("Reading the rows", 0.7 * stream.buffer.tell() / len(self.source.content))

    def _long_rows(self, layout: Layout, width: int) -> tuple[list[int], list[Notice]]:
        """The numbers of the rows with something beyond the last column, and warnings of all rows that are too long."""
        self.progress.report("Checking the length of the rows")
        overfull: list[int] = []
        padded: list[int] = []
        for number, fields in self._records(_stream(self.source, self.encoding)):
            if len(fields) > width and number >= layout.start and any(map(tidy, fields)):
                if _may_be_note(_Record(number, fields), layout, self.line_count):
                    continue
                if any(map(tidy, fields[width:])):
                    overfull.append(number)
                else:
                    padded.append(number)
        cause = "A separator inside a number or a text needs quotes around that cell"
        if len(overfull) > max(2, self.line_count // 10):
            raise options_refusal(f"{_too_many(overfull, width)} {cause}; or set another separator or header row.")
        notices = []
        if overfull:
            outcome = f"The cells may be shifted, so they all count as missing. {cause}."
            notices.append(warning("extra_cells", f"{_too_many(overfull, width)} {outcome}"))
        if padded:
            outcome = "The extra ones are empty; check that the others are not shifted."
            notices.append(warning("extra_cells", f"{_too_many(padded, width)} {outcome}"))
        return overfull, notices

    def _read_all(self, layout: Layout, width: int) -> Body:
        """Every row, by Python's reader."""
        stream = _stream(self.source, self.encoding)
        builders = [RawColumnBuilder() for _ in range(width)]
        lines = [np.empty(0, dtype=np.int64)]
        records = (record for record in self._records(stream) if record.number >= layout.start)
        for batch in batches(records, self.progress, max(20, 50_000 // width)):
            self._report(stream)
            lines.append(np.array([record.number for record in batch]))
            add_rows(builders, [record.fields for record in batch])
        return Body(np.concatenate(lines), finish_all(builders, self.progress))

    def _read_quickly(self, layout: Layout, rows: list[Row], width: int, *, trim: bool) -> Body | None:
        from regsel_desktop.data.reading.bulk import BulkReader  # it loads pandas

        rest = partial(self._beneath, rows[-1])
        return BulkReader(rows, rest, self._report, layout, self.separator, width, trim, self.progress).read()

    def _beneath(self, row: Row) -> _Stream:
        stream = _stream(self.source, self.encoding)
        for record in self._records(stream):
            if record.number == row.number:
                break
        return stream

    def _swallowed_rows(self, body: Body) -> list[Notice]:
        """Two stray quotes make one cell of all the rows between them."""
        separators_per_row = max(1, len(body.columns) - 1)
        for cells in body.columns:
            for code, text in enumerate(cells.texts):
                if "\n" not in text:
                    continue
                line_breaks = text.count("\n")
                if text.count(self.separator) >= separators_per_row * line_breaks:
                    row = body.lines[np.argmax(cells.codes == code)]
                    message = (
                        f"In row {row}, the quoted cell {excerpt(text)} runs on over "
                        f"{counted(line_breaks, 'more line')} like rows. Check for a stray quote."
                    )
                    return [warning("stray_quote", message)]
        return []


def _may_be_note(record: _Record, layout: Layout, line_count: int) -> bool:
    is_near_the_end = record.number > line_count - MAX_NOTES
    return is_near_the_end and is_running_text(Row(record.number, list(map(tidy, record.fields))), layout.measured)


def _too_many(rows: list[int], width: int) -> str:
    which = f"Row {rows[0]} has" if len(rows) == 1 else f"Rows {listed(map(str, rows), 5)} have"
    return f"{which} more cells than the table's {counted(width, 'column')}."


def _name_extra_columns(body: Body, named: int) -> None:
    """Rows that are all longer than the header end with a separator, or begin with R's row names."""
    extra = np.logical_or.reduce([cells.filled for cells in body.columns[named:]])
    if not extra.any():
        return
    first = body.columns[0]
    # Row names are all different. Each text stands in as a fraction, which no row number equals.
    values = np.where(first.codes >= 0, -1.5 - first.codes, first.numbers)
    values = values[first.filled]
    has_repeats = len(np.unique(values)) < len(values)
    if len(body.columns) > named + 1 or has_repeats:
        first_long_row = int(body.lines[extra][0])
        raise options_refusal(
            f"{_too_many([first_long_row], named)} Check the separator and the header row; a number "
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
