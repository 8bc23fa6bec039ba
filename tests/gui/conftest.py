import threading

import pytest
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QFileDialog

from regsel_desktop import files
from regsel_desktop.gui.application import prepare_application
from regsel_desktop.gui.shell import documents
from regsel_desktop.runtime.compiler import Compiler
from tests.gui.controls import Controls
from tests.gui.driver import Driver


@pytest.fixture(scope="session")
def application(qapp):
    prepare_application(qapp)
    return qapp


@pytest.fixture(scope="session")
def compiler():
    """One for all windows, since each would otherwise start a process that loads every kernel."""
    shared = Compiler()
    close = shared.close
    shared.close = lambda: None
    yield shared
    close()


@pytest.fixture
def fresh_user(application, compiler, tmp_path, monkeypatch):
    """Settings and recovery copies of the test's own."""
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "settings"))
    monkeypatch.setattr(files.platformdirs, "user_state_path", lambda *_, **__: tmp_path / "state")
    monkeypatch.setattr(documents, "Compiler", lambda: compiler)


@pytest.fixture
def user(request, fresh_user, qtbot, caplog):
    """A window. The test fails if it logs an error or leaves a thread behind."""
    before = set(threading.enumerate())
    driver = getattr(request, "param", Driver)()
    yield driver
    driver.close()
    for thread in set(threading.enumerate()) - before:
        thread.join(30)  # a cancelled search answers at once, and its threads end with their turn or their compiling
        assert not thread.is_alive(), thread.name
    assert not [record.getMessage() for record in caplog.get_records("call") if record.levelname == "ERROR"]


@pytest.fixture
def controls(application):
    return Controls()


@pytest.fixture
def choosing(monkeypatch):
    """Say which file the system's dialogs will give."""

    def choose(path):
        for dialog in ("getOpenFileName", "getSaveFileName"):
            monkeypatch.setattr(QFileDialog, dialog, lambda *_, **__: (str(path), ""))
        return path

    return choose
