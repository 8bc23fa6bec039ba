"""The Summary: how well a model predicts, what matters in it and how, and whether it can be trusted."""

from contextlib import suppress
from dataclasses import dataclass, replace

import pydantic

from regsel_desktop.actions import WindowCommand
from regsel_desktop.analyses.answers import _effects, _experiment_summary, _headline, build
from regsel_desktop.analyses.answers._accuracy import Accuracy, held_out_accuracy, known_groups_accuracy
from regsel_desktop.analyses.answers._accuracy_plot import accuracy_figure
from regsel_desktop.analyses.answers._built import Built
from regsel_desktop.analyses.answers._decisions import decisions_table
from regsel_desktop.analyses.answers._experiment import Experiment, checks_for, experiment_of
from regsel_desktop.analyses.answers._forecasting import shortest_own_lag
from regsel_desktop.analyses.answers._headline import Headline
from regsel_desktop.analyses.answers._kind import built_on
from regsel_desktop.analyses.answers._origin import BuildOrigin, Origin
from regsel_desktop.analyses.answers._report_card import Check, checks_of, held_out_checks, report_card
from regsel_desktop.analyses.answers.drivers import drivers_section, shares_of, shares_sentence
from regsel_desktop.analyses.base import Analysis, TimeEstimate, Topic
from regsel_desktop.analyses.options import ChosenModelOptions, Seed
from regsel_desktop.analyses.shared.dependence import unheeded_dependence
from regsel_desktop.analyses.shared.fitting import fit_model, own_notices, seen_holdout_notice
from regsel_desktop.analyses.shared.labelling import labelled
from regsel_desktop.analyses.shared.records import fit_sentences, inference_sentence, model_record
from regsel_desktop.analyses.shared.time_notices import AUTOCORRELATED
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.formula import read_formula
from regsel_desktop.design.frame import build_frame
from regsel_desktop.design.matrix import build_design
from regsel_desktop.messages import Notice, Refusal, Remedy, counted
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.responses import family_for
from regsel_desktop.models.shares import refit_count
from regsel_desktop.models.transform_link import transform_link
from regsel_desktop.models.variables import variables_of
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Figure
from regsel_desktop.results.formatting import duration, percent
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import Field, Row, Table

VIEW = View("findings", "Findings")
BUILD_A_MODEL = Remedy("Build a model", WindowCommand("build-model"))
EFFECT_FIELDS = (
    Field("variable", "Variable", "text", "A column of the data, the one that matters most first."),
    Field("sentence", "Effect", "text", "How the response differs with it, when the other variables are alike."),
)
# The report card says these in its own words, or they are about coefficients, which the Summary does not show.
LEFT_TO_THE_CARD = (
    "rows-left-out",
    "blanks-filled",
    "baseline-moved",
    "not-estimable",
    "separation",
    "overdispersed",
    AUTOCORRELATED,
)
MAX_UNASKED_SECONDS = 15
# Of a yes/no or count model, whose shares, checks and folds each take a fit.
OTHER_REFITS = 30
REFIT_SECONDS = 1e-4
REFIT_CELL_SECONDS = 3e-8


class FindingsOptions(ChosenModelOptions, frozen=True):
    origin: Origin | None = pydantic.Field(None, description="how the model was chosen, if a search chose it")
    seed: Seed = pydantic.Field(1, description="of the orders that are sampled when there are many variables")


@dataclass(frozen=True)
class _Explanation:
    """What matters and how. It is shown only for a model that does better than the average."""

    tables: tuple[Table, ...] = ()
    figures: tuple[Figure, ...] = ()
    methods: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Parts:
    """All that comes between the fit and the held-out accuracy, as far as it is known."""

    explanation: _Explanation = _Explanation()
    checks: list[Check] | None = None
    decisions: tuple[Section, ...] = ()
    experiment: Experiment | None = None


