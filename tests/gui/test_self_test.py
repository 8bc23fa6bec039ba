import os
import subprocess
import sys

import pytest

from regsel_desktop.export.write import FORMATS
from tests.support import ROOT


def self_test(folder, damage=""):
    """In a process of its own, whose settings, state and temporary files would all land in the folder."""
    places = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_STATE_HOME", "REGSEL_STATE", "TMPDIR"), str(folder))
    script = f"{damage}\nfrom regsel_desktop.launch import main\nraise SystemExit(main())"
    command = [sys.executable, "-c", script, "self-test"]
    return subprocess.run(command, cwd=ROOT, env=os.environ | places, capture_output=True, text=True, check=False)


def test_it_passes_and_leaves_nothing_behind(tmp_path):
    done = self_test(tmp_path)
    assert done.returncode == 0, done.stderr
    assert all(f"Report as {suffix} " in done.stdout for suffix in FORMATS)
    assert [path.name for path in tmp_path.iterdir() if "regsel" in path.name.lower() or path.name == "log"] == []


@pytest.mark.parametrize(
    ("damage", "step", "cause"),
    [
        (
            "import sys; sys.modules['regsel_desktop.analyses.inference.anova'] = None",
            "Example",
            "analyses.inference.anova",
        ),
        (
            "import regsel_desktop.gui.files.examples as e; e.Example.path = e.RESOURCES / 'gone.csv'",
            "Example",
            "gone.csv",
        ),
        ("import regsel_desktop.gui.results.plot as p; p.Plot.paintEvent = lambda *_: 1 / 0", "Example", "zero"),
    ],
)
def test_it_fails_with_the_step_and_the_cause(tmp_path, damage, step, cause):
    done = self_test(tmp_path, damage)
    assert done.returncode == 1
    (line,) = [line for line in done.stderr.splitlines() if line.startswith("regsel: ")]
    assert f"'{step}'" in line
    assert cause in line
