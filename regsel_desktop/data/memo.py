"""What has been worked out about one table, kept so that any thread can use it again."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

# Held only to look up or store, never while computing, so one lock serves every table.
_LOCK = threading.Lock()


@dataclass(frozen=True, eq=False)
class MemoTopic(Generic[Key, Value]):
    """One kind of thing to remember. Declare it once, as a constant: `MEANS = MemoTopic[str, float]()`."""

    max_entries: int = 12


class Memo:
    """Each topic keeps its most recently used entries, and never crowds out another topic. Values must not change."""

    def __init__(self) -> None:
        self._entries: dict[MemoTopic[Any, Any], dict[Any, Any]] = {}  # oldest first

    def remember(self, topic: MemoTopic[Key, Value], key: Key, compute: Callable[[], Value]) -> Value:
        """The value under this key, computed if it is not there.

        Two threads may both compute it, so that neither waits for a job that may be cancelled. Both get the first.
        """
        with _LOCK:
            entries: dict[Key, Value] = self._entries.setdefault(topic, {})
            if key in entries:
                entries[key] = entries.pop(key)  # now the newest
                return entries[key]
        computed = compute()
        with _LOCK:
            value = entries.setdefault(key, computed)
            if len(entries) > topic.max_entries:
                del entries[next(iter(entries))]
            return value

    def clear(self) -> None:
        with _LOCK:
            self._entries = {}

    def has(self, topic: MemoTopic[Key, Value], key: Key) -> bool:
        with _LOCK:
            return key in self._entries.get(topic, {})

    def newest_first(self, topic: MemoTopic[Key, Value]) -> list[Value]:
        """The values of a topic, for a caller that can use more than an exact match."""
        with _LOCK:
            return list(reversed(self._entries.get(topic, {}).values()))
