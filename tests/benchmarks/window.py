"""Time every view through the real window: python -m tests.benchmarks.window [SHAPE ...]

For each: the seconds until its result is on screen, and the longest time that the window's thread did not answer.
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from PySide6.QtCore import QTimer

from tests.benchmarks.workloads import chained
from tests.gui.driver import pause, throwaway_window, wait_until

PATIENCE_SECONDS = 20


class Shape(NamedTuple):
    rows: int
    numeric_columns: int
    levels: tuple  # of each factor
    formula: str = "y ~ ."


SHAPES = {
    "typical": Shape(10_000, 16, (3, 5)),
    "long": Shape(100_000, 16, (3, 5)),
    "tall": Shape(1_000_000, 16, (3, 5)),
    "wide": Shape(3000, 500, ()),
    "levels": Shape(20_000, 12, (100, 100, 100)),
    "crossed": Shape(10_000, 16, (3, 5), "y ~ .^2"),
}


def table_of(shape, seed):
    random = np.random.default_rng(seed)
    table = chained(shape.numeric_columns, shape.rows, random)
    for place, count in enumerate(shape.levels):
        codes = random.integers(count, size=shape.rows)
        table[f"g{place}"] = pd.Series(codes).map("level {}".format)
        table["y"] += codes % 3
    table["y"] += 30
    return table


class Stalls:
    """Notes the longest gap between the ticks of a timer on the window's thread."""

    def __init__(self):
        self._last = time.perf_counter()
        self.longest = 0.0
        self._timer = QTimer(interval=1)
        self._timer.timeout.connect(self._tick)
        self._timer.start()

    def _tick(self):
        now = time.perf_counter()
        self.longest = max(self.longest, now - self._last)
        self._last = now

    def measure(self, user, label, act):
        """Act, wait for the jobs that follow, and print the time and the longest stall."""
        bridge = user.window.bridge
        pause(0.05)
        began = time.perf_counter()
        self.longest = 0.0
        act()
        idle_turns = 0
        # One job's result may start the next a few turns of the event loop later.
        while idle_turns < 4 and time.perf_counter() - began < PATIENCE_SECONDS:
            pause(0.001 if bridge.jobs.running else 0)
            if bridge.jobs.running:
                idle_turns = 0
            else:
                idle_turns += 1
        seconds = time.perf_counter() - began
        note = ""
        if bridge.jobs.running:
            cancelled_at = time.perf_counter()
            bridge.cancel()
            wait_until(lambda: not bridge.jobs.running)
            note = f"cancelled, in {time.perf_counter() - cancelled_at:.2f} s"
        pause(0.02)
        print(f"  {label:36} {seconds:7.3f} s   stall {self.longest * 1000:4.0f} ms   {note}", flush=True)


def visit_views(user, stalls):
    for title, page in user.space.pages.items():
        if title == "Report":
            continue
        stalls.measure(user, f"{title} (opening)", partial(user.space.tabs.setCurrentWidget, page))
        panel = page.panel
        if title == "Effect":
            stalls.measure(user, "Effect of x1", partial(user.bench.set_options, panel.runner.analysis, "", of="x1"))
        for place in range(panel.views.count()):
            view = f"{title}: {panel.views.tabText(place)}"
            if place:
                stalls.measure(user, view, partial(panel.views.setCurrentIndex, place))
            if panel.runner.estimate and panel.runner.estimate.text != "Cancelled.":
                stalls.measure(user, f"{view}, Run", panel.runner.run)


def time_shape(user, stalls, path, formula):
    stalls.measure(user, "Open", lambda: user.window.open(path))
    user.show("Fit")
    stalls.measure(user, "First fit", lambda: user.bench.edit("", lambda now: now.settings.but(formula=formula)))
    terms = user.space.sidebar.terms
    grid = user.space.dock.grid
    for label in ("Untick a term", "Tick it again"):
        stalls.measure(user, label, lambda: terms.toggle(1, terms.terms[-1:]))
    stalls.measure(user, "Sort the grid", lambda: grid.header.setSortIndicator(1, grid.header.sortIndicatorOrder()))
    stalls.measure(user, "Scroll to the end", grid.scrollToBottom)
    stalls.measure(user, "Select all", grid.selectAll)
    user.bench.select(np.empty(0, np.int64))
    visit_views(user, stalls)
    stalls.measure(user, "Autosave", user.window.documents.autosave.write)
    user.bench.on_disk = user.bench.snapshot()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help=", ".join(SHAPES))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with throwaway_window() as user, tempfile.TemporaryDirectory() as folder:
        stalls = Stalls()
        pause(3)  # as long as it takes to choose a file
        for name in options.shapes or SHAPES:
            shape = SHAPES[name]
            path = Path(folder, f"{name}.csv")
            table_of(shape, options.seed).to_csv(path, index=False, float_format="%.6g")
            print(
                f"{name}: {shape.rows:,} rows, {shape.numeric_columns} numbers, factors of {shape.levels} levels, "
                f"{shape.formula}"
            )
            time_shape(user, stalls, path, shape.formula)


if __name__ == "__main__":
    main()
