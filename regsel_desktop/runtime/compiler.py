"""Compile the kernels in other processes, where that neither slows the window nor delays its closing.

Meanwhile a small job interprets them, and a larger one waits.
"""

import logging
import multiprocessing
import os
import pkgutil
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import TypeVar

from regsel_desktop.engine.compiled import store
from regsel_desktop.engine.compiled.interpreting import Allowance, NeedsCompiling, allowing
from regsel_desktop.files import replacing
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress

Value = TypeVar("Value")
PREPARING = "Preparing the search engine; this is slow only the first time"
POLL_SECONDS = 0.05
NICENESS = 5
# A process for each group calls these functions of the engine. What is most often wanted comes first.
GROUPS = {
    "least-squares": ("penalized.descent:warm_up", "stepwise.search:warm_up", "search:warm_up"),
    "generalized": (
        "generalized_search.scorer:warm_up_fits",
        "mixed_search.scorers:warm_up_fits",
        "generalized_search.scorer:warm_up",
        "mixed_search.scorers:warm_up",
    ),
}


def run_at_once(work: Callable[[], Value], progress: Progress, compiler: "Compiler | None" = None) -> Value:
    """Do some work with the kernels that are compiled, and interpret the rest.

    If that takes too long the work starts again, after the compiler, or else this process, has compiled them.
    """
    allowance = Allowance(progress)
    while True:
        try:
            with allowing(allowance):
                return work()
        except NeedsCompiling as stopped:
            kernel = stopped.kernel
        progress.report(PREPARING)
        if not (compiler and compiler.wait_for(kernel, progress)):
            return work()
        progress.report("")


def warm_up(group: str) -> None:
    """Compile a group's kernels in this process, or load them."""
    for function in GROUPS[group]:
        pkgutil.resolve_name(f"regsel_desktop.engine.{function}")()


def _fill_store(group: str) -> None:
    """In the other process: compile, and list what the store then holds."""
    if sys.platform != "win32":
        os.nice(NICENESS)
    warm_up(group)
    if folder := store.own_folder():
        with replacing(_inventory(folder, group)) as file:
            names = (path.relative_to(folder).as_posix() for path in folder.rglob(f"*{store.SUFFIX}"))
            file.write("\n".join(names).encode())


def _inventory(folder: Path, group: str) -> Path:
    return folder / f"{group}.txt"


def files_of(folder: Path, group: str) -> list[Path]:
    """What a folder of the store held once the group was compiled. Raises `OSError` if it never was."""
    return [folder / name for name in _inventory(folder, group).read_text(encoding="utf-8").splitlines()]


def _is_full(folder: Path, group: str) -> bool:
    try:
        return all(path.exists() for path in files_of(folder, group))
    except OSError:
        return False


def _missing_groups() -> list[str]:
    """Those that the store lacks and can take."""
    folder = store.own_folder()
    if folder is None or store.shipped_folder():
        return []
    return [group for group in GROUPS if not _is_full(folder, group)]


class Compiler:
    """Only a head start: whatever the other processes leave undone, a search compiles for itself."""

    def __init__(self) -> None:
        self._processes: list[BaseProcess] = []
        self._lock = threading.Lock()  # several jobs may wait at once
        self._starting = threading.Thread(target=self._start, name="regsel-compiler")  # finding the store is slow
        self._starting.start()

    def _start(self) -> None:
        for group in _missing_groups():
            process = multiprocessing.get_context("spawn").Process(target=_fill_store, args=(group,), daemon=True)
            try:
                process.start()
                self._processes.append(process)
            except OSError as error:
                logging.getLogger("regsel").warning("The compiler's process did not start: %s", error)

    def is_running(self) -> bool:
        self._starting.join()
        with self._lock:
            return any(process.is_alive() for process in self._processes)

    def wait_for(self, kernel: str, progress: Progress) -> bool:
        """Block until the store holds a kernel. False if the other processes end without it."""
        while self.is_running() and not store.holds(kernel):
            progress.check()
            time.sleep(POLL_SECONDS)
        return store.holds(kernel)

    def close(self) -> None:
        self._starting.join()
        with self._lock:
            for process in self._processes:
                process.terminate()
                process.join()


def compile_kernels(progress: Progress) -> Path:
    """Compile all that the store lacks. Gives the folder that holds the kernels."""
    folder = store.shipped_folder() or store.own_folder()
    if folder is None:
        raise Refusal("RegSel cannot write to your cache folder, so it has nowhere to keep the compiled searches.")
    progress.report("Compiling the searches")
    compiler = Compiler()
    try:
        while compiler.is_running():
            progress.check()
            time.sleep(POLL_SECONDS)
    finally:
        compiler.close()
    if _missing_groups():
        raise Refusal(f"The searches could not all be compiled into {folder}.")
    return folder
