import contextlib
import io
import json
import os
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.cli.output import as_text
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress
from regsel_desktop.project import storage
from regsel_desktop.project.requests import request_for
from regsel_desktop.project.storage import Saved, load_project, save_project
from tests.support import EXAMPLES, ROOT, cells, example, values

FIXTURES = Path(__file__).parent / "formats"
PRESTIGE = EXAMPLES / "prestige.csv"
MODEL = "prestige ~ education + log(income) + type"
posix_only = pytest.mark.skipif(os.name != "posix", reason="uses signals and resource limits")


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def packed(path, parts):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(
    "command",
    [
        ("fit", MODEL, "--se", "HC3", "--weights", "census", "--reference", "type=wc", "--filter", "women > 0"),
        ("anova", "prestige ~ e2 * type", "--type", "3", "--derive", "e2 = education^2"),
        ("compare", MODEL, ". ~ . - type", "prestige ~ 1"),
        ("moves", "prestige ~ women", "--scope", MODEL),
        ("stepwise", MODEL + " + women", "--by", "p", "--force", "women", "--direction", "backward"),
        ("subsets", "prestige ~ .", "--apart", "income", "education", "--max-terms", "3"),
        ("hypothesis", MODEL, "typeprof = typewc"),
        ("predict", MODEL, "--new", PRESTIGE),
        ("diagnose", MODEL),
        ("validate", MODEL, "--formulas", "prestige ~ women", "--seed", "4", "--folds", "3"),
        ("penalized", MODEL, "--lambda", "0.5"),
        ("summary",),
    ],
    ids=lambda command: command[0],
)
def test_a_saved_command_runs_again_without_its_file(command, regsel, tmp_path):
    data = tmp_path / "data.csv"
    data.write_bytes(PRESTIGE.read_bytes())
    first = regsel(command[0], data, *command[1:], "--save", tmp_path / "p.regsel")
    data.unlink()
    (again,) = regsel("run", tmp_path / "p.regsel")["results"]
    assert json.dumps(again["tables"]) == json.dumps(first["tables"])


def test_run_on_a_newer_file(regsel, tmp_path):
    newer = tmp_path / "newer.csv"
    newer.write_text("".join(PRESTIGE.read_text().splitlines(keepends=True)[:-10]))
    regsel("fit", PRESTIGE, MODEL, "--filter", "women < 90", "--save", tmp_path / "p.regsel")
    output = regsel("run", tmp_path / "p.regsel", "--data", newer)
    assert output["results"][0]["tables"] == regsel("fit", newer, MODEL, "--filter", "women < 90")["tables"]
    assert "10 gone" in output["changes"][0]


def test_every_format_has_a_fixture():
    assert {path.name for path in FIXTURES.glob("*.regsel")} == {f"{n}.regsel" for n in range(1, storage.FORMAT + 1)}


def test_format_1_opens_whole():
    saved = load_project(FIXTURES / "1.regsel", Progress())
    project = saved.project
    assert len({step.step for step in project.settings.steps}) == 13 and not any(project.prepared.faults)
    assert cells(project.data.columns["group"])[:4] == ["b", "other", "b", "other"]
    assert cells(project.data.columns["day"])[0] == "2026-01-01"
    results = {name: request_for(project, analysis_named(name)).run(Progress()) for name in saved.analyses}
    used = project.data.available & ~project.data.columns["x"].missing
    x, y = (project.data.columns[name].values[used] for name in ("x", "y"))
    assert values(results["fit"], "coefficients", "estimate") == pytest.approx(np.polyfit(x, y, 1)[::-1])
    assert len(results["predict"].tables["predictions"].rows) == 2
    (stored,) = saved.results.values()
    assert saved.results.keys() == {request_for(project, analysis_named("subsets")).key}
    assert values(results["subsets"], "ranking", "score") == pytest.approx(values(stored, "ranking", "score"))
    assert stored.record.sentences[-1] == "An exact search ranked the admissible models by BIC."
    assert project.settings.searched == {"y": 22} and project.settings.kept[0].searched_rows is None
    assert project.data.first_baseline
    assert project.settings.family == "gaussian"


def test_format_2_opens_whole():
    saved = load_project(FIXTURES / "2.regsel", Progress())
    project = saved.project
    assert len({step.step for step in project.settings.steps}) == 14 and not any(project.prepared.faults)
    assert project.data.holdout.rows.sum() == 5
    assert project.settings.kept[0].searched_rows == 22
    assert saved.unfinished_formula == "y ~ x +"
    assert project.new_rows.data.row_count == 2
    as_saved = {
        "subsets": "An exact search ranked the 6 admissible models by BIC, with weights and averages taken over all of "
        "them.",
        "stepwise": "Stepwise selection in both directions by AIC chose x and x2.",
    }
    for name, table in (("subsets", "ranking"), ("stepwise", "path")):
        request = request_for(project, analysis_named(name))
        stored = saved.results[request.key]
        fresh = request.run(Progress())
        assert values(stored, table, "sse") == pytest.approx(values(fresh, table, "sse"))
        assert stored.record == replace(fresh.record, sentences=(*fresh.record.sentences[:-1], as_saved[name]))


