"""When an analysis may start: a long one waits to be asked for."""

from regsel_desktop.analyses.base import TimeEstimate
from regsel_desktop.analyses.shared.labelling import labelling_refusals
from regsel_desktop.progress import Progress
from regsel_desktop.project.requests import Request

MAX_UNASKED_SECONDS = 1.0


def long_estimate(request: Request, progress: Progress) -> TimeEstimate | None:
    """The estimate of a request that is too long to run unasked. None for any other."""
    if request.analysis.estimate is None:
        return None
    with labelling_refusals(request.data):
        request.check_family()
        estimate = request.analysis.estimate(request.data, request.options, progress)
    if estimate.seconds is not None and estimate.seconds <= MAX_UNASKED_SECONDS:
        return None
    return estimate
