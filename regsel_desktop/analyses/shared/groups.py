"""What the user is told about how a model allows for groups, or fails to."""

from collections.abc import Iterable

import numpy as np

from regsel_desktop.actions import SetGroupsTo
from regsel_desktop.design.formula import Term
from regsel_desktop.design.grouping import Groups
from regsel_desktop.design.matrix import Design
from regsel_desktop.engine.distributions import t_critical, t_tails
from regsel_desktop.messages import Notice, Remedy, counted, listed
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.mixed.fit import MixedFit
from regsel_desktop.models.mixed.generalized import GeneralizedMixedFit

ENOUGH_CLUSTERS = 30
ENOUGH_GROUPS_FOR_SD = 5
ENOUGH_GROUPS_FOR_Z = 20
MAX_TRUE_LEVEL = 0.06  # of a test at 5%
MAX_SURE_LINK_SD = 4.0  # of a yes/no model: beyond it most groups have one outcome only


def clustering(fit: Fit) -> str:
    """Such as `clustered by firm, with t and F on 49 degrees of freedom`."""
    clusters = fit.clusters
    return f"clustered by {clusters.grouping.name}, with t and F on {counted(clusters.count - 1, 'degree')} of freedom"


def ignores_groups(design: Design, terms: Iterable[Term]) -> bool:
    """Whether Groups is set, and a model with these terms has neither a random intercept nor a factor for them."""
    frame = design.frame
    column = frame.data.groups
    if column is None or design.formula.grouping or not frame.groups or frame.groups.count in (1, frame.n):
        return False
    return not (column in frame.levels and any(term.names == (column,) for term in terms))


def groups_in_residuals(fit: Fit) -> Groups | None:
    """Those whose rows' residuals go together: a random intercept's, or the table's if no term takes them up."""
    design = fit.design
    return design.frame.groups if ignores_groups(design, design.formula.terms) else design.groups


def ignored_groups_notices(fit: Fit) -> list[Notice]:
    """For a fit whose kind of errors the user chose."""
    column = fit.design.frame.data.groups
    if fit.spec.se == "cluster" or not ignores_groups(fit.design, fit.design.formula.terms):
        return []
    message = (
        f"The rows are grouped by {column}, but this model treats them as independent, so its intervals may be too "
        "narrow and its p-values too small. Add the random intercept, or use clustered errors."
    )
    return [Notice("groups-ignored", "warning", message, Remedy("Add the random intercept", SetGroupsTo(column)))]


def group_notices(fit: Fit) -> list[Notice]:
    """On the limits of a random intercept, or of clustered errors."""
    if isinstance(fit, MixedFit):
        return _mixed_notices(fit)
    return _cluster_notices(fit) if fit.spec.se == "cluster" else []


def _mixed_notices(fit: MixedFit) -> list[Notice]:
    name = fit.groups.grouping.name
    count = fit.groups.count
    notices = []
    if fit.group_sd == 0:
        message = (
            f"The groups of {name} differ no more than chance would make them, so their SD is estimated at zero and "
            "the estimates are those of the model without the random intercept. That does not prove them alike."
        )
        notices.append(Notice("zero-group-sd", "info", message))
    if count < ENOUGH_GROUPS_FOR_SD:
        message = f"With only {count} groups, their SD is a rough guess. {name} may serve better as an ordinary term."
        notices.append(Notice("few-groups", "warning", message))
    elif isinstance(fit, GeneralizedMixedFit) and fit.spec.se == "classical" and _rejects_too_often(fit):
        message = f"With only {count} groups, the p-values of terms that differ only between groups run too small."
        notices.append(Notice("few-groups", "info", message))
    if fit.spec.family == "binomial" and fit.group_sd > MAX_SURE_LINK_SD:
        message = (
            f"The outcome is nearly settled by {name} alone. Laplace's approximation is poor then, so take the "
            "estimates and the group SD as rough. Clustered errors do not depend on it."
        )
        notices.append(Notice("rough-laplace", "warning", message))
    return notices


def _rejects_too_often(fit: GeneralizedMixedFit) -> bool:
    """Between groups, z and the likelihood ratio act as a t on the groups' means would with too small a variance."""
    count = fit.groups.count
    if count < ENOUGH_GROUPS_FOR_Z:
        return True
    df = max(fit.df_between, 1)
    has_terms_between = df < count - int(fit.design.formula.intercept)
    return has_terms_between and bool(t_tails(t_critical(0.95, np.inf) * np.sqrt(df / count), df) > MAX_TRUE_LEVEL)


def _cluster_notices(fit: Fit) -> list[Notice]:
    clusters = fit.clusters
    name = clusters.grouping.name
    notices = []
    if clusters.count < ENOUGH_CLUSTERS:
        message = (
            f"There are only {clusters.count} groups of {name}. With fewer than about {ENOUGH_CLUSTERS}, clustered "
            "errors tend to be too small, and a random intercept is safer."
        )
        notices.append(Notice("few-groups", "warning", message))
    if fit.rank >= clusters.count:
        most = counted(clusters.count - 1, "coefficient")
        message = f"{clusters.count:,} groups can test at most {most} at once, so any larger test is withheld."
        notices.append(Notice("too-few-clusters", "info", message))
    if fit.lone_clusters:
        labels = clusters.labels(fit.design.frame.data)
        lone = listed((labels[cluster] for cluster in fit.lone_clusters), 5)
        message = (
            f"Some coefficients rest on a single group ({name}: {lone}), as when a level occurs in no other. Clustered "
            "errors cannot see their noise, so the errors, tests and intervals that depend on them are withheld."
        )
        notices.append(Notice("lone-clusters", "warning", message))
    return notices
