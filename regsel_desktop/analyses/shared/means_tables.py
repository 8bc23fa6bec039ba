"""Adjusted means and their comparisons, as tables."""

from dataclasses import replace

import numpy as np

from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.coefficients import ratio_columns, ratio_fields
from regsel_desktop.analyses.shared.response_scale import ResponseScale, response_scale
from regsel_desktop.arrays import Floats
from regsel_desktop.design.labels import TIMES
from regsel_desktop.messages import counted
from regsel_desktop.models.means import Comparisons, Means, all_pairs, slices
from regsel_desktop.models.transform_link import transform_link
from regsel_desktop.results.formatting import is_undefined, number_in, percent
from regsel_desktop.results.tables import Field, Row, Table, rows_of
from regsel_desktop.units import PERCENT

MAX_UNSORTED = 8  # with more levels, the highest means and the clearest differences come first
NOT_ESTIMABLE = "Not estimable"
ROWS = Field("n", "Rows", "count", "The rows of the data that have this level.")
LETTERS = Field("letters", "Group", "text", "Levels that share no letter differ clearly.")
UNDONE = Field("back_transformed", "Transformed back", "number", "The adjusted mean in the units of the data.")
EQUAL_WEIGHTS = "Equal weights"
OBSERVED_NOTE = (
    f"Other categories count as often as they occur. Under {EQUAL_WEIGHTS}, their rare levels count as much as common "
    "ones, as in R's emmeans."
)
LEVEL = Field("level", "Level", "text", "The level that is compared.")
AGAINST = Field("against", "Against", "text", "The level that it is compared with.")
WITHIN = Field("within", "Within", "text", "Where the other categories are held.")
P = Field("p", "p", "p", "The chance of so large a difference among all these comparisons, if none were real.")
MEANS_HELP = (
    "An adjusted mean is the model's prediction for a level, with other numbers at their means and the same mix of the "
    "other categories, so that all levels are compared on the same footing. It can be far from the level's plain "
    "average. Levels that share a letter were not shown to differ, which does not make them equal."
)
PAIRS_HELP = (
    "Each row is one level's adjusted mean set against another's. The intervals and p-values allow for the number of "
    "comparisons, so a difference is clear if its interval leaves out {none}."
)


def means_table(
    means: Means, observed: Means | None, letters: list[str] | None, control: int | None, level: float
) -> Table:
    """`mean` and its interval are always those of emmeans. If there are `observed` means, people read those first."""
    scale = _scale(means)
    found = (observed or means).estimates
    mean = Field("mean", "Adjusted mean", "number", f"The model's {scale.label} for this level.", may_differ=True)
    amounts = [mean, *fields.interval(level)]
    keys = [field.key for field in amounts]
    columns = dict(zip(keys, _with_interval(means, level), strict=True))
    notes = []
    if observed:
        keys = ["observed_mean", "observed_low", "observed_high"]
        columns |= zip(keys, _with_interval(observed, level), strict=True)
        amounts = [replace(field, key=key) for field, key in zip(amounts, keys, strict=True)]
        if np.isfinite(columns["mean"]).any():
            amounts.append(
                replace(mean, label=EQUAL_WEIGHTS, help="With all levels of other categories counting equally.")
            )
            notes.append(OBSERVED_NOTE)
        else:
            notes.append("Other categories count as often as they occur.")
    amounts = [replace(field, unit=scale.unit) for field in amounts]
    if not (observed or scale.family or scale.log_base):
        columns["std_error"] = found.std_error
        amounts.insert(1, replace(fields.STD_ERROR, unit=scale.unit.of_differences))
    if not scale.log_base and (link := transform_link(means.margins.fit)):
        columns[UNDONE.key] = link.mean(found.estimate)
        amounts.append(UNDONE)
    rows = rows_of(level=means.labels, n=means.counts, **columns, option_value=means.labels)
    _mark_blanks(rows, keys[0])
    name = TIMES.join(variable.name for variable in means.variables)
    shown = [replace(LEVEL, label=name, help="A level, or a combination of levels."), ROWS, *amounts]
    if letters:
        shown.append(LETTERS)
        rows = [{**row, "letters": own} for row, own in zip(rows, letters, strict=True)]
        notes.insert(0, f"Levels that share no letter differ by Tukey's test at {percent(1 - level)}.")
    if control is not None:
        rows[control]["strong"] = True
        notes.append(f"The control is {means.labels[control]}.")
    notes += _scale_notes(means)
    if np.isnan(found.estimate).any():
        notes.append("A mean is not estimable if it needs a combination of values that the data lack.")
    if len(rows) > MAX_UNSORTED:
        rows = [rows[place] for place in np.argsort(-found.estimate, kind="stable")]
    picks = None if control is None else "control"
    title = f"{scale.heading} by {name}, adjusted"
    return Table("means", title, tuple(shown), rows, " ".join(notes), picks=picks, help=MEANS_HELP)


