"""Pearson's correlations of many columns, each pair on the rows in which both have a value."""

from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.engine.linear.reduction import row_blocks
from regsel_desktop.progress import Progress


@dataclass(frozen=True, eq=False)
class Correlations:
    r: Floats  # NaN where either column is constant
    counts: Ints  # of the rows of each pair


def pairwise_correlations(columns: list[Floats], rows: Ints, progress: Progress) -> Correlations:
    # A rough centre keeps the sums of products accurate.
    centres = [values[rows][np.isfinite(values[rows])][:1000] for values in columns]
    shift = np.array([sample.mean() if len(sample) else 0.0 for sample in centres])
    counts, sums, squares, products = np.zeros((4, len(columns), len(columns)))
    for block in row_blocks(len(rows), len(columns)):
        progress.check()
        progress.report("Correlating", block.start / len(rows))
        cells = np.array([values[rows[block]] for values in columns]) - shift[:, None]
        present = 1.0 - np.isnan(cells)
        np.nan_to_num(cells, copy=False)
        counts += present @ present.T
        sums += cells @ present.T
        squares += cells**2 @ present.T
        products += cells @ cells.T
    variation = squares - ratio(sums**2, counts)
    lengths = np.sqrt(np.where(variation > 1e-12 * squares, variation, np.nan))
    covariation = products - ratio(sums * sums.T, counts)
    return Correlations(np.clip(ratio(covariation, lengths * lengths.T), -1, 1), counts.astype(np.int64))
