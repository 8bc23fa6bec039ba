"""MAE and MAPE, against lm refitted by hand in R on three folds of Duncan's data."""

import numpy as np
import pytest

from regsel_desktop.data.steps import Derive
from tests.support import ROOT, analyse, notices, project_from, values

HEADER, *LINES = (ROOT / "tests" / "datasets" / "duncan.csv").read_text().splitlines()
DUNCAN = "\n".join([f"{HEADER},fold", *(f"{line},{place % 3 + 2}" for place, line in enumerate(LINES))])


def validated(formula, *steps, **options):
    data = project_from(DUNCAN, steps=steps).data
    return analyse("validate", data, candidates=formula, fold_column="fold", rivals=("lasso",), **options)


@pytest.mark.parametrize(
    ("formula", "weights", "mae", "mape"),
    [
        ("prestige ~ income", None, 12.44169763, 0.4490009014),
        ("log(prestige) ~ income", None, 15.81280435, 0.4596688603),
        ("sqrt(prestige) ~ income", None, 13.23304746, 0.4483998221),
        ("log(prestige + 1) ~ income", None, 15.46071286, 0.4591469348),
        ("log(prestige) ~ income + offset(log(education))", None, 13.01001207, 0.4352200292),
        ("log(prestige) ~ income", "education", 16.63240607, 0.3878107028),
    ],
)
def test_the_miss_is_in_the_units_of_the_column(formula, weights, mae, mape):
    result = validated(formula, weights=weights)
    full = next(row for row in result.tables["error"].rows if row["procedure"] == "full")
    assert (full["mae"], full["mape"]) == pytest.approx((mae, mape))
    assert np.isfinite(values(result, "error", "mape")).all()


def test_each_figure_says_its_scale():
    table = validated("log(prestige) ~ income", weights="education").tables["error"]
    assert [field.label for field in table.fields[1:4]] == [
        "Typical miss (MAE)",
        "In % (MAPE)",
        "RMSE (log scale)",
    ]
    assert table.note.endswith(
        "The typical miss is in prestige itself; RMSE and R² are in log of prestige. "
        "Each row counts by its weight, education, in every figure."
    )


@pytest.mark.parametrize(("less", "reason"), [(3, "is zero in some rows"), (40.5, "changes sign")])
def test_a_percentage_is_withheld_where_it_has_no_meaning(less, reason):
    result = validated("gain ~ income", Derive(name="gain", expression=f"prestige - {less}"))
    assert np.isnan(values(result, "error", "mape")).all()
    assert values(result, "error", "mae")[1] == pytest.approx(12.44169763)
    assert notices(result)["mape-withheld"] == f"There is no miss in percent (MAPE), since gain {reason}."


def test_a_prediction_beyond_a_reciprocal_leaves_no_miss():
    result = validated("I(1/prestige) ~ income")
    assert np.isnan(values(result, "error", "mae")[1]) and np.isfinite(values(result, "error", "mae")[0])
    assert notices(result)["misses-unbounded"].endswith("stands for no finite prestige.")
