"""What matters: each variable's share of the fit."""

from dataclasses import replace

import numpy as np
import pydantic

from regsel_desktop.analyses.answers._explained import explained
from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.options import ModelOptions, Seed
from regsel_desktop.analyses.shared.fitting import fit_model, fit_notices
from regsel_desktop.analyses.shared.records import model_record
from regsel_desktop.analyses.shared.remedies import ADD_ALL
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.memo import MemoTopic
from regsel_desktop.design.labels import variable_label
from regsel_desktop.messages import Refusal
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.mixed.fit import MixedFit
from regsel_desktop.models.shares import Shares, shapley_shares
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.models import can_check_r2, use_model
from regsel_desktop.results.amounts import amount
from regsel_desktop.results.figures import Axis, Figure, Layer, bars, segments
from regsel_desktop.results.result import Result, Section, View
from regsel_desktop.results.tables import Field, Table, rows_of
from regsel_desktop.units import PERCENT

VIEW = View("drivers", "What matters")
MAX_BARS = 12
FIELDS = (
    Field("variable", "Variable", "text", "A column, with its curves and its part of any interactions."),
    Field("share", "Share", "share", "The part of the response's variation that is credited to it.", unit=PERCENT),
)
STD_ERROR = Field(
    "std_error", "Sampling error", "share", "The standard error from trying only some of the orders.", unit=PERCENT
)
HELP = (
    "A variable's share is what it adds to {whole}, averaged over every order in which the variables could enter. "
    "Variables that carry the same information split the credit. A share does not say which way the response goes, "
    "nor that the variable causes it."
)

_SHARES = MemoTopic[tuple[str, ModelSpec, int], Shares]()


class DriversOptions(ModelOptions, frozen=True):
    seed: Seed = pydantic.Field(1, description="of the orders that are sampled when there are many variables")


def run(data: Dataset, options: DriversOptions, progress: Progress) -> Result:
    fit = fit_model(data, options, progress)
    shares = shares_of(fit, options.seed)
    if not shares.variables:
        raise Refusal("The model has no variables to share its fit.", remedy=ADD_ALL)
    record = model_record(fit.design, shares_sentence(fit, shares))
    if not shares.is_exact:
        record = replace(record, seed=options.seed)
    return Result(fit.n, (drivers_section(fit, options.seed),), fit_notices(fit, options), record=record)


def shares_of(fit: Fit, seed: int) -> Shares:
    """Remembered with the data. The variables are those of `explained(fit)`."""
    key = (str(fit.design.formula), fit.spec.with_classical_errors(), seed)
    return fit.design.frame.data.remember(_SHARES, key, lambda: shapley_shares(explained(fit).fit, seed))


def shares_sentence(fit: Fit, shares: Shares) -> str:
    """For the methods paragraph."""
    how = "exactly" if shares.is_exact else f"from {shares.sampled_orders:,} random orders of entry"
    return f"Each variable's share of {_whole(fit)} is its Shapley value, computed {how}."


def _whole(fit: Fit) -> str:
    if fit.spec.is_mixed:
        return "the marginal R²"
    return "R²" if fit.spec.is_gaussian else "the deviance explained"


def _as_told(fit: Fit, shares: Shares) -> Shares:
    """Under their labels, and with the groups' own share in its place among them."""
    drivers = explained(fit).drivers
    labels = [drivers[name].label for name in shares.variables]
    if not isinstance(fit, MixedFit):
        return replace(shares, variables=tuple(labels))
    own = max(fit.conditional_r2 - fit.marginal_r2, 0.0)
    place = int(np.count_nonzero(shares.shares >= own))
    labels.insert(place, fit.groups.grouping.name)
    return replace(
        shares,
        variables=tuple(labels),
        shares=np.insert(shares.shares, place, own),
        std_errors=np.insert(shares.std_errors, place, 0.0),
    )


def drivers_section(fit: Fit, seed: int) -> Section:
    """The table and the figure `drivers`, with the largest share first."""
    shares = _as_told(fit, shares_of(fit, seed))
    rows = rows_of(variable=shares.variables, share=shares.shares, std_error=shares.std_errors)
    shown = FIELDS if shares.is_exact else (*FIELDS, STD_ERROR)
    table = Table("drivers", "What matters", shown, rows, _note(fit, shares), help=HELP.format(whole=_whole(fit)))
    return Section(VIEW, (table,), (_figure(fit, shares),))


def _note(fit: Fit, shares: Shares) -> str:
    if np.isnan(fit.r2):
        return "The response does not vary, so there is nothing to share."
    whole = "the model's R²" if fit.spec.is_least_squares else _whole(fit)
    note = f"The shares add up to {whole}, {amount(fit.r2, PERCENT)}."
    if isinstance(fit, MixedFit):
        note = (
            f"The variables' shares add up to the marginal R², {amount(fit.marginal_r2, PERCENT)}, and with that of "
            f"{fit.groups.grouping.name} to the conditional R², {amount(fit.conditional_r2, PERCENT)}."
        )
    if shares.is_exact:
        return note
    return f"{note} They are estimated from {shares.sampled_orders:,} random orders of the variables."


def _figure(fit: Fit, shares: Shares) -> Figure:
    count = min(len(shares.variables), MAX_BARS)
    sizes = shares.shares[:count]
    layers: list[Layer] = [bars(sizes)]
    if not shares.is_exact:
        margins = 2 * shares.std_errors[:count]
        at = np.arange(count)
        layers.append(segments(np.maximum(sizes - margins, 0), at, sizes + margins, at, colour="ink"))
    title = "What matters"
    if count < len(shares.variables):
        title += f" most: {count} of {len(shares.variables)} variables"
    shared = "variation" if fit.spec.is_gaussian or fit.spec.is_mixed else "deviance"
    x = Axis(f"Share of the {shared} in {variable_label(fit.design.formula.response)}", unit=PERCENT)
    return Figure("drivers", title, x, Axis("", list(shares.variables[:count])), tuple(layers))


def check_in_r(checks: Checks, options: DriversOptions, result: Result) -> None:
    formula = use_model(checks, result, options.weights)
    is_comparable = not formula.offsets if checks.spec.is_least_squares else formula.intercept
    if is_comparable and not checks.spec.is_mixed and can_check_r2(checks, [formula]):
        total = float(np.array([row["share"] for row in result.tables["drivers"].rows], dtype=np.float64).sum())
        in_r = "list(r2 = summary(m)$r.squared)" if checks.spec.is_least_squares else "likelihoods(list(m))"
        checks.check("the sum of the shares", in_r, [{"r2": total}], "r2")
    checks.unchecked.append("each variable's share")


ANALYSIS = Analysis(
    name="drivers",
    options=DriversOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("drivers", "Each variable's share of the fit", ("drivers",), view=VIEW, optional=True),),
    check_in_r=check_in_r,
    compiled=True,
    needs_least_squares=None,
)
