"""From data, formulas and a specification to fits. The kind of model is chosen here, and nowhere else."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.nodes import Node
from regsel_desktop.data.series import without_time
from regsel_desktop.design.formula import Formula
from regsel_desktop.design.frame import Frame, build_frame
from regsel_desktop.design.matrix import Design, build_design, reduce
from regsel_desktop.engine.linear.least_squares import solve
from regsel_desktop.messages import Refusal, counted
from regsel_desktop.models import newey_west
from regsel_desktop.models.autocorrelation import may_be_autocorrelated
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.generalized import GeneralizedFit, maximum_of
from regsel_desktop.models.inference import BoundaryTest, Test
from regsel_desktop.models.linear import LinearFit
from regsel_desktop.models.mixed.generalized import fit_generalized_mixed, mixed_maximum_of
from regsel_desktop.models.mixed.linear import fit_linear_mixed
from regsel_desktop.models.responses import AS_NUMBER, family_for, refuse_categories
from regsel_desktop.models.separated import CLASSICAL_ERRORS, FirthFit, fit_unsettled
from regsel_desktop.models.spec import Errors, ModelSpec
from regsel_desktop.progress import Progress

OVERDISPERSION_ALPHA = 0.05
MIN_SERIAL_PERIODS = 6
MAX_SERIAL_WORK = 2e9  # groups times periods times the fewer of the two


def fit_models(
    data: Dataset, formulas: Sequence[Formula], spec: ModelSpec, progress: Progress, also: Sequence[Node] = ()
) -> list[Fit]:
    """On the rows that all of them can use, and that have a value of everything in `also`. All are of one family."""
    frame = build_frame(data, formulas, spec.weights, also)
    designs = [build_design(formula, frame) for formula in formulas]
    if len({family_for(data, formula.response, spec.family) for formula in formulas}) > 1:
        raise Refusal("Models of a yes/no response and of a number cannot stand side by side.", remedy=AS_NUMBER)
    spec = resolved(max(designs, key=size_of), spec, progress)
    if spec.is_least_squares:  # one pass serves them all
        reduce(frame, [column for design in designs for column in design.columns], progress)
    return [fit_design(design, spec, progress) for design in designs]


def size_of(design: Design) -> tuple[bool, int]:
    """The largest of several designs settles the family of them all."""
    return design.formula.grouping is not None, len(design.regressors)


def fit_on(frame: Frame, formula: Formula, spec: ModelSpec, progress: Progress) -> Fit:
    """On the rows of a frame that holds the formula's variables."""
    return fit_design(build_design(formula, frame), spec, progress)


def fit_design(design: Design, spec: ModelSpec, progress: Progress) -> Fit:
    spec = resolved(design, spec, progress)
    if spec.se == "serial" and (refusal := serial_obstacle(design.frame)):
        raise refusal
    if spec.is_mixed:
        return _fit_mixed(design, spec, progress)
    if spec.se == "HAC" and (refusal := newey_west.obstacle(design.frame)):
        raise refusal
    if spec.se == "cluster":
        _check_clusters(design.frame)
    if spec.is_least_squares:
        return LinearFit(design, spec, solve(design.problem(progress)), progress)
    maximum = maximum_of(design, spec, progress)
    if maximum.is_finite:
        return GeneralizedFit(design, spec, maximum.solution, progress, maximum)
    return fit_unsettled(design, spec, maximum, progress)


def _fit_mixed(design: Design, spec: ModelSpec, progress: Progress) -> Fit:
    if spec.se not in ("classical", "serial"):
        message = (
            f"A model with a random intercept takes its standard errors from the variances that it estimates, so it "
            f"cannot have {spec.se} errors too. Use classical ones, or remove {design.formula.grouping}."
        )
        raise Refusal(message, remedy=CLASSICAL_ERRORS)
    if spec.is_gaussian:
        return fit_linear_mixed(design, spec, progress)
    return fit_generalized_mixed(design, spec, progress)


def _check_clusters(frame: Frame) -> None:
    if frame.groups is None:
        message = "Clustered errors need to know which rows belong together. Set Groups (--group-column) first."
        raise Refusal(message, remedy=CLASSICAL_ERRORS)
    if frame.groups.count < 2:
        message = f"All rows used have the same {frame.groups.grouping.name}, and clustered errors need several groups."
        raise Refusal(message, remedy=CLASSICAL_ERRORS)


def serial_obstacle(frame: Frame) -> Refusal | None:
    """Why these rows cannot have serial errors."""
    if frame.data.time is None:
        return without_time(frame.data, "A serial standard error")
    periods = int(newey_west.periods_of(frame).max()) + 1
    if periods < MIN_SERIAL_PERIODS:
        message = f"These rows span {counted(periods, 'period')}, and serial errors need at least {MIN_SERIAL_PERIODS}."
        return Refusal(message, remedy=CLASSICAL_ERRORS)
    groups = frame.groups.count if frame.groups else 1
    if groups * periods * min(groups, periods) > MAX_SERIAL_WORK:
        message = f"{groups:,} groups over {periods:,} periods are too many for serial errors. Use clustered ones."
        return Refusal(message, remedy=CLASSICAL_ERRORS)
    return None


def resolved(design: Design, spec: ModelSpec, progress: Progress) -> ModelSpec:
    """With gaussian, binomial, poisson or negbin as its family, and errors that are not `auto`.

    Of several models, give the largest.
    """
    family = family_for(design.frame.data, design.formula.response, spec.family)
    if family != "binomial":
        refuse_categories(design)
    if family == "count":
        family = "negbin" if overdispersion(design, spec, progress).p < OVERDISPERSION_ALPHA else "poisson"
    spec = replace(spec, family=family, is_mixed=design.formula.grouping is not None)
    if spec.se == "auto":
        spec = replace(spec, se=_automatic_errors(design, spec, progress))
    return replace(spec, shares_periods=spec.follows_time and newey_west.shares_periods(design.frame))


def _automatic_errors(design: Design, spec: ModelSpec, progress: Progress) -> Errors:
    """Serial where the residuals may be autocorrelated and the model can have them."""
    if serial_obstacle(design.frame):
        return "classical"
    fit = fit_design(design, spec.with_classical_errors(), progress)
    return "serial" if not isinstance(fit, FirthFit) and may_be_autocorrelated(fit) else "classical"


def overdispersion(design: Design, spec: ModelSpec, progress: Progress) -> Test:
    """The likelihood ratio of the negative binomial against Poisson, both with any random intercept."""
    groups = design.groups
    if groups and groups.count == design.frame.n:  # a level for every row already allows for any spread
        return BoundaryTest(1, 0.0, np.inf)
    maximized = mixed_maximum_of if groups else maximum_of
    poisson = maximized(design, replace(spec, family="poisson"), progress)
    negbin = maximized(design, replace(spec, family="negbin"), progress)
    gain = negbin.log_likelihood - poisson.log_likelihood if np.isfinite(negbin.family.theta) else 0.0
    return BoundaryTest(1, max(2 * gain, 0.0), np.inf)
