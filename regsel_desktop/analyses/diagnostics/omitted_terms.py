"""The residuals against what the model has and what it lacks, ranked by what adding it would gain."""

import itertools
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import pydantic

from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.options import ModelOptions, Pick
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.fitting import fit_notices, fit_with_noise
from regsel_desktop.analyses.shared.plots import MOST_POINTS, jittered, level_means, scatter, smoother
from regsel_desktop.data.dataset import Column, Dataset
from regsel_desktop.data.expressions.evaluator import Evaluator
from regsel_desktop.data.expressions.nodes import Call, Name
from regsel_desktop.data.expressions.parser import parse_expression
from regsel_desktop.data.memo import MemoTopic
from regsel_desktop.design.coding import Regressor, regressors_of
from regsel_desktop.design.formula import Formula, Term
from regsel_desktop.design.frame import build_frame, parts_of
from regsel_desktop.design.leaks import predictor_columns
from regsel_desktop.design.sizes import is_in_range
from regsel_desktop.engine.distributions import f_tail, ratio
from regsel_desktop.messages import Notice, Refusal, counted
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.fitting import fit_on
from regsel_desktop.models.score_tests import Gain, Products, product_gains
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import PALETTE, Axis, Figure, Layer, Rule
from regsel_desktop.results.result import Result, Section, Selection, View
from regsel_desktop.results.tables import Field, Row, Table

VIEW = View("additions", "What is missing")
MOST_LEVELS = 200  # of a variable, and columns of a product
MOST_PRODUCTS = 5000
FIELDS = (
    Field("term", "Term to add", "text", "Pick one to see the residuals against it; Use adds it to the model."),
    Field("kind", "What it is", "text", "A variable left out, the square of one in the model, or a product of two."),
    fields.DF,
    Field("p_adjusted", "Adjusted p", "p", "Holm's p-value, which allows for the number of terms tried."),
    fields.PARTIAL_R2,
    Field("change", "ΔAIC", "score", "What adding it would do to AIC, on the same rows. Below zero is a gain."),
    Field("lost", "Rows lost", "count", "The rows of the model in which it has no value."),
)


class AdditionsOptions(ModelOptions, frozen=True):
    shown: Annotated[str | None, Pick("term")] = pydantic.Field(
        None, description="the term to draw the residuals against"
    )


@dataclass(frozen=True)
class Addition:
    term: Term
    kind: str
    drawn: Term  # what the residuals are drawn against
    gain: Gain | None = None


_RANKED = MemoTopic[Hashable, tuple[list[Addition], list[Row], int]]()


def run(data: Dataset, options: AdditionsOptions, progress: Progress) -> Result:
    fit = fit_with_noise(data, options, progress)
    key = (options.formula, options.weights)
    additions, rows, skipped = data.remember(_RANKED, key, lambda: _ranked(fit))
    if not additions:
        raise Refusal("The data has no other variable, and the model none to square or to cross.")
    drawn = next((each.drawn for each in additions if each.term.text == options.shown), additions[0].drawn)
    note = "Among many terms some gain by chance, so each p-value is adjusted for the number tried."
    section = Section(
        VIEW, (Table("additions", "Largest gain first", FIELDS, rows, note, picks="shown"),), (_figure(fit, drawn),)
    )
    notices = list(fit_notices(fit, options))
    if skipped:
        limits = f"{MOST_LEVELS} columns and {MOST_PRODUCTS:,} products"
        message = f"Not tried: {counted(skipped, 'term')} beyond the limits of {limits}."
        notices.append(Notice("not-tried", "info", message))
    return Result(fit.design.frame.n, (section,), tuple(notices), selection=Selection())


def _ranked(fit: Fit) -> tuple[list[Addition], list[Row], int]:
    additions, skipped = _additions(fit)
    formula, n = fit.design.formula, fit.design.frame.n
    written = str(formula).removesuffix(" + 1")
    pairs = []
    for each in additions:
        row: Row = {"term": str(each.term), "kind": each.kind, "option_value": each.term.text}
        row |= {
            "formula": written if each.term in formula.terms else f"{written} + {each.term.text}",
            **_test(each.gain, n),
        }
        pairs.append((each, row))
    pairs.sort(key=lambda pair: change if isinstance(change := pair[1].get("change"), float) else np.inf)
    rows = [row for _, row in pairs]
    _adjust_p_values([row for row in rows if "p" in row])
    return [each for each, _ in pairs], rows, skipped


def _adjust_p_values(rows: list[Row]) -> None:
    """By Holm's method."""
    p = np.array([row["p"] for row in rows], dtype=np.float64)
    order = np.argsort(p)
    adjusted = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    for place, value in zip(order, adjusted.tolist(), strict=True):
        rows[place]["p_adjusted"] = value


def _test(gain: Gain | None, n: int) -> Row:
    if gain is None or not gain.df or gain.rank + gain.df >= gain.n:
        return {"blank": "no gain to test"}
    left, df_residual = max(gain.sse - gain.ss, gain.sse * 1e-16), gain.n - gain.rank - gain.df
    f = float(ratio(gain.ss / gain.df, left / df_residual))
    change = float(gain.n * np.log(left / gain.sse) + 2 * gain.df)
    p = float(f_tail(f, gain.df, df_residual))
    return {
        "df": gain.df,
        "f": f,
        "p": p,
        "partial_r2": gain.ss / gain.sse,
        "change": change,
        "lost": n - gain.n or None,
    }


