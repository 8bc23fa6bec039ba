"""Variance inflation, pruning by it, and condition indices."""

from dataclasses import dataclass, replace

import numpy as np
import pydantic

from regsel_desktop.actions import UseModel
from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.options import ModelOptions
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.fitting import fit_notices
from regsel_desktop.analyses.shared.plots import most_important
from regsel_desktop.analyses.shared.records import model_record
from regsel_desktop.analyses.shared.remedies import ADD_ALL
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.forms import parts_of_terms
from regsel_desktop.design.formula import Formula, Term, find_terms, read_formula
from regsel_desktop.design.frame import build_frame
from regsel_desktop.design.hierarchy import margins
from regsel_desktop.messages import Notice, Refusal, Remedy, counted, listed
from regsel_desktop.models.collinearity import Inflation, conditioning_of, inflation_of, vif_beyond_parts
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.fitting import fit_on
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.mixed import mixed_call
from regsel_desktop.rcode.models import refuse_unsettled, solved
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
VIF = Field("vif", "VIF", "number", "How much the other terms inflate this one's variance. Above 5 is high.")
STEP = Field("step", "Step", "count", "The order of removal.")
INDEX = Field("index", "Condition index", "number", "Of the centred columns. Above 10 is a near dependency.")
ENTANGLED = Field("entangled", "Entangled", "text", "The columns with over half of their variance on this dimension.")
MAX_DIMENSIONS_SHOWN = 12
HIGH_VIF = 5
VIF_HELP = (
    "A term that the other terms can nearly predict has a high VIF, and its own coefficient is then unsure. Read the "
    "last column: 1 means no overlap, above 5 is high and above 10 is severe. Overlap blurs the separate effects, but "
    "does little harm to predictions for rows like these."
)
REMOVED_HELP = (
    "The terms that would go, worst first, to bring every VIF under the limit. Each removal lowers the VIFs of the "
    "rest, so they are worked out again at each step. Use a row to take the model as it stands after that step."
)
CONDITIONING_HELP = (
    "Each row is a combination of the model's columns that hardly varies in the data. The higher its index, the "
    "nearer those columns come to repeating each other: above 10 is worth a look, and above 30 is severe."
)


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


@dataclass(frozen=True)
class Removal:
    term: Term
    vif: float
    remaining: Formula


@dataclass(frozen=True)
class Pruning:
    limit: float
    removals: list[Removal]
    still_high: list[Term]  # those that could not be removed


def run(data: Dataset, options: VifOptions, progress: Progress) -> Result:
    formula = read_formula(options.formula, data)
    if not formula.terms:
        message = "Variance inflation is about how terms overlap, and the model has none. Add some terms."
        raise Refusal(message, remedy=ADD_ALL)
    frame = build_frame(data, [formula], options.weights)
    fit = fit_on(frame, replace(formula, intercept=True), options.spec, progress)
    notices = _notices(fit, formula, options)
    table, figure = _inflation(fit)
    tables = [table]
    sentence = "Collinearity was measured by generalised variance inflation factors"
    if options.prune is not None:
        locked = {formula.terms[place] for place in find_terms(options.force, formula, data)}
        pruning = _prune(fit, formula, options.prune, locked)
        tables.append(_pruning_table(pruning, has_parts=any(parts_of_terms(formula, data))))
        notices += _pruning_notices(pruning)
        sentence += f", and pruning was tried at a limit of {options.prune:g}"
    sections = [Section(INFLATION_VIEW, tuple(tables), (figure,))]
    if fit.slopes:
        sections.append(_conditioning(fit))
    return Result(fit.n, tuple(sections), tuple(notices), record=model_record(fit.design, f"{sentence}."))


