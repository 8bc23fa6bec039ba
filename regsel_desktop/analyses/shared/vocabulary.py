"""The words and the columns in which each kind of model is reported."""

from dataclasses import dataclass, replace

from regsel_desktop.analyses.shared import fields
from regsel_desktop.engine.criteria import CRITERIA
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.results.tables import Field


@dataclass(frozen=True, kw_only=True)
class Vocabulary:
    """A field's key is the key of its cell in a row."""

    model: str  # as in "a logistic regression"
    method: str  # as in "We regressed y on x by ..."
    link: str | None  # as an equation writes it
    mean: str  # what is predicted
    estimate: Field
    statistic: Field  # t or z
    ratio: Field | None  # the exponential of a coefficient
    test: Field  # F or χ²
    critical: Field
    test_name: str  # of the test of a term, with classical errors
    comparison: str  # the test of nested models and of a search's moves, likewise
    loss: Field  # SSE or deviance
    r2: Field
    partial_r2: Field
    k: Field
    loglik: Field
    status: tuple[Field, ...]  # the figures that are always on screen
    rankings: tuple[str, ...]  # by which a search can rank models
    has_single_interval: bool  # whether one new case has a range


_EXPLAINED = Field("r2", "Deviance explained", "share", "The share of the null deviance that the model removes.")
LEAST_SQUARES = Vocabulary(
    model="linear regression",
    method="least squares",
    link=None,
    mean="mean",
    estimate=fields.ESTIMATE,
    statistic=fields.T,
    ratio=None,
    test=fields.F,
    critical=fields.F_CRITICAL,
    test_name="F test",
    comparison="F test",
    loss=fields.SSE,
    r2=fields.R2,
    partial_r2=fields.PARTIAL_R2,
    k=fields.K,
    loglik=fields.LOGLIK,
    status=(fields.R2, fields.ADJ_R2, fields.AICC),
    rankings=(*CRITERIA, "cp", "adj_r2"),
    has_single_interval=True,
)
LOGISTIC = Vocabulary(
    model="logistic regression",
    method="logistic regression",
    link="logit",
    mean="chance",
    estimate=replace(fields.ESTIMATE, help="The change in the log of the odds for one unit, with the rest held fixed."),
    statistic=fields.Z,
    ratio=Field("ratio", "Odds ratio", "number", "What one unit multiplies the odds of the event by. 1 is no effect."),
    test=fields.CHI2,
    critical=fields.CHI2_CRITICAL,
    test_name="likelihood-ratio test",
    comparison="likelihood-ratio test",
    loss=fields.DEVIANCE,
    r2=_EXPLAINED,
    partial_r2=Field(
        "partial_r2", "Share", "share", "The share removed of the deviance that the smaller model leaves."
    ),
    k=replace(fields.K, help="The number of parameters: the estimable coefficients."),
    loglik=replace(fields.LOGLIK, help="The log-likelihood."),
    status=(fields.AUC, _EXPLAINED, fields.AICC),
    rankings=CRITERIA,
    has_single_interval=False,
)
POISSON = replace(
    LOGISTIC,
    model="Poisson regression",
    method="Poisson regression with a log link",
    link="log",
    mean="expected count",
    estimate=replace(fields.ESTIMATE, help="The change in the log of the rate for one unit, with the rest held fixed."),
    ratio=Field("ratio", "Rate ratio", "number", "What one unit multiplies the expected count by. 1 is no effect."),
    status=(_EXPLAINED, fields.AICC),
    has_single_interval=True,
)
NEGATIVE_BINOMIAL = replace(
    POISSON,
    model="negative binomial regression",
    method="negative binomial regression with a log link",
    k=replace(fields.K, help="The number of parameters: estimable coefficients, plus one for θ."),
    status=(_EXPLAINED, fields.THETA, fields.AICC),
)
_BY_FAMILY = {"gaussian": LEAST_SQUARES, "binomial": LOGISTIC, "poisson": POISSON, "negbin": NEGATIVE_BINOMIAL}


def vocabulary_of(spec: ModelSpec) -> Vocabulary:
    """Of a resolved spec, such as a fit's."""
    words = _BY_FAMILY[spec.family]
    if spec.is_mixed:
        words = _mixed(words)
    if spec.se in ("cluster", "serial") or spec.shares_periods:
        return replace(words, statistic=fields.T, test=fields.F, critical=fields.F_CRITICAL)
    return words


def _mixed(plain: Vocabulary) -> Vocabulary:
    """With a random intercept."""
    words = replace(
        plain,
        model=f"mixed {plain.model}",
        comparison="likelihood-ratio test",
        r2=fields.MARGINAL_R2,
        k=replace(fields.K, help="The number of parameters: the estimable coefficients, the variances, and any θ."),
        loglik=replace(fields.LOGLIK, help="The log-likelihood at its maximum, by Laplace's approximation."),
        status=(fields.MARGINAL_R2, fields.ICC, fields.AICC),
        rankings=CRITERIA,
    )
    if plain.link:
        return words
    return replace(
        words,
        method="restricted maximum likelihood (REML)",
        loss=replace(fields.DEVIANCE, help="−2 log-likelihood, by maximum likelihood."),
        loglik=replace(fields.LOGLIK, help="The log-likelihood at its maximum. It is not REML's."),
    )
