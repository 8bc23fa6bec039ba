"""The losses of many models that are made of the same columns."""

import numpy as np

from regsel_desktop.arrays import Flags, Floats
from regsel_desktop.engine.families import Response
from regsel_desktop.engine.generalized.irls import Columns
from regsel_desktop.engine.generalized_search.fits import unfitted
from regsel_desktop.engine.generalized_search.fitter import Fitter
from regsel_desktop.engine.generalized_search.rows import rows_of
from regsel_desktop.engine.threads import map_in_threads
from regsel_desktop.progress import Progress

TASK_SECONDS = 0.02


def losses_of(x: Floats, intercept: bool, response: Response, models: Flags, progress: Progress) -> Floats:
    """The deviance, less a constant, of the columns in each row of flags. Theta is held at the response's."""
    problem = Columns.of_matrix(x, intercept).problem(response.y, response.weights, progress)
    fitter = Fitter(rows_of(x, response, problem)._replace(has_theta=False))
    # Sorted, a model is much like the one before it, from which its fit starts.
    distinct, places = np.unique(models, axis=0, return_inverse=True)
    fits = unfitted(fitter.rows, distinct)
    fits.theta[:] = response.family.theta
    at_once = 1 + int(TASK_SECONDS / fitter.seconds(x.shape[1] / 2))

    def fit_some(first: int) -> None:
        progress.check()
        fitter.fill(fits.pick(slice(first, first + at_once)), follows=True)

    map_in_threads(fit_some, range(0, len(distinct), at_once))
    return fits.loss[places]
