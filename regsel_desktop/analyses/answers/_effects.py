"""Each variable's effect, as a sentence and a small plot."""

from collections.abc import Sequence
from dataclasses import dataclass

from regsel_desktop.analyses.answers._effect_plots import effect_figure
from regsel_desktop.analyses.answers._effect_sentences import effect_sentence
from regsel_desktop.analyses.shared.response_scale import response_scale
from regsel_desktop.models.effects import effect_of
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.margins import Margins
from regsel_desktop.models.variables import variables_of
from regsel_desktop.results.figures import Figure

HELP = (
    "Each line compares cases that differ in one variable and are alike in the model's others. The range in brackets "
    "is the confidence interval. These are associations in the data: changing a variable need not change the response."
)
METHOD = (
    "Effects are differences between the model's average predictions with one variable set and the others as "
    "observed. Intervals allow for having picked the highest and lowest levels, or points on a curve."
)
RATIOS_HELP = (
    "A change in a chance or a count differs from case to case, so it is averaged over the rows. Points are percentage "
    "points. The ratio is what the odds of the event, or the expected count, are multiplied by."
)
RATIOS_METHOD = "The link was undone in each row before averaging, and intervals are by the delta method."


@dataclass(frozen=True)
class VariableEffect:
    name: str
    sentence: str
    figure: Figure  # named `effect:NAME`
    is_clear: bool  # the intervals show some association


def variable_effects(fit: Fit, variables: Sequence[str], level: float) -> list[VariableEffect]:
    """Of these variables, which are named as in the table `drivers`."""
    margins = Margins(fit)
    scale = response_scale(fit)
    by_name = {variable.name: variable for variable in variables_of(fit.design)}
    described = []
    for name in variables:
        effect = effect_of(margins, by_name[name], level)
        is_clear = effect.dependence is not None or (effect.move is not None and effect.move.change.is_clear)
        figure = effect_figure(effect, scale, level)
        described.append(VariableEffect(name, effect_sentence(effect, scale), figure, is_clear))
    return described
