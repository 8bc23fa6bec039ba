"""The tables and the figure of held-out error."""

from dataclasses import asdict

import numpy as np

from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.validation._contest import Measured
from regsel_desktop.analyses.validation._measure import measure_of
from regsel_desktop.models.candidates import Candidates
from regsel_desktop.results.figures import Axis, Figure, Layer, Points, Rule, numbers, segments
from regsel_desktop.results.tables import Field, Row, Table, rows_of

PROCEDURE = Field("label", "Procedure", "text", "Each is done anew on the training rows of every fold.")
MEAN_TERMS = Field("mean_terms", "Terms", "number", "How many it used, on average over the folds.")
ABOUT_MISSES = "The typical miss is the average gap between prediction and truth; "
ABOUT_MEASURES = {
    "gaussian": f"{ABOUT_MISSES}RMSE is like it, but counts large misses more. Lower is better",
    "binomial": (
        "AUC tells how well it sorts the rows by risk, and higher is better. Log loss and the Brier score also ask "
        "that the chances be right. Lower is better for those"
    ),
    "poisson": f"{ABOUT_MISSES}the deviance judges a miss by the size of the count. Lower is better",
    "negbin": f"{ABOUT_MISSES}log loss tells how unlikely the model found the counts. Lower is better",
}
PRESS_HELP = (
    "Each row of the data is predicted by the model fitted to all the others. A predicted R² far below R² means that "
    "the model follows noise. These figures do not allow for a search: the table of held-out error does."
)
PRESS_FIELDS = (
    Field("label", "Model", "text", "A fixed model, whose terms stay the same whichever row is left out."),
    fields.R2,
    Field("press", "PRESS", "number", "The sum of squared errors when each row is predicted from all others."),
    Field("predicted_r2", "Predicted R²", "share", "1 less PRESS over the total sum of squares."),
)


def winner(measured: Measured) -> int:
    """The place of the lowest error. The user's own model cannot win, since it may have been chosen on these rows."""
    losses = measured.found.procedures.mean_loss
    may_win = np.array([not entrant.is_users for entrant in measured.entrants.values()]) & np.isfinite(losses)
    return int(np.argmin(np.where(may_win, measured.found.procedures.error, np.inf)))


def error_table(candidates: Candidates, measured: Measured, best: int | None) -> Table:
    entrants = measured.entrants.values()
    measure = measure_of(candidates)
    rows = rows_of(
        procedure=measured.entrants,
        label=[entrant.label for entrant in entrants],
        **measured.misses.values,
        **measure.columns(measured.found.procedures),
        r2=measured.honest_r2,
        mean_terms=measured.found.terms,
        strong=[place == best for place in range(len(entrants))],
        role=["fixed" if entrant.formula else "searched" for entrant in entrants],
    )
    note = " ".join([f"By {measured.split.how}.", *measured.conventions])
    yardstick = measured.standard.best
    if best is None:
        note += " Each procedure was trained on the other rows."
    elif any(entrant.is_users for entrant in entrants):
        note += " Your own models are never marked as best, since their terms were not chosen anew in each fold."
    about_r2 = f"1 less the held-out {measure.loss} over that of {yardstick.phrase}. Below zero is worse than that."
    shown = (
        PROCEDURE,
        *measured.misses.fields,
        *measure.fields,
        Field("r2", f"Held-out {measure.r2}", "share", about_r2),
        MEAN_TERMS,
    )
    about = (
        "Each row is a way to arrive at a model, judged on rows that it had not seen. "
        f"{ABOUT_MEASURES[candidates.spec.family]}, and a procedure is of use only if it beats {yardstick.label}. Two "
        f"procedures whose {measure.name} is within about one SE are as good as tied."
    )
    return Table("error", "Held-out error", shown, rows, note + measured.misses.note, help=about)


def error_figure(candidates: Candidates, measured: Measured, best: int | None) -> Figure:
    """Of the yardsticks, it has only the best."""
    scores = measured.found.procedures
    shown = np.append(measured.standard.place, np.arange(len(measured.standard.yardsticks), len(measured.entrants)))
    error = scores.error[shown]
    margin = scores.error_se[shown]
    places = np.arange(len(shown))
    layers: list[Layer] = []
    if best is not None:
        layers.append(Rule("x", float(scores.error[best]), colour="muted"))
    layers.append(segments(error - margin, places, error + margin, places))
    layers.append(Points(numbers(error), numbers(places), large=True))
    entrants = list(measured.entrants.values())
    labels = [entrants[place].label for place in shown]
    return Figure("error", "Held-out error ± 1 SE", measure_of(candidates).axis, Axis("", labels), tuple(layers))


def press_table(measured: Measured, has_holdout: bool) -> Table:
    rows = []
    for model in measured.leave_one_out:
        row: Row = asdict(model)
        if np.isnan(model.press):
            row["blank"] = "a row has leverage 1"
        rows.append(row)
    if has_holdout:
        note = "Within the training rows. The search chose the last model on them, so its PRESS is too low."
    else:
        honest = measured.honest_r2[measured.place_of_search]
        note = f"The search chose the last model on these rows. Allowing for that, its predicted R² is {honest:z.2f}."
    return Table("press", "Leave-one-out of fixed models", PRESS_FIELDS, rows, note, help=PRESS_HELP)
