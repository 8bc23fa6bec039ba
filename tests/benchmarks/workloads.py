"""Seeded tables for the benchmarks. The response is y, and a name's number counts the candidate columns."""

import itertools
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

EXAMPLES = Path(__file__).parents[2] / "resources" / "examples"


def _with_response(x, sizes, noise, rng):
    """Effects of the given sizes and random signs fall on random columns."""
    active = rng.choice(x.shape[1], len(sizes), replace=False)
    signs = rng.choice([-1, 1], len(sizes))
    y = x[:, active] @ (sizes * signs) + rng.normal(0, noise, len(x))
    names = [f"x{number}" for number in range(1, x.shape[1] + 1)]
    return pd.DataFrame(x, columns=names).assign(y=y)


def independent(columns, rows, rng):
    """Half of the columns matter, equally and beyond doubt."""
    return _with_response(rng.standard_normal((rows, columns)), np.ones(columns // 2), 1, rng)


def chained(columns, rows, rng):
    """Neighbouring columns correlate at 0.8, and twelve have effects that taper off."""
    x = rng.standard_normal((columns, rows))
    for previous, column in itertools.pairwise(x):
        column[:] = 0.8 * previous + 0.6 * column
    return _with_response(x.T, np.arange(1, 13) ** -0.5, 2, rng)


def outcomes(family, columns, rows, strength, rng):
    """Yes/no or counts. Neighbouring columns correlate at 0.6, and ten have effects that taper off."""
    x = rng.standard_normal((columns, rows))
    for previous, column in itertools.pairwise(x):
        column[:] = 0.6 * previous + 0.8 * column
    table = _with_response(x.T, strength * np.arange(1, 11) ** -0.5, 0, rng)
    if family == "binomial":
        return table.assign(y=rng.binomial(1, 1 / (1 + np.exp(1 - table.y))))
    return table.assign(y=rng.poisson(np.exp(0.5 + table.y)))


def grouped(columns, rows, groups, rng):
    """The chained table, with a random intercept for each value of g. Every fifth column varies mostly by group."""
    table = chained(columns, rows, rng)
    g = rng.integers(groups, size=rows)
    table.iloc[:, :-1:5] += 2 * rng.standard_normal((groups, (columns + 4) // 5))[g]
    return table.assign(y=table.y + 1.5 * rng.standard_normal(groups)[g], g=g)


def grouped_outcomes(family, rng):
    """Yes/no or counts, drawn from the response of grouped12."""
    table = grouped(12, 600, 40, rng)
    if family == "binomial":
        return table.assign(y=rng.binomial(1, 1 / (1 + np.exp(-0.6 * table.y))))
    return table.assign(y=rng.poisson(np.exp(0.5 + 0.15 * table.y)))


def diabetes64(rng):
    """Ten standardised predictors, their products, and their squares but for the binary one. No seed changes it."""
    table = pd.read_csv(EXAMPLES / "diabetes.csv")
    y = table.pop("y")
    standardised = (table - table.mean()) / table.std()
    columns = dict(standardised.items())
    for first, second in itertools.combinations_with_replacement(table.columns, 2):
        if (first, second) != ("sex", "sex"):
            columns[f"{first}_{second}"] = columns[first] * columns[second]
    return pd.DataFrame(columns).assign(y=y)


def factorial(rng, rows=500):
    """Four numbers, a to d, and the factors e, f and g, of three, three and four levels."""
    a, b, c, d = rng.standard_normal((4, rows))
    e = rng.integers(3, size=rows)
    f = rng.integers(3, size=rows)
    g = rng.integers(4, size=rows)
    y = a + 0.5 * b + 0.3 * a * c + 0.4 * e + np.where(g == 1, 0.3 * b, 0) + 0.2 * f + rng.normal(0, 2, rows)
    names = np.array(list("pqrs"))
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": d, "e": names[e], "f": names[f], "g": names[g], "y": y})


WORKLOADS = {
    **{f"independent{columns}": partial(independent, columns, 1000) for columns in (40, 50, 60, 200)},
    **{f"chained{columns}": partial(chained, columns, 300) for columns in (12, 20, 30, 50, 60, 80)},
    "diabetes64": diabetes64,
    "factorial": factorial,
    "tall20k": partial(chained, 50, 20_000),
    "tall1m": partial(chained, 50, 1_000_000),
    "narrow1m": partial(chained, 18, 1_000_000),
    **{f"logistic{columns}": partial(outcomes, "binomial", columns, 1000, 0.7) for columns in (12, 30, 40)},
    "logistic30short": partial(outcomes, "binomial", 30, 300, 0.7),
    "logistic30tall": partial(outcomes, "binomial", 30, 20_000, 0.3),
    "poisson30": partial(outcomes, "poisson", 30, 1000, 0.25),
    **{f"grouped{columns}": partial(grouped, columns, 600, 40) for columns in (12, 20, 40)},
    "grouped1m": partial(grouped, 20, 1_000_000, 20_000),
    **{f"grouped12{family}": partial(grouped_outcomes, family) for family in ("binomial", "poisson")},
}


def workload(name, seed=0):
    return WORKLOADS[name](np.random.default_rng([seed, *name.encode()]))
