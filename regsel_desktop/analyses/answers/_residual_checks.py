"""The checks of what a model misses. A pattern fails only if it is both beyond chance and large enough to do harm."""

from dataclasses import dataclass, replace

import numpy as np

from regsel_desktop.actions import ChangeOptions, ShowView
from regsel_desktop.analyses.answers._check import MAX_NAMED, SEE_MISSES, Verdict, labels_of, using, variables_of
from regsel_desktop.analyses.answers._forecasting import shortest_own_lag
from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.data.expressions.evaluator import Evaluator
from regsel_desktop.data.expressions.functions import wrapped_by
from regsel_desktop.data.expressions.nodes import Call, Name, Node
from regsel_desktop.data.steps import Exclude
from regsel_desktop.design.coding import Regressor, RegressorPart
from regsel_desktop.design.forms import parts_of_terms
from regsel_desktop.design.formula import Term, rewritten
from regsel_desktop.design.frame import Frame, build_frame, parts_of
from regsel_desktop.design.labels import variable_label
from regsel_desktop.design.wrapping import wrapped
from regsel_desktop.engine.distributions import chi_square_tail
from regsel_desktop.messages import Refusal, Remedy, counted, listed
from regsel_desktop.models.assumptions import equal_variance_test
from regsel_desktop.models.box_cox import log_gain
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.fitting import fit_models, fit_on
from regsel_desktop.models.generalized import GeneralizedFit
from regsel_desktop.models.influence import Influence, influence_of
from regsel_desktop.models.own_scale import logarithm_of
from regsel_desktop.models.residual_patterns import spread_ratio, tail_ratio, thirds
from regsel_desktop.models.score_tests import Gain, Products, product_gains

BEYOND_CHANCE = 3.0  # standard errors
ALPHA = 0.005  # for each check, so that a sound model seldom fails any
USUAL_ALPHA = 0.05
LEAST_GAIN = 0.05  # the share of the miss that another scale must save
MAX_TAIL_RATIO = 2.0
LEAST_CURVE_SHARE = 0.04  # of what is left unexplained
LEAST_CURVE_SHARE_OF_CHANCES = 0.01  # most of the deviance of yes/no outcomes is luck
LEAST_CURVE_VALUES = 6
MAX_SPREAD_RATIO = 1.75
HIGH_COOKS = 0.5
OUTLYING = 3.0  # a studentised residual
WILD = 5.0
MAX_ROW_SHARE = 0.1  # of the squared misses
FAR = 6.0
LEAST_FAR_SHARE = 0.01  # so that the long tails of a large table pass


def _better_scale(fit: Fit) -> Remedy | None:
    """Taking the log of the response, or dropping it, if that makes the misses clearly smaller."""
    formula = fit.design.formula
    frame = fit.design.frame
    logarithm = logarithm_of(formula.response)
    plain = logarithm.argument if logarithm else formula.response
    if not isinstance(plain, Name) or formula.offsets or not fit.spans_constant or shortest_own_lag(formula):
        return None
    column = frame.data.columns[plain.name]
    values = frame.pick(column.values)
    if column.kind != "number" or values.min() <= 0:
        return None
    other = replace(formula, response=plain if logarithm else Call("log", ((None, plain),)))
    if fit.spec.is_mixed:
        (refit,) = fit_models(frame.data, [other], fit.spec, fit.progress)
        jacobian = np.log(values).sum() + (fit.n * np.log(np.log(logarithm.base)) if logarithm else 0.0)
        gain = refit.log_likelihood - fit.log_likelihood + (jacobian if logarithm else -jacobian)
    else:
        gain = -log_gain(fit, values) if logarithm else log_gain(fit, values)
    if gain < max(BEYOND_CHANCE**2 / 2, LEAST_GAIN * fit.n):
        return None
    return using("Drop the log" if logarithm else "Use the log", other)


def check_skew(fit: Fit) -> Verdict:
    response = fit.design.formula.response
    if remedy := _better_scale(fit):
        if logarithm := logarithm_of(response):
            message = f"The model fits {variable_label(logarithm.argument)} better in plain amounts than as a log."
        else:
            message = f"The model would fit {variable_label(response)} better as a log, with effects in percent."
        return Verdict(False, message, remedy)
    tails = tail_ratio(fit.weighted_residuals)
    lopsidedness = max(tails.size, 1 / tails.size)
    if lopsidedness < MAX_TAIL_RATIO or tails.z < BEYOND_CHANCE:
        return Verdict(True, "The misses are not clearly lopsided.")
    side = "above" if tails.size > 1 else "below"
    message = (
        f"Large misses reach {lopsidedness:.1f} times as far {side} the prediction, so ranges for one case are off."
    )
    return Verdict(False, message, Remedy("See the misses", ShowView("diagnose")))


