"""The table of tests of a model's assumptions."""

import contextlib
from dataclasses import replace

import numpy as np

from regsel_desktop.analyses.diagnostics._in_time import time_checks
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.groups import groups_in_residuals
from regsel_desktop.arrays import Floats
from regsel_desktop.design.grouping import Groups
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.messages import Refusal
from regsel_desktop.models.assumptions import (
    MAX_SHAPIRO_ROWS,
    AssumptionTest,
    equal_variance_test,
    independence_test,
    normality_test,
    residuals_within,
)
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.fitting import overdispersion
from regsel_desktop.models.generalized import GeneralizedFit
from regsel_desktop.models.goodness import (
    calibration_test,
    dispersion_test,
    trials_of,
    zeros_test,
)
from regsel_desktop.models.mixed.fit import MixedFit
from regsel_desktop.models.mixed.generalized import GeneralizedMixedFit
from regsel_desktop.results.tables import Field, Row, Table

CHECK_FIELDS = (
    Field("name", "Test", "text", "The name of the check."),
    Field("statistic", "Statistic", "number", "The test statistic."),
    replace(fields.P, help="The chance of a statistic this extreme if the assumption holds."),
    Field("reading", "Reading", "text", "With many rows even a harmless departure is significant: trust the plots."),
)
CHECKS_HELP = (
    "Each row tests one assumption behind the p-values and intervals: equal spread, normal errors and independent "
    "rows. A small p says that it does not hold exactly. The plots show whether the departure is large enough to "
    "matter."
)
WITHIN_HELP = (
    "Each row tests one assumption behind the p-values and intervals: equal spread, normal errors, and for a random "
    "intercept normal levels of the groups. A small p says that it does not hold exactly. The plots show whether the "
    "departure is large enough to matter."
)
TRIALS_HELP = "For rows of several trials, dispersion is near 1 if the trials are independent."
YES_NO_HELP = (
    "Calibration, by Hosmer and Lemeshow's test, asks whether events are as common as the model says, in up to ten "
    f"groups of like chances. A small p suggests a missing curve or interaction: see Left-out terms. {TRIALS_HELP}"
)
LINK_HELP = (
    "The link test adds the square of what the terms predict, and gives the likelihood ratio. A small p suggests a "
    "missing curve or interaction."
)
COUNT_HELP = (
    "Dispersion is how much the counts vary, as a multiple of what the model allows for; for Poisson, its p is that of "
    "the likelihood ratio against the negative binomial. Zeros is the number of rows with a count of 0, as a multiple "
    "of the number expected. Both should be near 1."
)
MIN_TRIALS = 5  # in an average row, for Pearson's statistic to say anything about dispersion


def checks_table(fit: Fit) -> Table:
    groups = groups_in_residuals(fit)
    if not isinstance(fit, GeneralizedFit):
        return _checks_within(fit, groups) if groups else _least_squares_checks(fit)
    rows = _yes_no_checks(fit) if fit.family.is_binomial else [_count_dispersion(fit), _zeros(fit)]
    about = YES_NO_HELP if fit.family.is_binomial else COUNT_HELP
    note = ""
    if isinstance(fit, GeneralizedMixedFit):
        rows.insert(0, _link(fit))
        about = f"{LINK_HELP} {TRIALS_HELP if fit.family.is_binomial else COUNT_HELP}"
    elif groups:
        rows = [{**row, "p": np.nan, "reading": "No valid test for rows in groups: see the plots"} for row in rows]
        note = f"These tests would take the rows of one {groups.grouping.name} as independent."
    return Table("checks", "Checks", CHECK_FIELDS, [*rows, *time_checks(fit)], note, help=about)


def _least_squares_checks(fit: Fit) -> Table:
    variance = _equal_variance("breusch_pagan", equal_variance_test(fit), "Unequal spread: try HC3")
    normality = _normality("shapiro_wilk", "Shapiro-Wilk", fit.weighted_residuals, "errors")
    independence = time_checks(fit) or [_in_order_of_rows(fit)]
    return Table("checks", "Checks", CHECK_FIELDS, [variance, normality, *independence], help=CHECKS_HELP)


