"""The profiler and predictions for new rows. Figures marked R are from predict.lm on Duncan's data."""

from dataclasses import replace

import numpy as np
import pytest

from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.data import steps
from regsel_desktop.data.reading import Source
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress
from regsel_desktop.project.new_rows import import_new_rows
from regsel_desktop.project.requests import request_for
from tests.support import ROOT, analyse, dataset, notices, project_from, values

DUNCAN = (ROOT / "tests" / "datasets" / "duncan.csv").read_text()
RANDOM = np.random.default_rng(2)
X, Z = RANDOM.uniform(1, 9, (2, 60)).round(2)
K = RANDOM.integers(1, 4, 60)
Y = (X**2 / 4 + Z + K + RANDOM.normal(size=60)).round(2)
TABLE = "y,x,z,k\n" + "".join(f"{y},{x},{z},{k}\n" for y, x, z, k in zip(Y, X, Z, K, strict=True))


def derive(name, expression):
    return steps.Derive(name=name, expression=expression)


def profile(formula, *chosen, at=(), weights=None):
    data = project_from(TABLE, steps=chosen).data
    return analyse("profiler", data, formula=formula, at=tuple(dict(at).items()), weights=weights)


def by_numpy(columns, x, z=0.0, rows=slice(None)):
    """The prediction at x and z of least squares on the columns that a function makes of them."""
    design = np.column_stack([np.ones(60), *columns(X, Z)])
    estimates = np.linalg.lstsq(design[rows], Y[rows])[0]
    return estimates[0] + estimates[1:] @ np.array(columns(x, z), float)


def predicted(text, new, **work):
    project = project_from(text, **work)
    if new:
        project = replace(project, new_rows=import_new_rows(project, Source.from_text(new), Progress()))
    return request_for(project, analysis_named("predict")).run(Progress())


SQUARE = derive("x2", "x^2")
CUBE = derive("x3", "x2 * x")
BIN = steps.Bin(column="x", name="b", method="breaks", breaks=(3, 6))
MERGE = steps.MergeLevels(column="b", levels=("(-Inf,3]", "(3,6]"), into="low")
FOLLOWING = [
    ("y ~ x + x2", [SQUARE], "x", lambda x, z: [x, x**2]),
    ("y ~ x2", [SQUARE], "x", lambda x, z: [x**2]),
    ("y ~ x2 + x3", [SQUARE, CUBE, steps.Drop(column="x")], "x", lambda x, z: [x**2, x**3]),
    ("y ~ t + x2", [SQUARE, steps.Rename(column="x", name="t")], "t", lambda x, z: [x, x**2]),
    ("y ~ x + x2", [SQUARE, derive("x", "log(x)")], "x (earlier)", lambda x, z: [np.log(x), x**2]),
    ("y ~ x + c", [derive("c", "abs(x - mean(x))")], "x", lambda x, z: [x, abs(x - X.mean())]),
    ("y ~ x + b", [BIN], "x", lambda x, z: [x, x > 3, x > 6]),
    ("y ~ x + b", [BIN, MERGE, steps.SetBaseline(column="b", level="(6,Inf]")], "x", lambda x, z: [x, x > 6]),
    ("y ~ x + I(f^2)", [steps.SaveFit(name="f", what="fitted", formula="y ~ x")], "x", lambda x, z: [x, x**2]),
]


@pytest.mark.parametrize(("formula", "chosen", "control", "columns"), FOLLOWING)
def test_derived_columns_move_with_their_source(formula, chosen, control, columns):
    result = profile(formula, *chosen, at={control: "8"})
    assert values(result, "settings", "variable") == [control]
    assert values(result, "prediction", "fit") == [pytest.approx(by_numpy(columns, 8.0))]
    line = result.figures[f"profile:{control}"].layers[2]
    assert (line.x[0], line.x[-1]) == (X.min(), X.max())
    assert line.y == pytest.approx([by_numpy(columns, x) for x in line.x])
    assert "Worked out from the settings" in result.sections[0].text


def test_a_derived_column_that_shares_no_source_is_set_directly():
    result = profile("y ~ r + k", derive("r", "x / z"))
    assert values(result, "settings", "variable") == ["r", "k"]
    shared = profile("y ~ r + z", derive("r", "x / z"), at={"x": "6", "z": "4"})
    assert values(shared, "prediction", "fit") == [pytest.approx(by_numpy(lambda x, z: [x / z, z], 6.0, 4.0))]


def test_a_number_that_a_step_turns_into_levels_is_chosen_from_a_list():
    result = profile("y ~ k + kx", derive("kx", "k * x"), steps.ChangeType(column="k", kind="category"))
    assert values(result, "settings", "choices") == [["1", "2", "3"], None]


