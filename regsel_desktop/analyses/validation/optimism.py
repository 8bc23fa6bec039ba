"""How much of a selected model is luck: its apparent fit, its honest fit, its stability and a shuffled baseline."""

from dataclasses import dataclass

import numpy as np
import pydantic

from regsel_desktop.analyses.base import Analysis, TimeEstimate, Topic
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.plots import histogram
from regsel_desktop.analyses.shared.searches import OPTIMISTIC, read_candidates, search_record, use_model
from regsel_desktop.analyses.validation._folds import Split, SplitOptions, folds_of, training_notices
from regsel_desktop.analyses.validation._holdout import Division, divide, holdout_split
from regsel_desktop.analyses.validation._honesty import flattery_notices, horizon_notices, prediction_sentences
from regsel_desktop.analyses.validation._measure import measure_of
from regsel_desktop.analyses.validation._notices import (
    SELECTED,
    fold_notices,
    refuse_without_result,
    resample_notices,
)
from regsel_desktop.analyses.validation._repeated import (
    GROUP,
    SelectionOptions,
    frame_within_limit,
    repeats_estimate,
    search_name,
)
from regsel_desktop.analyses.validation._resamples import resamples_of
from regsel_desktop.analyses.validation._yardsticks import Standard, yardsticks_of
from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.engine.resampling.repeats import repeat_selection, shuffle_selection
from regsel_desktop.engine.resampling.sample import Null, share_explained
from regsel_desktop.engine.resampling.validation import Procedure, Trial, validate
from regsel_desktop.messages import Notice, Refusal, counted, listed
from regsel_desktop.models.candidates import Candidates
from regsel_desktop.models.own_past import lagged_terms, response_lag
from regsel_desktop.models.samples import sample_of
from regsel_desktop.models.splits import dependence_of
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Axis, Figure, Rule
from regsel_desktop.results.result import Result, Section, Selection, View
from regsel_desktop.results.tables import Field, Row, Table

VIEW = View("luck", "Luck")


@dataclass(frozen=True)
class NoiseWords:
    """How responses of pure noise are made."""

    noun: str
    done: str


SHUFFLES = NoiseWords("shuffle", "shuffled")
SIMULATIONS = NoiseWords("simulation", "simulated")


@dataclass(frozen=True)
class Luck:
    """What was measured of the search and of its choice."""

    chosen: list[int]
    apparent_r2: float
    honest_r2: float
    standard: Standard  # that it is measured against
    is_honest: bool  # nothing shows that the split flatters the search
    conventions: list[str]  # sentences on how the held-out rows were predicted and scored
    same_model: float  # the share of subsamples; NaN if the search cannot run on them
    subsamples: str  # as the methods name them
    null: Null
    shuffled_sizes: Ints
    shuffled_r2: Floats
    shuffles_as_good: int
    notices: list[Notice]

    @property
    def typical_r2(self) -> float:
        return float(np.median(self.shuffled_r2))

    @property
    def honest(self) -> str:
        """What the held-out figure may be called."""
        return "honest" if self.is_honest else "held-out"


class LuckOptions(SplitOptions, SelectionOptions, frozen=True):
    trials: int = pydantic.Field(
        200, ge=20, le=100_000, title="Trials", description="how many subsamples, and how many shuffles"
    )


def _read(data: Dataset, options: LuckOptions, progress: Progress) -> tuple[Division, Split, Candidates]:
    """A holdout of these options' own gives the honest R². The project's stays sealed."""
    division = divide(data, options)
    frame = frame_within_limit(division.data, options, options.splitting(data))
    split = holdout_split(division, frame) if division.step else folds_of(frame, options)
    return division, split, read_candidates(division.data, options, progress, options.splitting(data))


def estimate(data: Dataset, options: LuckOptions, progress: Progress) -> TimeEstimate:
    _, split, candidates = _read(data, options, progress)
    return repeats_estimate(candidates, [options.method], 2 * options.trials + len(split.folds.each))