def _additions(fit: Fit) -> tuple[list[Addition], int]:
    formula, own = fit.design.formula, fit.design.frame
    data, used = own.data, {name for node in formula.variables for name in node.names()} | {own.weights_name}
    fair = set(predictor_columns(data, formula.response))
    outside = {name: column for name, column in data.columns.items() if name not in used and name in fair}
    narrow = [name for name, column in outside.items() if len(column.levels) <= MOST_LEVELS and is_in_range(column)]
    gappy = [name for name in narrow if outside[name].missing[own.rows].any()]
    whole = [Name(name) for name in narrow if name not in gappy]
    frame = build_frame(data, [formula], own.weights_name, whole)
    inside = [term for term in formula.terms if len(term.variables) == 1]
    absent = [Term((node,)) for node in whole if len(frame.levels.get(str(node), (0, 1))) > 1]

    base: list[Regressor] = []
    places = {}
    for term in (*inside, *absent):
        contrasts = [set(term.names) if fit.spans_constant else set[str]()]
        columns = regressors_of(Formula(formula.response, (term,)), frame, contrasts)[0]
        places[term] = range(len(base) + 1, len(base) + len(columns) + 1)
        base += columns
    tried: list[tuple[Addition, Products]] = [
        (Addition(term, "left out", term), [(0, at) for at in places[term]]) for term in absent
    ]
    untested = []
    for term in inside:
        (node,), columns = term.variables, [base[at - 1] for at in places[term]]
        is_power = frame.is_basis(str(node)) or (isinstance(node, Call) and node.function == "I")
        square = None if is_power or term.names[0] in frame.levels else Term((parse_expression(f"I({term.text}^2)"),))
        if square is None or square in formula.terms:
            untested.append(Addition(term, "in the model", term))
        else:
            tried.append((Addition(square, "curve", term), [(places[term][0],) * 2]))
    pairs = [(a, b) for a, b in itertools.combinations(inside, 2) if not a.columns & b.columns]
    present = set(formula.terms)
    pairs = [(a, b) for a, b in pairs if Term(a.variables + b.variables) not in present]
    kept = [(a, b) for a, b in pairs if len(places[a]) * len(places[b]) <= MOST_LEVELS][:MOST_PRODUCTS]
    for first, second in kept:
        product = Term(first.variables + second.variables)
        tried.append((Addition(product, "product", product), list(itertools.product(places[first], places[second]))))

    gains = product_gains(fit, frame, base, [products for _, products in tried])
    additions = [replace(addition, gain=gain) for (addition, _), gain in zip(tried, gains, strict=True)]
    for term in (Term((Name(name),)) for name in gappy):
        additions.append(Addition(term, "left out", term, _gain_on_fewer_rows(fit, term)))
    return additions + untested, len(outside) - len(narrow) + len(pairs) - len(kept)


def _gain_on_fewer_rows(fit: Fit, term: Term) -> Gain | None:
    formula, own = fit.design.formula, fit.design.frame
    larger = formula.with_terms([*formula.terms, term])
    try:
        frame = build_frame(own.data, [larger], own.weights_name)
        after, before = (fit_on(frame, each, fit.spec, fit.progress).solution for each in (larger, formula))
    except Refusal:
        return None
    return (
        None
        if before.is_perfect
        else Gain(after.rank - before.rank, max(before.sse - after.sse, 0), before.sse, before.rank, frame.n)
    )


def _figure(fit: Fit, term: Term) -> Figure:
    frame, residuals = fit.design.frame, fit.residuals * fit.root_weights
    evaluator = Evaluator(frame.data)
    parts = [(str(node), parts_of(evaluator.variable(node))[0].take(frame.rows)) for node in term.variables]
    # A number goes on the axis before a factor, and the factor with fewer levels gives the colours.
    (name, x), *rest = sorted(parts, key=lambda part: (part[1].is_factor, -len(part[1].levels)))
    groups = rest[0][1] if rest and rest[0][1].is_factor else None
    if rest and groups is None:
        name, x = (
            f"{term}, both centred",
            Column((x.values - x.values.mean()) * (rest[0][1].values - rest[0][1].values.mean())),
        )
    across, trend = (jittered(x.values), level_means) if x.is_factor else (x.values, smoother)
    layers: list[Layer] = [Rule("y", 0.0, colour="muted")]
    if groups is None or len(groups.levels) > len(PALETTE):
        layers += [scatter(across, residuals, frame.rows), trend(x.values, residuals)]
    else:
        for code, level in enumerate(groups.levels):
            own = groups.values == code
            layers.append(
                scatter(across[own], residuals[own], frame.rows[own], code, level, MOST_POINTS // len(groups.levels))
            )
            layers.append(replace(trend(x.values[own], residuals[own]), colour=code))
    axis = Axis(name, list(x.levels) if x.is_factor else None)
    return Figure("residuals", f"Residuals against {term}", axis, Axis("Residual"), tuple(layers))


ANALYSIS = Analysis(
    name="additions",
    options=AdditionsOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("additions", "Terms left out", ("additions",), optional=True),),
)
