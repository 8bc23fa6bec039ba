"""Recent results by the key of their request, so that undo and going back to a panel cost nothing."""

from collections.abc import Mapping

from regsel_desktop.results.result import Result

MAX_RESULTS = 40


class ResultCache:
    def __init__(self, costly: Mapping[str, Result]) -> None:
        # Long searches have a store of their own, so that many quick fits cannot push them out.
        self.costly = dict(costly)
        self._quick: dict[str, Result] = {}

    def get(self, key: str) -> Result | None:
        return self.costly.get(key) or self._quick.get(key)

    def put(self, key: str, result: Result, costly: bool) -> None:
        store = self.costly if costly else self._quick
        store[key] = result
        if len(store) > MAX_RESULTS:
            del store[next(iter(store))]
