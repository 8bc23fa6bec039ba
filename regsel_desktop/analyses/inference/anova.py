"""Sums of squares, or the analysis of deviance, of Types I, II and III."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pydantic

from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.inference._mixed_r_checks import check_mixed_anova
from regsel_desktop.analyses.options import InferenceOptions, Level
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.coefficients import cells_of_test
from regsel_desktop.analyses.shared.fitting import fit_model, fit_notices
from regsel_desktop.analyses.shared.groups import clustering
from regsel_desktop.analyses.shared.plots import most_important
from regsel_desktop.analyses.shared.records import model_record, name_of_test
from regsel_desktop.analyses.shared.vocabulary import vocabulary_of
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.coding import search_contrasts
from regsel_desktop.design.hierarchy import curve_serves_as_line, search_needs
from regsel_desktop.design.matrix import build_design
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.messages import Refusal, counted
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.fitting import fit_design
from regsel_desktop.models.inference import Test
from regsel_desktop.models.mixed.linear import LinearMixedFit
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.mixed import has_mixed_model
from regsel_desktop.rcode.models import is_perfect, keys_of_test, use_model
from regsel_desktop.results.figures import Axis, Figure, bars
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import ALL_COEFFICIENTS, Field, Role, Row, Table

VIEW = View("squares", "Tests of terms")
SOURCE = Field("source", "Source", "text", "A term, and after the bar what is already in the model when it is tested.")
MS = Field("ms", "MS", "number", "Mean square: the sum of squares per degree of freedom.")
TITLES = {1: "Sequential (Type I)", 2: "Adjusted (Type II)", 3: "Adjusted (Type III)"}
NOTES = {
    1: "Each term is tested after those above it, so the order of the terms matters.",
    2: "Each term is tested after all others, except interactions that contain it.",
    3: "Each term is tested after all others, with factors coded to sum to zero.",
}
AGREEMENT = 1e-7  # relative; tests that are closer differ only by rounding
FAINT_PERCENT = 15  # when less is explained, the residuals dwarf the terms
SQUARES_HELP = (
    "Each row tests a whole term, with all the levels of a category at once. SS is the variation in the response that "
    "the term accounts for, and a small p says that this is more than chance would give. The sequential table credits "
    "shared variation to the term that comes first; an adjusted table credits it to neither."
)
DEVIANCE_HELP = (
    "Each row tests a whole term, with all the levels of a category at once. The deviance is how much worse the model "
    "fits without the term, and a small p says that this is more than chance would give. The sequential table credits "
    "what terms share to the one that comes first; an adjusted table credits it to neither."
)
MIXED_HELP = (
    "Each row tests a whole term, with all the levels of a category at once. A term that differs only between groups "
    "is judged against the groups' variation, so its error df is near the number of groups, not of rows. The "
    "sequential table credits what terms share to the one that comes first; an adjusted table credits it to neither."
)
DROP = replace(fields.DEVIANCE, help="What the term takes off the deviance: twice its gain in log-likelihood.")


class AnovaOptions(InferenceOptions, frozen=True):
    level: Level = pydantic.Field(0.95, description="no effect here: there are no intervals")
    type: Literal[1, 2, 3] = pydantic.Field(1, title="Type", description="the type of sums of squares")


def run(data: Dataset, options: AnovaOptions, progress: Progress) -> Result:
    fit = fit_model(data, options, progress)
    if isinstance(fit, LinearMixedFit):
        return _of_linear_mixed(fit, options)
    sequential = fit.sequential_tests()
    tables = [
        _sequential_table(name, fit, sequential) if kind == 1 else _adjusted_table(name, fit, kind)
        for name, kind in _tables_for(options).items()
    ]
    if _agree(*tables):
        tables = [_in_any_order(tables[0], tables[1], fit, options.type), replace(tables[1], is_repeat=True)]
    sentence = f"Terms were tested with Type {'I' * options.type} sums of squares."
    if not fit.spec.is_least_squares:
        sentence = f"Terms were tested by {name_of_test(fit)}s of the Type {'I' * options.type} hypotheses."
    elif options.se != "classical":
        sentence = f"Terms were tested by Wald tests of the Type {'I' * options.type} hypotheses."
    section = Section(VIEW, tuple(tables), _figures(fit, sequential))
    return Result(fit.n, (section,), fit_notices(fit, options), record=model_record(fit.design, sentence))


def _agree(first: Table, second: Table) -> bool:
    """Whether they test each term alike, as in a balanced trial."""
    keys = ("df", "ss", "deviance", "p")
    tests = [
        np.array([[row.get(key) for key in keys] for row in table.rows_with_role("term")], dtype=np.float64)
        for table in (first, second)
    ]
    return np.allclose(tests[0], tests[1], rtol=AGREEMENT, atol=0, equal_nan=True)


def _in_any_order(table: Table, other: Table, fit: Fit, kind: int) -> Table:
    """The table as it stands alone, when the order of the terms changes no test."""
    title = "Analysis of variance" if fit.spec.is_least_squares else "Analysis of deviance"
    note = table.note.replace(NOTES[kind], f"Types I and {'I' * max(kind, 2)} give the same tests here.")
    if kind > 1:
        return replace(table, title=title, note=note)
    # The sequential partial R² still depends on the order, so people read the adjusted one.
    adjusted = iter(other.rows_with_role("term"))
    rows = []
    for row in table.rows:
        share = (next(adjusted) if row["role"] == "term" else row)["partial_r2"]
        rows.append(row | {"source": row["term"], "partial_r2_type2": share})
    shown = (*table.fields[:-1], replace(table.fields[-1], key="partial_r2_type2"))
    return replace(table, title=title, fields=shown, rows=rows, note=note)


def _of_linear_mixed(fit: LinearMixedFit, options: AnovaOptions) -> Result:
    """Each term has its own noise, so there are no sums of squares that add up."""
    names = [str(term) for term in fit.design.formula.terms]
    shown = (SOURCE, fields.DF, fields.DF_DENOMINATOR, fields.F, fields.P)
    tables = []
    for name, kind in _tables_for(options).items():
        tests = fit.sequential_tests() if kind == 1 else _adjusted_tests(fit, kind)[1]
        sources = _sequential_sources(names) if kind == 1 else names
        rows: list[Row] = [
            {"role": "term", "term": term, "source": source, **cells_of_test(test)}
            | {"df_denominator": test.df_denominator if test.df else None}
            for term, source, test in zip(names, sources, tests, strict=True)
        ]
        note = f"{NOTES[kind]} F is a Wald test, with Satterthwaite's degrees of freedom."
        tables.append(Table(name, TITLES[kind], shown, rows, note, print_limit=ALL_COEFFICIENTS, help=MIXED_HELP))
    sentence = (
        f"Terms were tested by F tests of the Type {'I' * options.type} hypotheses, with Satterthwaite's degrees of "
        "freedom."
    )
    section = Section(VIEW, tuple(tables), _f_figures(tables[0], names))
    return Result(fit.n, (section,), fit_notices(fit, options), record=model_record(fit.design, sentence))


def _f_figures(table: Table, names: list[str]) -> tuple[Figure, ...]:
    if not names:
        return ()
    statistics = np.array([row["f"] for row in table.rows], dtype=np.float64)
    chosen = most_important(statistics, keep_order=True)
    title = chosen.title("The F of each term", "largest")
    x = Axis("F (about 1 by chance alone)")
    return (Figure("f", title, x, Axis("", chosen.names(names)), (bars(statistics[chosen.places]),)),)


def _tables_for(options: AnovaOptions) -> dict[str, int]:
    """The name and the type of the table that is asked for, and of the one beside it."""
    if options.type == 1:
        return {"anova": 1, "type2": 2}
    return {"anova": options.type, "type1": 1}


def _tested_row(fit: Fit, role: Role, term: str, source: str, test: Test) -> Row:
    row: Row = {"role": role, "term": term, "source": source}
    if fit.spec.is_least_squares:
        row |= {"ss": test.drop, "ms": float(ratio(test.drop, test.df))}
    else:
        row["deviance"] = test.drop
    if fit.spec.has_satterthwaite_df:
        row["df_denominator"] = test.df_denominator
    return row | cells_of_test(test) | {"partial_r2": test.share}


def _untested_row(fit: Fit, role: Role, name: str, df: int, loss: float) -> Row:
    named: Row = {"role": role, "term": name, "source": name, "df": df}
    if not fit.spec.is_least_squares:
        return named | {"deviance": loss, vocabulary_of(fit.spec).test.key: None, "p": None, "partial_r2": None}
    ms = fit.dispersion if role == "residual" else None
    return named | {"ss": loss, "ms": ms, "f": None, "p": None, "partial_r2": None}


def _residual_row(fit: Fit) -> Row:
    return _untested_row(fit, "residual", "Residuals", fit.df_residual, fit.deviance)


def _note(fit: Fit, kind: int) -> str:
    note = NOTES[kind]
    if fit.spec.se == "cluster":
        note += f" F is a Wald test with standard errors {clustering(fit)}."
    elif fit.spec.se != "classical":
        note += f" {vocabulary_of(fit.spec).test.label} is a Wald test with {fit.spec.se} standard errors."
    elif not fit.spec.is_least_squares:
        note += " χ² is the likelihood ratio."
    if fit.spec.family == "negbin":
        note += " Each model has its own θ, so the deviances add up to no total."
    return note


def _table(name: str, fit: Fit, kind: int, rows: list[Row], note: str) -> Table:
    words = vocabulary_of(fit.spec)
    drop = (fields.SS, MS) if fit.spec.is_least_squares else (DROP,)
    error_df = (fields.DF_DENOMINATOR,) if fit.spec.has_satterthwaite_df else ()
    shown = (SOURCE, fields.DF, *drop, *error_df, words.test, fields.P, words.partial_r2)
    how_to_read = SQUARES_HELP if fit.spec.is_least_squares else DEVIANCE_HELP
    return Table(name, TITLES[kind], shown, rows, note, print_limit=ALL_COEFFICIENTS, help=how_to_read)


def _sequential_table(name: str, fit: Fit, tests: list[Test]) -> Table:
    formula = fit.design.formula
    terms = [str(term) for term in formula.terms]
    rows = []
    if tests:
        whole = fit.term_test(np.ones(len(fit.design.regressors), np.bool_))
        rows.append(_tested_row(fit, "regression", "Regression", "Regression", whole) | {"strong": True})
    for term, source, test in zip(terms, _sequential_sources(terms), tests, strict=True):
        rows.append(_tested_row(fit, "term", term, source, test))
    rows.append(_residual_row(fit))
    total = fit.deviance + sum(test.drop for test in tests)
    if fit.spec.family != "negbin":
        rows.append(_untested_row(fit, "total", "Total", fit.n - int(formula.intercept), total) | {"strong": True})
    note = _note(fit, 1)
    if not formula.intercept and fit.spec.is_least_squares:
        note += " Without an intercept, the total is about zero."
    elif not formula.intercept:
        note += " Without an intercept, the first term is tested against a model with no coefficients."
    return _table(name, fit, 1, rows, note)


def _sequential_sources(terms: list[str]) -> list[str]:
    sources = []
    for place, term in enumerate(terms):
        before = terms[:place] if place <= 3 else [terms[0], "…", terms[place - 1]]
        sources.append(f"{term} | {', '.join(before)}" if before else term)
    return sources


def _adjusted_table(name: str, model: Fit, kind: int) -> Table:
    fit, tests = _adjusted_tests(model, kind)
    terms = map(str, fit.design.formula.terms)
    rows = [_tested_row(fit, "term", term, term, test) for term, test in zip(terms, tests, strict=True)]
    rows.append(_residual_row(fit))
    return _table(name, fit, kind, rows, _note(fit, kind))


def _adjusted_tests(model: Fit, kind: int) -> tuple[Fit, list[Test]]:
    """The model as it is coded for them, and a test of each term."""
    fit = _summing_to_zero(model) if kind == 3 else _recoded(model)
    term_of = fit.design.term_of
    contained = search_needs(fit.design.formula, powers=False)
    tests = []
    for place in range(len(fit.design.formula.terms)):
        fit.progress.check()
        if kind == 3 and isinstance(fit, LinearMixedFit):
            tests.append(fit.marginal_test(place, model.design))
        else:
            left_out = np.array([kind == 2 and place in inner for inner in contained])
            tests.append(fit.term_test(term_of == place, left_out[term_of]))
    return fit, tests


def _summing_to_zero(fit: Fit) -> Fit:
    design = build_design(fit.design.formula, fit.design.frame, sum_to_zero=True)
    recoded = fit_design(design, fit.spec, fit.progress)
    if recoded.is_aliased:
        raise Refusal("Type III is undefined where a column is not estimable, as with an empty cell. Use Type II.")
    return recoded


def _recoded(fit: Fit) -> Fit:
    """The same model, coded so that taking out a term's columns gives the model without that term."""
    formula = fit.design.formula
    frame = fit.design.frame
    design = build_design(formula, frame, search_contrasts(formula, frame))
    if design.regressors == fit.design.regressors:
        return fit
    recoded = fit_design(design, fit.spec, fit.progress)
    return recoded if recoded.rank == fit.rank else fit


