"""Time the subset searches beside their peers, and check that the answers agree.

    python -m tests.benchmarks.search [--seed N] [--baseline SCRIPT] [--peers lmSubsets dredge step]

The R peers need Rscript on the PATH, with lmSubsets and MuMIn. Compiling is left out of every time, and so is
reading, but for a whole command, which goes from the file to JSON in a warm process.
"""

import argparse
import math
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from regsel_desktop.analyses.options import SearchOptions
from regsel_desktop.analyses.shared.searches import read_candidates
from regsel_desktop.data.reading import read_table
from regsel_desktop.data.reading.options import ImportOptions
from regsel_desktop.data.reading.source import Source
from regsel_desktop.engine import search
from regsel_desktop.engine.linear.reduction import reduce_matrix
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.stepwise.records import Strategy
from regsel_desktop.progress import Progress
from tests.benchmarks.release import Version
from tests.benchmarks.workloads import EXAMPLES, workload


class Rate(NamedTuple):
    """dredge cannot finish the large formula, so its rate and the check of the answers come from the small one."""

    workload: str
    large_formula: str
    small_formula: str


# A job, which is the best of each size or a ranking by a criterion, and its workload.
PROOFS = [
    ("sizes", "independent50"),
    ("sizes", "chained50"),
    ("aic", "chained60"),
    ("bic", "chained60"),
    ("bic", "independent200"),
    ("bic", "diabetes64"),
]
RATES = [
    Rate("chained20", "y ~ .", "y ~ " + " + ".join(f"x{number}" for number in range(1, 13))),
    Rate("factorial", "y ~ (a + b + c + d + e + f + g)^2", "y ~ (a + b + e + f + g)^2"),
]
TOP = 20
REPEATS = 3


def timed(function):
    """The median seconds, and the result."""
    seconds = []
    for _ in range(REPEATS):
        began = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds), result


def printed(*command, limit=None):
    """The numbers that a command prints within `limit` seconds."""
    output = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True, timeout=limit)
    return [float(word) for word in output.stdout.split()]


def r_peer(*arguments, limit=None):
    return printed("Rscript", Path(__file__).with_name("search_peers.R"), *arguments, limit=limit)


def check_agreement(ours, theirs, what, tolerance=1e-8):
    if not math.isclose(ours, theirs, rel_tol=tolerance):
        sys.exit(f"{what}: RegSel has {ours!r} and its peer {theirs!r}")


def written(name, options):
    """The path of a CSV file with this workload."""
    path = options.folder / f"{name}.csv"
    workload(name, options.seed).to_csv(path, index=False)
    return path


def search_matrix(job, matrix):
    terms = matrix.shape[1] - 1
    problem = reduce_matrix(matrix).problem(range(terms), terms, np.arange(terms), True)
    rules = Rules((frozenset(),) * terms)
    if job == "sizes":
        return search.best_of_each_size(problem, rules, 1, Progress())
    return search.rank_models(problem, rules, job, TOP, Progress())


def candidates_of(data, formula):
    return read_candidates(data, SearchOptions(candidates=formula), Progress())


def search_formula(data, formula, by):
    candidates = candidates_of(data, formula)
    return candidates.scorer.rank(candidates.rules, by, TOP, Progress())


def dataset(path):
    return read_table(Source.from_path(path), ImportOptions(), Progress()).dataset


def command_seconds(job, path, options):
    """The peers give a ranking alone, so the command draws no sample of models."""
    command, *flags = ["sizes"] if job == "sizes" else ["subsets", "--by", job, "--ranking-only"]
    return options.version.warm(command, path, "y ~ .", *flags, "--format", "json", repeats=5).seconds


