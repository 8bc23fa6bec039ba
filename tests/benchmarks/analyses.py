"""Time the analyses beside R in one run: python tests/benchmarks/analyses.py [--seed N] [--bootstrap FILE] [JOB ...]

Needs Rscript with car, lmtest and sandwich. Reading and compiling are excluded on both sides.
"""

import argparse
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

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


def stepwise(data, **options):
    return run("stepwise", data, **options)["path"].rows[-1]["sse"]


def logistic(data):
    (fit,) = fit_models(data, [read_formula("I(y > 2) ~ .", data)], ModelSpec(), Progress())
    fit.coefficients()
    return fit.deviance


def bootstrap(data):
    rows = run("stability", data, candidates=ALL, method="backward", by="aic", resamples=1000)["inclusion"].rows
    return sum(row["frequency"] for row in rows)


# The workload of each job, the job itself, and how close R's answer must be.
JOBS = {
    "tables": ("tall1m", tables, 1e-8),
    "stepwise": ("tall20k", lambda data: stepwise(data, candidates=ALL, start=ALL), 1e-8),
    "ames": ("ames", lambda data: stepwise(data, candidates="log(Sale_Price) ~ .", by="bic"), 1e-8),
    "diagnose": (
        "tall1m",
        lambda data: run("diagnose", data, formula=ALL, most_rows=1000)["rows"].rows[0]["cooks"],
        1e-8,
    ),
    "robust": (
        "tall1m",
        lambda data: run("fit", data, formula=ALL, se="HC3")["coefficients"].rows[1]["std_error"],
        1e-8,
    ),
    "logistic": ("tall1m", logistic, 1e-8),
    "bootstrap": ("small", bootstrap, 0.05),
}


def best_of_three(job):
    times = []
    for _ in range(3):
        began = time.perf_counter()
        answer = job()
        times.append(time.perf_counter() - began)
    return min(times), answer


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
            source, job, tolerance = JOBS[name]
            path = file_for(source, Path(folder), options)
            data = read_table(Source.from_path(path), ImportOptions(), Progress()).dataset
            ours, answer = best_of_three(lambda data=data, job=job: job(replace(data)))  # a copy remembers nothing
            output = subprocess.check_output(
                ["Rscript", Path(__file__).with_name("analyses_peers.R"), name, path], text=True
            )
            theirs, expected = map(float, output.split())
            assert abs(answer - expected) <= tolerance * abs(expected), (name, answer, expected)
            print(
                f"{name:10} {path.stem:8} RegSel {ours:7.3f} s   R {theirs:7.2f} s   ratio {theirs / ours:6.0f}",
                flush=True,
            )
            if name == "tables":
                tables(data)
                again, _ = best_of_three(lambda data=data: tables(data, "y ~ . - x7"))
                print(
                    f"{'  less x7':19} RegSel {again:7.3f} s   {ours / again:.0f} times faster than the first, "
                    f"ratio {theirs / again:.0f}"
                )


if __name__ == "__main__":
    main()
