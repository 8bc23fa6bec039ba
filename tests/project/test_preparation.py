import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.data import differences, steps
from regsel_desktop.data.hints import likely_mistakes
from regsel_desktop.data.reading import Source
from regsel_desktop.data.steps import step_of
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress
from regsel_desktop.project.new_rows import import_new_rows
from regsel_desktop.project.opening import replace_table
from regsel_desktop.project.preparation import prepare
from regsel_desktop.project.renaming import with_column_renamed, with_prepared
from regsel_desktop.project.requests import request_for
from regsel_desktop.project.state import KeptModel, Settings
from tests.support import analyse, cells, dataset, example, notices, project_from, table_from, values

TABLE = "y,x,g,k\n1,10,b,2\n3,20,a,10\n2,-99,c,2\n6,40,b,1\n4,,a,10\n9,60,a,1\n"


@pytest.mark.parametrize(
    ("step", "column", "expected", "levels"),
    [
        (steps.ChangeType(column="k", kind="category"), "k", "2 10 2 1 10 1", "1 2 10"),
        (steps.SetBaseline(column="g", level="c"), "g", "b a c b a a", "c a b"),
        (steps.OrderLevels(column="g", levels=("b", "gone", "c")), "g", "b a c b a a", "b c a"),
        (steps.MergeLevels(column="g", levels=("a", "c"), into="z"), "g", "b z z b z z", "z b"),
        (steps.DeclareMissing(column="x", codes=("-99",)), "x", "10 20 - 40 - 60", ""),
        (steps.DeclareMissing(column="g", codes=("b",)), "g", "- a c - a a", "a c"),
        (steps.EditCell(column="g", row=3, value="d", was="c"), "g", "b a d b a a", "a b d"),
        (steps.Rename(column="y", name="the y"), "the y", "1 3 2 6 4 9", ""),
        (
            steps.Derive(name="r", expression="x / y"),
            "r",
            "10 6.66666666666667 -49.5 6.66666666666667 - 6.66666666666667",
            "",
        ),
        (
            steps.Bin(column="y", name="b", method="breaks", breaks=(3,)),
            "b",
            "(-Inf,3] (-Inf,3] (-Inf,3] (3,Inf] (3,Inf] (3,Inf]",
            "(-Inf,3] (3,Inf]",
        ),
    ],
    ids=str,
)
def test_a_step(step, column, expected, levels):
    project = project_from(TABLE, steps=(step_of(step.as_action()),))
    changed = project.data.columns[column]
    assert " ".join(cell or "-" for cell in cells(changed)) == expected
    assert " ".join(changed.levels) == levels
    assert project.table.data.digest != project.data.digest
    assert cells(project.table.data.columns["x"]) == ["10", "20", "-99", "40", "", "60"]


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (steps.EditCell(column="x", row=1, value="1,5", was="10"), "not a number"),
        (steps.Rename(column="x", name="y"), "already"),
        (steps.Filter(condition="x + 1"), "true or false"),
        (steps.SetBaseline(column="g", level="d"), "no level"),
        (steps.Exclude(rows=(7,), reason=""), "no row 7"),
        (steps.ChangeType(column="g", kind="number"), "None of its levels"),
    ],
    ids=str,
)
def test_a_step_that_cannot_be_applied_says_why(step, words):
    with pytest.raises(Refusal, match=words):
        project_from(TABLE, steps=(step,)).prepared.refuse_faults()


def test_the_ledger_accounts_for_every_row():
    chosen = (
        steps.Filter(condition="y < 9"),
        steps.Exclude(rows=(1, 6), reason=""),
        steps.DeclareMissing(column="x", codes=("-99",)),
    )
    result = analyse("ledger", project_from(TABLE, steps=chosen).data, formula="y ~ x + g")
    assert result.tables["ledger"].rows == [
        {"read": 6, "filtered": 1, "excluded": 1, "held_out": 0, "missing": 2, "zero_weight": 0, "used": 2}
    ]
    (cost,) = result.tables["costs"].rows
    assert cost["variable"] == "x"
    assert cost["alone"] == 2
    assert cost["levels_lost"] == "g = c"


