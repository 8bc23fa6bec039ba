"""A fit's estimates, tests and statistics, as rows of tables."""

from dataclasses import replace

import numpy as np

from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.groups import clustering
from regsel_desktop.analyses.shared.kinds import firth_intervals, modelled
from regsel_desktop.analyses.shared.time_notices import time_errors_words
from regsel_desktop.analyses.shared.vocabulary import vocabulary_of
from regsel_desktop.arrays import Floats
from regsel_desktop.design.coding import CONSTANT
from regsel_desktop.design.labels import coefficient_label, variable_label
from regsel_desktop.design.matrix import Design
from regsel_desktop.engine.criteria import CRITERIA
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.generalized import GeneralizedFit
from regsel_desktop.models.inference import Estimates, Test
from regsel_desktop.models.mixed.fit import MixedFit
from regsel_desktop.models.rounding import equation_digits
from regsel_desktop.models.separated import FirthFit
from regsel_desktop.models.standardizing import standardized_coefficients
from regsel_desktop.results.formatting import is_undefined, linear_sum
from regsel_desktop.results.tables import ALL_COEFFICIENTS, Field, Row, Table, rows_of
from regsel_desktop.units import PLAIN, Unit

STANDARDIZED = Field(
    "standardized", "Standardised", "number", "The estimate in a refit on z-scores. Factors stay as they are."
)
SIGMA = Field("sigma", "Residual SD", "number", "The typical distance of a response from its fitted value.")
OWN_DF = Field(
    "df",
    "df",
    "score",
    "Satterthwaite's degrees of freedom. They are few for a term that differs only between groups, or drifts.",
)
HOW_TO_READ = (
    "For a number, the estimate is how much higher the response is, on average, in rows where that number is one "
    "higher and the other terms are the same. For a level of a category, it is the difference from the baseline. An "
    "interval that holds zero leaves even the direction in doubt. The coefficients of a curve or an interaction mean "
    "little one at a time: the Summary tab describes them together."
)
HOW_TO_READ_RATIOS = (
    "The ratio is the easier one to read. For a number, it is what the {what} multiplied by in rows where that "
    "number is one higher and the other terms are the same; for a level of a category, it compares with the baseline. "
    "An interval that holds 1 leaves even the direction in doubt. The estimate is the ratio's logarithm. The "
    "coefficients of a curve or an interaction mean little one at a time: the Summary tab describes them together."
)


def statistics(fit: Fit) -> Row:
    criteria: Row = {"loglik": fit.log_likelihood, **{name: fit.criterion(name) for name in CRITERIA}}
    sizes: Row = {"n": fit.n, "k": fit.parameter_count, "df_residual": fit.df_residual}
    if isinstance(fit, MixedFit):
        return sizes | _mixed_statistics(fit) | criteria
    if not isinstance(fit, GeneralizedFit):
        squares: Row = {"sse": fit.deviance, "sigma": fit.dispersion**0.5, "r2": fit.r2, "adj_r2": fit.adjusted_r2}
        return sizes | squares | criteria
    own: Row = {"deviance": fit.deviance, "null_deviance": fit.null_deviance, "r2": fit.r2}
    if fit.family.is_binomial:
        own["auc"] = fit.auc
    elif fit.spec.family == "negbin":
        own["theta"] = fit.family.theta
    else:
        own["dispersion"] = fit.pearson_dispersion
    return sizes | own | criteria


def _mixed_statistics(fit: MixedFit) -> Row:
    row: Row = {"groups": fit.groups.count, "group_sd": fit.group_sd, "icc": fit.icc}
    row |= {"r2": fit.marginal_r2, "conditional_r2": fit.conditional_r2}
    if not isinstance(fit, GeneralizedFit):
        return row | {"sigma": fit.dispersion**0.5, "deviance": -2 * fit.log_likelihood}
    if fit.spec.family == "negbin":
        row["theta"] = fit.family.theta
    return row | {"deviance": fit.deviance}


