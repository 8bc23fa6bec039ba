"""The interactions that Build tries among the leading variables."""

import itertools
from dataclasses import replace

import numpy as np

from regsel_desktop.analyses.answers._built import Built, Form, Product
from regsel_desktop.analyses.answers._predictors import Predictor
from regsel_desktop.analyses.answers._search import Search, on_same_rows
from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.design.formula import MAX_MODEL_COLUMNS
from regsel_desktop.design.frame import Frame
from regsel_desktop.design.matrix import build_design
from regsel_desktop.progress import Progress

INTERACTION_ALPHA = 0.02  # shared among all that are tried
MAX_CROSSED = 8
MAX_INTERACTION_COLUMNS = 12
MIN_CELL_ROWS = 5


def with_interactions(built: Built, frame: Frame, progress: Progress) -> Built:
    leading = [term[0] for term in built.terms[:MAX_CROSSED]]
    pairs = (_product(built, frame, first, second) for first, second in itertools.combinations(leading, 2))
    products = [product for product in pairs if product]
    terms = [*built.terms, *products]
    width = sum(predictor.width + (predictor.curve_df or 0) for predictor in built.used)
    if not products or width + len(products) * MAX_INTERACTION_COLUMNS >= MAX_MODEL_COLUMNS:
        return built
    formula = built.formula(terms)
    search = Search(build_design(formula, on_same_rows(frame, [formula])), terms, built.target, progress)
    if search.scorer.fit(range(len(built.terms))).rank * 2 > search.telling_rows:
        return built
    chosen = search.walk(INTERACTION_ALPHA / len(products), search.rules(built.terms))
    return replace(built, terms=tuple(chosen), pairs_tried=len(products))


def _product(built: Built, frame: Frame, first: Form, second: Form) -> Product | None:
    """Their interaction, unless it is wide or would rest on few rows."""
    predictors = [built.predictors[first.name], built.predictors[second.name]]
    if any(predictor.is_filled and not predictor.is_category for predictor in predictors):
        return None
    # Far out in a tail, a product grows twice as fast as a line, and undoing the log then makes a wild prediction.
    if built.multiplies and any(predictor.has_long_tail for predictor in predictors):
        return None
    factors = [predictor for predictor in predictors if predictor.is_category]
    if not factors:  # a product of two curves would swing wildly where there are few rows
        return Form(first.name), Form(second.name)
    width = 1
    for form, predictor in zip((first, second), predictors, strict=True):
        width *= (predictor.curve_df or 1) if form.curved else predictor.width
    if width > MAX_INTERACTION_COLUMNS:
        return None
    cells = np.zeros(frame.n, np.int64)
    cell_count = 1
    for factor in factors:
        column = frame.column(factor.text())
        cells = cells * len(column.levels) + frame.pick(column.values).astype(np.int64)
        cell_count *= len(frame.levels[factor.text()])
    counts = np.unique(cells, return_counts=True)[1]
    columns_per_cell = width // max(cell_count - 1, 1) if len(factors) == 1 else 1
    if len(counts) < cell_count or counts.min() < MIN_CELL_ROWS * (1 + columns_per_cell):
        return None
    for form, predictor in zip((first, second), predictors, strict=True):
        if form.curved and not _spans_curve(cells, frame.pick(frame.data.columns[form.name].values), predictor):
            return Form(first.name), Form(second.name)
    return first, second


def _spans_curve(cells: Ints, values: Floats, predictor: Predictor) -> bool:
    """Whether each level has rows between every two knots. Where it has none, its own curve could swing anywhere."""
    stretches = predictor.curve_df or 1
    knots = np.quantile(values, np.arange(1, stretches) / stretches)
    counts = np.unique(cells * stretches + np.searchsorted(knots, values), return_counts=True)[1]
    return bool(np.count_nonzero(counts >= MIN_CELL_ROWS) == len(np.unique(cells)) * stretches)
