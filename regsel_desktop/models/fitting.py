"""From data, formulas and a specification to fits. The kind of model is chosen here, and nowhere else."""

from collections.abc import Sequence

from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.nodes import Node
from regsel_desktop.design.formula import Formula
from regsel_desktop.design.frame import Frame, build_frame
from regsel_desktop.design.matrix import Design, build_design, reduce
from regsel_desktop.engine.linear.least_squares import solve
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.linear import LinearFit
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.progress import Progress


def fit_models(
    data: Dataset, formulas: Sequence[Formula], spec: ModelSpec, progress: Progress, also: Sequence[Node] = ()
) -> list[Fit]:
    """On the rows that all of them can use, and that have a value of everything in `also`."""
    frame = build_frame(data, formulas, spec.weights, also)
    designs = [build_design(formula, frame) for formula in formulas]
    reduce(frame, [column for design in designs for column in design.columns], progress)  # one pass serves them all
    return [fit_design(design, spec, progress) for design in designs]


def fit_on(frame: Frame, formula: Formula, spec: ModelSpec, progress: Progress) -> Fit:
    """On the rows of a frame that holds the formula's variables."""
    return fit_design(build_design(formula, frame), spec, progress)


def fit_design(design: Design, spec: ModelSpec, progress: Progress) -> Fit:
    return LinearFit(design, spec, solve(design.problem(progress)), progress)
