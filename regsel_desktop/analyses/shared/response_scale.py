"""The scale on which predictions of a response are put to the reader."""

import math
from dataclasses import dataclass

import numpy as np

from regsel_desktop.analyses.shared.vocabulary import vocabulary_of
from regsel_desktop.arrays import Floats
from regsel_desktop.data.column import Column
from regsel_desktop.data.expressions.nodes import Chain, Name, Node
from regsel_desktop.design.labels import variable_label
from regsel_desktop.design.matrix import Design
from regsel_desktop.design.response import is_trials
from regsel_desktop.engine.families import Family
from regsel_desktop.models.compared_levels import ABSENT, PRESENT
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.generalized import GeneralizedFit
from regsel_desktop.models.own_scale import logarithm_of
from regsel_desktop.models.responses import outcomes_in
from regsel_desktop.results.figures import Axis
from regsel_desktop.results.tables import Field
from regsel_desktop.units import PERCENT, PLAIN, Unit


@dataclass(frozen=True)
class ResponseScale:
    """A logarithm is undone, and so is a link. Any other transform stays, and the label names it."""

    label: str
    unit: Unit
    is_date: bool
    log_base: float | None
    family: Family | None = None  # of a yes/no or count model
    ratio: Field | None = None  # what a difference on its link's scale becomes

    def shown(self, predictions: Floats, /) -> Floats:
        """From the model's scale."""
        return self.family.mean(predictions) if self.family else self.compared(predictions)

    def compared(self, differences: Floats, /) -> Floats:
        """From the model's scale. With a logarithm or a link, a difference becomes a ratio."""
        base = math.e if self.family else self.log_base
        if base is None:
            return differences
        with np.errstate(over="ignore"):
            return np.asarray(base**differences)

    @property
    def is_chance(self) -> bool:
        return self.family is not None and self.family.is_binomial

    @property
    def heading(self) -> str:
        """The label, where it begins a line."""
        return self.label[0].upper() + self.label[1:] if self.is_chance else self.label

    @property
    def axis(self) -> Axis:
        return Axis(self.heading, unit=self.unit, dates=self.is_date)

    def relative_axis(self, reference: str) -> Axis:
        """For where differences can be estimated, but not the predictions themselves."""
        if self.ratio:
            return Axis(f"{self.ratio.label} against {reference}")
        if self.log_base is None:
            return Axis(f"{self.label}, less that at {reference}", unit=self.unit.of_differences)
        return Axis(f"{self.label}, as a multiple of that at {reference}")


def response_scale(fit: Fit) -> ResponseScale:
    design = fit.design
    if isinstance(fit, GeneralizedFit):
        ratio = vocabulary_of(fit.spec).ratio
        if fit.family.is_binomial:
            return ResponseScale(f"chance of {event_label(design)}", PERCENT, False, None, fit.family, ratio)
        return ResponseScale(variable_label(design.formula.response), PLAIN, False, None, fit.family, ratio)
    logarithm = logarithm_of(design.formula.response)
    node = logarithm.argument if logarithm else design.formula.response
    base = logarithm.base if logarithm else None
    column = design.frame.data.columns.get(node.name) if isinstance(node, Name) else None
    if column is None:
        # A change follows the label in a sentence, and `y + 1 +3%` cannot be read.
        label = f"({variable_label(node)})" if _is_sum(node) else variable_label(node)
        return ResponseScale(label, PLAIN, False, base)
    return ResponseScale(variable_label(node), column.unit, column.kind == "date", base)


def _is_sum(node: Node) -> bool:
    return isinstance(node, Chain) and node.rest[0][0] in ("+", "-")


def event_label(design: Design) -> str:
    """What a yes/no model gives the chance of, such as `churn` or `Status "Left"`. A comparison names itself."""
    response = design.formula.response
    if is_trials(response):
        return variable_label(response.children[0])
    outcomes = outcomes_in(design)
    is_comparison = design.frame.column(str(response)).kind == "logical" and not isinstance(response, Name)
    if outcomes is None or is_comparison:
        label = variable_label(response)
        is_bracketed = label.startswith("(") and label.find(")") == len(label) - 1
        return label[1:-1] if is_bracketed else label
    if outcomes.event.casefold() in (*PRESENT, "1") and outcomes.other.casefold() in ABSENT:
        return variable_label(response)
    return f'{variable_label(response)} "{outcomes.event}"'


def column_axis(name: str, column: Column) -> Axis:
    """For the values of a number or a date."""
    return Axis(name, unit=column.unit, dates=column.kind == "date")
