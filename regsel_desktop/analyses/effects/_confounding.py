"""The effect of interest without and with a possible confounder."""

from dataclasses import replace

import numpy as np

from regsel_desktop.analyses.effects._interest import Interest, effect_figure, values_of
from regsel_desktop.arrays import Floats
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.results.result import Section, View
from regsel_desktop.results.tables import Field, Row, Table

VIEW = View("confounder", "Confounder")
MODEL = Field("model", "Model", "text", "Without the third variable, or with it.")
CHANGE = Field("change", "Change (%)", "score", "How much the estimate moves, as a percentage of the one without.")
ODDS_CAUTION = (
    "An odds ratio moves away from 1 when any strong predictor is added, even one that confounds nothing. So the usual "
    "rule of a 10% change cannot show that {name} is a confounder. Decide by what causes what, which data cannot show."
)
ODDS_HELP = "The same odds ratio, from the model without the third variable and from the model with it."
HELP = "If the estimate moves much once the third variable is in the model, part of it was that variable's."


def confounding(interest: Interest, name: str | None) -> Section:
    if name is None:
        return Section(VIEW, text="Choose a variable that may drive both the term of interest and the response.")
    before = interest.rows(f"Without {name}", interest.without(name))
    after = interest.rows(f"With {name}", interest.beside(name))
    old = values_of(before, "estimate")
    new = values_of(after, "estimate")
    changes = 100 * ratio(new - old, abs(old))
    rows: list[Row] = [{"model": f"Without {name}", **row} for row in before]
    for row, change in zip(after, changes.tolist(), strict=True):
        rows.append({"model": f"With {name}", **row, "change": change})
    if np.isnan(new).any():
        note = f"{interest.label} depends exactly on {name} and the other terms, so their effects cannot be told apart."
    elif interest.spec.family == "binomial":
        note = ODDS_CAUTION.format(name=name)
    else:
        note = _verdict(name, changes, reverses=len(old) == 1 and old[0] * new[0] < 0)
    title = f"{interest.label} without and with {name}"
    table = Table("confounding", title, (MODEL, *interest.shown, CHANGE), rows, note, help=HELP)
    if interest.spec.family == "binomial":
        table = replace(table, fields=(MODEL, *interest.shown), help=ODDS_HELP)
    return Section(VIEW, (table,), (effect_figure(interest, "confounding", rows, "model"),))


def _verdict(name: str, changes: Floats, reverses: bool) -> str:
    extent = "more than 10%, a common sign of confounding" if (abs(changes) > 10).any() else "10% or less"
    caveat = "Whether to adjust depends on what causes what, which data cannot show."
    verb = "changes its sign and moves" if reverses else "moves"
    return f"With {name}, the estimate {verb} by {extent}. {caveat}"