def run(data: Dataset, options: LuckOptions, progress: Progress) -> Result:
    division, split, candidates = _read(data, options, progress)
    luck = _measure(candidates, split, division, options, progress)
    section = Section(
        VIEW, (_facts(luck, candidates), _found_in_noise(luck, split, candidates)), (_figure(luck, candidates),)
    )
    verdict = _verdict(luck, split, candidates, options)
    offer = Notice(OPTIMISTIC.code, "info", verdict, use_model(candidates, luck.chosen))
    notices = (offer, *luck.notices, *division.notices_of(candidates))
    formula = candidates.formula_of(luck.chosen)
    record = search_record(candidates, _method(luck, split, candidates, options), options.seed, chosen=formula)
    return Result(candidates.scorer.n, (section,), notices, record=record, selection=Selection(None, formula, verdict))


def _measure(
    candidates: Candidates, split: Split, division: Division, options: LuckOptions, progress: Progress
) -> Luck:
    scorer = candidates.scorer
    selector = options.selector(candidates)
    choice = selector.choose(scorer, progress)
    sample = sample_of(candidates.design, scorer)
    design = candidates.design

    tested = sample_of(design, scorer, split.frame) if division.step else sample
    lag = response_lag(design.frame.data, design.formula.response, design.formula.variables)
    yardsticks = yardsticks_of(candidates, split, lag, progress)
    procedures: dict[str, Procedure] = {key: yardstick.procedure for key, yardstick in yardsticks.items()}
    procedures[SELECTED] = selector
    found = validate(Trial(tested, split.folds, split.dependence.units, procedures, None), progress)
    refuse_without_result(found)
    standard = Standard.of(yardsticks, found.procedures)
    labels = {key: yardstick.label for key, yardstick in yardsticks.items()}
    labels[SELECTED] = search_name(options.method, options.by, candidates.spec)
    flattery = flattery_notices(split, candidates, choice.terms)
    notices = [*flattery, *fold_notices(found, labels, split, len(yardsticks)), *training_notices(split, sample.rank)]
    notices += horizon_notices(split, lag)

    same_model = np.nan
    subsamples = resamples_of(candidates, sample, choice.terms, "subsample", options.trials)
    try:
        resampled = repeat_selection(
            sample, selector, "subsample", subsamples.units, options.trials, options.seed, progress
        )
    except Refusal as refusal:
        message = f"Subsamples are too small for this search. {refusal}"
        notices.append(Notice("subsamples-too-small", "warning", message))
    else:
        same_model = float((resampled.inside == choice.inside).all(axis=1).mean())
        notices += resample_notices(resampled)

    # A shuffle is judged by the share that it explains of what the null's terms leave, and shown on the data's scale.
    null = Null(dependence_of(design.frame), candidates.rules.forced, lagged_terms(design))
    shuffled = shuffle_selection(sample, selector, null, options.trials, options.seed, progress)
    loss = sample.apparent_loss(choice.terms)
    locked_loss = sample.apparent_loss(null.terms)
    shuffled_loss = shuffled.unexplained * locked_loss
    rounding = 1e-10 * locked_loss + max(scorer.perfect_deviance, 0.0)
    return Luck(
        chosen=choice.terms,
        apparent_r2=max(float(share_explained(sample, loss)), 0.0) if choice.terms else 0.0,
        honest_r2=float(found.procedures.share_explained(standard.place)[-1]),
        standard=standard,
        is_honest=not flattery,
        conventions=[
            *standard.sentences(measure_of(candidates).r2),
            *prediction_sentences(split, candidates.spec.is_mixed, lag),
        ],
        same_model=same_model,
        subsamples=subsamples.phrase,
        null=null,
        shuffled_sizes=shuffled.sizes,
        shuffled_r2=np.maximum(share_explained(sample, shuffled_loss), 0),
        shuffles_as_good=int((shuffled_loss <= loss + rounding).sum()),
        notices=notices,
    )


