"""The held-out error of a selection and its rivals, with the whole selection repeated inside each fold."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pydantic

from regsel_desktop.analyses.base import Analysis, TimeEstimate, Topic
from regsel_desktop.analyses.options import InView, model_names
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.searches import read_candidates, search_phrase, without_splitting
from regsel_desktop.analyses.validation import _error_by_size
from regsel_desktop.analyses.validation._folds import Split, SplitOptions, folds_of, groups_of, split_notices
from regsel_desktop.analyses.validation._holdout import Division, divide, holdout_split
from regsel_desktop.analyses.validation._repeated import (
    ERROR,
    GROUP,
    RMSE,
    SelectionOptions,
    frame_within_limit,
    repeats_estimate,
    scope_of,
    search_name,
)
from regsel_desktop.arrays import Floats
from regsel_desktop.data.dataset import Column, Dataset
from regsel_desktop.data.expressions.parser import parse_expression
from regsel_desktop.design.formula import Formula, read_formulas
from regsel_desktop.design.frame import build_frame
from regsel_desktop.design.matrix import build_design
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.engine.linear.least_squares import solve
from regsel_desktop.engine.resampling.selector import By, Method, Selector
from regsel_desktop.engine.resampling.tuning import INNER_FOLDS, Tuned
from regsel_desktop.engine.resampling.validation import Fixed, Procedure, Trial, Validation, press, validate
from regsel_desktop.messages import Notice, Refusal, counted, listed
from regsel_desktop.models.candidates import Candidates, can_search_all, chosen_terms
from regsel_desktop.models.samples import fixed_model, mean_alone, penalty_of, sample_of, sample_on
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.results.figures import Axis, Figure, Layer, Points, Rule, numbers, segments
from regsel_desktop.results.formatting import number
from regsel_desktop.results.record import Record
from regsel_desktop.results.result import Result, Section, Selection, View
from regsel_desktop.results.tables import Field, Row, Table, rows_of

Rival = Literal["stepwise", "subsets", "lasso", "elastic", "ridge"]
ERROR_VIEW = View("error", "Error")
PENALTIES = {"lasso": ("Lasso", 1.0), "elastic": ("Elastic net", 0.5), "ridge": ("Ridge", 0.0)}
HONEST = Field(
    "r2",
    "Held-out R²",
    "share",
    "1 less the held-out MSE over that of the mean alone. Below zero is worse than the mean.",
)
ERROR_FIELDS = (
    Field("label", "Procedure", "text", "Each is done anew on the training rows of every fold."),
    RMSE,
    ERROR,
    HONEST,
    Field("mean_terms", "Terms", "number", "How many it used, on average over the folds."),
)
PRESS_FIELDS = (
    Field("label", "Model", "text", "A fixed model, whose terms stay the same whichever row is left out."),
    fields.R2,
    Field("press", "PRESS", "number", "The sum of squared errors when each row is predicted from all others."),
    Field("predicted_r2", "Predicted R²", "share", "1 less PRESS over the total sum of squares."),
)


class ValidateOptions(SplitOptions, SelectionOptions, frozen=True):
    rivals: Annotated[tuple[Rival, ...], InView(ERROR_VIEW)] = pydantic.Field(
        ("stepwise", "subsets", "lasso"), title="Rivals", description="another procedure to try on the same folds"
    )
    formulas: tuple[str, ...] = pydantic.Field((), description="a fixed model to try on the same folds")
    names: tuple[str, ...] = pydantic.Field((), description="a name for the next fixed model")


@dataclass(frozen=True)
class Entrant:
    """A procedure whose error is measured. A fixed model has a `formula`, and a rival a `phrase` for the methods."""

    label: str
    procedure: Procedure
    formula: Formula | None = None
    phrase: str | None = None


@dataclass(frozen=True)
class Inputs:
    division: Division
    candidates: Candidates
    models: dict[str, Formula]  # the user's own, by name
    folds: Split  # of the training rows
    notices: list[Notice]


def _read(data: Dataset, options: ValidateOptions, progress: Progress) -> Inputs:
    division = divide(data, options, always=True)
    data = division.data
    scope = scope_of(data, options, options.splitting)
    marking = [data.holdout.column] if data.holdout and data.holdout.column else []
    models, notices = {}, []
    for name, text in zip(model_names(options.names, len(options.formulas)), options.formulas, strict=False):
        try:
            model = without_splitting(read_formulas([str(scope), text], data)[1], marking)
        except Refusal as refusal:
            notices.append(Notice("model-skipped", "warning", f"{name} is not tried. {refusal}"))
            continue
        if model != scope:
            models[name] = model
    folds = folds_of(frame_within_limit(data, options, options.splitting, list(models.values())), options)
    also = [node for model in models.values() for node in model.variables]
    return Inputs(division, read_candidates(data, options, progress, options.splitting, also), models, folds, notices)


def _rival_searches(candidates: Candidates, options: ValidateOptions) -> dict[str, Method]:
    if "stepwise" in options.rivals and options.method == "subsets":
        return {"stepwise": "both"}
    if "subsets" in options.rivals and options.method != "subsets" and can_search_all(candidates):
        return {"subsets": "subsets"}
    return {}


def estimate(data: Dataset, options: ValidateOptions, progress: Progress) -> TimeEstimate:
    inputs = _read(data, options, progress)
    problem = inputs.candidates.problem
    folds = len(inputs.folds.folds.each)
    penalised = len(PENALTIES.keys() & options.rivals)
    if inputs.division.data.sealed is None:
        penalised *= folds
    each = 0.02 + len(problem.y) ** 2 * (4e-6 + problem.n * 4e-10)
    methods = [options.method, *_rival_searches(inputs.candidates, options).values()]
    return repeats_estimate(inputs.candidates, methods, folds, penalised * each)


def run(data: Dataset, options: ValidateOptions, progress: Progress) -> Result:
    inputs = _read(data, options, progress)
    candidates = inputs.candidates
    problem = candidates.problem
    selector = options.selector(candidates)
    chosen = chosen_terms(candidates, selector, progress)
    has_holdout = inputs.division.data.sealed is not None
    split = holdout_split(inputs.division, inputs.folds.frame) if has_holdout else inputs.folds

    sample = sample_on(split.frame, candidates.design, problem)
    fixed = _fixed_models(inputs, Fixed(sample, np.arange(len(problem.term_of))), split, progress)
    entrants = fixed | {"selected": Entrant(search_name(options.method, options.by), selector)}
    entrants |= _rivals(candidates, options, split)
    procedures = {key: entrant.procedure for key, entrant in entrants.items()}
    found = validate(Trial(sample, split.folds, procedures, None if has_holdout else selector), progress)
    notices = fold_notices(found, {key: entrant.label for key, entrant in entrants.items()}, split)
    notices += [*split_notices(split, options, sample.rank), *inputs.notices]
    if "subsets" in options.rivals and options.method != "subsets" and "subsets" not in entrants:
        message = (
            "All subsets is not among the rivals, since it could take long with so many candidates. Choose it as "
            "the search to run it."
        )
        notices.append(Notice("subsets-skipped", "info", message))

    sizes = found.sizes
    if has_holdout:  # from here on, only the training rows count
        sample = sample_of(candidates.design, problem)
        fixed = _fixed_models(inputs, Fixed(sample, np.arange(len(problem.term_of))), inputs.folds, progress)
        sizes = validate(Trial(sample, inputs.folds.folds, {"selected": selector}, selector), progress).sizes
    else:
        notices += _chosen_here(inputs, chosen, found, list(entrants))
    where = "the training rows" if has_holdout else "all rows"
    picked = Entrant(f"Chosen on {where} ({counted(len(chosen), 'term')})", Fixed(sample, problem.columns_of(chosen)))
    errors, figure = _errors(found, entrants, split.how, has_holdout)
    honest = float(honest_r2(found)[list(entrants).index("selected")])
    leave_one_out = _press([*list(fixed.values())[1:], picked], None if has_holdout else honest)
    sections = [Section(ERROR_VIEW, (errors, leave_one_out), (figure,))]
    if np.isfinite(sizes.rmse).any():
        section, offer = _error_by_size.sizes_section(sizes, candidates, selector, inputs.folds.how, progress)
        sections.append(section)
        notices.append(offer)
    ran = {key: entrant for key, entrant in entrants.items() if key not in found.failures}
    record = _record(inputs, options, split, fixed | ran, has_holdout and len(sections) > 1)
    return Result(
        problem.n,
        tuple(sections),
        (*notices, *inputs.division.notices_of(candidates)),
        record=record,
        selection=Selection(),
    )


def _fixed_models(inputs: Inputs, full: Fixed, split: Split, progress: Progress) -> dict[str, Entrant]:
    design = inputs.candidates.design
    mean = mean_alone(inputs.candidates)
    entrants = {
        "mean": Entrant("Mean only", fixed_model(mean, split.frame, progress), mean.formula),
        "full": Entrant("All candidates", full, design.formula),
    }
    for place, (name, model) in enumerate(inputs.models.items(), 1):
        own = fixed_model(build_design(model, design.frame), split.frame, progress)
        entrants[f"model{place}"] = Entrant(name, own, model)
    return entrants


def _rivals(candidates: Candidates, options: ValidateOptions, split: Split) -> dict[str, Entrant]:
    rivals = {}
    by: By = options.by if options.by in ("aic", "aicc", "bic") else "aic"
    for key, method in _rival_searches(candidates, options).items():
        selector = Selector.of(candidates.rules, method, by)
        rivals[key] = Entrant(search_name(method, by), selector, phrase=search_phrase(method, by))
    for key, (label, alpha) in PENALTIES.items():
        if key in options.rivals:
            tuned = Tuned(penalty_of(candidates, alpha), groups_of(split.frame, options), options.seed)
            rivals[key] = Entrant(label, tuned, phrase=f"{label.lower()} (tuned by {INNER_FOLDS} inner folds)")
    return rivals


def _record(
    inputs: Inputs, options: ValidateOptions, split: Split, entrants: Mapping[str, Entrant], sizes_apart: bool
) -> Record:
    """With a holdout, the sizes were compared apart from it."""
    sentence = f"Prediction error was estimated by {split.how}, with {options.phrase} redone on the training rows alone"
    if rivals := [entrant.phrase for entrant in entrants.values() if entrant.phrase]:
        sentence += f", beside {listed(rivals)} on the same split"
    sentence += "."
    is_random = split.is_random or any(key in PENALTIES for key in entrants)
    if sizes_apart:
        sentence += f" Sizes of model were compared within the training rows, by {inputs.folds.how}."
        is_random = is_random or inputs.folds.is_random
    if inputs.division.was_opened:
        sentence += " The held-out rows were later used in the final fit."
    models = {key: str(entrant.formula) for key, entrant in entrants.items() if entrant.formula}
    return inputs.candidates.record(sentence, options.seed if is_random else None, **models)


def _chosen_here(inputs: Inputs, chosen: list[int], found: Validation, keys: list[str]) -> list[Notice]:
    """A fixed model that is the search's own choice has already seen the rows on which it is tested."""
    terms = {inputs.candidates.design.formula.terms[term] for term in chosen}
    names = [name for name, model in inputs.models.items() if set(model.terms) == terms]
    if not names:
        return []
    message = (
        f"{listed(names)} is what the search chooses on these very rows. If that is where it came from, its honest "
        f"RMSE is that of the search, {number(float(found.procedures.rmse[keys.index('selected')]))}."
    )
    return [Notice("chosen-on-these-rows", "warning", message, table="error")]