def _notices(fit: Fit, formula: Formula, options: VifOptions) -> list[Notice]:
    notices = [notice for notice in fit_notices(fit, options) if notice.code not in ("perfect-fit", "overdispersed")]
    if fit.is_aliased:
        message = "An exact dependency inflates without limit. These figures are for the estimable columns alone."
        notices.append(Notice("vif-estimable-only", "info", message))
    if not formula.intercept:
        notices.append(Notice("vif-intercept", "info", "Inflation is measured as if the model had an intercept."))
    if any(margins(formula.terms, powers=True)):
        message = "Interactions and powers overlap with their parts by construction; centring lowers that inflation."
        notices.append(Notice("vif-interactions", "info", message))
    return notices


def _inflation(fit: Fit) -> tuple[Table, Figure]:
    names = [str(term) for term in fit.design.formula.terms]
    inflation = inflation_of(fit)
    vif = inflation.vif
    is_high = vif > HIGH_VIF
    rows = rows_of(term=names, gvif=inflation.gvif, df=inflation.df, gvif_scaled=np.sqrt(vif), vif=vif, strong=is_high)
    for place in np.flatnonzero(inflation.df == 0):
        rows[place]["blank"] = "not estimable"
    chosen = most_important(vif)
    lengths = np.log10(vif[chosen.places])
    layers = (
        bars(np.where(is_high[chosen.places], np.nan, lengths)),
        bars(np.where(is_high[chosen.places], lengths, np.nan), colour="alert"),
        Rule("x", float(np.log10(HIGH_VIF)), colour="muted", label=str(HIGH_VIF)),
        Rule("x", 1.0, colour="alert", label="10"),
    )
    title = chosen.title("Variance inflation", "highest")
    figure = Figure("vif", title, Axis("VIF (log scale)", log=True), Axis("", chosen.names(names)), layers)
    # While each term has one column, the generalised figures only repeat the VIF.
    shown = (GVIF, fields.DF, SCALED, COMPARABLE) if (inflation.df > 1).any() else (VIF,)
    note = _inflation_note(names, inflation)
    return Table("vif", "Variance inflation", (fields.TERM, *shown), rows, note, help=VIF_HELP), figure


def _inflation_note(names: list[str], inflation: Inflation) -> str:
    vif = inflation.vif
    high = [names[place] for place in np.argsort(-vif, kind="stable") if vif[place] > HIGH_VIF]
    if len(high) > 1:
        return f"Above {HIGH_VIF}: {listed(high)}. Their separate effects are hard to tell apart."
    if high:
        return f"Above {HIGH_VIF}: {high[0]}. Its effect is hard to tell from those of the other terms."
    if spare := [names[place] for place in np.flatnonzero(inflation.df == 0)]:
        return f"Without {listed(spare)}, which the other terms give exactly, no term is above {HIGH_VIF}."
    return f"No term is above {HIGH_VIF}."


def _prune(fit: Fit, formula: Formula, limit: float, locked: set[Term]) -> Pruning:
    """One term at a time, since each removal changes the rest. A term goes only after those that contain it.

    The fit has an intercept, whether or not the user's `formula` has.
    """
    frame = fit.design.frame
    removals: list[Removal] = []
    while True:
        fit.progress.check()
        terms = fit.design.formula.terms
        parts = parts_of_terms(fit.design.formula, frame.data)
        vif = vif_beyond_parts(fit, parts)
        needed = {part for own_parts in parts for part in own_parts}
        high = [place for place in range(len(vif)) if vif[place] > limit]
        free = [place for place in high if place not in needed and terms[place] not in locked]
        if not free:
            return Pruning(limit, removals, [terms[place] for place in high])
        worst = next(place for place in free if vif[place] >= vif[free].max() * (1 - 1e-9))  # the first of a tie
        remaining = formula.with_terms(term for term in terms if term != terms[worst])
        removals.append(Removal(terms[worst], float(vif[worst]), remaining))
        fit = fit_on(frame, replace(remaining, intercept=True), fit.spec, fit.progress)


def _pruning_table(pruning: Pruning, has_parts: bool) -> Table:
    rows: list[Row] = [
        {"step": step, "term": str(removal.term), "vif": removal.vif, "formula": str(removal.remaining)}
        for step, removal in enumerate(pruning.removals, 1)
    ]
    note = "Each VIF is the one that the term had when it was removed." if rows else "Nothing needs to be removed."
    if has_parts:
        note += " The overlap of a power or an interaction with its own parts does not count."
    return Table("removed", f"Pruning at {pruning.limit:g}", (STEP, fields.TERM, VIF), rows, note, help=REMOVED_HELP)


