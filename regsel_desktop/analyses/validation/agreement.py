"""Which terms each method and criterion selects."""

import numpy as np

from regsel_desktop.analyses.base import Analysis, TimeEstimate, Topic
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.searches import OPTIMISTIC
from regsel_desktop.analyses.validation._folds import SplitOptions
from regsel_desktop.analyses.validation._repeated import GROUP, repeats_estimate, search_name
from regsel_desktop.analyses.validation.penalized import fit_penalised, read_folds
from regsel_desktop.arrays import Flags
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.engine.resampling.selector import By, Method, Selector
from regsel_desktop.messages import Notice, Refusal, listed
from regsel_desktop.models.candidates import can_search_all
from regsel_desktop.progress import ChildProgress, Progress
from regsel_desktop.results.figures import Axis, Figure, Tiles
from regsel_desktop.results.result import Result, Section, Selection, View
from regsel_desktop.results.tables import Field, Table, rows_of

METHODS: tuple[Method, ...] = ("forward", "backward", "both", "subsets")
CRITERIA: tuple[By, ...] = ("aic", "aicc", "bic", "p")
VIEW = View("agreement", "Agreement")
LASSO = "Lasso by cross-validation"
SEARCH = Field("search", "Search", "text", "A method and what it goes by. F tests enter at 0.05 and leave at 0.10.")
VOTES = Field("share", "Selected by", "share", "The share of these searches that select the term.")


def estimate(data: Dataset, options: SplitOptions, progress: Progress) -> TimeEstimate:
    _, split, candidates = read_folds(data, options, progress)
    methods = METHODS if can_search_all(candidates) else METHODS[:-1]
    return repeats_estimate(candidates, methods[-1:], 16, len(split.folds.each) * len(candidates.problem.y) ** 2 * 1e-6)


def run(data: Dataset, options: SplitOptions, progress: Progress) -> Result:
    division, split, candidates = read_folds(data, options, progress)
    problem, rules, part = candidates.problem, candidates.rules, ChildProgress(progress)
    searches = [(method, by) for method in METHODS for by in CRITERIA if (method, by) != ("subsets", "p")]
    chosen: dict[str, Flags] = {}
    skipped: dict[str, list[str]] = {}
    for place, (method, by) in enumerate(searches):
        progress.report("Searching", place / len(searches))
        try:
            if method == "subsets" and not can_search_all(candidates):
                raise Refusal("An exact search of so many candidates could take long; run it in the Subsets panel.")
            chosen[search_name(method, by)] = Selector.of(rules, method, by).choose([problem], part).inside[0]
        except Refusal as refusal:
            skipped.setdefault(str(refusal), []).append(search_name(method, by))
    try:
        lasso = fit_penalised(candidates, split, 1.0, "best", part)
        chosen[LASSO] = np.isin(np.arange(problem.term_count), lasso.terms)
    except Refusal as refusal:
        skipped.setdefault(str(refusal), []).append("Lasso")
    if not chosen:
        raise Refusal(next(iter(skipped)))

    grid = np.array(list(chosen.values()))
    order = np.argsort(-grid.mean(axis=0), kind="stable")
    names, models = candidates.names_of(order), [np.flatnonzero(row) for row in grid]
    always = listed(name for name, votes in zip(names, grid.T[order], strict=True) if votes.all())
    rows = rows_of(
        search=chosen,
        size=map(len, models),
        terms=map(candidates.names_of, models),
        formula=map(candidates.formula_of, models),
    )
    tables = (
        Table(
            "searches",
            "What each search selects",
            (SEARCH, fields.SIZE, fields.TERMS),
            rows,
            f"All of them select {always}." if always else "No term is selected by all.",
        ),
        Table("agreement", "Each term", (fields.TERM, VOTES), rows_of(term=names, share=grid.mean(axis=0)[order])),
    )
    shown = order[(grid.sum(axis=0) > 0)[order] | (len(order) <= 15)]
    layers = (Tiles((grid[:, shown].T * 1.0).tolist()),)
    figure = Figure(
        "agreement",
        "Terms against searches",
        Axis("", ["Lasso" if name == LASSO else name.replace(" by", ",") for name in chosen]),
        Axis("", candidates.names_of(shown)),
        layers,
    )
    notices = (Notice("search-skipped", "info", f"Not run: {listed(which)}. {why}") for why, which in skipped.items())
    sentence = f"We compared the terms chosen by {len(chosen.keys() - {LASSO})} combinations of search and criterion"
    if LASSO in chosen:
        sentence += f", and by a lasso with the penalty of lowest error by {split.how}"
    record = candidates.record(f"{sentence}.", options.seed if LASSO in chosen and split.is_random else None)
    section = Section(VIEW, tables, (figure,))
    return Result(
        problem.n,
        (section,),
        (*notices, *division.notices_of(candidates), OPTIMISTIC),
        record=record,
        selection=Selection(),
    )


ANALYSIS = Analysis(
    name="agreement",
    options=SplitOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("agreement", "Agreement between searches", ("searches", "agreement"), view=VIEW),),
    arguments=("candidates",),
    estimate=estimate,
    compiled=True,
    group=GROUP,
)