def check_curvature(fit: Fit) -> Verdict:
    curves = _possible_curves(fit)
    if not curves:
        return Verdict(None, "The model has no straight line that could be a curve.")
    gains = {node: gain for node, gain in zip(curves, _gains(fit, list(curves.values())), strict=True) if gain}
    if not gains:
        return Verdict(None, "There are too few rows to test for curves.")
    clear = [node for node, gain in gains.items() if _curve_p(fit, gain) * len(gains) < ALPHA]
    least = LEAST_CURVE_SHARE_OF_CHANCES if fit.spec.family == "binomial" else LEAST_CURVE_SHARE
    curved = [node for node in clear if gains[node].test.share >= least]
    if not curved:
        return Verdict(True, "No straight line would do much better as a curve.")
    curved.sort(key=lambda node: -gains[node].test.share)
    label = "Add the curve" if len(curved) == 1 else "Add the curves"
    message = f"A curve fits clearly better than a straight line for {labels_of(curved)}."
    return Verdict(
        False, message, using(label, rewritten(fit.design.formula, {str(node): curves[node] for node in curved}))
    )


def _curve_p(fit: Fit, gain: Gain) -> float:
    """For a yes/no or count model, the drop is the score statistic."""
    if isinstance(fit, GeneralizedFit):
        return float(chi_square_tail(gain.test.drop / excess_spread(fit), gain.test.df))
    return gain.test.p


def excess_spread(fit: GeneralizedFit) -> float:
    """How many times as much the rows vary as the model allows for, which would otherwise look like other faults."""
    return 1.0 if fit.has_single_outcomes else max(fit.pearson_dispersion, 1.0)


def _possible_curves(fit: Fit) -> dict[Node, Node]:
    """For each number that has only a straight line, the variable that would make it a curve."""
    formula = fit.design.formula
    frame = fit.design.frame
    parts = parts_of_terms(formula, frame.data)
    singles = {place: term for place, term in enumerate(formula.terms) if len(term.variables) == 1}
    in_curves = {part for place in singles if parts[place] for part in (place, *parts[place])}
    curves = {}
    for place in sorted(singles.keys() - in_curves):
        (node,) = singles[place].variables
        if not any(node.lags()) and (curve := _as_curve(fit, node)):
            curves[node] = curve
    return curves


def _as_curve(fit: Fit, node: Node) -> Node | None:
    frame = fit.design.frame
    line = wrapped_by(node, "fill") or node
    curve = wrapped("ns", node)
    evaluator = Evaluator(frame.data)
    try:
        column, *others = parts_of(evaluator.variable(line))
        if others or column.is_factor or len(np.unique(frame.pick(column.values))) < LEAST_CURVE_VALUES:
            return None
        evaluator.variable(curve)
    except Refusal:
        return None
    return curve


def _gains(fit: Fit, curves: list[Node]) -> list[Gain | None]:
    """What each curve would add to the model."""
    own = fit.design.frame
    frame = build_frame(own.data, [fit.design.formula], own.weights_name, curves)
    if fit.spec.is_mixed:
        return [_refitted_gain(fit, frame, curve) for curve in curves]
    base: list[Regressor] = []
    terms: list[Products] = []
    for name in map(str, curves):
        width = len(parts_of(frame.variables[name]))
        terms.append([(0, len(base) + index + 1) for index in range(width)])
        base += [Regressor(name, (RegressorPart(name, index),)) for index in range(width)]
    return product_gains(fit, frame, base, terms)


def _refitted_gain(fit: Fit, frame: Frame, curve: Node) -> Gain | None:
    """By likelihood ratio, since scores of rows would take a variable of the groups for many cases."""
    formula = fit.design.formula
    try:
        larger = fit_on(frame, formula.with_terms([*formula.terms, Term((curve,))]), fit.spec, fit.progress)
    except Refusal:
        return None
    test = larger.against(fit, larger)
    share = 1 - np.exp(-test.drop / fit.n)
    return Gain(replace(test, share=share), 2 * test.df - test.drop, fit.n) if test.df else None


@dataclass(frozen=True)
class _Spread:
    ratio: float
    along: str  # a label