def _scale_notes(means: Means) -> list[str]:
    scale = _scale(means)
    formula = means.margins.fit.design.formula
    notes = []
    if scale.log_base is not None:
        notes.append("With the logarithm undone, these are geometric means.")
    if scale.family and formula.offsets:
        notes.append("The offset is held at its mean.")
    if scale.family and formula.grouping:
        notes.append(f"These are for a typical {formula.grouping.name}, and differ from the average over all of them.")
    return notes


def _with_interval(means: Means, level: float) -> list[Floats]:
    found = means.estimates
    return [_scale(means).shown(values) for values in (found.estimate, *found.interval(level))]


def pairs_table(means: Means, pairs: Comparisons, control: int | None, level: float) -> Table:
    """`estimate` and its interval are on the model's scale. For a log response, people read `change` instead.

    With a link they read `ratio`.
    """
    scale = _scale(means)
    labels = np.array(means.labels, dtype=object)
    is_clear = pairs.p < 1 - level
    linear = {"estimate": pairs.differences.estimate, "ci_low": pairs.low, "ci_high": pairs.high}
    columns = {
        "level": labels[pairs.level],
        "against": labels[pairs.against],
        **linear,
        "std_error": pairs.differences.std_error,
        "p": pairs.p,
        "strong": is_clear,
    }
    difference = Field("estimate", "Difference", "number", "The level's adjusted mean less the other's.")
    low, high = fields.interval(level)
    text = PAIRS_HELP.format(none="1" if scale.ratio else "zero")
    if scale.ratio:
        columns |= ratio_columns(linear)
        amounts = list(
            ratio_fields(replace(scale.ratio, help="The level against the other. 1 is no difference."), level)
        )
    elif scale.log_base is None:
        amounts = [replace(each, unit=scale.unit.of_differences) for each in (difference, fields.STD_ERROR, low, high)]
    else:
        columns["change"] = scale.compared(pairs.differences.estimate) - 1
        columns["change_low"] = scale.compared(pairs.low) - 1
        columns["change_high"] = scale.compared(pairs.high) - 1
        amounts = [
            Field("change", "Difference", "number", "How far the level lies above the other.", unit=PERCENT),
            replace(low, key="change_low", unit=PERCENT),
            replace(high, key="change_high", unit=PERCENT),
        ]
    rows = rows_of(**columns)
    _mark_blanks(rows, "estimate")
    if len(labels) > MAX_UNSORTED:
        rows = [rows[place] for place in np.argsort(-abs(pairs.differences.statistic), kind="stable")]
    note = ""
    if tested := int(np.isfinite(pairs.p).sum()):
        note = (
            f"Clear differences at the {percent(level)} level: {is_clear.sum():,} of {counted(tested, 'comparison')}."
        )
        note += least_clear_difference(means, pairs)
    if control is None:
        title = "All pairs, by Tukey's method"
    else:
        title = f"Each level against {labels[control]}, by Dunnett's method"
        text += " Click a level in the table of means to make it the control."
    return Table("pairs", title, (LEVEL, AGAINST, *amounts, P), rows, note, help=text)


def within_tables(means: Means, level: float) -> tuple[Table, ...]:
    """Of a crossing: each variable's pairs at each setting of the others. None unless the model lets those differ."""
    places = {variable.place for variable in means.variables}
    if not any(partner.place in places for place in places for partner in means.margins.partners([place])):
        return ()
    rows: list[Row] = []
    for variable, setting, own in slices(means.variables):
        part = Means(means.margins, (variable,), means.rows[own])
        table = pairs_table(part, all_pairs(part, level), None, level)
        rows += [{"within": setting, **row} for row in table.rows]
    title = "Pairs within each level of the other factor"
    note = "Tukey's method allows for the pairs within one level, and not for the number of levels."
    return (replace(table, name="within", title=title, fields=(WITHIN, *table.fields), rows=rows, note=note),)


def least_clear_difference(means: Means, pairs: Comparisons) -> str:
    """A sentence, where all comparisons are equally precise, as in a balanced trial."""
    scale = _scale(means)
    margins = (pairs.high - pairs.low) / 2
    if scale.ratio or scale.log_base is not None or len(margins) < 2 or not np.allclose(margins, margins[0], atol=0):
        return ""
    return f" A difference is clear if it exceeds {number_in(margins[0], scale.unit.of_differences)}."


def _scale(means: Means) -> ResponseScale:
    return response_scale(means.margins.fit)


def _mark_blanks(rows: list[Row], key: str) -> None:
    for row in rows:
        if is_undefined(row[key]):
            row["blank"] = NOT_ESTIMABLE
