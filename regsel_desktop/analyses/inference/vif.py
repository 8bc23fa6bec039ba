"""Variance inflation, pruning by it, and condition indices."""

from dataclasses import replace

import numpy as np
import pydantic

from regsel_desktop.actions import UseModel
from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.options import ModelOptions
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.fitting import fit_notices
from regsel_desktop.analyses.shared.records import model_record
from regsel_desktop.analyses.shared.remedies import ADD_ALL
from regsel_desktop.arrays import Floats
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.forms import parts_of_terms
from regsel_desktop.design.formula import find_terms, read_formula
from regsel_desktop.design.frame import build_frame
from regsel_desktop.design.hierarchy import margins
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.engine.linear.collinearity import condition_indices, log_gvif
from regsel_desktop.engine.linear.least_squares import solve
from regsel_desktop.messages import Notice, Refusal, Remedy, counted, listed
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.fitting import fit_on
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.models import solved
from regsel_desktop.results.figures import Axis, Figure, Rule, Tiles, bars
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import Field, Row, Table, rows_of

INFLATION_VIEW = View("inflation", "Inflation")
CONDITIONING_VIEW = View("conditioning", "Condition indices")
GVIF = Field(
    "gvif",
    "GVIF",
    "number",
    "How much the other terms inflate this one's variance. With 1 df, the VIF.",
    may_differ=True,
)
SCALED = Field("gvif_scaled", "GVIF^(1/2df)", "number", "The inflation of a standard error, whatever the df.")
COMPARABLE = Field("vif", "As a VIF", "number", "The square of the scaled GVIF. Above 5 is high, above 10 severe.")
STEP = Field("step", "Step", "count", "The order of removal.")
INDEX = Field("index", "Condition index", "number", "Of the centred columns. Above 10 is a near dependency.")
ENTANGLED = Field("entangled", "Entangled", "text", "The columns with over half of their variance on this dimension.")
WEAKEST_SHOWN = 12


class VifOptions(ModelOptions, frozen=True):
    prune: float | None = pydantic.Field(
        None,
        gt=1,
        le=1000,
        title="Prune above",
        description="remove terms, worst first, until no VIF is above this",
        examples=[5],
    )
    force: tuple[str, ...] = pydantic.Field((), description="a term that pruning must keep")


def run(data: Dataset, options: VifOptions, progress: Progress) -> Result:
    formula = read_formula(options.formula, data)
    if not formula.terms:
        raise Refusal(
            "Variance inflation is about how terms overlap, and the model has none. Add some terms.", remedy=ADD_ALL
        )
    frame = build_frame(data, [formula], options.weights)
    fit = fit_on(frame, replace(formula, intercept=True), options.spec, progress)
    notices = [notice for notice in fit_notices(fit, options) if notice.code != "perfect-fit"]
    if len(fit.solution.kept) < len(fit.solution.columns):
        message = "An exact dependency inflates without limit. These figures are for the estimable columns alone."
        notices.append(Notice("vif-estimable-only", "info", message))
    if not formula.intercept:
        notices.append(Notice("vif-intercept", "info", "Inflation is measured as if the model had an intercept."))
    if any(margins(formula.terms, powers=True)):
        message = "Interactions and powers overlap with their parts by construction; centring lowers that inflation."
        notices.append(Notice("vif-interactions", "info", message))

    table, figure = _inflation(fit)
    tables = [table]
    sentence = "Collinearity was measured by generalised variance inflation factors"
    sentence += "." if options.prune is None else f", and pruning was tried at a limit of {options.prune:g}."
    if options.prune is not None:
        removed, kept = _prune(fit, options.prune, set(find_terms(options.force, formula, data)), formula.intercept)
        tables.append(removed)
        notices += kept
    sections = [Section(INFLATION_VIEW, tuple(tables), (figure,))]
    if len(fit.solution.kept):
        sections.append(_conditioning(fit))
    return Result(frame.n, tuple(sections), tuple(notices), record=model_record(fit.design, sentence))


def _comparable(fit: Fit) -> Floats:
    return np.exp(ratio(*log_gvif(fit.solution)))


def _beyond_parts(fit: Fit, parts: list[set[int]]) -> Floats:
    """Each term's VIF, over the VIF that it has beside its own parts alone. That share depends on where zero is."""
    vif = _comparable(fit)
    for place, inner in enumerate(parts):
        if inner:
            fit.progress.check()
            columns = np.flatnonzero(np.isin(fit.design.term_of, [place, *inner]))
            vif[place] /= np.exp(ratio(*log_gvif(solve(fit.solution.problem, columns))))[place]
    return np.nan_to_num(vif, nan=np.inf)


def _inflation(fit: Fit) -> tuple[Table, Figure]:
    names = [str(term) for term in fit.design.formula.terms]
    logs, df = log_gvif(fit.solution)
    vif = np.exp(ratio(logs, df))
    gvif = np.exp(np.where(logs > 700, np.inf, logs))
    rows = rows_of(term=names, gvif=gvif, df=df, gvif_scaled=np.sqrt(vif), vif=vif, strong=vif > 5)
    for place in np.flatnonzero(df == 0):
        rows[place]["blank"] = "not estimable"
    high = [name for name, value in zip(names, vif, strict=True) if value > 5]
    note = f"Above 5: {listed(high)}. Their separate effects are hard to tell apart." if high else "No term is above 5."
    layers = (
        bars(np.where(vif > 5, np.nan, np.log10(vif))),
        bars(np.where(vif > 5, np.log10(vif), np.nan), colour="alert"),
        Rule("x", float(np.log10(5)), colour="muted", label="5"),
        Rule("x", 1.0, colour="alert", label="10"),
    )
    figure = Figure("vif", "Variance inflation", Axis("VIF (log scale)", log=True), Axis("", names), layers)
    return Table("vif", "Variance inflation", (fields.TERM, GVIF, fields.DF, SCALED, COMPARABLE), rows, note), figure


