"""Compile the search kernels in another process, where it neither slows the window nor delays its closing."""

import multiprocessing
import multiprocessing.connection

from regsel_desktop.progress import Progress


def compile_kernels() -> None:
    """Fill numba's cache on disk. With a full cache this only loads from it."""
    from regsel_desktop.engine import search
    from regsel_desktop.engine.stepwise import walk

    walk.warm_up()
    search.warm_up()


class Compiler:
    def __init__(self) -> None:
        self._process = multiprocessing.get_context("spawn").Process(target=compile_kernels, daemon=True)
        self._process.start()

    def wait(self, progress: Progress) -> None:
        while not multiprocessing.connection.wait([self._process.sentinel], 0.02):
            progress.check()
            progress.report("Preparing the search engine; this is slow only the first time")

    def close(self) -> None:
        self._process.terminate()
        self._process.join()
