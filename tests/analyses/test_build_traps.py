"""Tables that tempt Build into a model that no analyst would sign."""

import numpy as np
import pytest

from regsel_desktop.data.hints import likely_mistakes
from tests.support import analyse, dataset, values


def built(column="y", **columns):
    return analyse("build", dataset(**columns), column=column)


def terms_of(result):
    return set(result.selection.formula.split(" ~ ")[1].split(" + "))


def reasons(result):
    return dict(zip(values(result, "decisions", "decision"), values(result, "decisions", "reason"), strict=True))


def test_a_total_and_a_percentage_of_the_response_are_set_aside():
    random = np.random.default_rng(0)
    bill = random.uniform(10, 90, 150).round(2)
    tax = random.uniform(0, 5, 150).round(2)
    tip = (bill * random.uniform(0.08, 0.25, 150)).round(2)
    data = dataset(total=bill + tax + tip, bill=bill, tax=tax, tip=tip, percent=(100 * tip / bill).round(1))
    result = analyse("build", data, column="tip")
    assert reasons(result)["Set aside total"].startswith("It can be worked out from tip, bill and tax, so")
    assert reasons(result)["Set aside percent"].startswith("It can be worked out from tip and bill, so")
    assert "bill" in result.selection.formula
    undo = result.tables["decisions"].remedies[0].action.changes
    assert "total" in analyse("build", data, column="tip", **undo).selection.formula


def test_a_close_fit_that_is_no_arithmetic_is_kept():
    a, b, error = np.random.default_rng(1).normal(size=(3, 100))
    assert terms_of(built(y=2 * a - 3 * b + 0.01 * error, a=a, b=b)) == {"a", "b"}


def test_one_of_two_near_copies_is_kept_unless_their_difference_matters():
    random = np.random.default_rng(2)
    left = random.normal(100, 5, 100)
    gap = random.normal(0, 0.5, 100)
    error = random.normal(0, 5, 100)
    x = np.column_stack([np.ones(100), left, gap])
    error -= x @ np.linalg.lstsq(x, error)[0]
    # The gap's t is near its slope: 2.2 passes the search, and 8 is beyond doubt.
    assert len(terms_of(built(y=2 * left + 2.2 * gap + error, left=left, right=left + gap))) == 1
    assert len(terms_of(built(y=2 * left + 8 * gap + error, left=left, right=left + gap))) == 2


@pytest.mark.parametrize(("premium", "is_pooled"), [(0, True), (10, False)])
def test_rare_levels_are_pooled_only_if_they_are_alike(premium, is_pooled):
    random = np.random.default_rng(3)
    make = np.array(["Porsche"] * 4 + ["Saab"] * 4 + ["Ford", "Kia"] * 146)
    y = 2 * (make == "Kia") + premium * (make == "Porsche") + random.normal(size=300)
    y[0] = np.nan
    result = built(y=y, make=list(make))
    assert ("Pooled the rare levels of make as Other" in reasons(result)) == is_pooled
    if not is_pooled:
        assert "Kept rare levels of make apart" in reasons(result)
        assert values(result, "predictions", "predicted") == pytest.approx([y[1:4].mean()])


def test_a_follow_up_question_is_used_although_it_repeats_a_level():
    random = np.random.default_rng(4)
    line = random.choice(["DSL", "Fibre", "None"], 3000)
    films = np.where(line == "None", "No line", random.choice(["No", "Yes"], 3000))
    y = 2 * (line == "Fibre") + 0.2 * (films == "Yes") + random.normal(size=3000)
    assert terms_of(built(y=y, line=list(line), films=list(films))) == {"line", 'I(films == "Yes")'}


def test_a_large_table_leaves_out_and_names_a_variable_that_barely_passes():
    a, b, error = np.random.default_rng(5).normal(size=(3, 4000))
    x = np.column_stack([np.ones(4000), a, b])
    error -= x @ np.linalg.lstsq(x, error)[0]
    result = built(y=a + 2 / np.sqrt(4000) * b + error, a=a, b=b)  # t = 2
    assert reasons(result)["Kept 1 of 2 variables"] == "Left out, for adding too little or repeating those kept: b."


@pytest.mark.parametrize(("name", "levels"), [("mix", 8), ("variety", 12)])
def test_the_treatments_of_a_small_experiment_are_a_term_and_not_groups(name, levels):
    codes = np.tile(np.arange(levels), 6)
    y = codes % 5 + np.random.default_rng(6).normal(size=len(codes))
    assert terms_of(built(y=y, **{name: [f"T{code}" for code in codes]})) == {name}


def test_numbered_blocks_are_offered_as_a_category():
    data = dataset(block=np.repeat(np.arange(1.0, 9), 4), y=np.random.default_rng(7).normal(size=32))
    (hint,) = likely_mistakes(data)
    assert hint.message == "block holds only 1 to 8, equally often. If these are codes, it is a category."


def test_a_level_that_covers_part_of_a_curve_gets_a_slope_and_no_curve_of_its_own():
    random = np.random.default_rng(8)
    x = random.uniform(0, 10, 600)
    is_new = (x < 4) & (random.random(600) < 0.5)
    y = (x - 5) ** 2 + 5 * is_new * x + random.normal(size=600)
    terms = terms_of(built(y=y, x=x, kind=list(np.where(is_new, "new", "old"))))
    assert terms - {"kind:x", "x:kind"} == {"ns(x, 4)", "kind"}
    assert len(terms) == 3