def _prune(fit: Fit, limit: float, locked: set[int], intercept: bool) -> tuple[Table, list[Notice]]:
    """One term at a time, since each removal changes the rest. A term goes only after those that contain it."""
    keep = {fit.design.formula.terms[place] for place in locked}
    has_parts = any(parts_of_terms(fit.design.formula, fit.design.frame.data))
    rows: list[Row] = []
    while True:
        fit.progress.check()
        formula = fit.design.formula
        parts = parts_of_terms(formula, fit.design.frame.data)
        vif = _beyond_parts(fit, parts)
        needed = {part for inner in parts for part in inner}
        high = [place for place in range(len(vif)) if vif[place] > limit]
        free = [place for place in high if place not in needed and formula.terms[place] not in keep]
        if not free:
            break
        worst = next(place for place in free if vif[place] >= vif[free].max() * (1 - 1e-9))
        smaller = formula.with_terms(term for place, term in enumerate(formula.terms) if place != worst)
        model = str(replace(smaller, intercept=intercept))
        rows.append(
            {"step": len(rows) + 1, "term": str(formula.terms[worst]), "vif": float(vif[worst]), "formula": model}
        )
        fit = fit_on(fit.design.frame, smaller, fit.spec, fit.progress)
    notices = []
    if rows:
        message = f"Pruning at {limit:g} removes {counted(len(rows), 'term')}: {listed(str(r['term']) for r in rows)}."
        notices.append(
            Notice("pruned", "info", message, Remedy("Use the pruned model", UseModel(str(rows[-1]["formula"]))))
        )
    if high:
        names = listed(str(formula.terms[place]) for place in high)
        notices.append(
            Notice(
                "prune-kept",
                "info",
                f"Still above {limit:g}, but locked, or part of an interaction or a curve: {names}.",
            )
        )
    note = "Each VIF is the one that the term had when it was removed." if rows else "Nothing needs to be removed."
    if has_parts:
        note += " The overlap of a power or an interaction with its own parts does not count."
    return Table("removed", f"Pruning at {limit:g}", (STEP, fields.TERM, COMPARABLE), rows, note), notices


def _conditioning(fit: Fit) -> Section:
    indices, shares = (part[::-1][:WEAKEST_SHOWN] for part in condition_indices(fit.solution))
    names = [regressor.name for regressor in fit.estimable[1:]]
    groups = [[names[place] for place in np.flatnonzero(row > 0.5)] for row in shares]
    rows = rows_of(index=indices, entangled=[listed(group) * (len(group) > 1) for group in groups], strong=indices > 10)
    note = "A high index that holds most of the variance of two or more columns shows that those are entangled."
    x = Axis("Condition index", [f"{index:.3g}" for index in indices])
    figure = Figure("conditioning", "Share of each variance", x, Axis("", names), (Tiles(shares.T.tolist()),))
    table = Table("conditioning", "The weakest dimensions", (INDEX, ENTANGLED), rows, note)
    return Section(CONDITIONING_VIEW, (table,), (figure,))


def check_in_r(checks: Checks, options: VifOptions, result: Result) -> None:
    formula = checks.use_record(result.record, options.weights)["model"]
    model = solved(checks, formula)
    if len(formula.terms) < 2 or model.is_aliased or model.is_perfect:
        raise Refusal("car::vif needs two terms, some noise, and no aliased column.")
    checks.check("inflation", f"inflation({checks.lm(formula)})", result.tables["vif"].rows, "gvif df gvif_scaled")
    for row in result.tables["removed"].rows if "removed" in result.tables else ():
        at = list(map(str, formula.terms)).index(str(row["term"]))
        in_r = f"inflation({checks.lm(formula)})[{at + 1}, ]"
        if parts := parts_of_terms(formula, checks.data)[at]:
            own = formula.with_terms(formula.terms[place] for place in sorted({at, *parts}))
            in_r += f" / inflation({checks.lm(own)})[{own.terms.index(formula.terms[at]) + 1}, ]"
        checks.check(f"pruning, step {row['step']}", in_r, [row], "vif")
        formula = formula.with_terms(term for term in formula.terms if term != formula.terms[at])
        checks.unchecked.append("the order of pruning")
    checks.unchecked.append("the condition indices")


ANALYSIS = Analysis(
    name="vif",
    options=VifOptions,
    run=run,
    views=(INFLATION_VIEW, CONDITIONING_VIEW),
    topics=(
        Topic("vif", "Collinearity", ("vif", "removed"), view=INFLATION_VIEW),
        Topic("conditioning", "Condition indices", ("conditioning",), view=CONDITIONING_VIEW, optional=True),
    ),
    check_in_r=check_in_r,
)
