"""What is told of a balanced experiment: its F tests, its means with their letters, and its noise."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from regsel_desktop.analyses.answers._experiment import Experiment, Source
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.coefficients import cells_of_test
from regsel_desktop.analyses.shared.means_figures import means_figure, ranked_figure
from regsel_desktop.analyses.shared.means_tables import least_clear_difference, means_table, within_tables
from regsel_desktop.analyses.shared.response_scale import response_scale
from regsel_desktop.design.labels import variable_label
from regsel_desktop.messages import counted, listed
from regsel_desktop.models.inference import Test
from regsel_desktop.models.mixed.fit import MixedFit
from regsel_desktop.models.transform_link import transform_link
from regsel_desktop.results.amounts import amount
from regsel_desktop.results.figures import Figure
from regsel_desktop.results.formatting import number_in, p_phrase, percent
from regsel_desktop.results.tables import ALL_COEFFICIENTS, Field, Row, Table
from regsel_desktop.units import PERCENT, PLAIN, Unit

MAX_NAMED = 6  # terms in a sentence
MAX_MEANS_SAID = 10
HELP = (
    "The F test says whether a factor's means differ by more than the noise would give. Means that share a letter "
    "were not shown to differ, which does not make them equal. The data cannot show that treatments were given at "
    "random, and only then is a difference their effect."
)
ADJUSTED = "Each term is tested after all others, except interactions that contain it (Type II)."
WITH_GROUPS = "A term that is the same throughout each group is tested against the variation between groups."
SOURCE = Field("source", "Source", "text", "A factor, or an interaction of factors.")
MS = Field("ms", "MS", "number", "Mean square: the sum of squares per degree of freedom.")


def method(experiment: Experiment) -> str:
    tested = "each term has one F test whatever the order of the terms"
    if experiment.lost_rows:
        tested = "terms were tested with Type II sums of squares, and means were adjusted for the other terms"
    return f"The data are {experiment.balance}, so {tested}. Means were compared by Tukey's method."


def sentences(experiment: Experiment) -> list[str]:
    """The first is the answer, and can stand alone."""
    fit = experiment.fit
    response = response_scale(fit).label
    clear = [each for each in experiment.tested if each.is_clear]
    unclear = [each for each in experiment.tested if not each.is_clear and not each.is_in_doubt]
    doubts = _doubts(experiment)
    if factors := [each for each in clear if len(each.variables) == 1]:
        told = [f"{response} differs by {_with_p(factors)}.", *doubts]
    else:
        told = doubts or [f"No factor makes a clear overall difference to {response}."]
    if interactions := [each for each in clear if len(each.variables) > 1]:
        told.append(f"Factors interact, so compare one within each level of the other: {_with_p(interactions)}.")
    if unclear:
        told.append(f"Not clear at {percent(1 - experiment.level)}: {_with_p(unclear)}.")
    if confounded := [each.name for each in experiment.sources if not each.test.df]:
        told.append(f"Confounded with other terms, and so not tested: {listed(confounded, MAX_NAMED)}.")
    noise = f"The residual SD is {amount(experiment.residual_sd, _noise_unit(experiment))}"
    if (fitted := variable_label(fit.design.formula.response)) != response:
        noise += f" in the {fitted}"
    if isinstance(fit, MixedFit):
        noise += f" within groups and {amount(fit.group_sd, _noise_unit(experiment))} between them"
    else:
        noise += f" on {counted(experiment.error_df, 'degree')} of freedom"
    if math.isfinite(experiment.cv):
        noise += f", and the CV is {amount(experiment.cv, PERCENT)}"
    basis = f"These are F tests on {counted(fit.n, 'row')} in a balanced design"
    if experiment.lost_rows:
        basis += f" that lacks {counted(experiment.lost_rows, 'row')}. The tests and the means allow for that"
    if groups := fit.design.groups:
        basis += f". The rows are in {counted(groups.count, 'group')}, one for each {listed(groups.grouping.columns)}"
    return [*told, f"{basis}.", f"{noise}."]


def _doubts(experiment: Experiment) -> list[str]:
    plots = experiment.whole_plots
    doubts = [
        f"{each.name} has {p_phrase(each.against_plots.p)}, and not {p_phrase(each.test.p)}"
        for each in experiment.tested
        if each.against_plots and each.is_in_doubt
    ]
    if plots is None or not doubts:
        return []
    return [f"{plots.finding}. If they share a plot, {'; '.join(doubts[:MAX_NAMED])}."]


def _with_p(sources: Sequence[Source]) -> str:
    return listed((f"{each.name} ({p_phrase(each.test.p)})" for each in sources), MAX_NAMED)


def _noise_unit(experiment: Experiment) -> Unit:
    scale = response_scale(experiment.fit)
    return PLAIN if scale.log_base else scale.unit.of_differences


def letters_note(experiment: Experiment) -> str:
    return f"Means that share no letter differ by Tukey's test at {percent(1 - experiment.level)}."


def effect_rows(experiment: Experiment, order: Sequence[str]) -> list[Row]:
    """The factors in this order, and then the clear interactions."""
    places = {name: place for place, name in enumerate(order)}
    sources = sorted(_with_means(experiment), key=lambda each: places.get(each.name, len(places)))
    return [
        {"variable": each.name, "sentence": _sentence(each), "clear": each.is_clear, "term": str(each.term)}
        for each in sources
    ]


def _with_means(experiment: Experiment) -> list[Source]:
    return [each for each in experiment.tested if each.has_means]


def _sentence(source: Source) -> str:
    test = source.test
    verdict = "Clear" if source.is_clear else "Not clear"
    if source.is_in_doubt:
        verdict = "Clear only if rows share no plots"
    df = f"{test.df}, {amount(round(test.df_denominator, 1), PLAIN, 6)}"
    tested = f"{verdict}: F({df}) = {amount(test.statistic, PLAIN)}, {p_phrase(test.p)}."
    fit = source.margins.fit
    scale = response_scale(fit)
    heights = scale.shown(source.means.estimates.estimate)
    if not np.isfinite(heights).all():
        return tested
    kind = "Means"
    if scale.log_base:
        kind = "Geometric means"
    elif transform_link(fit):
        kind = f"Means of the {scale.label}"
    if not source.is_clear and len(heights) > 2:  # such as those of blocks, which would bury the treatment's
        lowest, highest = (number_in(end, scale.unit) for end in (heights.min(), heights.max()))
        return f"{tested} {kind} run from {lowest} to {highest}."
    labels = source.means.labels
    if len(source.variables) == 1 and all(label[:1].isdigit() for label in labels):  # they would pass for means
        labels = [f"{source.name} {label}" for label in labels]
    letters = source.letters or [""] * len(labels)
    said = [
        f"{labels[at]}: {number_in(heights[at], scale.unit)} {letters[at]}".strip().replace(" ", "\N{NO-BREAK SPACE}")
        for at in np.argsort(-heights, kind="stable")
    ]
    if len(said) > MAX_MEANS_SAID:
        said[MAX_MEANS_SAID - 2 : -1] = [f"{len(said) - MAX_MEANS_SAID + 1} more"]
    return f"{tested} {kind} for {'; '.join(said)}."


def tables(experiment: Experiment) -> Iterator[Table]:
    """`means:NAME` is a term's means, the clearest first, and `within:NAME` an interaction's comparisons."""
    yield _design_table(experiment)
    yield _mixed_anova_table(experiment) if experiment.fit.spec.is_mixed else _anova_table(experiment)
    for source in _with_means(experiment):
        if np.isnan(source.means.estimates.estimate).all():
            continue
        table = means_table(source.means, None, source.letters, None, experiment.level)
        note = table.note + least_clear_difference(source.means, source.pairs)
        title = table.title if experiment.lost_rows else table.title.removesuffix(", adjusted")
        yield replace(table, name=f"means:{source.name}", title=title, note=note)
        for within in within_tables(source.means, experiment.level):
            yield replace(within, name=f"within:{source.name}")


def _design_table(experiment: Experiment) -> Table:
    fit = experiment.fit
    unit = _noise_unit(experiment)
    row: Row = {"sigma": experiment.residual_sd, "cv": experiment.cv}
    if isinstance(fit, MixedFit):
        beside = replace(fields.GROUP_SD, unit=unit)
        row["group_sd"] = fit.group_sd
    else:
        beside = Field("df_residual", "Residual df", "count", "The degrees of freedom that measure the noise.")
        row["df_residual"] = fit.df_residual
    shown = (
        Field("sigma", "Residual SD", "number", "The noise between rows alike.", unit=unit),
        beside,
        Field("cv", "CV", "number", "The residual SD over the mean.", unit=PERCENT),
    )
    return Table("design", "The design", shown, [row], facts=True, help=HELP)


def _anova_title(experiment: Experiment) -> str:
    return f"Analysis of variance of {variable_label(experiment.fit.design.formula.response)}"


def _mixed_anova_table(experiment: Experiment) -> Table:
    """No one residual serves all the tests, so it has no sums of squares."""
    tested = (each for each in experiment.sources if each.test.df)
    rows = [_tested_row(each) | {"df_denominator": each.test.df_denominator} for each in tested]
    shown = (SOURCE, fields.DF, fields.DF_DENOMINATOR, fields.F, fields.P)
    note = f"{ADJUSTED} {WITH_GROUPS}" if experiment.lost_rows else WITH_GROUPS
    return Table("tests", _anova_title(experiment), shown, rows, note, print_limit=ALL_COEFFICIENTS, help=HELP)


def _anova_table(experiment: Experiment) -> Table:
    fit = experiment.fit
    rows = [_tested_row(each) | _squares(each.test) for each in experiment.sources if each.test.df]
    untested: Row = {"f": None, "p": None}
    rows.append({"source": "Residuals", "df": fit.df_residual, "ss": fit.deviance, "ms": fit.dispersion, **untested})
    notes = []
    if experiment.lost_rows:  # the squares do not add up to a total
        notes.append(ADJUSTED)
    else:
        rows.append({"source": "Total", "df": fit.n - 1, "ss": fit.null_deviance, "ms": None, **untested})
    if fit.spec.se != "classical":
        notes.append(f"F is a Wald test with {fit.spec.se} standard errors.")
    title = _anova_title(experiment)
    shown = (SOURCE, fields.DF, fields.SS, MS, fields.F, fields.P)
    return Table("tests", title, shown, rows, " ".join(notes), print_limit=ALL_COEFFICIENTS, help=HELP)


def _tested_row(source: Source) -> Row:
    return {"source": source.name, **cells_of_test(source.test), "strong": source.is_clear}


def _squares(test: Test) -> Row:
    return {"ss": test.drop, "ms": test.drop / test.df}


def figures(experiment: Experiment) -> Iterator[Figure]:
    """`means` is of a clear interaction, or else of the clearest factor."""
    sources = _with_means(experiment)
    for source in sources:
        figure = ranked_figure(source.means, source.letters, experiment.level)
        yield replace(figure, name=f"effect:{source.name}", title=source.name)
    first = max(sources, key=lambda each: len(each.variables))
    figure = means_figure(first.means, first.letters, experiment.level)
    yield replace(figure, name="means", title=f"{first.name}: means, {percent(experiment.level)} intervals")
