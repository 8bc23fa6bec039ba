"""Undo and redo, as a list of snapshots."""

from typing import Generic, TypeVar

State = TypeVar("State")
MOST_SNAPSHOTS = 200


class History(Generic[State]):
    def __init__(self, first: State) -> None:
        self._snapshots = [("", first)]
        self._at = 0
        self._open = False

    @property
    def present(self) -> State:
        return self._snapshots[self._at][1]

    @property
    def undo_label(self) -> str | None:
        return self._snapshots[self._at][0] if self._at else None

    @property
    def redo_label(self) -> str | None:
        return self._snapshots[self._at + 1][0] if self._at + 1 < len(self._snapshots) else None

    def record(self, label: str, state: State, continues: bool = False) -> None:
        """An edit that `continues` one with the same label, as typing does, is undone together with it."""
        joins = continues and self._open and self.undo_label == label
        self._snapshots = [*self._snapshots[: self._at + (not joins)], (label, state)][-MOST_SNAPSHOTS:]
        self._at, self._open = len(self._snapshots) - 1, continues

    def amend(self, state: State) -> None:
        self._snapshots[self._at] = (self._snapshots[self._at][0], state)

    def seal(self) -> None:
        self._open = False

    def move(self, by: int) -> None:
        self._at, self._open = min(max(self._at + by, 0), len(self._snapshots) - 1), False
