"""A third variable as a confounder, a moderator or a mediator of one effect."""

from dataclasses import dataclass, field, replace

import numpy as np

from regsel_desktop.analyses.effects._moderator_values import Spots, spots_of
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.coefficients import estimate_columns, explain_blanks
from regsel_desktop.analyses.shared.fitting import own_notices
from regsel_desktop.analyses.shared.plots import histogram
from regsel_desktop.arrays import Floats
from regsel_desktop.data.expressions.nodes import Name, Node
from regsel_desktop.design.coding import Regressor
from regsel_desktop.design.forms import with_derived
from regsel_desktop.design.formula import Formula, Term
from regsel_desktop.design.frame import Frame, parts_of
from regsel_desktop.design.matrix import matrix
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.engine.resampling.mediation import indirect_effects
from regsel_desktop.messages import Notice, Refusal, counted, listed
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.fitting import fit_on
from regsel_desktop.models.samples import sample_of
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Axis, Figure, Rule, interval_layers
from regsel_desktop.results.formatting import p_phrase, percent
from regsel_desktop.results.result import Section, View
from regsel_desktop.results.tables import Field, Row, Table, rows_of

CONFOUNDER_VIEW = View("confounder", "Confounder")
MODERATOR_VIEW = View("moderator", "Moderator")
MEDIATOR_VIEW = View("mediator", "Mediator")
MODEL = Field("model", "Model", "text", "Without the third variable, or with it.")
CHANGE = Field("change", "Change (%)", "score", "How much the estimate moves, as a percentage of the one without.")
AT = Field(
    "at", "Where", "text", "Each level or value of the moderator; or, if it has many, a low, a middle and a high one."
)
EFFECT = Field("effect", "Effect", "text", "Total = direct + indirect, the part that runs through the mediator.")
STEP = Field("step", "Step", "text", "Baron and Kenny's conditions for mediation.")


@dataclass(frozen=True)
class Interest:
    """The term of interest, and the means to fit it beside any covariates on the common rows."""

    term: Term
    covariates: Formula
    frame: Frame
    spec: ModelSpec
    level: float
    progress: Progress
    models: dict[str, str] = field(default_factory=dict)  # each formula fitted so far, by its role
    notices: list[Notice] = field(default_factory=list)  # on what those fits withhold

    def fit(self, role: str, others: Formula) -> Fit:
        """The term comes after the other main effects, so that if it repeats them it is the one not estimable."""
        formula = replace(others, intercept=True).with_terms([*others.terms, self.term])
        fit = fit_on(self.frame, formula, self.spec, self.progress)
        self.models[role] = str(formula)
        self.notices.extend(notice for notice in own_notices(fit) if notice.code != "not-estimable")
        return fit

    def rows(self, role: str, others: Formula, term: Term | None = None) -> list[Row]:
        fit = self.fit(role, others)
        places = 1 + np.flatnonzero(fit.design.term_of == fit.design.formula.terms.index(term or self.term))
        columns = {key: values[places] for key, values in estimate_columns(fit.coefficients(), self.level).items()}
        rows = rows_of(term=[fit.design.coefficients[place].name for place in places], **columns)
        explain_blanks(fit, rows)
        model: Row = {"terms": [str(each) for each in others.terms], "formula": str(fit.design.formula)}
        return [{**row, **model} for row in rows]

    def without(self, name: str) -> Formula:
        forms = self.forms_of(name)
        return self.covariates.with_terms(term for term in self.covariates.terms if term not in forms)

    def beside(self, name: str) -> Formula:
        """With the variable in the form that the model gives it, or else as it is."""
        bare = [] if self.forms_of(name) else [Term((Name(name),))]
        return self.covariates.with_terms([*self.covariates.terms, *bare])

    def forms_of(self, name: str) -> list[Term]:
        family = with_derived(self.frame.data, name)
        return [term for term in self.covariates.terms if family & term.columns]

    @property
    def shown(self) -> tuple[Field, ...]:
        return (fields.COEFFICIENT, fields.ESTIMATE, *fields.interval(self.level), fields.P)


def _values(rows: list[Row], key: str) -> Floats:
    return np.array([row.get(key) for row in rows], dtype=np.float64)


