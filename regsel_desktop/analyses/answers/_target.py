"""The response that Build is to explain."""

from dataclasses import dataclass, replace

import numpy as np

from regsel_desktop.analyses.answers._origin import BuildOrigin
from regsel_desktop.analyses.shared.response_scale import event_label
from regsel_desktop.arrays import Floats, Ints
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.formula import Formula
from regsel_desktop.design.frame import build_frame
from regsel_desktop.design.matrix import build_design
from regsel_desktop.messages import Refusal, counted
from regsel_desktop.models.responses import family_for, refuse_categories, response_of
from regsel_desktop.models.spec import ModelSpec

MIN_ROWS = 10


@dataclass(frozen=True, eq=False)
class Target:
    rows: Ints
    values: Floats  # for yes/no, 1 is the event
    spec: ModelSpec  # resolved, for the searches
    event: str | None = None  # its label, if the response is yes/no

    @property
    def telling_rows(self) -> float:
        """How many rows the data are worth. A rare outcome, and not the table, sets what can be learnt."""
        n = len(self.rows)
        if self.spec.is_least_squares:
            return n
        rarer = min(self.values.sum(), n - self.values.sum()) if self.event else np.count_nonzero(self.values)
        return min(2.0 * rarer, n)


def target_of(data: Dataset, origin: BuildOrigin) -> Target:
    """It refuses a response that cannot be modelled."""
    response = origin.response
    if {name for name in response.names() if name in data.columns} - {origin.column}:
        raise Refusal(f"The event must be a question on {origin.column} alone, and {response} is not.")
    formula = Formula(response, offsets=origin.offsets)
    frame = build_frame(data, [formula], origin.weights)
    if frame.n < MIN_ROWS:
        have = counted(frame.n, "row")
        raise Refusal(f"Building a model takes at least {MIN_ROWS} rows, and {origin.column} has a value in {have}.")
    values = frame.pick(frame.column(str(response)).values)
    if not np.ptp(values):
        raise Refusal(f"{response} does not vary in the rows used, so there is nothing to explain.")
    family = family_for(data, response, origin.family)
    if origin.event and family != "binomial":
        raise Refusal(f"An event needs a yes/no model, and {response} is not modelled as yes/no.")
    # The negative binomial is Poisson's wherever that will do, and its tests hold wherever it will not.
    spec = replace(origin.spec, family="negbin" if family == "count" else family)
    design = build_design(formula, frame)
    if spec.is_least_squares:
        refuse_categories(design)
        return Target(frame.rows, values, spec)
    modelled = response_of(design, spec)
    are_trials = family == "binomial" and modelled.trials is None and not modelled.bounds.all()
    if origin.weights and not are_trials:
        message = (
            "In a yes/no or count model a weight counts its row that many times, so Build's tests would take noise for "
            "a pattern. Build without the weights, and set them again afterwards."
        )
        raise Refusal(message)
    return Target(frame.rows, modelled.y, spec, event_label(design) if family == "binomial" else None)
