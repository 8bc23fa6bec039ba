"""How often a selection comes out the same on resamples of the rows."""

from collections import Counter

import numpy as np
import pydantic

from regsel_desktop.analyses.base import Analysis, TimeEstimate, Topic
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.date_slopes import slope_step, with_calendar_slopes
from regsel_desktop.analyses.shared.plots import histogram
from regsel_desktop.analyses.shared.searches import OPTIMISTIC, overlap_notices, read_candidates, search_record
from regsel_desktop.analyses.validation._folds import RowOptions
from regsel_desktop.analyses.validation._holdout import Division, divide
from regsel_desktop.analyses.validation._honesty import unheeded_notices
from regsel_desktop.analyses.validation._notices import resample_notices
from regsel_desktop.analyses.validation._repeated import (
    GROUP,
    SelectionOptions,
    frame_within_limit,
    repeats_estimate,
    search_name,
)
from regsel_desktop.analyses.validation._resamples import eager_search_notices, resamples_of
from regsel_desktop.arrays import Flags, Floats
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.labels import coefficient_label, term_label
from regsel_desktop.engine.resampling.repeats import repeat_selection
from regsel_desktop.engine.resampling.row_counts import Scheme, subsample_size
from regsel_desktop.engine.resampling.sample import Repeats
from regsel_desktop.engine.resampling.tasks import generator
from regsel_desktop.messages import Refusal
from regsel_desktop.models.candidates import Candidates
from regsel_desktop.models.samples import sample_of
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Axis, Figure, bars
from regsel_desktop.results.result import Result, Section, Selection, View
from regsel_desktop.results.tables import ALL_COEFFICIENTS, Field, Row, Table, rows_of

STABILITY_VIEW = View("stability", "Stability")
SPREAD_VIEW = View("spread", "Spread")
FREQUENCY = Field("frequency", "Frequency", "share", "The share of resamples in which it was selected.")
SELECTED = Field("selected", "On all rows", "flag", "Whether the search selects it on the data as they are.")
SPREAD_FIELDS = (
    fields.COEFFICIENT,
    Field("estimate", "Selected", "number", "The estimate in the model selected on all rows; zero if it is left out."),
    Field("median", "Median", "number", "Over the resamples, counting zero where it was left out."),
    Field("low", "2.5%", "number", "The 2.5th percentile, counting zero where it was left out."),
    Field("high", "97.5%", "number", "The 97.5th percentile, counting zero where it was left out."),
    Field("sd", "SD", "number", "Over the resamples, counting zero where it was left out."),
    Field("left_out", "Left out", "share", "The share of resamples in which it was zero."),
)
INCLUSION_HELP = (
    "The search was run again on many resamples of the rows. A term that is selected nearly every time is a firm "
    "finding. One that comes and goes depends on which rows happen to be in the data, or stands in for a related "
    "term."
)
MODELS_HELP = (
    "The exact sets of terms that came up most often. With many candidates even the first is rare, which means that "
    "several models do about equally well."
)
SPREAD_HELP = (
    "How each coefficient varied when the search was run again on resamples. Unlike the usual interval, the range "
    "from 2.5% to 97.5% allows for the search. A range that reaches zero means that the term is often left out, or "
    "that its sign is unsure."
)
MAX_MODELS = 20
MAX_HISTOGRAMS = 60


class StabilityOptions(RowOptions, SelectionOptions, frozen=True):
    scheme: Scheme = pydantic.Field(
        "subsample",
        title="Resample by",
        description="63.2% of the rows, groups or blocks of time, or all drawn with replacement",
    )
    resamples: int = pydantic.Field(1000, ge=2, le=100_000, title="Resamples", description="how many")


def _read(data: Dataset, options: StabilityOptions, progress: Progress) -> tuple[Division, Candidates]:
    division = divide(data, options)
    frame_within_limit(division.data, options, options.splitting(data))
    return division, read_candidates(division.data, options, progress, options.splitting(data))


def estimate(data: Dataset, options: StabilityOptions, progress: Progress) -> TimeEstimate:
    _, candidates = _read(data, options, progress)
    return repeats_estimate(candidates, [options.method], options.resamples)


def run(data: Dataset, options: StabilityOptions, progress: Progress) -> Result:
    division, candidates = _read(data, options, progress)
    sample = sample_of(candidates.design, candidates.scorer)
    selector = options.selector(candidates)
    choice = selector.choose(candidates.scorer, progress)
    resamples = resamples_of(candidates, sample, choice.terms, options.scheme, options.resamples)
    try:
        repeats = repeat_selection(
            sample, selector, options.scheme, resamples.units, options.resamples, options.seed, progress
        )
    except Refusal as refusal:
        raise Refusal(f"The resamples are too small for this search. {refusal}") from None
    drawn = candidates.shown(repeats.coefficients)
    if options.scheme == "subsample":
        drawn = _widened(drawn, resamples.unit_count)
    if resamples.is_stratified and sample.events is not None and candidates.scorer.intercept:
        drawn[:, 0] += _shifts_of_prevalence(sample.events, len(drawn), options.seed)
    estimates = candidates.shown(choice.coefficients)
    note = f"{search_name(options.method, options.by, candidates.spec)}, on {resamples.phrase}."
    sections = (_inclusion(candidates, repeats, choice.inside, note), _spread(candidates, drawn, estimates))
    notices = (
        *unheeded_notices(candidates, choice.terms),
        *resample_notices(repeats),
        *eager_search_notices(candidates),
        *overlap_notices(candidates),
        *division.notices_of(candidates),
        OPTIMISTIC,
    )
    sentence = f"To judge its stability, {options.phrase(candidates.spec)} was repeated on {resamples.phrase}."
    record = search_record(candidates, sentence, options.seed)
    return Result(sample.n, sections, notices, record=record, selection=Selection())