def _noise_words(candidates: Candidates) -> NoiseWords:
    return SHUFFLES if candidates.spec.is_gaussian else SIMULATIONS


def _facts(luck: Luck, candidates: Candidates) -> Table:
    facts: Row = {
        "apparent_r2": luck.apparent_r2,
        "honest_r2": luck.honest_r2,
        "same_model": luck.same_model,
        "shuffled_r2": luck.typical_r2,
        "shuffled_p": (luck.shuffles_as_good + 1) / (len(luck.shuffled_r2) + 1),
        "terms": candidates.names_in(luck.chosen),
    }
    words = _noise_words(candidates)
    r2 = measure_of(candidates).r2
    about_honest = (
        f"On held-out rows, against {luck.standard.best.phrase}, with the whole search repeated in each fold."
    )
    apparent = f"Apparent {r2}"
    honest = f"{luck.honest.capitalize()} {r2}"
    if luck.standard.is_forecast:  # the two have different baselines, so their gap is not luck
        apparent += " over the mean"
        honest += " over a simple forecast"
    shown = (
        Field("apparent_r2", apparent, "share", "Of the selected model, on the rows that selected it."),
        Field("honest_r2", honest, "share", about_honest),
        Field("same_model", "Share selecting it", "share", "The share of subsamples that select exactly these terms."),
        Field(
            "shuffled_r2",
            f"{words.done.title()} {r2}",
            "share",
            "What the search typically reaches if no unlocked term matters.",
        ),
        Field(
            "shuffled_p",
            f"{words.noun.title()} p",
            "p",
            f"The share of {words.noun}s, counting the data as one, that fit at least as well.",
        ),
    )
    if not luck.is_honest:
        meaning = f"The held-out {r2} flatters it too, since the held-out rows are not independent of the others"
    elif luck.standard.is_forecast:
        meaning = f"The honest {r2} is how much it improves on the best simple forecast of later rows"
    else:
        meaning = f"The honest {r2} is what to expect on new rows, and its gap below the apparent {r2} is luck"
    about = (
        f"A search flatters the model that it picks. {meaning}. A small {words.noun} p means that the search found "
        "more than it would in noise."
    )
    return Table("luck", "How much is luck", shown, [facts], facts=True, help=about)


def _found_in_noise(luck: Luck, split: Split, candidates: Candidates) -> Table:
    words = _noise_words(candidates)
    rows: list[Row] = [{"on": "The data", "size": len(luck.chosen), "r2": luck.apparent_r2, "strong": True}]
    for name, share in (("median", 0.5), ("95th percentile", 0.95)):
        size = int(np.quantile(luck.shuffled_sizes, share, method="nearest"))
        rows.append(
            {"on": f"{words.noun.title()}s: {name}", "size": size, "r2": float(np.quantile(luck.shuffled_r2, share))}
        )
    measure = measure_of(candidates)
    note = " ".join([f"The {luck.honest} {measure.r2} is by {split.how}.", *luck.conventions])
    if time := candidates.design.frame.data.time:
        note += f" The {words.noun}s keep the response's trend and autocorrelation in {time}, so those count as luck."
    if candidates.spec.is_mixed:
        note += f" The apparent {measure.r2} is that of the terms, without the groups' levels."
    r2 = fields.R2
    if not candidates.spec.is_gaussian:
        r2 = Field("r2", "Pseudo-R²", "share", f"The share of the {measure.loss} of the mean alone that it removes.")
        note += f" A pseudo-R² is the share of the {measure.loss} that a model removes."
    shown = (
        Field("on", "Found on", "text", f"The data, or the same data with the response {words.done}."),
        Field("size", "Terms", "count", "How many terms the search selects."),
        r2,
    )
    about = (
        f"The same search was run with the response {words.done}, so that there was nothing to find. The data should "
        "do clearly better than the 95th percentile of those runs."
    )
    return Table("shuffled", "What the search finds in noise", shown, rows, note, help=about)


