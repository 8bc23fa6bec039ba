"""Time every command and export on messy tables, and show how each grows with ten times the rows or the columns.

    python tests/benchmarks/sweep.py [--kinds KIND ...] [--shapes SHAPE ...] [--limit SECONDS] [--cpu] [JOB ...]
    python tests/benchmarks/sweep.py --file FILE --formula FORMULA --number COLUMN --factor COLUMN [JOB ...]

A command is timed whole, with reading its file, in a warm process. An export is timed with its results at hand, as
they are in the window. A job that passes the limit is stopped as by Ctrl+C. It needs a Unix timer.
"""

import argparse
import contextlib
import io
import signal
import tempfile
import time
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from regsel_desktop.analyses.catalogue import CATALOGUE, analysis_named
from regsel_desktop.cli.main import run_command
from regsel_desktop.export.figures import draw
from regsel_desktop.export.report.assembly import build_document
from regsel_desktop.export.results import ResultSource
from regsel_desktop.export.spreadsheet.calculator import write_calculator
from regsel_desktop.export.spreadsheet.rows import write_data, write_predictions
from regsel_desktop.export.write import FORMATS, write_report
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress
from regsel_desktop.project.outline import BRIEF, sections_of
from regsel_desktop.project.storage import load_project


class Shape(NamedTuple):
    rows: int
    columns: int


SHAPES = {"small": Shape(200, 10), "usual": Shape(3000, 70), "tall": Shape(30_000, 70), "wide": Shape(3000, 700)}
KIND_FLAGS = {
    "number": [],
    "yes-no": [],
    "count": ["--family", "count"],
    "groups": ["--group-column", "site"],
    "time": ["--time", "day"],
}
LEVEL_COUNTS = (4, 2, 3, 6, 2, 9, 3, 5, 2, 25)  # of the factors, in turn
FULL_REPORT = ("fit", "anova", "vif", "diagnose", "summary", "correlations")  # the analyses behind its sections
ROWS_PER_GROUP = 20
NEW_ROW_SHARE = 0.1