def _pruning_notices(pruning: Pruning) -> list[Notice]:
    notices = []
    if pruning.removals:
        names = listed(str(removal.term) for removal in pruning.removals)
        message = f"Pruning at {pruning.limit:g} removes {counted(len(pruning.removals), 'term')}: {names}."
        remedy = Remedy("Use the pruned model", UseModel(str(pruning.removals[-1].remaining)))
        notices.append(Notice("pruned", "info", message, remedy))
    if pruning.still_high:
        names = listed(map(str, pruning.still_high))
        message = f"Still above {pruning.limit:g}, but locked, or part of an interaction or a curve: {names}."
        notices.append(Notice("prune-kept", "info", message))
    return notices


def _conditioning(fit: Fit) -> Section:
    conditioning = conditioning_of(fit)
    indices = conditioning.indices[:MAX_DIMENSIONS_SHOWN]
    shares = conditioning.variance_shares[:MAX_DIMENSIONS_SHOWN]
    names = [slope.name for slope in fit.slopes]
    groups = [[names[place] for place in np.flatnonzero(row > 0.5)] for row in shares]
    entangled = [listed(group) if len(group) > 1 else "" for group in groups]
    rows = rows_of(index=indices, entangled=entangled, strong=indices > 10)
    note = "A high index that holds most of the variance of two or more columns shows that those are entangled."
    x = Axis("Condition index", [f"{index:.3g}" for index in indices])
    chosen = most_important(shares.max(axis=0))
    title = chosen.title("Share of each variance", "most entangled")
    figure = Figure("conditioning", title, x, Axis("", chosen.names(names)), (Tiles(shares.T[chosen.places].tolist()),))
    table = Table("conditioning", "The weakest dimensions", (INDEX, ENTANGLED), rows, note, help=CONDITIONING_HELP)
    return Section(CONDITIONING_VIEW, (table,), (figure,))


def check_in_r(checks: Checks, options: VifOptions, result: Result) -> None:
    formula = checks.use_record(result.record, options.weights)["model"]
    model = solved(checks, formula)
    if len(formula.terms) < 2 or model.is_aliased or model.is_perfect:
        raise Refusal("car::vif needs two terms, some noise, and no aliased column.")
    refuse_unsettled(result)
    if model.spec.is_mixed and not model.spec.is_gaussian:
        raise Refusal("For glmer, car::vif takes another estimate of the covariance.")
    call = mixed_call(checks, formula) if model.spec.is_mixed else checks.lm(formula)
    rows = result.tables["vif"].rows
    checks.check("inflation", f"inflation({call})", rows, "gvif df gvif_scaled", roughly=model.spec.is_mixed)
    if "removed" in result.tables and not model.spec.is_least_squares:
        checks.unchecked.append("the pruning")
    elif "removed" in result.tables:
        for row in result.tables["removed"].rows:
            term = next(term for term in formula.terms if str(term) == row["term"])
            checks.check(f"pruning, step {row['step']}", _vif_in_r(checks, formula, term), [row], "vif")
            formula = formula.with_terms(other for other in formula.terms if other != term)
            checks.unchecked.append("the order of pruning")
    checks.unchecked.append("the condition indices")


def _vif_in_r(checks: Checks, formula: Formula, term: Term) -> str:
    """R's expression for the term's inflation, beyond what its own parts cause."""
    place = formula.terms.index(term)
    in_r = f"inflation({checks.lm(formula)})[{place + 1}, ]"
    if parts := parts_of_terms(formula, checks.data)[place]:
        with_parts = formula.with_terms(formula.terms[part] for part in sorted({place, *parts}))
        in_r += f" / inflation({checks.lm(with_parts)})[{with_parts.terms.index(term) + 1}, ]"
    return in_r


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
    needs_least_squares=None,
)
