"""One connection to a scheduler. Its event loop runs on the job's own thread, and nothing outlives it."""

import asyncio
import concurrent.futures
import logging
import operator
import pkgutil
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import dask.config
from dask.task_spec import Task
from tornado.ioloop import IOLoop

from regsel_desktop import __version__
from regsel_desktop.engine.cluster.work import Workload, packed, unpacked
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Scheduler

# Read when `distributed` loads. Offloading a large message would start a thread that never ends.
dask.config.set({"distributed.comm.offload": False})
import distributed  # noqa: E402

# Dask would write to stderr about the very failures that become refusals here.
for _name in ("distributed", "distributed.client", "tornado", "tornado.application"):
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)
warnings.filterwarnings("ignore", module="distributed")

# Seconds.
POLL_SECONDS = 0.02
WORKER_POLL_SECONDS = 0.25
CONNECT_TIMEOUT = 3.0
ANSWER_TIMEOUT = 15.0
CLOSE_TIMEOUT = 0.5
NO_WORKERS_TIMEOUT = 3.0  # time for one that has died to be restarted

TASKS_PER_THREAD = 2  # one runs while the other travels
# Found by name on the worker, so that one without RegSel fails with an error that says so.
VERSION = "regsel_desktop:__version__"
SERVE = "regsel_desktop.engine.cluster.worker:serve"

_dask: Any = distributed  # most of it has no annotations


class Connection:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._client: Any = None
        self._threads: dict[str, int] = {}  # by worker

    def run(self, work: Workload | None, should_continue: Callable[[], bool]) -> dict[str, int] | None:
        """Do the work, if any. Gives the threads of each worker, or None if `should_continue` called a stop."""
        try:
            return asyncio.run(self._supervise(work, should_continue))
        finally:
            if self._client is not None:
                self._loop.close(all_fds=True)  # Dask leaves a socket open if the other end is silent

    async def _supervise(self, work: Workload | None, should_continue: Callable[[], bool]) -> dict[str, int] | None:
        self._loop = IOLoop.current()
        asyncio.get_running_loop().set_exception_handler(lambda *_: None)  # for tasks that Dask abandons
        session = asyncio.create_task(self._session(work))
        try:
            while should_continue():
                done, _ = await asyncio.wait([session], timeout=POLL_SECONDS)
                if done:
                    session.result()
                    return self._threads
            return None
        finally:
            session.cancel()
            if self._client is not None:
                with suppress(Exception):
                    await asyncio.wait_for(self._client.close(), CLOSE_TIMEOUT)

    async def _session(self, work: Workload | None) -> None:
        await self._connect()
        await self._find_workers()
        await self._check_versions()
        if work is None:
            return
        tasks = [asyncio.create_task(self._poll_workers()), asyncio.create_task(self._run_tasks(work))]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
        finally:
            for task in tasks:
                task.cancel()

    async def _connect(self) -> None:
        address, authority, certificate, key = self._scheduler
        files = {"tls_ca_file": authority, "tls_client_cert": certificate, "tls_client_key": key} if authority else {}
        try:
            self._client = _dask.Client(
                address,
                timeout=CONNECT_TIMEOUT,
                security=_dask.Security(**files),
                asynchronous=True,
                set_as_default=False,
            )
            await asyncio.wait_for(self._client, CONNECT_TIMEOUT + 1)
        except Exception as error:  # whatever else listens there can fail in any way
            needs = "accepts these TLS files" if authority else "does not need tls://"
            raise Refusal(
                f"Could not connect to a scheduler at {address} ({_cause(error)}). "
                f"Check that it is running there and {needs}."
            ) from error
        for topic in ("print", "warn"):  # of other people's tasks
            self._client.unsubscribe_topic(topic)

    async def _find_workers(self) -> None:
        """Note the workers' threads, or refuse if there are none: Dask itself would wait for ever."""
        deadline = time.monotonic() + NO_WORKERS_TIMEOUT
        while True:
            try:
                threads = await asyncio.wait_for(self._client.nthreads(), ANSWER_TIMEOUT)
            except Exception as error:
                raise self._lost() from error
            if threads:
                self._threads = threads
                return
            if time.monotonic() > deadline:
                state = "has lost all its workers" if self._threads else "has no workers"
                raise Refusal(f"The scheduler at {self._scheduler.address} {state}. Start some, and run this again.")
            await asyncio.sleep(WORKER_POLL_SECONDS)

    async def _poll_workers(self) -> None:
        while True:
            await asyncio.sleep(WORKER_POLL_SECONDS)
            await self._find_workers()

    async def _check_versions(self) -> None:
        """Before any data is sent. A worker that does not answer now, or joins later, is checked by each task."""
        versions = {}
        with suppress(OSError):
            asking = self._client.run(pkgutil.resolve_name, VERSION, on_error="return")
            versions = await asyncio.wait_for(asking, CONNECT_TIMEOUT)
        for worker, version in versions.items():
            if version != __version__ and not isinstance(version, OSError):
                raise _unfit(f"The worker at {worker}", version)

    async def _run_tasks(self, work: Workload) -> None:
        """Keep the workers supplied with tasks until none is left."""
        # As a task, and not scattered, so that the scheduler can make it again when a worker is lost.
        common = self._submit(bytes, packed((work.function, work.shared)))
        running: set[asyncio.Task[Any]] = set()
        while True:
            while (room := TASKS_PER_THREAD * sum(self._threads.values()) - len(running)) > 0:
                if (task := work.take(room)) is None:
                    break
                serve = Task(None, pkgutil.resolve_name, SERVE)
                future = self._submit(operator.call, serve, __version__, common, packed(task))
                running.add(asyncio.create_task(self._outcome(future)))
            if not running:
                return
            done, running = await asyncio.wait(
                running, timeout=WORKER_POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED
            )
            for finished in done:
                work.absorb(finished.result())

    def _submit(self, *call: object) -> Any:
        if self._client.status != "running":
            raise self._lost()
        return self._client.submit(*call, pure=False)

    async def _outcome(self, future: Any) -> Any:
        """A task's result. Its exception, or a refusal for a failure of the cluster, is raised."""
        try:
            outcome = unpacked(await future)
        except (ImportError, AttributeError) as error:
            raise _unfit("A worker", error) from error
        except distributed.KilledWorker as error:
            raise Refusal("One worker after another died on the same task. They may be short of memory.") from error
        except (OSError, concurrent.futures.CancelledError) as error:
            raise self._lost() from error
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _lost(self) -> Refusal:
        return Refusal(f"The connection to the scheduler at {self._scheduler.address} was lost. Run this again.")


def _unfit(worker: str, found: object) -> Refusal:
    """The refusal for a worker that has the version `found`, or failed with that error."""
    if isinstance(found, ModuleNotFoundError) and found.name == "regsel_desktop":
        found = "it has no RegSel"
    elif not isinstance(found, Exception):
        found = f"it has RegSel {found}"
    return Refusal(f"{worker} cannot take this job: {found}. Every worker needs RegSel {__version__}.")


def _cause(error: BaseException) -> str:
    """The words of the error that began the chain."""
    while cause := error.__cause__:
        error = cause
    if isinstance(error, TimeoutError | asyncio.CancelledError):
        return "no answer"
    return str(error) or "no answer"