@pytest.mark.parametrize(
    ("version", "rows", "estimates", "stored"),
    [
        (1, 36, [-0.6108686061, 1.2852111347, -0.0361618456], {"subsets"}),
        (2, 27, [-0.7178684586, 1.2311844576, -0.0845148522], {"subsets", "stability", "validate"}),
    ],
)
def test_the_groups_of_an_earlier_validate_become_the_setting(version, rows, estimates, stored):
    """The estimates are those that each release printed. The second has a holdout that was drawn row by row."""
    saved = load_project(FIXTURES / "grouped" / f"{version}.regsel", Progress())
    project = saved.project
    assert (project.data.groups, project.settings.formula) == ("site", "y ~ x + z")
    fit = request_for(project, analysis_named("fit")).run(Progress())
    assert (fit.n, values(fit, "coefficients", "estimate")) == (rows, pytest.approx(estimates))
    assert "groups-ignored" in [notice.code for notice in fit.notices]
    assert saved.results.keys() == {request_for(project, analysis_named(name)).key for name in stored}


def test_earlier_groups_with_blanks_cost_the_fit_no_rows(tmp_path):
    parts = members(FIXTURES / "grouped" / "1.regsel")
    sites = np.frombuffer(parts["data/3"]).copy()
    sites[[3, 17]] = np.nan
    project = load_project(packed(tmp_path / "p.regsel", parts | {"data/3": sites.tobytes()}), Progress()).project
    assert project.data.groups == "site or blank"
    assert request_for(project, analysis_named("fit")).run(Progress()).n == 36


def test_format_3_opens_whole():
    saved = load_project(FIXTURES / "3.regsel", Progress())
    data = saved.project.data
    assert (data.groups, data.time, saved.project.settings.se) == ("shop", "month", "auto")
    request = request_for(saved.project, analysis_named("fit"))
    stored = saved.results[request.key]
    assert stored.n == 4 * 7  # each shop's first month has no lag
    estimates = values(request.run(Progress()), "coefficients", "estimate")
    assert estimates == pytest.approx(values(stored, "coefficients", "estimate"), rel=1e-5)


def test_a_search_of_format_1_is_dropped_if_the_cells_are_not_those_searched(tmp_path):
    parts = members(FIXTURES / "1.regsel")
    response = np.frombuffer(parts["data/0"]) + np.arange(25) % 2
    assert not load_project(packed(tmp_path / "p.regsel", parts | {"data/0": response.tobytes()}), Progress()).results


def test_format_1_keeps_a_proved_ranking_without_its_averages_over_the_listed(tmp_path):
    parts = members(FIXTURES / "1.regsel")
    manifest = json.loads(parts["project.json"])
    (result,) = manifest["results"].values()
    result["notices"].append({"code": "weights-over-listed", "severity": "info", "message": "", "remedy": None})
    path = packed(tmp_path / "p.regsel", parts | {"project.json": json.dumps(manifest)})
    (stored,) = load_project(path, Progress()).results.values()
    assert stored.tables.keys() == {"search", "ranking", "coefficients"}
    assert values(stored, "ranking", "weight") == [None] * 3
    assert values(stored, "ranking", "terms")[0] == ["x", "x2"]


def test_a_stored_result_comes_back_as_it_was(tmp_path):
    project = example("prestige", formula=MODEL + " + I(2 * education)")
    results = {
        name: request_for(project, analysis_named(name)).run(Progress())
        for name in ("subsets", "luck", "penalized", "fit")
    }
    save_project(tmp_path / "p.regsel", Saved(project, (), results), Progress())
    for name, result in load_project(tmp_path / "p.regsel", Progress()).results.items():
        assert as_text(result) == as_text(results[name])
        assert repr(result.figures) == repr(results[name].figures)


def test_a_project_holds_neither_other_sheets_nor_a_path(regsel, tmp_path):
    book = openpyxl.Workbook()
    for row in [("y", "x"), *((i * i, i) for i in range(9))]:
        book.active.append(row)
    book.create_sheet().append(["confidential"])
    book.save(tmp_path / "book.xlsx")
    regsel("fit", tmp_path / "book.xlsx", "y ~ x", "--save", tmp_path / "p.regsel")
    content = b"".join(members(tmp_path / "p.regsel").values())
    assert b"confidential" not in content and b"PK\3\4" not in content and tmp_path.name.encode() not in content


def test_the_data_file_is_never_written(regsel, tmp_path):
    data = tmp_path / "data.csv"
    data.write_bytes(PRESTIGE.read_bytes())
    assert "must end in .regsel" in regsel.refusal("fit", data, MODEL, "--save", data)
    assert data.read_bytes() == PRESTIGE.read_bytes()


