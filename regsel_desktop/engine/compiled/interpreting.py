"""Let a small job run its kernels as plain Python, hundreds of times slower, rather than wait for the compiler."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from types import FunctionType
from typing import Any, TypeVar

from regsel_desktop.engine.compiled import store
from regsel_desktop.progress import Progress

Value = TypeVar("Value")
MAX_SECONDS = 5.0  # of the processor, for one job. The quickest searches take twice as long to compile.
LOOK_EVERY_SECONDS = 0.01


class NeedsCompiling(Exception):
    """A kernel was stopped halfway, so its job must start again."""

    def __init__(self, kernel: str) -> None:
        super().__init__(kernel)
        self.kernel = kernel


class Allowance:
    """The time for which one job, on all its threads, may interpret kernels."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._next_look = 0.0

    @cached_property
    def _deadline(self) -> float:
        """Counted from the first kernel."""
        return time.process_time() + MAX_SECONDS

    def run(self, kernel: str, call: Callable[[], Value]) -> Value:
        """Make the call of a kernel, during which this thread interprets every other too."""
        import numpy as np  # the window starts without it

        THREAD.kernel = kernel
        THREAD.is_in_kernel = True
        try:
            self._look()
            with np.errstate(all="ignore"):
                return call()
        except (ArithmeticError, ValueError) as error:  # Python refuses 1 / 0 and log(0), and machine code does not
            raise NeedsCompiling(kernel) from error
        finally:
            THREAD.is_in_kernel = False

    def check(self) -> None:
        """Stop the kernel if it is time to."""
        if time.perf_counter() > self._next_look:
            self._look()
            if store.holds(THREAD.kernel):
                raise NeedsCompiling(THREAD.kernel)

    def _look(self) -> None:
        self._next_look = time.perf_counter() + LOOK_EVERY_SECONDS
        self._progress.check()
        if time.process_time() >= self._deadline:
            raise NeedsCompiling(THREAD.kernel)


class _Thread(threading.local):
    allowance: Allowance | None = None  # without one, a kernel that the store lacks is compiled
    is_in_kernel = False  # an interpreted one
    kernel = ""  # the name of the outermost


THREAD = _Thread()


def share(allowance: Allowance | None) -> None:
    """Give this thread a job's allowance."""
    THREAD.allowance = allowance


@contextmanager
def allowing(allowance: Allowance) -> Iterator[None]:
    before = THREAD.allowance
    share(allowance)
    try:
        yield
    finally:
        share(before)


def stoppable(function: Callable[..., Value]) -> Callable[..., Value]:
    """The same function, but the start of each of its loops checks the allowance."""
    names = function.__globals__ | {"range": _checked_range}
    return FunctionType(function.__code__, names, function.__name__, function.__defaults__, function.__closure__)


def _checked_range(*bounds: Any) -> range:
    assert THREAD.allowance
    THREAD.allowance.check()
    return range(*bounds)
