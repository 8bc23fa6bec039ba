"""Start, test or build RegSel from a checkout: python3 packaging/run.py [test | build | setup] [ARGUMENTS]

The first run makes the environment `.venv`. On Debian and Ubuntu it also sees to Qt's system libraries.
`setup` installs what all three need, and runs nothing.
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
# The extra that each task needs, and what Python then runs.
TASKS = {"test": ("dev", ["-m", "pytest"]), "build": ("build", ["packaging/build.py"])}


def is_installed(package: str) -> bool:
    # Newer releases add t64 to the names of some libraries.
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ", package, f"{package}t64"]
    return "installed" in subprocess.run(query, capture_output=True, text=True, check=False).stdout.split()


def system_packages(building: bool) -> list[str]:
    packages = list(QT_PACKAGES)
    python = f"python3.{sys.version_info.minor}"
    # Debian packs the means to make an environment, and the library that a bundle needs, apart from Python itself.
    if importlib.util.find_spec("ensurepip") is None:
        packages.append(f"{python}-venv")
    if building:
        packages += ["binutils", "xz-utils"]
        if sys.base_prefix == "/usr":
            packages.append(f"lib{python}")
    return packages


def install_system_packages(packages: list[str]) -> None:
    if not shutil.which("apt-get") or not (missing := [package for package in packages if not is_installed(package)]):
        return
    install = ["apt-get", "install", "-y", "--no-install-recommends", *missing]
    if os.geteuid() != 0:
        line = f"sudo apt-get update && sudo {' '.join(install)}"
        sys.exit(f"RegSel needs some system packages. Run this, then try again:\n\n  {line}")
    subprocess.run(["apt-get", "update"], check=False)  # an unrelated source may be down
    subprocess.run(install, check=True, env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"})


def install_regsel(extras: set[str]) -> None:
    """Again whenever the dependencies have changed."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS.read_bytes() + bytes(ROOT)).hexdigest()
    stamps = [ENVIRONMENT / f"installed-{wanted[:16]}-{part}" for part in ("app", *extras)]
    if all(stamp.exists() for stamp in stamps):
        return
    if not any(ENVIRONMENT.glob("installed-*")):
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
    print("Installing RegSel's dependencies into .venv; this takes a minute, once.", file=sys.stderr)
    project = f".[{','.join(extras)}]" if extras else "."
    options = ["--quiet", "--constraint", CONSTRAINTS.relative_to(ROOT), "--editable", project]
    subprocess.run([PYTHON, "-m", "pip", "install", *options], check=True, cwd=ROOT)
    for stamp in stamps:
        stamp.touch()


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036  (this script may be started by any Python)
        sys.exit("RegSel needs Python 3.11 or later.")
    task = arguments[0] if arguments else None
    install_system_packages(system_packages(building=task in ("build", "setup")))
    if task == "setup":
        install_regsel({"dev", "build"})
        return 0
    if task in TASKS:
        extra, program = TASKS[task]
        install_regsel({extra})
        return subprocess.call([PYTHON, *program, *arguments[1:]], cwd=ROOT)
    install_regsel(set())
    return subprocess.call([PYTHON, "-m", "regsel_desktop", *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
