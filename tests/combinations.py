"""Every kind of response with and without groups, time, weights and a holdout: python -m tests.combinations [KIND ...]

Each goes through every analysis and export, and R runs its script. The tests take a few of the combinations, since all
of them take about a quarter of an hour.
"""

import itertools
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from regsel_desktop.analyses.catalogue import CATALOGUE
from regsel_desktop.cli.output import as_text
from regsel_desktop.data.expressions.parser import parse_expression
from regsel_desktop.data.steps import HoldOut
from regsel_desktop.export.spreadsheet.calculator import write_calculator
from regsel_desktop.export.spreadsheet.rows import write_data, write_predictions
from regsel_desktop.export.write import FORMATS, write_report
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress
from regsel_desktop.project import structure
from regsel_desktop.project.opening import with_settings
from regsel_desktop.project.outline import BRIEF, every_section
from regsel_desktop.project.state import KeptModel
from tests.export.support import csv_of, project_of, source_for

SITES = 12
MONTHS = 26  # of which the last two are to be predicted
KINDS = {
    "number": ("log(size)", "auto"),
    "yes-no": ("left", "auto"),
    "trials": ("cbind(hits, 6 - hits)", "auto"),
    "poisson": ("visits", "poisson"),
    "negbin": ("claims", "negbin"),
}
OPTIONS = {
    "validate": {"folds": 3, "trials": 20, "resamples": 20},
    "hypothesis": {"equations": ["x = z"]},
    "exclusion": {"without": [2, 3]},
    "effect": {"of": "x", "confounder": "z", "moderator": "g"},
}


class Combination(NamedTuple):
    kind: str
    groups: bool = False
    time: bool = False
    weights: bool = False
    holdout: bool = False

    def __str__(self):
        return " + ".join([self.kind, *(name for name in self._fields[1:] if getattr(self, name))])


def table(is_panel, seed=1):
    """Sites by months. Without groups, the same rows are one series."""
    random = np.random.default_rng(seed)
    rows = SITES * MONTHS
    month, site = np.divmod(np.arange(rows), SITES)
    x, z = random.normal(size=(2, rows)).round(2)
    g = random.choice(list("abc"), rows)
    linear = 0.6 * x + 0.3 * z + 0.4 * (g == "b") + is_panel * 0.6 * random.normal(size=SITES)[site]
    chance = 1 / (1 + np.exp(-linear))
    responses = {
        "size": np.exp(3 + 0.3 * (linear + random.normal(size=rows))).round(2),
        "left": np.where(random.random(rows) < chance, "Yes", "No"),
        "hits": random.binomial(6, chance),
        "visits": random.poisson(np.exp(1 + 0.5 * linear)),
        "claims": random.poisson(np.exp(1 + 0.5 * linear) * random.gamma(2, 0.5, rows)),
    }
    columns = {
        "month": np.datetime64("2000-01") + (month if is_panel else np.arange(rows)) + np.timedelta64(0, "D"),
        "site": [f"Site {code}" for code in site],
        "x": x,
        "z": z,
        "g": g,
        "w": random.integers(1, 4, rows),
    }
    is_known = month < MONTHS - 2
    return csv_of(columns | {name: np.where(is_known, cells.astype(str), "") for name, cells in responses.items()})


def project_for(combination):
    """Set up by the edits that the window makes."""
    response, family = KINDS[combination.kind]
    weights = "w" if combination.weights else None
    source = table(is_panel=combination.groups)
    project = project_of(source, f"{response} ~ x + z + g", family=family, weights=weights, options=OPTIONS)

    def edited(settings):
        return with_settings(project, settings, Progress())

    if combination.groups:
        project = edited(structure.set_groups(project, "site"))
    if combination.time:
        project = edited(structure.set_time(project, "month"))
    if combination.holdout:
        column = next(iter(parse_expression(response).names()))
        holdout = HoldOut(last=4 if combination.time else None, response=column)
        project = edited(project.settings.but(steps=(*project.settings.steps, holdout)))
    kept = KeptModel(name="Small", formula=project.settings.formula.replace(" + z", ""))
    return replace(project, settings=project.settings.but(kept=(kept,)))


class Outcome(NamedTuple):
    refusals: dict[str, str]  # by analysis or export
    checked: int  # numbers on which R agrees


def tried(combination, folder, suffixes=tuple(FORMATS)):
    """Raises at anything but an answer or a refusal, and if R disagrees."""
    source = source_for(project_for(combination))
    sections = every_section(source.project.settings)
    jobs = {name: lambda name=name: as_text(source.get(name)[1]) for name in CATALOGUE if name != "build"}
    jobs["live formula"] = partial(write_calculator, folder / "formula.xlsx", source)
    jobs["predictions"] = partial(write_predictions, folder / "predictions.xlsx", source)
    jobs["prepared data"] = partial(write_data, folder / "data.csv", source)
    for suffix in suffixes:
        # One format draws every figure, and the others those of the brief.
        wanted = sections if suffix in (".html", ".xlsx", ".R") else [BRIEF]
        jobs[suffix] = partial(write_report, folder / f"report{suffix}", source, wanted)
    refusals = {}
    for name, job in jobs.items():
        try:
            job()
        except Refusal as refusal:
            refusals[name] = str(refusal)
    return Outcome(refusals, 0 if ".R" in refusals else checked_by_r(folder / "report.R"))


def checked_by_r(script):
    done = subprocess.run(["Rscript", script], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return int(re.search(r"R agrees with RegSel on all ([\d,]+) numbers", done.stdout)[1].replace(",", ""))


def main():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    reasons = Counter()
    for kind in sys.argv[1:] or KINDS:
        for flags in itertools.product((False, True), repeat=4):
            combination = Combination(kind, *flags)
            with tempfile.TemporaryDirectory() as folder:
                outcome = tried(combination, Path(folder))
            print(f"{combination!s:45} R agrees on {outcome.checked:6,}   refused: {', '.join(outcome.refusals)}")
            reasons.update(outcome.refusals.items())
    for (name, reason), count in sorted(reasons.items()):
        print(f"{count:3} × {name}: {reason}")


if __name__ == "__main__":
    main()
