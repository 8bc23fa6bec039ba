"""The few figures about the current model that are always on screen."""

from dataclasses import dataclass

from regsel_desktop.analyses.options import ModelOptions
from regsel_desktop.analyses.shared.coefficients import statistics
from regsel_desktop.analyses.shared.fitting import fit_model
from regsel_desktop.analyses.shared.labelling import labelling_refusals
from regsel_desktop.arrays import Flags
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.formula import Formula, read_formula
from regsel_desktop.design.frame import build_frame
from regsel_desktop.design.labels import coefficient_label
from regsel_desktop.design.matrix import build_design
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.progress import Progress
from regsel_desktop.results.tables import Row


@dataclass(frozen=True, eq=False)
class Status:
    used: Flags
    spec: ModelSpec  # resolved
    statistics: Row
    coefficients: dict[str, str]  # the label of each, by its name


def model_status(data: Dataset, formula: str, spec: ModelSpec, progress: Progress) -> Status:
    with labelling_refusals(data):
        fit = fit_model(data, ModelOptions(formula=formula, weights=spec.weights, family=spec.family), progress)
    labels = {regressor.name: coefficient_label(fit.design, regressor) for regressor in fit.estimable}
    return Status(fit.design.frame.used, fit.spec, statistics(fit), labels)


def check_formula(data: Dataset, text: str, current: str | None) -> str:
    """Refuse what cannot be fitted. `. ~ . + x` builds on the current model, and comes back written out."""
    formula = typed_formula(data, text, current)
    with labelling_refusals(data):  # only a mistake in the typing itself is told in R's spelling
        build_design(formula, build_frame(data, [formula], None))
    return str(formula) if current and _builds_on(text) else text


def typed_formula(data: Dataset, text: str, current: str | None) -> Formula:
    """What a text means beside the current model, whether or not that can be fitted."""
    return read_formula(text, data, read_formula(current, data) if current and _builds_on(text) else None)


def _builds_on(text: str) -> bool:
    return text.lstrip(". ").startswith("~")
