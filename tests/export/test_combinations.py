"""Some of `tests.combinations`, with every kind of response among them."""

import pytest

from tests.combinations import Combination, tried
from tests.export.support import needs

COMBINATIONS = [
    Combination("number", groups=True, time=True, weights=True, holdout=True),
    Combination("yes-no", time=True, holdout=True),
    Combination("yes-no", groups=True, weights=True),
    Combination("trials", groups=True, weights=True),
    Combination("poisson", groups=True, time=True),
    Combination("negbin", weights=True, holdout=True),
]


@needs("Rscript")
@pytest.mark.parametrize("combination", COMBINATIONS, ids=str)
def test_r_agrees_and_only_what_needs_least_squares_is_refused(combination, tmp_path):
    outcome = tried(combination, tmp_path, suffixes=(".xlsx", ".R"))
    assert outcome.checked > 500
    assert set(outcome.refusals) == (set() if combination.kind == "number" else {"partial", "boxcox"})
    assert all("least squares" in reason for reason in outcome.refusals.values())