def test_saved_residuals_stand_on_the_rows_that_the_model_used():
    chosen = (
        steps.Exclude(rows=(3,), reason=""),
        steps.SaveFit(name="e", what="residuals", formula="y ~ 1 + offset(0 * x)"),
    )
    assert cells(project_from(TABLE, steps=chosen).data.columns["e"]) == ["-3.75", "-1.75", "", "1.25", "", "4.25"]


def test_a_misspelt_level_in_a_filter_is_said():
    data = project_from(TABLE, steps=(steps.Filter(condition='g != "B"'),)).data
    assert "Did you mean b?" in notices(analyse("fit", data, formula="y ~ 1"))["unknown-level"]


def test_each_likely_mistake_comes_with_a_step_that_mends_it():
    data = dataset(
        id=range(1, 41),
        sex=["Male", "Female"] * 19 + ["male", "Femael"],
        code=[1, 2] * 20,
        age=[*range(20, 59), -99],
        fine=["north", "south", "type_a", "type_b"] * 10,
    )
    hints = likely_mistakes(data)
    assert [(hint.column, hint.code) for hint in hints] == [
        ("id", "identifier"),
        ("sex", "levels-case"),
        ("sex", "levels-spelling"),
        ("code", "integer-codes"),
        ("age", "missing-code"),
    ]
    for hint in hints:
        data = step_of(hint.remedy.action).apply(data)
    assert data.columns["sex"].levels == ("Female", "Male")
    assert not likely_mistakes(data)


@pytest.mark.parametrize("name", ["ames", "births14", "hitters", "diabetes", "prestige"])
def test_clean_data_gets_no_warning(name):
    assert not [notice for notice in example(name).data.notices if notice.severity == "warning"]


def test_steps_that_name_a_row_follow_its_record_into_a_corrected_file():
    chosen = (steps.Exclude(rows=(2, 3), reason="odd"), steps.EditCell(column="x", row=4, value="45", was="40"))
    corrected = "y,x,g,k,new\n0,5,c,7,1\n6,40,b,1,1\n1,10,b,2,1\n4,,a,10,1\n9,60,a,1,1\n3,21,a,10,1\n"
    replaced = replace_table(project_from(TABLE, steps=chosen), table_from(corrected), Progress())
    assert replaced.project.data.excluded.tolist() == [False] * 5 + [True]
    assert cells(replaced.project.data.columns["x"]) == ["5", "45", "10", "", "60", "21"]
    said = "\n".join(replaced.changes)
    for words in (
        "1 new and 1 gone",
        "New columns: new",
        'x: 1 cell changed, first in row 6, from "20" to "21"',
        "no longer applies to row 3",
    ):
        assert words in said


def test_a_step_that_fails_on_new_data_is_said_with_every_result():
    project = project_from(TABLE, steps=(steps.Filter(condition="k > 1"),))
    replaced = replace_table(project, table_from(TABLE.replace(",k", ",kind")), Progress())
    assert "fails" in replaced.changes[-1]
    assert "no column named k" in notices(analyse("fit", replaced.project.data, formula="y ~ x"))["step-failed"]


def test_a_renamed_column_is_followed_everywhere():
    settings = Settings(
        formula='x2 ~ log(x) + I(g == "x")',
        locked=("x:g",),
        weights="x",
        kept=(KeptModel(name="x", formula="x ~ ."),),
        options={"effect": {"of": "log(x)", "mediator": "x"}},
    )
    renamed = with_column_renamed(settings, "x", "a b")
    assert renamed.formula == 'x2 ~ log(`a b`) + I(g == "x")'
    assert renamed.locked == ("`a b`:g",)
    assert renamed.weights == "a b"
    assert renamed.kept == (KeptModel(name="x", formula="`a b` ~ ."),)
    assert renamed.options == {"effect": {"of": "log(`a b`)", "mediator": "a b"}}


def test_new_rows_get_the_constants_and_levels_of_the_training_rows(regsel, tmp_path):
    (tmp_path / "old.csv").write_text(TABLE.replace("-99", "30"))
    (tmp_path / "new.csv").write_text("x,k\n20,10\n500,1\n20,7\n,1\n")
    flags = ("--derive", "z = scale(x)", "--factor", "k", "--reference", "k=2", "--new", tmp_path / "new.csv")
    rows = regsel("predict", tmp_path / "old.csv", "y ~ z + k", *flags)["tables"]["predictions"]
    # Within the levels of k, y rises by 1 and 3 as x rises by 20: a slope of 0.1.
    assert [row["fit"] for row in rows] == pytest.approx([3, 7.5 + 0.1 * 450, None, None])
    assert [row["flag"] for row in rows] == [
        "",
        "z is above the highest in the data (1.455651)",
        'k "7" is new to the model',
        "z is blank",
    ]


