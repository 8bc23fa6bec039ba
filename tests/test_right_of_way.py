import threading

import pytest

from regsel_desktop.progress import Cancelled, ChildProgress
from regsel_desktop.runtime import right_of_way
from regsel_desktop.runtime.right_of_way import Pulse, YieldingProgress


def test_a_task_waits_for_the_next_beat_of_a_busy_front_end(monkeypatch):
    monkeypatch.setattr(right_of_way, "LATE_SECONDS", -1)
    monkeypatch.setattr(right_of_way, "ABSENT_SECONDS", 600)
    pulse = Pulse()
    pulse.beat()
    task = threading.Thread(target=ChildProgress(YieldingProgress(pulse)).check)
    task.start()
    task.join(0.05)
    was_waiting = task.is_alive()
    while task.is_alive():
        pulse.beat()
        task.join(0.01)
    assert was_waiting


def test_a_job_goes_on_without_a_front_end_and_can_be_cancelled():
    progress = YieldingProgress(Pulse())
    progress.check()
    progress.cancel()
    with pytest.raises(Cancelled):
        ChildProgress(progress).check()