def _figures(fit: Fit, tests: list[Test]) -> tuple[Figure, ...]:
    """One bar for the total, cut into steps so that every piece can be named."""
    drops = np.array([test.drop for test in tests])
    chosen = most_important(drops, keep_order=True)
    terms = chosen.names([str(term) for term in fit.design.formula.terms])
    pieces = drops[chosen.places]
    if len(terms) < len(tests):
        pieces = np.append(pieces, drops.sum() - pieces.sum())
        terms.append(counted(len(tests) - len(terms), "other term"))
    pieces = np.append(pieces, fit.deviance)
    ends = 100 * ratio(np.cumsum(pieces), pieces.sum())
    starts = np.append(0, ends[:-1])
    is_term = np.arange(len(pieces)) < len(terms)
    explained = bars(np.where(is_term, ends, np.nan), starts)
    unexplained = bars(np.where(is_term, np.nan, ends), starts, colour="muted")
    x = Axis("Share of the total, in order (%)")
    y = Axis("", [*terms, "Residuals"])
    loss = "sum of squares" if fit.spec.is_least_squares else "deviance"
    whole = Figure("squares", chosen.title(f"Where the {loss} goes", "largest"), x, y, (explained, unexplained))
    if tests and ends[-2] < FAINT_PERCENT:
        title = chosen.title("Where the explained part goes", "largest")
        return Figure("explained", title, x, Axis("", terms), (explained,)), whole
    return (whole,)


