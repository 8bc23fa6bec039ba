"""A whole selection procedure, in a form that can be repeated."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from regsel_desktop.arrays import Floats
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.search import Ranking
from regsel_desktop.engine.selection import Choice, Scorer
from regsel_desktop.engine.stepwise.records import Strategy
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress

Method = Literal["forward", "backward", "both", "subsets"]
By = Literal["aic", "aicc", "bic", "p", "cp", "adj_r2"]


@dataclass(frozen=True)
class Sized:
    """The model of one size."""

    terms: Sequence[int]
    coefficients: Floats | None = None  # if the search has them already


@dataclass(frozen=True)
class Selector:
    rules: Rules
    how: Strategy | Ranking  # a stepwise strategy, or the criterion of an exact search

    @classmethod
    def of(cls, rules: Rules, method: Method, by: By, enter: float = 0.05, leave: float = 0.10) -> "Selector":
        if method == "subsets":
            if by == "p":
                raise Refusal("All subsets are ranked by a criterion, not by p-values.")
            return cls(rules, by)
        if by == "cp" or by == "adj_r2":
            raise Refusal("A stepwise search goes by AIC, AICc, BIC or p-values.")
        return cls(rules, Strategy(method, by, enter, leave))

    def choose(self, scorer: Scorer, progress: Progress) -> Choice:
        if isinstance(self.how, Strategy):
            return scorer.walk_to_end(self.rules, self.how, progress)
        models = scorer.rank(self.rules, self.how, 1, progress, weigh=False).models
        progress.check()
        if not models:
            raise Refusal(f"No model has a score on {scorer.n:,} rows: they are too few.")
        inside = np.zeros(scorer.term_count, np.bool_)
        inside[list(models[0].terms)] = True
        return Choice(inside, scorer.fit(models[0].terms).coefficients)

    def by_size(self, scorer: Scorer, progress: Progress) -> dict[int, Sized]:
        """The model of each size that this kind of search finds."""
        if isinstance(self.how, Strategy):
            path = Strategy("backward" if self.how.direction == "backward" else "forward", "aic", whole_path=True)
            rounds = scorer.walk(self.rules, path, None, progress).rounds
            models = [Sized(each.terms, each.coefficients) for each in rounds]
        else:
            models = [Sized(model.terms) for model in scorer.best_of_each_size(self.rules, 1, progress).models]
            progress.check()
        return {len(model.terms): model for model in models if self.rules.admits(set(model.terms))}
