"""A methods paragraph, drafted from the steps, the model and the analyses of a report."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from regsel_desktop import __version__
from regsel_desktop.analyses.analysis import value_label
from regsel_desktop.analyses.splitting import folds_of
from regsel_desktop.analyses.validate import PENALTIES
from regsel_desktop.data.expressions.nodes import Name
from regsel_desktop.data.steps import Drop, EditCell, Rename
from regsel_desktop.design.formula import read_formula, read_formulas
from regsel_desktop.design.frame import build_frame
from regsel_desktop.export.answers import Answers
from regsel_desktop.messages import Refusal, counted, listed
from regsel_desktop.project.kept import searched_rows_of
from regsel_desktop.project.report import TOPICS, model_if_any
from regsel_desktop.project.state import Project
from regsel_desktop.project.terms import candidates_of
from regsel_desktop.results.formatting import count, number, percent
from regsel_desktop.results.result import Result

MOST_NAMED = 30
WAYS = {
    "forward": "forward selection",
    "backward": "backward elimination",
    "both": "stepwise selection in both directions",
    "subsets": "a search of all subsets",
}


def methods_paragraph(answers: Answers, sections: Sequence[str]) -> str:
    project = answers.project
    sentences = [*_data(project)]
    done, seeds = {}, []
    for name in dict.fromkeys(TOPICS[key].analysis for key in TOPICS if key in sections):
        if name in SENTENCES:
            try:
                done[name] = answers.get(name)
            except Refusal:
                continue
    searches = [result for request, result in done.values() if hasattr(request.options, "candidates")]
    sentences += _model(project)
    if searches:
        sentences += _candidates(project, searches[0].n)
    for name, (request, result) in done.items():
        options: Any = request.options
        sentences.append(SENTENCES[name](options, result, project))
        if hasattr(options, "seed") and name != "agreement" and getattr(options, "mediator", True):
            seeds.append(str(options.seed))
    seeded = f", with random numbers from seed {listed(dict.fromkeys(seeds))}" * bool(seeds)
    return " ".join([*filter(None, sentences), f"The analysis was done in RegSel {__version__}{seeded}."])


def _data(project: Project) -> Iterator[str]:
    yield f"The data ({project.table.name}) had {counted(project.table.data.row_count, 'row')}."
    applied = [step for step, fault in zip(project.work.steps, project.prepared.faults, strict=True) if not fault]
    # An edit's own words would give a cell's value away.
    steps = [str(step) for step in applied if not isinstance(step, EditCell | Rename | Drop)]
    if steps:
        yield f"They were prepared in this order: {'; '.join(step[0].lower() + step[1:] for step in steps)}."
    if edits := [step.column for step in applied if isinstance(step, EditCell)]:
        yield f"{counted(len(edits), 'cell')} of {listed(dict.fromkeys(edits))} {_was(len(edits))} edited by hand."
    if gone := project.data.row_count - int(project.data.available.sum()):
        yield f"Filters and exclusions set aside {counted(gone, 'row')}."


def _was(number: int) -> str:
    return "was" if number == 1 else "were"


def _model(project: Project) -> Iterator[str]:
    work, model = project.work, model_if_any(project)
    if model is None:
        return
    try:
        frame = build_frame(project.data, [model], work.weights)
    except Refusal as refusal:
        yield f"The model could not be fitted. {refusal}"
        return
    terms = listed(map(str, (*model.terms, *model.offsets)), MOST_NAMED) or "a constant"
    how = f"least squares weighted by {work.weights}" if work.weights else "ordinary least squares"
    origin = ", without an intercept," * (not model.intercept)
    yield f"We regressed {model.response} on {terms}{origin} by {how}, using {counted(frame.n, 'row')}."
    if frame.gaps:
        lost = int(np.logical_or.reduce(list(frame.gaps.values())).sum())
        causes = listed((f"{name} ({int(rows.sum()):,})" for name, rows in frame.gaps.items()), MOST_NAMED)
        yield f"{counted(lost, 'row')} {_was(lost)} left out for missing values in {causes}."
    yield from (notice.message for notice in frame.notices if notice.code == "zero-weights")
    factors = [name for name in frame.levels if name != str(model.response)]
    if factors and model.intercept:
        baselines = (f"{frame.column(name).levels[frame.levels[name][0]]} for {name}" for name in factors)
        yield f"The baseline {'level was' if len(factors) == 1 else 'levels were'} {listed(baselines, MOST_NAMED)}."
    errors = "classical" if work.se == "classical" else f"heteroscedasticity-consistent ({work.se})"
    yield f"Tests and {percent(work.level)} intervals use {errors} standard errors."
    if searched_rows_of(work, model) is not None:
        yield "A search on the same data chose this model, so its p-values and R² are optimistic."


def _candidates(project: Project, rows: int) -> Iterator[str]:
    work, terms = project.work, candidates_of(project).terms
    names = listed(map(str, terms), MOST_NAMED)
    yield f"Searches ran over {counted(len(terms), 'candidate term')} ({names}) on the {rows:,} rows complete in all."
    rules = ["an interaction needed its margins"] * any(len(term.variables) > 1 for term in terms)
    rules += ["a power needed its lower powers"] * work.powers
    locked = [text for text in work.locked if text in {term.text for term in terms}]
    rules += [f"{listed(locked, MOST_NAMED)} {_was(len(locked))} always included"] * bool(locked)
    rules += [f"{first} never appeared with {second}" for first, second in work.apart]
    rules += [] if work.max_terms is None else [f"a model had at most {counted(work.max_terms, 'term')}"]
    if rules:
        yield f"In these searches, {'; '.join(rules)}."


def _search(method: str, options: Any) -> str:
    if options.by == "p":
        return f"{WAYS[method]} by F tests (α to enter {options.enter:g}, α to leave {options.leave:g})"
    return f"{WAYS[method]} by {value_label(options.by)}"


def _split(options: Any, project: Project) -> str:
    data = project.data
    formulas = [read_formula(options.candidates, data)]
    for text in getattr(options, "formulas", ()):
        with suppress(Refusal):  # the validation has passed over that model too
            formulas += read_formulas([options.candidates, text], data)
    return folds_of(build_frame(data, formulas, options.weights, list(map(Name, options.splitting))), options)[1]


def _stepwise(options: Any, result: Result, project: Project) -> str:
    chosen = listed((str(row["term"]) for row in result.tables["selected"].rows), MOST_NAMED) or "no terms"
    how = f", starting from {options.start}," * bool(options.start) + ", along the whole path," * options.whole_path
    search = _search(options.direction, options)
    return f"{search[0].upper()}{search[1:]}{how.replace(',,', ',')} chose {chosen}."


def _subsets(options: Any, result: Result, project: Project) -> str:
    facts, by = result.tables["search"].rows[0], value_label(options.by)
    if not result.finished:
        return f"A search of the subsets by {by} was stopped before its end, so its leaders are not proved best."
    models = count(facts["models"]) + " " if isinstance(facts["models"], int | float) else ""
    over = "all of them" if facts["weights_over"] == "all" else "the listed models only"
    weights = f", with weights and averages taken over {over}" * ("importance" in result.tables)
    return f"An exact search ranked the {models}admissible models by {by}{weights}."


def _effect(options: Any, result: Result, project: Project) -> str:
    text = f"The effect of {options.of} was estimated unadjusted, adjusted, and with covariates chosen by "
    text += f"{_search(options.method, options)}."
    for role in ("confounder", "moderator"):
        text += f" We examined {getattr(options, role)} as a {role}." * bool(getattr(options, role))
    resampled = f"a percentile interval from {options.resamples:,} bootstrap resamples"
    return text + f" Its indirect effect through {options.mediator} has {resampled}." * bool(options.mediator)


def _validate(options: Any, result: Result, project: Project) -> str:
    rivals = [str(row["label"]) for row in result.tables["error"].rows if row["procedure"] in (*WAYS, "stepwise")]
    rivals += [label for key, (label, _) in PENALTIES.items() if key in options.rivals]
    names = listed(label[0].lower() + label[1:] for label in rivals)
    return (
        f"Prediction error was estimated by {_split(options, project)}, with {_search(options.method, options)} "
        f"redone on the training rows alone{f', beside {names} on the same split' * bool(names)}."
    )


def _penalized(options: Any, result: Result, project: Project) -> str:
    name = {1: "A lasso", 0: "A ridge regression"}.get(options.alpha, f"An elastic net (α = {options.alpha:g})")
    if options.lambda_ is not None:
        return f"{name} was fitted on standardised columns with λ = {number(options.lambda_)}."
    rule = "of lowest error" if options.rule == "best" else "within one standard error of the lowest error"
    return f"{name} was fitted on standardised columns, with the penalty {rule} by {_split(options, project)}."


SENTENCES: dict[str, Callable[[Any, Result, Project], str]] = {
    "vif": lambda options, *_: (
        "Collinearity was measured by generalised variance inflation factors"
        + ("." if options.prune is None else f", and pruning was tried at a limit of {options.prune:g}.")
    ),
    "stepwise": _stepwise,
    "subsets": _subsets,
    "sizes": lambda _, result, __: (
        "An exact search found the best model of each size."
        if result.finished
        else "A search for the best model of each size was stopped before its end."
    ),
    "penalized": _penalized,
    "anova": lambda options, *_: f"Terms were tested with Type {'I' * options.type} sums of squares.",
    "compare": lambda options, result, _: (
        f"We compared {len(options.formulas)} models on {result.n:,} common rows by "
        f"{value_label(options.by)}{' and by F tests of nested pairs' * bool(result.tables['tests'].rows)}."
    ),
    "effect": _effect,
    "diagnose": lambda *_: "Assumptions were checked with residual plots and tests of the residuals.",
    "boxcox": lambda *_: "The power of the response was judged by its Box-Cox likelihood.",
    "luck": lambda options, _, project: (
        f"The optimism of {_search(options.method, options)} was measured by "
        f"{_split(options, project)}, {options.trials:,} bootstrap resamples and as many shuffles of the response."
    ),
    "validate": _validate,
    "stability": lambda options, *_: (
        f"To judge its stability, {_search(options.method, options)} was repeated on "
        f"{options.resamples:,} {'bootstrap resamples' if options.scheme == 'bootstrap' else 'subsamples'}."
    ),
    "agreement": lambda _, result, __: (
        f"We compared the terms chosen by {len(result.tables['searches'].rows)} combinations of search and criterion."
    ),
}
