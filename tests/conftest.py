import json
import os
import sys

import pytest
from hypothesis import settings

from regsel_desktop.launch import main

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


class Command:
    """The `regsel` command, run in this process."""

    def __init__(self, monkeypatch, capsys):
        self._monkeypatch, self._capsys = monkeypatch, capsys

    def run(self, *arguments):
        self._monkeypatch.setattr(sys, "argv", ["regsel", *map(str, arguments)])
        return main(), *self._capsys.readouterr()

    def __call__(self, *arguments):
        status, out, err = self.run(*arguments, "--format", "json")
        assert status == 0, err
        return json.loads(out)

    def refusal(self, *arguments):
        status, out, err = self.run(*arguments)
        assert (status, out) == (1, "")
        assert "error of its own" not in err
        return err


@pytest.fixture
def regsel(monkeypatch, capsys):
    return Command(monkeypatch, capsys)
