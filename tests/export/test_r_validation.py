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
