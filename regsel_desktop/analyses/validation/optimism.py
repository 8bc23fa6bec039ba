"""How much of a selected model is luck: its apparent fit, its honest fit, its stability and a shuffled baseline."""

from dataclasses import dataclass

import numpy as np
import pydantic

from regsel_desktop.actions import UseModel
from regsel_desktop.analyses.base import Analysis, TimeEstimate, Topic
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.plots import histogram
from regsel_desktop.analyses.shared.searches import OPTIMISTIC, read_candidates
from regsel_desktop.analyses.validation._folds import Split, SplitOptions, folds_of, groups_of, split_notices
from regsel_desktop.analyses.validation._holdout import Division, divide, holdout_split
from regsel_desktop.analyses.validation._repeated import (
    GROUP,
    SelectionOptions,
    frame_within_limit,
    repeats_estimate,
    search_name,
)
from regsel_desktop.analyses.validation.cross_validation import fold_notices, honest_r2
from regsel_desktop.analyses.validation.stability import resample_notices, resamples_phrase
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.engine.linear.least_squares import solve
from regsel_desktop.engine.resampling.repeats import repeat_selection
from regsel_desktop.engine.resampling.shuffles import shuffle_selection
from regsel_desktop.engine.resampling.validation import Trial, validate
from regsel_desktop.messages import Notice, Refusal, Remedy, counted, listed
from regsel_desktop.models.candidates import Candidates, chosen_terms
from regsel_desktop.models.samples import fixed_model, mean_alone, sample_of, sample_on
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Axis, Figure, Rule
from regsel_desktop.results.result import Result, Section, Selection, View
from regsel_desktop.results.tables import Field, Row, Table

VIEW = View("luck", "Luck")
FACTS = (
    Field("apparent_r2", "Apparent R²", "share", "Of the selected model, on the rows that selected it."),
    Field("honest_r2", "Honest R²", "share", "On held-out rows, with the whole search repeated in each fold."),
    Field("same_model", "Share selecting it", "share", "The share of subsamples that select exactly these terms."),
    Field(
        "shuffled_r2",
        "Shuffled R²",
        "share",
        "What the search typically reaches if no unlocked term matters.",
    ),
    Field(
        "shuffled_p",
        "Shuffle p",
        "p",
        "The share of shuffles, counting the data as one, that fit at least as well.",
    ),
)
FOUND = (
    Field("on", "Found on", "text", "The data, or the same data with the response shuffled."),
    Field("size", "Terms", "count", "How many terms the search selects."),
    fields.R2,
)


@dataclass(frozen=True)
class Luck:
    apparent: float
    honest: float
    same: float  # NaN if the search cannot run on subsamples
    typical: float
    as_good: int


class LuckOptions(SplitOptions, SelectionOptions, frozen=True):
    trials: int = pydantic.Field(
        200, ge=20, le=100_000, title="Trials", description="how many subsamples, and how many shuffles"
    )


def _read(data: Dataset, options: LuckOptions, progress: Progress) -> tuple[Division, Split, Candidates]:
    """A holdout of these options' own gives the honest R². The project's stays sealed."""
    division = divide(data, options)
    frame = frame_within_limit(division.data, options, options.splitting)
    split = holdout_split(division, frame) if division.step else folds_of(frame, options)
    return division, split, read_candidates(division.data, options, progress, options.splitting)


def estimate(data: Dataset, options: LuckOptions, progress: Progress) -> TimeEstimate:
    _, split, candidates = _read(data, options, progress)
    return repeats_estimate(candidates, [options.method], 2 * options.trials + len(split.folds.each))


