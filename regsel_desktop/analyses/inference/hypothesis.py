"""A joint test of linear equations in the coefficients."""

from typing import Annotated

import numpy as np
import pydantic

from regsel_desktop.actions import ChangeOptions
from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.options import InferenceOptions, Pick
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.coefficients import inference
from regsel_desktop.analyses.shared.fitting import fit_model
from regsel_desktop.analyses.shared.records import model_record
from regsel_desktop.arrays import Floats
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.formula import find_terms
from regsel_desktop.design.linear_hypotheses import read_equations
from regsel_desktop.engine.distributions import f_critical, f_tail, ratio
from regsel_desktop.engine.linear.extra_squares import lost_directions, wald
from regsel_desktop.engine.linear.least_squares import echelon
from regsel_desktop.messages import Refusal, Remedy, listed
from regsel_desktop.models.fit import Fit
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.models import INFERENCE, is_aliased, solved, use_model
from regsel_desktop.rcode.spelling import vector
from regsel_desktop.results.figures import Axis, Figure, interval_layers
from regsel_desktop.results.formatting import linear_sum, p_phrase, percent
from regsel_desktop.results.record import MOST_NAMED
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import Field, Row, Table, rows_of

VIEW = View("hypotheses", "Hypotheses")
EQUATION = Field("equation", "Under test", "text", "One part of the hypothesis.")
DEPARTURE = Field("estimate", "Departure", "number", "The left side less the right, at the estimates.")
ALL_INTERACTIONS = Remedy("Test all interactions", ChangeOptions({"interactions": True}))


class HypothesisOptions(InferenceOptions, frozen=True):
    equations: tuple[str, ...] = pydantic.Field((), description="such as 'x1 = x2' or 'x3 = 47'")
    zero: Annotated[tuple[str, ...], Pick("term")] = pydantic.Field(
        (), title="Terms at zero", description="a term whose coefficients are all zero"
    )
    interactions: bool = pydantic.Field(
        False, title="All interactions", description="test that every interaction is zero"
    )


def run(data: Dataset, options: HypothesisOptions, progress: Progress) -> Result:
    fit = fit_model(data, options, progress)
    formula, solution = fit.design.formula, fit.solution
    crossed = [place for place, term in enumerate(formula.terms) if len(term.variables) > 1]
    if options.interactions and not crossed:
        raise Refusal(
            "The model has no interactions to test.", remedy=Remedy("Untick", ChangeOptions({"interactions": False}))
        )
    terms = sorted({*find_terms(options.zero, formula, data), *(crossed if options.interactions else ())})
    if not terms and not options.equations:
        message = "Type equations such as x1 = x2 or x3 = 47, or pick terms whose coefficients are all zero."
        raise Refusal(message, remedy=ALL_INTERACTIONS if crossed else None)

    equations = _estimable(fit, options.equations)
    departures = equations @ np.append(fit.estimates, 1)
    # A whole term is tested by what the model would lose with it, which holds even if some column is not estimable.
    dropped, first = np.isin(fit.design.term_of, terms), int(formula.intercept)
    lost = lost_directions(solution, dropped)
    directions = np.vstack([equations[:, :-1] @ solution.root, np.pad(lost, ((0, 0), (first, 0)))])
    df, f = _joint_test(fit, directions, np.append(departures, lost @ solution.effects))
    p = float(f_tail(f, df, solution.df_residual))
    row: Row = {
        "df": df,
        "df_residual": solution.df_residual,
        "f": f,
        "p": p,
        "f_critical": f_critical(options.level, df, solution.df_residual),
    }
    verdict = "The data are evidence against" if p < 1 - options.level else "The data do not rule out"
    parts = [*options.equations, *(f"{formula.terms[term]} = 0" for term in terms)]
    note = "" if np.isnan(p) else f"{verdict} {listed(parts)}{', taken together' * (len(parts) > 1)} ({p_phrase(p)})."
    test = Table(
        "test",
        "Joint test",
        (fields.F, fields.DF, fields.DF_RESIDUAL, fields.P, fields.F_CRITICAL),
        [row],
        note,
        facts=True,
    )

    zeros = np.eye(solution.rank, solution.rank + 1)[first + np.flatnonzero(dropped[solution.estimable])]
    table, figure = _parts(fit, np.vstack([equations, zeros]), options.level)
    kind = "an F test" if options.se == "classical" else "a Wald test"
    record = model_record(fit.design, f"The hypothesis {listed(parts, MOST_NAMED)} was tested by {kind}.")
    section = Section(VIEW, (test, table), (figure,))
    return Result(fit.design.frame.n, (section,), fit.notices, record=record)


