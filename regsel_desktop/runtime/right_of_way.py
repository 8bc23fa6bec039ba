"""Let the front end's thread go first.

A job that makes many short calls to numpy takes Python's lock back before the front end wakes, and so starves it.
"""

import math
import threading
import time

from regsel_desktop.progress import Progress

LATE_SECONDS = 0.012  # a front end that is silent for longer has work to do
ABSENT_SECONDS = 0.3  # and after this long it is waiting for something, perhaps for the job


class Pulse:
    """A front end beats every few milliseconds while it has nothing else to do."""

    def __init__(self) -> None:
        self._beaten = threading.Condition()
        self._last = -math.inf

    def beat(self) -> None:
        with self._beaten:
            self._last = time.monotonic()
            self._beaten.notify_all()

    def wait_if_late(self) -> None:
        silence = time.monotonic() - self._last
        if LATE_SECONDS < silence < ABSENT_SECONDS:
            with self._beaten:
                self._beaten.wait(ABSENT_SECONDS - silence)


class YieldingProgress(Progress):
    """Its job pauses at each check while the front end is busy."""

    def __init__(self, pulse: Pulse) -> None:
        super().__init__()
        self._pulse = pulse

    def check(self) -> None:
        self._pulse.wait_if_late()
        super().check()
