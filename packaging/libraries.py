"""Which libraries belong in the bundle, and their licences."""

import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

HERE = Path(__file__).resolve().parent
PROJECT = tomllib.loads((HERE.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
IS_LICENCE = re.compile(r"licen[cs]e|copying|notice|authors", re.IGNORECASE)


def needed(requirements: Iterable[str] = PROJECT["dependencies"]) -> set[str]:
    """These distributions and all that they require, without extras."""
    parsed = map(Requirement, requirements)
    names = {canonicalize_name(each.name) for each in parsed if not each.marker or each.marker.evaluate({"extra": ""})}
    return names.union(*(needed(metadata.requires(name) or ()) for name in names))


def unwanted_modules() -> list[str]:
    """Libraries import much that is optional, so the bundle would otherwise vary with what else is installed."""
    wanted = needed() | {PROJECT["name"]}
    owners = metadata.packages_distributions().items()
    return [module for module, names in owners if wanted.isdisjoint(map(canonicalize_name, names))]


def write_licences(folder: Path, binaries: Iterable[str]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(HERE / "licences", folder)
    shutil.copy(HERE.parent / "LICENSE", folder / "RegSel.txt")
    shutil.copy(HERE.parent / "resources" / "examples" / "SOURCES.md", folder / "examples.md")
    places = (Path(sysconfig.get_path("stdlib"), "LICENSE.txt"), Path(sys.base_prefix, "LICENSE.txt"))
    shutil.copy(next(filter(Path.exists, places)), folder / "Python.txt")
    lines = []
    for name in sorted(needed() | {"pyinstaller"}):
        library = metadata.distribution(name)
        lines.append(f"| {library.name} | {library.version} | {_licence_name(library)} |\n")
        for file in library.files or ():
            if IS_LICENCE.search(file.as_posix()) and file.suffix not in (".py", ".pyc") and ".." not in file.parts:
                (folder / name / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file.locate(), folder / name / file)
    with (folder / "README.md").open("a", encoding="utf-8") as index:
        index.writelines(lines)
    for package in _debian_packages(binaries):
        shutil.copy(f"/usr/share/doc/{package}/copyright", folder / f"{package}.txt")


def _licence_name(library: metadata.Distribution) -> str:
    about = library.metadata
    classes = [text.split(" :: ")[-1] for text in about.get_all("Classifier", []) if text.startswith("License ::")]
    return about.get("License-Expression") or ", ".join(classes) or about.get("License", "").partition("\n")[0]


def _debian_packages(binaries: Iterable[str]) -> set[str]:
    """Those that gave the bundle a library of the system."""
    patterns = [f"*/{Path(path).name}" for path in binaries if path.startswith(("/lib/", "/usr/lib/"))]
    if not (patterns and shutil.which("dpkg-query")):
        return set()
    found = subprocess.run(["dpkg-query", "--search", *patterns], capture_output=True, text=True, check=False)
    return {line.partition(":")[0] for line in found.stdout.splitlines() if not line.startswith("diversion ")}
