"""Every analysis on rows in groups and in time, as the window asks for it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from regsel_desktop.analyses.catalogue import CATALOGUE
from regsel_desktop.cli.output import as_text
from regsel_desktop.data.steps import HoldOut, SetGroups, SetTime
from regsel_desktop.design.formula import read_formula
from regsel_desktop.design.frame import build_frame, pooling
from regsel_desktop.design.matrix import build_design
from regsel_desktop.engine.families import Family, Response
from regsel_desktop.engine.generalized.irls import fit_matrix
from regsel_desktop.engine.resampling.dependence import Dependence
from regsel_desktop.engine.resampling.noise import RowNoise, SerialNoise
from regsel_desktop.engine.resampling.simulation import draws_of
from regsel_desktop.messages import Refusal
from regsel_desktop.models.candidates import scorer_of
from regsel_desktop.models.fitting import resolved
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.progress import Progress
from regsel_desktop.project.state import KeptModel
from tests.analyses.test_every_kind import run
from tests.analyses.time_support import autoregressive
from tests.export.support import csv_of, project_of
from tests.support import dataset, notices, values

GROUPS = SetGroups(column="site")
TIME = SetTime(column="date")
MIXED = "y ~ x + z + g + (1 | site)"
OPTIONS = {
    "validate": {"folds": 2, "trials": 20, "resamples": 20, "rivals": []},
    "hypothesis": {"equations": ["x = z"]},
    "exclusion": {"without": [2, 3]},
    "effect": {"of": "x", "moderator": "g"},
}


def columns(sites=4, months=24, correlation=0.6, seed=1):
    random = np.random.default_rng(seed)
    x, z = random.normal(size=(2, sites, months)).round(2)
    centre = x + 2 * random.normal(size=(sites, 1)) + autoregressive(random, correlation, months, sites)
    centre = centre.ravel()
    return {
        "x": x.ravel(),
        "z": z.ravel(),
        "g": random.choice(list("abc"), len(centre)),
        "w": np.resize([1, 2, 3], len(centre)),
        "site": np.repeat([f"s{site}" for site in range(sites)], months),
        "date": np.tile(np.arange("2020-01", months, dtype="datetime64[M]").astype("datetime64[D]"), sites),
        "y": (20 + centre).round(3),
        "left": np.where(random.logistic(size=len(centre)) < centre / 2, "Yes", "No"),
        "claims": random.poisson(np.exp(1 + 0.3 * centre)),
    }


def project(formula, table=None, options=OPTIONS, **settings):
    source = csv_of(table or columns())
    kept = (KeptModel(name="Small", formula=formula.replace(" + z", "")),)
    response = formula.split(" ~ ")[0]
    return project_of(source, formula, source, options=options | {"build": {"column": response}}, kept=kept, **settings)


def with_odd_dates():
    """One is repeated, and two are blank."""
    table = columns(1, 48)
    dates = table["date"].astype(str)
    dates[5] = dates[4]
    dates[[3, 17]] = ""
    return table | {"date": dates}


NO_MODEL = {"summary", "relation", "series", "correlations", "ledger"}
ONLY_NUMBERS = {"partial", "boxcox"}
# Each with the analyses that refuse it.
CASES = {
    "a panel, weighted and held out": (
        lambda: project(f"{MIXED} + lag(y)", steps=(GROUPS, TIME, HoldOut(last=4)), weights="w", se="auto"),
        set(),
    ),
    "yes/no, with shared periods": (lambda: project("left ~ x + z + g", steps=(TIME,), se="HAC"), ONLY_NUMBERS),
    "counts, clustered": (
        lambda: project("claims ~ x + z + g", columns(8, 6), steps=(GROUPS,), se="cluster", family="poisson"),
        ONLY_NUMBERS,
    ),
    "repeated and blank dates": (lambda: project("y ~ x + z + g", with_odd_dates(), steps=(TIME,), se="auto"), set()),
    "one group": (lambda: project(MIXED, columns(1, 30), steps=(GROUPS,)), set(CATALOGUE) - NO_MODEL),
    "one row in each group": (lambda: project(MIXED, columns(30, 1), steps=(GROUPS,)), set(CATALOGUE) - NO_MODEL),
}


@pytest.mark.parametrize("case", CASES)
def test_every_analysis_answers_or_refuses(case):
    make, expected = CASES[case]
    made = make()
    refused = set()
    for name in CATALOGUE:
        try:
            result = run(made, name)
        except Refusal:
            refused.add(name)
            continue
        assert " nan" not in as_text(result), name
        for table in result.tables.values():
            for key in {"t", "z", "f", "chi2"} & {field.key for field in table.fields}:
                assert not table.rows or any(key in row for row in table.rows), (name, table.name, key)
    assert refused == expected


def test_driscoll_kraay_errors_of_a_yes_no_model_are_shown_with_t_and_f():
    result = run(project("left ~ x + z", steps=(TIME,), se="HAC"), "fit")
    assert "t" in [field.key for field in result.tables["coefficients"].fields]
    assert "f" in [field.key for field in result.tables["summary"].fields]
    estimates, errors, ts = (values(result, "coefficients", key) for key in ("estimate", "std_error", "t"))
    assert ts == pytest.approx(np.divide(estimates, errors))


@pytest.mark.parametrize("name", ["fit", "compare", "publication", "exclusion", "effect", "additions"])
def test_p_values_that_ignore_a_panels_autocorrelation_come_with_a_warning(name):
    assert "autocorrelated" in notices(run(project(MIXED, steps=(GROUPS, TIME)), name))
    assert "autocorrelated" not in notices(
        run(project(MIXED, columns(correlation=0, seed=2), steps=(GROUPS, TIME)), name)
    )


def test_a_test_that_cannot_be_made_beside_a_lagged_response_is_not_passed():
    made = project(f"{MIXED} + lag(y)", steps=(GROUPS, TIME))
    assert "biased in series as short as these (about 23 rows each)" in notices(run(made, "fit"))["dynamic-panel"]
    card = {row["name"]: row for row in run(made, "findings").tables["report_card"].rows}
    assert card["Carry-over"]["passed"] is None
    assert values(run(made, "diagnose"), "checks", "reading")[-1].startswith("Not valid with a lag of the response")


def test_groups_have_no_baseline_and_are_not_offered_for_pooling():
    assert "The baseline level was a for g." in run(project(MIXED, steps=(GROUPS,)), "fit").record.sentences
    data = dataset(y=range(22), site=list("a" * 10 + "b" * 10 + "cd"))
    assert pooling(build_frame(data, [read_formula("y ~ site", data)], None))
    assert pooling(build_frame(data, [read_formula("y ~ (1 | site)", data)], None)) is None


@pytest.mark.parametrize(
    ("kept", "steps", "reason"),
    [
        ("y ~ x + site", (GROUPS,), "cannot predict a site that is held out whole"),
        ("y ~ x + site", (GROUPS, HoldOut()), "cannot predict a site that is held out whole"),
        ("y ~ x + site", (GROUPS, TIME), None),
        ("y ~ lag(x)", (GROUPS,), "Set Time"),
    ],
)
def test_a_model_that_was_kept_under_other_groups_or_time_does_not_stop_a_validation(kept, steps, reason):
    made = project(MIXED, columns(8, 12), steps=steps)
    result = run(replace(made, settings=made.settings.but(kept=(KeptModel(name="Old", formula=kept),))), "validate")
    assert ("Old" in values(result, "error", "label")) == (reason is None)
    if reason:
        assert reason in notices(result)["model-skipped"]


def test_build_names_the_tests_of_a_mixed_search():
    sentences = run(project(MIXED, columns(12, 5), steps=(GROUPS,)), "build").record.sentences
    assert any("built by stepwise likelihood-ratio tests" in sentence for sentence in sentences)


def test_the_mediators_lack_of_group_levels_is_not_said_of_the_response():
    table = columns()
    table["z"] = np.resize(table["z"][:24], 96)  # the same in every site
    options = {"effect": {"of": "x", "mediator": "z", "resamples": 20}}
    assert "zero-group-sd" in notices(run(project("z ~ x + g + (1 | site)", table, steps=(GROUPS,)), "fit"))
    assert "zero-group-sd" not in notices(run(project(MIXED, table, options, steps=(GROUPS,)), "effect"))


def test_explore_shows_the_slope_of_a_date_per_year():
    table = columns(1, 36)
    days = table["date"].astype(float)
    lines = run(project("y ~ date", table | {"y": days / 10}), "relation").tables["groups"]
    assert "Slope per year" in [field.label for field in lines.fields]
    assert lines.shown_rows[0]["slope"] == pytest.approx(36.525, rel=1e-4)
    assert lines.rows[0]["slope"] == pytest.approx(0.1)


def test_explore_says_that_its_intervals_ignore_the_groups():
    assert "no regard to site" in notices(run(project("y ~ g", steps=(GROUPS,)), "relation"))["plain-intervals"]
    assert not notices(run(project("y ~ g"), "relation"))


@pytest.mark.parametrize("response", ["y", "left"])
def test_a_lasso_takes_as_long_as_it_would_without_the_random_intercept(response):
    data = project(MIXED).data

    def costs(text):
        formula = read_formula(text, data)
        design = build_design(formula, build_frame(data, [formula], None))
        return scorer_of(design, resolved(design, ModelSpec(), Progress()), Progress()).costs

    assert costs(f"{response} ~ x + z + (1 | site)").tuned_penalty == pytest.approx(
        costs(f"{response} ~ x + z").tuned_penalty, rel=0.1
    )


def test_shuffles_of_a_noisy_walk_beside_a_locked_trend_hold_their_level():
    random = np.random.default_rng(0)
    length = 100
    series = Dependence(length, None, np.arange(length)).series
    rejections = 0
    for _ in range(600):
        walks = random.normal(size=(5, length)).cumsum(axis=1) + 2 * random.normal(size=(5, length))
        y, *others = series.detrended(walks)
        axes = np.linalg.qr(np.transpose(others))[0]
        responses = np.vstack([y, SerialNoise.of(RowNoise(y, np.ones(length)), series).draw(random, 39)])
        r2 = ((responses @ axes) ** 2).sum(axis=1) / (responses**2).sum(axis=1)
        rejections += (r2 >= r2[0]).sum() <= 2
    assert 0.015 < rejections / 600 < 0.065


def rejections_of_counts(persistence, trials, length=80, effect=0.0):
    """At 5%, of three series that drift as the counts do. The first has this effect."""
    random = np.random.default_rng(0)
    dependence = Dependence(length, None, np.arange(length))
    rejections = 0
    for _ in range(trials):
        own, *others = lfilter([1], [1, -persistence], random.normal(size=(4, length)))
        y = random.poisson(20 * np.exp(0.1 * (own - own.mean()) + effect * others[0])).astype(float)
        response = Response(y, np.ones(length), np.zeros(length), Family("poisson"))
        draws = draws_of(response, fit_matrix(dependence.periods[:, None] / length, response, True).eta, dependence)
        counts = [y, *(draws.draw(random) for _ in range(19))]
        responses = np.array([dependence.series.detrended(np.sqrt(each)) for each in counts])
        axes = np.linalg.qr(np.transpose([dependence.series.detrended(each) for each in others]))[0]
        r2 = ((responses @ axes) ** 2).sum(axis=1) / (responses**2).sum(axis=1)
        rejections += r2.argmax() == 0
    return rejections / trials


def test_draws_of_counts_that_follow_a_walk_hold_about_their_level_and_keep_their_power():
    assert 0.02 < rejections_of_counts(1, trials=500) < 0.085
    assert rejections_of_counts(0.7, trials=60, effect=0.1) > 0.6
