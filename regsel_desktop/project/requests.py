"""From a project to the options of one analysis, and back."""

import hashlib
from collections.abc import Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from regsel_desktop.analyses.answers._origin import BuildOrigin, Origin, SearchOrigin
from regsel_desktop.analyses.base import AnyAnalysis
from regsel_desktop.analyses.options import Options, TestOptions, explain
from regsel_desktop.analyses.shared.kinds import require_least_squares
from regsel_desktop.analyses.shared.labelling import labelled, labelling_refusals
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.nodes import Name, Node
from regsel_desktop.design.formula import Formula, Term, read_formula, read_formulas
from regsel_desktop.models.fitting import fit_models
from regsel_desktop.progress import Progress
from regsel_desktop.project.kept import find_kept, next_name, saw_holdout, sealed_in_search, searched_rows_of, was_built
from regsel_desktop.project.new_rows import new_rows_of
from regsel_desktop.project.state import KeptModel, Project, Settings
from regsel_desktop.project.structure import has_random_intercept
from regsel_desktop.project.terms import candidates_of, model_of, terms_of
from regsel_desktop.results.result import Result

# Beside searches, the current model has the one name in the keys of saved results, and the other for people.
CURRENT = "Current"
CURRENT_LABEL = "Fitted model"
RESAMPLING = "validate"  # the store of the analyses that resample
MAX_ROWS_LISTED = 1000
_CHANGES = TypeAdapter(dict[str, object], config=ConfigDict(ser_json_inf_nan="constants"))

# An option belongs to its own analysis, and needs no line here, unless it is of one of two kinds.
# A common option has one value for all analyses. It is a field of `Settings` of the same name.
COMMON_OPTIONS = ("weights", "family", "se", "level", "max_terms", "powers")
# A supplied option is never stored: `request_for` works it out from the project's models, rules and new rows.
SUPPLIED_OPTIONS = (
    "formula",
    "candidates",
    "scope",
    "formulas",
    "names",
    "force",
    "apart",
    "searched_rows",
    "searched",
    "saw_holdout",
    "holdout_seen_by",
    "origin",
    "new",
    "most_rows",
)
# The supplied options that say which models a search chose. Only a project knows that, so they have no flags.
SEARCH_HISTORY_OPTIONS = ("searched_rows", "searched", "saw_holdout", "holdout_seen_by", "origin")


@dataclass(frozen=True, eq=False)
class Request:
    analysis: AnyAnalysis
    data: Dataset
    options: BaseModel

    @cached_property
    def key(self) -> str:
        """Equal keys give equal results, so a result is stale exactly when its key is not the one wanted."""
        return key_of(self.analysis.name, self.data.digest, self.options.model_dump_json(exclude_defaults=True))

    def check_family(self) -> None:
        """Refuse a yes/no or count response, and a random intercept, if the analysis needs least squares."""
        reason = self.analysis.needs_least_squares
        if reason and isinstance(self.options, Options) and (formula := self.first_formula()):
            if self.analysis.serves_mixed:
                formula = replace(formula, grouping=None)
            require_least_squares(self.data, formula, self.options.family, reason)

    def response(self) -> Node | None:
        """Of the model or the models that it asks about."""
        formula = self.first_formula()
        return formula.response if formula else None

    def first_formula(self) -> Formula | None:
        options = dict(self.options)
        texts = [options.get("formula"), options.get("candidates"), *options.get("formulas", ())]
        in_full = [text for text in texts if text and not text.lstrip(". ").startswith("~")]
        if in_full:
            return read_formula(in_full[0], self.data)
        return Formula(Name(options["column"])) if options.get("column") in self.data.columns else None

    def settled_options(self, progress: Progress) -> BaseModel:
        """With `auto` errors settled once, so that all of an analysis' models, its words and its check in R agree."""
        if not isinstance(self.options, TestOptions) or self.options.se != "auto":
            return self.options
        options = dict(self.options)
        texts = [options["formula"]] if "formula" in options else options["formulas"]
        errors = "classical"
        if self.data.time:
            errors = fit_models(self.data, read_formulas(texts, self.data), self.options.spec, progress)[0].spec.se
        return self.options.model_copy(update={"se": errors})

    def run(self, progress: Progress) -> Result:
        """The result, or the refusal, with labels in place of R's names."""
        with labelling_refusals(self.data):
            self.check_family()
            options = _with_current_labelled(self.settled_options(progress))
            result = labelled(self.analysis.run(self.data, options, progress), self.data)
        if result.selection:
            result = replace(result, selection=replace(result.selection, sealed=self.data.sealed_digest))
        return result


def _with_current_labelled(options: BaseModel) -> BaseModel:
    values = dict(options)
    if "candidates" not in values:
        return options
    lists = {key: values[key] for key in ("names", "searched", "holdout_seen_by") if CURRENT in values.get(key, ())}
    changes = {key: tuple(CURRENT_LABEL if name == CURRENT else name for name in names) for key, names in lists.items()}
    return options.model_copy(update=changes)


