"""The results that an export needs, each computed once and only for the project as it is."""

from collections.abc import Callable
from dataclasses import dataclass, field

from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress
from regsel_desktop.project.requests import Request, request_for
from regsel_desktop.project.state import Project
from regsel_desktop.results.result import Result


@dataclass
class ResultSource:
    """`known` looks a result up by the key of its request. `before` sees a request that has to run, and may refuse."""

    project: Project
    progress: Progress
    known: Callable[[str], Result | None]
    before: Callable[[Request], object] = lambda _: None
    computed: dict[str, tuple[Request, Result]] = field(default_factory=dict)
    _refused: dict[str, Refusal] = field(default_factory=dict)

    def get(self, name: str, every_row: bool = False) -> tuple[Request, Result]:
        """The question that the project asks of this analysis, and its result. Raises the analysis's refusal."""
        self.progress.check()
        request = request_for(self.project, analysis_named(name), every_row)
        if result := self.known(request.key):
            return request, result
        if request.key in self._refused:
            raise self._refused[request.key]
        if request.key not in self.computed:
            try:
                self.before(request)
                result = request.run(self.progress)
            except Refusal as refusal:
                self._refused[request.key] = refusal
                raise
            self.progress.check()  # a cancelled search returns its best so far, which must not be written
            self.computed[request.key] = request, result
        return self.computed[request.key]