def statistics_beside(fit: Fit, largest: Fit) -> Row:
    """For a table in the words of the largest model. Beside a mixed one, a plain model has no R² of the same kind."""
    row = statistics(fit)
    if largest.spec.is_mixed and not fit.spec.is_mixed:
        row |= dict.fromkeys(("groups", "group_sd", "icc", "r2", "conditional_r2"))
    return row


def cells_of_test(test: Test) -> Row:
    return {"df": test.df, "chi2" if test.is_chi_square else "f": test.statistic, "p": test.p}


def estimate_columns(estimates: Estimates, level: float) -> dict[str, Floats]:
    low, high = estimates.interval(level)
    own_df = {"df": estimates.df} if isinstance(estimates.df, np.ndarray) else {}
    return {
        "estimate": estimates.estimate,
        "std_error": estimates.std_error,
        **own_df,
        "z" if np.isinf(estimates.least_df) else "t": estimates.statistic,
        "p": estimates.p,
        "ci_low": low,
        "ci_high": high,
    }


def ratio_columns(columns: dict[str, Floats]) -> dict[str, Floats]:
    """Odds or rate ratios and their intervals, from `estimate_columns` on the link's scale."""
    with np.errstate(over="ignore"):
        return {
            "ratio": np.exp(columns["estimate"]),
            "ratio_low": np.exp(columns["ci_low"]),
            "ratio_high": np.exp(columns["ci_high"]),
        }


def ratio_fields(ratio: Field, level: float) -> tuple[Field, Field, Field]:
    """Those of `ratio_columns`."""
    low, high = fields.interval(level)
    text = f"{low.help.removesuffix('.')} of the {ratio.label.lower()}."
    return ratio, replace(low, key="ratio_low", help=text), replace(high, key="ratio_high", help=text)


def explain_blanks(fit: Fit, rows: list[Row]) -> None:
    """Give the reason to each row of estimates that lacks its estimate or its error."""
    for row in rows:
        if is_undefined(row["estimate"]):
            row["blank"] = "not estimable"
        elif is_undefined(row["std_error"]) and fit.withholds_errors:
            row["blank"] = "withheld"


def coefficient_table(fit: Fit, level: float, standardized: bool = False) -> Table:
    columns = estimate_columns(fit.coefficients(), level)
    words = vocabulary_of(fit.spec)
    shown = [fields.COEFFICIENT, words.estimate, fields.STD_ERROR, words.statistic, fields.P]
    if "df" in columns:
        shown.insert(3, OWN_DF)
    how_to_read = HOW_TO_READ
    if words.ratio:
        columns |= ratio_columns(columns)
        shown += ratio_fields(words.ratio, level)
        what = "odds of the event are" if fit.spec.family == "binomial" else "expected count is"
        how_to_read = HOW_TO_READ_RATIOS.format(what=what)
    else:
        shown += fields.interval(level)
    if standardized:
        columns["standardized"] = standardized_coefficients(fit)
        shown.insert(2, STANDARDIZED)
    rows = rows_of(term=[regressor.name for regressor in fit.design.coefficients], **columns)
    explain_blanks(fit, rows)
    note = "" if fit.spec.se == "classical" else f"Standard errors: {fit.spec.se}."
    if fit.spec.se == "cluster":
        note = f"Standard errors: {clustering(fit)}."
    if fit.spec.se == "HAC":
        note = f"Standard errors: {time_errors_words(fit)}."
    if isinstance(fit, MixedFit):
        note = "REML estimates, with Satterthwaite's degrees of freedom."
        if words.ratio:
            note = f"Each ratio compares rows whose {fit.groups.grouping.name} is at the same level."
    if fit.spec.se == "serial":
        note = f"Standard errors allow for autocorrelation, by {time_errors_words(fit)}."
    if isinstance(fit, FirthFit):
        note = f"Firth's estimates. {firth_intervals(fit)}"
    return Table(
        "coefficients", "Coefficients", tuple(shown), rows, note, print_limit=ALL_COEFFICIENTS, help=how_to_read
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
    left = variable_label(design.formula.response)
    if link := vocabulary_of(fit.spec).link:
        left = f"{link}({modelled(fit)})"
    level = f" + [level of {design.formula.grouping.name}]" if design.formula.grouping else ""
    return f"{left} = {terms}{offsets}{level}"
