"""The table that tests/reference/effects.R makes too."""

from dataclasses import replace

import numpy as np

from tests.support import dataset

ROW = np.arange(1, 241)
NOISE = np.sin(ROW**2.0)
X = (ROW * 37) % 101
Z = 1 + (ROW * 11) % 47
G = np.array(list("abc"))[ROW % 3]
FLAG = (ROW // 7) % 2
DAY = 18000 + 5 * ROW
COLUMNS = {
    "x": X,
    "z": Z,
    "g": G,
    "flag": FLAG,
    "day": DAY,
    "rare": np.where(ROW <= 3, "odd", G),
    "line": 5000 + 30 * X - 200 * Z + 400 * (G == "b") + 900 * (ROW <= 3) + 150 * FLAG + 500 * NOISE,
    "growth": np.exp(3 + 0.003 * X - 0.5 * np.log(Z) + 0.9 * (G == "c") + 0.0002 * (DAY - 18000) + 0.1 * NOISE),
    "hill": 100 - (X - 60) ** 2 / 50 + 5 * NOISE,
    "bend": X**2 / 50 + 5 * NOISE,
    "wave": 10 * np.sin(X / 12) + NOISE,
    "mixed": X * (1 - 1.5 * (G == "c")) + 10 * NOISE,
}


def table(units=None, **more):
    data = dataset(**{name: np.asarray(cells).tolist() for name, cells in (COLUMNS | more).items()})
    columns = {**data.columns, "day": replace(data.columns["day"], kind="date")}
    for name, unit in (units or {}).items():
        columns[name] = replace(columns[name], unit=unit)
    return replace(data, columns=columns)


UNIFORM = ((7919 * ROW**2 + 104729 * ROW) % 1009 + 0.5) / 1009
HOURS = 1 + ROW % 5


def chances_table(**more):
    """With the yes/no and count responses that tests/reference/chances.R makes too."""

    def happens(log_odds):
        return np.where(1 / (1 + np.exp(-log_odds)) > UNIFORM, "Yes", "No")

    return table(
        hours=HOURS,
        left=happens(-2.5 + 0.03 * X + 1.2 * (G == "c") - 0.02 * Z),
        crossed=happens((X - 50) * np.where(G == "c", -0.05, 0.05)),
        humped=happens(1.5 - (X - 50) ** 2 / 400),
        claims=np.floor(-np.log(UNIFORM) * HOURS * np.exp(0.015 * X + 0.7 * (G == "b") - 1)),
        **more,
    )
