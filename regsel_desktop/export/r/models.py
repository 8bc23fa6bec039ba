"""Checks of the analyses of given models. The R functions that they call are in resources/templates/r/."""

import numpy as np

from regsel_desktop.analyses.base import ModelOptions
from regsel_desktop.analyses.diagnostics.boxcox import BoxCoxOptions
from regsel_desktop.analyses.diagnostics.residuals import SHAPIRO_ROWS
from regsel_desktop.analyses.effects.effect import EffectOptions
from regsel_desktop.analyses.inference.anova import AnovaOptions
from regsel_desktop.analyses.inference.coefficients import FitOptions
from regsel_desktop.analyses.inference.compare import CompareOptions
from regsel_desktop.analyses.inference.hypothesis import HypothesisOptions
from regsel_desktop.analyses.inference.publication import PublicationOptions
from regsel_desktop.analyses.inference.vif import VifOptions
from regsel_desktop.analyses.prediction.new_rows import PredictOptions
from regsel_desktop.data.dataset import Column
from regsel_desktop.data.expressions.evaluator import Evaluator
from regsel_desktop.data.expressions.nodes import Name
from regsel_desktop.design.forms import parts_of_terms
from regsel_desktop.design.formula import Formula, find_terms
from regsel_desktop.design.linear_hypotheses import read_equations
from regsel_desktop.design.matrix import build_design
from regsel_desktop.messages import Refusal
from regsel_desktop.models.fit import Fit, fit_design
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.spelling import Cells, number, vector
from regsel_desktop.results.long_table import LongTable
from regsel_desktop.results.result import Result

INFERENCE = "estimate std_error t p ci_low ci_high"


def solved(checks: Checks, formula: Formula) -> Fit:
    return fit_design(build_design(formula, checks.frame), checks.progress)


def is_aliased(fit: Fit) -> bool:
    return len(fit.estimable) < len(fit.design.coefficients)


def _shares(checks: Checks, formulas: list[Formula]) -> str:
    if any(not formula.intercept and solved(checks, formula).spans_constant for formula in formulas):
        checks.unchecked.append("R-squared and the overall F, which R takes about zero and RegSel about the mean")
        return ""
    return " r2 adj_r2"


def _use_model(checks: Checks, result: Result, weights: str | None) -> Formula:
    """Make `m` the one model that the analysis fitted."""
    formula = checks.use_record(result.record, weights)["model"]
    checks.say(f"m <- {checks.lm(formula)}")
    return formula


def _use_models(checks: Checks, result: Result, weights: str | None) -> list[Formula]:
    """Make `models` those that the analysis fitted."""
    formulas = list(checks.use_record(result.record, weights).values())
    checks.list_models(formulas)
    return formulas


def _is_perfect(result: Result) -> bool:
    return any(notice.code == "perfect-fit" for notice in result.notices)


def _criteria(checks: Checks, result: Result) -> str:
    if _is_perfect(result):
        checks.unchecked.append("the sums of squares, since a perfect fit leaves only rounding error")
        return "df_residual aic aicc bic"
    return "df_residual sse aic aicc bic"


def fit(checks: Checks, options: FitOptions, result: Result) -> None:
    formula = _use_model(checks, result, options.weights)
    coefficients, summary = result.tables["coefficients"].rows, result.tables["summary"].rows
    checks.check("coefficients", f'estimates(m, "{options.se}", {options.level})', coefficients, INFERENCE)
    shares = _shares(checks, [formula])
    checks.check("fit", "statistics(list(m))", summary, f"{_criteria(checks, result)} sigma loglik{shares}")
    if shares and summary[0]["df"] and not _is_perfect(result):
        checks.check("overall test", f'wald(m, "{options.se}", picking(m, m$assign > 0))', summary, "df f p")
    if options.standardized:
        checks.unchecked.append("the standardised coefficients")


def anova(checks: Checks, options: AnovaOptions, result: Result) -> None:
    formula = _use_model(checks, result, options.weights)
    if not formula.terms or _is_perfect(result):
        raise Refusal("It has no tests.")
    for name, table in result.tables.items():
        kind = options.type if name == "anova" else int(name[-1])
        rows = table.rows[1:-2] if kind == 1 else table.rows[:-1]
        checks.check(f"Type {'I' * kind}", f'squares(m, {kind}, "{options.se}")', rows, "df ss f p")
        if kind == 1 and table.rows[0]["df"]:
            checks.check("Regression", f'wald(m, "{options.se}", picking(m, m$assign > 0))', table.rows[:1], "df f p")
    checks.unchecked.append("the partial R-squared and the totals")


def compare(checks: Checks, options: CompareOptions, result: Result) -> None:
    formulas = _use_models(checks, result, options.weights)
    models = result.tables["models"].rows
    if not all(formula.intercept for formula in formulas):
        checks.withhold("adj_r2", "an uncentred R-squared cannot stand beside centred ones")
    checks.check(
        "models", "statistics(models)", models, _criteria(checks, result) + _shares(checks, formulas).replace(" r2", "")
    )
    if _is_perfect(result):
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
            keys = "df f p" if _is_perfect(result) else "df ss f p"
            checks.check(str(row["test"]), f"nested({pair}, models[[{largest + 1}]])", [row], keys)
        elif row["df"]:
            checks.check(str(row["test"]), f'nested_wald({pair}, "{options.se}")', [row], "df f p")


