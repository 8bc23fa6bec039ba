"""A fit's coefficients and statistics, as rows of tables."""

import numpy as np

from regsel_desktop.analyses.shared import fields
from regsel_desktop.arrays import Floats
from regsel_desktop.design.coding import CONSTANT
from regsel_desktop.design.matrix import reduce
from regsel_desktop.engine import criteria
from regsel_desktop.engine.distributions import ratio, t_critical, t_tails
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.standardizing import standardized_coefficients
from regsel_desktop.results.formatting import EQUATION_DIGITS, is_undefined, linear_sum
from regsel_desktop.results.tables import ALL_COEFFICIENTS, Field, Row, Table, rows_of

T = Field("t", "t", "number", "The estimate over its standard error.")
STANDARDIZED = Field(
    "standardized", "Standardised", "number", "The estimate in a refit on z-scores. Factors stay as they are."
)
SIGMA = Field("sigma", "Residual SD", "number", "The typical distance of a response from its fitted value.")
ALL_DIGITS = 17  # of a double


def statistics(fit: Fit) -> Row:
    solution, problem = fit.solution, fit.solution.problem
    unexplained = float(ratio(solution.sse, fit.total_ss if fit.total_ss > problem.perfect_sse else 0))
    df_model = solution.rank - fit.spans_constant
    scores = {
        name: float(criteria.score(name, problem, solution.sse, solution.rank)) for name in ("aic", "aicc", "bic")
    }
    return {
        "n": problem.n,
        "k": solution.rank + 1,
        "df_residual": solution.df_residual,
        "sse": solution.sse,
        "sigma": solution.mse**0.5,
        "r2": max(1 - unexplained, 0.0) if df_model else 0.0,
        "adj_r2": 1 - unexplained * float(ratio(problem.n - fit.spans_constant, solution.df_residual))
        if df_model
        else 0.0,
        "loglik": float(criteria.log_likelihood(problem, solution.sse)),
        **scores,
    }


def inference(fit: Fit, estimates: Floats, errors: Floats, level: float) -> dict[str, Floats]:
    """The columns that go with any estimates of this fit."""
    df = fit.solution.df_residual
    t, margin = ratio(estimates, errors), t_critical(level, df) * errors
    limits = {"ci_low": estimates - margin, "ci_high": estimates + margin}
    return {"estimate": estimates, "std_error": errors, "t": t, "p": t_tails(t, df), **limits}


def coefficient_columns(fit: Fit, level: float) -> dict[str, Floats]:
    return inference(fit, fit.padded(fit.estimates), fit.padded(fit.errors_of(fit.solution.root)), level)


def explain_blanks(fit: Fit, rows: list[Row]) -> None:
    """Give the reason to each row of `inference` that lacks its estimate or its error."""
    for row in rows:
        if is_undefined(row["estimate"]):
            row["blank"] = "not estimable"
        elif is_undefined(row["std_error"]) and len(fit.lone_rows):
            row["blank"] = "withheld"


def coefficient_table(fit: Fit, level: float, standardized: bool = False) -> Table:
    columns = coefficient_columns(fit, level)
    shown = [fields.COEFFICIENT, fields.ESTIMATE, fields.STD_ERROR, T, fields.P, *fields.interval(level)]
    if standardized:
        columns["standardized"] = standardized_coefficients(fit, standard_deviations(fit)[-1])
        shown.insert(2, STANDARDIZED)
    rows = rows_of(term=[regressor.name for regressor in fit.design.coefficients], **columns)
    explain_blanks(fit, rows)
    frame = fit.design.frame
    baselines = [f"{name} = {frame.column(name).levels[present[0]]}" for name, present in frame.levels.items()]
    notes = []
    if baselines and fit.design.formula.intercept:
        notes.append(f"Baselines: {', '.join(baselines)}.")
    if fit.se != "classical":
        notes.append(f"Standard errors: {fit.se}.")
    return Table("coefficients", "Coefficients", tuple(shown), rows, " ".join(notes), print_limit=ALL_COEFFICIENTS)


def standard_deviations(fit: Fit) -> Floats:
    """The standard deviation of each coefficient's column, then of the response."""
    design = fit.design
    reduced = reduce(design.frame, design.columns, fit.progress)
    columns = reduced.reduction.centred[:, reduced.places([*design.coefficients, design.response])]
    n = design.frame.n
    return np.asarray(np.linalg.norm(columns, axis=0) * np.sqrt(n / max(n - 1, 1) / reduced.reduction.total_weight))


def equation_digits(fit: Fit) -> int:
    """Enough significant digits that rounding the coefficients leaves the fitted values as they are.

    The terms of a cubic in years are huge and nearly cancel, so that seven digits are far too few.
    """
    design = fit.design
    reduced = reduce(design.frame, design.columns, fit.progress)
    columns = reduced.reduction.coordinates(reduced.places(fit.estimable), False)[0]
    terms = float(abs(fit.estimates) @ np.linalg.norm(columns, axis=0))
    tolerance = 1e-4 * np.sqrt(fit.total_ss)
    if not fit.solution.is_perfect:
        tolerance = min(tolerance, 1e-3 * np.sqrt(fit.solution.sse))
    if not terms or fit.total_ss <= fit.solution.problem.perfect_sse:
        return EQUATION_DIGITS
    return int(np.clip(np.ceil(np.log10(5 * terms / tolerance)), EQUATION_DIGITS, ALL_DIGITS))


def equation(fit: Fit) -> str:
    names = ["" if regressor == CONSTANT else regressor.name for regressor in fit.estimable]
    offsets = "".join(f" + {offset}" for offset in fit.design.formula.offsets)
    terms = linear_sum(zip(fit.estimates, names, strict=True), digits=equation_digits(fit))
    return f"{fit.design.formula.response} = {terms}{offsets}"