def test_a_setting_is_never_passed_over_in_silence():
    with pytest.raises(Refusal, match="x2 is worked out from x, so it cannot be set on its own"):
        profile("y ~ x + x2", SQUARE, at={"x2": "4"})
    with pytest.raises(Refusal, match="no column named xx"):
        profile("y ~ x", at={"xx": "4"})
    assert "setting of z" in notices(profile("y ~ x", at={"z": "4"}))["setting-unused"]


def test_the_profiler_says_why_not_to_trust_it():
    assert values(profile("y ~ x", at={"x": "20"}), "prediction", "flag") == ["Extrapolation: x out of range."]
    assert "undefined" in values(profile("y ~ log(x)", at={"x": "-1"}), "prediction", "flag")[0]


def test_without_a_weight_an_interval_is_for_the_median_one():
    model = {"formula": "prestige ~ income", "weights": "education"}
    result = predicted(DUNCAN, "income\teducation\n30\t\n60\t90\n", **model)
    assert values(result, "predictions", "weight") == [45, 90]
    assert values(result, "predictions", "pi_low") == pytest.approx([-0.2101901310578, 42.6052673431076])  # R
    assert "1 new row without a weight" in notices(result)["typical-weight"]
    result = analyse("profiler", project_from(DUNCAN).data, at=(("income", "30"),), **model)
    assert values(result, "prediction", "pi_high") == pytest.approx([80.39903223355])  # R
    assert "the median weight, education = 45." in result.sections[0].text
    assert result.record.variables == ("prestige", "income", "education")
    assert result.record.models == {"model": "prestige ~ income"}


def test_a_weight_made_from_a_predictor_moves_with_it():
    result = profile("y ~ x", derive("w", "1 / x^2"), at={"x": "4"}, weights="w")
    assert values(result, "prediction", "weight") == [1 / 16]


def test_intervals_come_back_from_the_log_scale():
    result = predicted(DUNCAN, "income\teducation\n30\t40\n60\t70\n", formula="log(prestige) ~ income + education")
    in_r = {
        "back_fit": [23.22651076801, 61.92459047310],
        "back_pi_low": [8.920094478961, 23.704395883304],
        "back_pi_high": [60.4781489399, 161.7697799235],
        "back_ci_low": [19.84314325547, 51.91963254795],
        "back_ci_high": [27.18676146773, 73.85751241054],
    }
    for key, expected in in_r.items():
        assert values(result, "predictions", key) == pytest.approx(expected)
    assert "median" in notices(result)["back-transformed"]
    intervals, points = result.figures["predictions"].layers[:2]
    assert points.x == pytest.approx(in_r["back_fit"][::-1])
    assert np.nanmax(intervals.x) == pytest.approx(161.7697799235)
    assert result.figures["predictions"].x.label == "prestige"
    assert values(result, "predictions", "fit") == pytest.approx(np.log(in_r["back_fit"]))
    assert [field.key for field in result.tables["predictions"].fields[1:4]] == [
        "back_fit",
        "back_pi_low",
        "back_pi_high",
    ]


def test_a_power_of_the_response_is_undone():
    new = "income\n30\n60\n"
    root = predicted(DUNCAN, new, formula="sqrt(prestige) ~ income")
    assert values(root, "predictions", "predicted") == pytest.approx([29.25479300, 64.38025315])  # R
    assert values(root, "predictions", "back_pi_low") == pytest.approx([7.026113986, 27.626117911])  # R
    # The reciprocal's interval reaches below zero, so that of prestige has no upper end.
    inverse = predicted(DUNCAN, new, formula="I(1/prestige) ~ income")
    assert values(inverse, "predictions", "predicted") == pytest.approx([15.41560365, 51.76677172])  # R
    assert values(inverse, "predictions", "back_pi_low") == pytest.approx([6.304273734, 8.818613460])  # R
    assert values(inverse, "predictions", "back_pi_high") == [np.inf, np.inf]
    beyond = predicted(DUNCAN, "income\n80\n", formula="I(1/prestige) ~ income")
    assert values(beyond, "predictions", "flag") == ["Beyond any prestige that the model can give"]


@pytest.mark.parametrize(
    "response", ["I(1/y^2)", "I(1/sqrt(y))", "I(y^2)", "I(y^-0.3)", "log1p(y)", "log(y + 2, 3)", "sqrt(1 + y)"]
)
def test_an_exact_fit_of_a_transform_gives_the_response_back(response):
    result = predicted(TABLE, "t\ty\n\t4\n", steps=(derive("u", response),), formula=f"{response} ~ u")
    assert values(result, "predictions", "predicted") == [pytest.approx(4)]


