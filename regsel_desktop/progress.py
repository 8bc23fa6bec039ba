"""The handle through which a job says how far it is and learns that it should stop."""


class Cancelled(Exception):
    """Raised inside a job that was told to stop and has nothing to keep."""


class Progress:
    """The job writes and a front end polls, so no callback ever crosses a thread."""

    def __init__(self) -> None:
        self.cancelled = False
        self.text = ""
        self.fraction: float | None = None
        self.partial: object = None  # the best result so far, from jobs that have one

    def cancel(self) -> None:
        self.cancelled = True

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled

    def report(self, text: str, fraction: float | None = None) -> None:
        self.text, self.fraction = text, fraction
