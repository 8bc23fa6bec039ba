"""The estimates of a numeric model with a random intercept, in resamples of its groups."""

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.resampling.row_counts import draw_counts
from regsel_desktop.engine.resampling.tasks import batch_size, batches
from regsel_desktop.models.mixed.linear import LinearMixedFit
from regsel_desktop.models.samples import refuse_too_large

LOST = 1e-9  # of the evidence on a direction: a resample with less has none


def resampled_estimates(fit: LinearMixedFit, places: Ints, count: int, seed: int) -> Floats:
    """Of the coefficients at these places, with a row for each resample. NaN where one is not estimable.

    The variance ratio stays at the fit's own. Fits to the same rows get the same resamples from one seed.
    """
    refuse_too_large(fit.design)
    estimates = np.full((count, len(places)), np.nan)
    if not np.isin(places, fit.estimable_index).all():
        return estimates
    own = np.searchsorted(fit.estimable_index, places)
    factors = fit.solution.inverse_factor[own]
    rotated = np.vstack([fit.rotate(block) for _, block in fit.blocks()])
    basis = np.column_stack([fit.decorrelated(column) * fit.root_weights for column in rotated.T])
    residuals = fit.decorrelated(fit.marginal_residuals) * fit.root_weights
    for batch in batches(count, batch_size(fit.n)):
        for resample, times in zip(batch, draw_counts(fit.groups.count, "bootstrap", seed, batch), strict=True):
            fit.progress.check()
            fit.progress.report("Resampling", resample / count)
            weighted = basis.T * times[fit.groups.codes]
            sizes, axes = np.linalg.eigh(weighted @ basis)
            along = factors @ axes
            is_kept = sizes > LOST
            if np.linalg.norm(along[:, ~is_kept]) <= 1e-6 * np.linalg.norm(along):
                shifts = (weighted @ residuals @ axes)[is_kept] / sizes[is_kept]
                estimates[resample] = fit.estimates[own] + along[:, is_kept] @ shifts
    return estimates
