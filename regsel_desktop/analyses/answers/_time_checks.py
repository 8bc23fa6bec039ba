"""The checks of a model whose rows are in time order."""

from collections.abc import Iterable

import numpy as np

from regsel_desktop.analyses.answers._check import SEE_MISSES, Verdict, using
from regsel_desktop.analyses.answers._forecasting import shortest_own_lag
from regsel_desktop.analyses.answers._time_terms import has_lag, own_lag, season_node, seasons_of
from regsel_desktop.analyses.shared.time_notices import STRONG
from regsel_desktop.data.expressions.nodes import Name, Node
from regsel_desktop.data.timeline import Timeline, timeline_of
from regsel_desktop.design.formula import Formula, Term
from regsel_desktop.messages import Remedy, counted, listed
from regsel_desktop.models.autocorrelation import autocorrelations, breusch_godfrey
from regsel_desktop.models.dependence import LEAST_SERIAL_CORRELATION
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.fitting import fit_models

ALPHA = 0.005  # as for the other checks
CALENDAR_ALPHA = 0.001  # a series that wanders passes for a trend at any milder level
MAX_LAGS = 2
LONGEST_ECHO = 12  # periods
LEAST_ECHO = 0.3
ECHO_ERRORS = 3.5  # standard errors, which allows for looking at every lag


def _timeline(fit: Fit) -> Timeline:
    timeline = timeline_of(fit.design.frame.data)
    assert timeline
    return timeline


def _adding(formula: Formula, nodes: list[Node]) -> Formula:
    return formula.with_terms([*formula.terms, *(Term((node,)) for node in nodes)])


def _own_lag(fit: Fit, periods: int) -> Node | None:
    """None if the rows cannot have it."""
    if not has_lag(_timeline(fit), fit.design.frame.rows, periods) or fit.design.frame.is_basis(
        str(fit.design.formula.response)
    ):
        return None
    return own_lag(fit.design.formula.response, periods, is_count=fit.spec.family in ("poisson", "negbin"))


def check_calendar(fit: Fit) -> Verdict:
    """A trend and each season are tested beside each other and the last value, which a slow drift would else mimic."""
    timeline = _timeline(fit)
    frame = fit.design.frame
    formula = fit.design.formula
    possible: dict[Node, str] = {Name(timeline.name): "a trend"}
    for season in seasons_of(timeline, frame.rows):
        possible[season_node(season.column, season.part)] = f"a season by {season.part}"
    lacking = [node for node in possible if Term((node,)) not in formula.terms]
    sound = Verdict(True, "The misses have no clear trend or season.")
    if not lacking:
        return sound
    last = _own_lag(fit, 1)
    larger = _adding(formula, [last, *lacking] if last else lacking)
    (trial,) = fit_models(frame.data, [larger], fit.spec.with_classical_errors(), fit.progress)
    tests = {node: trial.term_test(trial.design.term_of == larger.terms.index(Term((node,)))) for node in lacking}
    missing = [node for node in lacking if tests[node].p < CALENDAR_ALPHA]
    if not missing:
        return sound
    message = f"The model lacks {listed(possible[node] for node in missing)}, so its forecasts will be off."
    label = f"Add {possible[missing[0]]}" if len(missing) == 1 else "Add them"
    return Verdict(False, message, using(label, _adding(formula, missing)))


def check_autocorrelation(fit: Fit) -> Verdict:
    test = breusch_godfrey(fit)
    period = _timeline(fit).period_name
    if np.isnan(test.p):
        return Verdict(None, f"For this model, it cannot be tested whether a miss carries over to the next {period}.")
    if not (test.p < ALPHA and abs(test.correlation) >= LEAST_SERIAL_CORRELATION):
        return _echo(fit) or Verdict(True, f"One {period}'s miss says little about the next.")
    finding = f"A miss carries over to the next {period} (correlation {test.correlation:.2f})"
    if test.correlation < 0:
        finding = f"A miss tends to be reversed in the next {period} (correlation −{-test.correlation:.2f})"
    if (fit.spec.follows_time or fit.spec.se == "cluster") and test.correlation < STRONG:
        return _echo(fit) or Verdict(True, f"{finding}. The intervals allow for that.")
    lags = range(2 if shortest_own_lag(fit.design.formula) == 1 else 1, MAX_LAGS + 1)
    return Verdict(False, f"{finding}, so effects may be chance, and forecasts could be better.", _lagging(fit, lags))


def _echo(fit: Fit) -> Verdict | None:
    """On a longer lag whose correlation is far more than that of neighbours would lead to."""
    count = min(LONGEST_ECHO, fit.period_count // 4)
    if count < 2 or fit.design.frame.data.groups:
        return None
    correlations = autocorrelations(fit, count)
    first = correlations[0]
    error = np.sqrt((1 + first**2) / (1 - first**2) / fit.period_count)  # Bartlett's
    excess = abs(correlations - first ** np.arange(1, count + 1))
    (echoes,) = np.nonzero(np.minimum(excess, abs(correlations)) > max(LEAST_ECHO, ECHO_ERRORS * error))
    if not len(echoes):
        return None
    periods = int(echoes[0]) + 1
    apart = counted(periods, _timeline(fit).period_name)
    size = f"{correlations[periods - 1]:.2f}".replace("-", "−")
    message = f"Misses {apart} apart are related (correlation {size}), which forecasts and intervals do not allow for."
    return Verdict(False, message, _lagging(fit, [periods]))


def _lagging(fit: Fit, lags: Iterable[int]) -> Remedy:
    """Adds the first of these lags of the response that the model lacks."""
    formula = fit.design.formula
    for periods in lags:
        lag = _own_lag(fit, periods)
        if lag and Term((lag,)) not in formula.terms:
            label = f"Add a {periods}-{_timeline(fit).period_name} lag"
            return using(label, _adding(formula, [lag]))
    return SEE_MISSES
