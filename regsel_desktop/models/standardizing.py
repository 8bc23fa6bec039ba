"""Standardised coefficients: those of the model refitted on z-scores."""

from dataclasses import replace

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.data.column import Column
from regsel_desktop.data.expressions.nodes import Call, Chain, Number
from regsel_desktop.data.expressions.values import Basis
from regsel_desktop.design.frame import Frame
from regsel_desktop.design.matrix import Design, fill
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.engine.linear.least_squares import Solution, solve
from regsel_desktop.engine.linear.reduction import reduce_rows
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.generalized import GeneralizedFit, columns_of


def standardized_coefficients(fit: Fit) -> Floats:
    """One for each coefficient, and NaN for the intercept. Factors keep their indicators."""
    if isinstance(fit, GeneralizedFit):
        return _by_predictions(fit, fit.response.weights)
    response_sd = fit.standard_deviations([fit.design.response])[0]
    if fit.spec.is_mixed:
        return ratio(_by_predictions(fit, fit.root_weights**2), response_sd)
    problem = fit.solution.problem
    refit = _refit(fit, centre=problem.intercept)
    # Centring would make another model of one that lacks a margin, such as y ~ x:z.
    if abs(refit.sse - fit.solution.sse) > 1e-7 * float(problem.y @ problem.y):
        refit = _refit(fit, centre=False)
    return ratio(_slopes(fit, refit), response_sd)


def _by_predictions(fit: Fit, weights: Floats) -> Floats:
    """In the response's own units, or the link's. A refit would predict the same, so a regression of that will do."""
    predicted = fit.in_each_row(lambda block: block @ fit.estimates)

    def refit(centre: bool) -> Solution:
        columns = columns_of(replace(fit.design, frame=_with_z_scores(fit.design, centre)))
        return solve(columns.problem(predicted, weights, fit.progress))

    solution = refit(centre=fit.design.formula.intercept)
    if solution.sse > 1e-12 * float(solution.problem.y @ solution.problem.y):
        solution = refit(centre=False)
    return _slopes(fit, solution)


def _slopes(fit: Fit, refit: Solution) -> Floats:
    first = int(fit.design.formula.intercept)
    coefficients = np.full(len(fit.design.coefficients), np.nan)
    coefficients[first + refit.estimable] = refit.estimates[first:]
    return coefficients


def _refit(fit: Fit, centre: bool) -> Solution:
    design = fit.design
    frame = _with_z_scores(design, centre)
    width = len(design.regressors)

    def read(rows: slice, out: Floats) -> None:
        fill(frame, design.columns, rows, out)

    reduction = reduce_rows(read, frame.n, width + 1, frame.weights, fit.progress)
    return solve(reduction.problem(range(width), width, design.term_of, design.formula.intercept))


def _with_z_scores(design: Design, centre: bool) -> Frame:
    frame = design.frame
    nodes = {str(node): node for term in design.formula.terms for node in term.variables}
    numeric = {name: node for name, node in nodes.items() if name not in frame.levels}
    variables = dict(frame.variables)
    for name, node in numeric.items():
        match node, frame.variables[name]:
            case Call("I", ((_, Chain(base, (("^", Number(power)),))),)), _ if (
                str(base) in numeric and power > 1 and power.is_integer()
            ):
                variables[name] = Column(_z_scores(frame, frame.column(str(base)), centre).values ** power)
            case _, Basis() as basis:
                scores = tuple(_z_scores(frame, column, centre) for column in basis.value_columns)
                variables[name] = replace(basis, columns=scores + basis.columns[len(scores) :])  # a marker stays
            case _:
                variables[name] = _z_scores(frame, frame.column(name), centre)
    return replace(frame, variables=variables)


def _z_scores(frame: Frame, column: Column, centre: bool) -> Column:
    values = frame.pick(column.values)
    if not np.ptp(values):
        return column
    mean = np.average(values, weights=frame.weights)
    variance = np.average((values - mean) ** 2, weights=frame.weights) * frame.n / (frame.n - 1)
    shifted = column.values - mean if centre else column.values
    return Column(shifted / np.sqrt(variance))
