"""What a penalised fit is asked, and what it gives back, for any kind of model."""

from dataclasses import dataclass
from typing import Protocol

from regsel_desktop.arrays import Flags, Floats
from regsel_desktop.engine.rules import Rules
from regsel_desktop.progress import Progress

# How far the optimum's conditions may be off, relative to the penalty.
ROUGH = 1e-3
EXACT = 1e-9


@dataclass(frozen=True, eq=False)
class Penalty:
    """Minimises deviance/(2n) + λ Σ (α √df s + (1 − α) s²/2), where s is the SD of a term's part of the fit.

    For a term of one column, s is the size of its standardised coefficient. Locked terms are not penalised.
    """

    alpha: float
    rules: Rules
    # For each term, those whose columns a change of baseline would mix into it. Its part is what it adds to them.
    margins: tuple[frozenset[int], ...]


@dataclass(frozen=True)
class Path:
    """The fits at falling values of λ."""

    coefficients: Floats  # a row for each λ, as `Scorer` describes
    last_deviance: float
    barred: Flags  # the terms that a rule had kept out by the end
    converged: bool


@dataclass(frozen=True)
class Shortfall:
    """How far a path's last fit is from the unpenalised one, in deviance."""

    excess: float
    by_chance: float  # the excess that noise alone explains; NaN for a perfect fit
    negligible: float


class PathSolver(Protocol):
    """One penalty on one set of rows, ready to be solved at any λ."""

    def first_lambdas(self) -> Floats:
        """From the smallest λ that keeps every term out, downward."""

    def path(self, lambdas: Floats, progress: Progress, tolerance: float = ROUGH) -> Path:
        """The last fit is found to the `tolerance`. A term that would break a rule by entering stays out from then."""

    def shortfall(self, path: Path) -> Shortfall: ...