def messy_column(place, earlier, rng):
    """Of every ten columns, three are factors with rare levels, one is a near copy, and the others differ in shape."""
    rows = len(earlier)
    hidden = 0.5 * earlier + rng.standard_normal(rows)
    match place % 10:
        case 1 | 4 | 7:
            count = LEVEL_COUNTS[place // 3 % len(LEVEL_COUNTS)]
            shares = np.arange(1, count + 1) ** -1.7
            codes = np.searchsorted(np.cumsum(shares) / shares.sum(), (hidden.argsort().argsort() + 0.5) / rows)
            return np.array([f"kind {code}" for code in range(count)])[codes], hidden
        case 2:
            return np.round(900 * np.exp(0.6 * hidden)), hidden
        case 3:
            return np.round(900 * np.exp(0.6 * earlier) * rng.normal(1, 0.01, rows)), hidden
        case 5:
            return rng.poisson(np.exp(0.3 * hidden)), hidden
        case 6:
            return np.round(np.maximum(hidden - 0.8, 0) * 200), hidden
        case 9 if place < 20:
            return np.datetime64("2020-01-01") + (200 * hidden).astype(int), hidden
        case _:
            return np.round(50 + 10 * hidden, 1), hidden


def messy_table(kind, shape, seed):
    """The response is y. A dozen columns matter, and three have blanks."""
    rng = np.random.default_rng([seed, *shape])
    hidden = np.zeros(shape.rows)
    explained = np.zeros(shape.rows)
    columns = {}
    for place in range(shape.columns):
        columns[f"x{place}"], hidden = messy_column(place, hidden, rng)
        if place % 3 == 0 and place < 36:
            explained += rng.choice([-1, 1]) * hidden / np.sqrt(place + 2)
    table = pd.DataFrame(columns)
    for name in ("x2", "x4", "x8"):
        table[name] = table[name].mask(rng.random(shape.rows) < 0.02)
    noise = rng.standard_normal(shape.rows)
    match kind:
        case "yes-no":
            return table.assign(y=np.where(explained + rng.logistic(size=shape.rows) > 1, "Yes", "No"))
        case "count":
            return table.assign(y=rng.poisson(np.exp(0.5 + 0.5 * explained + 0.4 * noise)))
        case "groups":
            sites = rng.integers(shape.rows // ROWS_PER_GROUP, size=shape.rows)
            table["site"] = [f"site {site}" for site in sites]
            noise += rng.standard_normal(shape.rows)[sites]
        case "time":
            table["day"] = np.datetime64("1940-01-01") + np.arange(shape.rows)
            noise = 3 * pd.Series(noise).ewm(alpha=0.3).mean() + np.linspace(0, 2, shape.rows)
    return table.assign(y=np.round(1000 * np.exp(0.2 * (explained + noise)), 2))


@dataclass
class Case:
    """A table, and what the commands ask of it."""

    path: Path
    formula: str
    number: str  # a numeric term of the formula
    factor: str  # and a categorical one
    flags: list[str]
    new_rows: Path
    folder: Path  # for what is written

    def arguments(self, command):
        less_one = f"{self.formula} - {self.number}"
        match command:
            case "build":
                own = [self.formula.partition("~")[0].strip(" `"), "--new", self.new_rows]
            case "predict":
                own = [self.formula, "--new", self.new_rows]
            case "compare" | "publication":
                own = [less_one, self.formula]
            case "hypothesis":
                own = [self.formula, "--zero", self.factor]
            case "effect":
                own = [self.formula, "--of", self.number]
            case "means":
                own = [self.formula, "--of", self.factor]
            case "exclusion":
                own = [self.formula, "--without", "1"]
            case _:
                own = [self.formula] if analysis_named(command).arguments else []
        return list(map(str, [command, self.path, *own, *self.flags]))

    @cached_property
    def source(self):
        """A saved project of the model, which keeps the results that its exports ask for."""
        path = self.folder / "project.regsel"
        run([*self.arguments("predict"), "--save", str(path), "--overwrite"])
        return ResultSource(load_project(path, Progress()).project, Progress(), known=lambda _: None)

    @cached_property
    def full_sections(self):
        return sections_of(self.source.project.settings, FULL_REPORT)


def simulated_case(kind, shape, seed, folder):
    table = messy_table(kind, SHAPES[shape], seed)
    path = folder / f"{kind}-{shape}-{seed}.csv"
    new_rows = folder / f"{kind}-{shape}-{seed}-new.csv"
    known = round(len(table) * (1 - NEW_ROW_SHARE))
    table[:known].to_csv(path, index=False)
    table[known:].drop(columns="y").to_csv(new_rows, index=False)
    formula = "y ~ . - site" if kind == "groups" else "y ~ ."
    return Case(path, formula, "x0", "x1", KIND_FLAGS[kind], new_rows, folder)


def run(arguments):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as errors:
        status = run_command(arguments)
    if status:
        raise Refusal(errors.getvalue().strip())


def command_job(command, case):
    return partial(run, case.arguments(command))


def report_job(suffix, is_brief, case):
    sections = [BRIEF] if is_brief else case.full_sections
    build_document(case.source, sections, whole=suffix == ".xlsx")
    return partial(write_report, case.folder / f"report{suffix}", case.source, sections)


def file_job(write, name, case):
    case.source.get("predict", every_row=True)
    return partial(write, case.folder / name, case.source)


def figure_job(suffix, case):
    _, result = case.source.get("diagnose")
    return partial(draw, [next(iter(result.figures.values()))], suffix)


# Each prepares a case, and gives the work to time.
JOBS = {
    **{command: partial(command_job, command) for command in CATALOGUE},
    **{f"brief{suffix}": partial(report_job, suffix, True) for suffix in FORMATS},
    **{f"full{suffix}": partial(report_job, suffix, False) for suffix in FORMATS},
    "calculator.xlsx": partial(file_job, write_calculator, "calculator.xlsx"),
    "data.csv": partial(file_job, write_data, "data.csv"),
    "data.xlsx": partial(file_job, write_data, "data.xlsx"),
    "predictions.xlsx": partial(file_job, write_predictions, "predictions.xlsx"),
    **{f"figure{suffix}": partial(figure_job, suffix) for suffix in (".png", ".svg", ".pdf")},
}


class Timing(NamedTuple):
    seconds: float
    is_stopped: bool = False
    refusal: str = ""

    def __str__(self):
        if self.is_stopped:
            return f"> {self.seconds:.1f}"
        return "refused" if self.refusal else f"{self.seconds:.2f}"


class Stopwatch:
    """Of wall time, or of the time of all threads, which other programs disturb less."""

    def __init__(self, is_cpu):
        self.clock = time.process_time if is_cpu else time.perf_counter
        self.timer = signal.ITIMER_PROF if is_cpu else signal.ITIMER_REAL
        signal.signal(signal.SIGPROF if is_cpu else signal.SIGALRM, signal.default_int_handler)

    def time(self, work, limit):
        """The work's timing, and its value if it has one."""
        value = None
        refusal = ""
        began = self.clock()
        signal.setitimer(self.timer, limit)
        try:
            value = work()
        except Refusal as error:
            refusal = str(error)
        except KeyboardInterrupt:
            if signal.getitimer(self.timer)[0]:  # the user's own
                raise
        left, _ = signal.setitimer(self.timer, 0)
        return Timing(self.clock() - began, not left, refusal), value

    def time_job(self, name, case, limit):
        preparation, work = self.time(partial(JOBS[name], case), limit)
        return self.time(work, limit)[0] if work else preparation


def growth(timings, shape):
    """How many times longer that shape takes than the usual one."""
    pair = [timings.get("usual"), timings.get(shape)]
    if not all(timing and not timing.is_stopped and not timing.refusal for timing in pair):
        return ""
    return f"{pair[1].seconds / pair[0].seconds:.1f}"


def print_row(name, cells):
    print(f"{name:18}{''.join(f'{cell!s:>11}' for cell in cells)}", flush=True)


def sweep(title, cases, warm_up, options):
    stopwatch = Stopwatch(options.cpu)
    print_row(title, [*cases, "10 x rows", "10 x cols"])
    refusals = {}
    for name in options.jobs or JOBS:
        stopwatch.time_job(name, warm_up, options.warm_up_limit)
        timings = {shape: stopwatch.time_job(name, case, options.limit) for shape, case in cases.items()}
        print_row(name, [*timings.values(), growth(timings, "tall"), growth(timings, "wide")])
        for timing in timings.values():
            if timing.refusal and not timing.is_stopped:
                refusals[name] = timing.refusal
    for name, refusal in refusals.items():
        print(f"  {name}: {refusal[:110]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", help=", ".join(JOBS))
    parser.add_argument("--kinds", nargs="+", choices=KIND_FLAGS, default=list(KIND_FLAGS))
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--limit", type=float, default=10, help="the seconds that a job may take")
    parser.add_argument("--warm-up-limit", type=float, default=120, help="and its first run, which may compile")
    parser.add_argument("--cpu", action="store_true", help="count the time of all threads, not wall time")
    parser.add_argument("--file", type=Path, help="a table of your own, whose rows are also those to predict")
    parser.add_argument("--formula", help="its model, with a plain column as the response")
    parser.add_argument("--number", help="a numeric term of that formula")
    parser.add_argument("--factor", help="a categorical term of that formula")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if options.file:
            own = Case(options.file, options.formula, options.number, options.factor, [], options.file, folder)
            sweep(options.file.name, {"seconds": own}, simulated_case("number", "small", options.seed, folder), options)
            return
        for kind in options.kinds:
            cases = {shape: simulated_case(kind, shape, options.seed, folder) for shape in options.shapes}
            sweep(kind, cases, simulated_case(kind, "small", options.seed + 1, folder), options)


if __name__ == "__main__":
    main()
