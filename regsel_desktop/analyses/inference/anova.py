"""Sums of squares of Types I, II and III."""

from typing import Literal

import numpy as np
import pydantic

from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.options import InferenceOptions, Level
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.fitting import fit_model
from regsel_desktop.analyses.shared.records import model_record
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.coding import search_contrasts
from regsel_desktop.design.hierarchy import margins
from regsel_desktop.design.matrix import build_design
from regsel_desktop.engine.distributions import f_tail, ratio
from regsel_desktop.engine.linear.extra_squares import Extra, extra_squares, sequential_squares
from regsel_desktop.messages import Refusal
from regsel_desktop.models.fit import Fit, fit_design
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.models import is_perfect, use_model
from regsel_desktop.results.figures import Axis, Figure, Layer, bars
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import ALL_COEFFICIENTS, Field, Row, Table

VIEW = View("squares", "Sums of squares")
SOURCE = Field("source", "Source", "text", "A term, and after the bar what is already in the model when it is tested.")
MS = Field("ms", "MS", "number", "Mean square: the sum of squares per degree of freedom.")
FIELDS = (SOURCE, fields.DF, fields.SS, MS, fields.F, fields.P, fields.PARTIAL_R2)
TITLES = {1: "Sequential (Type I)", 2: "Adjusted (Type II)", 3: "Adjusted (Type III)"}
NOTES = {
    1: "Each term is tested after those above it, so the order of the terms matters.",
    2: "Each term is tested after all others, except interactions that contain it.",
    3: "Each term is tested after all others, with factors coded to sum to zero.",
}
FAINT_PERCENT = 15  # when less is explained, the residuals dwarf the terms


class AnovaOptions(InferenceOptions, frozen=True):
    level: Level = pydantic.Field(0.95, description="no effect here: there are no intervals")
    type: Literal[1, 2, 3] = pydantic.Field(1, title="Type", description="the type of sums of squares")


def run(data: Dataset, options: AnovaOptions, progress: Progress) -> Result:
    fit = fit_model(data, options, progress)
    sequential = sequential_squares(fit.solution, fit.robust_covariance)
    if options.type == 1:
        tables = (_sequential_table("anova", fit, sequential), _adjusted_table("type2", fit, 2))
    else:
        tables = (_adjusted_table("anova", fit, options.type), _sequential_table("type1", fit, sequential))
    sentence = f"Terms were tested with Type {'I' * options.type} sums of squares."
    if options.se != "classical":
        sentence = f"Terms were tested by Wald tests of the Type {'I' * options.type} hypotheses."
    section = Section(VIEW, tables, _figures(fit, sequential))
    return Result(fit.design.frame.n, (section,), fit.notices, record=model_record(fit.design, sentence))


def _row(term: str, source: str, extra: Extra, fit: Fit) -> Row:
    f = float(ratio(extra.wald, extra.df))
    explicable = extra.smaller_sse if extra.df and extra.smaller_sse > fit.solution.problem.perfect_sse else 0
    return {
        "term": term,
        "source": source,
        "df": extra.df,
        "ss": extra.ss,
        "ms": float(ratio(extra.ss, extra.df)),
        "f": f,
        "p": float(f_tail(f, extra.df, fit.solution.df_residual)),
        "partial_r2": float(ratio(extra.ss, explicable)),
    }


def _untested(name: str, df: int, ss: float, ms: float | None) -> Row:
    return {"term": name, "source": name, "df": df, "ss": ss, "ms": ms, "f": None, "p": None, "partial_r2": None}


def _residuals(fit: Fit) -> Row:
    return _untested("Residuals", fit.solution.df_residual, fit.solution.sse, fit.solution.mse)


def _note(fit: Fit, kind: int) -> str:
    if fit.se == "classical":
        return NOTES[kind]
    return f"{NOTES[kind]} F is a Wald test with {fit.se} standard errors."


