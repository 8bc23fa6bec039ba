"""What kind of thing each column holds, and its values."""

import heapq
import re

import numpy as np

from regsel_desktop.arrays import Flags, Floats
from regsel_desktop.data.calendar import calendar_order
from regsel_desktop.data.column import LOGICAL_LEVELS, Column, alphabetical, number_text
from regsel_desktop.data.reading.bands import band_order
from regsel_desktop.data.reading.cells import RawColumn, batches
from regsel_desktop.data.reading.column_cells import ColumnCells, Context
from regsel_desktop.data.reading.dates import read_dates
from regsel_desktop.data.reading.durations import are_ratios, settle_durations
from regsel_desktop.data.reading.formats import are_years, unit_of_sign
from regsel_desktop.data.reading.options import Decimal, ImportOptions, excerpt
from regsel_desktop.data.reading.spelling import HOURS, read_number
from regsel_desktop.messages import counted, listed
from regsel_desktop.units import PLAIN, YEAR, Unit

_MARK_NAMES = {".": "point", ",": "comma"}
_TEXT_CODES = frozenset({"NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "\\N", "."})
_RANGE_OR_CODE = re.compile(r"[<>≤≥=\s]*\d.*")  # 4+, <1, 2-3, 5 or more, 3b
_FEW_LEVELS = 12


def type_columns(table: dict[str, RawColumn], context: Context) -> dict[str, Column]:
    """Empties `table` as it goes, to free memory. Words come last: what NA means among them depends on the rest."""
    names = list(table)
    columns: dict[str, Column] = {}
    categories = []
    forced = dict(context.options.kinds)
    for name in names:
        context.progress.report("Deciding the column types", 0.85 + 0.15 * len(columns) / len(names))
        context.progress.check()
        cells = table.pop(name)
        if not cells.texts and name not in forced:  # there is nothing to decide
            values = _without_declared(cells.numbers, context.options, context.decimal)
            columns[name] = Column(values, unit=_unsigned_unit(name, values, context))
            continue
        reader = _ColumnReader(name, cells, context)
        if column := reader.as_values():
            columns[name] = column
        else:
            categories.append(reader)
    for reader in categories:
        context.progress.report("Deciding the column types", 0.85 + 0.15 * len(columns) / len(names))
        columns[reader.name] = reader.as_category()
    return {name: columns[name] for name in names}


def _declared_numbers(options: ImportOptions, decimal: Decimal) -> list[float]:
    """The user's missing codes as numbers, so that -99 also covers -99.0."""
    readings = [read_number(code.strip()) for code in options.missing]
    if decimal == ".":
        return [reading.with_point for reading in readings]
    return [reading.with_comma for reading in readings]


def _without_declared(numbers: Floats, options: ImportOptions, decimal: Decimal) -> Floats:
    if not options.missing:
        return numbers
    return np.where(np.isin(numbers, _declared_numbers(options, decimal)), np.nan, numbers)


def _unsigned_unit(name: str, values: Floats, context: Context) -> Unit:
    """That of the workbook's format, or else years if the numbers look so."""
    if name in context.formats:
        return context.formats[name]
    return YEAR if are_years(name, values) else PLAIN


class _ColumnReader(ColumnCells):
    def as_values(self) -> Column | None:
        """Numbers, dates or logical values; None if the column is a category."""
        if self.forced == "category":
            return None
        if self.forced == "date":
            column = read_dates(self)
        elif self.forced:
            column = self._as_numbers()
        else:
            column = self._as_logical() or read_dates(self) or self._as_numbers()
        if column is not None:
            codes = self.texts(self.coded)
            self.context.missing_codes.update(codes)
            if unusual := [excerpt(code) for code in codes if code != "NA"]:
                self.say("missing_codes", f"In {self.name}, {listed(unusual)} counts as missing.", warn=False)
        return column

    def _as_logical(self) -> Column | None:
        if not 0 < self.meant.sum() <= 6 or self.has_stored_numbers():
            return None
        words = self.texts(self.meant)
        are_spelt_out = {word.upper() for word in words} <= set(LOGICAL_LEVELS)
        are_initials = set(words) == {"T", "F"}
        if not (are_spelt_out or are_initials):
            return None
        truth = np.full(len(self.meant), np.nan)
        truth[self.meant] = [word[0] in "Tt" for word in words]
        return Column(self.cells.values_with(truth), "logical", LOGICAL_LEVELS)

    def _as_numbers(self) -> Column | None:
        """None if the column is better taken as a category."""
        mark, is_shown = self._decimal_mark()
        if mark != self.context.decimal:  # the cells that were parsed in bulk must have their say too
            self.reload_as_written()
            mark, is_shown = self._decimal_mark()
        reading = np.where(self.meant, self.cells.reading(mark), np.nan)
        is_number = ~np.isnan(reading)
        strays = self.meant & ~is_number
        values = self.cells.values_with(reading)
        if not self.forced and (self._are_levels(values, strays) or self._are_padded(is_number) or are_ratios(self)):
            return None
        if HOURS in self.cells.units:
            values = self.cells.values_with(settle_durations(self, reading))
        values = _without_declared(values, self.context.options, mark)
        self.report_strays(strays, "a number")
        self._report_decimal_mark(mark, is_shown, is_number)
        self._report_units(is_number)
        return Column(values, unit=self._unit(values, is_number))

    def _unit(self, values: Floats, is_number: Flags) -> Unit:
        """The sign that the cells are written with, or else the one that the workbook formats them with."""
        signs = {self.cells.units[code] for code in np.flatnonzero(is_number)} - {"", HOURS}
        if len(signs) == 1:
            signed = is_number & (np.array(self.cells.units) != "")
            if 2 * self.counts[signed].sum() > np.count_nonzero(~np.isnan(values)):
                return unit_of_sign(signs.pop())
        return _unsigned_unit(self.name, values, self.context)

    def _decimal_mark(self) -> tuple[Decimal, bool]:
        """This column's mark, and whether its own cells show it."""
        fits = ~np.isnan(self.cells.readings) & self.meant[:, None]
        point_count, comma_count = self.counts @ fits
        if point_count > comma_count:
            return ".", True
        if comma_count > point_count:
            return ",", True
        return self.context.decimal, False

    def _are_levels(self, values: Floats, strays: Flags) -> bool:
        """Whether the words among these values make a category, rather than being slips."""
        word_count = int(self.counts[strays].sum())
        if not word_count:
            return False
        numbers = values[~np.isnan(values)]
        distinct = np.unique(numbers)
        few_words_differ = strays.sum() <= 5
        if len(numbers) <= word_count:
            if len(distinct) > _FEW_LEVELS and few_words_differ:
                self._report_mixture(strays, warn=True)
            return True

        words_are_rare = word_count <= max(1, 0.1 * (word_count + len(numbers)))
        are_whole = bool((distinct == distinct.round()).all())
        if len(distinct) <= _FEW_LEVELS and are_whole:
            has_ranges = any(_RANGE_OR_CODE.fullmatch(text) for text in self.texts(strays))
            if words_are_rare and not has_ranges:
                return False
            self._report_mixture(strays, warn=len(distinct) > max(6, len(numbers) / 2))
            return True
        if words_are_rare or few_words_differ:
            return False
        self._report_mixture(strays, warn=not are_whole)
        return True

    def _report_mixture(self, strays: Flags, *, warn: bool) -> None:
        self.say(
            "mixed_column",
            f"{self.name} holds both numbers and text, such as {self.examples(strays, 1)}, so it is a category. "
            "Set its type to number to count the text as missing.",
            warn=warn,
        )

    def _are_padded(self, is_number: Flags) -> bool:
        """Whether these are codes with leading zeros. If so, it says so."""
        texts = self.texts(is_number)
        if not all(map(str.isdigit, texts)):
            return False
        padded = np.zeros_like(is_number)
        padded[is_number] = [len(text) > 1 and text[0] == "0" for text in texts]
        if not padded.any():
            return False
        # A few slips such as 05 among numbers of any length do not make codes of them.
        lengths_differ = len({len(text) for text in texts}) > 1
        if lengths_differ and self.counts[padded].sum() <= 0.1 * self.counts[is_number].sum():
            return False
        self.say(
            "padded_codes",
            f"{self.name} has leading zeros, such as {self.examples(padded, 1)}, so it is a category of codes. "
            "Set its type to number if they are quantities.",
            warn=False,
        )
        return True

    def _report_decimal_mark(self, mark: Decimal, is_shown: bool, is_number: Flags) -> None:
        """Warn if the mark is unlike the rest of the file's, or was a guess that matters."""
        context = self.context
        point, comma = self.cells.readings.T
        one_way = np.isnan(point) | np.isnan(comma)
        two_ways = is_number & (point != comma) & ~one_way
        if is_shown and mark != context.decimal and context.decimal_is_certain:
            self.say(
                "mixed_decimal_marks",
                f"{self.name} was read with a decimal {_MARK_NAMES[mark]}, unlike the rest of the file, because of "
                f"{self.examples(is_number & one_way, 1)}.",
                warn=True,
            )
        elif two_ways.any() and not (is_shown or context.decimal_is_certain):
            first_row = self.rows_with(two_ways)[0]
            code = self.cells.codes[first_row]
            taken = self.cells.reading(mark)[code]
            other = comma[code] if mark == "." else point[code]
            # Where commas separate the cells, 1.234 is what it seems.
            if not (context.options.separator == "," and mark == "." and abs(taken) < abs(other)):
                self.say(
                    "ambiguous_number",
                    f"In {self.name}, {self.examples(two_ways, 1)} was read as {number_text(taken)}, but the mark may "
                    f"be for decimals or for thousands: it could be {number_text(other)}. Set the decimal mark.",
                    warn=True,
                )

    def _report_units(self, is_number: Flags) -> None:
        not_zero = self.cells.reading(".") != 0
        units = {self.cells.units[code] for code in np.flatnonzero(is_number & not_zero)} - {HOURS}
        if "%" in units and self.has_stored_numbers():
            units.add("")
        if len(units - {""}) > 1 or units == {"%", ""}:
            unit = max(units)
            example = self.examples(is_number & (np.array(self.cells.units) == unit), 1)
            outcome = "A percentage is read as its fraction: 5% is 0.05." if "%" in units else "Nothing was converted."
            message = f"Only some numbers in {self.name} have the sign {unit}, such as {example}. {outcome}"
            self.say("mixed_units", message, warn=True)

    def _level_texts(self) -> Flags:
        """The texts that are levels. NA is one unless a column of values uses it for missing."""
        context = self.context
        texts = self.cells.texts
        is_level = self.present.copy()
        for code in np.flatnonzero(self.coded):
            if texts[code] not in _TEXT_CODES:
                continue
            if texts[code] in context.missing_codes:
                is_level[code] = False
            elif not self.forced:
                self.say(
                    "na_is_a_level",
                    f"In {self.name}, {texts[code]} ({counted(int(self.counts[code]), 'row')}) is a level, because no "
                    f"numeric column writes a missing value that way. If it means missing, add {texts[code]} to the "
                    "missing codes.",
                    warn=True,
                )
        return is_level

    def as_category(self) -> Column:
        """The column with each distinct text or number as a level."""
        self.reload_as_written()
        context = self.context
        is_level = self._level_texts()
        declared = _declared_numbers(context.options, context.decimal)
        is_level &= ~np.isin(self.cells.reading(context.decimal), declared)
        text_labels = self.texts(is_level)
        text_values = self.cells.reading(context.decimal)[is_level].tolist()

        # Cells that the file stores as numbers are levels too.
        stored = Column(_without_declared(self.cells.numbers, context.options, context.decimal)).as_category()
        stored_values = [float(level) for level in stored.levels]
        levels = self._sorted([*text_labels, *stored.levels], [*text_values, *stored_values])
        if not context.options.first_baseline:
            levels = calendar_order(levels) or band_order(levels) or levels

        # Each of the two lookups ends with NaN, which is what the code -1 picks.
        place = {level: index for index, level in enumerate(levels)}
        place_of_text = np.full(len(is_level) + 1, np.nan)
        place_of_text[np.flatnonzero(is_level)] = [place[label] for label in text_labels]
        place_of_number = np.array([place[level] for level in stored.levels] + [np.nan])
        is_text = self.cells.codes >= 0
        values = np.where(is_text, place_of_text[self.cells.codes], place_of_number[stored.codes])
        return Column(values, "category", levels)

    def _sorted(self, labels: list[str], reading: list[float]) -> tuple[str, ...]:
        """Numeric levels by value, others alphabetically. Merging sorted batches lets the window run meanwhile."""
        by_value = not np.isnan(reading).any()
        progress = self.context.progress
        runs = []
        for batch in batches(zip(labels, reading, strict=True), progress):
            keys = [(value if by_value else 0.0, *alphabetical(label), label) for label, value in batch]
            runs.append(sorted(keys))
        levels: dict[str, None] = {}  # an ordered set
        for merged in batches(heapq.merge(*runs), progress):
            for key in merged:
                label = key[-1]
                levels[label] = None
        return tuple(levels)
