"""What is fitted to a formula, and how."""

from dataclasses import dataclass, replace
from typing import Literal

# `auto` is serial where Time is set and the residuals may be autocorrelated, and otherwise classical.
Errors = Literal["classical", "auto", "HC0", "HC1", "HC2", "HC3", "cluster", "HAC", "serial"]
# `auto` goes by the response's values, and `count` by their spread. `models.fitting.resolved` settles both.
FamilyChoice = Literal["auto", "gaussian", "binomial", "count", "poisson", "negbin"]


@dataclass(frozen=True)
class ModelSpec:
    """All that decides a fit besides its data and formula. So it belongs in the key of whatever is remembered."""

    weights: str | None = None  # a column of precision weights
    se: Errors = "classical"
    family: FamilyChoice = "auto"
    is_mixed: bool = False  # the formula has a random intercept. `models.fitting.resolved` fills it in.
    shares_periods: bool = False  # the errors follow Time, and some rows share a period. It fills this in too.

    @property
    def is_gaussian(self) -> bool:
        """Whether the response is a number, with no link. Ask only a resolved spec, such as a fit's."""
        assert self.family != "auto"
        return self.family == "gaussian"

    @property
    def is_least_squares(self) -> bool:
        """Whether sums of squares tell all about the model."""
        return self.is_gaussian and not self.is_mixed

    @property
    def follows_time(self) -> bool:
        """Whether the errors allow for autocorrelation."""
        return self.se in ("HAC", "serial")

    @property
    def has_satterthwaite_df(self) -> bool:
        """Whether each estimate and test has degrees of freedom of its own."""
        return self.se == "serial" or (self.is_mixed and self.is_gaussian)

    def with_classical_errors(self) -> "ModelSpec":
        """For work that the kind of errors has no part in."""
        return replace(self, se="classical", shares_periods=False)
