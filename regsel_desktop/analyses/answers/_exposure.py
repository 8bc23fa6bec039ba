"""Whether a count is in proportion to one of the columns, as claims are to the number of policies."""

from dataclasses import replace

from regsel_desktop.analyses.answers._built import Built
from regsel_desktop.analyses.answers._kind import built_fit, built_on
from regsel_desktop.analyses.answers._origin import BuildOrigin
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.nodes import Call, Name
from regsel_desktop.design.formula import Term
from regsel_desktop.messages import Refusal
from regsel_desktop.models.fitting import fit_models
from regsel_desktop.progress import Progress

POWERS = (0.8, 1.25)  # those of a column that pass for proportion
MAX_P = 1e-6
MIN_SPAN = 5  # the largest value over the smallest. Over less, any line looks like proportion.


def with_found_exposure(data: Dataset, origin: BuildOrigin, progress: Progress) -> BuildOrigin:
    """With an exposure, if none was given and a model of the rate is as good as that of the count."""
    if origin.exposure or "exposure" in origin.without or origin.family not in ("count", "poisson", "negbin"):
        return origin
    built = built_on(data, origin, progress)
    for name in (each.name for each in built.used if _could_be_exposure(data, each.name)):
        as_rate = origin.model_copy(update={"exposure": name})
        try:
            if not _is_proportional(data, built, name, progress):
                continue
            count = built_fit(data, origin, progress)
            rate = built_fit(data, as_rate, progress)
        except Refusal:
            continue
        if rate.n == count.n and rate.criterion("bic") <= count.criterion("bic"):
            return as_rate
    return origin


def _could_be_exposure(data: Dataset, name: str) -> bool:
    column = data.columns[name]
    values = column.values[data.available]
    return column.kind == "number" and bool((values > 0).all() and values.max() >= MIN_SPAN * values.min())


def _is_proportional(data: Dataset, built: Built, name: str, progress: Progress) -> bool:
    """Whether its log, in place of its terms, has a slope near 1."""
    others = built.formula([term for term in built.terms if all(form.name != name for form in term)])
    logged = Term((Call("log", ((None, Name(name)),)),))
    formula = replace(others, terms=(logged, *others.terms))
    (fit,) = fit_models(data, [formula], built.origin.spec, progress)
    is_its = fit.design.term_of == 0
    power = fit.padded(fit.estimates)[1]  # after the intercept
    return bool(POWERS[0] <= power <= POWERS[1] and fit.term_test(is_its).p < MAX_P)
