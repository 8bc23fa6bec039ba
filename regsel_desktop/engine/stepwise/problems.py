"""Several least-squares problems of one shape, such as the resamples of one design."""

from dataclasses import dataclass, replace

import numpy as np

from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.engine.linear.problem import Problem


@dataclass(frozen=True, eq=False)
class Problems:
    """The arrays are the fields of a `Problem`, with a part for each. `pattern` gives the other fields."""

    pattern: Problem
    x: Floats  # or a single one, which they share
    y: Floats
    n: Ints
    means: Floats
    y_mean: Floats
    total_weight: Floats
    log_weights: Floats

    @classmethod
    def of_responses(cls, problem: Problem, y: Floats, y_mean: Floats) -> "Problems":
        """The problem with each of some responses in place of its own."""
        count = len(y)
        return cls(
            pattern=problem,
            x=problem.x[None],
            y=y,
            n=np.full(count, problem.n),
            means=np.broadcast_to(problem.means, (count, len(problem.means))),
            y_mean=y_mean,
            total_weight=np.full(count, problem.total_weight),
            log_weights=np.full(count, problem.log_weights),
        )

    @classmethod
    def of_one(cls, problem: Problem) -> "Problems":
        return cls.of_responses(problem, problem.y[None], np.array([problem.y_mean]))

    def __len__(self) -> int:
        return len(self.y)

    def one(self, place: int) -> Problem:
        return replace(
            self.pattern,
            x=self.x[place % len(self.x)],
            y=self.y[place],
            n=int(self.n[place]),
            means=self.means[place],
            y_mean=float(self.y_mean[place]),
            total_weight=float(self.total_weight[place]),
            log_weights=float(self.log_weights[place]),
        )

    def each(self) -> list[Problem]:
        return [self.one(place) for place in range(len(self))]
