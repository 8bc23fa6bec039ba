"""What the user reads and sees: sentences, notices and the numbers in figures."""

import numpy as np
import pytest
from scipy import special, stats

from regsel_desktop.results.figures import Boxes, Line, Points
from tests.support import analyse, dataset, notices, values

N = 80
X, Z, IDLE, NOISE = np.random.default_rng(8).normal(size=(4, N))
Z = Z + X / 2
Y = 20 + 2 * X - Z + NOISE
GROUP = np.array(["a", "b"] * 40)
DATA = dataset(y=Y, x=X, z=Z, idle=IDLE, g=GROUP)
MODEL = "y ~ x + z"


class Refit:
    """Least squares from the textbook's formulas."""

    def __init__(self, y, *columns):
        x = np.column_stack([np.ones(len(y)), *columns])
        inverse = np.linalg.inv(x.T @ x)
        self.b = inverse @ x.T @ y
        self.fitted = x @ self.b
        self.residuals = y - self.fitted
        self.sse = self.residuals @ self.residuals
        df = len(y) - x.shape[1]
        self.covariance = inverse * self.sse / df
        self.errors = np.sqrt(self.covariance.diagonal())
        self.critical_t = stats.t.ppf(0.975, df)
        self.leverage = (x @ inverse * x).sum(axis=1)
        self.standardized = self.residuals / np.sqrt(self.sse / df * (1 - self.leverage))


FULL = Refit(Y, X, Z)


def layers(result, figure, kind):
    return [layer for layer in result.figures[figure].layers if isinstance(layer, kind)]


def intervals(result, figure):
    """The low end, the estimate and the high end drawn for each name, from the top."""
    drawn = {}
    for line, points in zip(layers(result, figure, Line), layers(result, figure, Points), strict=True):
        # One line draws all the intervals: a low end, a high end and a gap for each.
        lows = line.x[::3]
        highs = line.x[1::3]
        for y, low, estimate, high in zip(points.y, lows, points.x, highs, strict=True):
            drawn[y] = (low, estimate, high)
    return np.array([drawn[y] for y in sorted(drawn)])


def around(estimates, margins):
    """What `intervals` should give for these estimates and margins of error."""
    return pytest.approx(np.column_stack([estimates - margins, estimates, estimates + margins]))


def test_the_coefficient_plot_shows_slopes_per_standard_deviation():
    sd = np.array([X.std(ddof=1), Z.std(ddof=1)])
    drawn = intervals(analyse("fit", DATA, formula=MODEL), "coefficients")
    assert drawn == around(FULL.b[1:] * sd, FULL.critical_t * FULL.errors[1:] * sd)


def test_the_anova_figure_divides_the_total():
    total = Refit(Y).sse
    explained, left = layers(analyse("anova", DATA, formula=MODEL), "squares", Boxes)
    ends = [100 * (1 - Refit(Y, X).sse / total), 100 * (1 - FULL.sse / total)]
    assert explained.right == pytest.approx(ends)
    assert [*left.left, *left.right] == pytest.approx([ends[1], 100])


def test_the_verdicts_and_weights_of_a_comparison():
    better = analyse("compare", DATA, formulas=("y ~ x", MODEL), names=("Small", "Large"))
    assert better.tables["tests"].note == "Large fits better than Small at the 5% level (p < 0.001)."
    assert values(better, "tests", "hypothesis") == ["z adds nothing once x is in the model."]
    idle = analyse("compare", DATA, formulas=(MODEL, f"{MODEL} + idle"), by="aic")
    assert idle.tables["tests"].note.startswith("Model 2 is not shown to fit better than Model 1 at the 5% level")
    change = N * np.log(Refit(Y, X, Z, IDLE).sse / FULL.sse) + 2
    assert layers(idle, "weights", Boxes)[0].right == pytest.approx(special.softmax([0, -change / 2]))
    assert "no F test applies" in notices(analyse("compare", DATA, formulas=("y ~ x", "y ~ z")))["not-nested"]


def test_the_publication_table_stars_only_what_is_significant():
    cells = values(analyse("publication", DATA, formulas=(f"{MODEL} + idle",)), "publication", "model0")
    refit = Refit(Y, X, Z, IDLE)
    assert cells[1] == f"{refit.b[1]:.3f}*** ({refit.errors[1]:.4g})"
    assert "*" not in cells[3]


def test_the_verdicts_and_departures_of_a_hypothesis():
    false = analyse("hypothesis", DATA, formula=MODEL, equations=("x = z",))
    assert false.tables["test"].note == "The data are evidence against x = z (p < 0.001)."
    contrast = np.array([0, 1, -1])
    error = np.sqrt(contrast @ FULL.covariance @ contrast)
    assert values(false, "equations", "std_error") == pytest.approx([error])
    assert intervals(false, "departures") == around(np.array([(FULL.b[1] - FULL.b[2]) / error]), FULL.critical_t)
    true = analyse("hypothesis", DATA, formula=MODEL, equations=("x = 2", "z = -1"))
    assert true.tables["test"].note.startswith("The data do not rule out x = 2 and z = -1, taken together (p = ")


