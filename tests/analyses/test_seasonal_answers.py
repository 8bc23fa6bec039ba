"""What is said of a model with a trend and a season in the same date."""

import numpy as np
import pytest

from regsel_desktop.analyses.answers._origin import BuildOrigin
from regsel_desktop.data.steps import SetTime
from tests.analyses.time_support import asked
from tests.support import example, notices, values

SALES = example("sales", steps=(SetTime(column="Month"),)).data
MODEL = "Revenue ~ Promo + Month + month(Month)"
KNOWN = ~SALES.columns["Revenue"].missing


def by_numpy():
    """The coefficients of each month, of a promotion, and of the days since the average date."""
    days = SALES.columns["Month"].values[KNOWN]
    months = days.astype("datetime64[D]").astype("datetime64[M]").astype(int) % 12
    promo = SALES.columns["Promo"]
    is_promoted = [promo.text(value) == "Yes" for value in promo.values[KNOWN]]
    design = np.column_stack([np.eye(12)[months], is_promoted, days - days.mean()])
    *of_months, of_promo, per_day = np.linalg.lstsq(design, SALES.columns["Revenue"].values[KNOWN])[0]
    return np.array(of_months), of_promo, per_day


def test_adjusted_means_count_every_month_equally():
    months, promo, _ = by_numpy()
    result = asked("means", SALES, formula=MODEL, of="Promo")
    assert values(result, "means", "mean") == pytest.approx([months.mean(), months.mean() + promo])
    result = asked("means", SALES, formula=MODEL, of="month(Month)")
    means = dict(zip(values(result, "means", "level"), values(result, "means", "mean"), strict=True))
    assert [means["Jan"], means["Dec"]] == pytest.approx(months[[0, 11]] + promo / 2)


def test_the_headline_counts_the_variables_that_are_listed():
    result = asked("findings", SALES, formula=MODEL)
    assert sorted(values(result, "effects", "variable")) == ["Promo", "Season", "Trend"]
    assert "The model rests on 3 variables and 72 rows." in result.sections[0].text


def test_the_answer_itself_admits_that_a_simple_forecast_is_better():
    result = asked("findings", SALES, formula="Revenue ~ `Ad Spend` + Promo + `Avg Price`")
    (row,) = result.tables["headline"].rows
    assert row["mae"] > row["guess_mae"]
    assert result.sections[0].text.splitlines()[0].endswith(", but a simple forecast does better.")


@pytest.mark.parametrize(
    ("analysis", "options", "table", "key"),
    [
        ("partial", {"formula": MODEL}, "coefficients", "estimate"),
        ("subsets", {"candidates": MODEL}, "averaged", "conditional"),
        ("stability", {"candidates": MODEL, "resamples": 20}, "coefficients", "estimate"),
        ("penalized", {"candidates": MODEL}, "coefficients", "refit"),
    ],
)
def test_every_table_tells_the_trend_per_year(analysis, options, table, key):
    rows = asked(analysis, SALES, **options).tables[table].shown_rows
    (slope,) = (row[key] for row in rows if row["term"] == "Month, per year")
    assert slope == pytest.approx(by_numpy()[2] * 365.25, rel=1e-3)


def test_a_ranking_says_that_its_trend_is_per_day():
    table = asked("subsets", SALES, candidates=MODEL).tables["coefficients"]
    (field,) = (field for field in table.fields if field.label == "Month, per day")
    assert table.rows[0][field.key] == pytest.approx(by_numpy()[2])


def test_the_best_size_is_not_offered_as_a_simpler_one():
    messages = notices(asked("validate", SALES, candidates=MODEL, rivals=())).values()
    assert "The error is lowest with 3 terms, and no smaller model is within one standard error." in messages


def test_a_lag_that_is_added_to_a_built_model_does_not_hide_what_build_chose():
    lagged = f"{MODEL} + lag(Revenue, 2)"
    alone = asked("findings", SALES, formula=lagged)
    after_build = asked("findings", SALES, formula=lagged, origin=BuildOrigin(column="Revenue"))
    assert values(after_build, "headline", "mae")[0] >= values(alone, "headline", "mae")[0]
    assert "the terms and their forms chosen anew" in " ".join(after_build.record.sentences)
    assert {row["check"]: row["passed"] for row in after_build.tables["report_card"].rows}["optimism"]
