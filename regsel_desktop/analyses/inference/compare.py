"""Models side by side on common rows: nested F tests and criteria."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
import pydantic

from regsel_desktop.actions import WindowCommand
from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.options import TestOptions, model_names, value_label
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.coefficients import statistics
from regsel_desktop.analyses.shared.records import errors_sentence, models_record
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.coding import CONSTANT
from regsel_desktop.design.formula import read_formulas
from regsel_desktop.design.frame import build_frame
from regsel_desktop.design.matrix import Reduced, build_design, reduce
from regsel_desktop.engine.criteria import Criterion, akaike_weights
from regsel_desktop.engine.distributions import f_critical, f_tail, ratio
from regsel_desktop.engine.linear.extra_squares import wald
from regsel_desktop.messages import Notice, Refusal, Remedy, listed
from regsel_desktop.models.fit import Fit, fit_design
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.models import criteria_keys, is_perfect, share_keys, use_models
from regsel_desktop.results.figures import Axis, Figure, bars
from regsel_desktop.results.formatting import p_phrase, percent
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import Field, Row, Table

VIEW = View("comparison", "Comparison")
MAX_MODELS = 50
MODEL = Field("model", "Model", "text", "The model's name.")
PAIR = Field("test", "Test", "text", "The smaller model, then the larger.")
HYPOTHESIS = Field("hypothesis", "Null hypothesis", "text", "What is true if the smaller model is enough.")


class CompareOptions(TestOptions, frozen=True):
    formulas: tuple[str, ...] = pydantic.Field(description="two or more models; '. ~ . - x' is the other without x")
    names: tuple[str, ...] = pydantic.Field((), description="a name for the next model")
    searched: tuple[str, ...] = pydantic.Field((), description="the names of the models that a search chose")
    by: Criterion = pydantic.Field("aicc", title="Weigh by", description="the criterion for deltas and weights")


@dataclass(frozen=True)
class Named:
    name: str
    fit: Fit


def run(data: Dataset, options: CompareOptions, progress: Progress) -> Result:
    if len(options.formulas) < 2:
        message = "Comparing takes two or more models. Keep this one, then change it."
        raise Refusal(message, remedy=Remedy("Keep model", WindowCommand("keep-model")))
    if len(options.formulas) > MAX_MODELS:
        raise Refusal(f"These are too many models to compare: the limit is {MAX_MODELS}.")
    formulas = read_formulas(options.formulas, data)
    frame = build_frame(data, formulas, options.weights)
    designs = [build_design(formula, frame) for formula in formulas]
    joint = reduce(frame, [column for design in designs for column in design.columns], progress)
    names = model_names(options.names, len(options.formulas))
    models = [Named(name, fit_design(d, progress, options.se)) for name, d in zip(names, designs, strict=False)]

    tests, notices = _tests(sorted(models, key=lambda model: model.fit.solution.rank), joint, options.level)
    notices += [replace(n, message=f"{model.name}: {n.message}") for model in models for n in model.fit.own_notices]
    notices += searched_notices(options.searched)
    table = _models_table(models, options.by)
    weights = np.array([row["weight"] for row in table.rows], dtype=np.float64)
    title = f"Support by {fields.CRITERIA[options.by].label}"
    figure = Figure("weights", title, Axis("Weight among these models"), Axis("", names), (bars(weights),))
    sentence = f"We compared {len(models)} models on {frame.n:,} common rows by {value_label(options.by)}"
    sentence += " and by F tests of nested pairs." if tests.rows else "."
    record = models_record(frame, formulas, sentence, errors_sentence(options.se, options.level))
    section = Section(VIEW, (table, tests), (figure,))
    return Result(frame.n, (section,), (*frame.notices, *notices), record=record)


def searched_notices(names: tuple[str, ...]) -> list[Notice]:
    if not names:
        return []
    message = f"Chosen by a search on these data, so with optimistic p-values and R²: {listed(names)}."
    return [Notice("selected-model", "info", message)]


def _models_table(models: list[Named], by: Criterion) -> Table:
    rows = [statistics(model.fit) for model in models]
    scores = np.array([row[by] for row in rows], dtype=np.float64)
    deltas = scores - np.fmin.reduce(scores)
    for row, model, delta, weight in zip(rows, models, deltas.tolist(), akaike_weights(scores).tolist(), strict=True):
        formula = model.fit.design.formula
        terms = [str(term) for term in (*formula.terms, *formula.offsets)]
        if not formula.intercept:
            terms.insert(0, "0")
        row |= {"model": model.name, "formula": str(formula), "terms": terms, "delta": delta, "weight": weight}
        row["strong"] = delta == 0
        if not model.fit.spans_constant:  # uncentred, they cannot stand in one column with the others
            row["r2"] = row["adj_r2"] = None
    shown = (MODEL, fields.AIC, fields.AICC, fields.BIC, fields.DELTA, fields.WEIGHT, fields.ADJ_R2, fields.TERMS)
    return Table("models", "Models", (*shown, fields.DF_RESIDUAL, fields.SSE), rows)


def _is_nested(small: Fit, large: Fit, joint: Reduced) -> bool:
    """The larger model must reach the smaller's columns, and the difference between their offsets."""
    if small.spans_constant and not large.spans_constant:
        return False
    centre = large.spans_constant
    wanted = [*(column for column in small.estimable if column != CONSTANT), small.design.response]
    columns, scale = joint.reduction.coordinates(joint.places([*wanted, large.design.response]), centre)
    columns[:, -2] -= columns[:, -1]
    scale[-2] = scale[-2:].max()
    return large.spans(joint, columns[:, :-1] / scale[:-1], centre)


