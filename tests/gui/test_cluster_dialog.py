import socket

from regsel_desktop.engine.cluster import connection
from regsel_desktop.gui.panels.cluster import use_cluster
from regsel_desktop.gui.shell.cluster_dialog import ClusterDialog
from regsel_desktop.progress import Progress, Scheduler
from tests.gui.driver import wait_until


def scheduler_of_a_job(asked):
    progress = Progress()
    use_cluster(progress, asked)
    return progress.scheduler


def test_the_dialog_tests_saves_and_clears_an_address(user, monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_TIMEOUT", 0.1)
    dialog = ClusterDialog(user.window, user.window.bridge)
    dialog.open()
    dialog.lines[0].setText("no address")
    dialog.save.click()
    assert "tcp://HOST:PORT" in dialog.status.text()
    assert scheduler_of_a_job(asked=True) is None

    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{held.getsockname()[1]}"
        dialog.lines[0].setText(address)
        dialog.test.click()
        wait_until(lambda: "Could not connect" in dialog.status.text())
        dialog.test.click()  # and close while it runs
        dialog.save.click()
        user.settle()
    assert scheduler_of_a_job(asked=True) == Scheduler(address)
    assert scheduler_of_a_job(asked=False) is None

    dialog = ClusterDialog(user.window, user.window.bridge)
    assert dialog.lines[0].text() == address
    dialog.lines[0].clear()
    dialog.save.click()
    assert scheduler_of_a_job(asked=True) is None
