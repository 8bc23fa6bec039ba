"""Measure how long the window's thread does not answer.

As a script, it prints the stalls of a new window's first actions on a file. It uses only what the first release's
driver has too, so that it can run in either.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFileDialog

from tests.gui.driver import pause, throwaway_window, wait_until

CHOOSING_SECONDS = 3  # as long as it takes to choose a file
DRAWING_SECONDS = 0.15  # of quiet, after which no more of a result is to come


class Timing(NamedTuple):
    seconds: float  # until the last job was done
    stall: float
    was_cancelled: bool


class Stalls:
    """Notes the longest gap between the ticks of a timer on the window's thread."""

    def __init__(self, user, clock=time.perf_counter, patience=20):
        self._bridge = user.window.bridge
        self._clock = clock
        self._patience = patience
        self._last = clock()
        self._longest = 0.0
        self._timer = QTimer(interval=1)
        self._timer.timeout.connect(self._tick)
        self._timer.start()

    def _tick(self):
        now = self._clock()
        self._longest = max(self._longest, now - self._last)
        self._last = now

    def measure(self, act):
        """Act, and wait for the jobs and the drawing that follow."""
        jobs = self._bridge.jobs
        pause(0.02)
        self._longest = 0.0
        began = time.perf_counter()
        QTimer.singleShot(0, act)
        pause(0)
        done = time.perf_counter()
        while time.perf_counter() - done < DRAWING_SECONDS and done - began < self._patience:
            was_working = bool(jobs.running)
            before = time.perf_counter()
            pause(0.001)
            if was_working or time.perf_counter() - before > 0.01:
                done = time.perf_counter()
        was_cancelled = bool(jobs.running)
        if was_cancelled:
            self._bridge.cancel()
            wait_until(lambda: not jobs.running)
        return Timing(done - began, self._longest, was_cancelled)


def choosing(path):
    """A context in which the system's dialog gives this file to save in."""
    return mock.patch.object(QFileDialog, "getSaveFileName", return_value=(str(path), ""))


def first_stalls(path, formula):
    with throwaway_window() as user, tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "saved.regsel")
        stalls = Stalls(user)
        pause(CHOOSING_SECONDS)
        timings = {"Opening a file": stalls.measure(lambda: user.window.open(path))}
        user.type_formula(formula)
        tabs = user.space.tabs
        predict = [tabs.tabText(place) for place in range(tabs.count())].index("Predict")
        timings["First showing Predict"] = stalls.measure(lambda: tabs.setCurrentIndex(predict))
        with choosing(project):
            user.window.documents.save()
            user.settle()
        timings["Opening a project"] = stalls.measure(lambda: user.window.open(project))
    return {action: timing.stall for action, timing in timings.items()}


if __name__ == "__main__":
    print(json.dumps(first_stalls(Path(sys.argv[1]), sys.argv[2])))
