"""Projects to export, made without the window."""

import csv
import io
import subprocess

import numpy as np
import pytest

from regsel_desktop.data.reading import ImportOptions, Source
from regsel_desktop.export.results import ResultSource
from regsel_desktop.files import RESOURCES
from regsel_desktop.progress import Progress
from regsel_desktop.project.new_rows import import_new_rows
from regsel_desktop.project.opening import import_table, start_project
from regsel_desktop.project.state import Project, Settings

AWKWARD = ["=1+1", "<b>x</b>", "50% & up_", 'a"); quit("', "$\\frac{$ *é*|"]


def needs(program):
    return pytest.mark.needs(program)


def example(name):
    return Source.from_path(RESOURCES / "examples" / f"{name}.csv")


def csv_of(columns, name="made.csv"):
    text = io.StringIO()
    csv.writer(text).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return Source(name, text.getvalue().encode())


def made(rows=80, seed=3, **changes):
    """Numbers, two factors, a flag, a date, weights and an identifier."""
    random = np.random.default_rng(seed)
    x, z, u, v = random.uniform(1, 9, (4, rows)).round(3)
    g = random.choice(["a", "b", "c"], rows)
    h = random.choice(["no", "sí"], rows)
    y = (20 + x + 0.4 * z + 2 * (g == "b") + 0.3 * x * (h == "no") + random.normal(0, 1.5, rows)).round(3)
    columns = {"id": [f"Person {row}" for row in range(rows)], "y": y, "x": x, "z": z, "u": u, "v": v, "g": g, "h": h}
    columns |= {"w": random.uniform(0.5, 3, rows).round(2), "k": random.integers(1, 4, rows)}
    columns |= {"flag": random.choice(["TRUE", "FALSE"], rows), "gappy": ["", "", *random.normal(size=rows - 2)]}
    columns["day"] = np.datetime64("2024-01-01") + random.integers(0, 300, rows)
    return csv_of(columns | changes)


def awkward():
    """A table whose names and levels mean something to some format, and a model of it all."""
    random = np.random.default_rng(1)
    columns = {name: random.normal(size=40).round(3) for name in AWKWARD} | {"g": ["!", *AWKWARD] * 6 + AWKWARD[:4]}
    names = ["`" + name.replace("\\", "\\\\") + "`" for name in AWKWARD]
    return csv_of(columns), f"{names[0]} ~ {' + '.join(names[1:])} + g"


def project_of(source, formula, new=None, **settings):
    table = import_table(source, ImportOptions(), Progress())
    project = start_project(table, Settings(formula=formula, **settings), Progress())
    return Project(table, project.settings, project.prepared, new and import_new_rows(project, new, Progress()))


def source_for(project):
    """A source of results that knows none beforehand."""
    return ResultSource(project, Progress(), {}.get)


def convert(paths, kind, folder, *options):
    """By LibreOffice, with a profile of its own."""
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", *options, "--convert-to", kind, "--outdir", folder, *paths]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
