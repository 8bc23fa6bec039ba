"""What a manager should bear in mind. The report card says the same to the analyst, with the particulars."""

from regsel_desktop.results.result import Result

NO_CAUSE = (
    "These are patterns in the data, and no proof of cause: changing one of the variables need not change {response}."
)
SAME_KIND = "The results hold for cases like those in the data, and for as long as conditions stay as they were."
SEARCHED = "The variables were picked for how well they fit these data, so effects are a little less sure than stated."
# By the check that failed. Each is true of every way in which its check can fail.
FAILED = {
    "rows": "There is little data for a model of this size, so some of its patterns may be chance.",
    "rare_levels": "Some categories have only a handful of rows. What is said about those is little more than a guess.",
    "skew": (
        "The model's misses do not follow the even pattern that it assumes, so the range for one case is only rough."
    ),
    "separation": (
        "For some kinds of case the outcome was always the same. That may not hold in future, and the size of such an "
        "effect is unknown."
    ),
    "dispersion": "The cases vary more than the model allows for, so the results are less sure than they look.",
    "zeros": "More cases have none at all than the model expects, so the range for one case is only rough.",
    "calibration": "The chances are not accurate at face value. Use them to rank cases, not to forecast totals.",
    "curvature": "The model is straight where the data bend, so it runs high for some values and low for others.",
    "spread": "The model misses some kinds of case by more than others, so a range may be too narrow or too wide.",
    "influence": "One or more unusual rows sway the results, and are worth checking against the records.",
    "collinearity": (
        "Some variables move together, so it is hard to say which of them an effect belongs to. "
        "That does not harm the predictions."
    ),
    "dependence": (
        "Related rows tend to miss in the same direction. The results are less sure than they look, "
        "and predictions for new groups or later dates may miss by more."
    ),
    "groups": "There are few groups, so what is said about how they differ, or about a new one, is only rough.",
    "autocorrelation": (
        "The model's miss in one period says something about its miss in the next. Its effects may be less sure "
        "than they look, and its forecasts could be better."
    ),
    "optimism": "The variables were picked for how well they fit these data, so their effects may be overstated.",
}
# By the code of a warning that no check of the report card covers.
WARNED = {
    "response-leak": (
        "A variable gives {response} away. Unless it is known beforehand, the model looks better than it is."
    ),
    "response-rebuilt": (
        "Some variables together give {response} away. Unless they are known beforehand, the model looks better "
        "than it is."
    ),
    "perfect-fit": "The model fits its own rows exactly, which real data seldom allow. It may only restate them.",
    "cells-lost": "Some cells could not be read, and were taken as blank.",
}


def caveats_of(findings: Result, is_searched: bool, has_effects: bool) -> tuple[str, ...]:
    """Those of this model first, and then those of any."""
    caveats = faults_of(findings)
    if has_effects and is_searched and FAILED["optimism"] not in caveats:
        caveats.append(SEARCHED)
    if has_effects:
        caveats.append(NO_CAUSE.format(response=findings.tables["headline"].rows[0]["response"]))
    return (*caveats, SAME_KIND)


def faults_of(findings: Result) -> list[str]:
    """A check with no words here is already in plain ones."""
    failed = {
        str(row["check"]): str(row["message"]) for row in findings.tables["report_card"].rows if row["passed"] is False
    }
    response = findings.tables["headline"].rows[0]["response"]
    caveats = [WARNED[notice.code].format(response=response) for notice in findings.notices if notice.code in WARNED]
    caveats += [FAILED.get(check, message) for check, message in failed.items()]
    return list(dict.fromkeys(caveats))
