"""Time every view through the real window: python -m tests.benchmarks.window [SHAPE ...]

For each: the seconds until its result is on screen, and the longest time that the window's thread did not answer.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from PySide6.QtCore import QTimer

from tests.benchmarks.workloads import chained
from tests.gui.driver import pause, throwaway_window, wait_until

PATIENCE_SECONDS = 20


def with_factors(table, levels, random):
    codes = {f"g{place}": random.integers(count, size=len(table)) for place, count in enumerate(levels)}
    labels = {name: pd.Series(drawn).map("level {}".format) for name, drawn in codes.items()}
    return table.assign(**labels, y=table.y + sum(drawn % 3 for drawn in codes.values()) + 30)


# Rows, numeric columns, the levels of each factor, and the model.
SHAPES = {
    "typical": (10_000, 16, (3, 5), "y ~ ."),
    "long": (100_000, 16, (3, 5), "y ~ ."),
    "tall": (1_000_000, 16, (3, 5), "y ~ ."),
    "wide": (3000, 500, (), "y ~ ."),
    "levels": (20_000, 12, (100, 100, 100), "y ~ ."),
    "crossed": (10_000, 16, (3, 5), "y ~ .^2"),
}


class Stalls:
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
        pause(0.05)
        began = time.perf_counter()
        self.longest = 0.0
        act()
        idle = 0
        note = ""
        # One job's result may start the next a few turns of the event loop later.
        while idle < 4 and time.perf_counter() - began < PATIENCE_SECONDS:
            pause(0.001 if user.window.bridge.jobs.running else 0)
            idle = 0 if user.window.bridge.jobs.running else idle + 1
        seconds = time.perf_counter() - began
        if user.window.bridge.jobs.running:
            began = time.perf_counter()
            user.window.bridge.cancel()
            wait_until(lambda: not user.window.bridge.jobs.running)
            note = f"cancelled, in {time.perf_counter() - began:.2f} s"
        pause(0.02)
        print(f"  {label:36} {seconds:7.3f} s   stall {self.longest * 1000:4.0f} ms   {note}", flush=True)


def visit_views(user, stalls):
    for title, page in user.space.pages.items():
        if title == "Report":
            continue
        stalls.measure(user, f"{title} (opening)", lambda page=page: user.space.tabs.setCurrentWidget(page))
        panel = page.panel
        if title == "Effect":
            stalls.measure(
                user, "Effect of x1", lambda panel=panel: user.bench.set_options(panel.runner.analysis, "", of="x1")
            )
        for place in range(panel.views.count()):
            view = f"{title}: {panel.views.tabText(place)}"
            if place:
                stalls.measure(user, view, lambda panel=panel, place=place: panel.views.setCurrentIndex(place))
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
            rows, columns, levels, formula = SHAPES[name]
            random = np.random.default_rng(options.seed)
            path = Path(folder, f"{name}.csv")
            with_factors(chained(columns, rows, random), levels, random).to_csv(path, index=False, float_format="%.6g")
            print(f"{name}: {rows:,} rows, {columns} numbers, factors of {levels} levels, {formula}")
            time_shape(user, stalls, path, formula)


if __name__ == "__main__":
    main()