def _sequential_table(name: str, fit: Fit, extras: list[Extra]) -> Table:
    terms = [str(term) for term in fit.design.formula.terms]
    problem, rows = fit.solution.problem, []
    total = float(problem.y @ problem.y)
    if extras:
        every = np.ones(len(fit.design.regressors), np.bool_)
        whole = extra_squares(fit.solution, every, ~every, fit.robust_covariance)
        rows.append({**_row("Regression", "Regression", whole, fit), "strong": True})
    for place, (term, extra) in enumerate(zip(terms, extras, strict=True)):
        before = ", ".join(terms[:place] if place <= 3 else [terms[0], "…", terms[place - 1]])
        rows.append(_row(term, f"{term} | {before}" if before else term, extra, fit))
    rows += [_residuals(fit), {**_untested("Total", problem.n - problem.intercept, total, None), "strong": True}]
    note = _note(fit, 1)
    if not problem.intercept:
        note += " Without an intercept, the total is about zero."
    return Table(name, TITLES[1], FIELDS, rows, note, print_limit=ALL_COEFFICIENTS)


def _adjusted_table(name: str, model: Fit, kind: int) -> Table:
    formula, frame = model.design.formula, model.design.frame
    if kind == 3:
        fit = fit_design(build_design(formula, frame, sum_to_zero=True), model.progress, model.se)
        if len(fit.solution.kept) < len(fit.solution.columns):
            raise Refusal("Type III is undefined where a column is not estimable, as with an empty cell. Use Type II.")
    else:
        fit = _recoded(model)
    contained, term_of = margins(formula.terms), fit.design.term_of
    rows = []
    for place, term in enumerate(formula.terms):
        model.progress.check()
        above = np.array([kind == 2 and place in inner for inner in contained])
        rows.append(
            _row(
                str(term),
                str(term),
                extra_squares(fit.solution, term_of == place, above[term_of], fit.robust_covariance),
                fit,
            )
        )
    return Table(name, TITLES[kind], FIELDS, [*rows, _residuals(fit)], _note(fit, kind), print_limit=ALL_COEFFICIENTS)


def _recoded(fit: Fit) -> Fit:
    """The same model, coded so that taking out a term's columns gives the model without that term."""
    formula, frame = fit.design.formula, fit.design.frame
    design = build_design(formula, frame, search_contrasts(formula, frame))
    if design.regressors == fit.design.regressors:
        return fit
    recoded = fit_design(design, fit.progress, fit.se)
    return recoded if recoded.solution.rank == fit.solution.rank else fit


def _figures(fit: Fit, extras: list[Extra]) -> tuple[Figure, ...]:
    """One bar for the total, cut into steps so that every piece can be named."""
    pieces = np.array([*(extra.ss for extra in extras), fit.solution.sse])
    ends = 100 * ratio(np.cumsum(pieces), pieces.sum())
    starts, explained = np.append(0, ends[:-1]), np.arange(len(pieces)) < len(extras)
    layers: tuple[Layer, ...] = (
        bars(np.where(explained, ends, np.nan), starts),
        bars(np.where(explained, np.nan, ends), starts, colour="muted"),
    )
    names = Axis("", [*map(str, fit.design.formula.terms), "Residuals"])
    whole = Figure("squares", "Where the sum of squares goes", Axis("Share of the total, in order (%)"), names, layers)
    if not extras or not ends[-2] < FAINT_PERCENT:
        return (whole,)
    part = Figure("explained", "Where the explained part goes", whole.x, Axis("", (names.names or [])[:-1]), layers[:1])
    return part, whole


def check_in_r(checks: Checks, options: AnovaOptions, result: Result) -> None:
    formula = use_model(checks, result, options.weights)
    if not formula.terms or is_perfect(result):
        raise Refusal("It has no tests.")
    for name, table in result.tables.items():
        kind = options.type if name == "anova" else int(name[-1])
        rows = table.rows[1:-2] if kind == 1 else table.rows[:-1]
        checks.check(f"Type {'I' * kind}", f'squares(m, {kind}, "{options.se}")', rows, "df ss f p")
        if kind == 1 and table.rows[0]["df"]:
            checks.check("Regression", f'wald(m, "{options.se}", picking(m, m$assign > 0))', table.rows[:1], "df f p")
    checks.unchecked.append("the partial R-squared and the totals")


ANALYSIS = Analysis(
    name="anova",
    options=AnovaOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("anova", "Analysis of variance", ("anova", "type1", "type2")),),
    check_in_r=check_in_r,
)
