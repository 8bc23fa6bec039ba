"""What RegSel says about itself: its errors, its versions, its log and its manual."""

import subprocess
import sys
from importlib import metadata

import pytest
from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices

from regsel_desktop import __version__, files
from regsel_desktop.gui.files.examples import EXAMPLES
from regsel_desktop.gui.kit import help as help_pages
from regsel_desktop.gui.results import plot
from regsel_desktop.progress import Progress
from regsel_desktop.project.storage import load_project
from tests.gui.driver import wait_until
from tests.support import ROOT

# The application as it is really started: a file handed over as on macOS, an edit, and then a fault in a slot.
FAULTY_RUN = """
import sys
from PySide6.QtCore import QSettings, QTimer
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication, QFileDialog
from regsel_desktop.gui.application import open_window
from tests.gui.driver import Driver

data, folder = sys.argv[1:]
QSettings.setDefaultFormat(QSettings.Format.IniFormat)
QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)
user = Driver.__new__(Driver)
user.window = open_window()
QApplication.sendEvent(QApplication.instance(), QFileOpenEvent(data))
user.window.begin()
user.settle()
user.type_formula("weight ~ weeks")
QFileDialog.getSaveFileName = lambda *_, **__: (folder + "/rescued.regsel", "")
print(user.answering("Save as…", lambda: QTimer.singleShot(0, lambda: 1 / 0)))
user.close()
"""


def test_an_unexpected_error_is_logged_and_lets_the_user_save(tmp_path, monkeypatch):
    monkeypatch.setenv(files.STATE_VARIABLE, str(tmp_path))
    command = [sys.executable, "-X", "utf8", "-c", FAULTY_RUN, EXAMPLES[0].path, tmp_path]
    question = subprocess.check_output(command, cwd=ROOT, encoding="utf-8", timeout=120)
    assert "ZeroDivisionError" in question
    assert load_project(tmp_path / "rescued.regsel", Progress()).project.settings.formula == "weight ~ weeks"
    log = files.log_path().read_text(encoding="utf-8")
    assert all(part in log for part in (__version__, "Traceback", "ZeroDivisionError"))


def test_about_gives_the_versions_and_the_credits(user):
    help_pages.show_about(user.window)
    assert __version__ in user.dialog.text()
    assert f"numba {metadata.version('numba')}" in user.dialog.informativeText()
    assert "LGPL" in user.dialog.informativeText()
    assert all(example.file in user.dialog.detailedText() for example in EXAMPLES)


def test_links_stay_in_the_manual_or_go_to_the_system(user, monkeypatch):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    help_pages.show_manual(user.window, "install")
    browser = user.dialog.browser
    browser.anchorClicked.emit(QUrl("search.md"))
    assert browser.source() == QUrl.fromLocalFile(files.MANUAL / "search.md")
    assert "search" in browser.toPlainText()
    browser.anchorClicked.emit(QUrl("https://example.invalid/"))
    help_pages.show_log()
    assert opened == [QUrl("https://example.invalid/"), QUrl.fromLocalFile(files.log_path().parent)]


@pytest.mark.skipif(sys.platform != "linux", reason="only there do a bundle's libraries reach other programs")
def test_a_bundle_shows_the_log_without_passing_on_its_libraries(fresh_user, tmp_path, monkeypatch):
    opener = tmp_path / "xdg-open"
    said = tmp_path / "said"
    opener.write_text(f'#!/bin/sh\necho "$1|$LD_LIBRARY_PATH|$QT_PLUGIN_PATH" > "{said}"\n')
    opener.chmod(0o755)
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    bundled = {"LD_LIBRARY_PATH": "/bundle:/own", "LD_LIBRARY_PATH_ORIG": "/own", "QT_PLUGIN_PATH": "/bundle"}
    for name, value in (bundled | {"PATH": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    help_pages.show_log()
    wait_until(lambda: said.exists() and said.read_text(), 20)
    assert said.read_text() == f"{files.log_path().parent.as_uri()}|/own|\n"


def test_a_fault_in_an_axis_is_reported_and_never_reaches_qt(user, monkeypatch):
    user.open(EXAMPLES[0])
    shown = user.plot("coefficients")
    reported = []
    with monkeypatch.context() as patch:
        patch.setattr(sys, "excepthook", lambda kind, *_: reported.append(kind))
        patch.setattr(plot, "tick_texts", lambda *_: 1 / 0)
        shown.getAxis("bottom").picture = None
        shown.viewport().repaint()
    assert reported == [ZeroDivisionError]