def effect_figure(interest: Interest, name: str, rows: list[Row], key: str) -> Figure:
    several = len({str(row["term"]) for row in rows}) > 1
    names = [f"{row[key]}: {row['term']}" if several else str(row[key]) for row in rows]
    layers = interval_layers(*(_values(rows, column) for column in ("estimate", "ci_low", "ci_high")))
    x = Axis(f"Effect on {interest.covariates.response}")
    return Figure(name, f"Estimates with {percent(interest.level)} intervals", x, Axis("", names), layers)


def confounding(interest: Interest, name: str | None) -> Section:
    if name is None:
        return Section(
            CONFOUNDER_VIEW, text="Choose a variable that may drive both the term of interest and the response."
        )
    before = interest.rows(f"Without {name}", interest.without(name))
    after = interest.rows(f"With {name}", interest.beside(name))
    changes = 100 * ratio(_values(after, "estimate") - _values(before, "estimate"), abs(_values(before, "estimate")))
    rows: list[Row] = [{"model": f"Without {name}", **row} for row in before]
    rows += [
        {"model": f"With {name}", **row, "change": change} for row, change in zip(after, changes.tolist(), strict=True)
    ]
    moves = (
        "moves by more than 10%, a common sign of confounding" if (abs(changes) > 10).any() else "moves by 10% or less"
    )
    note = f"With {name}, the estimate {moves}. Whether to adjust depends on what causes what, which data cannot show."
    if np.isnan(_values(after, "estimate")).any():
        note = f"{interest.term} depends exactly on {name} and the other terms, so their effects cannot be told apart."
    table = Table(
        "confounding", f"{interest.term} without and with {name}", (MODEL, *interest.shown, CHANGE), rows, note
    )
    return Section(CONFOUNDER_VIEW, (table,), (effect_figure(interest, "confounding", rows, "model"),))


def moderation(interest: Interest, name: str | None) -> Section:
    if name is None:
        return Section(MODERATOR_VIEW, text="Choose a variable at whose values the effect may differ.")
    forms = _moderator_forms(interest, name)
    products = [Term((*interest.term.variables, form)) for form in forms]
    additive = interest.covariates.with_terms([*interest.covariates.terms, *(Term((form,)) for form in forms)])
    fit = interest.fit("moderated", additive.with_terms([*additive.terms, *products]))
    formula = fit.design.formula
    interest.models["unmoderated"] = str(formula.with_terms(term for term in formula.terms if term not in products))
    tested = np.isin(fit.design.term_of, [formula.terms.index(product) for product in products])
    rows = _simple_slopes(interest, fit, spots_of(interest.frame, name, forms))

    found = fit.term_test(tested)
    p = found.p
    verdict = "differs" if p < 1 - interest.level else "is not shown to differ"
    note = "" if np.isnan(p) else f"The effect of {interest.term} {verdict} with {name} ({p_phrase(p)})."
    row: Row = {"f": found.statistic, "df": found.df, "df_residual": fit.df_residual, "p": p}
    test = Table(
        "interaction",
        f"Test of {listed(map(str, products))}",
        (fields.F, fields.DF, fields.DF_RESIDUAL, fields.P),
        [row],
        note,
        facts=True,
    )
    table = Table("slopes", "Simple slopes", (AT, *interest.shown), rows)
    return Section(MODERATOR_VIEW, (test, table), (effect_figure(interest, "slopes", rows, "at"),))


def _moderator_forms(interest: Interest, name: str) -> list[Node]:
    """The variables that the model makes from the moderator alone: its main effects, or else those in products."""
    columns = interest.frame.data.columns.keys()
    family = with_derived(interest.frame.data, name)
    terms = interest.forms_of(name)
    for among in ([term for term in terms if len(term.variables) == 1], terms):
        forms = [node for term in among for node in term.variables if set(node.names()) & columns <= family]
        if forms:
            return list(dict.fromkeys(forms))
    return [Name(name)]