def _estimable(fit: Fit, texts: tuple[str, ...]) -> Floats:
    coefficients = fit.design.coefficients
    equations = np.vstack(
        [np.empty((0, len(coefficients) + 1)), *(read_equations(text, coefficients) for text in texts)]
    )
    if not equations[:, :-1].any(axis=1).all():
        raise Refusal("Every equation must say something about a coefficient.")
    unknown = np.setdiff1d(np.flatnonzero(equations[:, :-1].any(axis=0)), fit.places)
    if len(unknown):
        raise Refusal(
            f"No equation can test what is not estimable: {listed(coefficients[place].name for place in unknown)}."
        )
    return equations[:, [*fit.places, -1]]


def _joint_test(fit: Fit, directions: Floats, departures: Floats) -> tuple[int, float]:
    """An equation that follows from others counts once."""
    lengths = np.linalg.norm(directions, axis=1)
    rotated, kept = echelon(directions.T / lengths, len(directions))
    if not len(kept):
        raise Refusal("These terms add nothing that is estimable, so there is nothing to test.")
    triangle, departures = rotated[: len(kept)], departures / lengths
    along = np.linalg.solve(triangle[:, kept].T, departures[kept])
    if not np.allclose(triangle.T @ along, departures, rtol=1e-6, atol=1e-6 * np.abs(along).max()):
        raise Refusal("The equations contradict one another.")
    basis = np.linalg.solve(triangle[:, kept].T, directions[kept] / lengths[kept, None])
    return len(kept), float(ratio(wald(basis, along @ basis, fit.covariance), len(kept)))


def _parts(fit: Fit, equations: Floats, level: float) -> tuple[Table, Figure]:
    names = [regressor.name for regressor in fit.estimable]
    labels = [
        f"{linear_sum(((row[at], names[at]) for at in np.flatnonzero(row[:-1])), terse=True)} = {0 - row[-1]:.10g}"
        for row in equations
    ]
    columns = inference(
        fit, equations @ np.append(fit.estimates, 1), fit.errors_of(equations[:, :-1] @ fit.solution.root), level
    )
    shown = (EQUATION, DEPARTURE, fields.STD_ERROR, fields.P, *fields.interval(level))
    layers = interval_layers(*(ratio(columns[key], columns["std_error"]) for key in ("estimate", "ci_low", "ci_high")))
    figure = Figure(
        "departures",
        f"Departures with {percent(level)} intervals",
        Axis("In standard errors"),
        Axis("", labels),
        layers,
    )
    return Table("equations", "Each on its own", shown, rows_of(equation=labels, **columns)), figure


def check_in_r(checks: Checks, options: HypothesisOptions, result: Result) -> None:
    formula = use_model(checks, result, options.weights)
    model = solved(checks, formula)
    crossed = [at for at, term in enumerate(formula.terms) if options.interactions and len(term.variables) > 1]
    zeros = sorted({*find_terms(options.zero, formula, checks.data), *crossed})
    if model.solution.is_perfect or (zeros and is_aliased(model)):
        raise Refusal("R cannot test whole terms of a model that is aliased or perfect.")
    rows = [row for text in options.equations for row in read_equations(text, model.design.coefficients)]
    parts = [vector(row[[*model.places, -1]].tolist()) for row in rows]
    parts += [f"cbind(picking(m, m$assign %in% {vector(at + 1 for at in zeros)}), 0)"] * bool(zeros)
    checks.say("# A row for each equation: the factors of the coefficients, then a constant.")
    checks.say("h <- rbind(\n  " + ",\n  ".join(parts) + "\n)")
    joint = f'wald(m, "{options.se}", h[, -ncol(h), drop = FALSE], -h[, ncol(h)])'
    checks.check("joint test", joint, result.tables["test"].rows, "df f p")
    each = f'each_equation(m, "{options.se}", {options.level}, h)'
    checks.check("each equation", each, result.tables["equations"].rows, INFERENCE)


ANALYSIS = Analysis(
    name="hypothesis",
    options=HypothesisOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("hypothesis", "Hypothesis test", ("test", "equations")),),
    check_in_r=check_in_r,
    arguments=("formula", "equations"),
    self_test={"interactions": True},
)