def publication(checks: Checks, options: PublicationOptions, result: Result) -> None:
    formulas = _use_models(checks, result, options.weights)
    every = f'do.call(rbind, lapply(models, estimates, "{options.se}", {options.level}))'
    checks.check("coefficients", every, result.tables["estimates"].rows, INFERENCE)
    checks.check(
        "fit",
        "statistics(models)",
        result.tables["statistics"].rows,
        _criteria(checks, result) + _shares(checks, formulas),
    )


def hypothesis(checks: Checks, options: HypothesisOptions, result: Result) -> None:
    formula = _use_model(checks, result, options.weights)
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


def vif(checks: Checks, options: VifOptions, result: Result) -> None:
    formula = checks.use_record(result.record, options.weights)["model"]
    model = solved(checks, formula)
    if len(formula.terms) < 2 or is_aliased(model) or model.solution.is_perfect:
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


def diagnose(checks: Checks, options: ModelOptions, result: Result) -> None:
    _use_model(checks, result, options.weights)
    rows = result.tables["rows"].rows
    checks.say(f"rows <- match({vector(row['row'] for row in rows)}, d$.row)")
    checks.check("rows", "influences(m)[rows, ]", rows, "fitted residual leverage standardized studentized cooks")
    if len(rows) < result.n:
        checks.unchecked.append(f"all but the {len(rows):,} most influential rows")
    for row in result.tables["checks"].rows:
        if row["check"] != "shapiro_wilk" or 3 <= result.n <= SHAPIRO_ROWS:
            within = 1e-7 if row["check"] == "durbin_watson" else 0  # both programs integrate numerically
            checks.check(str(row["name"]), f"{row['check']}(m)", [row], "statistic p", within)


def boxcox(checks: Checks, options: BoxCoxOptions, result: Result) -> None:
    _use_model(checks, result, options.weights)
    powers = result.tables["powers"].rows
    ladder = f"list(loglik = sapply({vector(row['power'] for row in powers)}, box_cox, m))"
    checks.check("simple powers", ladder, powers, "loglik")
    best = f"best_power(m, {options.level})"
    checks.check("best power", best, result.tables["estimate"].rows, "power ci_low ci_high", within=0.0001)


def predict(checks: Checks, options: PredictOptions, result: Result) -> None:
    rows = [row for row in result.tables["predictions"].rows if row["fit"] == row["fit"]]
    if not rows:
        raise Refusal("No row has a prediction.")
    formula = checks.use_model(options.formula, options.weights)
    new = options.new.prepared(checks.progress) if options.new else checks.data
    speller = checks.speller
    at = np.array([row["new_row"] for row in rows], dtype=np.int64) - 1
    checks.new, evaluator = Cells(new.row_count), Evaluator(new, dict(checks.frame.memory))
    inputs = {name for node in formula.variables[1:] for name in node.names()}
    for node, alias in speller.aliases.items():
        if node in speller.read and (node.name in inputs if isinstance(node, Name) else node != formula.response):
            checks.new.need(alias, evaluator.variable(node), at)
    weights = np.ones(new.row_count)
    weights[at] = [row.get("weight", 1.0) for row in rows]
    checks.new.need(".weight", Column(weights), at)
    predicted = f'predictions(m, new, "{options.se}", {number(options.level)})'
    checks.check("predictions", predicted, rows, "fit ci_low ci_high pi_low pi_high")
    listed = len(result.tables["predictions"].rows)
    checks.unchecked += [
        "the cautions",
        *[f"all but the first {listed:,} rows"] * (isinstance(result.tables["predictions"], LongTable)),
    ]


def effect(checks: Checks, options: EffectOptions, result: Result) -> None:
    models = checks.use_record(result.record, options.weights)
    (term,) = models["Unadjusted"].terms

    def of_term(role: str) -> str:
        arguments = f'{checks.lm(models[role])}, "{options.se}", {options.level}'
        return f"estimates({arguments}, term = {models[role].terms.index(term) + 1})"

    for name, key in (("adjustment", "approach"), ("confounding", "model")):
        rows = result.tables[name].rows if name in result.tables else []
        for role in dict.fromkeys(str(row[key]) for row in rows):
            checks.check(role, of_term(role), [row for row in rows if row[key] == role], INFERENCE)
    checks.unchecked.append("which covariates the searches chose")
    if options.moderator:
        test = result.tables["interaction"].rows
        if test[0]["df"]:
            pair = f"{checks.lm(models['unmoderated'])}, {checks.lm(models['moderated'])}"
            checks.check("moderation", f'nested_wald({pair}, "{options.se}")', test, "df f p")
        checks.unchecked.append("the simple slopes")
    if options.mediator:
        checks.say(f"total <- {of_term('total')}", f"direct <- {of_term('direct')}")
        for name, in_r in {"total": "total", "direct": "direct", "indirect": "total - direct"}.items():
            own = [row for row in result.tables["effects"].rows if row["effect"] == name]
            checks.check(f"{name} effect", in_r, own, "estimate" if name == "indirect" else INFERENCE)
        checks.unchecked.append("the bootstrap interval of the indirect effect, and Baron and Kenny's steps")
