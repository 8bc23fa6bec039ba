"""Series with known answers."""

import json
from dataclasses import replace

import numpy as np
from scipy.signal import lfilter

from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.data.steps import SetGroups, SetTime
from regsel_desktop.design.formula import read_formula
from regsel_desktop.models.fitting import fit_models
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.progress import Progress
from regsel_desktop.project.requests import Request
from tests.support import ROOT, dataset, project_from

IN_R = json.loads((ROOT / "tests" / "reference" / "time.json").read_text())
TIME = SetTime(column="date")
SHOPS = SetGroups(column="shop")


def one_series(*steps, more=""):
    """110 month ends, in no order. `more` lines have a date, x, y, w and count."""
    return project_from(IN_R["one"] + more, steps=(TIME, *steps)).data


def panel(*steps, more=""):
    """Three shops, each for 24 months. Lines begin with the shop."""
    return project_from(IN_R["panel"] + more, steps=(TIME, SHOPS, *steps)).data


def asked(name, data, **options):
    """The result as people read it."""
    analysis = analysis_named(name)
    return Request(analysis, data, analysis.options(**options)).run(Progress())


def autoregressive(random, correlation, length, count=1):
    """A row for each of several stationary series."""
    shocks = random.normal(size=(count, length))
    shocks[:, 0] /= np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], shocks)


def in_time(**columns):
    """From arrays with a row for each series. The columns t and g are added."""
    count, length = next(iter(columns.values())).shape
    flat = {name: values.ravel().tolist() for name, values in columns.items()}
    data = dataset(**flat, t=list(range(length)) * count, g=np.repeat(range(count), length).tolist())
    return replace(data, time="t", groups="g" if count > 1 else None)


def fitted(data, formula, **spec):
    return fit_models(data, [read_formula(formula, data)], ModelSpec(**spec), Progress())[0]


def rejections(trial, count):
    """The share of each p-value of a trial that is below 5%."""
    random = np.random.default_rng(1)
    return (np.array([trial(random) for _ in range(count)]) < 0.05).mean(axis=0)