def test_the_square_of_what_changes_sign_is_not_undone():
    result = predicted(TABLE, "x\n5\n", steps=(derive("d", "y - 12"),), formula="I(d^2) ~ x")
    assert values(result, "predictions", "predicted") == values(result, "predictions", "fit")
    assert result.figures["predictions"].x.label == "d²"


def test_a_row_within_every_range_can_still_be_unlike_any_other():
    text = "y,a,b\n" + "".join(f"{i % 7},{i},{i + i % 3}\n" for i in range(30))
    result = predicted(text, "a\tb\n15\t16\n2\t28\n40\t41\n1e200\t1\n", formula="y ~ a + b")
    assert values(result, "predictions", "flag") == [
        "",
        "Unusual combination of values",
        "a is above the highest in the data (29)",
        "A value is undefined or too large",
    ]
    assert notices(result)["extrapolation"].startswith("2 rows beyond the data")
    assert notices(result)["undefined-rows"].startswith("1 row without a prediction")
    figure = result.figures["predictions"]
    assert {figure.y.names[int(place)] for place in figure.layers[3].y} == {"Row 2", "Row 3"}


def test_the_profiler_starts_with_what_moves_the_prediction_most():
    columns = RANDOM.normal(size=(8, 200))
    data = dataset(y=np.array([1, 2, 3, 4, 5, 6, 7, 8]) ** 2 @ columns, **dict(zip("abcdefgh", columns, strict=True)))
    result = analyse("profiler", data, formula="y ~ .")
    assert values(result, "settings", "variable") == list("hgfedcba")
    assert [figure.x.label for figure in result.figures.values()] == list("hgfedc")
    moved = analyse("profiler", data, formula="y ~ .", at=(("a", "1"),))
    assert values(moved, "settings", "variable") == list("hgfedcba")
    assert [figure.x.label for figure in moved.figures.values()] == list("hgfeda")


def test_saved_fitted_values_are_worked_out_for_new_rows():
    chosen = (steps.SaveFit(name="f", what="fitted", formula="z ~ x"),)
    result = predicted(TABLE, "x\n8\n", steps=chosen, formula="y ~ f")
    assert values(result, "predictions", "fit") == [pytest.approx(by_numpy(lambda x, z: [x], 8.0))]


def test_with_no_new_rows_the_held_out_ones_are_predicted():
    chosen = (derive("test", "k == 3"), steps.HoldOut(column="test"), steps.Filter(condition="z > 2"))
    result = predicted(TABLE, None, steps=chosen, formula="y ~ x")
    held = np.flatnonzero((K == 3) & (Z > 2))
    training = (K != 3) & (Z > 2)
    assert values(result, "predictions", "row") == values(result, "predictions", "new_row") == list(held + 1)
    assert values(result, "predictions", "actual") == list(Y[held])
    assert sorted(result.figures["predictions"].layers[-1].x) == sorted(Y[held])
    expected = [by_numpy(lambda x, z: [x], x, rows=training) for x in X[held]]
    assert values(result, "predictions", "fit") == pytest.approx(expected)
    with pytest.raises(Refusal, match="the final model is fitted to them"):
        predicted(TABLE, None, steps=(steps.HoldOut(final=True),), formula="y ~ x")


@pytest.mark.parametrize(("pattern", "meant"), [("{:02}/01/2024", "2024-02-01"), ("01/{:02}/2024", "2024-01-02")])
def test_an_ambiguous_date_in_new_rows_is_read_as_the_data_write_theirs(pattern, meant):
    text = "y,day\n" + "".join(f"{day % 5},{pattern.format(day)}\n" for day in range(1, 29))
    result = predicted(text, "day\n01/02/2024\n", formula="y ~ day")
    assert values(result, "predictions", "x:day") == [meant]


def test_the_profiler_starts_on_a_real_row_where_the_typical_values_do_not_occur_together():
    random = np.random.default_rng(0)
    kind = np.repeat(["van", "car", "bike"], [40, 35, 35])
    size = np.repeat([90.0, 50.0, 10.0], [40, 35, 35]) + random.normal(size=110)
    data = dataset(y=random.normal(size=110), kind=list(kind), size=size, sold=np.arange(110.0) % 2)
    result = analyse("profiler", data, formula="y ~ kind + size + sold")
    settings = {row["variable"]: row for row in result.tables["settings"].rows}
    assert "flag" not in result.tables["prediction"].rows[0]
    assert abs(size[kind == settings["kind"]["value"]] - float(settings["size"]["value"])).min() < 1e-4
    assert settings["sold"]["choices"] == ["0", "1"]
