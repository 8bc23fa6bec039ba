"""The handle through which a job says how far it is and learns that it should stop."""


class Cancelled(Exception):
    """Raised inside a job that was told to stop and has nothing to keep."""


class Progress:
    """The job writes and a front end polls, so no callback ever crosses a thread."""

    def __init__(self) -> None:
        self._cancelled = False
        self.text = ""
        self.fraction: float | None = None
        self.partial: object = None  # the best result so far, from jobs that have one

    @property
    def cancelled(self) -> bool:
        return self._cancelled

    def cancel(self) -> None:
        self._cancelled = True

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled

    def report(self, text: str, fraction: float | None = None) -> None:
        self.text, self.fraction = text, fraction


class Part(Progress):
    """For one of many tasks in a job: it stops with the job, and its own reports go unheard."""

    def __init__(self, whole: Progress) -> None:
        super().__init__()
        self._whole = whole

    @property
    def cancelled(self) -> bool:
        return self._whole.cancelled or super().cancelled
