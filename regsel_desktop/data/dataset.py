"""A table in memory. Threads can share it: its contents never change, and its memo has a lock."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from regsel_desktop.arrays import Flags, Ints
from regsel_desktop.data.column import Column
from regsel_desktop.data.lineage import Lineage
from regsel_desktop.data.memo import Key, Memo, MemoTopic, Value
from regsel_desktop.messages import Notice, Refusal, suggestion

_RESEALED = MemoTopic[bool, "Dataset"]()


class UnknownColumn(Refusal):
    name: str


class _Rows(NamedTuple):
    flags: Flags
    rows: Ints


@lru_cache(maxsize=4)
def _shared_rows(flags: bytes) -> _Rows:
    """Undo keeps the table after every edit, and those with the same rows share one list of them."""
    array = np.frombuffer(flags, dtype=np.bool_).copy()
    return _Rows(array, np.flatnonzero(array))


@dataclass(frozen=True, eq=False)
class Holdout:
    """Rows kept for testing. While they are sealed, no fit, search, plot or learnt constant sees them."""

    rows: Flags
    description: str  # such as "the rows where set is test"
    column: str | None  # that marks them, and so is no candidate
    is_sealed: bool
    is_being_scored: bool = False  # it is open only to be predicted, so no lag may carry it into training

    @cached_property
    def digest(self) -> str:
        """Equal for the same rows, however they were drawn."""
        return hashlib.sha256(np.packbits(self.rows).tobytes().rstrip(b"\0")).hexdigest()


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows are never removed or reordered, so a row's index is its identity: index 0 is row 1.

    `filtered` and `excluded` mark rows that no model may use. Equal `digest`s mean equal contents.
    """

    columns: Mapping[str, Column]
    digest: str
    notices: tuple[Notice, ...] = ()
    filtered: Flags | None = None
    excluded: Flags | None = None
    holdout: Holdout | None = None
    groups: str | None = None  # the column whose rows belong together
    time: str | None = None  # the column of dates or numbers that orders the rows
    first_baseline: bool = False  # levels are alphabetical, and the first is the baseline however rare
    derivations: Lineage | None = None  # None until a step changes a column; read it as `lineage`
    memo: Memo = field(default_factory=Memo, init=False, repr=False)  # a changed table starts with an empty one

    def remember(self, topic: MemoTopic[Key, Value], key: Key, compute: Callable[[], Value]) -> Value:
        """Work out something about this table once. It is dropped with the table, or once many newer ones are kept."""
        return self.memo.remember(topic, key, compute)

    @cached_property
    def lineage(self) -> Lineage:
        return self.derivations or Lineage.of_imported(self.columns)

    @property
    def row_count(self) -> int:
        return len(next(iter(self.columns.values())).values)

    @property
    def structure_columns(self) -> list[str]:
        """Those of the groups and the time. A row that lacks one has no place in any model."""
        return [name for name in (self.groups, self.time) if name]

    @cached_property
    def lag_columns(self) -> list[str]:
        """Those that `data.lags.with_lags` has added. A frame's table has them, but the user's has none."""
        return [name for name, place in self.lineage.current.items() if self.lineage.origins[place].lag]

    @property
    def sealed(self) -> Flags | None:
        """The rows of a holdout that is still sealed."""
        return self.holdout.rows if self.holdout and self.holdout.is_sealed else None

    @property
    def sealed_digest(self) -> str:
        """That of a holdout that is still sealed, or else empty."""
        return self.holdout.digest if self.holdout and self.holdout.is_sealed else ""

    def with_seal(self, is_sealed: bool) -> "Dataset":
        """The table with its holdout opened or closed, for the analyses that score a model on it."""
        if self.holdout is None or self.holdout.is_sealed == is_sealed:
            return self
        holdout = replace(self.holdout, is_sealed=is_sealed, is_being_scored=not is_sealed)
        digest = f"{self.digest} {is_sealed}"
        return self.remember(_RESEALED, is_sealed, lambda: replace(self, holdout=holdout, digest=digest))

    @property
    def available(self) -> Flags:
        """The rows that are not filtered out, excluded or sealed."""
        return self._available.flags

    @property
    def available_rows(self) -> Ints:
        return self._available.rows

    @cached_property
    def _available(self) -> _Rows:
        flags = np.ones(self.row_count, dtype=np.bool_)
        for gone in (self.filtered, self.excluded, self.sealed):
            if gone is not None:
                flags &= ~gone
        return _shared_rows(flags.tobytes())

    @property
    def notices_in_force(self) -> tuple[Notice, ...]:
        """All but those about columns that a step has removed."""
        return tuple(notice for notice in self.notices if notice.column is None or notice.column in self.columns)

    def take(self, rows: Ints) -> "Dataset":
        """These rows as a plain table of their own, to be predicted. It has no marks, notices or digest."""
        return Dataset({name: column.take(rows) for name, column in self.columns.items()}, "")

    def column(self, name: str, span: tuple[int, int] | None = None) -> Column:
        """The column of this name. `span` places the refusal of an unknown one in a formula."""
        if name not in self.columns:
            refusal = UnknownColumn(f"There is no column named {name}.{suggestion(name, self.columns)}", span=span)
            refusal.name = name
            raise refusal
        return self.columns[name]