def estimate(data: Dataset, options: FindingsOptions, progress: Progress) -> TimeEstimate:
    """A Summary of a few seconds starts unasked, since most of it shows long before the end."""
    formula = read_formula(options.formula, data)
    design = build_design(formula, build_frame(data, [formula], options.weights))
    columns = len(design.coefficients)
    seconds = design.frame.n * (2e-6 + columns * (1e-6 + 5e-9 * columns)) + 3e-9 * columns**3
    if family_for(data, formula.response, options.family) != "gaussian":
        refits = refit_count(design.frame.n, columns, len(variables_of(design))) + OTHER_REFITS
        seconds += refits * (REFIT_SECONDS + design.frame.n * columns * REFIT_CELL_SECONDS)
    seconds += _choosing_seconds(data, options.origin, progress)
    text = f"The Summary of {counted(design.frame.n, 'row')} takes {duration(seconds)}."
    return TimeEstimate(text, seconds if seconds > MAX_UNASKED_SECONDS else 0.0)


def _choosing_seconds(data: Dataset, origin: Origin | None, progress: Progress) -> float:
    """To build the model anew in each fold, which any change to the data calls for."""
    if not isinstance(origin, BuildOrigin):
        return 0.0
    try:
        return build.estimate(data, build.BuildOptions(**origin.model_dump()), progress).seconds or 0.0
    except Refusal:
        return 0.0


def run(data: Dataset, options: FindingsOptions, progress: Progress) -> Result:
    """Its partial results are the headline alone, and then all but the decisions and the held-out accuracy."""
    fit = fit_model(data, options, progress)
    origin = options.origin

    def show_early(parts: _Parts) -> None:
        progress.partial = labelled(replace(_result(Headline(fit, None), parts, options), finished=False), data)

    if not fit.design.formula.terms:
        _refuse_unless_searched(_rebuilt(data, origin, progress))
    experiment = None if origin or options.searched_rows else experiment_of(fit, options.level)
    show_early(_Parts(experiment=experiment))
    explanation = _of_experiment(experiment, options) if experiment else _explanation(fit, options)
    progress.report("Checking the model")
    checks = checks_of(fit, origin)
    parts = _Parts(explanation, checks_for(experiment, checks) if experiment else checks, experiment=experiment)
    show_early(parts)
    parts = replace(parts, decisions=_decisions(fit, _rebuilt(data, origin, progress), origin))
    accuracy: Accuracy | Refusal
    try:
        accuracy = held_out_accuracy(fit, origin, progress)
    except Refusal as refusal:
        accuracy = refusal
    headline = Headline(fit, accuracy)
    if fit.spec.is_mixed and headline.new_group and headline.has_findings and not headline.is_of_chances:
        with suppress(Refusal):
            headline = replace(headline, in_known_groups=known_groups_accuracy(fit, progress))
    return _result(headline, parts, options)


def _rebuilt(data: Dataset, origin: Origin | None, progress: Progress) -> Built | None:
    """What Build decides on these data, for a model that descends from it."""
    if not isinstance(origin, BuildOrigin):
        return None
    try:
        return built_on(data, origin, progress)
    except Refusal:
        return None


def _refuse_unless_searched(built: Built | None) -> None:
    """A model without terms is a finding only if Build looked, and found nothing."""
    if built is None or built.has_findings:
        raise Refusal("The model has no variables yet, so there is nothing to sum up.", remedy=BUILD_A_MODEL)
    if not built.predictors and not built.groups:
        raise Refusal(f"No other column can be used to explain {built.column}.")


def _explanation(fit: Fit, options: FindingsOptions) -> _Explanation:
    shares = shares_of(fit, options.seed)
    if not shares.variables:
        return _Explanation()
    drivers = drivers_section(fit, options.seed)
    effects = _effects.variable_effects(fit, [str(row["variable"]) for row in drivers.tables[0].rows], options.level)
    rows: list[Row] = [
        {"variable": each.name, "sentence": each.sentence, "clear": each.is_clear, "term": each.term}
        for each in effects
    ]
    note = f"All else equal. Associations, not causes. Brackets hold {percent(options.level)} intervals."
    if unheeded_dependence(fit):
        note = f"{note.removesuffix('.')}, which may be too narrow."
    table = Table("effects", "Effects", EFFECT_FIELDS, rows, note, help=_effects.HELP)
    figures = (*drivers.figures, *(effect.figure for effect in effects))
    how = _effects.METHOD
    if not fit.spec.is_gaussian:
        table = replace(table, help=f"{_effects.HELP} {_effects.RATIOS_HELP}")
        how += f" {_effects.RATIOS_METHOD}"
    if transform_link(fit):
        table = replace(table, help=f"{table.help} {_effects.TRANSFORM_METHOD}")
        how += f" {_effects.TRANSFORM_METHOD}"
    if shortest_own_lag(fit.design.formula):
        table = replace(table, help=f"{table.help} {_effects.OWN_LAG_METHOD}")
        how += f" {_effects.OWN_LAG_METHOD}"
    methods = (shares_sentence(fit, shares), how, inference_sentence(fit, options.level))
    return _Explanation((*drivers.tables, table), figures, methods)


