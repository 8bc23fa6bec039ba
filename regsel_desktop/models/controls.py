"""The variables that can be set one at a time, when some of a model's columns are made from others."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from regsel_desktop.arrays import Floats
from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.lineage import Lineage


@dataclass(frozen=True, eq=False)
class Controls:
    """Columns are known by their place among the lineage's origins."""

    lineage: Lineage
    places: Mapping[str, int]  # of the controls, in the model's order
    followers: tuple[int, ...]  # what is worked out from them, each after its sources

    def column(self, name: str) -> Column:
        return self.lineage.origins[self.places[name]].column

    def worked_out(self, cells: Mapping[str, Floats]) -> dict[int, Column]:
        """The controls at these values, and all that follows from them."""
        known = {place: replace(self.column(name), values=cells[name]) for name, place in self.places.items()}
        for place in self.followers:
            origin = self.lineage.origins[place]
            assert origin.recipe is not None
            known[place] = origin.recipe({name: known[source] for name, source in origin.sources.items()})
        return known

    def table(self, cells: Mapping[str, Floats]) -> Dataset:
        """The same, under the names of the prepared table."""
        known = self.worked_out(cells)
        return Dataset({name: known[place] for name, place in self.lineage.current.items() if place in known}, "")


def controls_of(
    data: Dataset, predictors: list[str], wanted: Collection[str] = (), weights: str | None = None
) -> Controls:
    """A derived column gives way to its sources if it shares one with another predictor, or if one is `wanted`.

    The weights follow too, if the controls settle them.
    """
    lineage = data.lineage
    targets = [lineage.current[name] for name in predictors]
    places: dict[str, int] = {}
    followers: set[int] = set()
    waiting = targets[::-1]
    while waiting:
        place = waiting.pop()
        if place in followers:
            continue
        origin = lineage.origins[place]
        ancestors = _reached(lineage, origin.sources.values())
        names = {lineage.origins[ancestor].name for ancestor in ancestors} - {origin.name}
        if ancestors and (names.intersection(wanted) or ancestors & _reached(lineage, targets, stop=place)):
            followers.add(place)
            waiting += reversed(list(origin.sources.values()))
        else:
            places[origin.name] = place

    if weights:
        known = {*places.values(), *followers}
        for place in sorted(_reached(lineage, [lineage.current[weights]]) - known):
            sources = lineage.origins[place].sources.values()
            if sources and known.issuperset(sources):
                known.add(place)
                followers.add(place)
    return Controls(lineage, places, tuple(sorted(followers)))


def _reached(lineage: Lineage, starts: Iterable[int], stop: int | None = None) -> set[int]:
    """These columns and all that they are made from, without looking behind `stop`."""
    found: set[int] = set()
    waiting = list(starts)
    while waiting:
        place = waiting.pop()
        if place not in found and place != stop:
            found.add(place)
            waiting += lineage.origins[place].sources.values()
    return found
