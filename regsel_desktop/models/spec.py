"""What is fitted to a formula, and how."""

from dataclasses import dataclass
from typing import Literal

Errors = Literal["classical", "HC0", "HC1", "HC2", "HC3"]


@dataclass(frozen=True)
class ModelSpec:
    """All that decides a fit besides its data and formula. So it belongs in the key of whatever is remembered."""

    weights: str | None = None  # a column of precision weights
    se: Errors = "classical"
