"""The lines by which base R works out adjusted means for itself."""

from collections.abc import Sequence

import numpy as np

from regsel_desktop.analyses.options import TestOptions
from regsel_desktop.analyses.shared.response_scale import response_scale
from regsel_desktop.data.expressions.nodes import Name
from regsel_desktop.data.expressions.parser import parse_expression
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.means import crossed_labels, slices
from regsel_desktop.models.variables import Variable, variables_of
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.mixed import plain_call
from regsel_desktop.rcode.spelling import number, vector
from regsel_desktop.results.formatting import is_undefined
from regsel_desktop.results.result import Result
from regsel_desktop.results.tables import Row

TUKEY_ACCURACY = 1e-4  # of R's ptukey, at its worst


def check_means(
    checks: Checks, fit: Fit, chosen: Sequence[Variable], result: Result, options: TestOptions, is_tukey: bool
) -> None:
    others = variables_of(fit.design)
    if not all(variable.factors for variable in chosen) or not all(_can_follow(checks, each) for each in others):
        checks.unchecked.append("the adjusted means, since R gets some of the model's columns ready made")
        return
    factors = " + ".join(checks.speller.variable(parse_expression(variable.factors[0])) for variable in chosen)
    first_rows = ", ".join(
        vector((np.unique(each.levels.of_row, return_index=True)[1] + 1).tolist()) for each in chosen
    )
    is_mixed = fit.spec.is_mixed
    plain = plain_call(checks, fit.design.formula) if is_mixed else "m"
    grid = f"{plain}, ~ {factors}, list({first_rows})"
    checks.say(f"h <- adjusted_rows({grid})")
    settings = f"m, {options.level}" if is_mixed else f'm, "{options.se}", {options.level}'

    places = {label: place for place, label in enumerate(crossed_labels(chosen), 1)}

    def rows_at(rows: list[Row], key: str, matrix: str = "h") -> str:
        return f"{matrix}[{vector(places[str(row[key])] for row in rows)}, , drop = FALSE]"

    means = [row for row in result.tables["means"].rows if not is_undefined(row["mean"])]
    estimator = "mixed_means" if is_mixed else "adjusted_means"
    base = f"base = {number(response_scale(fit).log_base)}"
    if means:
        in_r = f"{estimator}({settings}, {rows_at(means, 'level')}, {base})"
        checks.check("adjusted means", in_r, means, "mean ci_low ci_high", roughly=is_mixed)
    if observed := _observed_means(result):
        checks.say(f"own_mix <- adjusted_rows({grid}, as_observed = TRUE)")
        in_r = f"{estimator}({settings}, {rows_at(observed, 'level', 'own_mix')}, {base})"
        checks.check("means at the data's own mix", in_r, observed, "mean ci_low ci_high", roughly=is_mixed)
    if "within" in result.tables:
        _check_within(checks, chosen, result.tables["within"].rows, settings, options)

    pairs = [row for row in result.tables["pairs"].rows if not is_undefined(row["estimate"])]
    if not pairs:
        return
    arguments = f"{settings}, {rows_at(pairs, 'level')} - {rows_at(pairs, 'against')}"
    checks.say(f"pairs <- mixed_equations({arguments})" if is_mixed else f"pairs <- each_equation({arguments})")
    checks.check("differences of means", "pairs", pairs, "estimate std_error", roughly=is_mixed)
    if is_tukey:
        _check_tukey(checks, pairs, options)
    else:
        checks.unchecked.append("Dunnett's p-values and intervals, which base R does not give")


def _observed_means(result: Result) -> list[Row]:
    """Under the keys that R gives any means."""
    return [
        {"level": row["level"], "mean": row["observed_mean"]}
        | {"ci_low": row["observed_low"], "ci_high": row["observed_high"]}
        for row in result.tables["means"].rows
        if not is_undefined(row.get("observed_mean"))
    ]


def _check_within(
    checks: Checks, chosen: Sequence[Variable], rows: list[Row], settings: str, options: TestOptions
) -> None:
    is_mixed = checks.spec.is_mixed
    for variable, setting, own in slices(chosen):
        pairs = [row for row in rows if row["within"] == setting and not is_undefined(row["estimate"])]
        if not pairs:
            continue
        places = dict(zip(variable.levels.labels, (own + 1).tolist(), strict=True))
        level, against = (vector(places[str(row[key])] for row in pairs) for key in ("level", "against"))
        arguments = f"{settings}, h[{level}, , drop = FALSE] - h[{against}, , drop = FALSE]"
        checks.say(f"pairs <- mixed_equations({arguments})" if is_mixed else f"pairs <- each_equation({arguments})")
        checks.check("differences within a level", "pairs", pairs, "estimate std_error", roughly=is_mixed)
        _check_tukey(checks, pairs, options)


def _check_tukey(checks: Checks, pairs: list[Row], options: TestOptions) -> None:
    count = len({str(row[key]) for row in pairs for key in ("level", "against")})
    if checks.spec.is_mixed:
        checks.check("Tukey's p-values", f"tukey(pairs$t, {count}, pairs$df)", pairs, "p", roughly=True)
    else:
        in_r = f'tukey(pairs$t, {count}, df_of(m, "{options.se}"))'
        checks.check("Tukey's p-values", in_r, pairs, "p", within=TUKEY_ACCURACY)


def _can_follow(checks: Checks, variable: Variable) -> bool:
    """Whether R can set it: a category in one form, or a number whose every form R works out itself."""
    if variable.is_category:
        return len(variable.factors) == 1
    nodes = [node for node in variable.design.formula.variables[1:] if not variable.members.isdisjoint(node.inputs())]
    is_ready_made = any(not isinstance(node, Name) and node in checks.speller.aliases for node in nodes)
    has_levels = any(str(node) in variable.design.frame.levels for node in nodes)
    return variable.members == {variable.name} and not is_ready_made and not has_levels
