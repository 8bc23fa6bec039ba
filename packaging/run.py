"""Start RegSel, or its tests, from a checkout: python3 packaging/run.py [test] [ARGUMENTS]

The first run makes the environment `.venv`. On Debian and Ubuntu it also sees to Qt's system libraries.
"""

import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
CONSTRAINTS = ROOT / "packaging" / "constraints.txt"
QT_PACKAGES = [
    "libgl1",
    "libegl1",
    "libglib2.0-0",
    "libdbus-1-3",
    "libfontconfig1",
    "libxkbcommon0",
    "libxkbcommon-x11-0",
    "libxcb-cursor0",
    "libxcb-icccm4",
    "libxcb-keysyms1",
    "libxcb-shape0",
    "fonts-dejavu-core",
]


def is_installed(package: str) -> bool:
    # Newer releases add t64 to the names of some libraries.
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ", package, f"{package}t64"]
    return "installed" in subprocess.run(query, capture_output=True, text=True, check=False).stdout.split()


def install_system_packages(packages: list[str]) -> None:
    if not shutil.which("apt-get") or not (missing := [package for package in packages if not is_installed(package)]):
        return
    install = ["apt-get", "install", "-y", "--no-install-recommends", *missing]
    if os.geteuid() != 0:
        line = f"sudo apt-get update && sudo {' '.join(install)}"
        sys.exit(f"RegSel needs some system packages. Run this, then try again:\n\n  {line}")
    subprocess.run(["apt-get", "update"], check=True)
    subprocess.run(install, check=True, env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"})


def install_regsel(extras: str) -> None:
    """Again whenever the dependencies have changed."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS.read_bytes() + bytes(ROOT)).hexdigest()
    stamp = ENVIRONMENT / f"installed-{wanted[:16]}{extras}"
    if stamp.exists():
        return
    if not any(ENVIRONMENT.glob("installed-*")):
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
    print("Installing RegSel's dependencies into .venv; this takes a minute, once.", file=sys.stderr)
    install = [
        PYTHON,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--constraint",
        "packaging/constraints.txt",
        "--editable",
        f".{extras}",
    ]
    subprocess.run(install, check=True, cwd=ROOT)
    stamp.touch()


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036  (this script may be started by any Python)
        sys.exit("RegSel needs Python 3.11 or later.")
    testing = arguments[:1] == ["test"]
    # Debian packs the means to make an environment apart from Python itself.
    install_system_packages(QT_PACKAGES + ["python3-venv"] * (importlib.util.find_spec("ensurepip") is None))
    install_regsel("[dev]" if testing else "")
    if testing:
        return subprocess.call([PYTHON, "-m", "pytest", *arguments[1:]], cwd=ROOT)
    return subprocess.call([PYTHON, "-m", "regsel_desktop", *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
