"""Compile the search kernels in another process, where it neither slows the window nor delays its closing."""

import logging
import multiprocessing
import multiprocessing.connection
import platform
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path

from regsel_desktop.files import kernel_folder, replacing
from regsel_desktop.progress import Progress


def compile_kernels(halfway: Connection | None = None) -> None:
    """Fill the store on disk, and list what it then holds. `halfway` is told when least squares has its kernels."""
    from regsel_desktop.engine import search
    from regsel_desktop.engine.compiled.kernel import FOLDER
    from regsel_desktop.engine.generalized_search import scorer as generalized
    from regsel_desktop.engine.stepwise import search as stepwise

    stepwise.warm_up()
    search.warm_up()
    if halfway:
        halfway.send_bytes(b"ready")
    generalized.warm_up()
    if FOLDER:
        with replacing(_inventory(FOLDER)) as file:
            file.write("\n".join(path.relative_to(FOLDER).as_posix() for path in FOLDER.rglob("*.nb[ci]")).encode())


def _inventory(folder: Path) -> Path:
    """The file that lists a full store's kernels."""
    # Machines that share a home folder each need code for their own processor.
    return folder / f"full-on-{platform.node()}.txt"


def _is_full(folder: Path) -> bool:
    try:
        return all((folder / name).exists() for name in _inventory(folder).read_text(encoding="utf-8").splitlines())
    except OSError:
        return False


class Compiler:
    """Only a head start: whatever the other process leaves undone, a search compiles for itself."""

    def __init__(self) -> None:
        self._process: BaseProcess | None = None
        if (folder := kernel_folder()) and not _is_full(folder):
            self._halfway, self._sender = multiprocessing.Pipe(duplex=False)
            context = multiprocessing.get_context("spawn")
            process = context.Process(target=compile_kernels, args=(self._sender,), daemon=True)
            try:
                process.start()
                self._process = process
            except OSError as error:
                logging.getLogger("regsel").warning("The compiler's process did not start: %s", error)

    def wait(self, progress: Progress, is_least_squares: bool = True) -> None:
        """Block until the other process, if any, has compiled the kernels of this kind of model, or has ended."""
        if not self._process:
            return
        signs: list[Connection | int] = [self._process.sentinel]
        if is_least_squares:
            signs.append(self._halfway)
        while not multiprocessing.connection.wait(signs, 0.02):
            progress.check()
            progress.report("Preparing the search engine; this is slow only the first time")

    def close(self) -> None:
        if self._process:
            self._process.terminate()
            self._process.join()
