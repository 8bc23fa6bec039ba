"""Where the null hypothesis is true, each test rejects in about 5% of seeded samples."""

import numpy as np
import pytest

from tests.support import analyse, dataset, values

SAMPLES = 300


def assert_level(p_of):
    """The limits are three standard errors to either side."""
    random = np.random.default_rng(12)
    p = np.array([p_of(random) for _ in range(SAMPLES)])
    assert np.isfinite(p).all()
    assert 0.012 < np.mean(p < 0.05) < 0.088


@pytest.mark.parametrize(("kind", "formula", "row"), [(1, "y ~ a + b", 1), (2, "y ~ a * b", 0)])
def test_robust_anova_beside_a_strong_term(kind, formula, row):
    """The design is balanced, so a has no effect whatever b and a:b do."""
    a = np.tile([-1.0, 1.0], 40)
    b = np.repeat([-1.0, 1.0], 40)
    strong = 20 * b if kind == 1 else 20 * a * b
    noise_sd = np.where(a + b > 0, 3, 1)

    def p_of(random):
        data = dataset(y=strong + noise_sd * random.normal(size=80), a=a, b=b)
        return values(analyse("anova", data, formula=formula, type=kind, se="HC3"), "anova", "p")[row]

    assert_level(p_of)


def test_the_robust_test_of_the_whole_regression():
    def p_of(random):
        a, b, noise = random.normal(size=(3, 150))
        data = dataset(y=noise * (1 + abs(a)), a=a, b=b)
        return values(analyse("anova", data, formula="y ~ a + b", se="HC3"), "anova", "p")[0]

    assert_level(p_of)


@pytest.mark.parametrize("form", ["factor(m)", "m + I(m^2)"])
def test_moderation_beside_a_curved_effect_of_the_moderator(form):
    m = np.tile([1.0, 2.0, 3.0, 4.0], 15)

    def p_of(random):
        x = m + random.normal(size=60)
        data = dataset(y=x + 3 * m**2 + random.normal(size=60), x=x, m=m)
        result = analyse("effect", data, formula=f"y ~ x + {form}", scope="y ~ x", of="x", moderator="m")
        return values(result, "interaction", "p")[0]

    assert_level(p_of)


@pytest.mark.parametrize("n", [15, 120])
def test_durbin_watson_beside_trends_and_weights(n):
    time = np.linspace(0, 1, n)

    def p_of(random):
        data = dataset(y=time + random.normal(size=n) / np.sqrt(1 + 5 * time), t=time, w=1 + 5 * time)
        return values(analyse("diagnose", data, formula="y ~ poly(t, 3)", weights="w"), "checks", "p")[2]

    assert_level(p_of)


def test_breusch_pagan_without_an_intercept():
    def p_of(random):
        x = random.uniform(1, 9, 80)
        data = dataset(y=2 * x + random.normal(size=80), x=x)
        return values(analyse("diagnose", data, formula="y ~ 0 + x"), "checks", "p")[0]

    assert_level(p_of)
