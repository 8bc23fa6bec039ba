"""How often a 5% test finds an effect that is not there, in rows that run in time.

python -m tests.benchmarks.levels [--trials N] [CASE ...]
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from tests.analyses.time_support import autoregressive, fitted, in_time, rejections


class Case(NamedTuple):
    draw: Callable  # a response or a predictor, with a row for each series
    formula: str = "y ~ x"
    family: str = "gaussian"


def walk(random):
    return random.normal(size=(1, 72)).cumsum(axis=1)


def panel(random, length=60, count=10):
    """Each group has a level and a series of its own, and all share another."""
    own = autoregressive(random, 0.5, length, count)
    return random.normal(size=(count, 1)) + own + autoregressive(random, 0.5, length)


def series(correlation, length=72):
    return partial(autoregressive, correlation=correlation, length=length)


CASES = {
    "independent": Case(series(0)),
    "moderate": Case(series(0.5)),
    "strong": Case(series(0.8, 150)),
    "trend": Case(series(0.8), "y ~ t"),
    "walks": Case(walk),
    "counts": Case(series(0.8), family="count"),
    "panel": Case(panel, "y ~ x + (1 | g)"),
    "panel-of-counts": Case(partial(panel, length=24), "y ~ x + (1 | g)", "poisson"),
}


def trial(case, kinds, random):
    y = case.draw(random)
    if case.family != "gaussian":
        y = random.poisson(np.exp(2 + 0.2 * y))
    data = in_time(y=y, x=case.draw(random))
    return [fitted(data, case.formula, se=se, family=case.family).coefficients().p[1] for se in kinds]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--trials", type=int, default=1000)
    options = parser.parse_args()
    for name in options.cases:
        case = CASES[name]
        kinds = ("classical", "auto") if "|" in case.formula else ("classical", "HAC", "auto")
        rates = rejections(partial(trial, case, kinds), options.trials)
        print(
            f"{name:16}", *(f"{se} {rate:5.1%}" for se, rate in zip(kinds, rates, strict=True)), sep="   ", flush=True
        )


if __name__ == "__main__":
    main()
