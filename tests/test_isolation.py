import os
import time

import pytest

from regsel_desktop.isolation import call_apart
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Cancelled, Progress


def test_a_crash_becomes_a_refusal():
    with pytest.raises(Refusal, match="damaged"):
        call_apart(os._exit, (139,), Progress(), "The file is damaged.")


def test_cancel_ends_a_call_that_would_never_return():
    progress = Progress()
    progress.cancel()
    with pytest.raises(Cancelled):
        call_apart(time.sleep, (1e6,), progress, "")
