"""Time whole searches and resampling in a warm process, beside the first release.

    python -m tests.benchmarks.real_tables [--seed N] [--alone] [JOB ...]

A time includes reading the file and printing JSON. Where both versions give the same kind of answer, it must agree.
"""

import argparse
import contextlib
import json
import math
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks.release import Version, first_release, print_ratio
from tests.benchmarks.workloads import EXAMPLES, workload

AMES = "log(Sale_Price) ~ ."
SMALL = (EXAMPLES / "diabetes.csv", "y ~ .")
REPEATS = 3


def summed_sse(table):
    return lambda tables: sum(row["sse"] for row in tables[table])


def mean_size(tables):
    return sum(row["frequency"] for row in tables["inclusion"])


class Job(NamedTuple):
    title: str
    command: str
    table: str
    arguments: tuple[str, ...]
    target: int
    answer: Callable | None = None
    tolerance: float = 1e-8
    our_flags: tuple[str, ...] = ()  # that ask for what the first release does by default


JOBS = {
    "proof": Job(
        "The best 20 by BIC of Ames's 73 terms",
        "subsets",
        "ames",
        (AMES, "--by", "bic"),
        10,
        summed_sse("ranking"),
        our_flags=("--ranking-only",),
    ),
    "luck": Job("Luck on Ames, stepwise by BIC", "luck", "ames", (AMES, "--method", "both", "--by", "bic"), 10),
    "stability": Job(
        "Stability, backward, on tall20k",
        "stability",
        "tall20k",
        ("y ~ .", "--method", "backward", "--scheme", "bootstrap"),
        10,
        mean_size,
        tolerance=0.05,
    ),
    "sizes": Job("The best of every size, diabetes64", "sizes", "diabetes64", ("y ~ .",), 5, summed_sse("sizes")),
}


def file_of(table, folder, seed):
    if table == "ames":
        return EXAMPLES / "ames.csv"
    path = folder / f"{table}.csv"
    workload(table, seed).to_csv(path, index=False, float_format="%.8g")
    return path


def time_job(job, path, ours, theirs):
    arguments = [job.command, path, *job.arguments, "--format", "json"]
    ours.warm(job.command, *SMALL)
    our_run = ours.warm(*arguments, *job.our_flags, repeats=REPEATS)
    if theirs is None:
        print(f"{job.title:45} RegSel {our_run.seconds:7.3f} s", flush=True)
        return
    theirs.warm(job.command, *SMALL)
    their_run = theirs.warm(*arguments)
    if job.answer:
        answers = [job.answer(json.loads(run.printed)["tables"]) for run in (our_run, their_run)]
        if not math.isclose(*answers, rel_tol=job.tolerance):
            sys.exit(f"{job.title}: the answers differ, {answers}")
    print_ratio(job.title, our_run.seconds, their_run.seconds, job.target)


def time_million_rows(path, ours):
    """The first release takes minutes, so the measure is the time to open the file and describe its columns."""
    opening = ours.warm("summary", path, repeats=REPEATS).seconds
    print(f"{'Opening 1,000,000 × 18':45} RegSel {opening:7.3f} s")
    for command in ("luck", "stability"):
        ours.warm(command, *SMALL)
        seconds = ours.warm(command, path, "y ~ .", repeats=REPEATS).seconds
        title = f"{command.title()} on it, with the opening"
        print(f"{title:45} RegSel {seconds:7.3f} s   {seconds / opening:.1f} times as long (target 2)", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", default=[*JOBS, "million"], help=f"{', '.join(JOBS)}, million")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--alone", action="store_true", help="without the first release, which takes minutes")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        ours = stack.enter_context(Version())
        ours.cold("compile")
        theirs = None if options.alone else stack.enter_context(first_release(folder))
        if theirs:
            theirs.warm("sizes", file_of("chained30", folder, options.seed), "y ~ .")  # compiles its bounded search
        for name in options.jobs:
            if job := JOBS.get(name):
                time_job(job, file_of(job.table, folder, options.seed), ours, theirs)
            else:
                time_million_rows(file_of("narrow1m", folder, options.seed), ours)


if __name__ == "__main__":
    main()
