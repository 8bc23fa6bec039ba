"""A fit's estimates, tests and statistics, as rows of tables."""

from regsel_desktop.analyses.shared import fields
from regsel_desktop.arrays import Floats
from regsel_desktop.design.coding import CONSTANT
from regsel_desktop.design.labels import coefficient_label, variable_label
from regsel_desktop.design.matrix import Design
from regsel_desktop.engine.criteria import CRITERIA
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.inference import Estimates, Test
from regsel_desktop.models.rounding import equation_digits
from regsel_desktop.models.standardizing import standardized_coefficients
from regsel_desktop.results.formatting import is_undefined, linear_sum
from regsel_desktop.results.tables import ALL_COEFFICIENTS, Field, Row, Table, rows_of
from regsel_desktop.units import PLAIN, Unit

T = Field("t", "t", "number", "The estimate over its standard error.")
STANDARDIZED = Field(
    "standardized", "Standardised", "number", "The estimate in a refit on z-scores. Factors stay as they are."
)
SIGMA = Field("sigma", "Residual SD", "number", "The typical distance of a response from its fitted value.")
HOW_TO_READ = (
    "For a number, the estimate is how much higher the response is, on average, in rows where that number is one "
    "higher and the other terms are the same. For a level of a category, it is the difference from the baseline. An "
    "interval that holds zero leaves even the direction in doubt. The coefficients of a curve or an interaction mean "
    "little one at a time: the Summary tab describes them together."
)


def statistics(fit: Fit) -> Row:
    return {
        "n": fit.n,
        "k": fit.parameter_count,
        "df_residual": fit.df_residual,
        "sse": fit.deviance,
        "sigma": fit.dispersion**0.5,
        "r2": fit.r2,
        "adj_r2": fit.adjusted_r2,
        "loglik": fit.log_likelihood,
        **{name: fit.criterion(name) for name in CRITERIA},
    }


def cells_of_test(test: Test) -> Row:
    return {"df": test.df, "f": test.statistic, "p": test.p}


def estimate_columns(estimates: Estimates, level: float) -> dict[str, Floats]:
    low, high = estimates.interval(level)
    return {
        "estimate": estimates.estimate,
        "std_error": estimates.std_error,
        "t": estimates.statistic,
        "p": estimates.p,
        "ci_low": low,
        "ci_high": high,
    }


def explain_blanks(fit: Fit, rows: list[Row]) -> None:
    """Give the reason to each row of estimates that lacks its estimate or its error."""
    for row in rows:
        if is_undefined(row["estimate"]):
            row["blank"] = "not estimable"
        elif is_undefined(row["std_error"]) and len(fit.lone_rows):
            row["blank"] = "withheld"


def coefficient_table(fit: Fit, level: float, standardized: bool = False) -> Table:
    columns = estimate_columns(fit.coefficients(), level)
    shown = [fields.COEFFICIENT, fields.ESTIMATE, fields.STD_ERROR, T, fields.P, *fields.interval(level)]
    if standardized:
        columns["standardized"] = standardized_coefficients(fit)
        shown.insert(2, STANDARDIZED)
    rows = rows_of(term=[regressor.name for regressor in fit.design.coefficients], **columns)
    explain_blanks(fit, rows)
    note = "" if fit.spec.se == "classical" else f"Standard errors: {fit.spec.se}."
    return Table(
        "coefficients", "Coefficients", tuple(shown), rows, note, print_limit=ALL_COEFFICIENTS, help=HOW_TO_READ
    )


def response_unit(design: Design) -> Unit:
    """Of the response as it is modelled: a log of dollars has none."""
    return design.frame.column(str(design.formula.response)).unit


def residual_unit(fit: Fit) -> Unit:
    """Of the residuals as they are plotted and pooled. Weights change their scale."""
    return PLAIN if fit.spec.weights else response_unit(fit.design).of_differences


def equation(fit: Fit) -> str:
    design = fit.design
    names = ["" if regressor == CONSTANT else coefficient_label(design, regressor) for regressor in fit.estimable]
    offsets = "".join(f" + {variable_label(offset)}" for offset in design.formula.offsets)
    # In brackets, a level's name cannot be taken for part of the arithmetic.
    names = [f"[{name}]" if ": " in name else name for name in names]
    terms = linear_sum(zip(fit.estimates, names, strict=True), digits=equation_digits(fit))
    return f"{variable_label(design.formula.response)} = {terms}{offsets}"
