"""What changed between two versions of a table, and where each record went."""

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.data.dataset import Column, Dataset
from regsel_desktop.data.expressions.values import on_levels
from regsel_desktop.messages import counted, listed
from regsel_desktop.progress import Progress

MOST_COMPARISONS = 200_000_000  # of cells, when looking for corrected records that also moved


class Differences:
    """Rows have no key, so a record is known by its cells: all of them, or failing that, most."""

    def __init__(self, old: Dataset, new: Dataset, progress: Progress) -> None:
        self.old, self.new = old, new
        self.cells = {
            name: _comparable(old.columns[name], new.columns[name]) for name in old.columns if name in new.columns
        }
        self.new_row: Ints = np.full(old.row_count, -1)  # for each old row; -1 if it is gone
        # A column that was replaced outright, as by a change of units, would make every record look new.
        self._telling = [pair for pair in self.cells.values() if np.isin(pair[0][:1000], pair[1]).mean() > 0.5]
        if self._telling:
            self._match_identical()
            self._match_similar(progress)

    def _match_identical(self) -> None:
        """Equal records are paired in their order."""
        old, new = (_fingerprints([pair[side] for pair in self._telling]) for side in (0, 1))
        old_order, new_order = np.argsort(old, kind="stable"), np.argsort(new, kind="stable")
        old, new = old[old_order], new[new_order]
        place = np.searchsorted(new, old) + np.arange(len(old)) - np.searchsorted(old, old)
        found = place < np.searchsorted(new, old, side="right")
        self.new_row[old_order[found]] = new_order[place[found]]

    def _match_similar(self, progress: Progress) -> None:
        lost, spare = np.flatnonzero(self.new_row < 0), np.setdiff1d(np.arange(self.new.row_count), self.new_row)
        needed = len(self._telling) / 2
        if len(lost) == len(spare):  # corrections in place
            alike = sum((old[lost] == new[spare] for old, new in self._telling), np.zeros(len(lost))) >= needed
            if np.array_equal(lost, spare):
                self.new_row[lost[alike]] = spare[alike]
                lost, spare = lost[~alike], spare[~alike]
        if not len(spare) or len(lost) * max(len(spare), 1000) * len(self._telling) > MOST_COMPARISONS:
            return
        old_cells = np.array([old[lost] for old, _ in self._telling])
        new_cells = np.array([new[spare] for _, new in self._telling])
        for row, cells in zip(lost, old_cells.T, strict=True):
            progress.check()
            shared = (new_cells == cells[:, None]).sum(axis=0)
            if shared.max() > needed and np.count_nonzero(shared == shared.max()) == 1:
                self.new_row[row] = spare[shared.argmax()]
                new_cells[:, shared.argmax()] = np.nan

    def summary(self) -> list[str]:
        old, new = self.old, self.new
        matched = np.flatnonzero(self.new_row >= 0)
        lines = []
        if len(matched) < max(old.row_count, new.row_count):
            gone, added = old.row_count - len(matched), new.row_count - len(matched)
            lines.append(f"{counted(new.row_count, 'row')}, from {old.row_count:,}: {added:,} new and {gone:,} gone.")
        elif (self.new_row != matched).any():
            lines.append("The rows are in another order.")
        for how, first, second in (("New", new, old), ("Missing", old, new)):
            if names := [name for name in first.columns if name not in second.columns]:
                lines.append(f"{how} columns: {listed(names)}.")
        for name, (before, after) in self.cells.items():
            lines += self._column_changes(name, matched, before[matched] != after[self.new_row[matched]])
        return lines or ["The table is the same as before."]

    def _column_changes(self, name: str, matched: Ints, changed: Flags) -> list[str]:
        before, after, lines = self.old.columns[name], self.new.columns[name], []
        if before.kind != after.kind:
            lines.append(f"{name} was a {before.kind} and is now a {after.kind}.")
        elif (levels := sorted(set(after.levels) - set(before.levels))) and not after.is_identifier:
            lines.append(f"{name} has new levels: {listed(levels)}.")
        if changed.any():
            row = matched[changed.argmax()]
            was, now = before.text(before.values[row]), after.text(after.values[self.new_row[row]])
            example = f'first in row {self.new_row[row] + 1:,}, from "{was}" to "{now}"'
            lines.append(f"{name}: {counted(int(changed.sum()), 'cell')} changed, {example}.")
        return lines


def _comparable(old: Column, new: Column) -> tuple[Floats, Floats]:
    """The two columns on one scale, where missing equals missing."""
    first, second = old.values, new.values
    if old.is_factor or new.is_factor:
        levels = [*old.as_category().levels, *new.as_category().levels]
        first, second = on_levels(old, levels), on_levels(new, levels)
    return np.where(old.missing, np.inf, first + 0.0), np.where(new.missing, np.inf, second + 0.0)


def _fingerprints(columns: list[Floats]) -> Ints:
    import pandas as pd  # slow to load, and needed only here

    hashes = pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(columns)), copy=False), index=False)
    return hashes.to_numpy().view(np.int64)
