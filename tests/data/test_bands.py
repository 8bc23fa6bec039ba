"""Levels that are bands of a number."""

import pytest

from regsel_desktop.data.reading.bands import band_order


@pytest.mark.parametrize(
    "levels",
    [
        ("<25", "25-29", "30-35", ">35"),
        ("<1l", "1-1.5l", "1.5-2l", ">2l"),
        ("Under $5,000", "$5,000 to $20,000", "$20,000 or more"),
        ("1 year", "2-9 years", "10+ years"),
    ],
)
def test_bands_run_from_the_lowest_up(levels):
    assert band_order(sorted(levels)) == levels


@pytest.mark.parametrize("levels", [("1-2 years", "6-12 months"), ("10a", "9a"), ("1-5", "many"), ("A-10", "A-9")])
def test_other_levels_are_left_alone(levels):
    assert band_order(levels) is None


def test_the_lowest_band_is_the_baseline(regsel, tmp_path):
    path = tmp_path / "ages.csv"
    path.write_text("y,age\n1,5-9\n3,5-9\n6,10-14\n8,10-14\n")
    intercept, older = regsel("fit", path, "y ~ age")["tables"]["coefficients"]
    assert (intercept["estimate"], older["estimate"]) == pytest.approx((2, 5))
