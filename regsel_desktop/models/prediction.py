"""Predictions for new rows, with the training rows' levels and constants."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.evaluator import Evaluator
from regsel_desktop.data.expressions.nodes import Node
from regsel_desktop.data.expressions.site import Substitution
from regsel_desktop.data.expressions.values import Basis, on_levels
from regsel_desktop.data.memo import MemoTopic
from regsel_desktop.design.frame import Frame, parts_of
from regsel_desktop.design.matrix import Design, matrix
from regsel_desktop.design.sizes import LARGEST
from regsel_desktop.engine.linear.reduction import row_blocks
from regsel_desktop.messages import Refusal
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.generalized import GeneralizedFit
from regsel_desktop.models.inference import Estimates
from regsel_desktop.models.mixed.fit import MixedFit
from regsel_desktop.models.own_scale import OwnScale, own_scale
from regsel_desktop.models.spec import ModelSpec

MAX_GAMMA_VARIANCE = 3.0  # over the squared mean; beyond it the lower quantiles are as good as zero
_TYPICAL_WEIGHTS = MemoTopic[tuple[str, ModelSpec], float]()
_HIGHEST_LEVERAGES = MemoTopic[tuple[str, ModelSpec], float]()


@dataclass(frozen=True, eq=False)
class Limits:
    """For each row, the predicted mean with its interval, and the interval for a single response.

    For a yes/no response the mean is the event's chance, and a single response has no interval.
    """

    mean: Floats
    mean_low: Floats
    mean_high: Floats
    single_low: Floats
    single_high: Floats

    def on(self, scale: OwnScale) -> "Limits":
        """With the response's transform undone. A negative power turns each interval round."""
        mean_ends = [scale.undo(self.mean_low), scale.undo(self.mean_high)]
        single_ends = [scale.undo(self.single_low), scale.undo(self.single_high)]
        if scale.power < 0:
            mean_ends.reverse()
            single_ends.reverse()
        return Limits(scale.undo(self.mean), *mean_ends, *single_ends)


@dataclass(frozen=True, eq=False)
class ModelRows:
    """New rows as a design codes them."""

    design: Design
    frame: Frame  # of the rows that have every value, and only known levels
    unseen: dict[str, Column]  # for each factor, its cells whose level no training row has
    incomplete: Flags
    substitutions: tuple[Substitution, ...]  # the cells for which `fill` or `lump` put in something else

    def blocks(self) -> Iterator[tuple[Ints, Floats]]:
        """The places of some usable rows, and their design matrix with a column for every coefficient."""
        coefficients = self.design.coefficients
        for block in row_blocks(self.frame.n, len(coefficients)):
            yield self.frame.rows[block], matrix(self.frame, coefficients, block)

    def offset(self) -> Floats:
        """Of every new row."""
        total = np.zeros(len(self.incomplete))
        for offset in self.design.formula.offsets:
            total += self.frame.column(str(offset)).values
        return total


@dataclass(frozen=True, eq=False)
class Predictions:
    limits: Limits  # on the scale of the response
    linear: Estimates  # on the scale of the coefficients: for yes/no and counts, the link's
    weights: Floats  # of the one case that each interval is for
    leverage: Floats
    unseen: dict[str, Column]  # as in ModelRows
    incomplete: Flags
    inestimable: Flags
    substitutions: tuple[Substitution, ...]  # as in ModelRows
    scale: OwnScale
    groups: Ints | None  # beside a random intercept, the code of the group whose level each row got

    @cached_property
    def own(self) -> Limits:
        """In the units of the response's own column, wherever its transform can be undone."""
        return self.limits.on(self.scale)


def predictors_of(fit: Fit) -> list[str]:
    """Columns only: `T` and `pi` are names too."""
    names = (name for node in fit.design.formula.variables[1:] for name in node.inputs())
    return list(dict.fromkeys(name for name in names if name in fit.design.frame.data.columns))


