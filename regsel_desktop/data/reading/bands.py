"""Levels such as `<25`, `25-29` and `30+`, which sort by their numbers and not by the alphabet."""

import re
from collections.abc import Sequence

MAX_BANDS = 50
NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
# The shapes of a band, with `#` for each number and any unit taken out, in their order for one and the same number.
SHAPES = (
    re.compile(r"(<=?|≤|under|below|less than|up to) ?#|# ?(or|and) (less|under|below)"),
    re.compile(r"#"),
    re.compile(r"# ?(-|–|to) ?#"),
    re.compile(r"(>=?|≥|over|above|more than) ?#|# ?(\+|(or|and) (more|over|above))"),
)
PLAIN = 1  # the shape of a single number. Those alone, such as 500g and 1kg, are no bands.
UNIT = re.compile(r"(?<=[\d+]) ?(?!to\b|or\b|and\b)([a-z%]+)")


def band_order(levels: Sequence[str]) -> tuple[str, ...] | None:
    """The levels from the lowest band to the highest, or None unless all are bands."""
    if len(levels) > MAX_BANDS:
        return None
    places = {level: place for level in levels if (place := _place(level))}
    if len(places) < len(levels) or all(shape == PLAIN for _, shape in places.values()):
        return None
    if len({unit.removesuffix("s") for level in levels for unit in UNIT.findall(level.casefold())}) > 1:
        return None  # 6 months and 1 year cannot be told apart by their numbers
    return tuple(sorted(levels, key=places.__getitem__))


def _place(level: str) -> tuple[float, int] | None:
    """Its first number, and its shape."""
    first = NUMBER.search(level)
    outline = NUMBER.sub("#", UNIT.sub("", re.sub("[$£€]", "", level.casefold())))
    for place, shape in enumerate(SHAPES):
        if first and shape.fullmatch(outline):
            return float(first[0].replace(",", "")), place
    return None
