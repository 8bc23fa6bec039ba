"""Base R works out the adjusted means for itself."""

import pytest

from tests.export.support import made, needs, project_of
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
