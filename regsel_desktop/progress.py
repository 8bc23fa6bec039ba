"""The handle through which a job says how far it is and learns that it should stop."""

from typing import NamedTuple


class Cancelled(Exception):
    """Raised inside a job that was told to stop and has nothing to keep."""


class Scheduler(NamedTuple):
    """A Dask scheduler, and for TLS the paths of three files."""

    address: str
    authority: str = ""
    certificate: str = ""
    key: str = ""


class Progress:
    """The job writes and a front end polls, so no callback ever crosses a thread."""

    def __init__(self) -> None:
        self._cancelled = False
        self.text = ""
        self.fraction: float | None = None
        self.partial: object = None  # the best result so far, from jobs that have one
        self.scheduler: Scheduler | None = None  # set by a front end alone, to run the job's tasks on a cluster

    @property
    def cancelled(self) -> bool:
        return self._cancelled

    def cancel(self) -> None:
        self._cancelled = True

    def check(self) -> None:
        """Raise `Cancelled` if the job was told to stop."""
        if self.cancelled:
            raise Cancelled

    def report(self, text: str, fraction: float | None = None) -> None:
        self.text = text
        self.fraction = fraction


class ChildProgress(Progress):
    """For one of many tasks in a job: it stops with the job, its own reports go unheard, and it uses no cluster."""

    def __init__(self, whole: Progress) -> None:
        super().__init__()
        self._whole = whole

    @property
    def cancelled(self) -> bool:
        return self._whole.cancelled or super().cancelled

    def check(self) -> None:
        self._whole.check()
        super().check()
