"""The brief's plots of effects share one scale, so that a small effect looks small."""

from collections.abc import Sequence
from dataclasses import replace

from regsel_desktop.results.figures import Figure
from regsel_desktop.results.framing import Range, extent


def on_one_scale(figures: Sequence[Figure]) -> list[Figure]:
    """The response runs along x where categories are listed down y."""
    lows, highs = zip(*(extent(figure)[0 if figure.y.names else 1] for figure in figures), strict=True)
    return [_limited(figure, (min(lows), max(highs))) for figure in figures]


def _limited(figure: Figure, limits: Range) -> Figure:
    if figure.y.names:
        return replace(figure, x=replace(figure.x, limits=limits))
    return replace(figure, y=replace(figure.y, limits=limits))