def _tests(models: list[Named], joint: Reduced, level: float) -> tuple[Table, list[Notice]]:
    notices = []
    if all(_is_nested(small.fit, large.fit, joint) for small, large in itertools.pairwise(models)):
        rows = [_test(small, large, models[-1].fit, level) for small, large in itertools.pairwise(models)]
    else:
        every = itertools.combinations(range(len(models)), 2)
        nested = [(i, j) for i, j in every if _is_nested(models[i].fit, models[j].fit, joint)]
        nearest = [(i, j) for i, j in nested if not any((i, k) in nested and (k, j) in nested for k in range(i, j))]
        rows = [_test(models[i], models[j], models[j].fit, level) for i, j in nearest]
        message = "The models are not nested, so no F test applies. Compare them by their criteria."
        if rows:
            message = "Not all models are nested. Each nested pair is tested against its own larger model."
        notices.append(Notice("not-nested", "info", message))
    shown = (PAIR, fields.DF, fields.SS, fields.F, fields.F_CRITICAL, fields.P, fields.PARTIAL_R2, HYPOTHESIS)
    return Table("tests", "Nested F tests", shown, rows, _conclusion(rows[-1], level) if rows else ""), notices


def _test(small: Named, large: Named, reference: Fit, level: float) -> Row:
    lesser, greater = small.fit.solution, large.fit.solution
    df = greater.rank - lesser.rank
    ss = max(lesser.sse - greater.sse, 0.0) if df else 0.0
    if reference.se == "classical":
        statistic, df_residual = ss / reference.solution.mse, reference.solution.df_residual
    else:
        statistic, df_residual = _robust_wald(small.fit, large.fit), greater.df_residual
    f = float(ratio(statistic, df))
    return {
        "test": f"{small.name} → {large.name}",
        "smaller": small.name,
        "larger": large.name,
        "df": df,
        "df_residual": df_residual,
        "ss": ss,
        "f": f,
        "p": float(f_tail(f, df, df_residual)),
        "partial_r2": float(ratio(ss, 0 if lesser.is_perfect else lesser.sse)),
        "f_critical": f_critical(level, df, df_residual),
        "hypothesis": _hypothesis(small, large) if df else "None: these are one model, written in two ways.",
    }


def _robust_wald(small: Fit, large: Fit) -> float:
    """Test the directions of the larger model that the smaller one lacks."""
    rank = large.solution.rank
    inner, effects = np.zeros((rank, small.solution.rank)), np.zeros(rank)
    for rows, block in large.blocks(small.estimable):
        weighted = large.rotate(block[:, :rank]).T * large.root_weights[rows] ** 2
        inner += weighted @ small.rotate(block[:, rank:])
        effects += weighted @ small.residuals[rows]
    return wald(np.linalg.qr(inner, mode="complete")[0][:, small.solution.rank :].T, effects, large.covariance)


def _hypothesis(small: Named, large: Named) -> str:
    lesser, greater = small.fit.design.formula, large.fit.design.formula
    if not set(lesser.terms) <= set(greater.terms) or lesser.offsets != greater.offsets:
        return f"The restrictions that turn {large.name} into {small.name} hold."
    added = ["the intercept"] if greater.intercept and not lesser.intercept else []
    added += [str(term) for term in greater.terms if term not in lesser.terms]
    given = f" once {listed(map(str, lesser.terms), 5)} {'is' if len(lesser.terms) == 1 else 'are'} in the model"
    return f"{listed(added)} {'adds' if len(added) == 1 else 'add'} nothing{given if lesser.terms else ''}."


def _conclusion(test: Row, level: float) -> str:
    p = test["p"]
    if not isinstance(p, float) or np.isnan(p):
        return ""
    verdict = "fits better than" if p < 1 - level else "is not shown to fit better than"
    finding = f"{test['larger']} {verdict} {test['smaller']} at the {percent(round(1 - level, 10))} level"
    return f"{finding} ({p_phrase(p)}). Null hypothesis: {test['hypothesis']}"


def check_in_r(checks: Checks, options: CompareOptions, result: Result) -> None:
    formulas = use_models(checks, result, options.weights)
    models = result.tables["models"].rows
    if not all(formula.intercept for formula in formulas):
        checks.withhold("adj_r2", "an uncentred R-squared cannot stand beside centred ones")
    checks.check(
        "models",
        "statistics(models)",
        models,
        criteria_keys(checks, result) + share_keys(checks, formulas).replace(" r2", ""),
    )
    if is_perfect(result):
        checks.unchecked.append("the weights, since a model fits perfectly")
    else:
        checks.check("weights", f"support(statistics(models)${options.by})", models, "delta weight")
    place = {row["model"]: at for at, row in enumerate(models)}
    chained = not any(notice.code == "not-nested" for notice in result.notices)
    tests = result.tables["tests"].rows
    for row in tests:
        small, large = place[row["smaller"]], place[row["larger"]]
        largest = place[tests[-1]["larger"]] if chained else large
        pair = f"models[[{small + 1}]], models[[{large + 1}]]"
        if options.se == "classical":
            keys = "df f p" if is_perfect(result) else "df ss f p"
            checks.check(str(row["test"]), f"nested({pair}, models[[{largest + 1}]])", [row], keys)
        elif row["df"]:
            checks.check(str(row["test"]), f'nested_wald({pair}, "{options.se}")', [row], "df f p")


ANALYSIS = Analysis(
    name="compare",
    options=CompareOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("compare", "Comparison of models", ("models", "tests")),),
    check_in_r=check_in_r,
    arguments=("formulas",),
)