def key_of(analysis: str, digest: str, options: str) -> str:
    return hashlib.sha256("\n".join([analysis, digest, options]).encode()).hexdigest()


def request_for(project: Project, analysis: AnyAnalysis, every_row: bool = False) -> Request:
    """An analysis gets only what it asks for, so that a change elsewhere leaves its result current."""
    settings = project.settings
    values = {
        **settings.options.get(analysis.store, {}),
        **common_options(settings),
        **_supplied_options(project, analysis),
        "most_rows": None if every_row else MAX_ROWS_LISTED,
    }
    if analysis.name == "compare" and any(
        kept.compared and has_random_intercept(kept.formula) for kept in settings.kept
    ):
        values["se"] = (
            "classical"  # it then tests by likelihood, and the clustered errors of a plain model play no part
        )
    given = {name: value for name, value in values.items() if analysis.takes(name)}
    try:
        return Request(analysis, project.data, analysis.options.model_validate(given))
    except ValidationError as error:
        raise explain(error) from None


def common_options(settings: Settings) -> dict[str, object]:
    """The value of each common option, by its name."""
    return {name: getattr(settings, name) for name in COMMON_OPTIONS}


def _supplied_options(project: Project, analysis: AnyAnalysis) -> dict[str, object]:
    """Refuses if the analysis needs a model and the project has none yet."""
    settings = project.settings
    if settings.formula is None and not _needs_model(analysis):
        return {}
    model = model_of(project)
    among = candidates_of(project) if analysis.takes("candidates", "scope") else model
    terms = set(among.terms)
    if analysis.takes("formula"):
        terms.update(model.terms)
    compared = _compared_models(project, analysis, model)
    name_by_formula = {each.formula: each.name for each in compared}
    return {
        "formula": settings.formula,
        "searched_rows": searched_rows_of(settings, model),
        "searched": [each.name for each in compared if each.searched_rows is not None],
        "saw_holdout": saw_holdout(sealed_in_search(settings, model), project.data),
        "holdout_seen_by": [each.name for each in compared if saw_holdout(each.sealed, project.data)],
        "origin": origin_of(project, model) if analysis.takes("origin") else None,
        "candidates": str(among),
        "scope": str(among),
        "new": new_rows_of(project),
        "formulas": list(name_by_formula),
        "names": list(name_by_formula.values()),
        **applicable_rules(settings, terms),
    }


def origin_of(project: Project, model: Formula) -> Origin | None:
    """How the current model of this response was chosen, if a search chose it."""
    settings = project.settings
    if searched_rows_of(settings, model) is None:
        return None
    if was_built(settings, model):
        stored = settings.options.get("build", {})
        undone = stored if stored.get("column") == settings.built else {}
        return BuildOrigin.model_validate(
            {**undone, "column": settings.built, "weights": settings.weights, "family": settings.family}
        )
    among = candidates_of(project)
    values = {
        **settings.options.get("validate", {}),
        **common_options(settings),
        **applicable_rules(settings, set(among.terms)),
        "candidates": str(among),
    }
    return SearchOrigin.model_validate({name: values[name] for name in values.keys() & SearchOrigin.model_fields})


def _needs_model(analysis: AnyAnalysis) -> bool:
    fields = analysis.options.model_fields
    return any(field.is_required() for name, field in fields.items() if name in SUPPLIED_OPTIONS)


def _compared_models(project: Project, analysis: AnyAnalysis, current: Formula) -> list[KeptModel]:
    """The kept models that are ticked, and then the current one unless it is among them."""
    if not analysis.takes("formulas"):
        return []
    settings = project.settings
    compared = [kept for kept in settings.kept if kept.compared]
    # A search does not depend on the current model, but a holdout is there to test it.
    if analysis.takes("candidates") and not project.data.holdout:
        return compared
    known = find_kept(settings, current, project.data)
    if known and known.compared:
        return compared
    name = known.name if known else next_name(settings)
    unkept = KeptModel(
        name=CURRENT if analysis.takes("candidates") else name,
        formula=str(current),
        searched_rows=searched_rows_of(settings, current),
        sealed=sealed_in_search(settings, current),
    )
    return [*compared, unkept]


def applicable_rules(settings: Settings, terms: Set[Term]) -> dict[str, list[Any]]:
    """The locks and the pairs kept apart that concern these terms, as the options `force` and `apart`."""
    return {
        "force": [text for text in settings.locked if terms >= set(terms_of([text]))],
        "apart": [pair for pair in settings.apart if terms >= set(terms_of(pair))],
    }


def with_options(settings: Settings, analysis: AnyAnalysis, **changes: object) -> Settings:
    """The settings with some options of an analysis changed. A common option changes for every analysis."""
    own = dict(settings.options.get(analysis.store, {}))
    common = {}
    for name, value in _CHANGES.dump_python(changes, mode="json").items():
        if name in COMMON_OPTIONS:
            common[name] = value
        else:
            own[name] = value
    return settings.but(options=settings.options | {analysis.store: own}, **common)