def _of_experiment(experiment: Experiment, options: FindingsOptions) -> _Explanation:
    fit = experiment.fit
    drivers = drivers_section(fit, options.seed)
    order = [str(row["variable"]) for row in drivers.tables[0].rows]
    rows = _experiment_summary.effect_rows(experiment, order)
    note = _experiment_summary.letters_note(experiment)
    effects = Table("effects", "Effects", EFFECT_FIELDS, rows, note, help=_experiment_summary.HELP)
    tables = (*_experiment_summary.tables(experiment), *drivers.tables, effects)
    figures = (*drivers.figures, *_experiment_summary.figures(experiment))
    methods = (_experiment_summary.method(experiment), inference_sentence(fit, options.level))
    return _Explanation(tables, figures, methods)


def _decisions(fit: Fit, built: Built | None, origin: Origin | None) -> tuple[Section, ...]:
    if built is None or not isinstance(origin, BuildOrigin):
        return ()
    note = "Undo builds the model again without that decision."
    model = fit.design.formula
    original = built.formula()
    if model.response != original.response or {t.columns for t in model.terms} != {t.columns for t in original.terms}:
        note = f"The model or the data have changed since. These are the decisions that Build would make now. {note}"
    table = decisions_table(fit.design.frame.data, built, origin)
    return (Section(build.VIEW, (replace(table, note=note),)),)


def _result(headline: Headline, parts: _Parts, options: FindingsOptions) -> Result:
    fit = headline.fit
    experiment = parts.experiment  # its F tests stand, however poorly it predicts a single row
    explanation = parts.explanation if experiment or headline.has_findings else _Explanation()
    accuracy = _headline.headline_table(headline)
    tables = (*explanation.tables, accuracy) if experiment else (accuracy, *explanation.tables)
    if parts.checks is not None:
        tables += (report_card([*parts.checks, *held_out_checks(headline, options.origin)]),)
    figures = (accuracy_figure(headline), *explanation.figures)
    told = _experiment_summary.sentences(experiment) if experiment else _headline.sentences(headline)
    section = Section(VIEW, tables, figures, "\n".join(told), text_leads=True)
    tested = [] if experiment else _accuracy_method(headline)
    sentences = (*fit_sentences(fit, options.family), *explanation.methods, *tested)
    return Result(
        fit.n, (section, *parts.decisions), _notices(fit, options), record=model_record(fit.design, *sentences)
    )


def _accuracy_method(headline: Headline) -> list[str]:
    accuracy = headline.accuracy
    if not isinstance(accuracy, Accuracy):
        return []
    repeated = {
        "fit": "",
        "search": ", with the search repeated on the training rows alone",
        "build": ", with the terms and their forms chosen anew on the training rows alone",
    }
    return [f"Its accuracy was measured on held-out rows by {accuracy.how}{repeated[accuracy.repeated]}."]


def _notices(fit: Fit, options: FindingsOptions) -> tuple[Notice, ...]:
    notices = [*fit.design.frame.notices, *own_notices(fit)]
    if options.saw_holdout:
        notices.append(seen_holdout_notice())
    return tuple(notice for notice in notices if notice.code not in LEFT_TO_THE_CARD)


ANALYSIS = Analysis(
    name="findings",
    options=FindingsOptions,
    run=run,
    views=(VIEW, build.VIEW),
    topics=(Topic("report_card", "Report card", ("report_card",), optional=True),),
    estimate=estimate,
    compiled=True,
    needs_least_squares=None,
)
