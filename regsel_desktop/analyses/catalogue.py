"""Every analysis. Each is loaded when first wanted, so that a plain fit does not wait for the compiler."""

import importlib

from regsel_desktop.analyses.base import Analysis

# The module and command name of each, and what it does.
SUMMARIES = {
    "fit": "coefficients, intervals and fit statistics",
    "anova": "sums of squares and F tests for each term",
    "compare": "nested F tests and criteria for several models",
    "publication": "several models side by side, as a journal prints them",
    "vif": "variance inflation for each term",
    "moves": "what adding or dropping each term would do",
    "stepwise": "add and drop terms one at a time",
    "subsets": "rank all subsets of the candidates",
    "sizes": "the best models of each size",
    "summary": "the distribution of each variable",
    "relation": "the response against one variable, overall and by group",
    "correlations": "the correlation of each pair of variables",
    "hypothesis": "a joint test of equations in the coefficients",
    "diagnose": "residuals, influence and checks of the assumptions",
    "additions": "what adding each variable, square or product would gain",
    "partial": "added-variable and partial-residual plots",
    "boxcox": "the power of the response that suits best",
    "exclusion": "the coefficients with and without some rows",
    "effect": "one variable's effect under different adjustments",
    "profiler": "the prediction at one setting of the variables",
    "predict": "predictions for new rows",
    "equations": "the fitted equation at each combination of levels",
    "luck": "how much of a selected model is luck",
    "validate": "the held-out error of a selection and its rivals",
    "stability": "how often a selection comes out the same on resamples",
    "agreement": "which terms each method and criterion selects",
    "penalized": "lasso, ridge and elastic net",
    "ledger": "which rows are used, and which variables cost the rest",
}
MODULES = {
    "summary": "explore.summary",
    "relation": "explore.relation",
    "correlations": "explore.correlations",
    "ledger": "explore.rows_used",
    "fit": "inference.coefficients",
    "anova": "inference.anova",
    "hypothesis": "inference.hypothesis",
    "compare": "inference.compare",
    "publication": "inference.publication",
    "vif": "inference.vif",
    "stepwise": "selection.stepwise",
    "moves": "selection.add_drop",
    "subsets": "selection.subsets",
    "sizes": "selection.best_by_size",
    "diagnose": "diagnostics.residuals",
    "additions": "diagnostics.omitted_terms",
    "partial": "diagnostics.partial_plots",
    "boxcox": "diagnostics.boxcox",
    "exclusion": "diagnostics.exclusion",
    "effect": "effects.effect",
    "validate": "validation.cross_validation",
    "luck": "validation.optimism",
    "stability": "validation.stability",
    "agreement": "validation.agreement",
    "penalized": "validation.penalized",
    "predict": "prediction.new_rows",
    "profiler": "prediction.profiler",
    "equations": "prediction.equations",
}


def analysis_named(name: str) -> Analysis:
    if name not in SUMMARIES:
        raise KeyError(name)
    analysis: Analysis = importlib.import_module(f"regsel_desktop.analyses.{MODULES[name]}").ANALYSIS
    return analysis
