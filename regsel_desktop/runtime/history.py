"""Undo and redo, as a list of snapshots."""

from dataclasses import dataclass
from typing import Generic, TypeVar

State = TypeVar("State")
MAX_SNAPSHOTS = 200


@dataclass(frozen=True)
class _Snapshot(Generic[State]):
    label: str  # of the edit that led here
    state: State


class History(Generic[State]):
    def __init__(self, first: State) -> None:
        self._snapshots = [_Snapshot("", first)]
        self._at = 0
        self._can_continue = False

    @property
    def present(self) -> State:
        return self._snapshots[self._at].state

    @property
    def undo_label(self) -> str | None:
        return self._snapshots[self._at].label if self._at else None

    @property
    def redo_label(self) -> str | None:
        return self._snapshots[self._at + 1].label if self._at + 1 < len(self._snapshots) else None

    def record(self, label: str, state: State, continues: bool = False) -> None:
        """An edit that `continues` one with the same label, as typing does, is undone together with it."""
        joins = continues and self._can_continue and self.undo_label == label
        kept = self._snapshots[: self._at] if joins else self._snapshots[: self._at + 1]
        self._snapshots = [*kept, _Snapshot(label, state)][-MAX_SNAPSHOTS:]
        self._at = len(self._snapshots) - 1
        self._can_continue = continues

    def amend(self, state: State) -> None:
        """Replace the present state, with no step to undo."""
        self._snapshots[self._at] = _Snapshot(self._snapshots[self._at].label, state)

    def seal(self) -> None:
        """Make the next edit a step of its own."""
        self._can_continue = False

    def move(self, by: int) -> None:
        """Undo so many steps if `by` is negative, and else redo them."""
        self._at = min(max(self._at + by, 0), len(self._snapshots) - 1)
        self._can_continue = False
