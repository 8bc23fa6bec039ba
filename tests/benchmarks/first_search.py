"""Time searches in a new installation, each with an empty cache, beside the same with compiled kernels.

    python -m tests.benchmarks.first_search [STANDALONE]

STANDALONE is the `regsel` of a download, which is then timed too. It needs Linux, to move the cache.
"""

import argparse
import tempfile
from pathlib import Path

from tests.benchmarks.release import FIRST_RELEASE, Version, first_release, run_process
from tests.benchmarks.workloads import EXAMPLES

# The formulas are those of the examples on the start screen, and of the tutorial.
SEARCHES = [
    ("subsets", "cement", "y ~ ."),
    ("subsets", "diabetes", "y ~ ."),
    ("stepwise", "ames", "log(Sale_Price) ~ ."),
    ("build", "ames", "Sale_Price"),
    ("luck", "births14", "weight ~ weeks + gained * habit + mage + sex"),
    ("subsets", "ships", "incidents ~ type + factor(year) + factor(period)", "--family", "poisson"),
    ("subsets", "ratpup", "weight ~ Treatment + sex + Lsize", "--group-column", "Litter"),
    ("build", "sales", "Revenue"),
    ("build", "churn", "churn"),
]


def first_seconds(run):
    """`run` takes an environment."""
    with tempfile.TemporaryDirectory() as cache:
        return run({"XDG_CACHE_HOME": cache}).seconds


def time_search(search, ours, standalone):
    command, table, *rest = search
    arguments = [command, EXAMPLES / f"{table}.csv", *rest]
    first = first_seconds(lambda environment: ours.cold(*arguments, environment=environment))
    line = f"{command:9} {table:9} first {first:5.1f} s   compiled {ours.cold(*arguments).seconds:5.1f} s"
    if standalone:
        seconds = first_seconds(lambda environment: run_process([standalone, *arguments], None, environment))
        line += f"   standalone, first {seconds:5.1f} s"
    print(line, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("standalone", nargs="?", type=Path)
    options = parser.parse_args()
    ours = Version()
    ours.cold("compile")
    for search in SEARCHES:
        time_search(search, ours, options.standalone)
    with tempfile.TemporaryDirectory() as folder:
        theirs = first_release(folder)
        arguments = ["subsets", EXAMPLES / "cement.csv", "y ~ ."]
        seconds = first_seconds(lambda environment: theirs.cold(*arguments, environment=environment))
    print(f"The first of these in {FIRST_RELEASE}: {seconds:.1f} s")


if __name__ == "__main__":
    main()