def _figure(luck: Luck, candidates: Candidates) -> Figure:
    layers = (histogram(luck.shuffled_r2, "muted"), Rule("x", luck.apparent_r2, colour=0, label="In the data"))
    r2 = "R²" if candidates.spec.is_gaussian else "Pseudo-R²"
    x = Axis(f"{r2} of the selected model")
    y = Axis(f"{_noise_words(candidates).noun.title()}s", whole=True)
    return Figure("shuffled", f"{r2} found in noise and in the data", x, y, layers)


def _kept(null: Null) -> list[str]:
    """What the noise keeps of the model."""
    kept = ["the locked terms"] if null.locked else []
    if null.lags.keys() - null.locked:
        kept.append("its own lags")
    return kept


def _shuffled_part(null: Null) -> str:
    if null.lags.keys() - null.locked:
        return f"the part of the response beyond {listed(_kept(null))}"
    return "what the locked terms leave of the response" if null.locked else "the response"


def _simulated_from(null: Null) -> str:
    return f"from {listed(_kept(null))} alone" if null.terms else "as pure noise"


def _held_out_words(luck: Luck, split: Split) -> str:
    """How the search did on the held-out rows, as the end of a sentence."""
    text = f"reaches {luck.honest_r2:z.2f}"
    if not luck.is_honest:
        return f"{text} on held-out rows, which flatter it"
    standard = luck.standard
    grouping = split.frame.grouping
    if standard.is_forecast:
        text += f" on later rows, measured against {standard.best.phrase}"
    elif grouping:
        text += f" on groups of {grouping.name} that it has not seen"
    else:
        text += " on rows that it has not seen"
    if luck.honest_r2 > -0.005:
        return text
    return (
        f"{text}, which forecasts better"
        if standard.is_forecast
        else f"{text}, which is worse than predicting the mean"
    )


def _verdict(luck: Luck, split: Split, candidates: Candidates, options: LuckOptions) -> str:
    search = search_name(options.method, options.by, candidates.spec)
    an_r2 = "an R²" if candidates.spec.is_gaussian else "a pseudo-R²"
    text = (
        f"{search} selects {counted(len(luck.chosen), 'term')} with {an_r2} of "
        f"{luck.apparent_r2:.2f}, and {_held_out_words(luck, split)}"
    )
    if np.isnan(luck.same_model):
        text += ". With "
    else:
        text += f". It selects the same model in {luck.same_model:.0%} of resamples, and with "
    if candidates.spec.is_gaussian:
        text += f"{_shuffled_part(luck.null)} shuffled"
    else:
        text += f"responses simulated {_simulated_from(luck.null)}"
    return (
        f"{text} it typically finds {an_r2} of {luck.typical_r2:.2f}, "
        f"doing as well as on the data in {luck.shuffles_as_good:,} of {options.trials:,} tries."
    )


def _method(luck: Luck, split: Split, candidates: Candidates, options: LuckOptions) -> str:
    ways = [split.how]
    if not np.isnan(luck.same_model):
        ways.append(luck.subsamples)
    if candidates.spec.is_gaussian:
        ways.append(f"{options.trials:,} shuffles of {_shuffled_part(luck.null)}")
    else:
        ways.append(f"{options.trials:,} simulations of the response {_simulated_from(luck.null)}")
    frame = candidates.design.frame
    kept = []
    if luck.null.dependence.groups is not None and frame.grouping:
        kept.append(f"the groups of {frame.grouping.name}")
    if frame.data.time:
        kept.append(f"its trend and autocorrelation in {frame.data.time}")
    if kept:
        ways[-1] += f" that kept to {listed(kept)}"
    sentence = f"The optimism of {options.phrase(candidates.spec)} was measured by {listed(ways)}."
    return " ".join([sentence, *luck.conventions])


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
    needs_least_squares=None,
    group=GROUP,
    self_test={"trials": 20},
)
