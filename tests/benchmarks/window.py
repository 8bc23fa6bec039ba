"""Time every action and view through the real window: python -m tests.benchmarks.window [TABLE ...]

For each: the seconds until its result is on screen, and the longest time that the window's thread did not answer.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from regsel_desktop.actions import WindowCommand
from regsel_desktop.data.expressions.nodes import quoted
from regsel_desktop.data.steps import EditCell
from regsel_desktop.gui.shell.menus import Command
from regsel_desktop.project.terms import model_of
from tests.benchmarks import stalls as stalls_script
from tests.benchmarks.release import CHECKOUT, FIRST_RELEASE, first_release, run_process
from tests.benchmarks.stalls import CHOOSING_SECONDS, Stalls, choosing
from tests.benchmarks.workloads import EXAMPLES, chained
from tests.gui.driver import pause, throwaway_window

MAX_STALL = 0.05
EDITS = 3  # that are timed to Fit, and as many to Summary


def example(name, seed):
    return pd.read_csv(EXAMPLES / f"{name}.csv", keep_default_na=False, na_values=["", "NA"])  # "None" is a level


def ten_times_the_rows(seed):
    table = pd.concat([example("ames", seed)] * 10, ignore_index=True)
    noise = np.random.default_rng(seed).lognormal(0, 0.05, len(table))
    return table.assign(Sale_Price=(table.Sale_Price * noise).round())


def ten_times_the_columns(seed):
    """Nine more copies of the predictors, each with its rows shuffled."""
    table = example("ames", seed)
    others = table.drop(columns="Sale_Price")
    copies = [others.sample(frac=1, random_state=seed + copy, ignore_index=True) for copy in range(9)]
    return pd.concat([table, *(each.add_suffix(f"_{place}") for place, each in enumerate(copies))], axis=1)


def simulated(rows, numeric_columns, levels, seed):
    """`levels` are those of each factor."""
    random = np.random.default_rng(seed)
    table = chained(numeric_columns, rows, random)
    for place, count in enumerate(levels):
        codes = random.integers(count, size=rows)
        table[f"g{place}"] = pd.Series(codes).map("level {}".format)
        table["y"] += codes % 3
    table["y"] += 30
    return table


class Case(NamedTuple):
    table: Callable  # from a seed
    response: str
    terms: str | None = None  # None: Build chooses them


# Build refuses a table with as many levels as the wide one has.
HOUSES_TERMS = " + ".join(example("ames", 0).columns.drop("Sale_Price"))
CASES = {
    "small": Case(partial(example, "prestige"), "prestige"),
    "yes-no": Case(partial(example, "churn"), "churn"),
    "groups": Case(partial(example, "ratpup"), "weight"),
    "time": Case(partial(example, "sales"), "Revenue"),
    "houses": Case(partial(example, "ames"), "Sale_Price"),
    "houses-long": Case(ten_times_the_rows, "Sale_Price"),
    "houses-wide": Case(ten_times_the_columns, "Sale_Price", HOUSES_TERMS),
    "tall": Case(partial(simulated, 1_000_000, 16, (3, 5)), "y", "."),
    "wide": Case(partial(simulated, 3000, 500, ()), "y", "."),
    "levels": Case(partial(simulated, 20_000, 12, (100, 100, 100)), "y", "."),
    "crossed": Case(partial(simulated, 10_000, 16, (3, 5)), "y", ".^2"),
}
USUAL_CASES = ("small", "yes-no", "groups", "time", "houses", "houses-long", "houses-wide")


class Tour:
    """Every action and view, on one table after another."""

    def __init__(self, user, stalls, folder, runs_long_jobs):
        self.user = user
        self.stalls = stalls
        self.folder = folder
        self.runs_long_jobs = runs_long_jobs
        self.table = ""
        self.seen = []  # the stall of each action, with its name

    def do(self, label, act):
        timing = self.stalls.measure(act)
        self.seen.append((timing.stall, f"{self.table}: {label}"))
        note = "cancelled" if timing.was_cancelled else ""
        print(f"  {label:44} {timing.seconds:7.3f} s   stall {timing.stall * 1000:4.0f} ms   {note}", flush=True)

    def take(self, path, response, terms):
        self.table = path.stem
        print(path.name)
        self.make_model(path, response, terms)
        self.follow_edits()
        self.visit_views()
        self.work_on_data()
        self.use_files()

    def make_model(self, path, response, terms):
        user = self.user
        self.do("Open the file", partial(user.window.open, path))
        bench = user.bench
        formula = f"{quoted(response)} ~ {terms or 1}"
        self.do("Set the formula", partial(bench.edit, "", lambda now: now.settings.but(formula=formula)))
        if terms is None:
            self.do("Build a model", partial(bench.wanted.emit, WindowCommand("build-model")))
        self.show_tab("Fit")
        if not model_of(bench.project).terms or user.panel.runner.refusal:
            sys.exit(f"There is no model. {user.panel.runner.refusal or user.window.banner.message}")

    def follow_edits(self):
        """Each edit gives a model that is new, so that nothing about it is remembered."""
        user = self.user
        terms = model_of(user.bench.project).terms
        edits = [partial(user.space.sidebar.terms.toggle, 1, [term]) for term in reversed(terms)]
        for title, own_edits in (("Fit", edits[0::2]), ("Summary", edits[1::2])):
            self.show_tab(title)
            waits = []
            for edit in own_edits[:EDITS]:
                waits.append(self.waits_after(f"{title}: untick a term", edit))
                self.do(f"{title}: undo", user.bench.undo)
            if waits := [each for each in waits if each]:
                first = statistics.median(each[0] for each in waits)
                last = statistics.median(each[-1] for each in waits)
                print(f"  From an edit to {title}: its first part {first:.3f} s, its last {last:.3f} s")

    def waits_after(self, label, edit):
        """The seconds until each part of the new result is shown."""
        runner = self.user.panel.runner
        waits = {}
        began = []

        def act():
            began.append(time.perf_counter())
            edit()

        def note():
            if runner.is_current:
                waits.setdefault(id(runner.result), time.perf_counter() - began[0])

        runner.changed.connect(note)
        self.do(label, act)
        runner.changed.disconnect(note)
        return list(waits.values())

    def show_tab(self, title):
        tabs = self.user.space.tabs
        place = [tabs.tabText(place) for place in range(tabs.count())].index(title)
        self.do(title, partial(tabs.setCurrentIndex, place))

    def visit_views(self):
        user = self.user
        tabs = user.space.tabs
        self.do("Keep the model", user.bench.keep_model)
        for title in map(tabs.tabText, range(tabs.count() - 1)):
            self.show_tab(title)
            panel = user.panel
            for place in range(panel.views.count()):
                if not panel.views.isTabVisible(place) or not panel.views.isTabEnabled(place):
                    continue
                view = f"{title}: {panel.views.tabText(place)}"
                if place != panel.views.currentIndex():
                    self.do(view, partial(panel.views.setCurrentIndex, place))
                if panel.runner.analysis.name == "effect":
                    term = model_of(user.bench.project).terms[0].text
                    self.do(f"{view}, of a term", partial(user.bench.set_options, panel.runner.analysis, "", of=term))
                if self.runs_long_jobs and panel.runner.estimate and panel.runner.estimate.text != "Cancelled.":
                    self.do(f"{view}, Run", panel.runner.run)
            panel.views.setCurrentIndex(0)
        self.do("Predict from the Summary", partial(user.bench.wanted.emit, WindowCommand("predict-sheet")))
        self.show_tab("Report")
        sections = user.panel.list
        for place in range(1, 5):
            self.do(f"Report: {sections.item(place).text()}", partial(sections.setCurrentRow, place))
        self.show_tab("Fit")

    def work_on_data(self):
        user = self.user
        dock = user.space.dock
        grid = dock.grid
        for part in reversed(range(dock.tabs.count())):
            self.do(f"Show {dock.tabs.tabText(part)}", partial(dock.show_part, part))
        self.do("Sort the grid", lambda: grid.header.setSortIndicator(1, grid.header.sortIndicatorOrder()))
        self.do("Scroll to the end", grid.scrollToBottom)
        self.do("Select all", grid.selectAll)
        self.do("Clear the selection", partial(user.bench.select, np.empty(0, np.int64)))
        name, column = next(iter(user.bench.project.data.columns.items()))
        edit = EditCell(column=name, row=1, value="", was=column.text(column.values[0]))
        self.do("Edit a cell", partial(user.bench.add_step, edit))
        self.do("Undo that", user.bench.undo)

    def use_files(self):
        user = self.user
        window = user.window
        project = self.folder / f"{self.table}.regsel"
        self.do("Import options", partial(window.perform, Command.REVIEW_IMPORT))
        user.dialog.reject()
        self.do("Autosave", window.documents.autosave.write)
        with choosing(self.folder / "brief.docx"):
            self.do("Export the brief", partial(user.bench.wanted.emit, WindowCommand("export-brief")))
        with choosing(project):
            self.do("Save", partial(window.perform, Command.SAVE))
        self.do("Open the project", partial(window.open, project))
        self.do("Close it", partial(window.perform, Command.CLOSE_PROJECT))

    def name_stalls(self):
        long = sorted((each for each in self.seen if each[0] > MAX_STALL), reverse=True)
        median = statistics.median(stall for stall, _ in self.seen)
        print(f"{len(self.seen)} actions, with a median stall of {median * 1000:.0f} ms. Over 50 ms: {len(long)}")
        for stall, label in long:
            print(f"  {stall * 1000:4.0f} ms   {label}")


def beside_first_release(folder, seed):
    path = folder / "typical.csv"
    simulated(10_000, 16, (3, 5), seed).to_csv(path, index=False, float_format="%.6g")
    command = [sys.executable, stalls_script.__file__, path, "y ~ ."]
    ours, theirs = (
        json.loads(run_process(command, root, {"PYTHONPATH": str(root)}).printed)
        for root in (CHECKOUT, first_release(folder).root)
    )
    print("The longest stall, in a new window, with 10,000 rows and 18 terms (target 50 ms)")
    for action in ours:
        print(f"  {action:24} RegSel {ours[action] * 1000:4.0f} ms   {FIRST_RELEASE} {theirs[action] * 1000:4.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"among {', '.join(CASES)}; or a file, with --response")
    parser.add_argument("--response", help="the column of a file that is to be explained")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--run", action="store_true", help="also press Run for the long searches, for 20 s each")
    parser.add_argument("--cpu", action="store_true", help="on a busy machine, measure stalls in the thread's own time")
    options = parser.parse_args()
    with throwaway_window() as user, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not options.tables:
            beside_first_release(folder, options.seed)
        stalls = Stalls(user, time.thread_time, 120) if options.cpu else Stalls(user)
        tour = Tour(user, stalls, folder, options.run)
        pause(CHOOSING_SECONDS)
        for table in options.tables or USUAL_CASES:
            if case := CASES.get(table):
                path = folder / f"{table}.csv"
                case.table(options.seed).to_csv(path, index=False, float_format="%.7g")
                tour.take(path, case.response, case.terms)
            else:
                tour.take(Path(table), options.response, None)
        tour.name_stalls()


if __name__ == "__main__":
    main()