def typical_weight(fit: Fit) -> float:
    """The median. Weights have no natural unit, so a weight of 1 may be like no row at all."""
    frame = fit.design.frame
    weights = frame.weights
    if weights is None:
        return 1.0
    key = (str(fit.design.formula), fit.spec)
    return frame.data.remember(_TYPICAL_WEIGHTS, key, lambda: float(np.median(weights)))


def own_weights(fit: Fit, new: Dataset) -> Floats:
    """NaN where a new row has no weight that can be used."""
    name = fit.design.frame.weights_name
    if name is None or name not in new.columns:
        return np.full(new.row_count, np.nan)
    values = new.columns[name].values
    return np.where(np.isfinite(values) & (values > 0), values, np.nan)


def model_rows(design: Design, new: Dataset) -> ModelRows:
    """With the levels and constants of the training rows."""
    trained = design.frame
    evaluator = Evaluator(new, dict(trained.memory))
    variables: dict[str, Column | Basis] = {}
    unseen = {}
    incomplete = np.zeros(new.row_count, np.bool_)
    for name, node in {str(node): node for node in design.formula.variables[1:]}.items():
        variables[name] = _with_stand_in(evaluator, node, trained)
        parts = parts_of(variables[name])
        for part in parts:
            incomplete |= ~(np.abs(part.values) <= LARGEST)
        column = parts[0]
        if name in trained.levels:
            known = trained.column(name)
            codes = on_levels(column, list(known.levels))
            variables[name] = replace(known, values=codes)
            is_unseen = ~np.isin(codes, trained.levels[name]) & ~column.missing
            unseen[name] = replace(column, values=np.where(is_unseen, column.values, np.nan))
        elif column.kind == "category":
            raise Refusal(f"{name} is a number in the model, but the new rows hold text there.")
    usable = ~incomplete
    for column in unseen.values():
        usable &= column.missing
    frame = replace(trained, variables=variables, rows=np.flatnonzero(usable), used=usable)
    return ModelRows(design, frame, unseen, incomplete, tuple(evaluator.substitutions))


def _with_stand_in(evaluator: Evaluator, node: Node, trained: Frame) -> Column | Basis:
    """The variable in the new rows. A factor from `fill` or `lump` has a level of the model in every one."""
    stand_in = trained.stand_in(node)
    if stand_in is None:
        return evaluator.variable(node)
    column = evaluator.column(node)
    known = trained.column(str(node))
    codes = on_levels(column, list(known.levels))
    is_lacking = ~np.isin(codes, trained.levels[str(node)])
    names = tuple(dict.fromkeys(node.inputs()))
    is_blank = evaluator.inputs_missing(node)
    level = known.levels[stand_in]
    guesses = (
        Substitution(names, is_lacking & is_blank, "blank", level, is_guess=True),
        Substitution(names, is_lacking & ~is_blank, "new level", level, is_guess=True),
    )
    evaluator.substitutions += [guess for guess in guesses if guess.rows.any()]
    return replace(known, values=np.where(is_lacking, stand_in, codes))