def prove(job, name, options):
    """Print one row, and give its ratio to each peer."""
    path = written(name, options)
    matrix = pd.read_csv(path).to_numpy()
    seconds, outcome = timed(lambda: search_matrix(job, matrix))
    models = outcome.models[1:] if job == "sizes" else outcome.models  # the peers leave out the empty model
    sse = sum(model.deviance for model in models)
    whole = command_seconds(job, path, options)
    line = f"{job:5} {name:15} RegSel {seconds:6.3f} s, whole command {whole:6.3f} s"
    ratios = {}
    if options.baseline:
        theirs, their_sse = printed(sys.executable, options.baseline, job, path)
        check_agreement(sse, their_sse, name)
        ratios["baseline"] = theirs / seconds
        line += f"   baseline {theirs:6.3f} s {theirs / seconds:5.1f}x"
    if "lmSubsets" in options.peers:
        try:
            theirs, _, their_sse = r_peer(job, path, limit=options.patience)
            check_agreement(sse, their_sse, name)
        except subprocess.TimeoutExpired:
            theirs = options.patience
        ratios["lmSubsets"] = theirs / seconds
        ratios["lmSubsets, as whole commands"] = theirs / whole
        line += f"   lmSubsets {theirs:6.1f} s {theirs / seconds:5.0f}x, {theirs / whole:5.0f}x"
        if theirs == options.patience:
            line += " or more (stopped, so not checked)"
    print(line, flush=True)
    return ratios


def weigh(options):
    """Print the time to weigh every model of 30 terms."""
    path = written("chained30", options)
    matrix = pd.read_csv(path).to_numpy()
    seconds, outcome = timed(lambda: search_matrix("aic", matrix))
    line = f"weigh {'chained30':15} RegSel {seconds:6.3f} s"
    if options.baseline:
        theirs, importance = printed(sys.executable, options.baseline, "weigh", path)
        check_agreement(outcome.weighing.importance[0], importance, "chained30")
        line += f"   baseline {theirs:6.3f} s {theirs / seconds:5.1f}x (target 1.5x)"
    print(line, flush=True)


def time_rate(rate, options):
    """Print the time for each model, beside dredge's."""
    name = rate.workload
    path = written(name, options)
    data = dataset(path)
    seconds, outcome = timed(lambda: search_formula(data, rate.large_formula, "aic"))
    assert outcome.weighing is not None
    our_rate = seconds / outcome.admissible
    line = f"weigh {name:15} RegSel {seconds:6.3f} s, {outcome.admissible:,} models, {1e9 * our_rate:.1f} ns each"
    if "dredge" in options.peers:
        theirs, models, sse = r_peer("dredge", path, rate.small_formula)
        check = search_formula(data, rate.small_formula, "aic")
        check_agreement(check.admissible, models, name)
        check_agreement(sum(model.deviance for model in check.models), sse, name)
        their_rate = theirs / models
        line += f"   dredge {1e3 * their_rate:.2f} ms each {their_rate / our_rate:,.0f}x (target 10,000x)"
    print(line, flush=True)


def ames(options):
    """Print the time to weigh every subset of the terms that a stepwise search picks."""
    path = EXAMPLES / "ames.csv"
    response = "log(Sale_Price)"
    data = dataset(path)
    everything = candidates_of(data, f"{response} ~ .")
    strategy = Strategy(direction="both", by="bic")
    steps = everything.scorer.walk(everything.rules, strategy, None, Progress())
    picked = everything.names_of(steps.rounds[steps.selected].terms)
    seconds, outcome = timed(lambda: search_formula(data, f"{response} ~ {' + '.join(picked)}", "bic"))
    label = f"ames, {len(picked)} terms"
    line = f"weigh {label:15} RegSel {seconds:6.3f} s"
    if "step" in options.peers:
        theirs, _, sse = r_peer("step", path, f"{response} ~ .")
        largest = max(outcome.models, key=lambda model: len(model.terms))
        check_agreement(largest.deviance, sse, "ames")
        line += f"   step {theirs:.1f} s {theirs / seconds:.0f}x (target 1x)"
    print(line, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--baseline", help="a script that, given sizes|aic|bic|weigh FILE, prints seconds and answer")
    peers = ["lmSubsets", "dredge", "step"]
    parser.add_argument("--peers", nargs="*", choices=peers, default=peers, help="the R peers to run; all by default")
    parser.add_argument("--patience", type=float, default=600, help="seconds after which lmSubsets is stopped")
    options = parser.parse_args()
    search.warm_up()
    with tempfile.TemporaryDirectory() as folder, Version() as options.version:
        options.folder = Path(folder)
        weigh(options)
        for rate in RATES:
            time_rate(rate, options)
        ames(options)
        rows = [prove(job, name, options) for job, name in PROOFS]
    for peer in rows[0]:
        target = "1.75x" if peer == "baseline" else "300x, and 100x on each row"
        mean = statistics.geometric_mean(row[peer] for row in rows)
        print(f"Geometric mean against {peer}: {mean:.1f}x ({target})")


if __name__ == "__main__":
    main()
