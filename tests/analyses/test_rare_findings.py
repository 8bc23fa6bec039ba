"""What the Summary says of a few rows that lie far from the rest."""

import numpy as np

from regsel_desktop.analyses.answers._effects import variable_effects
from regsel_desktop.analyses.answers._residual_checks import check_influence
from tests.analyses.time_support import fitted
from tests.support import dataset

MAKES = np.array(["a", "b", "c"] * 400 + ["rare"] * 3)


def noise(seed=0):
    return np.random.default_rng(seed).normal(size=len(MAKES))


def model(y):
    return fitted(dataset(y=y, make=MAKES), "y ~ make")


def sentence(y):
    return variable_effects(model(y), ["make"], 0.95)[0].sentence


def test_a_rare_level_that_stands_far_out_is_named_with_its_count():
    y = noise() + 12 * (MAKES == "rare")
    means = {make: y[make == MAKES].mean() for make in "abc"}
    lowest = min(means, key=means.get)
    assert sentence(y).startswith(f"rare against {lowest}: y +{y[-3:].mean() - means[lowest]:.1f} (")
    assert sentence(y).endswith("; rare has only 3 rows.")


def test_neither_one_wild_row_nor_luck_gets_a_rare_level_named():
    y = noise()
    y[-1] += 36
    assert "rare" not in sentence(y)
    assert not any("rare" in sentence(noise(seed)) for seed in range(20))


def test_a_row_that_is_missed_by_far_fails_even_without_sway():
    y = noise()
    assert check_influence(model(y)).passed
    y[9] = 7
    verdict = check_influence(model(y))
    assert verdict.passed is False
    assert verdict.message.startswith("Row 10 is missed by 7 standard deviations.")
