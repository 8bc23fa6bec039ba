"""What runs on a worker. Other versions of RegSel call `serve` too, so its name and arguments must stay."""

from distributed import Reschedule, Status, get_worker

import regsel_desktop
from regsel_desktop.engine.cluster.work import packed, unpacked
from regsel_desktop.progress import Progress


class TaskProgress(Progress):
    """Dask never interrupts a task. It only marks one whose client has left, so the task looks for that mark."""

    def __init__(self) -> None:
        super().__init__()
        self._worker = get_worker()
        self._task = self._worker.state.tasks[self._worker.get_current_task()]

    @property
    def cancelled(self) -> bool:
        if self._task.state == "cancelled" or self._worker.status in (Status.closing, Status.closed):
            self.cancel()
        return super().cancelled


def serve(version: str, common: bytes, task: bytes) -> bytes:
    """Gives the outcome, or the exception in its place."""
    if version != regsel_desktop.__version__:
        raise ImportError(f"it has RegSel {regsel_desktop.__version__}")
    function, shared = unpacked(common)
    progress = TaskProgress()
    try:
        outcome = function(shared, unpacked(task), progress)
    except Exception as error:
        outcome = error
    if progress.cancelled:
        raise Reschedule  # Dask may want the task again, and must not be given half an outcome
    return packed(outcome)