def run(data: Dataset, options: LuckOptions, progress: Progress) -> Result:
    division, split, candidates = _read(data, options, progress)
    problem = candidates.problem
    selector = options.selector(candidates)
    chosen = chosen_terms(candidates, selector, progress)
    sample = sample_of(candidates.design, problem)
    groups = groups_of(candidates.design.frame, options)

    tested = sample_on(split.frame, candidates.design, problem) if division.step else sample
    mean = fixed_model(mean_alone(candidates), split.frame, progress)
    found = validate(Trial(tested, split.folds, {"mean": mean, "selected": selector}, None), progress)
    notices = [*fold_notices(found, {"mean": "The mean"}, split), *split_notices(split, options, sample.rank)]
    same = np.nan
    try:
        resampled = repeat_selection(sample, selector, "subsample", groups, options.trials, options.seed, progress)
    except Refusal as refusal:
        notices.append(
            Notice("subsamples-too-small", "warning", f"Subsamples are too small for this search. {refusal}")
        )
    else:
        same = float((resampled.inside == np.isin(np.arange(problem.term_count), chosen)).all(axis=1).mean())
        notices += resample_notices(resampled)

    # A shuffle is judged by the share that it explains of what the locked terms leave, and shown on the data's scale.
    shuffled = shuffle_selection(sample, selector, groups, options.trials, options.seed, progress)
    sse = solve(problem, problem.columns_of(chosen)).sse
    locked_sse = solve(problem, problem.columns_of(candidates.rules.forced)).sse
    shuffled_sse = shuffled.left * locked_sse
    shuffled_r2 = np.maximum(1 - shuffled_sse / sample.total_ss, 0)
    luck = Luck(
        apparent=max(1 - sse / sample.total_ss, 0.0) if chosen else 0.0,
        honest=float(honest_r2(found)[1]),
        same=same,
        typical=float(np.median(shuffled_r2)),
        as_good=int((shuffled_sse <= sse + 1e-10 * locked_sse + problem.perfect_sse).sum()),
    )
    facts: Row = {
        "apparent_r2": luck.apparent,
        "honest_r2": luck.honest,
        "same_model": luck.same,
        "shuffled_r2": luck.typical,
        "shuffled_p": (luck.as_good + 1) / (options.trials + 1),
        "terms": candidates.names_of(chosen),
    }
    rows: list[Row] = [{"on": "The data", "size": len(chosen), "r2": luck.apparent, "strong": True}]
    for name, share in (("Shuffles: median", 0.5), ("Shuffles: 95th percentile", 0.95)):
        size = int(np.quantile(shuffled.sizes, share, method="nearest"))
        rows.append({"on": name, "size": size, "r2": float(np.quantile(shuffled_r2, share))})
    tables = (
        Table("luck", "How much is luck", FACTS, [facts], facts=True),
        Table("shuffled", "What the search finds in noise", FOUND, rows, f"The honest R² is by {split.how}."),
    )
    figure = Figure(
        "shuffled",
        "R² found in noise and in the data",
        Axis("R² of the selected model"),
        Axis("Shuffles", whole=True),
        (histogram(shuffled_r2, "muted"), Rule("x", luck.apparent, colour=0, label="In the data")),
    )
    use = Remedy("Use this model", UseModel(candidates.formula_of(chosen)))
    verdict = Notice(OPTIMISTIC.code, "info", _verdict(luck, len(chosen), candidates, options), use)
    notices = [verdict, *notices, *division.notices_of(candidates)]
    record = candidates.record(
        _method(luck, split, candidates, options), options.seed, chosen=candidates.formula_of(chosen)
    )
    return Result(
        problem.n,
        (Section(VIEW, tables, (figure,)),),
        tuple(notices),
        record=record,
        selection=Selection(None, candidates.formula_of(chosen), verdict.message),
    )


def _shuffled_part(candidates: Candidates) -> str:
    return "what the locked terms leave of the response" if candidates.rules.forced else "the response"


def _verdict(luck: Luck, size: int, candidates: Candidates, options: LuckOptions) -> str:
    text = (
        f"{search_name(options.method, options.by)} selects {counted(size, 'term')} with an R² of "
        f"{luck.apparent:.2f}, and reaches {luck.honest:z.2f} on rows that it has not seen"
    )
    if luck.honest <= -0.005:
        text += ", which is worse than predicting the mean"
    if np.isnan(luck.same):
        text += ". With "
    else:
        text += f". It selects the same model in {luck.same:.0%} of resamples, and with "
    return (
        f"{text}{_shuffled_part(candidates)} shuffled it typically finds an R² of {luck.typical:.2f}, "
        f"doing as well as on the data in {luck.as_good:,} of {options.trials:,} tries."
    )


def _method(luck: Luck, split: Split, candidates: Candidates, options: LuckOptions) -> str:
    ways = [split.how]
    if not np.isnan(luck.same):
        ways.append(resamples_phrase(options.trials, "subsample", options.group_column))
    ways.append(f"{options.trials:,} shuffles of {_shuffled_part(candidates)}")
    if options.group_column:
        ways[-1] += f" that kept to the groups of {options.group_column}"
    return f"The optimism of {options.phrase} was measured by {listed(ways)}."


ANALYSIS = Analysis(
    name="luck",
    options=LuckOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("luck", "How much is luck", ("luck", "shuffled"), view=VIEW),),
    arguments=("candidates",),
    estimate=estimate,
    compiled=True,
    uses_cluster=True,
    group=GROUP,
    self_test={"trials": 20},
)
