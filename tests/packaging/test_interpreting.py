"""Until its kernels are compiled, a small job runs them as plain Python."""

import pytest

from regsel_desktop.engine.compiled import interpreting, kernel, store
from tests.support import EXAMPLES

SEARCHES = [
    ("subsets", "cement.csv", "y ~ ."),
    ("sizes", "diabetes.csv", "y ~ ."),
    ("stepwise", "prestige.csv", "prestige ~ education + income + women + type"),
    ("stepwise", "ships.csv", "incidents ~ type + year", "--family", "poisson"),
    ("subsets", "ratpup.csv", "weight ~ sex + Lsize", "--group-column", "Litter"),
]


def without_kernels(patch, seconds):
    patch.setattr(store, "holds", lambda _: False)
    patch.setattr(kernel.Kernel, "is_loaded", property(lambda _: False, lambda *_: None), raising=False)
    patch.setattr(interpreting, "MAX_SECONDS", seconds)


def assert_same(found, expected):
    for name, rows in expected["tables"].items():
        for row, expected_row in zip(found["tables"][name], rows, strict=True):
            for key, cell in expected_row.items():
                assert row[key] == (pytest.approx(cell, rel=1e-5, abs=1e-7) if isinstance(cell, float) else cell)


@pytest.mark.parametrize("search", SEARCHES, ids=lambda search: " ".join(search[:2]))
def test_a_small_search_gives_the_same_without_machine_code(regsel, monkeypatch, search):
    command, file, *rest = search
    compiled = regsel(command, EXAMPLES / file, *rest)
    without_kernels(monkeypatch, seconds=600)
    monkeypatch.setattr(kernel.Kernel, "_compiled", property(lambda self: pytest.fail(f"{self.name} was compiled")))
    assert_same(regsel(command, EXAMPLES / file, *rest), compiled)


def test_a_search_that_is_too_long_for_that_starts_again_with_machine_code(regsel, monkeypatch):
    arguments = ("subsets", EXAMPLES / "cement.csv", "y ~ .")
    compiled = regsel(*arguments)
    without_kernels(monkeypatch, seconds=0)
    assert_same(regsel(*arguments), compiled)
