"""Every command, held against values that tests/reference/expected.R computed in R."""

import json

import pytest

from tests.support import ROOT

CHECKS = json.loads((ROOT / "tests" / "reference" / "analyses.json").read_text(encoding="utf-8"))


def name_of(check):
    return " ".join([check["table"], *check["command"][2:]])[:150]


def close_to(expected):
    """Numbers may differ by rounding; anything else must be equal."""
    if isinstance(expected, int | float):
        return pytest.approx(expected, rel=1e-7, abs=1e-10)
    return expected


@pytest.mark.parametrize("check", CHECKS, ids=name_of)
def test_agrees_with_r(check, regsel, monkeypatch):
    monkeypatch.chdir(ROOT)
    rows = regsel(*check["command"])["tables"][check["table"]]
    for key, expected in check["columns"].items():
        assert [row.get(key) for row in rows] == [close_to(each) for each in expected], key
