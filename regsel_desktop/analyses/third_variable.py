"""A third variable as a confounder, a moderator or a mediator of one effect."""

from dataclasses import dataclass, replace

import numpy as np

from regsel_desktop.analyses import fields
from regsel_desktop.analyses.analysis import Errors
from regsel_desktop.analyses.fit import coefficient_columns, inference
from regsel_desktop.analyses.fitting import Fit, fit_design
from regsel_desktop.analyses.plotting import histogram
from regsel_desktop.analyses.selecting import sample_of
from regsel_desktop.arrays import Floats
from regsel_desktop.data.expressions.nodes import Name
from regsel_desktop.design.formula import Formula, Term
from regsel_desktop.design.frame import Frame, parts_of
from regsel_desktop.design.matrix import build_design
from regsel_desktop.engine.distributions import f_tail, ratio
from regsel_desktop.engine.extra_squares import extra_squares
from regsel_desktop.engine.resampling.mediation import indirect_effects
from regsel_desktop.messages import Refusal, counted
from regsel_desktop.progress import Progress
from regsel_desktop.results.figures import Axis, Figure, Rule, interval_layers
from regsel_desktop.results.formatting import number, p_phrase, percent
from regsel_desktop.results.result import Section
from regsel_desktop.results.tables import Field, Row, Table, rows_of

MODEL = Field("model", "Model", "text", "Without the third variable, or with it.")
CHANGE = Field("change", "Change (%)", "score", "How much the estimate moves, as a percentage of the one without.")
AT = Field("at", "Where", "text", "A level of the moderator, or its mean and one standard deviation to either side.")
EFFECT = Field("effect", "Effect", "text", "Total = direct + indirect, the part that runs through the mediator.")
STEP = Field("step", "Step", "text", "Baron and Kenny's conditions for mediation.")


@dataclass(frozen=True)
class Interest:
    """The term of interest, and the means to fit it beside any covariates on the common rows."""

    term: Term
    covariates: Formula
    frame: Frame
    se: Errors
    level: float
    progress: Progress

    def fit(self, others: Formula) -> Fit:
        """The term comes after the other main effects, so that if it repeats them it is the one not estimable."""
        formula = replace(others, intercept=True).with_terms([*others.terms, self.term])
        return fit_design(build_design(formula, self.frame), self.progress, self.se)

    def rows(self, others: Formula, term: Term | None = None) -> list[Row]:
        fit = self.fit(others)
        places = 1 + np.flatnonzero(fit.design.term_of == fit.design.formula.terms.index(term or self.term))
        columns = {key: values[places] for key, values in coefficient_columns(fit, self.level).items()}
        rows = rows_of(term=[fit.design.coefficients[place].name for place in places], **columns)
        model: Row = {"terms": [str(each) for each in others.terms], "formula": str(fit.design.formula)}
        return [
            {**row, **model, **({"blank": "not estimable"} if row["estimate"] != row["estimate"] else {})}
            for row in rows
        ]

    def without(self, name: str) -> Formula:
        return self.covariates.with_terms(term for term in self.covariates.terms if name not in term.columns)

    def beside(self, name: str, *more: Term) -> Formula:
        """With the variable in the form that the model gives it, or else as it is."""
        bare = [] if self.forms_of(name) else [Term((Name(name),))]
        return self.covariates.with_terms([*self.covariates.terms, *bare, *more])

    def forms_of(self, name: str) -> list[Term]:
        return [term for term in self.covariates.terms if name in term.columns]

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
            "Confounder", text="Choose a variable that may drive both the term of interest and the response."
        )
    before, after = interest.rows(interest.without(name)), interest.rows(interest.beside(name))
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
    return Section("Confounder", (table,), (effect_figure(interest, "confounding", rows, "model"),))


