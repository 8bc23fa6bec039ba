"""Every command, held against values that tests/reference/expected.R computed in R."""

import json

import pytest

from tests.support import ROOT

CHECKS = json.loads((ROOT / "tests" / "reference" / "analyses.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: " ".join([check["table"], *check["command"][2:]])[:150])
def test_agrees_with_r(check, regsel, monkeypatch):
    monkeypatch.chdir(ROOT)
    rows = regsel(*check["command"])["tables"][check["table"]]
    for key, expected in check["columns"].items():
        close = [
            pytest.approx(each, rel=1e-7, abs=1e-10) if isinstance(each, int | float) else each for each in expected
        ]
        assert [row.get(key) for row in rows] == close, key