def fold_notices(found: Validation, labels: Mapping[str, str], split: Split) -> list[Notice]:
    if "selected" in found.failures:
        raise Refusal(f"The folds are too small for this search. {found.failures['selected']}")
    if not found.procedures.rows:
        raise Refusal(
            f"No held-out row can be scored: each has a level of {listed(found.unseen)} that its training rows lack."
        )
    notices = [
        Notice("procedure-failed", "warning", f"{labels[key]} has no result. {why}")
        for key, why in found.failures.items()
    ]
    if found.unseen:
        rows = split.frame.rows[np.unique(np.concatenate(list(found.unseen.values())))] + 1
        message = (
            f"{counted(len(rows), 'held-out row')} could not be scored, having a level of {listed(found.unseen, 4)} "
            "that training lacked"
        )
        notices.append(
            Notice(
                "unseen-level",
                "warning",
                f"{message} (row {listed(map(str, rows), 4)}). Merge rare levels to use them.",
            )
        )
    if found.folds_losing_rank:
        folds = len(split.folds.each)
        where = f"{found.folds_losing_rank:,} of {folds:,} folds" if folds > 1 else "the training rows"
        message = f"In {where} some column was not estimable, and the fit went on without it."
        notices.append(Notice("folds-lose-rank", "info", message))
    return notices


