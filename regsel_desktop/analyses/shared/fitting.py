"""From the options of an analysis to its fitted models, and what the user should know about those."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from regsel_desktop.analyses.options import InferenceOptions, ModelOptions, model_names
from regsel_desktop.analyses.shared.groups import group_notices, ignored_groups_notices
from regsel_desktop.analyses.shared.kinds import kind_notices, likelihood_notices
from regsel_desktop.analyses.shared.remedies import HOW_MUCH_IS_LUCK
from regsel_desktop.analyses.shared.time_notices import autocorrelation_notices, lone_period_notices
from regsel_desktop.arrays import Floats
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.coding import CONSTANT
from regsel_desktop.design.formula import Formula, read_formula
from regsel_desktop.design.frame import pooling, removal
from regsel_desktop.design.labels import coefficient_label, term_label
from regsel_desktop.messages import Notice, Refusal, Remedy, counted, listed
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.fitting import fit_models, size_of
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.progress import Progress
from regsel_desktop.results.formatting import linear_sum

MAX_MODELS = 50
MAX_DEPENDENCIES_SHOWN = 5


@dataclass(frozen=True)
class NamedFit:
    name: str
    fit: Fit


def fit_model(data: Dataset, options: ModelOptions, progress: Progress) -> Fit:
    (fit,) = fit_models(data, [read_formula(options.formula, data)], options.spec, progress)
    return fit


def fit_with_noise(data: Dataset, options: ModelOptions, progress: Progress) -> Fit:
    """For an analysis of the residuals."""
    fit = fit_model(data, options, progress)
    if fit.is_perfect:
        raise Refusal("The model fits perfectly, so it has no residuals to look into.")
    return fit


def fit_named(
    data: Dataset, formulas: Sequence[Formula], names: Sequence[str], spec: ModelSpec, progress: Progress
) -> list[NamedFit]:
    """Models on common rows. Those beyond the given names are numbered."""
    fits = fit_models(data, formulas, spec, progress)
    return [NamedFit(name, fit) for name, fit in zip(model_names(names, len(fits)), fits, strict=False)]


def largest_of(models: Sequence[NamedFit]) -> Fit:
    """The one by which the family of them all was chosen."""
    return max((model.fit for model in models), key=lambda fit: size_of(fit.design))


def fit_notices(fit: Fit, options: ModelOptions) -> tuple[Notice, ...]:
    """On the model's rows, on where it came from, and on the fit itself."""
    searched_rows = options.searched_rows if isinstance(options, InferenceOptions) else None
    kind = kind_notices(fit, options.family)
    dependence = dependence_notices(fit) if isinstance(options, InferenceOptions) else []
    selection = selection_notices(searched_rows, fit.n)
    return (*fit.design.frame.notices, *kind, *selection, *dependence, *own_notices(fit))


def dependence_notices(fit: Fit) -> list[Notice]:
    """Where the fit's tests and intervals do not allow for its groups, or for its residuals' run in time."""
    return [*ignored_groups_notices(fit), *autocorrelation_notices(fit)]


def named_notices(models: Sequence[NamedFit], searched: Sequence[str]) -> list[Notice]:
    """Each model's own notices under its name, and one on those that a search chose."""
    notices = [
        replace(notice, message=f"{model.name}: {notice.message}")
        for model in models
        for notice in own_notices(model.fit)
    ]
    notices += dependence_notices(largest_of(models))
    if searched:
        message = f"Chosen by a search on these data, so with optimistic p-values and fit: {listed(searched)}."
        notices.append(Notice("selected-model", "info", message))
    return notices


def selection_notices(searched_rows: int | None, n: int) -> list[Notice]:
    if searched_rows is None:
        return []
    message = "A search chose this model on these data, so its p-values and fit are optimistic."
    notices = [Notice("selected-model", "info", message, HOW_MUCH_IS_LUCK)]
    if searched_rows != n:
        message = f"The search used {counted(searched_rows, 'row')}; the model is now fitted on {n:,}."
        notices.append(Notice("refitted-rows", "info", message))
    return notices


def seen_holdout_notice(names: Sequence[str] = ()) -> Notice:
    """On the models of these names, or without any on the one model of a result."""
    message = (
        f"The search that chose {listed(names) or 'this model'} came before the present holdout was drawn, and may "
        "have used its rows, so the error on them can be too low. Search or build again for a fair test."
    )
    return Notice("holdout-seen", "warning", message)


def own_notices(fit: Fit) -> list[Notice]:
    """On what the fit cannot estimate, and what it withholds."""
    notices = []
    if fit.is_aliased:
        message = f"Not estimable, because each depends on earlier columns: {dependencies_text(fit)}."
        notices.append(Notice("not-estimable", "warning", message, spare_term_removal(fit)))
    if fit.is_perfect:
        cause = "fits" if fit.df_residual else "has as many coefficients as rows, so it fits"
        message = f"The model {cause} perfectly. With no noise to judge against, tests and criteria are withheld."
        notices.append(Notice("perfect-fit", "warning", message))
    return [*notices, *leverage_notices(fit), *lone_period_notices(fit), *likelihood_notices(fit), *group_notices(fit)]


def leverage_notices(fit: Fit) -> list[Notice]:
    if not len(fit.lone_rows):
        return []
    rows = listed((f"{row + 1:,}" for row in fit.design.frame.rows[fit.lone_rows]), 5)
    subject = f"Row {rows} has" if len(fit.lone_rows) == 1 else f"Rows {rows} have"
    message = (
        f"{subject} a leverage of 1, as the only row of a level has, and so no residual. The {fit.spec.se} errors, "
        "tests and intervals that rest on such a row are withheld. Merge rare levels, or use classical errors."
    )
    return [Notice("robust-leverage", "warning", message, pooling(fit.design.frame))]


def spare_term_removal(fit: Fit) -> Remedy | None:
    """The removal of a variable whose term adds nothing at all, if there is one."""
    adding = set(fit.estimable_terms.tolist())
    for place, term in enumerate(fit.design.formula.terms):
        if place not in adding and len(term.names) == 1:
            return removal(term.names[0])
    return None


def _in_outline(fit: Fit, factors: Floats) -> str:
    """A long combination of columns, by the terms that they belong to."""
    design = fit.design
    used = {regressor for regressor, factor in zip(fit.estimable, factors, strict=True) if factor}
    places = dict.fromkeys(place for place, each in zip(design.term_of, design.regressors, strict=True) if each in used)
    return f"a combination of {listed((term_label(design.formula.terms[place]) for place in places), 4)}"


def dependencies_text(fit: Fit) -> str:
    """Such as `total = x + z`."""
    dependencies = fit.dependencies()
    names = ["" if regressor == CONSTANT else coefficient_label(fit.design, regressor) for regressor in fit.estimable]
    equations = []
    for dependency in dependencies[:MAX_DEPENDENCIES_SHOWN]:
        parts = [(factor, name) for factor, name in zip(dependency.factors, names, strict=True) if factor]
        combination = linear_sum(parts, terse=True) if len(parts) <= 8 else _in_outline(fit, dependency.factors)
        equations.append(f"{coefficient_label(fit.design, dependency.column)} = {combination}")
    if len(dependencies) > MAX_DEPENDENCIES_SHOWN:
        equations.append(f"and {counted(len(dependencies) - MAX_DEPENDENCIES_SHOWN, 'more column')}")
    return "; ".join(equations)
