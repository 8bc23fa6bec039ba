"""Checks of the analyses of given models. The R functions that they call are in resources/templates/r/."""

from dataclasses import replace

import numpy as np

from regsel_desktop.analyses.analysis import ModelOptions
from regsel_desktop.analyses.anova import AnovaOptions
from regsel_desktop.analyses.boxcox import BoxCoxOptions
from regsel_desktop.analyses.compare import CompareOptions
from regsel_desktop.analyses.effect import EffectOptions
from regsel_desktop.analyses.fit import FitOptions
from regsel_desktop.analyses.fitting import Fit, fit_design
from regsel_desktop.analyses.hypothesis import HypothesisOptions
from regsel_desktop.analyses.predict import PredictOptions
from regsel_desktop.analyses.publication import PublicationOptions, formulas_of
from regsel_desktop.analyses.third_variable import Interest
from regsel_desktop.analyses.vif import VifOptions
from regsel_desktop.data.dataset import Column
from regsel_desktop.data.expressions.evaluator import Evaluator
from regsel_desktop.data.expressions.nodes import Name
from regsel_desktop.design.equations import read_equations
from regsel_desktop.design.formula import Formula, Term, find_terms, read_formula, read_formulas, read_terms
from regsel_desktop.design.matrix import build_design
from regsel_desktop.export.r.checks import Checks
from regsel_desktop.export.r.spelling import Cells, number, vector
from regsel_desktop.messages import Refusal
from regsel_desktop.results.result import Result

INFERENCE = "estimate std_error t p ci_low ci_high"
CRITERIA = "df_residual sse aic aicc bic"


def solved(checks: Checks, formula: Formula) -> Fit:
    return fit_design(build_design(formula, checks.frame), checks.progress)


def is_aliased(fit: Fit) -> bool:
    return len(fit.estimable) < len(fit.design.coefficients)


def _shares(checks: Checks, formulas: list[Formula]) -> str:
    if any(not formula.intercept and solved(checks, formula).spans_constant for formula in formulas):
        checks.unchecked.append("R-squared and the overall F, which R takes about zero and RegSel about the mean")
        return ""
    return " r2 adj_r2"


def fit(checks: Checks, options: FitOptions, result: Result) -> None:
    formula = checks.use_model(options.formula, options.weights)
    coefficients, summary = result.tables["coefficients"].rows, result.tables["summary"].rows
    checks.check("coefficients", f'estimates(m, "{options.se}", {options.level})', coefficients, INFERENCE)
    shares = _shares(checks, [formula])
    checks.check("fit", "statistics(list(m))", summary, f"{CRITERIA} sigma loglik{shares}")
    if shares and np.isfinite(np.array(summary[0]["f"], dtype=np.float64)):
        checks.check("overall test", f'wald(m, "{options.se}", picking(m, m$assign > 0))', summary, "df f p")
    checks.unchecked += ["the standardised coefficients"] * options.standardized


def anova(checks: Checks, options: AnovaOptions, result: Result) -> None:
    formula = checks.use_model(options.formula, options.weights)
    model = solved(checks, formula)
    if not formula.terms or model.solution.is_perfect:
        raise Refusal("It has no tests.")
    for name, table in result.tables.items():
        kind = options.type if name == "anova" else int(name[-1])
        rows = table.rows[1:-2] if kind == 1 else table.rows[:-1]
        if kind > 1 and options.se != "classical" and is_aliased(model):
            checks.check(f"Type {'I' * kind}", f'squares(m, {kind}, "classical")', rows, "df ss")
            checks.unchecked.append("the robust tests of Type II, which car refuses for an aliased model")
        else:
            checks.check(f"Type {'I' * kind}", f'squares(m, {kind}, "{options.se}")', rows, "df ss f p")
    checks.unchecked.append("the partial R-squared and the totals")


