"""R repeats a validation on the project's holdout."""

import pytest

from regsel_desktop.data.steps import HoldOut
from tests.export.support import made, needs, project_of
from tests.export.test_r_script import KEPT, run, script_of


@needs("Rscript")
@pytest.mark.parametrize(
    ("final", "formula"), [(False, "y ~ poly(x, 2) + cut(z, 3) + g + gappy"), (True, "y ~ x + z + g + gappy")]
)
def test_r_agrees_on_the_holdout(final, formula, tmp_path):
    project = project_of(made(), formula, kept=KEPT, weights="w", steps=(HoldOut(final=final),))
    done = run(script_of(project, ["fit", "validation"], tmp_path))
    assert done.returncode == 0, done.stderr
    assert "ok held-out error" in done.stdout and "ok PRESS" in done.stdout


@needs("Rscript")
@pytest.mark.parametrize("response", ["log(abs(y) + 1)", "sqrt(abs(y))"])
def test_r_agrees_on_the_typical_miss_of_a_transformed_response(response, tmp_path):
    script = script_of(project_of(made(), f"{response} ~ x + z", weights="w"), ["validation"], tmp_path)
    done = run(script)
    assert done.returncode == 0, done.stderr
    assert "mape = c(" in script.read_text() and "ok held-out error" in done.stdout
