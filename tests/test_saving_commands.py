"""What a command may write over, and what it keeps."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import openpyxl
import pytest

from regsel_desktop import files
from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.progress import Progress
from regsel_desktop.project.requests import Request, request_for
from regsel_desktop.project.state import KeptModel, Outline
from regsel_desktop.project.storage import load_project, save_project
from tests.project.test_storage import FIXTURES, SAVER, members, packed, posix_only
from tests.support import EXAMPLES, ROOT, workbook

CEMENT = EXAMPLES / "cement.csv"
ALL = "y ~ x1 + x2 + x3 + x4"


def month(path, seed):
    return workbook(path, [["y", "x"], *np.random.default_rng(seed).normal(size=(12, 2)).tolist()])


def opened(path):
    return load_project(path, Progress())


def stored_search(saved):
    return saved.results.get(request_for(saved.project, analysis_named("subsets")).key)


@pytest.fixture
def project(regsel, tmp_path):
    """A search under rules, with a kept model and a note."""
    path = tmp_path / "p.regsel"
    regsel("subsets", CEMENT, ALL, "--force", "x3", "--apart", "x1", "x4", "--max-terms", 3, "--save", path)
    saved = opened(path)
    settings = saved.project.settings.but(
        kept=(KeptModel(name="Mine", formula="y ~ x2"),), report=Outline(notes={"fit": "Note"})
    )
    save_project(path, replace(saved, project=replace(saved.project, settings=settings)), Progress())
    return path


def test_no_report_replaces_a_file_that_the_data_came_from(regsel, tmp_path):
    january = month(tmp_path / "jan.xlsx", 1)
    february = month(tmp_path / "feb.xlsx", 2)
    first = tmp_path / "first.regsel"
    second = tmp_path / "second.regsel"
    regsel("fit", january, "y ~ x", "--save", first)
    regsel("run", first, "--data", february, "--save", second)
    copies = [shutil.copy(path, tmp_path / f"old {path.name}") for path in (january, february)]
    for path in (january, february, *copies):
        before = path.read_bytes()
        for source in ((first, "--data", february), (second,)):
            assert "the data came from" in regsel.refusal("report", *source, "-o", path, "--overwrite")
        assert path.read_bytes() == before


def test_a_project_of_format_1_knows_a_renamed_copy_of_its_file(regsel, tmp_path):
    data = month(tmp_path / "renamed.xlsx", 1)
    parts = members(FIXTURES / "1.regsel")
    manifest = json.loads(parts["project.json"])
    options = (
        '{"sheet":null,"header_row":null,"separator":null,"decimal":null,"encoding":null,"date_order":null,'
        '"missing":[],"kinds":[],"all_rows":false}'
    )
    digest = hashlib.sha256(data.read_bytes() + f"\0table.csv\0{options}".encode())
    manifest["tables"]["data"]["digest"] = digest.hexdigest()
    path = packed(tmp_path / "p.regsel", parts | {"project.json": json.dumps(manifest)})
    assert "is a copy of table.csv" in regsel.refusal("report", path, "-o", data, "--overwrite")


def test_a_report_replaces_its_own_workbook_but_not_the_users(regsel, project, tmp_path):
    other = month(tmp_path / "other.xlsx", 3)
    before = other.read_bytes()
    assert "--overwrite" in regsel.refusal("report", project, "-o", other)
    assert other.read_bytes() == before
    assert regsel.run("report", project, "-o", other, "--overwrite")[0] == 0
    assert regsel.run("report", project, "-o", other)[0] == 0
    book = openpyxl.load_workbook(other)
    book.properties.lastModifiedBy = "An analyst"
    book.save(other)
    assert "may hold your data" in regsel.refusal("report", project, "-o", other)


def test_save_replaces_other_data_other_steps_and_other_files_only_when_told(regsel, project, tmp_path):
    stranger = tmp_path / "notes.regsel"
    stranger.write_text("notes")
    for arguments, path, words in (
        ((CEMENT, "y ~ x1"), stranger, "not a RegSel project"),
        ((project, "y ~ x1", "--filter", "x1 > 1"), project, "other steps"),
        ((CEMENT, "y ~ x1"), project, "other steps"),
        ((EXAMPLES / "prestige.csv", "prestige ~ women"), project, "other data, read from cement.csv"),
    ):
        before = path.read_bytes()
        message = regsel.refusal("fit", *arguments, "--save", path)
        assert words in message and "--overwrite" in message and path.read_bytes() == before
        regsel("fit", *arguments, "--save", path, "--overwrite")
        assert opened(path).project.settings.formula == arguments[1]


@pytest.mark.parametrize("from_project", [True, False])
def test_saving_into_a_project_of_the_same_data_keeps_its_work(regsel, project, tmp_path, from_project):
    ranking = regsel("run", project)["results"][0]["tables"]
    file = project if from_project else shutil.copy(CEMENT, tmp_path / "renamed.csv")
    regsel("fit", file, "y ~ x1 + x2", "--save", project)
    saved = opened(project)
    settings = saved.project.settings
    assert settings.formula == "y ~ x1 + x2"
    assert settings.locked == ("x3",)
    assert settings.apart == (("x1", "x4"),)
    assert settings.max_terms == 3
    assert settings.kept[0].name == "Mine"
    assert settings.report.notes == {"fit": "Note"}
    assert saved.analyses == ("subsets", "fit")
    assert stored_search(saved)
    assert regsel("run", project)["results"][0]["tables"] == ranking


def test_a_search_of_the_data_file_is_not_stored_as_one_under_the_projects_rules(regsel, project):
    status, _, err = regsel.run("subsets", CEMENT, ALL, "--by", "bic", "--save", project)
    assert status == 0 and "keeps its own" in err and "--force" in err
    saved = opened(project)
    assert (saved.project.settings.locked, saved.project.settings.max_terms) == (("x3",), 3)
    assert stored_search(saved) is None


def test_a_command_on_a_project_follows_its_rules_unless_flags_give_others(regsel, project):
    def models(*flags):
        return [set(row["terms"]) for row in regsel("subsets", project, ALL, *flags)["tables"]["ranking"]]

    # x3 with up to two of the other three, but never x1 with x4.
    assert len(models()) == 6 and all("x3" in model and not {"x1", "x4"} <= model for model in models())
    assert {"x2"} in models("--force", "x2")
    assert {"x1", "x3", "x4"} in models("--apart", "x1", "x2")


def test_run_saves_without_losing_stored_work(regsel, project, tmp_path):
    regsel("subsets", project, ALL, "--by", "bic", "--save", project)
    regsel("run", project, "--save", project)
    assert len(opened(project).results) == 2
    newer = tmp_path / "newer.csv"
    newer.write_text("".join(CEMENT.read_text().splitlines(keepends=True)[:-1]))
    assert "other data" in regsel.refusal("run", project, "--data", newer, "--save", project)
    other = tmp_path / "other.regsel"
    regsel("fit", CEMENT, "y ~ x4", "--save", other)
    assert "other work" in regsel.refusal("run", project, "--save", other)
    changes = regsel("run", project, "--data", newer, "--save", project, "--overwrite")["changes"]
    assert "2 stored results" in changes[-1]
    saved = opened(project)
    assert stored_search(saved).n == 12 and saved.project.settings.kept[0].name == "Mine"


def test_a_save_made_while_the_command_ran_is_not_overwritten(regsel, project, monkeypatch):
    run = Request.run

    def slow(request, progress):
        saved = opened(project)
        save_project(project, replace(saved, analyses=("vif",)), progress)
        return run(request, progress)

    monkeypatch.setattr(Request, "run", slow)
    status, out, err = regsel.run("fit", project, "y ~ x1", "--save", project)
    assert status == 1 and "13 rows used" in out and "changed by another window or command" in err
    assert opened(project).analyses == ("vif",)


def test_import_flags_are_refused_for_a_project_and_applied_to_newer_data(regsel, project, tmp_path):
    flags = ("--sheet", "Other", "--kind", "x1", "category", "--all-rows")
    for command in (("fit", project, ALL), ("run", project), ("report", project, "-o", tmp_path / "r.md")):
        assert "--sheet, --kind and --all-rows cannot apply to p.regsel" in regsel.refusal(*command, *flags)
    assert regsel("run", project, "--data", CEMENT, "--missing", "78.5")["results"][0]["n"] == 12


def test_a_search_is_not_trusted_once_a_cell_has_changed(regsel, project, tmp_path):
    parts = members(project)
    assert stored_search(opened(packed(project, parts)))
    before = opened(project).project.data.digest
    packed(project, parts | {"data/0": np.frombuffer(parts["data/0"])[::-1].tobytes()})
    saved = opened(project)
    assert not saved.results and saved.project.data.digest != before


def test_a_column_added_by_a_flag_stays_out_of_the_projects_model(regsel, project, tmp_path):
    saved = opened(project)
    dotted = replace(saved.project, settings=saved.project.settings.but(formula="y ~ ."))
    save_project(project, replace(saved, project=dotted), Progress())
    regsel("summary", project, "--derive", "z = x1 * x2", "--save", tmp_path / "q.regsel")
    assert opened(tmp_path / "q.regsel").project.settings.formula == ALL


def test_a_share_is_held_out_by_the_seed(regsel):
    def fit(*flags):
        return regsel("fit", EXAMPLES / "prestige.csv", "prestige ~ women", "--holdout-share", 0.5, *flags)

    assert fit()["n"] == 51
    assert fit("--seed", 2) == fit("--seed", 2) != fit("--seed", 3)
    assert "Share: input should be less than 1" in regsel.refusal("fit", CEMENT, ALL, "--holdout-share", 25)


def test_the_first_baseline_is_saved_with_the_project(regsel, tmp_path):
    def terms(result):
        return [row["term"] for row in result["tables"]["coefficients"]]

    rows = [["y", "month"], *([place, ["January", "April", "March"][place % 3]] for place in range(30))]
    data = workbook(tmp_path / "months.xlsx", rows)
    path = tmp_path / "p.regsel"
    assert "monthApril" in terms(regsel("fit", data, "y ~ month"))
    alphabetical = ["(Intercept)", "monthJanuary", "monthMarch"]
    assert terms(regsel("fit", data, "y ~ month", "--first-baseline", "--save", path)) == alphabetical
    assert terms(regsel("run", path)["results"][0]) == alphabetical


@posix_only
def test_a_save_clears_what_a_killed_one_left_but_not_the_draft_of_a_living_one(regsel, tmp_path):
    path = tmp_path / "p.regsel"
    with files.replacing(tmp_path / "living") as file:
        (living,) = tmp_path.iterdir()
        subprocess.run([sys.executable, "-c", SAVER, path, "killed"], cwd=ROOT, check=False)
        assert len(list(tmp_path.glob(".regsel-*.tmp"))) == 2
        elsewhere = tmp_path / ".regsel-0123456789ab.tmp"
        long_ago = tmp_path / ".regsel-ba9876543210.tmp"
        elsewhere.touch()
        long_ago.touch()
        os.utime(long_ago, (0, time.time() - 3 * 86400))
        regsel("fit", CEMENT, ALL, "--save", path)
        assert set(tmp_path.iterdir()) == {path, living, elsewhere}
        file.write(b"whole")
    assert (tmp_path / "living").read_bytes() == b"whole"


def test_a_fit_saved_after_a_search_keeps_its_candidates_and_its_optimism(regsel, tmp_path):
    path = tmp_path / "p.regsel"
    report = tmp_path / "report.md"
    regsel("stepwise", CEMENT, ALL, "--save", path)
    regsel("fit", path, "y ~ x1 + x2", "--save", path)
    assert regsel.run("report", path, "-o", report)[0] == 0
    text = report.read_text(encoding="utf-8")
    assert "Searches ran over 4 candidate terms" in text
    assert "A search chose this model on these data" in text


def test_a_saved_dot_in_a_validation_means_the_same_model_when_rerun(regsel, tmp_path):
    path = tmp_path / "p.regsel"
    first = regsel("validate", CEMENT, "y ~ x1 + x2", "--formulas", ". ~ . + x4", "--save", path)
    assert [kept.formula for kept in opened(path).project.settings.kept] == ["y ~ x1 + x2 + x4"]
    (again,) = regsel("run", path)["results"]
    assert json.dumps(again["tables"]) == json.dumps(first["tables"])


def test_a_saved_comparison_outlives_a_fit_of_one_of_its_models(regsel, tmp_path):
    path = tmp_path / "p.regsel"
    regsel("compare", CEMENT, "y ~ x1 + x2", "y ~ x1", "--save", path)
    regsel("fit", path, "y ~ x1 + x2", "--save", path)
    compared, _ = regsel("run", path)["results"]
    assert [model["formula"] for model in compared["tables"]["models"]] == ["y ~ x1 + x2", "y ~ x1"]
