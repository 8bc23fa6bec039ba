"""The adjusted mean of each level of a category, and which levels differ."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

import pydantic

from regsel_desktop.actions import ChangeOptions
from regsel_desktop.analyses.base import Analysis, Topic
from regsel_desktop.analyses.effects._means_r_check import check_means
from regsel_desktop.analyses.options import InferenceOptions, Pick
from regsel_desktop.analyses.shared.fitting import fit_model, fit_notices
from regsel_desktop.analyses.shared.means_figures import means_figure
from regsel_desktop.analyses.shared.means_tables import means_table, pairs_table, within_tables
from regsel_desktop.analyses.shared.records import combinations_sentences, likelihood_sentences, model_record
from regsel_desktop.analyses.shared.seasons import SeasonsApart, seasons_apart
from regsel_desktop.analyses.shared.vocabulary import vocabulary_of
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.nodes import Name
from regsel_desktop.design.formula import Term, read_terms
from regsel_desktop.design.labels import TIMES
from regsel_desktop.messages import Notice, Refusal, Remedy, listed, suggestion
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.margins import Margins
from regsel_desktop.models.means import (
    MAX_MEANS,
    Means,
    adjusted_means,
    against_control,
    all_pairs,
    clearest,
    letters_of,
    observed_if_apart,
)
from regsel_desktop.models.own_scale import logarithm_of
from regsel_desktop.models.spread import MAX_LISTED_VALUES
from regsel_desktop.models.variables import Variable, columns_in, variables_of
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.mixed import use_mixed_model
from regsel_desktop.rcode.models import solved
from regsel_desktop.results.result import Result, Section, View

VIEW = View("means", "Means")
CLEAREST = Remedy("Use the clearest category", ChangeOptions({"of": None, "control": None}))
USUAL_CONTROL = Remedy("Use the default control", ChangeOptions({"control": None}))
CONTROL_NAMES = ("control", "ctrl", "placebo", "untreated")


class MeansOptions(InferenceOptions, frozen=True):
    of: Annotated[str | None, Pick("category", "The clearest")] = pydantic.Field(
        None, title="Means of", description="a category of the model, or a crossing such as a:b"
    )
    adjust: Literal["tukey", "dunnett"] = pydantic.Field(
        "tukey", title="Compare", description="all pairs of levels, or each level with a control"
    )
    control: str | None = pydantic.Field(
        None, description="the level for Dunnett's comparisons; at first, one named as a control, or the first"
    )

    @pydantic.model_validator(mode="before")
    @classmethod
    def _control_asks_for_dunnett(cls, given: Mapping[str, object]) -> Mapping[str, object]:
        return {"adjust": "dunnett", **given} if given.get("control") else given


def run(data: Dataset, options: MeansOptions, progress: Progress) -> Result:
    fit = fit_model(data, options, progress)
    apart = _with_own_seasons(fit)
    means = adjusted_means(Margins(apart.fit), _chosen(apart, options))
    observed = observed_if_apart(means, options.level)
    pairs = all_pairs(means, options.level)
    letters = letters_of(means, pairs, options.level)
    control = None
    if options.adjust == "dunnett":
        control = _control(means, options.control)
        pairs = against_control(means, control, options.level)
    tables = (
        means_table(means, observed, letters, control, options.level),
        *within_tables(means, options.level),
        pairs_table(means, pairs, control, options.level),
    )
    section = Section(VIEW, tables, (means_figure(observed or means, letters, options.level),))
    sentences = [*likelihood_sentences(fit, options.family), *_sentences(means, observed is not None, control)]
    record = model_record(fit.design, *sentences, *combinations_sentences(fit, options.level))
    return Result(fit.n, (section,), (*fit_notices(fit, options), *_interaction_notices(means, apart)), record=record)


def _with_own_seasons(fit: Fit) -> SeasonsApart:
    """A date that also gives a trend is held at its mean, and its seasons must not all be that day's."""
    apart = seasons_apart(fit)
    is_split = len(variables_of(apart.fit.design)) > len(variables_of(fit.design))
    return apart if is_split else SeasonsApart(fit, {})


def _chosen(apart: SeasonsApart, options: MeansOptions) -> list[Variable]:
    """The variables whose levels are crossed."""
    of = options.of
    design = apart.fit.design
    variables = variables_of(design)
    if of is None:
        chosen = [_default(apart.fit, variables, options.control)]
    else:
        terms = read_terms(of, design.frame.data, design.formula.response)
        seasons = {node: Name(name) for name, node in apart.seasons.items()}
        names = columns_in((seasons.get(node, node) for term in terms for node in term.variables), design)
        if len(terms) != 1 or not names:
            raise Refusal(f"Means are of one category, or of a crossing such as a:b, and {of} is neither.")
        chosen = list(dict.fromkeys(_named(variables, name) for name in names))
    count = math.prod(len(variable.levels.counts) for variable in chosen)
    if not 2 <= count <= MAX_MEANS:
        raise Refusal(f"From 2 to {MAX_MEANS} means can be compared, and {_name(chosen)} has {count:,}.")
    return chosen


