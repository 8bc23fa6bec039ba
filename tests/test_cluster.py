"""Real Dask processes on 127.0.0.1. The scheduler cannot import RegSel, since it must not need to."""

import importlib.util
import itertools
import json
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from dataclasses import asdict
from typing import NamedTuple

import numpy as np
import psutil
import pytest

from regsel_desktop.engine import search
from regsel_desktop.engine.cluster import connection, describe, scheduler_at
from regsel_desktop.engine.reduced_scorer import ReducedScorer
from regsel_desktop.engine.resampling.reduced_sample import ReducedSample
from regsel_desktop.engine.resampling.repeats import repeat_selection
from regsel_desktop.engine.resampling.selector import Selector
from regsel_desktop.engine.search.scheduling import deadline
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Cancelled, Progress
from tests.engine.search_oracle import noisy_case
from tests.support import EXAMPLES

DATA = (EXAMPLES / "prestige.csv", "prestige ~ education * type + income + women + census")
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
ANOTHER_VERSION = "import regsel_desktop; regsel_desktop.__version__ = '0.0.0'"
NO_REGSEL = """
class Hide:
    def find_spec(name, *_):
        if name == "regsel_desktop":
            raise ModuleNotFoundError(name=name)
import sys; sys.meta_path.insert(0, Hide)
"""


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Cluster:
    def __init__(self, folder, *flags):
        self._folder = folder
        self._flags = flags
        self.processes = []
        self._file = folder / "scheduler.json"

    def __enter__(self):
        self.scheduler = self._start("scheduler", NO_REGSEL, "--port", "0")
        self._wait_for_log("Scheduler at", 1)
        wait_until(lambda: self._file.exists() and self._file.read_text().endswith("}"))
        self.address = json.loads(self._file.read_text())["address"]
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            process.wait()

    def _start(self, kind, preamble, *flags):
        code = f"{preamble}\nfrom distributed.cli.dask_{kind} import main; main()"
        command = [sys.executable, "-c", code, "--scheduler-file", self._file, *LOOPBACK, *self._flags, *flags]
        with (self._folder / f"{kind}.log").open("a") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self._folder)
        self.processes.append(process)
        return process

    def _wait_for_log(self, words, times):
        wait_until(lambda: (self._folder / "scheduler.log").read_text().count(words) >= times)

    def add_workers(self, count, preamble=""):
        flags = ("--no-nanny", "--nthreads", "1", "--local-directory", self._folder)
        added = [self._start("worker", preamble, *flags) for _ in range(count)]
        self._wait_for_log("Starting worker compute stream", len(self.processes) - 1)
        return added

    def remove(self, worker):
        worker.kill()
        removed_before = sum(process.returncode is not None for process in self.processes)
        self._wait_for_log("Remove worker", removed_before + 1)
        worker.wait()


def is_partly_done(fraction):
    return fraction is not None and 0.1 < fraction < 1


def has_begun(fraction):
    return fraction is not None and fraction > 0


class Midway(Progress):
    """A job on the cluster, which acts once when `is_due`: by default, when it is partly done."""

    def __init__(self, cluster, act, is_due=is_partly_done):
        super().__init__()
        self.scheduler = scheduler_at(cluster.address)
        self._act = act
        self._is_due = is_due
        self.acted = False

    def report(self, text, fraction=None):
        if not self.acted and self._is_due(fraction):
            self.acted = True
            self._act()


def resample(progress, count=1500, terms=12, method="backward"):
    case = noisy_case(150, terms)
    scaled = (case.x - case.problem.means) / case.problem.scale
    cells = np.column_stack([scaled, case.y - case.problem.y_mean])
    sample = ReducedSample(cells, np.ones(150), ReducedScorer(case.problem), {})
    selector = Selector.of(case.rules, method, "aic")
    return asdict(repeat_selection(sample, selector, "bootstrap", np.arange(150), count, 1, progress))


