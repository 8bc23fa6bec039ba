"""Opening files, against R's read.csv and readxl: python tests/benchmarks/reading.py [FOLDER]

Rscript must be on PATH. The tables are written to FOLDER, where later runs find them, or to a temporary one.
"""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from regsel_desktop.data.reading import ImportOptions, Source, read_table
from regsel_desktop.progress import Progress

FILES = ["plain-100000.csv", "plain-1000000.csv", "gappy-1000000.csv", "plain-10000.xlsx", "plain-100000.xlsx"]
REPEATS = 3


def write(path):
    """14 measurements, 3 counts and 3 factors. A gappy table has NA in 2% of its cells."""
    kind, digits = path.stem.split("-")
    rows = int(digits)
    random = np.random.default_rng(7)
    columns = {f"x{index}": random.normal(50, 20, rows).round(4) for index in range(14)}
    columns |= {f"n{index}": random.poisson(10 ** (index + 1), rows) for index in range(3)}
    columns |= {f"g{index}": random.choice(["north", "south", "east", "west"], rows) for index in range(3)}
    table = pd.DataFrame(columns)
    if kind == "gappy":
        table = table.convert_dtypes().mask(random.random(table.shape) < 0.02)
    if path.suffix == ".csv":
        table.to_csv(path, index=False, na_rep="NA")
    else:
        table.to_excel(path, index=False)


def read(path, progress):
    return read_table(Source.from_path(path), ImportOptions(), progress)


class Timing(NamedTuple):
    seconds: float  # to read in a thread
    longest_pause: float  # that another thread, such as the window's, had to wait


def timed(path):
    with ThreadPoolExecutor(1) as pool:
        start = time.perf_counter()
        last = start
        job = pool.submit(read, path, Progress())
        pause = 0.0
        while not job.done():
            time.sleep(0.002)
            pause = max(pause, time.perf_counter() - last)
            last = time.perf_counter()
        job.result()
    return Timing(last - start, pause)


def peak_megabytes(path):
    tracemalloc.start()
    read(path, Progress())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def main(folder):
    print(f"{'file':<20}{'RegSel s':>10}{'R s':>8}{'ratio':>8}{'pause ms':>10}{'peak MB':>9}")
    for name in FILES:
        path = folder / name
        if not path.exists():
            write(path)
        timings = [timed(path) for _ in range(REPEATS)]
        ours = min(timing.seconds for timing in timings)
        pause = np.median([timing.longest_pause for timing in timings])
        peer = ["Rscript", Path(__file__).with_name("reading_peers.R"), path, str(REPEATS)]
        theirs = float(subprocess.run(peer, capture_output=True, check=True).stdout)
        print(
            f"{path.name:<20}{ours:>10.3f}{theirs:>8.2f}{theirs / ours:>8.1f}"
            f"{1000 * pause:>10.0f}{peak_megabytes(path):>9.0f}",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
