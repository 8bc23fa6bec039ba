"""Base R works out the adjusted means for itself."""

import numpy as np
import pytest

from tests.export.support import csv_of, made, needs, project_of
from tests.export.test_r_script import run, script_of


@needs("Rscript")
@pytest.mark.parametrize(
    ("formula", "options", "settings"),
    [
        ("log(y) ~ g * h + poly(x, 2) * g + factor(k) + flag + log(z) + offset(w/50)", {}, {"se": "HC3"}),
        ("y ~ 0 + g:h + x + factor(k)", {"of": "g:h:k"}, {"weights": "w"}),
        ("y ~ g + x + I(2 * x)", {"control": "b"}, {}),
    ],
)
def test_r_agrees_on_the_means(formula, options, settings, tmp_path):
    project = project_of(made(), formula, options={"means": options}, **settings)
    done = run(script_of(project, ["means", "drivers"], tmp_path))
    assert done.returncode == 0, done.stderr
    assert "ok adjusted means" in done.stdout and "ok differences of means" in done.stdout
    assert ("ok Tukey's p-values" in done.stdout) == ("control" not in options)


@needs("Rscript")
@pytest.mark.parametrize(("of", "weights"), [("kind", None), ("kind", "w"), ("kind:side", None)])
def test_r_agrees_at_the_datas_own_mix_and_within_levels(of, weights, tmp_path):
    random = np.random.default_rng(0)
    kind = random.choice(["flat", "house"], 200)
    side = random.choice(["east", "west", "north"], 200, p=[0.6, 0.3, 0.1])
    roof = np.where(np.arange(200) < 6, "none", "tile")
    price = random.normal(200, 5, 200) + 40 * (kind == "house") - 150 * (roof == "none")
    source = csv_of({"price": price, "kind": kind, "side": side, "roof": roof, "w": random.uniform(1, 3, 200)})
    project = project_of(source, "price ~ kind * side + roof", options={"means": {"of": of}}, weights=weights)
    done = run(script_of(project, ["means"], tmp_path))
    assert done.returncode == 0, done.stderr
    assert "ok means at the data's own mix" in done.stdout
    assert ("ok differences within a level" in done.stdout) == (":" in of)
