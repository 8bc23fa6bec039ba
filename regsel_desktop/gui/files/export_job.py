"""A background job that needs the results of analyses, as an export or a preview does."""

from collections.abc import Callable
from typing import TypeVar

from regsel_desktop.export.results import ResultSource
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Cancelled, Progress
from regsel_desktop.project.requests import Request, request_for
from regsel_desktop.results.result import Result
from regsel_desktop.runtime.compiler import run_at_once
from regsel_desktop.runtime.jobs import Job
from regsel_desktop.runtime.pacing import long_estimate

Value = TypeVar("Value")


class TooLong(Exception):
    """A result is missing that is not computed unasked."""


def start_with_results(
    bench: Workbench,
    label: str,
    task: Callable[[ResultSource], Value],
    on_done: Callable[[Value], object],
    on_fail: Callable[[Refusal | Cancelled], object] | None = None,
    asked: bool = True,
    replacing: Job[Value] | None = None,
) -> Job[Value]:
    """Results come from the cache where they can, and those computed go into it."""
    project = bench.project
    costly_keys: set[str] = set()
    worth_keeping: dict[str, Result] = {}

    def run(progress: Progress) -> Value:
        def before(request: Request) -> None:
            if long_estimate(request, progress):
                if not asked:
                    raise TooLong
                costly_keys.add(request.key)

        results = ResultSource(project, progress, bench.cache.get, before)
        value = run_at_once(lambda: task(results), progress, bench.compiler)
        for key, (request, result) in results.computed.items():
            # A result that lists every row may be huge, and no panel would ask for it.
            if result.finished and key == request_for(project, request.analysis).key:
                worth_keeping[key] = result
        return value

    def done(value: Value) -> None:
        for key, result in worth_keeping.items():
            bench.cache.put(key, result, key in costly_keys)
        bench.saved_changed.emit()
        on_done(value)

    return bench.bridge.start(label, run, done, on_fail, "long", replacing)
