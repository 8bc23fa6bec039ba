import subprocess
import sys
import threading

import pytest

from regsel_desktop.analyses.catalogue import CATALOGUE
from regsel_desktop.cli import waiting
from regsel_desktop.progress import Progress
from regsel_desktop.results.formatting import cell_text
from tests.support import EXAMPLES, ROOT, workbook_of_sheets

COINS = ROOT / "tests" / "datasets" / "coins.csv"


def test_the_default_output_is_a_readable_table(regsel):
    status, out, _ = regsel.run("anova", EXAMPLES / "cement.csv", "y ~ x1 + x2")
    assert status == 0
    # As in R's anova(lm(y ~ x1 + x2, MASS::cement)).
    assert "x2 | x1 1 1,208 1,208 208.6 < 0.001 0.954" in " ".join(out.split())


@pytest.mark.parametrize("name", CATALOGUE)
def test_every_command_has_help(name, regsel, capsys):
    with pytest.raises(SystemExit, match="0"):
        regsel.run(name, "--help")
    assert "--filter" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("fit", "absent.csv", "y ~ x"), "absent.csv"),
        (("fit", COINS, "amount ~ num.coin"), "Did you mean num.coins?"),
        (("fit", COINS, "amount ~ 1", "--level", "95"), "Level: input should be less than 1"),
        (("fit", COINS, "amount ~ 1", "--derive", "amount / 2"), "NAME = EXPRESSION"),
        (("fit", COINS, "amount ~ 1", "--filter", "amount < 0"), "No rows are left"),
        (("subsets", COINS, "amount ~ .", "--top", "many"), "Top"),
    ],
)
def test_a_refusal_is_one_line_on_standard_error(arguments, words, regsel):
    (line,) = regsel.refusal(*arguments).splitlines()
    assert words in line


def test_a_column_of_another_sheet_is_located(regsel, tmp_path):
    rows = [[index, index % 3] for index in range(8)]
    path = workbook_of_sheets(
        tmp_path / "a.xlsx", Sales=[["x", "y"], *rows], Staff=[["Pay"], [], ["age", "pay"], *rows]
    )
    assert "no column named pay in the sheet that was read. It is in the sheet Staff" in regsel.refusal(
        "fit", path, "pay ~ x"
    )
    assert "sheet" not in regsel.refusal("fit", path, "y ~ tax")


@pytest.mark.parametrize("command", ["summary", "correlations"])
def test_looking_at_the_data_gives_the_notices_of_the_import(command, regsel, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("x,y\n1,2.5\n2,pending\n-999,4.5\n4,7.5\n5,3.5\nSource: the farm\n")
    _, out, _ = regsel.run(command, path)
    said = " ".join(out.split())
    assert '"pending" in row 3' in said
    assert "x holds -999" in said
    assert "Left out as notes" in said


def test_a_name_cannot_steer_the_terminal(regsel):
    status, out, _ = regsel.run("summary", COINS, "--derive", "`a\x1b[2J` = 1")
    assert status == 0 and "[2J" in out and "\x1b" not in out


@pytest.mark.parametrize(
    ("value", "kind", "text"),
    [
        (0.0, "p", "< 0.001"),
        (0.0456, "p", "0.046"),
        (1234567.8, "number", "1,234,568"),
        (0.99996, "number", "1.000"),
        (3.4e-6, "number", "0.000003400"),
        (-1.5e-9, "number", "-1.500e-09"),
        (-1e-9, "score", "0.00"),
        (1e-5, "share", "< 0.001"),
        (2**200, "count", "1.61e+60"),
        (float("nan"), "number", ""),
        ([], "terms", "(no terms)"),
    ],
)
def test_numbers_are_written_for_people(value, kind, text):
    assert cell_text(value, kind) == text


def test_the_progress_bar_fits_the_terminal():
    progress = Progress()
    progress.report("Searching", 0.25)
    assert waiting.bar_line(progress, 65.7, 44) == "Searching [#####---------------] 0:01:05    "
    assert waiting.bar_line(progress, 0, 35) == "Sear [#####---------------] 0:00:00"


def test_a_long_job_draws_a_bar_in_a_terminal_and_then_wipes_it(monkeypatch):
    written = []
    drawn = threading.Event()

    class Terminal:
        def isatty(self):
            return True

        def write(self, text):
            written.append(text)

        def flush(self):
            drawn.set()

    def job(progress):
        progress.report("Searching", 0.5)
        return drawn.wait(30)

    monkeypatch.setattr(sys, "stderr", Terminal())
    assert waiting.with_progress(job)
    *_, bar, wiped, end = "".join(written).split("\r")
    assert bar.startswith("Searching [##########----------]")
    assert (wiped, end) == (" " * len(bar), "")


def test_a_plain_fit_loads_nothing_that_it_does_not_need():
    code = "import sys; from regsel_desktop.launch import main; main(); print(*sys.modules, file=sys.stderr)"
    command = [sys.executable, "-c", code, "fit", EXAMPLES / "cement.csv", "y ~ ."]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert "13 rows used" in done.stdout
    libraries = ("pandas", "numba", "PySide6", "matplotlib", "chardet", "xlsxwriter", "python_calamine", "unittest")
    parts = ("scipy.stats", "scipy.optimize", "scipy.sparse", "numpy.f2py.", "regsel_desktop.export")
    analyses = [f"regsel_desktop.analyses.{entry.module}" for name, entry in CATALOGUE.items() if name != "fit"]
    assert [name for name in done.stderr.split() if name.startswith((*libraries, *parts, *analyses))] == []
