"""Enter a selection, its rivals and some fixed models on the same folds, and measure them all."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
import pydantic

from regsel_desktop.analyses.options import InView
from regsel_desktop.analyses.shared.searches import (
    search_phrase,
)
from regsel_desktop.analyses.validation._folds import Split, SplitOptions
from regsel_desktop.analyses.validation._holdout import Division, holdout_split
from regsel_desktop.analyses.validation._honesty import prediction_sentences
from regsel_desktop.analyses.validation._measure import measure_of
from regsel_desktop.analyses.validation._misses import MissColumns, chance_columns, miss_columns
from regsel_desktop.analyses.validation._notices import SELECTED, refuse_without_result
from regsel_desktop.analyses.validation._repeated import (
    SelectionOptions,
    search_name,
)
from regsel_desktop.analyses.validation._yardsticks import MEAN, Standard, yardsticks_of
from regsel_desktop.arrays import Floats
from regsel_desktop.design.formula import Formula
from regsel_desktop.design.matrix import build_design
from regsel_desktop.engine.criteria import CRITERIA
from regsel_desktop.engine.resampling.reduced_sample import ReducedSample
from regsel_desktop.engine.resampling.sample import Sample, share_explained
from regsel_desktop.engine.resampling.scores import Scores
from regsel_desktop.engine.resampling.selector import By, Method, Selector
from regsel_desktop.engine.resampling.tuning import INNER_FOLDS, Tuned
from regsel_desktop.engine.resampling.validation import Fixed, Procedure, Trial, Validation, validate
from regsel_desktop.messages import Notice, counted
from regsel_desktop.models.candidates import Candidates, chosen_terms
from regsel_desktop.models.own_past import response_lag
from regsel_desktop.models.samples import actuals_of, fixed_model, mean_alone, penalty_of, sample_of
from regsel_desktop.progress import Progress
from regsel_desktop.results.result import View
from regsel_desktop.results.tables import Role

Rival = Literal["stepwise", "subsets", "lasso", "elastic", "ridge"]
ERROR_VIEW = View("error", "Error")
PENALTIES = {"lasso": ("Lasso", 1.0), "elastic": ("Elastic net", 0.5), "ridge": ("Ridge", 0.0)}


class ValidateOptions(SplitOptions, SelectionOptions, frozen=True):
    rivals: Annotated[tuple[Rival, ...], InView(ERROR_VIEW)] = pydantic.Field(
        ("stepwise", "subsets", "lasso"), title="Rivals", description="another procedure to try on the same folds"
    )
    formulas: tuple[str, ...] = pydantic.Field((), description="a fixed model to try on the same folds")
    names: tuple[str, ...] = pydantic.Field((), description="a name for the next fixed model")
    holdout_seen_by: tuple[str, ...] = pydantic.Field(
        (), description="the names of the models whose search came before the holdout was drawn"
    )


@dataclass(frozen=True)
class Entrant:
    """A procedure whose error is measured. A fixed model has a `formula`, and a rival a `phrase` for the methods."""

    label: str
    procedure: Procedure
    formula: Formula | None = None
    phrase: str | None = None
    is_users: bool = False  # a model that the user gave


@dataclass(frozen=True)
class Inputs:
    division: Division
    candidates: Candidates
    models: dict[str, Formula]  # the user's own, by name
    folds: Split  # of the training rows
    notices: list[Notice]

    @property
    def has_holdout(self) -> bool:
        return self.division.data.sealed is not None


@dataclass(frozen=True)
class LeaveOneOut:
    """Of one model, within the training rows."""

    label: str
    role: Role
    r2: float
    press: float
    predicted_r2: float


@dataclass(frozen=True)
class Measured:
    """All that a validation finds, before it is put into tables."""

    split: Split
    entrants: dict[str, Entrant]  # the yardsticks come first
    standard: Standard
    lag: int | None  # the shortest at which any model reads the response
    conventions: list[str]  # sentences on how the held-out rows were predicted and scored
    found: Validation
    misses: MissColumns
    rank: int  # of all candidates
    chosen: list[int]  # by the search, on all training rows
    sizes: Scores  # within the training rows
    leave_one_out: list[LeaveOneOut]  # only least squares has it without a refit, and only independent rows suit it

    @property
    def honest_r2(self) -> Floats:
        return self.found.procedures.share_explained(self.standard.place)

    @property
    def place_of_search(self) -> int:
        return list(self.entrants).index(SELECTED)

    @property
    def has_sizes(self) -> bool:
        return bool(np.isfinite(self.sizes.mean_loss).any())


def rival_searches(candidates: Candidates, options: ValidateOptions) -> dict[str, Method]:
    if "stepwise" in options.rivals and options.method == "subsets":
        return {"stepwise": "both"}
    if "subsets" in options.rivals and options.method != "subsets" and candidates.can_search_all:
        return {"subsets": "subsets"}
    return {}


def measured_on(inputs: Inputs, options: ValidateOptions, progress: Progress) -> Measured:
    candidates = inputs.candidates
    selector = options.selector(candidates)
    chosen = chosen_terms(candidates, selector, progress)
    split = holdout_split(inputs.division, inputs.folds.frame) if inputs.has_holdout else inputs.folds

    sample = sample_of(candidates.design, candidates.scorer, split.frame)
    fixed = _fixed_models(inputs, sample, split, progress)
    response = candidates.design.formula.response
    formulas = [candidates.design.formula, *inputs.models.values()]
    lag = response_lag(split.frame.data, response, [node for formula in formulas for node in formula.variables])
    yardsticks = yardsticks_of(candidates, split, lag, progress)
    entrants = {key: Entrant(each.label, each.procedure) for key, each in yardsticks.items()}
    entrants[MEAN] = replace(entrants[MEAN], formula=mean_alone(candidates).formula)
    entrants |= {
        **fixed,
        SELECTED: Entrant(search_name(options.method, options.by, candidates.spec), selector),
        **_rivals(candidates, sample, options, split),
    }
    procedures = {key: entrant.procedure for key, entrant in entrants.items()}
    actuals = actuals_of(response, split.frame) if sample.events is None else None
    sizing = None if inputs.has_holdout else selector
    found = validate(Trial(sample, split.folds, split.dependence.units, procedures, sizing, actuals), progress)
    refuse_without_result(found)
    standard = Standard.of(yardsticks, found.procedures)
    is_mixed = any(formula.grouping for formula in formulas)
    conventions = [*standard.sentences(measure_of(candidates).r2), *prediction_sentences(split, is_mixed, lag)]
    if found.chances:
        misses = chance_columns(split, found.chances)
    else:
        assert actuals and found.misses
        misses = miss_columns(response, split, actuals, found.misses, is_count=not candidates.spec.is_gaussian)

    sizes = found.sizes
    if inputs.has_holdout:  # from here on, only the training rows count
        sample = sample_of(candidates.design, candidates.scorer)
        fixed = _fixed_models(inputs, sample, inputs.folds, progress)
        units = inputs.folds.dependence.units
        within = validate(Trial(sample, inputs.folds.folds, units, {SELECTED: selector}, selector), progress)
        sizes = within.sizes
        found = replace(found, are_sizes_separated=within.are_sizes_separated)
    leave_one_out = []
    if candidates.spec.is_least_squares and not (split.frame.grouping or split.frame.data.time):
        leave_one_out = [_leave_one_out(entrant.label, "fixed", entrant.procedure) for entrant in fixed.values()]
        where = "the training rows" if inputs.has_holdout else "all rows"
        label = f"Chosen on {where} ({counted(len(chosen), 'term')})"
        leave_one_out.append(_leave_one_out(label, "searched", Fixed(sample, chosen)))
    return Measured(
        split, entrants, standard, lag, conventions, found, misses, sample.rank, chosen, sizes, leave_one_out
    )


def _fixed_models(inputs: Inputs, sample: Sample, split: Split, progress: Progress) -> dict[str, Entrant]:
    """All candidates together, whose `sample` is given, and then the user's models."""
    design = inputs.candidates.design
    entrants = {"full": Entrant("All candidates", Fixed.of_all_terms(sample), design.formula)}
    for place, (name, model) in enumerate(inputs.models.items(), 1):
        own = fixed_model(build_design(model, design.frame), inputs.candidates.spec, split.frame, progress)
        entrants[f"model{place}"] = Entrant(name, own, model, is_users=True)
    return entrants