def test_the_verdicts_and_figures_of_an_effect():
    result = analyse("effect", DATA, formula=MODEL, of="x", confounder="z", moderator="g", mediator="z", resamples=200)
    alone = Refit(Y, X)
    estimates = np.array([alone.b[1], FULL.b[1]])
    margins = np.array([alone.critical_t * alone.errors[1], FULL.critical_t * FULL.errors[1]])
    both = around(estimates, margins)
    for figure in ("adjustment", "confounding", "mediation"):
        assert intervals(result, figure)[:2] == both
    low, indirect, high = intervals(result, "mediation")[2]
    assert indirect == pytest.approx(Refit(Z, X).b[1] * FULL.b[2])
    assert low < indirect < high < 0
    in_b = GROUP == "b"
    x_in_a = np.where(in_b, 0, X)
    x_in_b = np.where(in_b, X, 0)
    crossed = Refit(Y, x_in_a, x_in_b, Z, in_b)
    assert intervals(result, "slopes") == around(crossed.b[1:3], crossed.critical_t * crossed.errors[1:3])
    assert "moves by more than 10%" in result.tables["confounding"].note
    assert result.tables["interaction"].note.startswith("The effect of x is not shown to differ with g")

    data = dataset(y=Y + 3 * x_in_b, x=X, g=GROUP, idle=IDLE)
    moderated = analyse("effect", data, formula="y ~ x", of="x", moderator="g", confounder="idle")
    assert moderated.tables["interaction"].note == "The effect of x differs with g (p < 0.001)."
    assert "moves by 10% or less" in moderated.tables["confounding"].note


def readings(y):
    return values(analyse("diagnose", dataset(y=y, x=X), formula="y ~ x"), "checks", "reading")


def test_the_readings_of_the_checks():
    assert readings(X + IDLE) == [
        "No sign of unequal spread",
        "No sign of non-normal errors",
        "No clear pattern in the order of rows",
    ]
    assert readings(NOISE * (X - X.min()) ** 2)[0] == "Unequal spread: try HC3"
    assert readings(np.exp(NOISE))[1] == "Evidence of non-normal errors"
    assert readings(np.cumsum(NOISE))[2] == "Neighbouring rows are related"
    assert readings(NOISE - np.roll(NOISE, 1))[2] == "Neighbouring rows are related"


def test_the_residual_plots():
    result = analyse("diagnose", DATA, formula=MODEL)
    expected = {
        "residuals": (FULL.fitted, FULL.residuals),
        "qq": (stats.norm.ppf((np.arange(N) + 0.5) / N), np.sort(FULL.standardized)),
        "spread": (FULL.fitted, np.sqrt(abs(FULL.standardized))),
        "leverage": (FULL.leverage, FULL.standardized),
    }
    for figure, (x, y) in expected.items():
        (points,) = layers(result, figure, Points)
        assert points.x == pytest.approx(x)
        assert points.y == pytest.approx(y)


def test_the_contours_lie_where_cooks_distance_has_their_value():
    result = analyse("diagnose", dataset(y=Y, x=[12, *X[1:]]), formula="y ~ x")
    assert result.figures["leverage"].title == "Leverage, with Cook's D of 0.5 and 1 dashed"
    for line, distance in zip(layers(result, "leverage", Line), (0.5, 1), strict=True):
        leverage = np.array(line.x)
        residual = np.array(line.y)
        cooks = residual**2 * leverage / (1 - leverage) / 2
        assert cooks[np.isfinite(cooks)] == pytest.approx(distance)


def test_the_partial_residuals():
    result = analyse("partial", DATA, formula=MODEL, coefficient="z")
    assert layers(result, "partial", Points)[0].y == pytest.approx(FULL.residuals + FULL.b[2] * (Z - Z.mean()))
    for figure in ("added", "partial"):
        line = layers(result, figure, Line)[0]
        assert np.polyfit(line.x, line.y, 1)[0] == pytest.approx(FULL.b[2])


def test_the_lines_of_a_relation_and_their_reversal():
    in_b = GROUP == "b"
    x = X + np.where(in_b, 8, 0)
    y = NOISE - X + np.where(in_b, 16, 0)
    result = analyse("relation", dataset(y=y, x=x, g=GROUP), formula="y ~ x", colour="g")
    lines = [np.polyfit(x[rows], y[rows], 1) for rows in (slice(None), ~in_b, in_b)]
    assert values(result, "groups", "slope") == pytest.approx([line[0] for line in lines])
    for drawn, line in zip(layers(result, "relation", Line), lines, strict=True):
        assert drawn.y == pytest.approx(np.polyval(line, drawn.x))
    assert result.tables["groups"].note == "The slope reverses in 2 of the 2 groups, so the overall line may mislead."
    assert analyse("relation", DATA, formula="y ~ x", colour="g").tables["groups"].note == ""


