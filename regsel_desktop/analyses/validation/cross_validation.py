"""The held-out error of a selection and its rivals, with the whole selection repeated inside each fold."""

from dataclasses import replace

import numpy as np

from regsel_desktop.analyses.base import Analysis, TimeEstimate, Topic
from regsel_desktop.analyses.options import model_names
from regsel_desktop.analyses.shared.fitting import seen_holdout_notice
from regsel_desktop.analyses.shared.searches import (
    holdout_columns,
    read_candidates,
    scope_of,
    search_record,
    without_splitting,
)
from regsel_desktop.analyses.validation import _error_by_size
from regsel_desktop.analyses.validation._contest import (
    ERROR_VIEW,
    PENALTIES,
    Inputs,
    Measured,
    ValidateOptions,
    measured_on,
    rival_searches,
)
from regsel_desktop.analyses.validation._error_tables import error_figure, error_table, press_table, winner
from regsel_desktop.analyses.validation._folds import folds_of, training_notices
from regsel_desktop.analyses.validation._holdout import divide
from regsel_desktop.analyses.validation._honesty import flattery_notices, horizon_notices
from regsel_desktop.analyses.validation._measure import measure_of
from regsel_desktop.analyses.validation._notices import fold_notices
from regsel_desktop.analyses.validation._penalised_fit import plain_penalty_notices
from regsel_desktop.analyses.validation._r_check import check_in_r
from regsel_desktop.analyses.validation._repeated import (
    GROUP,
    frame_within_limit,
    repeats_estimate,
)
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.lags import with_lags
from regsel_desktop.design.formula import Formula, read_formulas
from regsel_desktop.messages import Notice, Refusal, listed
from regsel_desktop.progress import Progress
from regsel_desktop.results.formatting import number
from regsel_desktop.results.record import Record, Validated
from regsel_desktop.results.result import Result, Section, Selection

MEASURES_USED = {
    "binomial": "The pooled held-out chances were scored by log loss, Brier score and area under the ROC curve.",
    "poisson": "The pooled held-out predictions were scored by mean deviance and mean absolute error.",
    "negbin": (
        "The pooled held-out predictions were scored by mean negative log-likelihood, with θ from the training rows, "
        "and by mean absolute error."
    ),
}


def _read(data: Dataset, options: ValidateOptions, progress: Progress) -> Inputs:
    division = divide(data, options, always=True)
    data = division.data
    scope = scope_of(data, options, options.splitting(data))
    models = {}
    notices = []
    for name, text in zip(model_names(options.names, len(options.formulas)), options.formulas, strict=False):
        try:
            _, model = read_formulas([str(scope), text], data)
            with_lags(data, model.variables)  # a model may have been kept while Time was set
            _refuse_levels_of_groups(data, model, options)
        except Refusal as refusal:
            notices.append(Notice("model-skipped", "warning", f"{name} is not tried. {refusal}"))
            continue
        model = without_splitting(model, holdout_columns(data))
        if model != scope:
            models[name] = model
    folds = folds_of(frame_within_limit(data, options, options.splitting(data), list(models.values())), options)
    also = [node for model in models.values() for node in model.variables]
    also += [node for model in models.values() if model.grouping for node in model.grouping.variables]
    return Inputs(
        division, read_candidates(data, options, progress, options.splitting(data), also), models, folds, notices
    )


def _refuse_levels_of_groups(data: Dataset, model: Formula, options: ValidateOptions) -> None:
    """A model may have been kept before its category became Groups. No test row would then have a known level."""
    if data.groups is None or not any(data.groups in term.names for term in model.terms):
        return
    groups = data.columns[data.groups]
    if data.sealed is None:
        has_known_groups = bool(data.time or options.fold_column)
    else:
        has_known_groups = bool(np.isin(groups.values[data.sealed], groups.values[data.available]).any())
    if groups.is_factor and not has_known_groups:
        raise Refusal(f"It has {data.groups} as a term, and so cannot predict a {data.groups} that is held out whole.")


def estimate(data: Dataset, options: ValidateOptions, progress: Progress) -> TimeEstimate:
    inputs = _read(data, options, progress)
    folds = len(inputs.folds.folds.each)
    tunings = len(PENALTIES.keys() & options.rivals)
    if not inputs.has_holdout:
        tunings *= folds
    methods = [options.method, *rival_searches(inputs.candidates, options).values()]
    return repeats_estimate(inputs.candidates, methods, folds, tunings * inputs.candidates.scorer.costs.tuned_penalty)


