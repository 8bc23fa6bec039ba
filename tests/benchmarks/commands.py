"""Time a small fit as a new process, and prepared data as a workbook, beside the first release.

    python -m tests.benchmarks.commands [--seed N]

Rscript must be on the PATH. Both versions run from compiled bytecode, as an installed program does.
"""

import argparse
import compileall
import statistics
import sys
import tempfile
from pathlib import Path

import pandas as pd

from tests.benchmarks.release import Version, first_release, print_ratio, run_process
from tests.benchmarks.workloads import EXAMPLES, workload

ROUNDS = 9
SHEET_ROWS = 50_000
SHEET_COLUMNS = 11
# Only the window exports the prepared data. The first release has the same function under other names.
EXPORT = """
import sys, time
from pathlib import Path
from regsel_desktop.progress import Progress
from regsel_desktop.project.storage import load_project
if Path("regsel_desktop/export/spreadsheet").exists():
    from regsel_desktop.export.results import ResultSource
    from regsel_desktop.export.spreadsheet.rows import write_data
else:
    from regsel_desktop.export.answers import Answers as ResultSource
    from regsel_desktop.export.rows import write_data

project = load_project(Path(sys.argv[1]), Progress()).project
began = time.perf_counter()
write_data(Path(sys.argv[2]), ResultSource(project, Progress(), {}.get))
print(time.perf_counter() - began)
"""


def time_small_fit(ours, theirs):
    """The three take turns, so that a busy spell slows them alike."""
    path = EXAMPLES / "cement.csv"
    in_r = ["Rscript", "-e", "summary(lm(y ~ ., read.csv(commandArgs(TRUE))))", path]
    our_runs, their_runs, r_runs = [], [], []
    for _ in range(ROUNDS):
        our_runs.append(ours.cold("fit", path, "y ~ .").seconds)
        their_runs.append(theirs.cold("fit", path, "y ~ .").seconds)
        r_runs.append(run_process(in_r).seconds)
    seconds = statistics.median(our_runs)
    print_ratio("fit on 13 rows, as a new process", seconds, statistics.median(their_runs), 2)
    r_seconds = statistics.median(r_runs)
    print(f"{'':45} Rscript {r_seconds:6.3f} s, so RegSel takes {seconds / r_seconds:.1f} times as long")


def time_workbook(name, table, ours, theirs, folder):
    """Both write from the same project, and their cells must agree."""
    data = folder / f"{name}.csv"
    project = data.with_suffix(".regsel")
    table.to_csv(data, index=False)
    theirs.cold("summary", data, "--save", project)
    seconds = []
    for version in (ours, theirs):
        workbook = folder / "written.xlsx"
        seconds.append(float(run_process([sys.executable, "-c", EXPORT, project, workbook], version.root).printed))
        written = pd.read_excel(workbook, engine="calamine", keep_default_na=False)
        pd.testing.assert_frame_equal(written, table, rtol=1e-14)
    print_ratio(f"{SHEET_ROWS:,} × {SHEET_COLUMNS} of {name} as .xlsx", *seconds, 3)


def tables(seed):
    """Random columns of real data, and simulated numbers of 17 digits, which are the slowest to write."""
    ames = pd.read_csv(EXAMPLES / "ames.csv", keep_default_na=False).sample(SHEET_COLUMNS, axis=1, random_state=seed)
    ames = ames.replace(r" +$", "", regex=True)  # as RegSel reads them
    chosen = {"ames": ames, "tall20k": workload("tall20k", seed).iloc[:, :SHEET_COLUMNS]}
    return {
        name: table.sample(SHEET_ROWS, replace=True, random_state=seed, ignore_index=True)
        for name, table in chosen.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        ours = Version()
        theirs = first_release(folder)
        for version in (ours, theirs):
            compileall.compile_dir(version.root / "regsel_desktop", quiet=1)
        time_small_fit(ours, theirs)
        for name, table in tables(options.seed).items():
            time_workbook(name, table, ours, theirs, Path(folder))


if __name__ == "__main__":
    main()