def honest_r2(found: Validation) -> Floats:
    """Against the first procedure, which is the mean alone."""
    return 1 - ratio(found.procedures.rmse, found.procedures.rmse[0]) ** 2


def _errors(found: Validation, entrants: Mapping[str, Entrant], how: str, has_holdout: bool) -> tuple[Table, Figure]:
    scores = found.procedures
    labels = [entrant.label for entrant in entrants.values()]
    places = np.arange(len(labels))
    # No winner is picked on a holdout. Nor can the user's own model win, since it may have been chosen on these rows.
    may_win = np.array([not key.startswith("model") for key in entrants]) & np.isfinite(scores.rmse)
    best = None if has_holdout else int(np.argmin(np.where(may_win, scores.rmse, np.inf)))
    rows = rows_of(
        procedure=entrants,
        label=labels,
        rmse=scores.rmse,
        rmse_se=scores.standard_error,
        r2=honest_r2(found),
        mean_terms=found.terms,
        strong=[place == best for place in range(len(labels))],
    )
    note = f"By {how}."
    layers: list[Layer] = []
    if best is None:
        note += " Each procedure was trained on the other rows."
    else:
        layers.append(Rule("x", float(scores.rmse[best]), colour="muted"))
        if "model1" in entrants:
            note += " Your own models are never marked as best, since their terms were not chosen anew in each fold."
    layers.append(segments(scores.rmse - scores.standard_error, places, scores.rmse + scores.standard_error, places))
    layers.append(Points(numbers(scores.rmse), numbers(places), large=True))
    figure = Figure("error", "Held-out error ± 1 SE", Axis("RMSE"), Axis("", labels), tuple(layers))
    return Table("error", "Held-out error", ERROR_FIELDS, rows, note), figure