def compare(checks: Checks, options: CompareOptions, result: Result) -> None:
    formulas = read_formulas(options.formulas, checks.data)
    checks.use_rows(formulas, options.weights)
    checks.list_models(formulas)
    models = result.tables["models"].rows
    checks.check("models", "statistics(models)", models, CRITERIA + _shares(checks, formulas).replace(" r2", ""))
    if all(row["weight"] == row["weight"] for row in models):
        checks.check("weights", f"support(statistics(models)${options.by})", models, "delta weight")
    place = {row["model"]: at for at, row in enumerate(models)}
    chained = not any(notice.code == "not-nested" for notice in result.notices)
    tests = result.tables["tests"].rows
    for row in tests:
        small, large = place[row["smaller"]], place[row["larger"]]
        largest = place[tests[-1]["larger"]] if chained else large
        pair = f"models[[{small + 1}]], models[[{large + 1}]]"
        if options.se == "classical":
            checks.check(str(row["test"]), f"nested({pair}, models[[{largest + 1}]])", [row], "df ss f p")
        elif row["df"]:
            checks.check(str(row["test"]), f'nested_wald({pair}, "{options.se}")', [row], "df f p")


def publication(checks: Checks, options: PublicationOptions, result: Result) -> None:
    formulas = formulas_of(options, checks.data)
    checks.use_rows(formulas, options.weights)
    checks.list_models(formulas)
    every = f'do.call(rbind, lapply(models, estimates, "{options.se}", {options.level}))'
    checks.check("coefficients", every, result.tables["estimates"].rows, INFERENCE)
    checks.check("fit", "statistics(models)", result.tables["statistics"].rows, CRITERIA + _shares(checks, formulas))


def hypothesis(checks: Checks, options: HypothesisOptions, result: Result) -> None:
    formula = checks.use_model(options.formula, options.weights)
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
    checks.unchecked.append("each equation on its own")


def vif(checks: Checks, options: VifOptions, result: Result) -> None:
    formula = replace(read_formula(options.formula, checks.data), intercept=True)
    checks.use_rows([formula], options.weights)
    model = solved(checks, formula)
    if len(formula.terms) < 2 or is_aliased(model) or model.solution.is_perfect:
        raise Refusal("car::vif needs two terms, some noise, and no aliased column.")
    checks.check("inflation", f"inflation({checks.lm(formula)})", result.tables["vif"].rows, "gvif df gvif_scaled")
    for row in result.tables["removed"].rows if "removed" in result.tables else ():
        at = list(map(str, formula.terms)).index(str(row["term"]))
        checks.check(f"pruning, step {row['step']}", f"inflation({checks.lm(formula)})[{at + 1}, ]", [row], "vif")
        formula = formula.with_terms(term for term in formula.terms if term != formula.terms[at])
        checks.unchecked.append("the order of pruning")
    checks.unchecked.append("the condition indices")


def diagnose(checks: Checks, options: ModelOptions, result: Result) -> None:
    checks.use_model(options.formula, options.weights)
    rows = result.tables["rows"].rows
    checks.say(f"rows <- match({vector(row['row'] for row in rows)}, d$.row)")
    checks.check("rows", "influences(m)[rows, ]", rows, "fitted residual leverage standardized studentized cooks")
    checks.unchecked += [f"all but the {len(rows):,} most influential rows"] * (len(rows) < result.n)
    for row in result.tables["checks"].rows:
        if row["statistic"] == row["statistic"]:
            checks.check(str(row["name"]), f"{row['check']}(m)", [row], "statistic" + " p" * (row["p"] is not None))


def boxcox(checks: Checks, options: BoxCoxOptions, result: Result) -> None:
    checks.use_rows([read_formula(options.formula, checks.data)], options.weights)
    powers = result.tables["powers"].rows
    raw = next(str(row["formula"]) for row in powers if row["power"] == 1)
    checks.say(f"m <- {checks.lm(read_formula(raw, checks.data))}")
    ladder = f"list(loglik = sapply({vector(row['power'] for row in powers)}, box_cox, m))"
    checks.check("simple powers", ladder, powers, "loglik")
    best = f"best_power(m, {options.level})"
    checks.check("best power", best, result.tables["estimate"].rows, "power ci_low ci_high", within=0.0011)