def predict(fit: Fit, new: Dataset, level: float, groups: Ints | None = None) -> Predictions:
    """A row that cannot be predicted gets NaN, and the result says why.

    Beside a random intercept, a row has the level of its own group, or of the one that `groups` gives it. A new group
    is at zero, and both of its intervals allow for how groups differ.
    """
    rows = model_rows(fit.design, new)
    if isinstance(fit, MixedFit) and groups is None:
        groups = fit.groups.codes_in(fit.design.frame.data, new)
    weights = np.nan_to_num(own_weights(fit, new), nan=typical_weight(fit))
    noise_variances = fit.dispersion / weights
    mean = np.full(new.row_count, np.nan)
    std_error = np.full(new.row_count, np.nan)
    mean_df = np.full(new.row_count, float(fit.df_inference))
    single_df = mean_df.copy()
    leverage = np.full(new.row_count, np.nan)
    inestimable = np.zeros(new.row_count, np.bool_)
    for places, block in rows.blocks():
        fit.progress.check()
        x = block[:, fit.estimable_index]
        rotated = fit.rotate(x)
        mean[places] = x @ fit.estimates
        leverage[places] = np.vecdot(rotated, rotated)
        inestimable[places] = ~fit.can_estimate(block)
        if isinstance(fit, MixedFit) and groups is not None:
            codes = groups[places]
            rotated -= fit.pulls_of(codes) @ fit.solution.inverse_factor
            mean[places] += fit.levels_of(codes)
            std_error[places] = np.sqrt(fit.standard_errors(rotated) ** 2 + fit.level_variances_of(codes))
            mean_df[places] = fit.df_of_predictions(rotated, codes, 0.0)
            single_df[places] = fit.df_of_predictions(rotated, codes, noise_variances[places])
        else:
            std_error[places] = fit.standard_errors(rotated)
            if fit.covariance.doubts is not None:
                mean_df[places] = fit.covariance.df_of_each(rotated)
                single_df[places] = fit.covariance.df_of_each(rotated, noise_variances[places])
    mean += rows.offset()
    mean[inestimable] = np.nan

    has_own_df = fit.spec.is_mixed or fit.spec.has_satterthwaite_df
    linear = Estimates(mean, std_error, mean_df if has_own_df else fit.df_inference)
    response = fit.design.formula.response
    if isinstance(fit, GeneralizedFit):
        limits = _limits_through_link(fit, linear, level)
        scale = OwnScale(response)
    else:
        errors = np.sqrt(std_error**2 + noise_variances)
        single = Estimates(mean, errors, single_df if has_own_df else fit.df_inference)
        limits = Limits(mean, *linear.interval(level), *single.interval(level))
        scale = own_scale(response, fit.design.frame)
    return Predictions(
        limits,
        linear,
        weights,
        leverage,
        rows.unseen,
        rows.incomplete,
        inestimable,
        rows.substitutions,
        scale,
        groups,
    )


def _limits_through_link(fit: GeneralizedFit, linear: Estimates, level: float) -> Limits:
    mean = fit.mean_at(linear.estimate)
    low, high = linear.interval(level)
    single_low = np.full(len(mean), np.nan)
    single_high = single_low
    if not fit.family.is_binomial:
        single_low = _count_quantile(fit, (1 - level) / 2, linear)
        single_high = _count_quantile(fit, (1 + level) / 2, linear)
    return Limits(mean, fit.mean_at(low), fit.mean_at(high), single_low, single_high)


def _count_quantile(fit: GeneralizedFit, share: float, linear: Estimates) -> Floats:
    """The family takes the doubt about a mean as gamma, which will do while it is slight.

    That about a group's level is lognormal and can be large, so the gamma is moved until the two agree at this share.
    """
    mean = fit.mean_at(linear.estimate)
    std_error = linear.std_error
    if fit.spec.is_mixed:
        with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
            shape = 1 / np.clip(np.expm1(std_error**2), 1e-9, MAX_GAMMA_VARIANCE)
            at_share = mean * np.exp(special.stdtrit(linear.df, share) * std_error)
            mean = at_share * shape / special.gammaincinv(shape, share)
            std_error = np.sqrt(np.log1p(1 / shape))
    return fit.family.count_quantile(share, mean, std_error)


def training_range(fit: Fit, name: str) -> tuple[float, float]:
    values = fit.design.frame.pick(fit.design.frame.data.columns[name].values)
    return float(np.fmin.reduce(values)), float(np.fmax.reduce(values))


def largest_leverage(fit: Fit) -> float:
    """A new row beyond this is further from the centre than any training row, even if each value is in range."""
    frame = fit.design.frame
    key = (str(fit.design.formula), fit.spec)
    return frame.data.remember(_HIGHEST_LEVERAGES, key, lambda: _largest_leverage(fit) * (1 + 1e-9))


def _largest_leverage(fit: Fit) -> float:
    """Of a row of weight 1, through the terms alone."""
    if fit.spec.is_mixed:
        return max(float((fit.rotate(block) ** 2).sum(axis=1).max()) for _, block in fit.blocks())
    return float((fit.leverage / fit.root_weights**2).max())
