"""What the reader of a designed trial, or of a lopsided table, is shown. The expected values are worked out here."""

import itertools

import numpy as np
import pytest
from scipy import stats

from regsel_desktop.design.forms import category_terms
from regsel_desktop.design.formula import read_formula
from regsel_desktop.results.figures import Line
from regsel_desktop.results.formatting import row_text
from tests.analyses.effects_support import table as dated
from tests.support import analyse, dataset, notices, values

BLOCK, SPRAY, DOSE = map(np.array, zip(*itertools.product("pqrs", ["A", "B", "Control"], [0, 1]), strict=True))
CROP = np.random.default_rng(1).normal(20, 1, 24) + 6 * (SPRAY == "A") + DOSE
TRIAL = dataset(crop=CROP, block=BLOCK.tolist(), spray=SPRAY.tolist(), dose=DOSE)


def read(table, label):
    place = [field.label for field in table.fields].index(label)
    return [row_text(row, table.fields)[place] for row in table.rows]


def shown(table, label):
    key = next(field.key for field in table.fields if field.label == label)
    return [row[key] for row in table.rows]


def squares(by):
    return sum((by == level).sum() * (CROP[by == level].mean() - CROP.mean()) ** 2 for level in set(by))


SSE = CROP.var() * 24 - squares(BLOCK) - squares(SPRAY)


def test_a_balanced_trial_has_one_table():
    result = analyse("anova", TRIAL, formula="crop ~ block + spray")
    table = result.tables["anova"]
    assert table.title == "Analysis of variance" and result.tables["type2"].is_repeat
    assert read(table, "Source") == ["Regression", "block", "spray", "Residuals", "Total"]
    assert shown(table, "Partial R²")[1] == pytest.approx(squares(BLOCK) / (squares(BLOCK) + SSE))
    lost_plot = dataset(crop=CROP[1:], block=BLOCK[1:].tolist(), spray=SPRAY[1:].tolist())
    assert not analyse("anova", lost_plot, formula="crop ~ block + spray").tables["type2"].is_repeat


def test_the_treatment_comes_first_with_its_error_and_tukeys_yardstick():
    result = analyse("means", TRIAL, formula="crop ~ block + spray")
    error = np.sqrt(SSE / 18 / 8)
    assert values(result, "means", "level") == ["A", "B", "Control"]
    assert shown(result.tables["means"], "Std. error") == pytest.approx([error] * 3)
    assert f"exceeds {stats.studentized_range.ppf(0.95, 3, 18) * error:.3f}." in result.tables["pairs"].note


def test_the_letters_stay_beside_a_control_which_is_found_by_its_name():
    result = analyse("means", TRIAL, formula="crop ~ block + spray", adjust="dunnett")
    assert read(result.tables["means"], "Group") == ["a", "b", "b"]
    assert values(result, "pairs", "against") == ["Control", "Control"]
    of_blocks = analyse("means", TRIAL, formula="crop ~ block + spray", control="q")
    assert values(of_blocks, "pairs", "level") == ["p", "r", "s"]


def test_a_treatment_coded_0_and_1_is_offered_and_crossed():
    offered = category_terms(read_formula("crop ~ spray * dose", TRIAL), TRIAL)
    assert list(map(str, offered)) == ["spray", "dose", "spray:dose"]
    figure = analyse("means", TRIAL, formula="crop ~ spray * dose", of="spray:dose").figures["interaction"]
    lines = [layer for layer in figure.layers if isinstance(layer, Line) and layer.label]
    assert [line.label for line in lines] == ["dose 0", "dose 1"]
    for dose, line in enumerate(lines):
        assert line.y == pytest.approx([CROP[(dose == DOSE) & (spray == SPRAY)].mean() for spray in figure.x.names])


@pytest.mark.parametrize("formula", ["price ~ kind + roof + side", "price ~ kind * side + roof"])
def test_rare_levels_of_another_category_do_not_drag_the_means_down(formula):
    random = np.random.default_rng(0)
    kind = random.choice(["flat", "house"], 400)
    side = np.resize(["east", "west"], 400)
    roof = np.where(np.arange(400) < 8, "none", "tile")
    price = random.normal(200, 5, 400) + 40 * (kind == "house") - 150 * (roof == "none")
    data = dataset(price=price, kind=kind.tolist(), roof=roof.tolist(), side=side.tolist())
    result = analyse("means", data, formula=formula, of="kind")

    def columns(is_house, has_roof):
        own = [np.ones(400), is_house, has_roof, side == "west", is_house * (side == "west")]
        return np.column_stack(own if "*" in formula else own[:-1]).astype(float)

    slopes = np.linalg.lstsq(columns(kind == "house", roof == "tile"), price)[0]
    for label, has_roof in (("Adjusted mean", roof == "tile"), ("Equal weights", np.full(400, 0.5))):
        expected = [(columns(np.full(400, is_house), has_roof) @ slopes).mean() for is_house in (0, 1)]
        assert shown(result.tables["means"], label) == pytest.approx(expected)
    assert values(result, "means", "mean") == pytest.approx(expected)
    assert "by their frequency" in result.record.sentences[0]


def test_an_interaction_that_is_confounded_with_blocks_names_them():
    n, p, k = np.array(list(itertools.product([0, 1], repeat=3)) * 3).T
    block = [f"b{row // 8}{half}" for row, half in enumerate((n + p + k) % 2)]
    result = analyse("anova", dataset(crop=CROP, block=block, N=n, P=p, K=k), formula="crop ~ block + N * P * K")
    assert "N × P × K = a combination of block, N, P" in notices(result)["not-estimable"]


def test_a_confounder_that_reverses_the_effect_is_said_to():
    random = np.random.default_rng(0)
    z = random.normal(size=200)
    x = random.normal(z, 0.5)
    data = dataset(y=random.normal(x - 3 * z), x=x, z=z)
    result = analyse("effect", data, formula="y ~ x + z", of="x", confounder="z")
    assert "the estimate changes its sign" in result.tables["confounding"].note


def test_an_equation_says_how_it_counts_dates():
    text = analyse("fit", dated(), formula="line ~ day").sections[0].text
    assert text.endswith("× day, with dates in days since 1 January 1970")


def test_means_of_a_square_root_are_also_transformed_back():
    result = analyse("means", TRIAL, formula="sqrt(crop) ~ block + spray")
    expected = [np.sqrt(CROP[spray == SPRAY]).mean() ** 2 for spray in ("A", "B", "Control")]
    assert shown(result.tables["means"], "Transformed back") == pytest.approx(expected)


def test_one_wild_row_does_not_decide_whose_means_come_first():
    is_odd = np.arange(24) == 0
    data = dataset(crop=CROP + 25 * is_odd, odd=np.where(is_odd, "x", BLOCK).tolist(), spray=SPRAY.tolist())
    assert analyse("means", data, formula="crop ~ odd + spray").tables["means"].title == "crop by spray, adjusted"
