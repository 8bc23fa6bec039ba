"""What the user should know about the standard errors of a model whose rows are in time."""

from regsel_desktop.actions import ChangeOptions
from regsel_desktop.design.forms import lags_response
from regsel_desktop.messages import Notice, Remedy, counted
from regsel_desktop.models import newey_west
from regsel_desktop.models.autocorrelation import breusch_godfrey, is_autocorrelated, is_dynamic_panel
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.fitting import serial_obstacle
from regsel_desktop.models.separated import FirthFit

AUTOCORRELATED = "autocorrelated"
ENOUGH_PERIODS_FOR_LAG = 30  # the bias beside the groups' levels is near 1 to 2 over the length of a series
STRONG = 0.7  # a correlation beyond which a lag of the response is worth having, whatever the errors
SERIAL_METHOD = "a REML fit of autoregressive noise, with Satterthwaite's degrees of freedom"
SERIAL_ERRORS = Remedy("Allow for autocorrelation", ChangeOptions({"se": "serial"}))


def time_errors_words(fit: Fit) -> str:
    """Such as `Newey-West (HAC), with Bartlett weights up to lag 4`."""
    if fit.spec.se == "serial":
        return SERIAL_METHOD
    kind = "Driscoll-Kraay" if fit.spec.shares_periods else "Newey-West"
    return f"{kind} (HAC), with Bartlett weights up to lag {newey_west.bandwidth(fit.period_count)}"


def autocorrelation_notices(fit: Fit) -> list[Notice]:
    """For a result with tests or intervals."""
    frame = fit.design.frame
    if frame.data.time and is_dynamic_panel(fit):
        return [_dynamic_panel_notice(fit)]
    if fit.spec.se == "cluster" or not is_autocorrelated(fit):
        return []
    correlation = breusch_godfrey(fit).correlation
    finding = f"The residuals are autocorrelated (r = {correlation:.2f} with the period before)"
    if fit.spec.follows_time:
        return _left_over_notices(fit, finding, correlation)
    message = f"{finding}, so these p-values and intervals are not to be trusted."
    if isinstance(fit, FirthFit):
        return [Notice(AUTOCORRELATED, "warning", message)]
    if not serial_obstacle(frame):
        return [
            Notice(AUTOCORRELATED, "warning", f"{message} Serial errors (--se serial) allow for it.", SERIAL_ERRORS)
        ]
    if frame.groups:
        clustered = Remedy("Use clustered errors", ChangeOptions({"se": "cluster"}))
        return [
            Notice(AUTOCORRELATED, "warning", f"{message} Clustered errors (--se cluster) allow for it.", clustered)
        ]
    return [Notice(AUTOCORRELATED, "warning", message)]


def _left_over_notices(fit: Fit, finding: str, correlation: float) -> list[Notice]:
    """What errors that allow for autocorrelation do not mend."""
    frame = fit.design.frame
    if lags_response(fit.design.formula, frame.data):
        message = f"{finding}. Beside a lag of the response, that biases the coefficients. Add a further lag."
        return [Notice(AUTOCORRELATED, "warning", message)]
    if fit.spec.se == "HAC" and correlation >= STRONG:
        message = f"{finding}, so strongly that Newey-West intervals are too narrow. Use serial errors (--se serial)."
        return [Notice(AUTOCORRELATED, "warning", message, SERIAL_ERRORS)]
    return []


def _dynamic_panel_notice(fit: Fit) -> Notice:
    groups = fit.design.frame.groups
    assert groups
    length = round(fit.n / groups.count)
    untested = "autocorrelation that is left cannot be tested: see the residuals in time, under Diagnose"
    subject = f"Beside a level for each {groups.grouping.name} and a lag of the response"
    if length >= ENOUGH_PERIODS_FOR_LAG:
        return Notice("dynamic-panel", "info", f"{subject}, {untested}.")
    message = (
        f"{subject}, the lag's coefficient is biased in series as short as these (about {counted(length, 'row')} "
        f"each), and the others with it. And {untested}."
    )
    return Notice("dynamic-panel", "warning", message)


def lone_period_notices(fit: Fit) -> list[Notice]:
    if not fit.lone_periods:
        return []
    message = (
        f"The model has coefficients that rest on a single period, in {counted(len(fit.lone_periods), 'period')}. "
        f"The {fit.spec.se} errors cannot see the noise in those, so their tests and intervals are withheld."
    )
    return [Notice("robust-leverage", "warning", message)]
