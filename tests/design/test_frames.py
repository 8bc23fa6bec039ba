"""The rows and the sizes of number that a model can use, and what it says about the rest."""

import numpy as np
import pytest

from regsel_desktop.messages import Refusal
from tests.support import analyse, dataset, notices, values

X, Z, NOISE = np.random.default_rng(3).uniform(0.1, 1, (3, 30))
Y = (X + Z + NOISE) / 3


@pytest.mark.parametrize(
    ("formula", "scales", "words"),
    [
        ("y ~ x", {"y": 1e99}, r"y is too large: beyond the limit of 1e\+50 in 30 rows, first in row 1"),
        ("y ~ x", {"y": 1e-170}, "y is too small: all its values are below the limit of 1e-50"),
        ("y ~ x", {"x": 1e-310}, "x is too small"),
        ("y ~ x:z", {"x": 1e40, "z": 1e40}, "x:z is too large"),
        ("y ~ x:z", {"x": 1e-40, "z": 1e-40}, "x:z is too small"),
        ("y ~ poly(x, 3, raw = TRUE)", {"x": 1e30}, "is too large"),
        ("y ~ x", {"w": 1e40}, r"The weight w is too large: beyond the limit of 1e\+30"),
        ("y ~ I(1/(x - x))", {}, "is infinite in 30 rows"),
    ],
)
def test_a_size_beyond_the_limits_is_refused_by_name(formula, scales, words):
    columns = {"y": Y, "x": X, "z": Z, "w": Z}
    for name, scale in scales.items():
        columns[name] = columns[name] * scale
    with pytest.raises(Refusal, match=words):
        analyse("fit", dataset(**columns), formula=formula, weights="w")


@pytest.mark.parametrize(("y", "x", "w"), [(1e50, 1e-49, 1e30), (1e-49, 1e50, 1e-29)])
@pytest.mark.parametrize(("name", "table"), [("fit", "coefficients"), ("diagnose", "checks")])
def test_within_the_limits_the_units_change_no_test(name, table, y, x, w):
    plain = analyse(name, dataset(y=Y, x=X, w=Z), formula="y ~ x", weights="w")
    scaled = analyse(name, dataset(y=Y * y, x=X * x, w=Z * w), formula="y ~ x", weights="w")
    found = np.array(values(scaled, table, "p"), float)
    expected = np.array(values(plain, table, "p"), float)
    assert found == pytest.approx(expected, rel=1e-6, nan_ok=True)


@pytest.mark.parametrize("term", ["scale(x)", "poly(x, 2)"])
@pytest.mark.parametrize("size", [1e200, 1e-170])
def test_standardising_brings_any_size_within_the_limits(term, size):
    plain = analyse("fit", dataset(y=Y, x=X), formula=f"y ~ {term}")
    scaled = analyse("fit", dataset(y=Y, x=X * size), formula=f"y ~ {term}")
    assert values(scaled, "coefficients", "estimate") == pytest.approx(values(plain, "coefficients", "estimate"))


def test_every_row_and_level_that_is_lost_is_accounted_for():
    data = dataset(
        y=Y[:10],
        x=[None, None, -1, *X[3:10]],
        g=list("ccabababab"),
        w=[1] * 9 + [0],
        name=list("klmnopqrst"),
    )
    said = notices(analyse("fit", data, formula="y ~ . - x - w + log(x) + g^2 + y", weights="w"))
    assert said["level-lost"] == "No row is left of g = c, so the model says nothing about that."
    assert said["rows-left-out"] == "3 of 10 rows left out for missing values in log(x) (3)."
    assert said["undefined-values"].startswith("log(x) is undefined in 1 row, first in row 3.")
    assert said["zero-weights"] == "1 row with a weight of zero left out."
    assert said["identifiers-left-out"].startswith("The dot leaves out name")
    assert said["power-of-one-term"].startswith("Among terms, g^2 is just g.")
    assert said["response-as-term"] == "y is the response, so it is not a term."
