"""The order of levels, and which is the baseline."""

import numpy as np
import pytest

from regsel_desktop.data import steps
from regsel_desktop.data.reading import ImportOptions, Source
from regsel_desktop.progress import Progress
from regsel_desktop.project.opening import import_table, start_project
from regsel_desktop.project.state import Settings
from tests.support import analyse, notices, values


def prepared(cells, *chosen, **options):
    """A table with these cells in the column g, after the chosen steps."""
    text = "y,g,row\n" + "".join(f"{row % 7},{cell},{row}\n" for row, cell in enumerate(cells))
    table = import_table(Source("table.csv", text.encode()), ImportOptions(**options), Progress())
    return start_project(table, Settings(steps=chosen), Progress()).prepared.refuse_faults().data


def levels(text, *chosen, **options):
    """The levels that the words of the text make, in their order."""
    return " ".join(prepared(text.split() * 2, *chosen, **options).columns["g"].levels)


@pytest.mark.parametrize(
    "order",
    [
        "January February April May December",
        "jan. feb. aug. sept. oct.",
        "MON TUES WEDS THURS FRI SAT SUN",
        "Monday Tuesday Wednesday Thursday Friday Holiday",
        "April June Mary May",  # people
    ],
)
def test_months_and_weekdays_take_calendar_order(order):
    shuffled = " ".join(reversed(order.split()))
    assert levels(shuffled) == order
    assert levels(shuffled, first_baseline=True) == " ".join(sorted(order.split()))


def test_levels_that_a_step_makes_take_calendar_order_too():
    merge = steps.MergeLevels(column="g", levels=("Arp",), into="Apr")
    assert levels("Jan Feb Arp", merge) == "Jan Feb Apr"
    assert levels("Jan Feb Arp", merge, first_baseline=True) == "Apr Feb Jan"
    assert levels("Jan Apr", steps.EditCell(column="g", row=1, value="Feb", was="Jan")) == "Jan Feb Apr"
    derive = steps.Derive(name="g", expression='ifelse(row > 1, "Fri", "Mon")')
    assert levels("a b", derive) == "Mon Fri"
    assert levels("a b", derive, first_baseline=True) == "Fri Mon"
    assert levels("Jan Feb Arp", steps.SetBaseline(column="g", level="Feb"), merge) == "Feb Apr Jan"


def roofs(clay=4, slate=100, metal=20):
    return ["clay"] * clay + ["slate"] * slate + ["metal"] * metal


def contrasts(data, term="g"):
    """The levels that have a coefficient, which are all but the baseline."""
    names = values(analyse("fit", data, formula=f"y ~ {term}"), "coefficients", "term")
    return [name.removeprefix(term) for name in names[1:]]


def test_a_rare_first_level_gives_way_to_the_commonest():
    result = analyse("fit", prepared(roofs()), formula="y ~ g")
    y = np.arange(124) % 7
    clay = y[:4].mean()
    slate = y[4:104].mean()
    metal = y[104:].mean()
    assert values(result, "coefficients", "term") == ["(Intercept)", "gclay", "gmetal"]
    assert values(result, "coefficients", "estimate") == pytest.approx([slate, clay - slate, metal - slate])
    assert notices(result)["baseline-moved"] == (
        'The baseline of g is its commonest level, "slate" (100 rows), since the first, "clay", has only 4 rows.'
    )
    profile = analyse("profiler", prepared(roofs()), formula="y ~ g")
    assert values(profile, "prediction", "fit") == pytest.approx([slate])


def test_the_rule_has_thresholds_and_counts_the_rows_used():
    assert contrasts(prepared(roofs(clay=5))) == ["metal", "slate"]
    assert contrasts(prepared(roofs(slate=99))) == ["metal", "slate"]
    assert contrasts(prepared(roofs(metal=0))) == ["slate"]
    assert contrasts(prepared(roofs(clay=5), steps.Exclude(rows=(1,), reason=""))) == ["clay", "metal"]


def test_an_order_that_the_user_chose_stands():
    baseline = steps.SetBaseline(column="g", level="clay")
    merge = steps.MergeLevels(column="g", levels=("tin",), into="metal")
    order = steps.OrderLevels(column="g", levels=("clay", "metal"))
    for chosen in ([baseline], [baseline, merge], [order]):
        assert contrasts(prepared(roofs(), *chosen)) == ["metal", "slate"]
    assert contrasts(prepared(roofs(), baseline), "factor(g)") == ["metal", "slate"]
    assert contrasts(prepared(roofs()), 'factor(g, c("clay", "metal", "slate"))') == ["metal", "slate"]
    assert contrasts(prepared(roofs(), first_baseline=True)) == ["metal", "slate"]


def test_excluding_rows_compares_coefficients_on_one_baseline():
    result = analyse("exclusion", prepared(roofs(clay=5)), formula="y ~ g", without=(1,))
    assert values(result, "exclusion", "term") == ["(Intercept)", "gclay", "gmetal"]
    assert values(result, "exclusion", "shift")[2] == pytest.approx(0, abs=1e-9)
