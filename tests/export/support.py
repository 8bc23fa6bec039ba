"""Projects to export, made without the window."""

import csv
import html.parser
import io
import re
import subprocess

import docx
import numpy as np
import pytest
from markdown_it import MarkdownIt

from regsel_desktop.data.reading import ImportOptions, Source
from regsel_desktop.export.report.document import JOINER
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


def untidy(rows=80, seed=3):
    """As `made`, with blanks, rare levels and rows to predict."""
    random = np.random.default_rng(seed + 1)  # not the draws of `made`

    def with_blanks(cells, every):
        return ["" if row % every == 2 else cell for row, cell in enumerate(cells)]

    return made(
        rows,
        seed,
        y=with_blanks(random.uniform(10, 30, rows).round(2), 23),
        u=with_blanks(random.uniform(1, 9, rows).round(2), 7),
        g=with_blanks(["Other", "d", "d", "e", *random.choice(list("abc"), rows - 4)], 6),
        k=with_blanks([*random.integers(0, 3, rows - 4), 7, 8, 8, 9], 31),
        flag=with_blanks(random.choice(["TRUE", "FALSE"], rows), 5),
        day=with_blanks(np.datetime64("2024-01-01") + random.integers(0, 300, rows), 11),
    )


def untidy_new():
    """Twelve rows with blanks, unknown levels, and numbers beyond the knots."""
    return made(
        12,
        8,
        x=[-4, 0.5, *range(2, 9), 9.5, 12, 30],
        z=["", *range(11)],
        u=[0.1, "", 20, *range(1, 9), ""],
        g=["new", "", "d", "Other", *"abcabcab"],
        h=["no", "sí", "", "new", *["no", "sí"] * 4],
        k=[0, 1, 2, 7, "", 44, 0, 1, 2, 0, 1, 2],
        flag=["TRUE", "FALSE", ""] * 4,
        day=["2024-03-01", "", "2025-06-01", "2023-01-01"] * 3,
    )


UNTIDY_MODELS = [
    "y ~ ns(x, 4) + fill(u) + fill(z) + lump(fill(g), 5) + fill(h) + fill(flag)",
    "log(y) ~ ns(x, knots = c(3, 6), Boundary.knots = c(2, 8)) + fill(ns(log(u + 1), 3)) + lump(g) + lump(h) + lump(k)",
    "y ~ ns(x, 3) + fill(h) + x:fill(h) + fill(lump(k, 5)) + fill(day) + fill(u) + I(fill(u)^2) + ns(fill(gappy), 2)",
]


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


TEX_WORDS = {"backslash": "\\", "less": "<", "greater": ">", "bar": "|", "quotedbl": '"', "asciigrave": "`"}


class Words(html.parser.HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.text = ""
        self.feed(page)

    def handle_data(self, data):
        self.text += data


def text_of(path):
    """What a reader sees, without the spaces, which each format lays out in its own way."""
    if path.suffix == ".docx":
        text = "".join(node.text or "" for node in docx.Document(path).element.xpath("//w:t"))
    elif path.suffix == ".pdf":
        text = subprocess.run(["pdftotext", "-raw", path, "-"], capture_output=True, check=True).stdout.decode()
    elif path.suffix == ".tex":
        text = re.sub(r"\\allowbreak\{\}|\\textbf\{| & |\}? \\\\", "", path.read_text("utf-8"))
        text = re.sub(r"\\text(\w+)\{\}", lambda found: TEX_WORDS.get(found[1], ""), text)
        text = re.sub(r"\\([&%$#{}_])|\{(\*)\}", lambda found: found[1] or found[2], text)
    else:
        page = path.read_text("utf-8")
        text = Words(MarkdownIt("js-default").render(page) if path.suffix == ".md" else page).text
    return squeezed(text)


def squeezed(text):
    return "".join(text.replace(JOINER, "").split())