def _press(models: list[Entrant], honest: float | None) -> Table:
    """The last model is the search's, whose `honest` R² is given unless it comes from a holdout."""
    rows = []
    for entrant in models:
        model = entrant.procedure
        assert isinstance(model, Fixed)
        value = press(model.sample, model.columns)
        total = model.sample.total_ss
        row: Row = {
            "label": entrant.label,
            "r2": 1 - solve(model.sample.whole, model.columns).sse / total,
            "press": value,
            "predicted_r2": 1 - value / total,
        }
        if np.isnan(value):
            row["blank"] = "a row has leverage 1"
        rows.append(row)
    note = "Within the training rows. The search chose the last model on them, so its PRESS is too low."
    if honest is not None:
        note = f"The search chose the last model on these rows. Allowing for that, its predicted R² is {honest:z.2f}."
    return Table("press", "Leave-one-out of fixed models", PRESS_FIELDS, rows, note)


def check_in_r(checks: Checks, options: ValidateOptions, result: Result) -> None:
    models = checks.use_record(result.record, options.weights)
    del models["candidates"]
    split = _use_split(checks, options, result)
    for repeat, labels in enumerate(split.folds.labels):
        folds = np.full(checks.data.row_count, np.nan)
        folds[split.frame.rows] = labels + 1
        checks.speller.cells.need(f".fold{repeat + 1}", Column(folds), split.frame.rows)

    has_holdout = bool((split.folds.labels < 0).any())
    if has_holdout:
        checks.say("with_holdout <- d", "d <- droplevels(d[d$.fold1 == 0, ])")
    checks.list_models(models.values())
    checks.check("PRESS", "list(press = sapply(models[-1], press))", result.tables["press"].rows[:-1], "press")
    checks.unchecked.append("the procedures that select or penalise inside each fold, and all standard errors")
    if any(notice.code in ("unseen-level", "folds-lose-rank") for notice in result.notices):
        checks.unchecked.append("the held-out errors, since some folds lack a level or a column")
        return

    rows = [row for row in result.tables["error"].rows if row["procedure"] in models]
    # A model that has no result was left with no residual degrees of freedom, and a notice says so.
    failed = [notice.message for notice in result.notices if notice.code == "procedure-failed"]
    rows = [row for row in rows if not any(text.startswith(f"{row['label']} has no result") for text in failed)]
    if len(rows) < len(models):
        checks.unchecked.append("the held-out errors of models that are too large for the training rows")
    if has_holdout:
        checks.say("d <- with_holdout")
    if has_holdout or len(rows) < len(models):
        checks.list_models(models[str(row["procedure"])] for row in rows)
    held_out = f'list(rmse = sapply(models, held_out, d[paste0(".fold", 1:{len(split.folds.labels)})]))'
    checks.check("held-out error", held_out, rows, "rmse")


def _use_split(checks: Checks, options: ValidateOptions, result: Result) -> Split:
    """The analysis's own split. With a holdout, the section takes the test rows as well as the training rows."""
    division = divide(checks.data, options, always=True)
    if division.data.sealed is None:
        return folds_of(checks.frame, options)
    variables = [parse_expression(text) for text in result.record.variables]
    training = build_frame(division.data, [], options.weights, variables)
    if training.memory and division.data is not checks.data:
        raise Refusal("Its terms learn constants from the training rows, and the script's data have those of all rows.")
    split = holdout_split(division, training)
    checks.frame = split.frame
    checks.speller.use(split.frame)
    return split


ANALYSIS = Analysis(
    name="validate",
    options=ValidateOptions,
    run=run,
    views=(ERROR_VIEW, _error_by_size.VIEW),
    topics=(
        Topic("validation", "Validation", ("error", "press"), view=ERROR_VIEW),
        Topic("validated-sizes", "Held-out error by size", ("sizes",), view=_error_by_size.VIEW),
    ),
    check_in_r=check_in_r,
    arguments=("candidates",),
    estimate=estimate,
    compiled=True,
    uses_cluster=True,
    group=GROUP,
)
