"""What a column's numbers measure, as far as that decides how they are written."""

from dataclasses import dataclass
from typing import Literal

UnitKind = Literal["plain", "currency", "percent", "year"]


@dataclass(frozen=True)
class Unit:
    """A percentage is held as its fraction. A year is written without a comma."""

    kind: UnitKind = "plain"
    symbol: str = ""  # of a currency

    @property
    def of_differences(self) -> "Unit":
        """The unit of a spread or an error in this unit: the gap between two years is no year."""
        return PLAIN if self.kind == "year" else self


PLAIN = Unit()
PERCENT = Unit("percent")
YEAR = Unit("year")


def currency(symbol: str) -> Unit:
    return Unit("currency", symbol)
