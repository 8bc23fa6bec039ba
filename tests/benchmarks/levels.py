"""How often a 5% test finds an effect that is not there, in rows that run in time.

python -m tests.benchmarks.levels [--trials N]
"""

import argparse

import numpy as np

from tests.analyses.time_support import autoregressive, fitted, in_time, rejections

ERRORS = ("classical", "HAC", "auto")


def series(random, correlation, length=72):
    return in_time(y=autoregressive(random, correlation, length), x=autoregressive(random, correlation, length))


def walks(random):
    return in_time(y=random.normal(size=(1, 72)).cumsum(axis=1), x=random.normal(size=(1, 72)).cumsum(axis=1))


def counts(random):
    return in_time(
        y=random.poisson(np.exp(2 + 0.2 * autoregressive(random, 0.8, 72))), x=autoregressive(random, 0.8, 72)
    )


def panel(random):
    y, x = (autoregressive(random, 0.5, 60, 10) + autoregressive(random, 0.5, 60) for _ in range(2))
    return in_time(y=y, x=x)


CASES = {
    "72 periods, no correlation": (lambda random: series(random, 0), "y ~ x", "gaussian"),
    "72 periods, 0.5": (lambda random: series(random, 0.5), "y ~ x", "gaussian"),
    "150 periods, 0.8": (lambda random: series(random, 0.8, 150), "y ~ x", "gaussian"),
    "A trend, 72 periods, 0.8": (lambda random: series(random, 0.8), "y ~ t", "gaussian"),
    "Random walks of 72 periods": (walks, "y ~ x", "gaussian"),
    "Counts, 72 periods, 0.8": (counts, "y ~ x", "count"),
    "10 groups of 60 periods, 0.5": (panel, "y ~ x", "gaussian"),
}


def rates(make, formula, family, trials):
    def trial(random):
        data = make(random)
        return [fitted(data, formula, se=se, family=family).coefficients().p[1] for se in ERRORS]

    return rejections(trial, trials)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    trials = parser.parse_args().trials
    for name, case in CASES.items():
        found = zip(ERRORS, rates(*case, trials), strict=True)
        print(f"{name:32}", *(f"{se} {rate:5.1%}" for se, rate in found), sep="   ", flush=True)


if __name__ == "__main__":
    main()