SAVER = """
import os, resource, signal, sys
from pathlib import Path
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress
from regsel_desktop.project.storage import Saved, save_project
from tests.support import example

class Fatal(Progress):
    def report(self, text, fraction=None):
        if sys.argv[2] == "killed" and fraction > 0.5:
            os.kill(os.getpid(), signal.SIGKILL)

saved = Saved(example("ames"))
if sys.argv[2] == "full":  # the system then refuses any write past this size, as a full disk does
    resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))
try:
    save_project(Path(sys.argv[1]), saved, Fatal())
except Refusal as refusal:
    sys.exit(str(refusal))
"""


@posix_only
@pytest.mark.parametrize("how", ["killed", "full"])
def test_a_save_that_fails_leaves_the_earlier_file_whole(how, tmp_path):
    path = tmp_path / "p.regsel"
    save_project(path, Saved(example("cement", formula="y ~ x1")), Progress())
    before = path.read_bytes()
    ended = subprocess.run(
        [sys.executable, "-c", SAVER, path, how], cwd=ROOT, capture_output=True, text=True, check=False
    )
    if how == "killed":
        assert ended.returncode == -9
    else:
        assert "could not be written" in ended.stderr and list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before
    assert load_project(path, Progress()).project.settings.formula == "y ~ x1"


def test_a_newer_or_damaged_or_huge_file_gets_a_clear_message(tmp_path):
    parts = members(FIXTURES / "1.regsel")
    path = tmp_path / "p.regsel"
    manifest = json.loads(parts["project.json"])
    manifest["tables"]["data"]["rows"] = 10**9
    for changed, words in (
        ({"format": str(storage.FORMAT + 1)}, "newer version"),
        ({"data/0": b"short"}, "damaged"),
        ({"data/0": bytes(10**7)}, "damaged"),
        ({"project.json": json.dumps(manifest)}, "limit"),
    ):
        with pytest.raises(Refusal, match=words):
            load_project(packed(path, parts | changed), Progress())
    with pytest.raises(Refusal, match="could not be read"):
        load_project(tmp_path / "absent.regsel", Progress())


@posix_only
def test_a_project_that_unpacks_to_gigabytes_is_refused_under_a_memory_cap(tmp_path):
    with zipfile.ZipFile(tmp_path / "p.regsel", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("format", "1")
        with archive.open("project.json", "w") as member:
            for _ in range(64):
                member.write(b" " * 2**24)
    capped = (
        "import resource, runpy; resource.setrlimit(resource.RLIMIT_DATA, (2**30 - 2**27,) * 2); "
        "runpy.run_module('regsel_desktop', run_name='__main__')"
    )
    ended = subprocess.run(
        [sys.executable, "-c", capped, "run", tmp_path / "p.regsel"], capture_output=True, text=True, check=False
    )
    assert "the limit of a project" in ended.stderr


def leaves(node, path=()):
    """The path of keys to each value in some JSON, and to the first few of a list."""
    paths = [path] if path else []
    if isinstance(node, dict):
        children = node.items()
    elif isinstance(node, list):
        children = enumerate(node[:20])
    else:
        children = ()
    for key, child in children:
        paths += leaves(child, (*path, key))
    return paths


def opens_or_refuses(path):
    with contextlib.suppress(Refusal):
        saved = load_project(path, Progress())
        assert all(as_text(result) for result in saved.results.values())
        for name in saved.analyses:
            with contextlib.suppress(Refusal):
                assert as_text(request_for(saved.project, analysis_named(name)).run(Progress()))


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.randoms(use_true_random=False),
    st.sampled_from([None, -1, 0, 10**30, 1e308, float("nan"), "", "x", "y ~ (", "NA", [], [[]], {}, True]),
)
def test_a_project_with_any_value_changed_opens_or_is_refused(tmp_path, random, value):
    parts = members(FIXTURES / "1.regsel")
    node = manifest = json.loads(parts["project.json"])
    part = random.choice(["work", "work", "tables", "results"])
    *parents, key = random.choice(leaves(manifest[part], (part,)))
    for parent in parents:
        node = node[parent]
    node[key] = value
    opens_or_refuses(packed(tmp_path / "p.regsel", parts | {"project.json": json.dumps(manifest)}))


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.floats(0, 1), st.binary(max_size=4), st.booleans())
def test_a_project_with_any_bytes_changed_opens_or_is_refused(tmp_path, where, junk, cut):
    file = io.BytesIO((FIXTURES / "1.regsel").read_bytes())
    file.seek(int(where * len(file.getvalue())))
    file.write(junk)
    (tmp_path / "p.regsel").write_bytes(file.getvalue()[: file.tell() if cut else None])
    opens_or_refuses(tmp_path / "p.regsel")


def test_a_command_on_a_project_keeps_its_settings_and_one_refusal_holds_back_no_other_result(regsel, tmp_path):
    path = tmp_path / "p.regsel"
    first = regsel("hypothesis", PRESTIGE, MODEL, "education = 3", "--weights", "census", "--se", "HC3", "--save", path)
    regsel("fit", path, MODEL, "--save", path)
    assert regsel("run", path)["results"][0]["tables"] == first["tables"]
    regsel("fit", path, "prestige ~ women", "--save", path)
    status, out, err = regsel.run("run", path)
    assert status == 1 and "== fit ==" in out and "hypothesis: " in err