def test_an_empty_cell_of_an_interaction_has_no_equation():
    data = dataset(y=[1, 3, 4, 6, 7, 9], a=list("ppppqq"), b=list("uuvvuu"))
    assert values(analyse("equations", data, formula="y ~ a * b"), "equations", "equation") == [
        "y = 2.000000",
        "y = 5.000000",
        "y = 8.000000",
        "not estimable",
    ]


def test_a_new_column_does_not_slip_into_the_model_through_a_dot():
    project = project_from(TABLE, formula="y ~ . - g")
    prepared = prepare(project.table.data, (steps.SaveFit(name="e", what="residuals", formula="y ~ k"),), Progress())
    assert with_prepared(project, prepared).settings.formula == "y ~ x + k"
    wider = table_from(TABLE.replace("\n", ",1\n").replace("k,1", "k,extra"))
    assert replace_table(project, wider, Progress()).project.settings.formula == "y ~ x + k"


def test_levels_sort_as_in_r_whatever_the_locale():
    expected = [
        "_x",
        "-1",
        "(a)",
        "<18",
        ">65",
        "$5",
        "1 a",
        "1-a",
        "18-25",
        "a",
        "A",
        "a b",
        "a_b",
        "a1",
        "aB",
        "é",
        "Ez",
        "Z",
    ]
    assert list(dataset(g=sorted(expected)).columns["g"].levels) == expected


def test_a_stray_word_is_settled_in_one_step_which_still_applies_once_the_file_is_corrected():
    text = "y,x\n" + "".join(f"{i},{i * i}\n" for i in range(30))
    (notice,) = project_from(text + "5,pending\n").data.notices
    chosen = (step_of(notice.remedy.action),)
    assert not project_from(text + "5,pending\n", steps=chosen).data.notices
    assert not project_from(text + "5,25\n", steps=chosen).data.notices
    assert project_from(text + "5,lost\n", steps=chosen).data.notices


def test_labels_of_a_factor_stay_with_their_training_levels(regsel, tmp_path):
    (tmp_path / "old.csv").write_text(TABLE)
    (tmp_path / "new.csv").write_text("k\n10\n0\n")
    model = 'y ~ factor(k, labels = c("one", "two", "ten"))'
    rows = regsel("predict", tmp_path / "old.csv", model, "--new", tmp_path / "new.csv")["tables"]["predictions"]
    assert [row["fit"] for row in rows] == [pytest.approx(3.5), None]


def predicted(new, *chosen, formula="y ~ x"):
    """The predictions for the new rows in a pasted text, after the chosen steps."""
    project = project_from(TABLE.replace("-99", "30"), steps=chosen, formula=formula)
    project = replace(project, new_rows=import_new_rows(project, Source.from_text(new), Progress()))
    result = request_for(project, analysis_named("predict")).run(Progress())
    return values(result, "predictions", "fit")


def test_a_column_that_takes_over_an_imported_name_is_still_worked_out_for_new_rows():
    shuffle = (
        steps.Derive(name="t", expression="x / 2.54"),
        steps.Drop(column="x"),
        steps.Rename(column="t", name="x"),
    )
    assert predicted("x\n25\n", *shuffle) == pytest.approx(predicted("x\n25\n", formula="y ~ poly(x, 1, raw = T)"))


def test_new_rows_that_lack_a_source_column_are_refused():
    derived = steps.Derive(name="t", expression='g %in% c("b", "c")')
    with pytest.raises(Refusal, match=r"no column g.*Did you mean G"):
        predicted("x\tG\n25\tb\n", derived, formula="y ~ x + t")


def records(rows, digits=6):
    """A CSV text of the pairs y and x, with two categories that follow from them."""
    lines = ["y,x,g,s\n"]
    for y, x in rows:
        g = "b" if int(x) % 2 else "a"
        s = "v" if int(y) % 2 else "u"
        lines.append(f"{y:.{digits}f},{x:.{digits}f},{g},{s}\n")
    return "".join(lines)


