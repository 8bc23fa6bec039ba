"""Names of months and weekdays, which sort by the calendar and not by the alphabet."""

from collections.abc import Sequence

# Each with the fewest different names that make a calendar of a column that also has other levels.
MONTHS = ("january february march april may june july august september october november december", 6)
WEEKDAYS = ("monday tuesday wednesday thursday friday saturday sunday", 5)
MIN_ABBREVIATION = 3  # letters in an abbreviation
MAX_OTHERS = 2  # levels such as Unknown or Holiday, which go last
MAX_LEVELS = 100


def calendar_order(levels: Sequence[str]) -> tuple[str, ...] | None:
    """The levels from January or from Monday on, or None if they are not such names."""
    if len(levels) > MAX_LEVELS:
        return None
    for text, fewest in (MONTHS, WEEKDAYS):
        names = text.split()
        places = {level: _place(level, names) for level in levels}
        others = [level for level in levels if places[level] == len(names)]
        named = set(places.values()) - {len(names)}
        if not others or (len(others) <= MAX_OTHERS and len(named) >= fewest):
            return tuple(sorted(levels, key=places.__getitem__))
    return None


def _place(level: str, names: list[str]) -> int:
    """One past the last for a level that is none of the names."""
    word = level.casefold().removesuffix(".").replace("weds", "wed")
    if len(word) >= MIN_ABBREVIATION:
        for place, name in enumerate(names):
            if name.startswith(word):
                return place
    return len(names)
