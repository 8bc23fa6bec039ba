"""What the searches show and say differently for yes/no, count and mixed models."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from regsel_desktop.actions import SetGroupsTo
from regsel_desktop.analyses.shared.groups import ignores_groups
from regsel_desktop.analyses.shared.kinds import AS_NEGATIVE_BINOMIAL, count_offer, is_overdispersed, kind_notices
from regsel_desktop.analyses.shared.searches import MAX_TERMS_IN_NOTICE
from regsel_desktop.analyses.shared.vocabulary import vocabulary_of
from regsel_desktop.design.labels import coefficient_label
from regsel_desktop.design.response import is_trials
from regsel_desktop.engine.search import Found
from regsel_desktop.messages import Notice, Refusal, Remedy, listed
from regsel_desktop.models.autocorrelation import breusch_godfrey, is_autocorrelated
from regsel_desktop.models.candidates import Candidates
from regsel_desktop.models.generalized import GeneralizedFit
from regsel_desktop.models.spec import FamilyChoice
from regsel_desktop.results.tables import Field


def introduced(candidates: Candidates, asked: FamilyChoice) -> Candidates:
    """With notices of which event or distribution is modelled, and of whether that suits the response."""
    notices = _spread_notices(candidates) if asked != "count" else []
    if candidates.spec.family == "binomial":
        notices += kind_notices(candidates.fit_of([]), asked)
    elif asked == "count":
        notices += kind_notices(candidates.full, asked)
    elif candidates.spec.is_gaussian:
        notices += count_offer(candidates.design, asked)
    return replace(candidates, notices=(*candidates.notices, *notices))


def _spread_notices(candidates: Candidates) -> list[Notice]:
    """A likelihood that leaves out some of the noise takes that noise for evidence."""
    is_poisson = candidates.spec.family == "poisson"
    if not is_poisson and not is_trials(candidates.design.formula.response):
        return []
    try:
        full = candidates.full
    except Refusal:  # a search can score some models that have no fit
        return []
    if not isinstance(full, GeneralizedFit) or not is_overdispersed(full):
        return []
    message = (
        f"The rows vary {full.pearson_dispersion:.1f} times as much as the model of all candidates allows for, so the "
        "search is too ready to choose terms."
    )
    return [Notice("overdispersed", "warning", message, AS_NEGATIVE_BINOMIAL if is_poisson else None)]


def misfit_field(candidates: Candidates) -> Field:
    """What compares the fit of models."""
    words = vocabulary_of(candidates.spec)
    return words.loss if candidates.has_common_deviance else words.loglik


def separation_notices(candidates: Candidates, terms: Iterable[int], where: str) -> list[Notice]:
    """If the likelihood of this model has no maximum. `where` names the model."""
    if candidates.spec.is_gaussian:
        return []
    unbounded = candidates.scorer.fit(terms).unbounded
    if not unbounded:
        return []
    design = candidates.design
    slopes = (coefficient_label(design, design.regressors[place - 1]) for place in unbounded if place)
    message = (
        f"In {where}, some outcomes are predicted perfectly, as when a level has no events (separation), so there is "
        f"no finite estimate for {listed(slopes, MAX_TERMS_IN_NOTICE) or 'the intercept'}. The search goes by the "
        "value that the likelihood tends to. "
    )
    if candidates.spec.is_mixed:
        message += "Pool rare levels before you fit such a model."
    else:
        message += "Fit gives Firth's estimates for such a model."
    return [Notice("separated-models", "warning", message)]


def listed_separation_notices(candidates: Candidates, models: Sequence[Found]) -> list[Notice]:
    """It names the estimates of the first of the models that is separated."""
    separated = [model for model in models if model.is_separated]
    if not separated:
        return []
    return separation_notices(candidates, separated[0].terms, f"{len(separated):,} of the models listed")


def dependence_notices(candidates: Candidates, terms: Sequence[int]) -> list[Notice]:
    """Where Groups, or the residuals of these terms in time, show that the rows are not independent."""
    design = candidates.design
    data = design.frame.data
    notices = []
    if ignores_groups(design, (design.formula.terms[term] for term in candidates.rules.forced)):
        message = (
            f"The rows are grouped by {data.groups}, but this search treats them as independent, so it is too ready to "
            "choose terms. Clustered errors do not change that, and a random intercept does."
        )
        remedy = Remedy("Add the random intercept", SetGroupsTo(data.groups))
        notices.append(Notice("groups-ignored", "warning", message, remedy))
    if data.time and _drifts(candidates, terms):
        message = (
            "The residuals run in time, and a search takes no account of that, so it is too ready to choose terms that "
            "merely drift. Add a lag of the response, or model its changes, and judge the model by Validate."
        )
        notices.append(Notice("search-autocorrelated", "warning", message))
    return notices


def _drifts(candidates: Candidates, terms: Sequence[int]) -> bool:
    """Residuals that alternate in sign do not make a search too ready."""
    try:
        fit = candidates.fit_of(terms)
        return is_autocorrelated(fit) and breusch_godfrey(fit).correlation > 0
    except Refusal:  # a search can score some models that have no fit, such as a separated mixed one
        return False