def check_in_r(checks: Checks, options: AnovaOptions, result: Result) -> None:
    if has_mixed_model(checks, result):
        check_mixed_anova(checks, options, result, _tables_for(options))
        return
    formula = use_model(checks, result, options.weights)
    if not formula.terms or is_perfect(result):
        raise Refusal("It has no tests.")
    for name, kind in _tables_for(options).items():
        if kind > 1 and curve_serves_as_line(formula):
            checks.unchecked.append(f"Type {'I' * kind}, since R does not know that a curve holds its straight line")
            continue
        table = result.tables[name]
        if not checks.spec.is_least_squares:
            in_r = f'deviances(m, {kind}, "{options.se}")'
            checks.check(
                f"Type {'I' * kind}", in_r, table.rows_with_role("term"), f"deviance {keys_of_test(table.rows[0])}"
            )
            continue
        in_r = f'squares(m, {kind}, "{options.se}")'
        checks.check(f"Type {'I' * kind}", in_r, table.rows_with_role("term"), "df ss f p")
        regression = [row for row in table.rows_with_role("regression") if row["df"]]
        checks.check("Regression", f'wald(m, "{options.se}", picking(m, m$assign > 0))', regression, "df f p")
    checks.unchecked.append("the partial R-squared and the totals" if checks.spec.is_least_squares else "the totals")


ANALYSIS = Analysis(
    name="anova",
    options=AnovaOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("anova", "ANOVA", ("anova", "type1", "type2")),),
    check_in_r=check_in_r,
    needs_least_squares=None,
)
