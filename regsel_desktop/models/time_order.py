"""The rows of a model in time order."""

from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Flags, Ints
from regsel_desktop.data.timeline import timeline_of
from regsel_desktop.design.frame import Frame


@dataclass(frozen=True, eq=False)
class TimeOrder:
    """The rows of a frame by series and then by time. Without Time they are one series, in the table's order."""

    places: Ints  # among the frame's rows
    series: Ints  # of each of them, numbered from 0
    has_repeats: bool  # some rows of one series share a period, so their order means nothing
    follows: Flags  # for each but the first, whether the one before it is of its series
    cells: Ints  # numbered in order; rows that share a series and a period share one

    @property
    def is_panel(self) -> bool:
        return bool(self.series[-1])


def time_order(frame: Frame) -> TimeOrder:
    timeline = timeline_of(frame.data)
    if timeline is None:
        places = np.arange(frame.n)
        return TimeOrder(places, np.zeros_like(places), False, np.ones(frame.n - 1, np.bool_), places)
    places = timeline.in_order(frame.rows)
    follows = np.diff(timeline.series[frame.rows[places]]) == 0
    is_repeat = follows & (np.diff(timeline.periods[frame.rows[places]]) == 0)
    series = np.append(0, np.cumsum(~follows))
    return TimeOrder(places, series, bool(is_repeat.any()), follows, np.append(0, np.cumsum(~is_repeat)))
