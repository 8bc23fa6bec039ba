"""How much of a selected model is luck: its apparent fit, its honest fit, its stability and a shuffled baseline."""

import numpy as np
import pydantic

from regsel_desktop.analyses import fields
from regsel_desktop.analyses.analysis import Analysis, Estimate
from regsel_desktop.analyses.candidates import OPTIMISTIC, read_candidates
from regsel_desktop.analyses.plotting import histogram
from regsel_desktop.analyses.selecting import (
    GROUP,
    SelectionOptions,
    chosen_terms,
    mean_alone,
    repeats_estimate,
    sample_of,
    search_name,
)
from regsel_desktop.analyses.splitting import SplitOptions, folds_of, thin_training
from regsel_desktop.analyses.stability import resample_notices
from regsel_desktop.analyses.validate import fold_notices, honest_r2
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.engine.least_squares import solve
from regsel_desktop.engine.resampling.repeats import repeat_selection
from regsel_desktop.engine.resampling.validation import Procedure, Trial, validate
from regsel_desktop.messages import Notice, Remedy, counted
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Axis, Figure, Rule
from regsel_desktop.results.result import Result, Section
from regsel_desktop.results.tables import Field, Row, Table

FACTS = (
    Field("apparent_r2", "Apparent R²", "share", "Of the selected model, on the rows that selected it."),
    Field("honest_r2", "Honest R²", "share", "On held-out rows, with the whole search repeated in each fold."),
    Field(
        "same_model", "Share selecting it", "share", "The share of bootstrap resamples that select exactly these terms."
    ),
    Field("shuffled_r2", "Shuffled R²", "share", "What the search typically reaches when the response is pure noise."),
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


class LuckOptions(SplitOptions, SelectionOptions, frozen=True):
    trials: int = pydantic.Field(
        200, ge=20, le=100_000, title="Trials", description="how many resamples, and how many shuffles"
    )


def estimate(data: Dataset, options: LuckOptions, progress: Progress) -> Estimate:
    candidates = read_candidates(data, options, progress, options.splitting)
    folds = len(folds_of(candidates.design.frame, options)[0].each)
    return repeats_estimate(candidates, [options.method], 2 * options.trials + folds)


def run(data: Dataset, options: LuckOptions, progress: Progress) -> Result:
    candidates = read_candidates(data, options, progress, options.splitting)
    problem, selector, search = (
        candidates.problem,
        options.selector(candidates),
        search_name(options.method, options.by),
    )
    sample, (folds, how) = sample_of(candidates.design, problem), folds_of(candidates.design.frame, options)
    chosen = chosen_terms(candidates, selector, progress)
    apparent = max(1 - solve(problem, problem.columns_of(chosen)).sse / sample.total_ss, 0.0) if chosen else 0.0
    procedures: dict[str, Procedure] = {"mean": mean_alone(candidates, progress), "selected": selector}
    found = validate(Trial(sample, folds, procedures, None), progress)
    notices = fold_notices(found, {"mean": "The mean"}, candidates, len(folds.each))
    resampled = repeat_selection(sample, selector, "bootstrap", options.trials, options.seed, progress)
    shuffled = repeat_selection(sample, selector, "shuffle", options.trials, options.seed, progress)

    honest, typical = float(honest_r2(found)[1]), float(np.median(shuffled.r2))
    same = float((resampled.inside == np.isin(np.arange(problem.term_count), chosen)).all(axis=1).mean())
    as_good = int((shuffled.r2 >= apparent - 1e-12).sum())
    worse = ", which is worse than predicting the mean" * (honest < 0)
    sentences = (
        f"{search} selects {counted(len(chosen), 'term')} with an R² of {apparent:.2f}, and reaches "
        f"{honest:z.2f} on rows that it has not seen{worse}. "
        f"It selects the same model in {same:.0%} of resamples, and with the response shuffled it typically "
        f"finds an R² of {typical:.2f}, "
        f"doing as well as on the data in {as_good:,} of {options.trials:,} tries."
    )
    facts: Row = {
        "apparent_r2": apparent,
        "honest_r2": honest,
        "same_model": same,
        "shuffled_r2": typical,
        "shuffled_p": (as_good + 1) / (options.trials + 1),
        "terms": candidates.names_of(chosen),
    }
    sizes = shuffled.inside.sum(axis=1)
    rows: list[Row] = [{"on": "The data", "size": len(chosen), "r2": apparent, "strong": True}]
    for name, share in (("Shuffles: median", 0.5), ("Shuffles: 95th percentile", 0.95)):
        rows.append(
            {
                "on": name,
                "size": int(np.quantile(sizes, share, method="nearest")),
                "r2": float(np.quantile(shuffled.r2, share)),
            }
        )
    tables = (
        Table("luck", "How much is luck", FACTS, [facts], facts=True),
        Table("shuffled", "What the search finds in noise", FOUND, rows, f"The honest R² is by {how}."),
    )
    layers = (histogram(shuffled.r2, "muted"), Rule("x", apparent, colour=0, label="In the data"))
    figure = Figure(
        "shuffled",
        "R² found in noise and in the data",
        Axis("R² of the selected model"),
        Axis("Shuffles", whole=True),
        layers,
    )
    verdict = Notice(
        OPTIMISTIC.code, "info", sentences, Remedy("Use this model", "formula", candidates.formula_of(chosen))
    )
    notices += [*thin_training(folds, sample.rank), *resample_notices(resampled), *candidates.notices]
    return Result(problem.n, (Section("Luck", tables, (figure,)),), (verdict, *notices))


ANALYSIS = Analysis("luck", LuckOptions, run, ("Luck",), ("candidates",), estimate, True, GROUP)
