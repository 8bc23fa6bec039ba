"""The mark that a split plot leaves in a balanced experiment: rows that share two factors' levels miss alike.

An interaction that the model lacks leaves the same mark, and only the user knows which it is.
"""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from regsel_desktop.data.expressions.nodes import Call, Name
from regsel_desktop.design.formula import Term
from regsel_desktop.design.grouping import Grouping
from regsel_desktop.engine.distributions import ratio
from regsel_desktop.messages import Refusal, listed
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.fitting import fit_models
from regsel_desktop.models.inference import Test
from regsel_desktop.models.means import MAX_MEANS
from regsel_desktop.models.variables import Variable, variables_of

ALPHA = 0.05  # shared among the pairs of factors
LEAST_PLOTS = 6  # three blocks of two


@dataclass(frozen=True)
class WholePlots:
    columns: tuple[str, ...]
    fit: Fit  # with a random intercept for each plot

    @property
    def finding(self) -> str:
        return f"Rows of the same {listed(self.columns)} miss alike"


def whole_plots_of(fit: Fit) -> WholePlots | None:
    """Of the pairs of factors that the model does not cross, the one whose cells differ most clearly, if any does."""
    plain = _with_fixed_blocks(fit) if fit.spec.is_mixed else fit
    if plain is None:
        return None
    variables = variables_of(plain.design)
    if plain.n > math.prod(len(each.levels.counts) for each in variables):
        return None  # with replicates besides its factors, none of those need be blocks
    factors = list(filter(_is_a_column_as_it_stands, variables))
    p_values = {
        (first.name, second.name): test.p
        for first, second in itertools.combinations(factors, 2)
        if (test := _test_of_cells(plain, first, second))
    }
    columns = min(p_values, key=p_values.__getitem__, default=None)
    if columns is None or not p_values[columns] < ALPHA / len(p_values):
        return None
    formula = replace(plain.design.formula, grouping=Grouping(columns))
    try:
        (mixed,) = fit_models(fit.design.frame.data, [formula], fit.spec.with_classical_errors(), fit.progress)
    except Refusal:  # such as with no noise within the plots
        return None
    return WholePlots(columns, mixed)


def _with_fixed_blocks(fit: Fit) -> Fit | None:
    """The groups as a factor, which frees the one random intercept. None unless every term varies within them."""
    groups = fit.design.groups
    assert groups
    if len(groups.grouping.columns) > 1 or groups.count > MAX_MEANS:
        return None
    data = fit.design.frame.data
    name = Name(groups.grouping.name)
    block = name if data.columns[groups.grouping.name].is_factor else Call("factor", ((None, name),))
    formula = replace(fit.design.formula, grouping=None)
    (plain,) = fit_models(data, [formula.with_terms([Term((block,)), *formula.terms])], fit.spec, fit.progress)
    return plain if plain.df_model == fit.df_model + groups.count - 1 else None


def _is_a_column_as_it_stands(variable: Variable) -> bool:
    """Groups come from columns, so the levels of cut(x, 3) cannot give them."""
    return variable.members == {variable.name} and len(variable.distinct) == len(variable.levels.counts)


def _test_of_cells(fit: Fit, first: Variable, second: Variable) -> Test | None:
    """The F test of their interaction, which in a balanced design needs only the residuals' mean in each cell."""
    shape = (len(first.levels.counts), len(second.levels.counts))
    df = math.prod(count - 1 for count in shape)
    is_crossed = any({first.name, second.name} <= term.columns for term in fit.design.formula.terms)
    if is_crossed or math.prod(shape) < LEAST_PLOTS or df >= fit.df_residual:
        return None
    cells = np.ravel_multi_index((first.levels.of_row, second.levels.of_row), shape)
    between = float(np.sum(np.bincount(cells, fit.residuals) ** 2 / np.maximum(np.bincount(cells), 1)))
    df_within = fit.df_residual - df
    return Test(df, float(ratio(between * df_within, fit.deviance - between)), df_within)
