"""A whole selection procedure, in a form that can be repeated."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from regsel_desktop.arrays import Flags, Floats
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.resampling.sample import slopes_of
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.search import Ranking, best_of_each_size, rank_models
from regsel_desktop.engine.stepwise.search import Strategy, walk, walk_all
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress

Method = Literal["forward", "backward", "both", "subsets"]
By = Literal["aic", "aicc", "bic", "p", "cp", "adj_r2"]


@dataclass(frozen=True)
class Choices:
    """A row for each problem."""

    inside: Flags
    slopes: Floats


@dataclass(frozen=True)
class Selector:
    rules: Rules
    how: Strategy | Ranking  # a stepwise strategy, or the criterion of an exact search

    @classmethod
    def of(cls, rules: Rules, method: Method, by: By, enter: float = 0.05, leave: float = 0.10) -> "Selector":
        if method == "subsets":
            if by == "p":
                raise Refusal("All subsets are ranked by a criterion, not by F tests.")
            return cls(rules, by)
        if by == "cp" or by == "adj_r2":
            raise Refusal("A stepwise search goes by AIC, AICc, BIC or F tests.")
        return cls(rules, Strategy(method, by, enter, leave))

    def choose(self, problems: Sequence[Problem], progress: Progress) -> Choices:
        if len({problem.n for problem in problems}) > 1:  # searches that run together share their number of rows
            each = [self.choose([problem], progress) for problem in problems]
            return Choices(np.vstack([one.inside for one in each]), np.vstack([one.slopes for one in each]))
        if isinstance(self.how, Strategy):
            return Choices(*walk_all(problems, self.rules, self.how, progress))
        inside, slopes = np.zeros((len(problems), problems[0].term_count), np.bool_), []
        for chosen, problem in zip(inside, problems, strict=True):
            models = rank_models(problem, self.rules, self.how, 1, progress, weigh=False).models
            progress.check()
            if not models:
                raise Refusal(f"No model has a score on {problem.n:,} rows: they are too few.")
            chosen[list(models[0].terms)] = True
            slopes.append(slopes_of(problem, problem.columns_of(models[0].terms)))
        return Choices(inside, np.array(slopes))

    def by_size(self, problem: Problem, progress: Progress) -> dict[int, Sequence[int]]:
        """The model of each size that this kind of search finds."""
        if isinstance(self.how, Strategy):
            path = Strategy("backward" if self.how.direction == "backward" else "forward", "aic", whole_path=True)
            models: list[Sequence[int]] = [now.terms for now in walk(problem, self.rules, path, None, progress).rounds]
        else:
            models = [model.terms for model in best_of_each_size(problem, self.rules, 1, progress).models]
            progress.check()
        return {len(terms): terms for terms in models if self.rules.admits(set(terms))}