def weigh(progress):
    case = noisy_case(100, 28)
    return asdict(search.rank_models(case.problem, case.rules, "aic", 10, progress))


def prove(progress):
    case = noisy_case(150, 72)
    return asdict(search.best_of_each_size(case.problem, case.rules, 2, progress, on_leaders=lambda _: None))


def sockets():
    return len(psutil.Process().net_connections())


@pytest.fixture(autouse=True)
def leaves_nothing_behind(caplog, monkeypatch):
    monkeypatch.setattr(connection, "NO_WORKERS_TIMEOUT", 0.3)
    threads = set(threading.enumerate())
    before = sockets()
    yield
    assert not set(threading.enumerate()) - threads
    assert sockets() == before
    assert not caplog.get_records("call")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A test that takes a worker away has first added one."""
    with Cluster(tmp_path_factory.mktemp("cluster")) as started:
        started.add_workers(1)
        yield started


@pytest.fixture
def empty(tmp_path):
    with Cluster(tmp_path) as started:
        yield started


@pytest.fixture
def port():
    """Held, so that no other program has it, and not listening."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held


def address_of(port):
    return f"tcp://127.0.0.1:{port.getsockname()[1]}"


@pytest.mark.parametrize(
    "command",
    [
        ("subsets",),
        ("subsets", "--by", "cp"),
        ("sizes", "--top", 3),
        ("validate", "--method", "subsets", "--folds", 5),
        ("stability", "--method", "both", "--resamples", 200),
        ("luck", "--trials", 20),
        ("penalized",),
    ],
)
def test_a_command_gives_the_local_result(command, cluster, regsel, port, monkeypatch):
    name, *flags = command
    arguments = (name, *DATA, *flags)
    assert regsel(*arguments, "--scheduler", cluster.address) == regsel(*arguments)
    monkeypatch.setattr(connection, "CONNECT_TIMEOUT", 0.05)
    assert "Could not connect" in regsel.refusal(*arguments, "--scheduler", address_of(port))


@pytest.mark.parametrize(
    "command",
    [
        ("validate", "I(prestige > 50) ~ education + income + type", "--folds", 3),
        ("luck", "round(prestige) ~ education + income + type", "--family", "negbin", "--trials", 20),
    ],
)
def test_yes_no_and_count_models_validate_as_they_do_locally(command, cluster, regsel):
    arguments = (command[0], DATA[0], *command[1:])
    assert regsel(*arguments, "--scheduler", cluster.address) == regsel(*arguments)


@pytest.mark.parametrize("command", [("subsets",), ("sizes", "--top", 2)])
def test_yes_no_models_are_searched_as_they_are_locally(command, cluster, regsel):
    arguments = (command[0], DATA[0], "I(prestige > 50) ~ education + income + women + census", *command[1:])
    name = "ranking" if command[0] == "subsets" else "sizes"
    local = regsel(*arguments)["tables"][name]
    remote = regsel(*arguments, "--scheduler", cluster.address)["tables"][name]
    assert [row["terms"] for row in remote] == [row["terms"] for row in local]
    assert [row["deviance"] for row in remote] == pytest.approx([row["deviance"] for row in local])


@pytest.mark.parametrize("response", ["prestige", "I(prestige > 50)"])
def test_mixed_models_are_searched_as_they_are_locally(response, cluster, regsel):
    for command in ("subsets", "sizes"):
        arguments = (command, DATA[0], f"{response} ~ education + income + women + (1 | type)")
        assert regsel(*arguments, "--scheduler", cluster.address) == regsel(*arguments)


def test_a_project_does_not_keep_the_address(cluster, regsel, tmp_path):
    saved = tmp_path / "saved.regsel"
    regsel("sizes", *DATA, "--scheduler", cluster.address, "--save", saved)
    on_cluster = regsel("run", saved, "--scheduler", cluster.address)
    code = (
        "import sys; from regsel_desktop.launch import main; "
        "assert main() == 0 and not {'dask', 'distributed', 'tornado'} & set(sys.modules)"
    )
    local = subprocess.run([sys.executable, "-c", code, "run", saved, "--format", "json"], capture_output=True)
    assert local.returncode == 0, local.stderr
    assert json.loads(local.stdout) == on_cluster


