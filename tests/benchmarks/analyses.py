"""Time the analyses beside R in one run: python tests/benchmarks/analyses.py [--seed N] [--bootstrap FILE] [JOB ...]

Needs Rscript with car, lmtest and sandwich. Reading and compiling are excluded on both sides.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from workloads import EXAMPLES, chained, workload

from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.data.reading import ImportOptions, Source, read_table
from regsel_desktop.design.formula import read_formula
from regsel_desktop.models.fitting import fit_models
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.progress import Progress

ALL = "y ~ ."


def run(name, data, **options):
    analysis = analysis_named(name)
    return analysis.run(data, analysis.options(**options), Progress()).tables


def tables(data, formula=ALL):
    sse = run("fit", data, formula=formula)["summary"].rows[0]["sse"]
    run("anova", data, formula=formula, type=2)
    run("vif", data, formula=formula)
    return sse


def stepwise(data):
    return run("stepwise", data, candidates=ALL, start=ALL)["path"].rows[-1]["sse"]


def ames(data):
    return run("stepwise", data, candidates="log(Sale_Price) ~ .", by="bic")["path"].rows[-1]["sse"]


def diagnose(data):
    return run("diagnose", data, formula=ALL, most_rows=1000)["rows"].rows[0]["cooks"]


def robust(data):
    return run("fit", data, formula=ALL, se="HC3")["coefficients"].rows[1]["std_error"]


def logistic(data):
    (fit,) = fit_models(data, [read_formula("I(y > 2) ~ .", data)], ModelSpec(), Progress())
    fit.coefficients()
    return fit.deviance


def bootstrap(data):
    rows = run("stability", data, candidates=ALL, method="backward", by="aic", scheme="bootstrap")["inclusion"].rows
    return sum(row["frequency"] for row in rows)


class Job(NamedTuple):
    workload: str
    run: Callable  # from the data to one number, which R must give too
    tolerance: float = 1e-8  # relative


JOBS = {
    "tables": Job("tall1m", tables),
    "stepwise": Job("tall20k", stepwise),
    "ames": Job("ames", ames),
    "diagnose": Job("tall1m", diagnose),
    "robust": Job("tall1m", robust),
    "logistic": Job("tall1m", logistic),
    "bootstrap": Job("small", bootstrap, tolerance=0.05),
}


class Timing(NamedTuple):
    seconds: float
    answer: float


def best_of_three(work):
    times = []
    for _ in range(3):
        began = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - began)
    return Timing(min(times), answer)


def time_in_r(name, path):
    script = Path(__file__).with_name("analyses_peers.R")
    seconds, answer = subprocess.check_output(["Rscript", script, name, path], text=True).split()
    return Timing(float(seconds), float(answer))


def compare(name, path):
    """Check one job's answer against R's, and print the times."""
    job = JOBS[name]
    data = read_table(Source.from_path(path), ImportOptions(), Progress()).dataset
    ours = best_of_three(lambda: job.run(replace(data)))  # a copy remembers nothing
    theirs = time_in_r(name, path)
    assert abs(ours.answer - theirs.answer) <= job.tolerance * abs(theirs.answer), (name, ours.answer, theirs.answer)
    print(
        f"{name:10} {path.stem:8} RegSel {ours.seconds:7.3f} s   R {theirs.seconds:7.2f} s   "
        f"ratio {theirs.seconds / ours.seconds:6.0f}",
        flush=True,
    )
    if name == "tables":
        tables(data)
        again = best_of_three(partial(tables, data, "y ~ . - x7")).seconds
        print(
            f"{'  less x7':19} RegSel {again:7.3f} s   {ours.seconds / again:.0f} times faster than the first, "
            f"ratio {theirs.seconds / again:.0f}"
        )


def file_for(name, folder, options):
    if name == "ames":
        return EXAMPLES / "ames.csv"
    if name == "small" and options.bootstrap:
        return options.bootstrap
    path = folder / f"{name}.csv"
    if not path.exists():
        if name == "small":
            table = chained(13, 251, np.random.default_rng(options.seed))
        else:
            table = workload(name, options.seed)
        table.to_csv(path, index=False, float_format="%.8g")
    return path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=", ".join(JOBS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--bootstrap", type=Path, help="a numeric table with the response y, instead of a simulated one"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in options.jobs or JOBS:
            path = file_for(JOBS[name].workload, Path(folder), options)
            compare(name, path)


if __name__ == "__main__":
    main()
