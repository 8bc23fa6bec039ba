"""What a paper needs to say of a ranking: the note under its table, and its sentences of the methods."""

from regsel_desktop.analyses.options import value_label
from regsel_desktop.analyses.shared.searches import search_record
from regsel_desktop.design.exposure import exposure_of
from regsel_desktop.engine.search import Outcome, Ranking
from regsel_desktop.messages import listed
from regsel_desktop.models.candidates import Candidates
from regsel_desktop.results.formatting import count
from regsel_desktop.results.record import Record

CRITERION_NAMES = {
    "aic": "Akaike's information criterion (AIC)",
    "aicc": "Akaike's information criterion corrected for small samples (AICc)",
    "bic": "the Bayesian information criterion (BIC)",
}
AVERAGING = "Coefficients were averaged by these weights, with standard errors that include the spread between models."


def scored_count(outcome: Outcome) -> int | None:
    """How many admissible models have a score, if that is known."""
    if outcome.admissible is None or outcome.unscored is None:
        return None
    return outcome.admissible - outcome.unscored


def ranking_note(candidates: Candidates, outcome: Outcome) -> str:
    """What the listed terms leave unsaid."""
    formula = candidates.design.formula
    spec = candidates.spec
    sentences = []
    scored = scored_count(outcome)
    if outcome.proved and scored and scored > len(outcome.models):
        sentences.append(f"The best {len(outcome.models):,} of {count(scored)} models.")

    shared = []
    counted = ["the coefficients"]
    if spec.family == "negbin":
        counted.append("θ")
    if spec.is_gaussian:
        counted.append("the residual variance")
    if formula.grouping:
        shared.append(f"a random intercept for {formula.grouping.name}")
        counted.append("the groups' variance")
    if spec.family in ("poisson", "negbin") and (exposure := exposure_of(formula)):
        shared.append(f"{exposure} as its exposure")
    if shared:
        sentences.append(f"Every model has {listed(shared)}.")
    sentences.append(f"k counts {listed(counted)}, and Δ is the gap to the first model.")
    return " ".join(sentences)


def ranking_record(candidates: Candidates, outcome: Outcome, by: Ranking, is_averaged: bool, seed: int) -> Record:
    name = CRITERION_NAMES.get(by, value_label(by))
    best = candidates.formula_of(outcome.models[0].terms)
    if not outcome.proved:
        sentence = f"A search of the subsets by {name} was stopped before its end, so its leaders are not proved best."
        return search_record(candidates, sentence, best=best)
    scored = scored_count(outcome)
    models = "admissible models" if scored is None else f"{count(scored)} admissible models"
    sentence = f"An exact search ranked the {models} by {name}"
    if outcome.weighing is None:
        return search_record(candidates, f"{sentence}.", best=best)
    if error := outcome.weighing.error:
        sentence += (
            f", with weights and averages estimated from a Markov chain sample of {error.draws:,} of them "
            f"(largest sampling error of an importance: {error.importance.max():.3f})."
        )
    else:
        sentence += ", with weights taken over all of them."
    if is_averaged:
        sentence += f" {AVERAGING}"
    return search_record(candidates, sentence, seed if error else None, best=best)
