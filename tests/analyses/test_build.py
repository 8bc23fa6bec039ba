"""Build a model, on tables whose truth is known."""

import numpy as np
import pytest

from regsel_desktop.analyses.answers._accuracy import held_out_accuracy
from regsel_desktop.analyses.answers._origin import BuildOrigin, SearchOrigin
from regsel_desktop.analyses.answers._recipe import build
from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.analyses.options import ModelOptions
from regsel_desktop.analyses.shared.fitting import fit_model
from regsel_desktop.data.steps import Derive
from regsel_desktop.engine.resampling.folds import random_folds
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress
from regsel_desktop.project.requests import request_for
from regsel_desktop.project.storage import load_project
from tests.support import analyse, dataset, notices, values, workbook


def columns_of_homes(n=600, seed=0):
    """The log of the price curves with age, and grows with size at a rate that depends on the zone."""
    random = np.random.default_rng(seed)
    size = random.uniform(50, 200, n)
    age = random.uniform(0, 80, n)
    zone = random.choice(["east", "west"], n)
    roof = random.choice(["flat", "gable"], n).astype(object)
    roof[:3] = ["dome", "thatch", "turf"]
    garden = random.normal(size=n)
    log_price = 11 + size * np.where(zone == "east", 0.006, 0.012) + ((age - 40) / 50) ** 2
    log_price += 0.2 * (roof == "gable") + 0.1 * garden + random.normal(0, 0.1, n)
    garden[random.random(n) < 0.2] = np.nan
    return {
        "id": [f"H{row}" for row in range(n)],
        "price": np.exp(log_price),
        "size": size,
        "age": age,
        "zone": list(zone),
        "roof": list(roof),
        "garden": garden,
        "tax": np.exp(log_price) * 0.01 * random.normal(1, 0.01, n),
        "country": ["NZ"] * n,
    }


def noise(random, rows, columns):
    return {name: random.normal(size=rows) for name in ["y", *(f"x{at}" for at in range(columns))]}


def terms_of(result):
    return set(result.selection.formula.split(" ~ ")[1].split(" + "))


def test_it_finds_the_log_the_curve_and_the_interaction_and_says_why():
    result = analyse("build", dataset(**columns_of_homes()), column="price")
    assert result.selection.formula.startswith("log(price) ~ ")
    assert terms_of(result) - {"zone:size", "size:zone"} == {
        "size",
        "zone",
        "ns(age, 4)",
        "lump(roof, 10)",
        "fill(garden)",
    }
    assert [text.replace("zone × size", "size × zone") for text in values(result, "decisions", "decision")] == [
        "Set aside id",
        "Set aside tax",
        "Set aside country",
        "Filled the blanks of garden",
        "Pooled the rare levels of roof as Other",
        "Modelled the log of price",
        "Kept 5 of 5 variables",
        "Fitted a curve for age",
        "Added size × zone",
    ]
    assert values(result, "decisions", "reason")[1].startswith("A column that all but restates the response")
    assert result.n == 600
    # The noise, and a fifth of the gardens unknown, leave a mean miss of about 0.11 × √(2/π).
    assert result.tables["model"].rows[0]["mape"] == pytest.approx(0.088, abs=0.01)


def test_each_decision_can_be_undone_and_redone():
    data = dataset(**columns_of_homes(300))
    first = analyse("build", data, column="price")
    decisions = first.tables["decisions"]
    gone = {"fill": "fill(", "lump": "lump(", "log": "log(price)", "curves": "ns(", "interactions": ":"}
    for row, remedy in zip(decisions.rows, decisions.remedies, strict=True):
        if row["kind"] in gone:
            undone = analyse("build", data, column="price", **remedy.action.changes)
            assert gone[row["kind"]] in first.selection.formula
            assert gone[row["kind"]] not in undone.selection.formula
            redo = undone.tables["decisions"].remedies[-1]
            assert (redo.label, redo.action.changes) == ("Redo", {"without": []})
    assert "tax" in analyse("build", data, column="price", **decisions.remedies[1].action.changes).selection.formula


def test_a_column_derived_from_the_response_is_never_used():
    data = Derive(name="rate", expression="price / size").apply(dataset(**columns_of_homes(200)))
    result = analyse("build", data, column="price", keep=["rate"])
    assert "rate" not in result.selection.formula
    assert "Set aside rate" in values(result, "decisions", "decision")


@pytest.mark.parametrize(("rows", "columns"), [(100, 10), (40, 60)])
def test_it_seldom_finds_anything_in_noise(rows, columns):
    random = np.random.default_rng(1)
    origin = BuildOrigin(column="y")
    found = [bool(build(dataset(**noise(random, rows, columns)), origin, Progress()).terms) for _ in range(100)]
    assert np.mean(found) <= 0.1  # two tests at 2.5% each


def test_it_says_when_it_finds_nothing():
    result = analyse("build", dataset(**noise(np.random.default_rng(0), 200, 20)), column="y")
    assert result.selection.formula == "y ~ 1"
    assert notices(result)["nothing-found"].startswith("Nothing was found: no variable explains more of y than chance")
    assert values(result, "decisions", "decision") == ["Kept none of 20 variables"]


def test_the_claimed_error_is_that_of_new_rows_although_the_model_fits_its_own_far_better():
    random = np.random.default_rng(2)
    claimed, tested, apparent = [], [], []
    for _ in range(8):
        columns = noise(random, 2080, 25)
        columns["y"] += columns["x0"] + 0.3 * columns["x1"]
        training = dataset(**{name: cells[:80] for name, cells in columns.items()})
        result = analyse("build", training, column="y", without=["curves", "interactions"])
        used = [name for name in columns if name in terms_of(result)]
        x = np.column_stack([np.ones(2080), *(columns[name] for name in used)])
        misses = abs(columns["y"] - x @ np.linalg.lstsq(x[:80], columns["y"][:80])[0])
        claimed.append(result.tables["model"].rows[0]["mae"])
        tested.append(misses[80:].mean())
        apparent.append(misses[:80].mean())
    assert np.mean(claimed) == pytest.approx(np.mean(tested), rel=0.08)
    assert np.mean(apparent) < 0.9 * np.mean(tested)


