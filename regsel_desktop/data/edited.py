"""Columns with edited cells. Undo keeps the table after every edit, so an edit must not hold a copy of its column."""

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.data.column import Column
from regsel_desktop.data.memo import Memo, MemoTopic

# By the token of a version. A job may still be reading the one before the latest.
_WRITTEN_OUT = MemoTopic[object, Column](max_entries=2)


class EditedColumn(Column):
    """Some original values and the edits to them. All versions share the original, and a memo of those in use.

    `dataclasses.replace` gives an original of its own, without edits.
    """

    _original: Floats
    _memo: Memo
    _token: object
    _rows: Ints
    _cells: Floats

    @property
    def values(self) -> Floats:
        return self._written_out.values

    @values.setter
    def values(self, original: Floats) -> None:
        self._original = original
        self._memo = Memo()
        self._token = object()
        self._rows = np.empty(0, dtype=np.int64)
        self._cells = np.empty(0)

    @property
    def missing(self) -> Flags:
        return self._written_out.missing

    @property
    def _written_out(self) -> Column:
        return self._memo.remember(_WRITTEN_OUT, self._token, self._write_out)

    def _write_out(self) -> Column:
        if not len(self._rows):
            return Column(self._original)
        values = self._original.copy()
        values[self._rows] = self._cells  # of two edits to a row, the later prevails
        return Column(values)

    @classmethod
    def of(cls, column: Column, row: int, value: float, levels: tuple[str, ...]) -> "EditedColumn":
        """The column with this value in one row, and with these levels."""
        original = column._original if isinstance(column, cls) else column.values
        edited = cls(original, column.kind, levels, column.order_is_chosen, column.unit, column.labels)
        if isinstance(column, cls):
            edited._memo = column._memo
            edited._rows = column._rows
            edited._cells = column._cells
        edited._rows = np.append(edited._rows, row)
        edited._cells = np.append(edited._cells, value)
        return edited