@pytest.mark.parametrize("job", [weigh, prove, resample])
def test_a_lost_worker_loses_nothing(job, cluster):
    """The older of two workers is killed. It is warm, so it has work, and as a rule it was given the data first."""
    older = cluster.processes[-1]
    job(Midway(cluster, lambda: None))  # a cold worker takes a slice long enough for the whole job
    cluster.add_workers(1)
    assert describe(scheduler_at(cluster.address), Progress()) == "Connected: 2 workers with 2 threads."
    if job is prove:  # which reports no fraction
        polls = itertools.count()
        progress = Midway(cluster, lambda: cluster.remove(older), lambda _: next(polls) == 3)
    else:
        progress = Midway(cluster, lambda: cluster.remove(older))
    np.testing.assert_equal(job(progress), job(Progress()))
    assert progress.acted


def test_a_cancelled_search_keeps_its_best_so_far(cluster, monkeypatch):
    monkeypatch.setattr(deadline, "SHOW_EVERY_SECONDS", 0)
    case = noisy_case(400, 150)
    progress = Progress()
    progress.scheduler = scheduler_at(cluster.address)

    def cancel_once_full(incumbents):
        if len(incumbents.models) >= 5:
            progress.cancel()

    outcome = search.rank_models(case.problem, case.rules, "aic", 5, progress, on_leaders=cancel_once_full)
    assert not outcome.proved
    assert len(outcome.models) == 5
    refitted = [case.fit(model.terms).sse for model in outcome.models]
    assert [model.deviance for model in outcome.models] == pytest.approx(refitted)


def test_cancel_frees_a_worker_from_an_endless_task(cluster):
    progress = Progress()
    progress.scheduler = scheduler_at(cluster.address)
    timer = threading.Timer(1, progress.cancel)
    timer.start()
    with pytest.raises(Cancelled):
        resample(progress, count=1, terms=120, method="subsets")
    timer.join()
    case = noisy_case(30, 5)
    after = Progress()
    after.scheduler = progress.scheduler
    assert search.best_of_each_size(case.problem, case.rules, 1, after, time_limit=30).proved


def test_a_task_refuses_as_it_does_locally(cluster, regsel):
    arguments = ("stability", DATA[0], "prestige ~ income", "--method", "subsets", "--by", "cp")
    arguments += ("--filter", "income > 17000", "--resamples", 300, "--scheme", "bootstrap")
    assert regsel.refusal(*arguments, "--scheduler", cluster.address) == regsel.refusal(*arguments)


@pytest.mark.parametrize(("preamble", "words"), [(ANOTHER_VERSION, "has RegSel 0.0.0"), (NO_REGSEL, "has no RegSel")])
def test_an_unfit_worker_is_refused_whenever_it_joins(preamble, words, cluster, regsel):
    try:
        with pytest.raises(Refusal, match=f"A worker .* {words}"):
            resample(Midway(cluster, lambda: cluster.add_workers(1, preamble), has_begun), count=20_000)
        message = regsel.refusal("subsets", *DATA, "--scheduler", cluster.address)
        assert "The worker at tcp://127.0.0.1:" in message
        assert words in message
    finally:
        cluster.remove(cluster.processes[-1])