def test_the_verdicts_and_bars_of_inflation():
    twin = X + IDLE / 10
    result = analyse("vif", dataset(y=Y, x=X, z=Z, twin=twin), formula="y ~ .")
    inflation = np.linalg.inv(np.corrcoef([X, Z, twin])).diagonal()
    of_x, of_z, of_twin = np.log10(inflation)
    low, high = layers(result, "vif", Boxes)
    assert [*low.right, *high.right] == pytest.approx([of_z, of_x, of_twin])
    assert result.tables["vif"].note.startswith("Above 5: x and twin.")
    assert values(result, "conditioning", "entangled")[0] == "x and twin"
    assert analyse("vif", DATA, formula=MODEL).tables["vif"].note == "No term is above 5."


def test_the_advice_and_curve_of_box_cox():
    y = np.exp(X + NOISE / 5)
    result = analyse("boxcox", dataset(y=y, x=X), formula="y ~ x")
    assert notices(result)["box-cox"] == "The simple power that suits best gives log(y)."
    (curve,) = layers(result, "profile", Line)
    for power, height in zip(curve.x[::40], curve.y[::40], strict=True):
        residuals = Refit(special.boxcox(y, power), X).residuals
        expected = stats.norm.logpdf(residuals, scale=residuals.std()).sum() + (power - 1) * np.log(y).sum()
        assert height == pytest.approx(expected, rel=1e-5)


def test_the_shifts_of_an_exclusion():
    result = analyse("exclusion", DATA, formula=MODEL, without=(1, 2))
    shifts = (Refit(Y[2:], X[2:], Z[2:]).b - FULL.b) / FULL.errors
    assert layers(result, "shifts", Boxes)[0].right == pytest.approx(shifts)
    assert result.tables["exclusion"].title == "Without 2 rows of the model"


def test_the_residuals_are_drawn_against_the_best_addition():
    result = analyse("additions", DATA, formula="y ~ x")
    assert result.figures["residuals"].title == "Residuals against z"
    (points,) = layers(result, "residuals", Points)
    assert points.x == pytest.approx(Z)
    assert points.y == pytest.approx(Refit(Y, X).residuals)


def test_the_distribution_of_a_column():
    (bins,) = layers(analyse("summary", DATA, column="x"), "distribution", Boxes)
    centres = (np.array(bins.left) + bins.right) / 2
    nearest_bin = abs(X[:, None] - centres).argmin(axis=1)
    assert bins.top == np.bincount(nearest_bin).tolist()
    assert sum(bins.top) == N
    levels = analyse("summary", dataset(g=["b", "a", "b", None]), column="g")
    assert levels.figures["distribution"].y.names == ["a", "b"]
    assert layers(levels, "distribution", Boxes)[0].right == [1, 2]


def test_the_heat_map_and_the_scatterplot_matrix():
    result = analyse("correlations", DATA, columns=("x", "y"))
    assert np.array(result.figures["heat"].layers[0].values) == pytest.approx(np.corrcoef(X, Y))
    points = layers(result, "matrix", Points)[0]  # in the top row, where the axis runs downwards
    assert np.corrcoef(points.x, Y)[0, 1] == pytest.approx(1)
    assert np.corrcoef(points.y, X)[0, 1] == pytest.approx(-1)


ODD = dataset(
    y=Y,
    x=X,
    z=Z,
    twin=X + IDLE / 10,
    lone=["only", *["rest"] * 79],
    a=[f"a{row % 40}" for row in range(N)],
    b=[f"b{row // 2}" for row in range(N)],
)


@pytest.mark.parametrize(
    ("code", "name", "options", "words"),
    [
        ("not-estimable", "fit", {"formula": "y ~ x + z + I(x + z)"}, "(x + z) = x + z"),
        ("perfect-fit", "fit", {"formula": "I(2 * x) ~ x"}, "fits perfectly"),
        ("full-leverage", "diagnose", {"formula": "y ~ lone"}, "1 row with a leverage of 1"),
        ("vif-estimable-only", "vif", {"formula": "y ~ x + z + I(x + z)"}, "estimable columns alone"),
        ("vif-intercept", "vif", {"formula": "y ~ 0 + x + z"}, "as if the model had an intercept"),
        ("vif-interactions", "vif", {"formula": "y ~ x * z"}, "by construction"),
        ("prune-kept", "vif", {"formula": "y ~ x + twin", "prune": 5, "force": ("x", "twin")}, "x and twin"),
        ("one-equation", "equations", {"formula": "y ~ a + b"}, "over 1,000 combinations"),
        ("not-tried", "additions", {"formula": "y ~ a + cut(x, 9)"}, "Not tried: 1 term"),
    ],
)
def test_notices(code, name, options, words):
    assert words in notices(analyse(name, ODD, **options))[code]


def test_only_so_many_variables_are_correlated():
    data = dataset(**{f"x{place}": [1, place, 3] for place in range(501)})
    assert notices(analyse("correlations", data))["variables-cut"] == "Only the first 500 variables are shown."
