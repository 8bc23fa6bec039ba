"""Rows inside and beneath a table that are not cases: totals, notes and repeated headers."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Floats
from regsel_desktop.data.reading.cells import Body, RawColumn, batches
from regsel_desktop.data.reading.header import Layout
from regsel_desktop.data.reading.notes import find_notes
from regsel_desktop.data.reading.options import excerpt, info, warning
from regsel_desktop.data.reading.rows import MAX_ROWS_NAMED, Row, describe_rows, first_rows_of, measured_columns, row_of
from regsel_desktop.progress import Progress

_SAMPLE_ROWS = 50  # from which the kinds of the columns are judged
_Statistic = Callable[[Floats], float]
_TOTAL = r"(grand |sub-? ?)?totals?|totale|totaal|sum|summe|somme|suma|gesamt|insgesamt|итого|合计|合計"
_STATISTICS: dict[str, _Statistic] = {  # by a pattern for their labels
    "average|avg|mean|mittelwert|moyenne|promedio": np.mean,
    "median": np.median,
    "min|minimum": np.min,
    "max|maximum": np.max,
    "count|n": len,
    r"sd|st(d|andard)?\.? ?dev(iation)?": lambda values: float(np.std(values, ddof=1)),
}
_LABEL = re.compile(rf"({_TOTAL}|{'|'.join(_STATISTICS)}|all|overall|total\b.+|.+ total)[:.]?", re.I)


class _Label(NamedTuple):
    """A word such as Total, and the cell that holds it."""

    text: str
    row: int
    column: int


class _Entry(NamedTuple):
    """A number in a row that may be a summary, with the numbers of the cases that it would sum up."""

    value: float
    above: Floats


def drop_other_rows(body: Body, layout: Layout, progress: Progress) -> None:
    """Leave out the rows that are not cases, with a notice for each kind."""
    keep = np.ones(len(body.lines), dtype=np.bool_)

    def leave_out(rows: list[int], code: str, what: str) -> None:
        if rows:
            keep[rows] = False
            shown = describe_rows([row_of(body, row) for row in rows[:MAX_ROWS_NAMED]], len(rows))
            body.notices.append(info(code, f"Left out as {what}: {shown}. The option to keep all rows brings them in."))

    measured = set(range(len(body.columns)))
    if any(cells.texts for cells in body.columns):
        first_rows = first_rows_of(body, _SAMPLE_ROWS)
        measured = measured_columns(first_rows)
        leave_out(_repeated_headers(body, layout.header), "repeated_header", "repeats of the header")
        leave_out(find_notes(body, first_rows, measured), "notes_below", "notes beneath the table")
    totals = _Totals(body, layout, measured, keep)
    leave_out(totals.find(progress), "total_row", "totals or other summary rows")
    body.take(keep)


def _repeated_headers(body: Body, header: Row | None) -> list[int]:
    """The indices of the rows that say what the header says."""
    # In a table of words, a level may have the name of its column, so one name proves nothing.
    if header is None or len(header.words) < 2:
        return []
    same = np.ones(len(body.lines), dtype=np.bool_)
    for index in header.words:
        cells = body.columns[index]
        name = header.text(index)
        if name not in cells.texts:
            return []
        same &= cells.codes == cells.texts.index(name)
    return np.flatnonzero(same).tolist()


def _statistic_named(word: str) -> _Statistic | None:
    for pattern, statistic in _STATISTICS.items():
        if re.fullmatch(pattern, word):
            return statistic
    return None


def _is_label(text: str) -> bool:
    """Of those that end in a digit, as identifiers and dates do, only such as `Total 2024` can be one."""
    if text[-1].isdigit() and text[0] not in "Tt":
        return False
    return _LABEL.fullmatch(text) is not None


def _label_codes(cells: RawColumn, progress: Progress) -> list[int]:
    """The codes of the texts that could label a summary."""
    is_word = np.isnan(cells.readings).all(axis=1)
    codes = []
    for batch in batches(np.flatnonzero(is_word).tolist(), progress):
        codes += [code for code in batch if _is_label(cells.texts[code])]
    return codes


class _Totals:
    """A label alone proves nothing, since Total is also a firm: the numbers must add up as well."""

    def __init__(self, body: Body, layout: Layout, measured: set[int], keep: Flags) -> None:
        self.body = body
        self.measured = measured
        self.decimal = layout.decimal
        self.cases = keep.copy()

    def find(self, progress: Progress) -> list[int]:
        """The indices of the summary rows."""
        labels: dict[int, _Label] = {}  # the first in each row
        with_texts = [column for column, cells in enumerate(self.body.columns) if cells.texts]
        for column in with_texts:
            for label in self._labels(column, progress):
                labels.setdefault(label.row, label)
        foot = len(self.cases)  # from here on, every row has a label or is a note
        while foot > 0 and (foot - 1 in labels or not self.cases[foot - 1]):
            foot -= 1

        found = []
        group_start = 0
        for row, label in sorted(labels.items()):
            progress.check()
            if self.cases[row] and self._is_summary(label, group_start, is_at_foot=row >= foot):
                found.append(row)
                self.cases[row] = False
                group_start = row + 1
        return found or self._unlabelled()

    def _is_summary(self, label: _Label, group_start: int, is_at_foot: bool) -> bool:
        """Whether a labelled row sums up its group or, at the foot of the table, all the cases."""
        word = label.text.rstrip(":.").lower()
        statistic = _statistic_named(word)
        if statistic is None and self._share_agreeing(label.row, group_start, [np.sum]) > 0.5:
            return True
        if not is_at_foot:
            return False
        if re.fullmatch(_TOTAL, word):
            return self._is_grand_total(label)
        statistics: list[_Statistic] = [statistic] if statistic else [np.sum, np.mean]
        if self._share_agreeing(label.row, 0, statistics) <= 0.5:
            return False
        if statistic is not np.mean and self._may_agree_by_chance(label.row):
            self._doubt(label, "so few numbers may agree by chance")
            return False
        return True

    def _is_grand_total(self, label: _Label) -> bool:
        """One sum that agrees is enough, since other columns of a total row may hold averages."""
        if label.column in self.measured or self._share_agreeing(label.row, 0, [np.sum]) > 0:
            return True
        if self._is_largest(label.row):
            self._doubt(label, "its numbers are not the sums of the rows above")
        return False

    def _may_agree_by_chance(self, row: int) -> bool:
        """Max may be a person, who gave the highest rating."""
        this = row_of(self.body, row)
        before = row_of(self.body, row - 1)
        is_alone = bool(self.cases[row - 1]) and not self.cases[row + 1 :].any()
        return is_alone and len(this.values) < 3 and len(this.filled) >= len(before.filled)

    def _labels(self, column: int, progress: Progress) -> Iterator[_Label]:
        """The labels of summaries in a column. One that comes again is a level, unless it says Subtotal."""
        cells = self.body.columns[column]
        codes = _label_codes(cells, progress)
        if not codes:
            return
        counts = cells.counts()
        not_levels = [code for code in codes if counts[code] == 1 or cells.texts[code].lower().startswith("sub")]
        for row in np.flatnonzero(np.isin(cells.codes, not_levels)).tolist():
            yield _Label(cells.texts[cells.codes[row]], row, column)
        for code in codes:
            text = cells.texts[code]
            if counts[code] > 1 and text.lower() == "total":
                first, second = np.flatnonzero(cells.codes == code)[:2].tolist()
                first_adds_up = self._share_agreeing(first, 0, [np.sum]) > 0.5
                second_adds_up = self._share_agreeing(second, first + 1, [np.sum]) > 0.5
                if first_adds_up and second_adds_up:
                    self._doubt(_Label(text, first, column), "that label comes again, as a level does")

    def _entries(self, row: int, start: int) -> Iterator[_Entry]:
        """Each number in a row, with the numbers of the cases above it from `start` on."""
        for index in self.measured:
            cells = self.body.columns[index]
            codes = cells.codes[start : row + 1]
            is_text = codes >= 0
            values = cells.numbers[start : row + 1].copy()
            values[is_text] = cells.reading(self.decimal)[codes[is_text]]
            value = float(values[-1])
            above = values[:-1]
            above = above[self.cases[start:row] & np.isfinite(above)]
            if np.isfinite(value) and np.count_nonzero(above) > 1:
                yield _Entry(value, above)

    def _share_agreeing(self, row: int, start: int, statistics: list[_Statistic]) -> float:
        """The share of a row's numbers that summarise those above, allowing for rounding."""
        agrees = []
        with np.errstate(over="ignore", invalid="ignore"):
            for entry in self._entries(row, start):
                tolerance = 0.005 * abs(entry.value)
                agrees.append(any(abs(statistic(entry.above) - entry.value) <= tolerance for statistic in statistics))
        return sum(agrees) / max(1, len(agrees))

    def _is_largest(self, row: int) -> bool:
        """Whether most of the row's numbers exceed all those above them."""
        larger = [entry.value > entry.above.max() for entry in self._entries(row, 0)]
        return 2 * sum(larger) > len(larger)

    def _unlabelled(self) -> list[int]:
        """A last row of exact sums without any word, as AutoSum leaves it."""
        cases = np.flatnonzero(self.cases)
        if len(cases) < 6:
            return []
        row = int(cases[-1])
        last = row_of(self.body, row)
        before = row_of(self.body, cases[-2])
        looks_like_a_case = len(last.values) < 2 and len(last.filled) >= len(before.filled)
        if last.words or looks_like_a_case:
            return []
        for entry in self._entries(row, 0):
            if np.count_nonzero(entry.above) < 5:
                return []
            if abs(entry.above.sum() - entry.value) > 1e-9 * abs(entry.value):
                return []
        return [row] if self._is_largest(row) else []

    def _doubt(self, label: _Label, reason: str) -> None:
        """Warn of a row that was kept."""
        self.body.notices.append(
            warning(
                "possible_total",
                f"Row {self.body.lines[label.row]} ({excerpt(label.text)}) may be a summary row. It was kept because "
                f"{reason}. Exclude such rows if they are not cases.",
            )
        )