def test_a_cluster_that_falls_apart(empty, regsel, monkeypatch):
    assert "has no workers" in regsel.refusal("subsets", *DATA, "--scheduler", empty.address)
    [worker] = empty.add_workers(1)
    with pytest.raises(Refusal, match="has lost all its workers"):
        resample(Midway(empty, worker.kill))
    empty.add_workers(1)
    if hasattr(signal, "SIGSTOP"):  # as when a cable is pulled
        with monkeypatch.context() as patch, pytest.raises(Refusal, match="was lost"):
            patch.setattr(connection, "ANSWER_TIMEOUT", 1)
            resample(Midway(empty, lambda: empty.scheduler.send_signal(signal.SIGSTOP)))
        empty.scheduler.send_signal(signal.SIGCONT)
    with pytest.raises(Refusal, match="was lost"):
        resample(Midway(empty, empty.scheduler.kill))


def test_a_port_that_never_answers(port, regsel, monkeypatch):
    port.listen()
    monkeypatch.setattr(connection, "CONNECT_TIMEOUT", 0.1)
    assert "(no answer)" in regsel.refusal("sizes", *DATA, "--scheduler", address_of(port))


def test_an_unreachable_scheduler_prints_one_line(port):
    command = [sys.executable, "-m", "regsel_desktop", "subsets", *DATA, "--scheduler", address_of(port)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stdout == ""
    assert done.stderr.count("\n") == 1
    assert done.stderr.startswith(f"regsel: Could not connect to a scheduler at {address_of(port)}")


def test_without_the_extra(port, regsel, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert importlib.util.find_spec("distributed") is None
    assert "extra `cluster`" in regsel.refusal("subsets", *DATA, "--scheduler", address_of(port))


@pytest.mark.parametrize(
    "address", ["", "127.0.0.1:1", "ws://127.0.0.1:1", "tcp://127.0.0.1", "tcp://:1", "tcp://127.0.0.1:65536"]
)
def test_an_address_is_checked(address):
    with pytest.raises(Refusal, match="tcp://HOST:PORT"):
        scheduler_at(address)


def test_tls_files_are_never_ignored(port, regsel):
    plain = address_of(port)
    secure = ("--scheduler", plain.replace("tcp", "tls"))
    for flags, words in [
        (("--scheduler", plain, "--tls-key", DATA[0]), "not encrypted"),
        (("--tls-cert", DATA[0]), "--scheduler"),
        (secure, "needs the certificate"),
        ((*secure, "--tls-ca-file", "absent.pem", "--tls-cert", DATA[0]), "absent.pem does not exist"),
        ((*secure, "--tls-ca-file", DATA[0], "--tls-cert", DATA[0]), "PEM"),
    ]:
        assert words in regsel.refusal("subsets", *DATA, *flags)


class TlsFlags(NamedTuple):
    """Each is a flag with its file."""

    authority: tuple
    certificate: tuple
    key: tuple

    @property
    def all(self):
        return (*self.authority, *self.certificate, *self.key)


def tls_flags(folder, name):
    """For a new certificate that is its own authority."""
    certificate = folder / f"{name}.pem"
    key = folder / f"{name}.key"
    making = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}"]
    subprocess.run([*making, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    return TlsFlags(("--tls-ca-file", certificate), ("--tls-cert", certificate), ("--tls-key", key))


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificates")
def test_tls(tmp_path, regsel, monkeypatch):
    ours = tls_flags(tmp_path, "ours")
    other = tls_flags(tmp_path, "other")
    with Cluster(tmp_path, "--protocol", "tls", *ours.all) as secure:
        secure.add_workers(1)
        arguments = ("sizes", *DATA, "--scheduler", secure.address)
        assert regsel(*arguments, *ours.all) == regsel("sizes", *DATA)
        assert "certificate verify failed" in regsel.refusal(*arguments, *other.all)
        assert "must be a pair" in regsel.refusal(*arguments, *ours.authority, *ours.certificate, *other.key)
        monkeypatch.setattr(connection, "CONNECT_TIMEOUT", 0.3)
        unknown_client = (*ours.authority, *other.certificate, *other.key)
        assert "accepts these TLS files" in regsel.refusal(*arguments, *unknown_client)
        assert "need tls://" in regsel.refusal("sizes", *DATA, "--scheduler", secure.address.replace("tls", "tcp"))