def predict(checks: Checks, options: PredictOptions, result: Result) -> None:
    rows = [row for row in result.tables["predictions"].rows if row["fit"] == row["fit"]]
    if not rows or options.new is None:
        raise Refusal("No row has a prediction.")
    formula = checks.use_model(options.formula, options.weights)
    new, speller = options.new.prepared(checks.progress), checks.speller
    at = np.array([row["new_row"] for row in rows], dtype=np.int64) - 1
    checks.new, evaluator = Cells(new.row_count), Evaluator(new, dict(checks.frame.memory))
    inputs = {name for node in formula.variables[1:] for name in node.names()}
    for node, alias in speller.aliases.items():
        if node in speller.read and (node.name in inputs if isinstance(node, Name) else node != formula.response):
            checks.new.need(alias, evaluator.variable(node), at)
    weights = new.columns[options.weights].values if options.weights else np.ones(new.row_count)
    checks.new.need(".weight", Column(np.where(weights > 0, weights, 1)), at)
    predicted = f'predictions(m, new, "{options.se}", {number(options.level)})'
    checks.check("predictions", predicted, rows, "fit ci_low ci_high pi_low pi_high")
    listed = len(result.tables["predictions"].rows)
    checks.unchecked += ["the cautions", *[f"all but the first {listed:,} rows"] * (listed < new.row_count)]


def effect(checks: Checks, options: EffectOptions, result: Result) -> None:
    model, scope = read_formulas([options.formula, options.scope or options.formula], checks.data)
    term = read_terms(str(options.of), checks.data, model.response)[0]
    covariates, pool = (
        model.with_terms(t for t in each.terms if not t.columns & term.columns) for each in (model, scope)
    )
    thirds = [Name(name) for name in (options.confounder, options.moderator, options.mediator) if name]
    checks.use_rows([covariates], options.weights, [*pool.variables, *term.variables, *thirds])
    interest = Interest(term, covariates, checks.frame, options.se, options.level, checks.progress)

    def of_term(formula: Formula) -> str:
        arguments = f'{checks.lm(formula)}, "{options.se}", {options.level}'
        return f"estimates({arguments}, term = {formula.terms.index(term) + 1})"

    for name, key in (("adjustment", "approach"), ("confounding", "model")):
        rows = result.tables[name].rows if name in result.tables else []
        for label, text in {str(row[key]): str(row["formula"]) for row in rows}.items():
            own = [row for row in rows if row[key] == label]
            checks.check(label, of_term(read_formula(text, checks.data)), own, INFERENCE)
    checks.unchecked.append("which covariates the searches chose")
    if options.moderator:
        product = Term((*term.variables, Name(options.moderator)))
        without, crossed = (interest.fit(interest.beside(options.moderator, *more)) for more in ((), (product,)))
        if crossed.solution.rank > without.solution.rank:
            pair = f"{checks.lm(without.design.formula)}, {checks.lm(crossed.design.formula)}"
            checks.check(
                "moderation", f'nested_wald({pair}, "{options.se}")', result.tables["interaction"].rows, "df f p"
            )
        checks.unchecked.append("the simple slopes")
    if options.mediator:
        parts = {"total": interest.without(options.mediator), "direct": interest.beside(options.mediator)}
        checks.say(*(f"{name} <- {of_term(interest.fit(others).design.formula)}" for name, others in parts.items()))
        for name, in_r in {"total": "total", "direct": "direct", "indirect": "total - direct"}.items():
            own = [row for row in result.tables["effects"].rows if row["effect"] == name]
            checks.check(f"{name} effect", in_r, own, INFERENCE if name in parts else "estimate")
        checks.unchecked.append("the bootstrap interval of the indirect effect, and Baron and Kenny's steps")