def _widened(drawn: Floats, units: int) -> Floats:
    """Subsamples overlap, so they vary less than new data would. This is the delete-d jackknife's correction."""
    taken = subsample_size(units)
    is_in = np.isfinite(drawn) & (drawn != 0)
    centre = np.where(is_in, drawn, 0).sum(axis=0) / np.maximum(is_in.sum(axis=0), 1)
    return np.where(is_in, centre + (drawn - centre) * np.sqrt(taken / (units - taken)), drawn)


def _shifts_of_prevalence(events: Floats, count: int, seed: int) -> Floats:
    """New data would not keep the number of events, as stratified subsamples do. That moves the intercept alone."""
    sd = np.sqrt(1 / events.sum() + 1 / (1 - events).sum())
    return generator(seed, 0, 2).normal(0, sd, count)  # a stream apart from that of the resamples


def _inclusion(candidates: Candidates, repeats: Repeats, selected: Flags, note: str) -> Section:
    frequency = repeats.inside.mean(axis=0)
    order = np.argsort(-frequency, kind="stable")
    names = candidates.names_of(order)
    frequency = frequency[order]
    chosen = selected[order]
    inclusion = Table(
        "inclusion",
        "How often each term is selected",
        (fields.TERM, FREQUENCY, SELECTED),
        rows_of(term=names, frequency=frequency, selected=chosen),
        note,
        help=INCLUSION_HELP,
    )
    counts = Counter(map(bytes, repeats.inside)).most_common(MAX_MODELS)
    models = [np.flatnonzero(np.frombuffer(model, np.bool_)) for model, _ in counts]
    same = [model == bytes(selected) for model, _ in counts]
    rows = rows_of(
        terms=map(candidates.names_in, models),
        frequency=[count / len(repeats.inside) for _, count in counts],
        selected=same,
        strong=same,
        formula=map(candidates.formula_of, models),
    )
    layers = (
        bars(np.where(chosen, frequency, np.nan), label="" if np.all(chosen) else "Selected on all rows"),
        bars(np.where(chosen, np.nan, frequency), colour="muted"),
    )
    labels = [term_label(candidates.design.formula.terms[term]) for term in order]
    x = Axis("Share of resamples", limits=(0, 1))
    figure = Figure("inclusion", "Inclusion frequency", x, Axis("", labels), layers)
    return Section(
        STABILITY_VIEW,
        (
            inclusion,
            Table("models", "The most frequent models", (fields.TERMS, FREQUENCY, SELECTED), rows, help=MODELS_HELP),
        ),
        (figure,),
    )


def _spread(candidates: Candidates, drawn: Floats, estimates: Floats) -> Section:
    names = [regressor.name for regressor in candidates.design.coefficients]
    known = [column[np.isfinite(column)] for column in drawn.T]
    rows = []
    for name, estimate, values in zip(names, estimates.tolist(), known, strict=True):
        row: Row = {"term": name, "estimate": estimate}
        if len(values) > 1:
            low, median, high = np.quantile(values, [0.025, 0.5, 0.975]).tolist()
            row |= {"median": median, "low": low, "high": high, "sd": float(values.std(ddof=1))}
        rows.append(row | {"left_out": int((values == 0).sum()) / len(drawn)})
    table = Table(
        "coefficients",
        "The spread of each coefficient",
        SPREAD_FIELDS,
        rows,
        print_limit=ALL_COEFFICIENTS,
        help=SPREAD_HELP,
    )

    x = Axis("Estimate, with zero where left out")
    figures = []
    for place in range(int(candidates.scorer.intercept), len(names))[:MAX_HISTOGRAMS]:
        if len(known[place]):
            regressor = candidates.design.coefficients[place]
            title = f"Estimates of {coefficient_label(candidates.design, regressor)}"
            values = known[place]
            if step := slope_step(candidates.design.frame, regressor):
                title += f", per {step.name}"
                values = values * step.days
            figures.append(Figure(f"spread:{place}", title, x, Axis("Resamples"), (histogram(values),)))
    table = with_calendar_slopes(table, candidates.design, ("estimate", "median", "low", "high", "sd"))
    return Section(SPREAD_VIEW, (table,), tuple(figures))


ANALYSIS = Analysis(
    name="stability",
    options=StabilityOptions,
    run=run,
    views=(STABILITY_VIEW, SPREAD_VIEW),
    topics=(Topic("stability", "Stability of the selection", ("inclusion", "models"), figures=("inclusion",)),),
    arguments=("candidates",),
    estimate=estimate,
    compiled=True,
    uses_cluster=True,
    needs_least_squares=None,
    group=GROUP,
    self_test={"resamples": 20},
)
