"""A model as its explanation needs it: the season apart from the trend, and each variable under a name for people."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from regsel_desktop.analyses.shared.seasons import SeasonsApart, seasons_apart
from regsel_desktop.data.expressions.nodes import Call, Node
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.variables import Variable, variables_of

Role = Literal["ordinary", "trend", "season", "own_lag", "lag", "change"]


@dataclass(frozen=True, eq=False)
class Driver:
    variable: Variable
    label: str
    role: Role = "ordinary"
    node: Node | None = None  # the call that gives a season, a lag or a change in the user's formula


@dataclass(frozen=True, eq=False)
class Explained(SeasonsApart):
    @cached_property
    def drivers(self) -> dict[str, Driver]:
        """By the names of their variables."""
        return {variable.name: self._driver(variable) for variable in variables_of(self.fit.design)}

    @cached_property
    def _lags(self) -> list[Call]:
        return [call for node in self.fit.design.formula.variables for call in node.lags()]

    def _driver(self, variable: Variable) -> Driver:
        formula = self.fit.design.formula
        data = self.fit.design.frame.data
        name = variable.name
        if name in self.seasons:
            return Driver(variable, name, "season", self.seasons[name])
        if name == data.time:
            return Driver(variable, name if "Trend" in data.columns else "Trend", "trend")
        call = next((call for call in self._lags if str(call) in variable.members), None)
        if call is None:
            return Driver(variable, name)
        if call.function == "diff":
            return Driver(variable, name[0].upper() + name[1:], "change", call)
        is_own = set(call.names()) == set(formula.response.names())
        return Driver(variable, name, "own_lag" if is_own else "lag", call)


def explained(fit: Fit) -> Explained:
    """As one variable, a date would have a single share and a single sentence for its trend and its season."""
    apart = seasons_apart(fit)
    return Explained(apart.fit, apart.seasons)
