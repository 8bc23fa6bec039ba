"""What the weights of all subsets say about each term: its importance and its averaged coefficients."""

import numpy as np
from scipy.special import expit

from regsel_desktop.analyses.selection._centring import interaction_notices
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.date_slopes import with_calendar_slopes
from regsel_desktop.analyses.shared.plots import clearest, most_important
from regsel_desktop.analyses.shared.searches import overlap_notices
from regsel_desktop.analyses.shared.vocabulary import vocabulary_of
from regsel_desktop.engine.criteria import Criterion, of_likelihood
from regsel_desktop.engine.search import Found, Weighing
from regsel_desktop.messages import Notice
from regsel_desktop.models.candidates import Candidates
from regsel_desktop.models.inference import Estimates
from regsel_desktop.results.figures import Axis, Figure, bars, interval_layers
from regsel_desktop.results.result import Section, View
from regsel_desktop.results.tables import ALL_COEFFICIENTS, Field, Table, rows_of

LEVEL = 0.95
IMPORTANCE_VIEW = View("importance", "Importance")
AVERAGED_VIEW = View("averaged", "Averaged")
IMPORTANCE = Field("weight", "Importance", "share", "The summed weight of the models that hold the term.")
FULL = (
    Field(
        "full",
        "Full average",
        "number",
        "The weighted average over all models, counting the term as zero where absent.",
    ),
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
IMPORTANCE_HELP = (
    "Near 1, almost every well-supported model holds the term. A useless term does not get 0, so judge a middling "
    "value against the note below the table. Importance says how sure it is that a term belongs, not how large its "
    "effect is."
)
AVERAGED_HELP = (
    "Each coefficient is averaged over all the models, by their weights. The full average counts it as zero in the "
    "models that lack it, and so shrinks doubtful terms. The conditional average uses only the models that hold it, "
    "and so overstates them."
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
    table = Table("importance", "Importance of each term", tuple(shown), rows, note, help=IMPORTANCE_HELP)
    x = Axis("Weight of the models that hold the term")
    chosen = most_important(weights)
    title = chosen.title("Importance", "highest")
    figure = Figure("importance", title, x, Axis("", chosen.names(names)), (bars(weights[chosen.places]),))
    return Section(IMPORTANCE_VIEW, (table,), (figure,))


def _useless_importance(candidates: Candidates, by: Criterion, best: Found) -> str:
    """What a column of noise would get beside the best model, from the test of adding it."""
    scorer = candidates.scorer
    rules = candidates.rules
    (k,) = scorer.likelihoods([best]).k
    cost = float(of_likelihood(by, 0.0, k + 1, scorer.n) - of_likelihood(by, 0.0, k, scorer.n))
    if np.isnan(cost):
        return ""
    floor = expit(-cost / 2)
    lucky = expit((scorer.chance_gain(best.rank, 0.95) - cost) / 2)
    sentence = f"By {fields.CRITERIA[by].label}, a useless term of one column gets about {floor:.2f} at the least"
    sentence += f", and 1 in 20 gets over {lucky:.2f}"
    if rules.max_terms is not None or rules.apart or any(rules.needs):
        return f"{sentence}, unless the search's rules bear on it."
    return f"{sentence}."


def averaged_section(candidates: Candidates, weighing: Weighing) -> Section:
    names = [regressor.name for regressor in candidates.design.coefficients]
    df = candidates.scorer.n if candidates.spec.is_least_squares else np.inf
    averages = Estimates(weighing.full, weighing.full_se, df)
    low, high = averages.interval(LEVEL)
    columns = {
        "full": weighing.full,
        "full_se": weighing.full_se,
        "ci_low": low,
        "ci_high": high,
        "conditional": weighing.conditional,
        "conditional_se": weighing.conditional_se,
    }
    full = (*FULL, *fields.interval(LEVEL))
    shown: tuple[Field, ...] = (fields.COEFFICIENT, *full, *CONDITIONAL)
    note = "Averaged over all models."
    if weighing.error:
        columns[FULL_ERROR.key] = weighing.error.full
        columns[CONDITIONAL_ERROR.key] = weighing.error.conditional
        shown = (fields.COEFFICIENT, *full, FULL_ERROR, *CONDITIONAL, CONDITIONAL_ERROR)
        note = "Estimated from a sample of all models."
        if np.isnan(weighing.conditional).any():
            note += " A coefficient that no sampled model could estimate has no conditional average."
    note = " ".join([note, *_reading(candidates)])
    table = Table(
        "averaged",
        "Averaged coefficients",
        shown,
        rows_of(term=names, **columns),
        note,
        print_limit=ALL_COEFFICIENTS,
        help=AVERAGED_HELP,
    )
    table = with_calendar_slopes(table, candidates.design, columns)
    return Section(AVERAGED_VIEW, (table,), (_intervals(candidates, averages, names),))


def _reading(candidates: Candidates) -> list[str]:
    """What the table needs in order to stand alone in a paper."""
    sentences = ["The full average counts an absent term as 0, and the conditional one leaves that model out."]
    if link := vocabulary_of(candidates.spec).link:
        sentences.append(f"Estimates are on the {link} scale.")
    return sentences


def _intervals(candidates: Candidates, averages: Estimates, names: list[str]) -> Figure:
    scorer = candidates.scorer
    first = int(scorer.intercept)
    indicators = [regressor.is_indicator for regressor in candidates.design.regressors]
    units = np.where(indicators, 1, scorer.column_sds)
    averages = averages.take(np.arange(first, len(names))).scaled(units)
    scale = {None: str(candidates.design.formula.response), "logit": "log odds", "log": "log count"}
    x = Axis(f"Change in {scale[vocabulary_of(candidates.spec).link]}, per SD or level")
    chosen = clearest(averages, LEVEL)
    averages = averages.take(chosen.places)
    layers = interval_layers(averages.estimate, *averages.interval(LEVEL))
    title = chosen.title("Full averages with 95% intervals", "clearest")
    return Figure("averaged", title, x, Axis("", chosen.names(names[first:])), layers)


def averaging_notices(candidates: Candidates, weighing: Weighing) -> list[Notice]:
    notices = list(overlap_notices(candidates))
    if not candidates.spec.is_gaussian and np.isnan(weighing.full).any():
        message = (
            "A coefficient that is left blank has no finite estimate in some of the models that carry weight, "
            "because they predict some outcomes perfectly (separation)."
        )
        notices.append(Notice("averaged-separation", "warning", message, table="averaged"))
    return [*notices, *interaction_notices(candidates)]
