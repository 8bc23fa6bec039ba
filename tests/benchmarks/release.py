"""Run whole commands in today's RegSel or in the first release, so that a benchmark can give their ratio."""

import io
import json
import os
import statistics
import subprocess
import sys
import tarfile
import time
from pathlib import Path
from typing import NamedTuple

FIRST_RELEASE = "7e50932"
CHECKOUT = Path(__file__).parents[2]
# Answers each line of arguments with the seconds, the exit status and what was printed.
SERVER = """
import contextlib, io, json, sys, time
from regsel_desktop.cli.main import run_command

for line in sys.stdin:
    printed = io.StringIO()
    began = time.perf_counter()
    with contextlib.redirect_stdout(printed):
        status = run_command(json.loads(line))
    print(json.dumps([time.perf_counter() - began, status, printed.getvalue()]), flush=True)
"""


class Run(NamedTuple):
    seconds: float
    printed: str


class Version:
    """The RegSel whose source is in `root`. As a context, it keeps a process for `warm`."""

    def __init__(self, root=CHECKOUT):
        self.root = root

    def __enter__(self):
        command = [sys.executable, "-c", SERVER]
        self._server = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=self.root
        )
        return self

    def __exit__(self, *_):
        self._server.communicate()

    def warm(self, *arguments, repeats=1):
        """The median run in the kept process. Run a small job of the same kind first, to load its libraries."""
        return median_run([self._ask(arguments) for _ in range(repeats)])

    def _ask(self, arguments):
        print(json.dumps(list(map(str, arguments))), file=self._server.stdin, flush=True)
        seconds, status, printed = json.loads(self._server.stdout.readline())
        if status:
            sys.exit(f"This failed in {self.root}: {arguments}")
        return Run(seconds, printed)

    def cold(self, *arguments, repeats=1, environment=None):
        """The median run, each in a new process. Give files by their whole paths."""
        command = [sys.executable, "-m", "regsel_desktop", *arguments]
        return median_run([run_process(command, self.root, environment) for _ in range(repeats)])


def run_process(command, folder=None, environment=None):
    variables = os.environ | (environment or {})
    began = time.perf_counter()
    done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, cwd=folder, env=variables, check=True)
    return Run(time.perf_counter() - began, done.stdout.decode())


def median_run(runs):
    return statistics.median_low(runs)


def first_release(folder):
    """Unpacked in that folder. It runs on today's libraries."""
    root = Path(folder) / FIRST_RELEASE
    archive = subprocess.run(["git", "archive", FIRST_RELEASE], stdout=subprocess.PIPE, cwd=CHECKOUT, check=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(root)
    return Version(root)


def print_ratio(job, ours, theirs, target):
    """One row of a benchmark, from the seconds of both versions."""
    ratio = f"{theirs / ours:6.1f}x (target {target}x)"
    print(f"{job:45} RegSel {ours:7.3f} s   {FIRST_RELEASE} {theirs:7.3f} s {ratio}", flush=True)
