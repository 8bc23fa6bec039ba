"""The held-out error of a selection and its rivals, with the whole selection repeated inside each fold."""

from collections.abc import Mapping
from typing import Annotated, Literal

import numpy as np
import pydantic

from regsel_desktop.analyses import fields
from regsel_desktop.analyses.analysis import Analysis, Estimate, When, model_names
from regsel_desktop.analyses.candidates import OPTIMISTIC, Candidates, read_candidates
from regsel_desktop.analyses.selecting import (
    GROUP,
    SelectionOptions,
    can_search_all,
    chosen_terms,
    mean_alone,
    repeats_estimate,
    sample_of,
    search_name,
)
from regsel_desktop.analyses.splitting import SplitOptions, folds_of, groups_of, thin_training
from regsel_desktop.arrays import Floats
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.formula import Formula, read_formulas
from regsel_desktop.design.matrix import build_design
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.engine.least_squares import solve
from regsel_desktop.engine.resampling.penalties import Penalty
from regsel_desktop.engine.resampling.scores import Scores
from regsel_desktop.engine.resampling.selector import Method, Selector
from regsel_desktop.engine.resampling.validation import Fixed, Procedure, Trial, Validation, press, validate
from regsel_desktop.messages import Notice, Refusal, Remedy, counted, listed
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Axis, Band, Figure, Layer, Line, Points, Rule, numbers, segments
from regsel_desktop.results.result import Result, Section
from regsel_desktop.results.tables import Field, Row, Table, rows_of

Rival = Literal["stepwise", "subsets", "lasso", "elastic", "ridge"]
PENALTIES = {"lasso": ("Lasso", 1.0), "elastic": ("Elastic net", 0.5), "ridge": ("Ridge", 0.0)}
RMSE = Field("rmse", "RMSE", "number", "The root mean square of all held-out errors.")
ERROR = Field("rmse_se", "± SE", "number", "Its standard error, from the spread between folds.")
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
    Field("label", "Model", "text", "A fixed model. If a search chose it, these figures do not allow for that."),
    fields.R2,
    Field("press", "PRESS", "number", "The sum of squared errors when each row is predicted from all others."),
    Field("predicted_r2", "Predicted R²", "share", "1 less PRESS over the total sum of squares."),
)
SECTIONS = ("Error", "By size")


class ValidateOptions(SplitOptions, SelectionOptions, frozen=True):
    rivals: Annotated[tuple[Rival, ...], When("section", SECTIONS[:1])] = pydantic.Field(
        ("stepwise", "subsets", "lasso"), title="Rivals", description="another procedure to try on the same folds"
    )
    formulas: tuple[str, ...] = pydantic.Field((), description="a fixed model to try on the same folds")
    names: tuple[str, ...] = pydantic.Field((), description="a name for the next fixed model")


def _read(
    data: Dataset, options: ValidateOptions, progress: Progress
) -> tuple[Candidates, dict[str, Formula], list[Notice]]:
    scope = read_formulas([options.candidates], data)[0]
    names = model_names(options.names, len(options.formulas))
    models, notices = {}, []
    for name, text in zip(names, options.formulas, strict=False):
        try:
            model = read_formulas([options.candidates, text], data)[1]
        except Refusal as refusal:
            notices.append(Notice("model-skipped", "info", f"{name} is not tried. {refusal}"))
            continue
        if model != scope:
            models[name] = model
    also = [node for model in models.values() for node in model.variables]
    return read_candidates(data, options, progress, options.splitting, also), models, notices


def _methods(candidates: Candidates, options: ValidateOptions) -> dict[str, Method]:
    methods: dict[str, Method] = {"selected": options.method}
    if "stepwise" in options.rivals and options.method == "subsets":
        methods["stepwise"] = "both"
    if "subsets" in options.rivals and options.method != "subsets" and can_search_all(candidates):
        methods["subsets"] = "subsets"
    return methods


def estimate(data: Dataset, options: ValidateOptions, progress: Progress) -> Estimate:
    candidates = _read(data, options, progress)[0]
    folds, problem = len(folds_of(candidates.design.frame, options)[0].each), candidates.problem
    each = 0.02 + len(problem.y) ** 2 * (4e-6 + problem.n * 4e-10)
    return repeats_estimate(
        candidates,
        list(_methods(candidates, options).values()),
        folds,
        folds * each * len(PENALTIES.keys() & options.rivals),
    )


def run(data: Dataset, options: ValidateOptions, progress: Progress) -> Result:
    candidates, models, notices = _read(data, options, progress)
    problem, frame, rules = candidates.problem, candidates.design.frame, candidates.rules
    sample, (folds, how), selector = (
        sample_of(candidates.design, problem),
        folds_of(frame, options),
        options.selector(candidates),
    )
    chosen = chosen_terms(candidates, selector, progress)

    every = np.arange(len(problem.term_of))
    procedures: dict[str, Procedure] = {"mean": mean_alone(candidates, progress), "full": Fixed(sample, every)}
    labels = {"mean": "Mean only", "full": "All candidates"}
    for place, (name, model) in enumerate(models.items()):
        design = build_design(model, frame)
        own = sample_of(design, design.problem(progress))
        procedures[f"model{place + 1}"], labels[f"model{place + 1}"] = (
            Fixed(own, np.arange(len(design.regressors))),
            name,
        )
    for key, method in _methods(candidates, options).items():
        by = options.by if key == "selected" or options.by in ("aic", "aicc", "bic") else "aic"
        procedures[key], labels[key] = (
            selector if key == "selected" else Selector.of(rules, method, by),
            search_name(method, by),
        )
    for key in (key for key in PENALTIES if key in options.rivals):
        labels[key], alpha = PENALTIES[key]
        procedures[key] = Penalty(alpha, problem.columns_of(rules.forced), groups_of(frame, options), options.seed)
    if "subsets" in options.rivals and options.method != "subsets" and "subsets" not in procedures:
        message = (
            "All subsets is not among the rivals, since it could take long with so many candidates. Choose it as "
            "the search to run it."
        )
        notices.append(Notice("subsets-skipped", "info", message))

    found = validate(Trial(sample, folds, procedures, selector), progress)
    notices = [*fold_notices(found, labels, candidates, len(folds.each)), *thin_training(folds, sample.rank), *notices]
    fixed = {labels[key]: each for key, each in procedures.items() if isinstance(each, Fixed) and key != "mean"}
    fixed[f"Chosen on all rows ({counted(len(chosen), 'term')})"] = Fixed(sample, problem.columns_of(chosen))
    sections = [_errors(found, labels, how, fixed, bool(models))]
    if np.isfinite(found.sizes.rmse).any():
        section, offers = _sizes(found.sizes, candidates, selector, progress)
        sections.append(section)
        notices += offers
    return Result(problem.n, tuple(sections), (*notices, *candidates.notices))


