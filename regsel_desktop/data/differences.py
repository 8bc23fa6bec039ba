"""What changed between two versions of a table, and where each record went."""

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.data.dataset import Column, Dataset
from regsel_desktop.data.expressions.values import on_levels
from regsel_desktop.messages import counted, listed
from regsel_desktop.progress import Progress

Pairs = list[tuple[Floats, Floats]]  # each shared column, old and new
MOST_COMPARISONS = 200_000_000  # of cells, when looking for corrected records that also moved


class Differences:
    """Rows have no key, so a record is known by its cells: all of them, or failing that, most."""

    def __init__(self, old: Dataset, new: Dataset, wanted: Ints, progress: Progress) -> None:
        """Where there are too many changes to look for every record, the `wanted` old rows come first."""
        self.old, self.new = old, new
        self.cells = {
            name: _comparable(old.columns[name], new.columns[name]) for name in old.columns if name in new.columns
        }
        self.new_row: Ints = np.full(old.row_count, -1)  # for each old row; -1 if it is gone
        pairs = list(self.cells.values())
        if not pairs:
            return
        self._match_identical(pairs, repeats=True)
        # One column may have changed throughout, as with its units.
        steady = [pair for pair in pairs if np.isin(pair[0][:1000], pair[1]).mean() > 0.5]
        if len(pairs) / 2 < len(steady) < len(pairs):
            self._match_identical(steady, repeats=False)
        self._match_in_place(pairs)
        self._match_similar(pairs, wanted, progress)

    def _unmatched(self) -> tuple[Ints, Ints]:
        return np.flatnonzero(self.new_row < 0), np.setdiff1d(np.arange(self.new.row_count), self.new_row)

    def _match_identical(self, pairs: Pairs, repeats: bool) -> None:
        """Records that repeat are paired in their order, or not at all."""
        rows = self._unmatched()
        old, new = (_fingerprints([pair[side][rows[side]] for pair in pairs]) for side in (0, 1))
        old_order, new_order = np.argsort(old, kind="stable"), np.argsort(new, kind="stable")
        old, new = old[old_order], new[new_order]
        first, stop = np.searchsorted(new, old), np.searchsorted(new, old, side="right")
        place = first + np.arange(len(old)) - np.searchsorted(old, old)
        found = place < stop
        if not repeats:
            found &= (stop - first == 1) & (np.searchsorted(old, old, side="right") - np.searchsorted(old, old) == 1)
        self.new_row[rows[0][old_order[found]]] = rows[1][new_order[place[found]]]

    def _match_in_place(self, pairs: Pairs) -> None:
        """Only if nearly all rows have kept their place does a row's place say anything."""
        count = min(self.old.row_count, self.new.row_count)
        alike = sum((old[:count] == new[:count] for old, new in pairs), np.zeros(count)) >= len(pairs) / 2
        if alike.mean() >= 0.9:
            rows = np.intersect1d(*self._unmatched())
            self.new_row[rows[alike[rows]]] = rows[alike[rows]]

    def _match_similar(self, pairs: Pairs, wanted: Ints, progress: Progress) -> None:
        lost, spare = self._unmatched()
        if not len(spare):
            return
        new_cells = np.array([new[spare] for _, new in pairs])
        affordable = MOST_COMPARISONS // (max(len(spare), 1000) * len(pairs))
        for row in np.union1d(np.intersect1d(lost, wanted), lost if len(lost) <= affordable else lost[:0]):
            progress.check()
            shared = (new_cells == np.array([old[row] for old, _ in pairs])[:, None]).sum(axis=0)
            if shared.max() > len(pairs) / 2 and np.count_nonzero(shared == shared.max()) == 1:
                self.new_row[row] = spare[shared.argmax()]
                new_cells[:, shared.argmax()] = np.nan

    def summary(self) -> list[str]:
        old, new = self.old, self.new
        matched = np.flatnonzero(self.new_row >= 0)
        lines = []
        if len(matched) < max(old.row_count, new.row_count):
            gone, added = old.row_count - len(matched), new.row_count - len(matched)
            lines.append(
                f"{counted(new.row_count, 'row')}, from {old.row_count:,}: {added:,} new and {gone:,} gone or "
                "changed too much to recognise."
            )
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