def _rivals(candidates: Candidates, sample: Sample, options: ValidateOptions, split: Split) -> dict[str, Entrant]:
    rivals = {}
    by: By = options.by if options.by in CRITERIA else "aic"
    for key, method in rival_searches(candidates, options).items():
        selector = Selector.of(candidates.rules, method, by)
        rivals[key] = Entrant(search_name(method, by, candidates.spec), selector, phrase=search_phrase(method, by))
    tuning = f"tuned by {INNER_FOLDS} inner folds"
    if split.frame.data.time:
        tuning += ", forward in time"
    elif split.frame.grouping:
        tuning += " of whole groups"
    if candidates.spec.is_mixed:
        tuning = f"without the random intercept, {tuning}"
    for key, (label, alpha) in PENALTIES.items():
        if key in options.rivals:
            tuned = Tuned(sample.plain, penalty_of(candidates, alpha), split.dependence, options.seed)
            rivals[key] = Entrant(label, tuned, phrase=f"{label.lower()} ({tuning})")
    return rivals


def _leave_one_out(label: str, role: Role, model: Procedure) -> LeaveOneOut:
    assert isinstance(model, Fixed) and isinstance(model.sample, ReducedSample)
    press = model.sample.leave_one_out_loss(model.terms)
    deviance = model.sample.apparent_loss(model.terms)
    r2, predicted_r2 = share_explained(model.sample, np.array([deviance, press])).tolist()
    return LeaveOneOut(label, role, r2, press, predicted_r2)