def test_an_exclusion_is_never_moved_to_a_record_that_merely_shares_its_categories():
    rows = np.random.default_rng(0).uniform(0, 9, (60, 2))
    project = project_from(records(rows), steps=(steps.Exclude(rows=(5,), reason="spilt"),))
    data = replace_table(project, table_from(records(rows[::-1], digits=2)), Progress()).project.data
    assert not data.excluded.any()
    assert "spilt" in notices(analyse("fit", data, formula="y ~ x"))["exclusion-lost"]


def test_an_exclusion_finds_its_record_among_too_many_changes_to_compare(monkeypatch):
    monkeypatch.setattr(differences, "MAX_COMPARISONS", 0)
    rows = np.random.default_rng(0).uniform(0, 8, (60, 2))
    project = project_from(records(rows), steps=(steps.Exclude(rows=(5,), reason=""),))
    rows[:20, 0] += 2
    replaced = replace_table(project, table_from(records(rows[::-1])), Progress())
    assert replaced.project.settings.steps[0].rows == (56,)


def test_a_rename_that_is_made_a_second_time_is_followed_again():
    there = steps.Rename(column="x", name="u")
    back = steps.Rename(column="u", name="x")
    project = project_from(
        TABLE, steps=(there, back), formula="y ~ x + k", options={"hypothesis": {"equations": ["x = 2*k"]}}
    )
    prepared = prepare(project.table.data, (there, back, there), Progress())
    settings = with_prepared(project, prepared).settings
    assert settings.formula == "y ~ u + k"
    assert settings.options["hypothesis"]["equations"] == ["u = 2*k"]


@pytest.mark.parametrize(
    ("condition", "kept"),
    [('d + 1 > "2024-03-02"', 1), ('b != "true"', 1), ('x == "2"', 1), ("d > 2024-03-01", None), ('x != "two"', None)],
)
def test_a_filter_never_compares_unlike_things_in_silence(condition, kept):
    project = project_from(
        "x,d,b\n1,2024-02-01,TRUE\n2,2024-03-01,TRUE\n3,2024-04-01,FALSE\n", steps=(steps.Filter(condition=condition),)
    )
    (fault,) = project.prepared.faults
    if kept is None:
        assert fault
    else:
        assert not fault
        assert project.data.available.sum() == kept


def test_saved_fitted_values_cannot_leak_into_a_validation():
    chosen = (steps.SaveFit(name="f", what="fitted", formula="y ~ ."), steps.Derive(name="f2", expression="f^2"))
    with pytest.raises(Refusal, match="f2 gives away the response"):
        analyse("luck", example("cement", steps=chosen).data, candidates="y ~ x1 + f2")


@pytest.mark.parametrize(("column", "was", "value"), [("x", "0", "7"), ("g", "a", "b")])
def test_the_tables_after_many_edits_share_their_column_and_each_keeps_its_own_cells(column, was, value):
    rows = 100_000
    table = dataset(x=np.zeros(rows), g=["a"] * (rows - 1) + ["b"])
    history = [prepare(table, (), Progress())]
    tracemalloc.start()
    for row in range(1, 31):
        edit = steps.EditCell(column=column, row=row, value=value, was=was)
        history.append(prepare(table, (*history[-1].steps, edit), Progress(), history[-1]).refuse_faults())
        assert len(history[-1].data.available_rows) == rows
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 5 * 8 * rows
    for count, prepared in enumerate(history):
        assert cells(prepared.data.columns[column].take(np.arange(31))) == [value] * count + [was] * (31 - count)


def test_a_later_edit_of_a_cell_prevails_and_other_steps_see_it():
    edits = [steps.EditCell(column="x", row=2, value=new, was=old) for old, new in [("20", ""), ("", "5"), ("5", "6")]]
    missing = steps.DeclareMissing(column="x", codes=("-99",))
    after = steps.EditCell(column="x", row=1, value="11", was="10")
    stages = prepare(table_from(TABLE).data, (*edits, missing, after), Progress()).refuse_faults().stages
    assert [cells(stage.columns["x"])[:3] for stage in stages] == [
        ["10", "20", "-99"],
        ["10", "", "-99"],
        ["10", "5", "-99"],
        ["10", "6", "-99"],
        ["10", "6", ""],
        ["11", "6", ""],
    ]
    assert [stage.columns["x"].missing_count for stage in stages] == [1, 2, 1, 1, 2, 2]
