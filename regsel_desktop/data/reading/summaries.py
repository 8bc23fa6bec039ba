"""Rows inside and beneath a table that are not cases: totals, notes and repeated headers."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from regsel_desktop.arrays import Flags, Floats
from regsel_desktop.data.reading.cells import Body, RawColumn, batches
from regsel_desktop.data.reading.header import Layout, Row, measured_columns
from regsel_desktop.data.reading.options import excerpt, info, warning
from regsel_desktop.messages import listed
from regsel_desktop.progress import Progress

_FOOT_ROWS = 50
_NOTE = re.compile(r"(sources?|notes?|quelle|exported|generated|printed)\b.*:.*|[*†©]+ ?\w.* .*|```|\(\d+ rows.*", re.I)
_TOTAL = r"(grand |sub-? ?)?totals?|totale|totaal|sum|summe|somme|suma|gesamt|insgesamt|итого|合计|合計"
_STATISTICS: dict[str, Callable[[Floats], float]] = {
    "average|avg|mean|mittelwert|moyenne|promedio": np.mean,
    "median": np.median,
    "min|minimum": np.min,
    "max|maximum": np.max,
    "count|n": len,
    r"sd|st(d|andard)?\.? ?dev(iation)?": lambda values: float(np.std(values, ddof=1)),
}
_LABEL = re.compile(rf"({_TOTAL}|{'|'.join(_STATISTICS)}|all|overall|total\b.+|.+ total)[:.]?", re.I)


def drop_other_rows(body: Body, layout: Layout, progress: Progress) -> None:
    """Leave out the rows that are not cases, with a notice for each kind."""
    measured = measured_columns([_row(body, row) for row in range(min(len(body.lines), _FOOT_ROWS))])
    keep = np.ones(len(body.lines), dtype=np.bool_)

    def leave_out(rows: list[int], code: str, what: str) -> None:
        if rows:
            keep[rows] = False
            named = [_row(body, row).describe() for row in rows[:4]]
            shown = listed(named) if len(rows) <= 4 else f"{', '.join(named)} and {len(rows) - 4:,} more"
            body.notices.append(info(code, f"Left out as {what}: {shown}. The option to keep all rows brings them in."))

    leave_out(_repeated_headers(body, layout.header), "repeated_header", "repeats of the header")
    leave_out(_notes(body, measured), "notes_below", "notes beneath the table")
    totals = _Totals(body, layout, measured, keep)
    leave_out(totals.find(progress), "total_row", "totals or other summary rows")
    body.take(keep)


def _row(body: Body, row: int) -> Row:
    return Row(int(body.lines[row]), [cells.cell(row) for cells in body.columns])


def _repeated_headers(body: Body, header: Row | None) -> list[int]:
    """The indices of the rows that say what the header says."""
    if header is None or not header.words:
        return []
    same = np.ones(len(body.lines), dtype=np.bool_)
    for index in header.words:
        cells = body.columns[index]
        name = header.text(index)
        if name not in cells.texts:
            return []
        same &= cells.codes == cells.texts.index(name)
    # In a table of words, a level may have the name of its column.
    return np.flatnonzero(same).tolist() if len(header.words) > 1 else []


def _notes(body: Body, measured: set[int]) -> list[int]:
    """The last rows, if they hold a few words and are set off by an empty row or by the way they begin."""
    end = len(body.lines)
    first_note = end
    width = sum(bool(cells.filled[:_FOOT_ROWS].any()) for cells in body.columns)
    for index in range(end - 1, max(0, end - _FOOT_ROWS), -1):
        row = _row(body, index)
        text = row.text(row.filled[0])
        is_marked = _NOTE.fullmatch(text) is not None and (len(row.filled) < width or width == 1)
        is_words = bool(row.words) and not row.values and len(row.filled) <= max(1, width // 2)
        if not (is_marked or is_words) or (width == 1 and not measured and not is_marked):
            break
        cells = body.columns[row.filled[0]]
        allowed = 2 if text == "```" else 1  # a text that comes more often is a level
        if np.count_nonzero(cells.codes == cells.codes[index]) > allowed:
            break
        is_sentence = row.filled[0] in measured and text.count(" ") >= 3
        if is_marked or is_sentence or row.number > body.lines[index - 1] + 1:
            first_note = index
    return list(range(first_note, end))


class _Totals:
    """A label alone proves nothing, since Total is also a firm: the numbers must add up as well."""

    def __init__(self, body: Body, layout: Layout, measured: set[int], keep: Flags) -> None:
        self.body = body
        self.measured = measured
        self.decimal = layout.decimal
        self.cases = keep.copy()

    def find(self, progress: Progress) -> list[int]:
        """The indices of the summary rows."""
        labels: dict[int, tuple[str, int]] = {}  # by row: its first label, and that label's column
        for index, cells in enumerate(self.body.columns):
            for row, label in self._labels(cells, progress):
                labels.setdefault(row, (label, index))
        found: list[int] = []
        foot = len(self.cases)  # from here on, every row has a label or is a note
        while foot and (foot - 1 in labels or not self.cases[foot - 1]):
            foot -= 1
        for row, (label, index) in sorted(labels.items()):
            progress.check()
            group_start = found[-1] + 1 if found else 0
            if self.cases[row] and self._is_summary(row, label, index, group_start, is_at_foot=row >= foot):
                found.append(row)
                self.cases[row] = False
        return found or self._unlabelled()

    def _is_summary(self, row: int, label: str, column: int, group_start: int, is_at_foot: bool) -> bool:
        """Whether a labelled row sums up its group or, at the foot of the table, all the cases."""
        word = label.rstrip(":.").lower()
        statistic = next((function for name, function in _STATISTICS.items() if re.fullmatch(name, word)), None)
        if not statistic and self._share(row, group_start, [np.sum]) > 0.5:
            return True
        if not is_at_foot:
            return False
        if re.fullmatch(_TOTAL, word):
            # Some columns of a total row may hold averages.
            if column in self.measured or self._share(row, 0, [np.sum]) > 0:
                return True
            if self._is_largest(row):
                self._doubt(row, label, "its numbers are not the sums of the rows above")
            return False
        if self._share(row, 0, [statistic] if statistic else [np.sum, np.mean]) <= 0.5:
            return False
        # Max may be a person, who gave the highest rating by chance.
        this = _row(self.body, row)
        before = _row(self.body, row - 1)
        is_alone = self.cases[row - 1] and not self.cases[row + 1 :].any()
        if statistic is not np.mean and is_alone and len(this.values) < 3 and len(this.filled) >= len(before.filled):
            self._doubt(row, label, "so few numbers may agree by chance")
            return False
        return True

    def _labels(self, cells: RawColumn, progress: Progress) -> Iterator[tuple[int, str]]:
        """The rows with the label of a summary. One that comes again is a level, unless it says Subtotal."""
        words = np.flatnonzero(np.isnan(cells.readings).all(axis=1)).tolist()
        codes = [code for batch in batches(words, progress) for code in batch if _LABEL.fullmatch(cells.texts[code])]
        if not codes:
            return
        counts = cells.counts()
        single = [code for code in codes if counts[code] == 1 or cells.texts[code].lower().startswith("sub")]
        for row in np.flatnonzero(np.isin(cells.codes, single)).tolist():
            yield row, cells.texts[cells.codes[row]]
        for code in codes:
            if counts[code] > 1 and cells.texts[code].lower() == "total":
                first, second = np.flatnonzero(cells.codes == code)[:2].tolist()
                if min(self._share(first, 0, [np.sum]), self._share(second, first + 1, [np.sum])) > 0.5:
                    self._doubt(first, cells.texts[code], "that label comes again, as a level does")

    def _columns(self, row: int, start: int) -> Iterator[tuple[float, Floats]]:
        """Each number in a row, with the numbers of the cases above it from `start` on."""
        for index in self.measured:
            cells = self.body.columns[index]
            codes = cells.codes[start : row + 1]
            values = cells.numbers[start : row + 1].copy()
            values[codes >= 0] = cells.reading(self.decimal)[codes[codes >= 0]]
            above = values[:-1][self.cases[start:row] & np.isfinite(values[:-1])]
            if np.isfinite(values[-1]) and np.count_nonzero(above) > 1:
                yield float(values[-1]), above

    def _share(self, row: int, start: int, statistics: list[Callable[[Floats], float]]) -> float:
        """The share of a row's numbers that summarise those above, allowing for rounding."""
        with np.errstate(over="ignore", invalid="ignore"):
            agree = [
                any(abs(statistic(above) - value) <= 0.005 * abs(value) for statistic in statistics)
                for value, above in self._columns(row, start)
            ]
        return sum(agree) / max(1, len(agree))

    def _is_largest(self, row: int) -> bool:
        """Whether most of the row's numbers exceed all those above them."""
        larger = [value > above.max() for value, above in self._columns(row, 0)]
        return 2 * sum(larger) > len(larger)

    def _unlabelled(self) -> list[int]:
        """A last row of exact sums without any word, as AutoSum leaves it."""
        cases = np.flatnonzero(self.cases)
        if len(cases) < 6:
            return []
        last = _row(self.body, cases[-1])
        before = _row(self.body, cases[-2])
        if last.words or (len(last.values) < 2 and len(last.filled) >= len(before.filled)):
            return []
        row = int(cases[-1])
        for value, above in self._columns(row, 0):
            if np.count_nonzero(above) < 5 or abs(above.sum() - value) > 1e-9 * abs(value):
                return []
        return [row] if self._is_largest(row) else []

    def _doubt(self, row: int, label: str, reason: str) -> None:
        """Warn of a row that was kept."""
        self.body.notices.append(
            warning(
                "possible_total",
                f"Row {self.body.lines[row]} ({excerpt(label)}) may be a summary row. It was kept because "
                f"{reason}. Exclude such rows if they are not cases.",
            )
        )