def check_spread(fit: Fit) -> Verdict:
    p = np.nan if fit.spec.is_mixed else equal_variance_test(fit).p
    worst = _most_unequal(fit) if fit.spec.is_mixed or p < ALPHA else None
    if worst is None and p < USUAL_ALPHA:  # Diagnose reports that test
        return Verdict(True, "The size of the misses varies somewhat, but not clearly by enough to matter.")
    if worst is None:
        return Verdict(True, "The misses are of much the same size throughout.")
    finding = f"The size of the misses varies {worst.ratio:.1f}-fold with {worst.along}"
    if fit.spec.se not in ("classical", "serial"):
        return Verdict(True, f"{finding}. Robust errors allow for that, though ranges for one case do not.")
    if fit.spec.is_mixed or fit.spec.se == "serial":
        return Verdict(False, f"{finding}, so intervals may mislead.", Remedy("See the misses", ShowView("diagnose")))
    # HC3 is undefined where a row is alone in its level.
    errors = "HC1" if influence_of(fit).has_full_leverage.any() else "HC3"
    remedy = Remedy("Use robust errors", ChangeOptions({"se": errors}))
    return Verdict(False, f"{finding}, so intervals may mislead.", remedy)


def _most_unequal(fit: Fit) -> _Spread | None:
    """Among the prediction and the variables, if any is too much so."""
    frame = fit.design.frame
    residuals = fit.weighted_residuals
    found = []

    def look_along(label: str, values: Floats, is_factor: bool) -> None:
        spread = spread_ratio(residuals, values.astype(np.int64) if is_factor else thirds(values))
        if spread.size >= MAX_SPREAD_RATIO and spread.z >= BEYOND_CHANCE:
            found.append(_Spread(spread.size, label))

    for name, node in variables_of(fit.design.formula).items():
        if not frame.is_basis(name):
            look_along(variable_label(node), frame.pick(frame.column(name).values), name in frame.levels)
    look_along("the prediction", fit.fitted, is_factor=False)
    return max(found, key=lambda spread: round(spread.ratio, 6), default=None)


def check_influence(fit: Fit) -> Verdict:
    """A row fails if it moves the estimates far, alone makes much of the noise, or is missed by very far."""
    influence = influence_of(fit)
    distance = distances_of(fit, influence)
    # A row without which the fit would be perfect has no studentised residual.
    size = np.where(influence.has_full_leverage, 0, np.nan_to_num(abs(influence.studentized), nan=np.inf))
    pulls = (distance > HIGH_COOKS) & (size > OUTLYING)
    is_wild = (size > WILD) & (influence.standardized**2 > MAX_ROW_SHARE * fit.df_residual)
    is_far = (size > FAR) & (influence.standardized**2 > LEAST_FAR_SHARE * fit.df_residual)
    if is_far.any() and not (pulls | is_wild).any():
        return _far_verdict(fit, np.flatnonzero(is_far), size)
    return sway_verdict(fit, np.flatnonzero(pulls | is_wild), distance)


def _far_verdict(fit: Fit, places: Ints, size: Floats) -> Verdict:
    """Excluding such rows would change little, so the remedy is to look at them."""
    rows = (fit.design.frame.rows[places[np.argsort(-size[places])]] + 1).tolist()
    names = listed((f"{row:,}" for row in rows), MAX_NAMED)
    subject = f"Row {names} is missed by" if len(rows) == 1 else f"Rows {names} are missed by up to"
    message = f"{subject} {size[places].max():.0f} standard deviations. Look for an error, or for what the model lacks."
    return Verdict(False, message, SEE_MISSES)


def distances_of(fit: Fit, influence: Influence) -> Floats:
    """Cook's. Beside a random intercept a row mostly sways its group's level, so those count among the estimates."""
    distance = np.nan_to_num(influence.cooks_distance)
    return distance * fit.rank / float(fit.leverage.sum()) if fit.spec.is_mixed else distance


def sway_verdict(fit: Fit, places: Ints, distance: Floats) -> Verdict:
    """On the rows at these places, given every row's Cook's distance."""
    if not len(places):
        return Verdict(True, "No row that the model misses by far has much sway over it.")
    rows = (fit.design.frame.rows[places[np.argsort(-distance[places])]] + 1).tolist()
    names = listed((f"{row:,}" for row in rows), MAX_NAMED)
    step = Exclude(rows=tuple(sorted(rows)), reason="far from the model, with much sway over it")
    if len(rows) == 1:
        message = f"Row {names} is far from the model and sways it. Exclude it only if it is wrong or does not belong."
        return Verdict(False, message, Remedy(f"Exclude row {names}", step.as_action()))
    message = f"Rows {names} are far from the model and sway it. Exclude them only if they are wrong or do not belong."
    return Verdict(False, message, Remedy(f"Exclude {counted(len(rows), 'row')}", step.as_action()))