def _simple_slopes(interest: Interest, fit: Fit, spots: Spots) -> list[Row]:
    """A coefficient of the term, plus each of its products times the moderator's part of that product."""
    coefficients = fit.design.coefficients
    main = 1 + np.flatnonzero(fit.design.term_of == fit.design.formula.terms.index(interest.term))
    slopes = np.zeros((len(spots.labels), len(main), len(coefficients)))
    for which, place in enumerate(main):
        (own,) = coefficients[place].parts
        holders = [at for at, coefficient in enumerate(coefficients) if own in coefficient.parts]
        rests = [Regressor("", tuple(part for part in coefficients[at].parts if part != own)) for at in holders]
        slopes[:, which, holders] = matrix(spots.frame, rests)
    flat = slopes.reshape(-1, len(coefficients))
    rows = rows_of(
        at=[label for label in spots.labels for _ in main],
        term=[coefficients[place].name for _ in spots.labels for place in main],
        **estimate_columns(fit.combine_padded(flat), interest.level),
    )
    explain_blanks(fit, rows)
    return rows


def mediation(interest: Interest, name: str | None, resamples: int, seed: int) -> Section:
    if name is None:
        rows: list[Row] = [{"effect": "total", **row} for row in interest.rows("Adjusted", interest.covariates)]
        table = Table("effects", f"The effect of {interest.term}", (EFFECT, *interest.shown), rows)
        return Section(MEDIATOR_VIEW, (table,), text="Choose a variable through which the effect may run.")
    if interest.frame.data.column(name).kind == "category":
        raise Refusal(f"A mediator must be numeric, and {name} holds categories.")
    (mediator, *more), others = interest.forms_of(name) or [Term((Name(name),))], interest.without(name)
    if more or len(mediator.columns) > 1 or len(parts_of(interest.frame.variables[mediator.names[0]])) > 1:
        raise Refusal(f"A mediator must be in the model as a single column, and {name} has several.")
    if interest.frame.column(mediator.names[0]).kind == "category":
        raise Refusal(f"A mediator must be numeric, and the model has {name} as categories: {mediator}.")
    total = interest.rows("total", others)
    direct = interest.rows("direct", interest.beside(name))
    to_mediator = interest.rows("mediator", replace(others, response=mediator.variables[0], offsets=()))
    steps = {
        f"1. {interest.term} → response": total,
        f"2. {interest.term} → {name}": to_mediator,
        f"3. {name} → response, given {interest.term}": interest.rows("direct", interest.beside(name), mediator),
        f"4. {interest.term} → response, given {name}": direct,
    }
    design = interest.fit("direct", interest.beside(name)).design
    places = [design.formula.terms.index(term) for term in (interest.term, mediator)]
    drawn = indirect_effects(
        sample_of(design, design.problem(interest.progress)), places[0], places[1], resamples, seed, interest.progress
    )
    usable = drawn[np.isfinite(drawn).all(axis=1)]
    tails = [(1 - interest.level) / 2, (1 + interest.level) / 2]
    low, high = np.quantile(usable, tails, axis=0) if len(usable) else np.full((2, len(total)), np.nan)
    # Resampling cannot vary a row of leverage 1 either.
    withheld = [row.get("blank") == "withheld" for row in to_mediator]
    low[withheld] = high[withheld] = np.nan
    indirect = rows_of(
        term=[row["term"] for row in total],
        estimate=_values(total, "estimate") - _values(direct, "estimate"),
        ci_low=low,
        ci_high=high,
    )

    def stacked(key: str, parts: dict[str, list[Row]]) -> list[Row]:
        return [
            {key: label, **{k: v for k, v in row.items() if k != "formula"}}
            for label, part in parts.items()
            for row in part
        ]

    note = f"The indirect effect has a percentile interval from {counted(len(usable), 'resample')}"
    if len(usable) < resamples:
        note += f"; in {resamples - len(usable):,} more it was not estimable"
    note += ". It is causal only if nothing else drives both the mediator and the response."
    rows = stacked("effect", {"total": total, "direct": direct, "indirect": indirect})
    tables = (
        Table("effects", f"{interest.term} through {name}", (EFFECT, *interest.shown), rows, note),
        Table("steps", "Baron and Kenny's steps", (STEP, *interest.shown), stacked("step", steps)),
    )
    layers = (histogram(usable[:, 0]), Rule("x", 0.0, colour="muted"))
    spread = Figure(
        "bootstrap",
        "The indirect effect in resamples",
        Axis(f"Indirect effect of {total[0]['term']}"),
        Axis("Resamples"),
        layers,
    )
    return Section(MEDIATOR_VIEW, tables, (effect_figure(interest, "mediation", rows, "effect"), spread))