def _checks_within(fit: Fit, groups: Groups) -> Table:
    fails = (
        "Unequal spread: try clustered errors" if fit.spec.is_mixed else "Unequal spread: clustered errors allow for it"
    )
    rows = [
        _equal_variance("breusch_pagan_within", equal_variance_test(fit, groups), fails),
        _normality("shapiro_wilk_within", "Shapiro-Wilk", residuals_within(fit, groups)[1], "errors"),
    ]
    if isinstance(fit, MixedFit):
        rows.append(_normality("shapiro_wilk_of_groups", "Shapiro-Wilk of groups", fit.standardized_levels, "levels"))
    note = f"The residuals are tested by their differences within each {groups.grouping.name}, which are independent."
    return Table("checks", "Checks", CHECK_FIELDS, [*rows, *time_checks(fit)], note, help=WITHIN_HELP)


def _equal_variance(key: str, test: AssumptionTest, fails: str) -> Row:
    return _check_row(key, "Breusch-Pagan", test, "No sign of unequal spread", fails)


def _normality(key: str, name: str, values: Floats, what: str) -> Row:
    holds = f"No sign of non-normal {what}"
    row = _check_row(key, name, normality_test(values), holds, fails=f"Evidence of non-normal {what}")
    if len(values) > MAX_SHAPIRO_ROWS:
        row["reading"] = f"Not valid above {MAX_SHAPIRO_ROWS:,} rows: see the Q-Q plot"
    return row


def _link(fit: GeneralizedMixedFit) -> Row:
    link = fit.link_test()
    test = AssumptionTest(link.statistic, link.p)
    return _check_row("link", "Link", test, "No sign of a missing curve", "Something bends: see Left-out terms")


def _in_order_of_rows(fit: Fit) -> Row:
    holds = "No clear pattern in the order of rows"
    fails = "Neighbouring rows are related"
    frame = fit.design.frame
    steps = np.diff(frame.column(str(fit.design.formula.response)).values[frame.rows])
    if (steps >= 0).all() or (steps <= 0).all():  # sorting makes neighbours miss alike, however independent they are
        fails = "Rows are in order of the response, which alone can cause this"
    return _check_row("durbin_watson", "Durbin-Watson", independence_test(fit), holds, fails)


def _check_row(key: str, name: str, test: AssumptionTest, holds: str, fails: str) -> Row:
    if np.isnan(test.p):
        reading = "Not defined for this model"
    elif test.p < 0.05:
        reading = fails
    else:
        reading = holds
    return {"check": key, "name": name, "statistic": test.statistic, "p": test.p, "reading": reading}


def _yes_no_checks(fit: GeneralizedFit) -> list[Row]:
    holds = "No sign that the chances are off"
    fails = "Some chances are too high or too low"
    rows = []
    if not fit.spec.is_mixed:  # the groups' levels have seen the outcomes that it would judge them by
        rows.append(_check_row("calibration", "Calibration", calibration_test(fit), holds, fails))
    if trials_of(fit).mean() >= MIN_TRIALS:
        fails = f"Rows vary more than trials would: try {'clustered errors' if fit.spec.is_mixed else 'HC3'}"
        rows.append(_check_row("dispersion", "Dispersion", dispersion_test(fit), "No sign of extra spread", fails))
    return rows


def _count_dispersion(fit: GeneralizedFit) -> Row:
    """Pearson's statistic has no reliable p-value when counts are small, or once theta is fitted to it."""
    test = AssumptionTest(fit.pearson_dispersion)
    if fit.spec.family == "poisson":
        with contextlib.suppress(Refusal):  # the negative binomial may not converge
            test = replace(test, p=overdispersion(fit.design, fit.spec, fit.progress).p)
    fails = "Too much spread: try the negative binomial"
    row = _check_row("dispersion", "Dispersion", test, "A negative binomial would fit no better", fails)
    if fit.spec.family == "negbin":
        row["reading"] = "The model's θ allows for extra spread"
    return row


def _zeros(fit: GeneralizedFit) -> Row:
    zeros = zeros_test(fit)
    test = AssumptionTest(float(ratio(zeros.observed, zeros.expected)), zeros.p)
    tally = f"{zeros.observed:,.0f}, where {zeros.expected:,.1f} are expected"
    fails = f"Too {'many' if zeros.observed > zeros.expected else 'few'}: {tally}"
    row = _check_row("zeros", "Zeros", test, tally, fails)
    return {**row, "reading": tally} if np.isnan(zeros.p) else row