def fold_notices(found: Validation, labels: Mapping[str, str], candidates: Candidates, folds: int) -> list[Notice]:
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
        rows = candidates.design.frame.rows[np.unique(np.concatenate(list(found.unseen.values())))] + 1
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
        where = f"{found.folds_losing_rank:,} of {folds:,} folds" if folds > 1 else "the training rows"
        message = f"In {where} some column was not estimable, and the fit went on without it."
        notices.append(Notice("folds-lose-rank", "info", message))
    return notices


def honest_r2(found: Validation) -> Floats:
    """Against the first procedure, which is the mean alone."""
    return 1 - ratio(found.procedures.rmse, found.procedures.rmse[0]) ** 2


def _errors(
    found: Validation, labels: Mapping[str, str], how: str, fixed: Mapping[str, Fixed], has_models: bool
) -> Section:
    scores = found.procedures
    places = np.arange(len(labels))
    rows = rows_of(
        procedure=labels,
        label=labels.values(),
        rmse=scores.rmse,
        rmse_se=scores.standard_error,
        r2=honest_r2(found),
        mean_terms=found.terms,
        strong=places == scores.best,
    )
    note = f"By {how}." + " A fixed model that was chosen on these rows looks better than it is." * has_models
    layers = (
        Rule("x", float(scores.rmse[scores.best]), colour="muted"),
        segments(scores.rmse - scores.standard_error, places, scores.rmse + scores.standard_error, places),
        Points(numbers(scores.rmse), numbers(places), large=True),
    )
    figure = Figure("error", "Held-out error ± 1 SE", Axis("RMSE"), Axis("", list(labels.values())), layers)
    loo: list[Row] = []
    for label, model in fixed.items():
        whole, value = model.sample.whole, press(model.sample, model.columns)
        total = model.sample.total_ss
        loo.append(
            {
                "label": label,
                "r2": 1 - solve(whole, model.columns).sse / total,
                "press": value,
                "predicted_r2": 1 - value / total,
            }
        )
        loo[-1] |= {"blank": "a row has leverage 1"} if np.isnan(value) else {}
    tables = (
        Table("error", "Held-out error", ERROR_FIELDS, rows, note),
        Table("press", "Leave-one-out of fixed models", PRESS_FIELDS, loo),
    )
    return Section(SECTIONS[0], tables, (figure,))


def _sizes(
    scores: Scores, candidates: Candidates, selector: Selector, progress: Progress
) -> tuple[Section, list[Notice]]:
    models = selector.by_size(candidates.problem, progress)
    sizes = np.array(sorted(size for size in models if np.isfinite(scores.rmse[size])))
    scores = Scores(scores.rmse[sizes], scores.standard_error[sizes], scores.rows)
    formulas = [candidates.formula_of(models[size]) for size in sizes]
    picks = {"Best": scores.best, "Simplest within 1 SE": scores.simplest}
    marks = [", ".join(name for name, place in picks.items() if place == at) for at in range(len(sizes))]
    terms = [candidates.names_of(models[size]) for size in sizes]
    rows = rows_of(
        size=sizes,
        rmse=scores.rmse,
        rmse_se=scores.standard_error,
        pick=marks,
        terms=terms,
        formula=formulas,
        strong=map(bool, marks),
    )
    shown = (fields.SIZE, RMSE, ERROR, Field("pick", "Pick", "text", "Two ways to choose a size."), fields.TERMS)
    table = Table(
        "sizes",
        "Error at each size",
        shown,
        rows,
        "Each fold finds its own model of each size; the terms shown are those found on all rows.",
    )
    x = numbers(sizes)
    layers: tuple[Layer, ...] = (
        Band(
            x,
            numbers(scores.rmse - scores.standard_error),
            numbers(scores.rmse + scores.standard_error),
            label="± 1 SE",
        ),
        Line(x, numbers(scores.rmse)),
        *(
            Points([x[at]], [float(scores.rmse[at])], colour=colour, label=name, large=True)
            for colour, (name, at) in enumerate(picks.items(), 1)
        ),
    )
    figure = Figure("sizes", "Error against size", Axis("Number of terms", whole=True), Axis("Held-out RMSE"), layers)
    message = (
        f"The error is lowest with {counted(int(sizes[scores.best]), 'term')}, and within one standard error with "
        f"{sizes[scores.simplest]}."
    )
    notice = Notice(OPTIMISTIC.code, "info", message, Remedy("Use the simplest", "formula", formulas[scores.simplest]))
    return Section(SECTIONS[1], (table,), (figure,)), [notice]


ANALYSIS = Analysis("validate", ValidateOptions, run, SECTIONS, ("candidates",), estimate, True, GROUP)
