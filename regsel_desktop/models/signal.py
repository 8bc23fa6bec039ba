"""Whether a yes/no or count response depends on any of many columns at all."""

import numpy as np

from regsel_desktop.design.matrix import Design, build_design
from regsel_desktop.engine.distributions import chi_square_tail
from regsel_desktop.engine.generalized.irls import Working
from regsel_desktop.engine.linear.least_squares import solve
from regsel_desktop.models.generalized import columns_of, maximum_of
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.progress import Progress


def cautious_overall_p(design: Design, spec: ModelSpec, progress: Progress) -> float:
    """It is small only if both the score test and the likelihood-ratio test say so. The design has an intercept.

    The likelihood ratio finds a signal in noise when the columns are many, as they then separate the outcomes.
    The score test does so when events are rare and a level is too.
    """
    null = maximum_of(build_design(design.formula.with_terms([]), design.frame), spec, progress)
    working = Working.at(null.response, null.eta)
    solution = solve(columns_of(design).problem(working.residuals, working.weights, progress))
    df = len(solution.effects)
    score = float(solution.effects @ solution.effects)
    if not df or score < df:  # the answer is no, and the wide fit can be spared
        return float(chi_square_tail(score, df)) if df else 1.0
    likelihood_ratio = 2 * (maximum_of(design, spec, progress).log_likelihood - null.log_likelihood)
    return float(chi_square_tail(np.clip(likelihood_ratio, 0, score), df))
