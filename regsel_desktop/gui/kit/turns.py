"""Work that only the window's thread can do, done a piece at a time so that the window answers in between."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

from PySide6.QtCore import QCoreApplication, QObject, QTimer
from shiboken6 import isValid

TURN_SECONDS = 0.006  # after which no further piece is begun
# A generator, which yields wherever it can wait.
Pieces = Iterator[None]


@dataclass(eq=False)
class Work:
    owner: QObject
    pieces: Pieces
    is_stopped: bool = False

    def stop(self) -> None:
        self.is_stopped = True

    def do_piece(self) -> bool:
        """Gives whether there may be more."""
        if self.is_stopped or not isValid(self.owner):
            return False
        try:
            next(self.pieces)
        except StopIteration:
            return False
        return True


class _Turns(QObject):
    """Every other turn of the event loop is left to Qt, which lays out and paints what the pieces have changed."""

    def __init__(self) -> None:
        super().__init__(QCoreApplication.instance())
        self.waiting: deque[Work] = deque()
        self._rest = QTimer(self, singleShot=True)
        self._turn = QTimer(self, singleShot=True)
        self._rest.timeout.connect(self._turn.start)
        self._turn.timeout.connect(self._take_turn)

    def add(self, work: Work) -> None:
        self.waiting.append(work)
        if not self._turn.isActive() and not self._rest.isActive():
            self._rest.start()

    def _take_turn(self) -> None:
        end = time.perf_counter() + TURN_SECONDS
        while self.waiting and time.perf_counter() < end:
            self._rest.start()  # beforehand, since a piece may fail, or open a dialog with an event loop of its own
            work = self.waiting.popleft()
            if work.do_piece():
                self.add(work)


@cache
def _turns() -> _Turns:
    return _Turns()


def in_turns(owner: QObject, pieces: Pieces, replacing: Work | None = None) -> Work:
    """It begins in a later turn, and ends early if its owner is deleted."""
    if replacing:
        replacing.stop()
    work = Work(owner, pieces)
    _turns().add(work)
    return work


def in_own_turn(owner: QObject, function: Callable[[], object]) -> None:
    def pieces() -> Pieces:
        function()
        yield

    in_turns(owner, pieces())


def is_work_waiting() -> bool:
    return bool(_turns().waiting)
