"""Shapley shares, against refitting every set of variables."""

import itertools
import math

import numpy as np
import pytest

from regsel_desktop.analyses.answers.drivers import FIELDS
from regsel_desktop.data.steps import Derive
from regsel_desktop.design.formula import read_formula
from regsel_desktop.models import shares
from regsel_desktop.models.fitting import fit_models
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.progress import Progress
from regsel_desktop.results.formatting import row_text
from tests.analyses.effects_support import NOISE, X, Z, table
from tests.support import analyse, dataset, values

DATA = table(total=X + Z, near=X + 1e-6 * NOISE, year=X + 1900, flat=np.ones(240))


def fitted(data, formula, weights=None):
    return fit_models(data, [formula], ModelSpec(weights), Progress())[0]


def brute_force(text, weights):
    formula = read_formula(text, DATA)
    names = sorted({name for term in formula.terms for name in term.columns})

    def worth(chosen):
        terms = [term for term in formula.terms if term.columns <= set(chosen)]
        return fitted(DATA, formula.with_terms(terms), weights).r2

    found = dict.fromkeys(names, 0.0)
    for name, size in itertools.product(names, range(len(names))):
        for others in itertools.combinations(set(names) - {name}, size):
            found[name] += (worth([*others, name]) - worth(others)) / len(names) / math.comb(len(names) - 1, size)
    return found


def shares_in(result):
    return dict(zip(values(result, "drivers", "variable"), values(result, "drivers", "share"), strict=True))


@pytest.mark.parametrize(
    ("formula", "weights"),
    [
        ("line ~ x * g + z + I(z^2) + flag", None),
        ("line ~ x * g + flag + offset(-200 * z)", "z"),
        ("line ~ 0 + x + z + flag", None),
        ("line ~ 0 + g + factor(flag)", None),
        ("line ~ x + z + total + flat + g", None),
        ("mixed ~ z + x:g", None),
        ("mixed ~ g:factor(flag) + g:factor(z > 20)", None),
        ("line ~ I(x/z) + x + g", None),
        ("line ~ x + near + z", None),
        ("wave ~ poly(year, 3, raw = TRUE) + z", None),
    ],
)
def test_shares_are_those_of_brute_force(formula, weights):
    found = shares_in(analyse("drivers", DATA, formula=formula, weights=weights))
    assert found == pytest.approx(brute_force(formula, weights), abs=1e-7)
    assert list(found.values()) == pytest.approx(sorted(found.values(), reverse=True), abs=1e-8)


def test_a_derived_column_counts_with_its_source():
    derived = Derive(name="square", expression="x^2").apply(DATA)
    written = shares_in(analyse("drivers", DATA, formula="hill ~ x + I(x^2) + z"))
    assert shares_in(analyse("drivers", derived, formula="hill ~ square + z + x")) == pytest.approx(written)
    assert set(shares_in(analyse("drivers", derived, formula="hill ~ square + z"))) == {"square", "z"}


def test_sampled_shares_are_unbiased_and_their_errors_honest(monkeypatch):
    random = np.random.default_rng(0)
    x = random.normal(size=(12, 200)) + random.normal(size=200)
    data = dataset(y=np.linspace(-1, 2, 12) @ x + 3 * random.normal(size=200), **{f"x{i}": x[i] for i in range(12)})
    fit = fitted(data, read_formula("y ~ . + x0:x1", data))
    exact = shares.shapley_shares(fit, 1)
    truth = dict(zip(exact.variables, exact.shares, strict=True))
    monkeypatch.setattr(shares, "MAX_CELLS", 0)
    draws = [shares.shapley_shares(fit, seed) for seed in range(60)]
    misses = np.array([draw.shares - [truth[name] for name in draw.variables] for draw in draws])
    errors = np.array([draw.std_errors for draw in draws])
    assert exact.is_exact and not draws[0].is_exact
    assert draws[0].shares.sum() == pytest.approx(fit.r2)
    assert np.sqrt((misses**2).mean() / (errors**2).mean()) == pytest.approx(1, abs=0.15)
    assert (shares.shapley_shares(fit, 0).shares == draws[0].shares).all()
    result = analyse("drivers", data, formula="y ~ .")
    assert result.tables["drivers"].note.endswith("They are estimated from 96 random orders of the variables.")
    assert result.tables["drivers"].fields[-1].label == "Sampling error"


def test_shares_are_shown_to_a_tenth_of_a_percent():
    texts = [row_text({"variable": "x", "share": share}, FIELDS)[1] for share in (0.41649, 0.0255001, 0.000715)]
    assert texts == ["41.6%", "2.6%", "< 0.1%"]