def run(data: Dataset, options: ValidateOptions, progress: Progress) -> Result:
    inputs = _read(data, options, progress)
    candidates = inputs.candidates
    measured = measured_on(inputs, options, progress)
    best = None if inputs.has_holdout else winner(measured)  # no winner is picked on a holdout
    tables = [error_table(candidates, measured, best)]
    if measured.leave_one_out:
        tables.append(press_table(measured, inputs.has_holdout))
    sections = [Section(ERROR_VIEW, tuple(tables), (error_figure(candidates, measured, best),))]
    notices = _notices(inputs, options, measured)
    if measured.has_sizes:
        selector = options.selector(candidates)
        section, offer = _error_by_size.sizes_section(measured.sizes, candidates, selector, inputs.folds.how, progress)
        sections.append(section)
        notices.append(offer)
    notices += inputs.division.notices_of(candidates)
    record = _record(inputs, options, measured)
    return Result(candidates.scorer.n, tuple(sections), tuple(notices), record=record, selection=Selection())


def _notices(inputs: Inputs, options: ValidateOptions, measured: Measured) -> list[Notice]:
    labels = {key: entrant.label for key, entrant in measured.entrants.items()}
    flattery = flattery_notices(measured.split, inputs.candidates, measured.chosen)
    notices = [*flattery, *fold_notices(measured.found, labels, measured.split, len(measured.standard.yardsticks))]
    notices += horizon_notices(measured.split, measured.lag)
    if PENALTIES.keys() & options.rivals:
        notices += plain_penalty_notices(inputs.candidates)
    notices += [*training_notices(measured.split, measured.rank), *inputs.notices, *measured.misses.notices]
    if "subsets" in options.rivals and options.method != "subsets" and "subsets" not in measured.entrants:
        message = (
            "All subsets is not among the rivals, since it could take long with so many candidates. Choose it as "
            "the search to run it."
        )
        notices.append(Notice("subsets-skipped", "info", message))
    if not inputs.has_holdout:
        notices += _chosen_here(inputs, measured, "held-out" if flattery else "honest")
    elif seen_by := [name for name in options.holdout_seen_by if name in inputs.models]:
        notices.append(seen_holdout_notice(seen_by))
    return notices


def _chosen_here(inputs: Inputs, measured: Measured, honest: str) -> list[Notice]:
    """A fixed model that is the search's own choice has already seen the rows on which it is tested."""
    terms = {inputs.candidates.design.formula.terms[term] for term in measured.chosen}
    names = [name for name, model in inputs.models.items() if set(model.terms) == terms]
    if not names:
        return []
    error = float(measured.found.procedures.error[measured.place_of_search])
    message = (
        f"{listed(names)} is what the search chooses on these very rows. If that is where it came from, its {honest} "
        f"{measure_of(inputs.candidates).name} is that of the search, {number(error)}."
    )
    return [Notice("chosen-on-these-rows", "warning", message, table="error")]


def _record(inputs: Inputs, options: ValidateOptions, measured: Measured) -> Record:
    split = measured.split
    found = measured.found
    ran = {key: entrant for key, entrant in measured.entrants.items() if key not in found.failures}
    search = options.phrase(inputs.candidates.spec)
    sentence = f"Prediction error was estimated by {split.how}, with {search} redone on the training rows alone"
    if rivals := [entrant.phrase for entrant in ran.values() if entrant.phrase]:
        sentence += f", beside {listed(rivals)} on the same split"
    sentence = " ".join([f"{sentence}.", *measured.conventions])
    if not inputs.candidates.spec.is_gaussian:
        sentence += f" {MEASURES_USED[inputs.candidates.spec.family]}"
    if found.folds_separated:
        sentence += " Where the training rows were separated, Firth's fit made the predictions."
    is_random = split.is_random or (not split.frame.data.time and any(key in PENALTIES for key in ran))
    if inputs.has_holdout and measured.has_sizes:
        sentence += f" Sizes of model were compared within the training rows, by {inputs.folds.how}."
        is_random = is_random or inputs.folds.is_random
    if inputs.division.was_opened:
        sentence += " The held-out rows were later used in the final fit."
    models = {key: str(entrant.formula) for key, entrant in measured.entrants.items() if entrant.formula}
    record = search_record(inputs.candidates, sentence, options.seed if is_random else None, **models)

    folds = np.full((split.folds.repeats, split.frame.data.row_count), -1)
    folds[:, split.frame.rows] = split.folds.labels + 1
    validated = Validated(
        folds=tuple(map(tuple, folds.tolist())),
        lacks_columns=bool(found.unseen or found.folds_losing_rank),
        failed=tuple(found.failures),
        separated=tuple(found.folds_separated),
        is_forward=split.folds.is_forward,
        response_lag=measured.lag,
    )
    return replace(record, validation=validated)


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
    needs_least_squares=None,
    group=GROUP,
)
