"""What changed between two versions of a table, and where each record went."""

from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.values import on_levels
from regsel_desktop.messages import counted, listed
from regsel_desktop.progress import Progress

MAX_COMPARISONS = 200_000_000  # of cells, when looking for corrected records that also moved


class _Pair(NamedTuple):
    """A column that both tables have."""

    old: Floats
    new: Floats


class _Unmatched(NamedTuple):
    """The rows of each table that have no partner yet."""

    old: Ints
    new: Ints


class Differences:
    """Rows have no key, so a record is known by its cells: all of them, or failing that, most."""

    def __init__(self, old: Dataset, new: Dataset, wanted: Ints, progress: Progress) -> None:
        """Where there are too many changes to look for every record, the `wanted` old rows come first."""
        self.old = old
        self.new = new
        self.cells = {
            name: _comparable(old.columns[name], new.columns[name]) for name in old.columns if name in new.columns
        }
        self.new_row: Ints = np.full(old.row_count, -1)  # for each old row; -1 if it is gone
        pairs = list(self.cells.values())
        if not pairs:
            return
        self._match_identical(pairs, repeats=True)
        # One column may have changed throughout, as with its units.
        steady = [pair for pair in pairs if np.isin(pair.old[:1000], pair.new).mean() > 0.5]
        if len(pairs) / 2 < len(steady) < len(pairs):
            self._match_identical(steady, repeats=False)
        self._match_in_place(pairs)
        self._match_similar(pairs, wanted, progress)

    def _unmatched(self) -> _Unmatched:
        old_rows = np.flatnonzero(self.new_row < 0)
        new_rows = np.setdiff1d(np.arange(self.new.row_count), self.new_row)
        return _Unmatched(old_rows, new_rows)

    def _match_identical(self, pairs: list[_Pair], repeats: bool) -> None:
        """Records that repeat are paired in their order, or not at all."""
        unmatched = self._unmatched()
        old = _fingerprints([pair.old[unmatched.old] for pair in pairs])
        new = _fingerprints([pair.new[unmatched.new] for pair in pairs])
        old_order = np.argsort(old, kind="stable")
        new_order = np.argsort(new, kind="stable")
        old = old[old_order]
        new = new[new_order]
        # Once sorted, the copies of a record are a run. The nth of the old run goes with the nth of the new.
        old_start = np.searchsorted(old, old)
        new_start = np.searchsorted(new, old)
        new_stop = np.searchsorted(new, old, side="right")
        place = new_start + np.arange(len(old)) - old_start
        found = place < new_stop
        if not repeats:
            old_stop = np.searchsorted(old, old, side="right")
            found &= (new_stop - new_start == 1) & (old_stop - old_start == 1)
        old_rows = unmatched.old[old_order[found]]
        new_rows = unmatched.new[new_order[place[found]]]
        self.new_row[old_rows] = new_rows

    def _match_in_place(self, pairs: list[_Pair]) -> None:
        """Only if nearly all rows have kept their place does a row's place say anything."""
        count = min(self.old.row_count, self.new.row_count)
        equal_cells = np.zeros(count)
        for pair in pairs:
            equal_cells += pair.old[:count] == pair.new[:count]
        is_alike = equal_cells >= len(pairs) / 2
        if is_alike.mean() >= 0.9:
            unmatched = self._unmatched()
            rows = np.intersect1d(unmatched.old, unmatched.new)
            rows = rows[is_alike[rows]]
            self.new_row[rows] = rows

    def _match_similar(self, pairs: list[_Pair], wanted: Ints, progress: Progress) -> None:
        """Pair a record with the one new row that shares most of its cells."""
        lost, spare = self._unmatched()
        if not len(spare):
            return
        new_cells = np.array([pair.new[spare] for pair in pairs])
        affordable = MAX_COMPARISONS // (max(len(spare), 1000) * len(pairs))
        sought = lost if len(lost) <= affordable else np.intersect1d(lost, wanted)
        for row in sought:
            progress.check()
            old_cells = np.array([pair.old[row] for pair in pairs])
            shared = (new_cells == old_cells[:, None]).sum(axis=0)
            best = shared.argmax()
            has_no_rival = np.count_nonzero(shared == shared[best]) == 1
            if shared[best] > len(pairs) / 2 and has_no_rival:
                self.new_row[row] = spare[best]
                new_cells[:, best] = np.nan  # so that it matches no other record

    def summary(self) -> list[str]:
        """The changes, a sentence to a line."""
        old = self.old
        new = self.new
        matched = np.flatnonzero(self.new_row >= 0)
        lines = []
        if len(matched) < max(old.row_count, new.row_count):
            gone = old.row_count - len(matched)
            added = new.row_count - len(matched)
            lines.append(
                f"{counted(new.row_count, 'row')}, from {old.row_count:,}: {added:,} new and {gone:,} gone or "
                "changed too much to recognise."
            )
        elif (self.new_row != matched).any():
            lines.append("The rows are in another order.")
        if new_columns := [name for name in new.columns if name not in old.columns]:
            lines.append(f"New columns: {listed(new_columns)}.")
        if missing_columns := [name for name in old.columns if name not in new.columns]:
            lines.append(f"Missing columns: {listed(missing_columns)}.")
        for name, pair in self.cells.items():
            changed = pair.old[matched] != pair.new[self.new_row[matched]]
            lines += self._column_changes(name, matched, changed)
        return lines or ["The table is the same as before."]

    def _column_changes(self, name: str, matched: Ints, changed: Flags) -> list[str]:
        """Sentences on a column's type, levels and cells. `changed` has an entry for each `matched` old row."""
        before = self.old.columns[name]
        after = self.new.columns[name]
        lines = []
        new_levels = sorted(set(after.levels) - set(before.levels))
        if before.kind != after.kind:
            lines.append(f"{name} was a {before.kind} and is now a {after.kind}.")
        elif new_levels and not after.is_identifier:
            lines.append(f"{name} has new levels: {listed(new_levels)}.")
        if changed.any():
            row = matched[changed.argmax()]
            was = before.text(before.values[row])
            now = after.text(after.values[self.new_row[row]])
            example = f'first in row {self.new_row[row] + 1:,}, from "{was}" to "{now}"'
            lines.append(f"{name}: {counted(int(changed.sum()), 'cell')} changed, {example}.")
        return lines


def _comparable(old: Column, new: Column) -> _Pair:
    """The two columns on one scale, where missing equals missing."""
    first = old.values
    second = new.values
    if old.is_factor or new.is_factor:
        levels = [*old.as_category().levels, *new.as_category().levels]
        first = on_levels(old, levels)
        second = on_levels(new, levels)
    # Adding zero turns -0.0 into 0.0, which would otherwise have another hash.
    return _Pair(old=np.where(old.missing, np.inf, first + 0.0), new=np.where(new.missing, np.inf, second + 0.0))


def _fingerprints(columns: list[Floats]) -> Ints:
    """A hash of each row."""
    import pandas as pd  # slow to load, and needed only here

    table = pd.DataFrame(dict(enumerate(columns)), copy=False)
    hashes = pd.util.hash_pandas_object(table, index=False)
    return hashes.to_numpy().view(np.int64)
