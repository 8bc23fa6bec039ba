"""Run a job while the terminal shows its progress and listens for Ctrl+C."""

import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

from regsel_desktop.progress import Progress

Value = TypeVar("Value")
QUIET_SECONDS = 0.4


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
    from rich import console
    from rich import progress as bars

    columns = (bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.TimeElapsedColumn())
    with bars.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=1)
        while not wait([future], 0.1).done:
            bar.update(task, description=progress.text, completed=progress.fraction or 0)
