"""What the weights of all subsets say about each term: its importance and its averaged coefficients."""

import numpy as np
from scipy.special import expit

from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.searches import overlap_notices
from regsel_desktop.engine.criteria import Criterion, penalty
from regsel_desktop.engine.distributions import t_critical
from regsel_desktop.engine.search import Found, Weighing
from regsel_desktop.messages import Notice, listed
from regsel_desktop.models.candidates import Candidates
from regsel_desktop.results.figures import Axis, Figure, bars, interval_layers
from regsel_desktop.results.result import Section, View
from regsel_desktop.results.tables import ALL_COEFFICIENTS, Field, Table, rows_of

IMPORTANCE_VIEW = View("importance", "Importance")
AVERAGED_VIEW = View("averaged", "Averaged")
IMPORTANCE = Field("weight", "Importance", "share", "The summed weight of the models that hold the term.")
FULL = (
    Field("full", "Full", "number", "The weighted average over all models, counting the term as zero where absent."),
    Field("full_se", "Std. error", "number", "Of the full average, including the spread between models."),
)
CONDITIONAL = (
    Field("conditional", "Conditional", "number", "The weighted average over the models that hold the term."),
    Field("conditional_se", "Std. error", "number", "Of the conditional average, including the spread between models."),
)
BY_SEED = "varies from one seed to another, as a standard deviation."
IMPORTANCE_ERROR = Field("sampling_error", "Sampling error", "share", f"How far the importance {BY_SEED}")
FULL_ERROR = Field("full_sampling_error", "Sampling error", "number", f"How far the full average {BY_SEED}")
CONDITIONAL_ERROR = Field(
    "conditional_sampling_error", "Sampling error", "number", f"How far the conditional average {BY_SEED}"
)


def importance_section(candidates: Candidates, weighing: Weighing, by: Criterion, best: Found) -> Section:
    order = np.argsort(-weighing.importance, kind="stable")
    names = candidates.names_of(order)
    weights = weighing.importance[order]
    shown = [fields.TERM, IMPORTANCE]
    rows = rows_of(term=names, weight=weights)
    note = "Summed over all models."
    if weighing.error:
        shown.append(IMPORTANCE_ERROR)
        rows = rows_of(term=names, weight=weights, sampling_error=weighing.error.importance[order])
        note = "Estimated from a sample of all models."
    if yardstick := _useless_importance(candidates, by, best):
        note += f" {yardstick}"
    table = Table("importance", "Importance of each term", tuple(shown), rows, note)
    x = Axis("Weight of the models that hold the term")
    figure = Figure("importance", "Importance", x, Axis("", names), (bars(weights),))
    return Section(IMPORTANCE_VIEW, (table,), (figure,))


def _useless_importance(candidates: Candidates, by: Criterion, best: Found) -> str:
    """What a column of noise would get beside the best model, from the F test of adding it."""
    n, rules = candidates.problem.n, candidates.rules
    cost = float(penalty(by, n, best.rank + 1) - penalty(by, n, best.rank))
    if np.isnan(cost):
        return ""
    df = n - best.rank - 1
    lucky_gain = n * np.log1p(t_critical(0.95, df) ** 2 / df)
    floor = expit(-cost / 2)
    lucky = expit((lucky_gain - cost) / 2)
    sentence = f"By {fields.CRITERIA[by].label}, a useless term of one column gets about {floor:.2f} at the least"
    sentence += f", and 1 in 20 gets over {lucky:.2f}"
    if rules.max_terms is not None or rules.apart or any(rules.needs):
        return f"{sentence}, unless the search's rules bear on it."
    return f"{sentence}."


def averaged_section(candidates: Candidates, weighing: Weighing) -> Section:
    names = [regressor.name for regressor in candidates.design.coefficients]
    columns = {field.key: getattr(weighing, field.key) for field in (*FULL, *CONDITIONAL)}
    shown: tuple[Field, ...] = (fields.COEFFICIENT, *FULL, *CONDITIONAL)
    note = "Averaged over all models."
    if weighing.error:
        columns[FULL_ERROR.key] = weighing.error.full
        columns[CONDITIONAL_ERROR.key] = weighing.error.conditional
        shown = (fields.COEFFICIENT, *FULL, FULL_ERROR, *CONDITIONAL, CONDITIONAL_ERROR)
        note = "Estimated from a sample of all models."
        if np.isnan(weighing.conditional).any():
            note += " A coefficient that no sampled model could estimate has no conditional average."
    table = Table(
        "averaged", "Averaged coefficients", shown, rows_of(term=names, **columns), note, print_limit=ALL_COEFFICIENTS
    )
    return Section(AVERAGED_VIEW, (table,), (_intervals(candidates, weighing, names),))


def _intervals(candidates: Candidates, weighing: Weighing, names: list[str]) -> Figure:
    problem = candidates.problem
    first = int(problem.intercept)
    indicators = [regressor.is_indicator for regressor in candidates.design.regressors]
    units = np.where(indicators, 1, problem.scale / np.sqrt(problem.total_weight))
    middle = weighing.full[first:] * units
    margin = t_critical(0.95, problem.n) * weighing.full_se[first:] * units
    x = Axis(f"Change in {candidates.design.formula.response}, per SD or level")
    layers = interval_layers(middle, middle - margin, middle + margin)
    return Figure("averaged", "Full averages with 95% intervals", x, Axis("", names[first:]), layers)


def averaging_notices(candidates: Candidates) -> list[Notice]:
    rules = candidates.rules
    notices = list(overlap_notices(candidates))
    mixed = {margin for term, margins in enumerate(rules.needs) if term not in rules.forced for margin in margins}
    if mixed:
        message = (
            f"The averages for {listed(candidates.names_of(sorted(mixed)))} mix models with and without a higher term, "
            "beside which a coefficient means something else."
        )
        notices.append(Notice("averaged-interactions", "warning", message, table="averaged"))
    return notices
