import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT


@pytest.mark.skipif(sys.platform != "linux", reason="desktop entries are Linux's")
def test_the_entry_names_the_unpacked_program_and_can_be_removed(tmp_path):
    folder = shutil.copytree(ROOT / "packaging" / "linux", tmp_path / "My $5 apps")
    shutil.copy(ROOT / "resources" / "icons" / "regsel.svg", folder / "share")
    data = tmp_path / "data"
    environment = os.environ | {"XDG_DATA_HOME": str(data)}
    subprocess.run([folder / "add-to-desktop.sh"], env=environment, check=True)
    lines = (data / "applications" / "regsel.desktop").read_text().splitlines()
    commands = [line for line in lines if line.startswith("Exec")]
    assert commands == [rf'Exec="{tmp_path}/My \\$5 apps/regsel-desktop" %f']
    assert "*.regsel" in (data / "mime" / "packages" / "regsel.xml").read_text()
    subprocess.run([folder / "add-to-desktop.sh", "--remove"], env=environment, check=True)
    assert not list(data.rglob("regsel.*"))