def _default(fit: Fit, variables: list[Variable], control: str | None) -> Variable:
    """A trial's blocks often come first in its formula, and nobody wants their means."""
    categories = [each for each in variables if _has_levels(each)]
    if not categories:
        raise Refusal("The model has no category whose levels could be compared. Add one to see its means.")
    comparable = [each for each in categories if 2 <= len(each.levels.counts) <= MAX_MEANS]
    controlled = [each for each in comparable if control in each.levels.labels]
    return clearest(Margins(fit), controlled or comparable) if comparable else categories[0]


def _named(variables: list[Variable], name: str) -> Variable:
    variable = next((each for each in variables if name == each.name or name in each.members), None)
    if variable is None:
        raise Refusal(f"{name} is not in the model, so it has no adjusted means.", remedy=CLEAREST)
    if not variable.is_category and len(variable.distinct) > MAX_LISTED_VALUES:
        message = f"{variable.name} has {len(variable.distinct):,} different values, and means are for a few levels."
        raise Refusal(message, remedy=CLEAREST)
    return variable


def _name(variables: Sequence[Variable]) -> str:
    return TIMES.join(variable.name for variable in variables)


def _control(means: Means, label: str | None) -> int:
    labels = means.labels
    if label is None:
        return next((place for place, each in enumerate(labels) if each.casefold() in CONTROL_NAMES), 0)
    if label not in labels:
        message = f'{_name(means.variables)} has no level "{label}" to be the control.{suggestion(label, labels)}'
        raise Refusal(message, remedy=USUAL_CONTROL)
    return labels.index(label)


def _interaction_notices(means: Means, apart: SeasonsApart) -> list[Notice]:
    partners = means.margins.partners([variable.place for variable in means.variables])
    if not partners:
        return []
    names = listed(partner.name for partner in partners)
    message = f"The model lets these differences vary with {names}, so the means give only an overall picture."
    crossed = [*means.variables, *partners]
    remedy = None
    if all(map(_has_levels, crossed)) and math.prod(len(each.levels.counts) for each in crossed) <= MAX_MEANS:
        term = _crossing(crossed, apart)
        remedy = Remedy(f"Compare within each {names}", ChangeOptions({"of": str(term), "control": None}))
    return [Notice("means-interact", "info", message, remedy)]


def _crossing(variables: Sequence[Variable], apart: SeasonsApart) -> Term:
    """The model's own term if it has one, since that is what the list of categories offers."""
    design = apart.fit.design
    columns = [min(variable.members) for variable in variables]
    own = (term.variables for term in design.formula.terms if set(columns_in(term.variables, design)) == set(columns))
    nodes = next(own, tuple(map(Name, columns)))
    return Term(tuple(apart.seasons.get(node.name, node) if isinstance(node, Name) else node for node in nodes))


def _has_levels(variable: Variable) -> bool:
    return variable.is_category or len(variable.distinct) == 2


def _sentences(means: Means, is_observed: bool, control: int | None) -> list[str]:
    weighted = "by their frequency" if is_observed else "equally"
    how = f"with other numbers at their means and the levels of other categories weighted {weighted}"
    partners = means.margins.partners([variable.place for variable in means.variables])
    if is_observed and (names := [partner.name for partner in partners if partner.is_category]):
        how += f" (those of {listed(names)} equally)"
    fit = means.margins.fit
    if link := vocabulary_of(fit.spec).link:
        how += f", on the {link} scale and then transformed back"
    elif logarithm_of(fit.design.formula.response):
        how += ", on the log scale and then transformed back"
    if control is None:
        compared = "All pairs were compared, with Tukey's adjustment."
    else:
        compared = (
            f"Each level was compared with {means.labels[control]}, with Dunnett's adjustment. Letters are Tukey's."
        )
    return [f"Adjusted means of {_name(means.variables)} were estimated {how}.", compared]


def check_in_r(checks: Checks, options: MeansOptions, result: Result) -> None:
    fit = solved(checks, use_mixed_model(checks, result, options.weights))
    apart = _with_own_seasons(fit)
    if apart.seasons:
        checks.unchecked.append("the adjusted means, since R cannot set a season apart from its date")
        return
    check_means(checks, fit, _chosen(apart, options), result, options, is_tukey=options.adjust == "tukey")


ANALYSIS = Analysis(
    name="means",
    options=MeansOptions,
    run=run,
    views=(VIEW,),
    topics=(Topic("means", "Adjusted means", ("means", "within", "pairs"), view=VIEW),),
    check_in_r=check_in_r,
    needs_least_squares=None,
)
