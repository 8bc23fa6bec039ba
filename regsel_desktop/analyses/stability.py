"""How often a selection comes out the same on resamples of the rows."""

from collections import Counter
from typing import Literal

import numpy as np
import pydantic

from regsel_desktop.analyses import fields
from regsel_desktop.analyses.analysis import Analysis, Estimate
from regsel_desktop.analyses.candidates import OPTIMISTIC, Candidates, read_candidates
from regsel_desktop.analyses.plotting import histogram
from regsel_desktop.analyses.selecting import GROUP, SelectionOptions, repeats_estimate, sample_of, search_name
from regsel_desktop.arrays import Flags, Floats
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.engine.resampling.repeats import Repeats, repeat_selection
from regsel_desktop.messages import Notice
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Axis, Figure, bars
from regsel_desktop.results.result import Result, Section
from regsel_desktop.results.tables import Field, Table, rows_of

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
MOST_MODELS, MOST_HISTOGRAMS = 20, 60
SECTIONS = ("Stability", "Spread")


class StabilityOptions(SelectionOptions, frozen=True):
    scheme: Literal["bootstrap", "subsample"] = pydantic.Field(
        "bootstrap", title="Resample by", description="rows drawn with replacement, or 63.2% of them without"
    )
    resamples: int = pydantic.Field(1000, ge=2, le=100_000, title="Resamples", description="how many")


def estimate(data: Dataset, options: StabilityOptions, progress: Progress) -> Estimate:
    return repeats_estimate(read_candidates(data, options, progress), [options.method], options.resamples)


def run(data: Dataset, options: StabilityOptions, progress: Progress) -> Result:
    candidates = read_candidates(data, options, progress)
    sample, selector = sample_of(candidates.design, candidates.problem), options.selector(candidates)
    choice = selector.choose([candidates.problem], progress)
    repeats = repeat_selection(sample, selector, options.scheme, options.resamples, options.seed, progress)
    estimates = sample.in_units(np.pad(choice.slopes, ((0, 0), (1, 0))))[0]
    drawn = "subsamples" if options.scheme == "subsample" else "bootstrap resamples"
    note = f"{search_name(options.method, options.by)}, on {options.resamples:,} {drawn}."
    sections = (_inclusion(candidates, repeats, choice.inside[0], note), _spread(candidates, repeats, estimates))
    return Result(
        sample.n, sections, (*resample_notices(repeats), *candidates.overlaps, *candidates.notices, OPTIMISTIC)
    )


def resample_notices(repeats: Repeats) -> list[Notice]:
    notices, total = [], len(repeats.r2)
    if lost := int(repeats.lost_rank.sum()):
        message = (
            f"In {lost:,} of {total:,} resamples some column was not estimable, as when a rare level is not drawn."
        )
        notices.append(Notice("resamples-lose-rank", "warning", f"{message} They count, with zero for that column."))
    if perfect := int((repeats.r2 > 1 - 1e-12).sum()):
        message = (
            f"In {perfect:,} of {total:,} resamples the model fitted perfectly: there are too few different rows "
            "for these candidates."
        )
        notices.append(Notice("resamples-perfect", "warning", message))
    return notices


def _inclusion(candidates: Candidates, repeats: Repeats, selected: Flags, note: str) -> Section:
    frequency = repeats.inside.mean(axis=0)
    order = np.argsort(-frequency, kind="stable")
    names, frequency, chosen = candidates.names_of(order), frequency[order], selected[order]
    inclusion = Table(
        "inclusion",
        "How often each term is selected",
        (fields.TERM, FREQUENCY, SELECTED),
        rows_of(term=names, frequency=frequency, selected=chosen),
        note,
    )
    counts = Counter(map(bytes, repeats.inside)).most_common(MOST_MODELS)
    models = [np.flatnonzero(np.frombuffer(model, np.bool_)) for model, _ in counts]
    same = [model == bytes(selected) for model, _ in counts]
    rows = rows_of(
        terms=map(candidates.names_of, models),
        frequency=[count / len(repeats.inside) for _, count in counts],
        selected=same,
        strong=same,
        formula=map(candidates.formula_of, models),
    )
    layers = (
        bars(np.where(chosen, frequency, np.nan), label="Selected on all rows"),
        bars(np.where(chosen, np.nan, frequency), colour="muted"),
    )
    figure = Figure(
        "inclusion", "Inclusion frequency", Axis("Share of resamples", limits=(0, 1)), Axis("", names), layers
    )
    return Section(
        SECTIONS[0],
        (inclusion, Table("models", "The most frequent models", (fields.TERMS, FREQUENCY, SELECTED), rows)),
        (figure,),
    )


def _spread(candidates: Candidates, repeats: Repeats, estimates: Floats) -> Section:
    names, drawn = [regressor.name for regressor in candidates.design.coefficients], repeats.coefficients
    low, median, high = np.quantile(drawn, [0.025, 0.5, 0.975], axis=0)
    rows = rows_of(
        term=names,
        estimate=estimates,
        median=median,
        low=low,
        high=high,
        sd=drawn.std(axis=0, ddof=1),
        left_out=(drawn == 0).mean(axis=0),
    )
    figures = tuple(
        Figure(
            f"spread:{place}",
            f"Estimates of {names[place]}",
            Axis("Estimate, with zero where left out"),
            Axis("Resamples"),
            (histogram(drawn[:, place]),),
        )
        for place in range(candidates.problem.intercept, len(names))[:MOST_HISTOGRAMS]
    )
    return Section(
        SECTIONS[1], (Table("coefficients", "The spread of each coefficient", SPREAD_FIELDS, rows),), figures
    )


ANALYSIS = Analysis("stability", StabilityOptions, run, SECTIONS, ("candidates",), estimate, True, GROUP)
