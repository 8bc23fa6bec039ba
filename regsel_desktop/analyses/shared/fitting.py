"""From the options of an analysis to its fitted models."""

from dataclasses import replace

from regsel_desktop.analyses.options import InferenceOptions, ModelOptions
from regsel_desktop.analyses.shared.remedies import HOW_MUCH_IS_LUCK
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.formula import read_formula
from regsel_desktop.design.frame import build_frame
from regsel_desktop.design.matrix import build_design
from regsel_desktop.messages import Notice, Refusal, counted
from regsel_desktop.models.fit import Fit, fit_design
from regsel_desktop.progress import Progress


def fit_model(data: Dataset, options: ModelOptions, progress: Progress) -> Fit:
    formula = read_formula(options.formula, data)
    frame = build_frame(data, [formula], options.weights)
    if not isinstance(options, InferenceOptions):
        return fit_design(build_design(formula, frame), progress)
    frame = replace(frame, notices=(*frame.notices, *selection_notices(options.searched_rows, frame.n)))
    return fit_design(build_design(formula, frame), progress, options.se)


def fit_with_noise(data: Dataset, options: ModelOptions, progress: Progress) -> Fit:
    fit = fit_model(data, options, progress)
    if fit.solution.is_perfect:
        raise Refusal("The model fits perfectly, so it has no residuals to look into.")
    return fit


def selection_notices(searched_rows: int | None, n: int) -> list[Notice]:
    if searched_rows is None:
        return []
    message = "A search chose this model on these data, so its p-values and R² are optimistic."
    notices = [Notice("selected-model", "info", message, HOW_MUCH_IS_LUCK)]
    if searched_rows != n:
        message = f"The search used {counted(searched_rows, 'row')}; the model is now fitted on {n:,}."
        notices.append(Notice("refitted-rows", "info", message))
    return notices