def test_the_accuracy_of_a_given_model_is_that_of_refits_without_each_fold():
    random = np.random.default_rng(3)
    x = random.normal(size=50)
    weights = random.uniform(1, 3, 50)
    y = np.exp(x + random.normal(size=50))
    fit = fit_model(dataset(y=y, x=x, w=weights), ModelOptions(formula="log(y) ~ x", weights="w"), Progress())
    accuracy = held_out_accuracy(fit, None, Progress())
    folds = random_folds(np.arange(50), 10, 1, 1).labels[0]
    predicted = np.empty(50)
    for fold in range(10):
        kept = folds != fold
        line = np.polyfit(x[kept], np.log(y[kept]), 1, w=np.sqrt(weights[kept]))
        predicted[~kept] = np.exp(np.polyval(line, x[~kept]))
    assert accuracy.predicted == pytest.approx(predicted)
    assert accuracy.mae == pytest.approx(np.average(abs(y - predicted), weights=weights))
    assert accuracy.mape == pytest.approx(np.average(abs(y - predicted) / y, weights=weights))


def test_a_model_that_a_search_found_in_noise_is_no_better_than_the_average():
    data = dataset(**noise(np.random.default_rng(4), 80, 40))
    chosen = analyse("stepwise", data, candidates="y ~ .").selection.formula
    fit = fit_model(data, ModelOptions(formula=chosen), Progress())
    assert held_out_accuracy(fit, None, Progress()).r2 > 0
    assert held_out_accuracy(fit, SearchOrigin(candidates="y ~ ."), Progress()).r2 < 0


def test_every_new_row_gets_a_prediction_and_a_saved_project_knows_how_its_model_came(regsel, tmp_path):
    columns = columns_of_homes(200)
    del columns["garden"]
    data = workbook(tmp_path / "homes.xlsx", [list(columns), *zip(*columns.values(), strict=True)])
    new = tmp_path / "new.csv"
    new.write_text("size,age,zone,roof\n100,40,east,flat\n,40,north,glass\n100,40,,\n")
    tables = regsel("build", data, "price", "--new", new, "--save", tmp_path / "p.regsel")["tables"]
    predicted = [row["predicted"] for row in tables["predictions"]]
    assert predicted[0] == pytest.approx(np.exp(11.6), rel=0.1)
    assert None not in predicted
    project = load_project(tmp_path / "p.regsel", Progress()).project
    assert project.settings.formula == tables["model"][0]["formula"]
    assert request_for(project, analysis_named("findings")).options.origin == BuildOrigin(column="price")


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"y": [1, 2, 3], "x": [1, 3, 2]}, "at least 10 rows, and y has a value in 3 rows"),
        ({"y": [5] * 12, "x": range(12)}, "y does not vary"),
        ({"x": range(12)}, "no column named y"),
    ],
)
def test_a_response_that_cannot_be_modelled_is_refused(columns, words):
    with pytest.raises(Refusal, match=words):
        analyse("build", dataset(**columns), column="y")


def test_awkward_tables_get_a_model():
    random = np.random.default_rng(5)
    x = random.normal(size=15)
    z = random.normal(size=15)
    assert terms_of(analyse("build", dataset(y=x + z, x=x, z=z), column="y")) == {"x", "z"}
    assert "nothing-to-use" in notices(analyse("build", dataset(y=x), column="y"))
    twins = analyse("build", dataset(y=3 * x + z, x=x, again=2 * x, empty=[np.nan] * 15), column="y")
    assert terms_of(twins) in ({"x"}, {"again"})


def test_a_skewed_variable_is_logged_only_where_that_fits():
    random = np.random.default_rng(6)
    x, z = np.exp(random.normal(size=(2, 300)))
    y = x + 3 * np.log(z) + random.normal(size=300)
    assert terms_of(analyse("build", dataset(y=y, x=x, z=z), column="y")) == {"x", "log(z)"}


def test_the_model_has_no_column_that_repeats_others():
    random = np.random.default_rng(7)
    a, b, error = random.normal(size=(3, 300))
    style = random.choice(["flat", "duplex", "villa"], 300)
    kind = np.where(style == "duplex", "shared", random.choice(["own", "let"], 300))
    y = a + b + 4 * (style == "villa") - 6 * (style == "duplex") + 0.2 * (kind == "let") + error
    a[:40] = b[:40] = np.nan
    data = dataset(y=y, a=a, b=b, style=list(style), kind=list(kind))
    formula = analyse("build", data, column="y").selection.formula
    assert all(name in formula for name in ("style", "fill(a)", "fill(b)"))
    assert "not-estimable" not in notices(analyse("fit", data, formula=formula))


def test_validate_repeats_its_search_among_the_variables_that_build_left_out_too(regsel, tmp_path):
    columns = noise(np.random.default_rng(8), 100, 12)
    columns["y"] += columns["x0"]
    data = workbook(tmp_path / "noise.xlsx", [list(columns), *zip(*columns.values(), strict=True)])
    (model,) = regsel("build", data, "y", "--save", tmp_path / "p.regsel")["tables"]["model"]
    project = load_project(tmp_path / "p.regsel", Progress()).project
    candidates = request_for(project, analysis_named("luck")).options.candidates
    assert model["variables"] < 6
    assert all(f"x{at}" in candidates for at in range(12))