def moderation(interest: Interest, name: str | None) -> Section:
    if name is None:
        return Section("Moderator", text="Choose a variable at whose values the effect may differ.")
    variable, frame = str(Name(name)), interest.frame
    product = Term((*interest.term.variables, Name(name)))
    fit, column = interest.fit(interest.beside(name, Term((Name(name),)), product)), frame.column(variable)
    if column.is_factor:
        spots = {f"{name} = {column.levels[code]}": float(code) for code in frame.levels[variable]}
    else:
        values = frame.pick(column.values)
        spots = {
            f"{name} = {number(at)}": float(at) for at in values.mean() + values.std(ddof=1) * np.array([-1, 0, 1])
        }

    coefficients, terms = fit.design.coefficients, fit.design.formula.terms
    main, crossed = (1 + np.flatnonzero(fit.design.term_of == terms.index(term)) for term in (interest.term, product))
    slopes = np.zeros((len(spots), len(main), len(coefficients)))
    for which, place in enumerate(main):
        slopes[:, which, place] = 1
        for other in (other for other in crossed if coefficients[place].parts[0] in coefficients[other].parts):
            part = next(part for part in coefficients[other].parts if part.variable == variable)
            slopes[:, which, other] = [at == part.index if column.is_factor else at for at in spots.values()]
    flat = slopes.reshape(-1, len(coefficients))
    known = np.where(fit.can_estimate(flat)[:, None], flat[:, fit.places], np.nan)
    columns = inference(fit, known @ fit.estimates, fit.errors_of(known @ fit.solution.root), interest.level)
    rows = rows_of(
        at=[at for at in spots for _ in main], term=[coefficients[place].name for place in main] * len(spots), **columns
    )

    tested = fit.design.term_of == terms.index(product)
    extra = extra_squares(fit.solution, tested, np.zeros_like(tested), fit.robust_spread)
    f = float(ratio(extra.wald, extra.df))
    p = float(f_tail(f, extra.df, fit.solution.df_residual))
    verdict = "differs" if p < 1 - interest.level else "is not shown to differ"
    note = "" if np.isnan(p) else f"The effect of {interest.term} {verdict} with {name} ({p_phrase(p)})."
    row: Row = {"f": f, "df": extra.df, "df_residual": fit.solution.df_residual, "p": p}
    test = Table(
        "interaction",
        f"Test of {product}",
        (fields.F, fields.DF, fields.DF_RESIDUAL, fields.P),
        [row],
        note,
        facts=True,
    )
    table = Table("slopes", "Simple slopes", (AT, *interest.shown), rows)
    return Section("Moderator", (test, table), (effect_figure(interest, "slopes", rows, "at"),))


def mediation(interest: Interest, name: str | None, resamples: int, seed: int) -> Section:
    if name is None:
        rows: list[Row] = [{"effect": "total", **row} for row in interest.rows(interest.covariates)]
        table = Table("effects", f"The effect of {interest.term}", (EFFECT, *interest.shown), rows)
        return Section("Mediator", (table,), text="Choose a variable through which the effect may run.")
    if interest.frame.data.column(name).kind == "category":
        raise Refusal(f"A mediator must be numeric, and {name} holds categories.")
    (mediator, *more), others = interest.forms_of(name) or [Term((Name(name),))], interest.without(name)
    if more or mediator.columns != {name} or len(parts_of(interest.frame.variables[mediator.names[0]])) > 1:
        raise Refusal(f"A mediator must be in the model as a single column, and {name} has several.")
    total, direct = interest.rows(others), interest.rows(interest.beside(name))
    to_mediator = interest.rows(replace(others, response=mediator.variables[0], offsets=()))
    steps = {
        f"1. {interest.term} → response": total,
        f"2. {interest.term} → {name}": to_mediator,
        f"3. {name} → response, given {interest.term}": interest.rows(interest.beside(name), mediator),
        f"4. {interest.term} → response, given {name}": direct,
    }
    design = interest.fit(interest.beside(name)).design
    places = [design.formula.terms.index(term) for term in (interest.term, mediator)]
    drawn = indirect_effects(
        sample_of(design, design.problem(interest.progress)), places[0], places[1], resamples, seed, interest.progress
    )
    usable = drawn[np.isfinite(drawn).all(axis=1)]
    tails = [(1 - interest.level) / 2, (1 + interest.level) / 2]
    low, high = np.quantile(usable, tails, axis=0) if len(usable) else np.full((2, len(total)), np.nan)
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
    note += f"; in {resamples - len(usable):,} more it was not estimable" * (len(usable) < resamples)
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
    return Section("Mediator", tables, (effect_figure(interest, "mediation", rows, "effect"), spread))
