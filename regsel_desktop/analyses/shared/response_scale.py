"""The scale on which predictions of a response are put to the reader."""

from dataclasses import dataclass

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.data.column import Column
from regsel_desktop.data.expressions.nodes import Chain, Name, Node
from regsel_desktop.design.labels import variable_label
from regsel_desktop.design.matrix import Design
from regsel_desktop.models.own_scale import logarithm_of
from regsel_desktop.results.figures import Axis
from regsel_desktop.units import PLAIN, Unit


@dataclass(frozen=True)
class ResponseScale:
    """A logarithm is undone. Any other transform stays, and the label names it."""

    label: str
    unit: Unit
    is_date: bool
    log_base: float | None

    def shown(self, predictions: Floats) -> Floats:
        """From the model's scale. With a logarithm, a difference becomes a ratio."""
        if self.log_base is None:
            return predictions
        with np.errstate(over="ignore"):
            return np.asarray(self.log_base**predictions)

    @property
    def axis(self) -> Axis:
        return Axis(self.label, unit=self.unit, dates=self.is_date)

    def relative_axis(self, reference: str) -> Axis:
        """For where differences can be estimated, but not the predictions themselves."""
        if self.log_base is None:
            return Axis(f"{self.label}, less that at {reference}", unit=self.unit.of_differences)
        return Axis(f"{self.label}, as a multiple of that at {reference}")


def response_scale(design: Design) -> ResponseScale:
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


def column_axis(name: str, column: Column) -> Axis:
    """For the values of a number or a date."""
    return Axis(name, unit=column.unit, dates=column.kind == "date")
