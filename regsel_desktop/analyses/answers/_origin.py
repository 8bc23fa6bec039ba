"""How a model was chosen, in enough detail to choose again on other rows."""

from typing import Literal

import pydantic

from regsel_desktop.analyses.options import AlphaOptions, Options
from regsel_desktop.data.expressions.nodes import Name, Node
from regsel_desktop.data.expressions.parser import parse_expression
from regsel_desktop.design.exposure import exposure_offset
from regsel_desktop.models.spec import FamilyChoice

# The things that Build does unless it is told not to.
Move = Literal[
    "fill",
    "lump",
    "log",
    "log-variables",
    "curves",
    "interactions",
    "selection",
    "groups",
    "time",
    "trend",
    "season",
    "lags",
    "exposure",
]


class BuildOrigin(Options, frozen=True):
    column: str = pydantic.Field(description="the response")
    keep: tuple[str, ...] = pydantic.Field((), description="a column to consider although it would be set aside")
    without: tuple[Move, ...] = pydantic.Field((), description="something that is not to be done")
    event: str | None = pydantic.Field(None, description="a yes/no question on the column, to model in its place")
    exposure: str | None = pydantic.Field(None, description="a column that a count is in proportion to")

    @property
    def offsets(self) -> tuple[Node, ...]:
        """Only a count has its exposure as an offset."""
        if self.exposure is None or self.family not in ("count", "poisson", "negbin"):
            return ()
        return (exposure_offset(self.exposure),)

    @property
    def response(self) -> Node:
        """Before any log is taken."""
        return Name(self.column) if self.event is None else parse_expression(self.event)

    def of_family(self, family: FamilyChoice) -> "BuildOrigin":
        return self.model_copy(update={"family": family})


class SearchOrigin(AlphaOptions, frozen=True):
    method: Literal["forward", "backward", "both", "subsets"] = "both"
    by: Literal["aic", "aicc", "bic", "p", "cp", "adj_r2"] = "aic"


Origin = BuildOrigin | SearchOrigin
