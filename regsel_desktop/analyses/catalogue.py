"""Every analysis. Each is loaded when first wanted, so that a plain fit does not wait for the compiler."""

import importlib

from regsel_desktop.analyses.analysis import Analysis

# The module and command name of each, and what it does.
SUMMARIES = {
    "fit": "coefficients, intervals and fit statistics",
    "anova": "sums of squares and F tests for each term",
    "compare": "nested F tests and criteria for several models",
    "vif": "variance inflation for each term",
    "moves": "what adding or dropping each term would do",
    "stepwise": "add and drop terms one at a time",
    "subsets": "rank all subsets of the candidates",
    "sizes": "the best models of each size",
    "ledger": "which rows are used, and which variables cost the rest",
}


def analysis_named(name: str) -> Analysis:
    if name not in SUMMARIES:
        raise KeyError(name)
    analysis: Analysis = importlib.import_module(f"regsel_desktop.analyses.{name}").ANALYSIS
    return analysis
