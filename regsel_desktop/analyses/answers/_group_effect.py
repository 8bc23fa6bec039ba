"""How much the groups of a random intercept differ, as a sentence and a small plot."""

import numpy as np
from scipy import special

from regsel_desktop.analyses.answers._effect_scale import own_units
from regsel_desktop.analyses.shared.plots import mean_intervals
from regsel_desktop.analyses.shared.response_scale import ResponseScale
from regsel_desktop.arrays import Floats
from regsel_desktop.models.mixed.fit import MixedFit
from regsel_desktop.results.amounts import amount
from regsel_desktop.results.figures import Axis, Figure

ALPHA = 0.05
MIDDLE_SHARE = 0.8
MAX_AT_EACH_END = 4


def groups_differ(fit: MixedFit) -> bool:
    return fit.grouping_test().p < ALPHA


def group_sentence(fit: MixedFit) -> str:
    """For a case that is average in all else."""
    name = fit.groups.grouping.name
    scale = own_units(fit)
    if not groups_differ(fit):
        return f"Other things equal, {scale.label} does not clearly differ from one {name} to another."
    reach = special.ndtri((1 + MIDDLE_SHARE) / 2) * fit.group_sd
    low, high = _shown(fit, scale, np.array([-reach, reach])).tolist()
    digits = 2 if scale.is_chance else 3
    return (
        f"Other things equal, {scale.label} runs from {amount(low, scale.unit, digits)} in a low {name} to "
        f"{amount(high, scale.unit, digits)} in a high one. One {name} in ten lies beyond each."
    )


def _shown(fit: MixedFit, scale: ResponseScale, levels: Floats) -> Floats:
    return scale.shown(np.average(fit.marginal_linear, weights=fit.design.frame.weights) + levels)


def group_figure(fit: MixedFit, level: float) -> Figure:
    """The highest groups and the lowest."""
    groups = fit.groups
    name = groups.grouping.name
    scale = own_units(fit)
    shown = np.argsort(-fit.group_effects, kind="stable")
    title = name
    if groups.count > 2 * MAX_AT_EACH_END:
        shown = np.append(shown[:MAX_AT_EACH_END], shown[-MAX_AT_EACH_END:])
        title += f": the {MAX_AT_EACH_END} highest and {MAX_AT_EACH_END} lowest of {groups.count:,}"
    effects = fit.group_effects[shown]
    margins = special.ndtri((1 + level) / 2) * np.sqrt(fit.group_effect_variances[shown])
    layers = mean_intervals(*(_shown(fit, scale, levels) for levels in (effects, effects - margins, effects + margins)))
    labels = groups.labels(fit.design.frame.data)
    names = [f"{labels[group]} ({groups.sizes[group]:,})" for group in shown]
    return Figure(f"effect:{name}", title, scale.axis, Axis("", names), layers)
