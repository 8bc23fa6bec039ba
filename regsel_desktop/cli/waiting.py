"""Run a job while the terminal shows its progress and listens for Ctrl+C."""

import shutil
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from datetime import timedelta
from typing import TypeVar

from regsel_desktop.cli.output import printable
from regsel_desktop.progress import Progress

Value = TypeVar("Value")
QUIET_SECONDS = 0.4  # a quicker job shows no bar
REDRAW_SECONDS = 0.1
BAR_WIDTH = 20


def with_progress(function: Callable[[Progress], Value]) -> Value:
    """Ctrl+C cancels the job, so a search still gives its best so far."""
    progress = Progress()
    with ThreadPoolExecutor(1, "regsel-command") as executor:
        future = executor.submit(function, progress)
        try:
            while not wait([future], QUIET_SECONDS).done:
                if sys.stderr.isatty():
                    _show_bar(future, progress)
        except KeyboardInterrupt:
            progress.cancel()
        return future.result()


def _show_bar(future: Future[Value], progress: Progress) -> None:
    """Redraw one line until the job ends, and then wipe it. A carriage return does that in any terminal."""
    start = time.monotonic()
    line = ""
    try:
        while not wait([future], REDRAW_SECONDS).done:
            columns = shutil.get_terminal_size().columns - 1  # a full line would wrap
            line = bar_line(progress, time.monotonic() - start, columns)
            print(f"\r{line}", end="", file=sys.stderr, flush=True)
    finally:
        print(f"\r{'':{len(line)}}\r", end="", file=sys.stderr, flush=True)


def bar_line(progress: Progress, seconds: float, columns: int) -> str:
    """What the job is doing, a bar, and the time so far, in exactly so many columns."""
    filled = round(BAR_WIDTH * (progress.fraction or 0))
    bar = ("#" * filled).ljust(BAR_WIDTH, "-")
    ending = f" [{bar}] {timedelta(seconds=int(seconds))}"
    text = printable(progress.text)[: max(columns - len(ending), 0)]
    return (text + ending).ljust(columns)[:columns]
