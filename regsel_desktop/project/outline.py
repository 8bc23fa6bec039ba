"""The sections that a report can have, and those that it has until the user chooses."""

from collections.abc import Collection
from dataclasses import dataclass

from regsel_desktop.design.formula import Formula
from regsel_desktop.messages import Refusal
from regsel_desktop.project.state import Project, Work
from regsel_desktop.project.terms import model_of


@dataclass(frozen=True)
class Topic:
    """The tables and figures that a section takes from one analysis, by name. A `view` brings all of its figures."""

    heading: str
    analysis: str = ""
    tables: tuple[str, ...] = ()
    view: str = ""
    figures: tuple[str, ...] = ()
    needs: str = ""  # an option without which there is nothing to show
    optional: bool = False  # a tool of the window, or a list of people or things


SUMMARY, METHODS, MODELS = "summary", "methods", "models"
TOPICS = {
    SUMMARY: Topic("Summary"),
    METHODS: Topic("Methods"),
    "variables": Topic("Variables", "summary", ("variables",), optional=True),
    "relation": Topic("The response against one variable", "relation", ("groups",), "Response against", optional=True),
    "correlations": Topic("Correlations", "correlations", ("correlations",), "Correlations", optional=True),
    "vif": Topic("Collinearity", "vif", ("vif", "removed"), "Inflation"),
    "conditioning": Topic("Condition indices", "vif", ("conditioning",), "Condition indices", optional=True),
    "stepwise": Topic("Stepwise selection", "stepwise", ("path",), "Path"),
    "rounds": Topic("Every candidate at each step", "stepwise", ("rounds",), optional=True),
    "ranking": Topic("Ranking of subsets", "subsets", ("search", "ranking"), figures=("inclusion",)),
    "ranked": Topic("Coefficients of the ranked models", "subsets", ("coefficients",), optional=True),
    "averaging": Topic("Importance and averages", "subsets", ("importance", "averaged"), "Importance"),
    "sizes": Topic("Best model of each size", "sizes", ("sizes",), figures=("bic", "adj_r2")),
    "penalized": Topic("Penalised fit", "penalized", ("penalty", "coefficients"), "Penalised"),
    "fit": Topic("Fitted model", "fit", ("summary", "coefficients"), "Coefficients"),
    "anova": Topic("Analysis of variance", "anova", ("anova", "type1", "type2")),
    "hypothesis": Topic("Hypothesis test", "hypothesis", ("test", "equations")),
    "moves": Topic("Adding or dropping one term", "moves", ("moves",)),
    MODELS: Topic("Models side by side", "publication", ("publication",)),
    "compare": Topic("Comparison of models", "compare", ("models", "tests")),
    "effect": Topic("Effect under each adjustment", "effect", ("adjustment",), "Adjustment"),
    "confounder": Topic("Confounding", "effect", ("confounding",), "Confounder", needs="confounder"),
    "moderator": Topic("Moderation", "effect", ("interaction", "slopes"), "Moderator", needs="moderator"),
    "mediator": Topic("Mediation", "effect", ("effects", "steps"), "Mediator", needs="mediator"),
    "diagnostics": Topic("Diagnostics", "diagnose", ("checks",), "Plots"),
    "rows": Topic("Influence of each row", "diagnose", ("rows",), optional=True),
    "additions": Topic("Terms left out", "additions", ("additions",), optional=True),
    "partial": Topic("Added-variable plots", "partial", view="Each term", optional=True),
    "boxcox": Topic("Power of the response", "boxcox", ("estimate", "powers"), "Box-Cox"),
    "exclusion": Topic("What the excluded rows change", "exclusion", ("exclusion",)),
    "luck": Topic("How much is luck", "luck", ("luck", "shuffled"), "Luck"),
    "validation": Topic("Validation", "validate", ("error", "press"), "Error"),
    "validated-sizes": Topic("Held-out error by size", "validate", ("sizes",), "By size"),
    "stability": Topic("Stability of the selection", "stability", ("inclusion", "models"), figures=("inclusion",)),
    "agreement": Topic("Agreement between searches", "agreement", ("searches", "agreement"), "Agreement"),
    "profiler": Topic("Prediction at one setting", "profiler", ("prediction", "settings"), "Profiler", optional=True),
    "equations": Topic("Equation at each level", "equations", ("equations",), optional=True),
    "predictions": Topic("Predictions", "predict", ("predictions",), "New rows"),
}


def sections_of(work: Work, seen: Collection[str]) -> tuple[str, ...]:
    """`seen` are the analyses that have been looked at."""
    if work.report.sections is not None:
        return tuple(key for key in dict.fromkeys(work.report.sections) if key in TOPICS)
    wanted = {*seen, *["publication"] * ("compare" in seen)}
    possible = [
        key
        for key, topic in TOPICS.items()
        if topic.analysis in wanted and (not topic.needs or work.options.get(topic.analysis, {}).get(topic.needs))
    ]
    return (SUMMARY, METHODS, *([key for key in possible if not TOPICS[key].optional] or possible))


def with_outline(work: Work, **changes: object) -> Work:
    return work.but(report=work.report.model_copy(update=changes))


def model_if_any(project: Project) -> Formula | None:
    try:
        return model_of(project)
    except Refusal:
        return None


def title_of(project: Project) -> str:
    model = model_if_any(project)
    return project.work.report.title.strip() or (f"Linear model of {model.response}" if model else "Report")
