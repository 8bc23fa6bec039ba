"""The user's cluster, which is kept with the window's own settings and never in a project."""

from PySide6.QtCore import QSettings

from regsel_desktop.engine import cluster
from regsel_desktop.progress import Progress, Scheduler


def saved_cluster() -> Scheduler:
    """Its address is empty if there is none."""
    stored = QSettings()  # each thread may have its own
    return Scheduler(*(str(stored.value(f"cluster/{name}", "")) for name in Scheduler._fields))


def save_cluster(scheduler: Scheduler) -> None:
    for name, value in scheduler._asdict().items():
        QSettings().setValue(f"cluster/{name}", value)


def use_cluster(progress: Progress, asked: bool) -> None:
    """Call this inside a job. Only one that the user `asked` for, by pressing Run, may leave the machine."""
    if not asked:
        return
    saved = saved_cluster()
    if saved.address:
        progress.scheduler = cluster.scheduler_at(*saved)
