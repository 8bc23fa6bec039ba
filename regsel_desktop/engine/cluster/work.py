"""What a cluster is asked to do, and the form in which it travels."""

import io
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from regsel_desktop.progress import Progress


@dataclass(frozen=True)
class Workload:
    """Workers call `function(shared, task, progress)`. The work ends when no task is running or left to take."""

    function: Callable[[Any, Any, Progress], Any]
    shared: object
    take: Callable[[int], object | None]  # the next task, given how many more the cluster has room for
    absorb: Callable[[Any], None]  # takes each outcome, in any order


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        # numpy would send a slice of a column-major matrix by rows, and BLAS would then round differently.
        if isinstance(value, np.ndarray) and not value.flags.forc:
            return value.copy("K").__reduce_ex__(5)
        return NotImplemented


def packed(value: object) -> bytes:
    """Dask sees only bytes, so the scheduler needs no RegSel and a worker opens nothing before its version check."""
    stream = io.BytesIO()
    _Pickler(stream, 5).dump(value)
    return stream.getvalue()


def unpacked(message: bytes) -> Any:
    return pickle.loads(message)  # noqa: S301  (from the cluster that the user named; Dask itself unpickles its words)
