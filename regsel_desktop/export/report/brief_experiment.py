"""The brief of a balanced experiment: its tests and its means come first, and how well it predicts is left out."""

from regsel_desktop.export.figures import MAX_NAMES_ON_A_PAGE, NAME_HEIGHT
from regsel_desktop.export.report.caveats import FAILED, SAME_KIND, faults_of
from regsel_desktop.export.report.document import Chapter, Exhibit
from regsel_desktop.results.result import Result
from regsel_desktop.results.tables import Table

LEAST_PLOT_HEIGHT = 1.8  # inches
AXIS_HEIGHT = 0.5
PLOT = "Each point is a mean, and its line the margin of error. Means can differ clearly though their lines overlap."
DESIGN_UNKNOWN = (
    "The data cannot show how the treatments were assigned. A difference is a treatment's effect only if that was "
    "done at random."
)
ONE_ERROR = (
    "Every term is tested against the same residual. That does not suit split plots, or several rows from one plot."
)
GROUPS_ALONE = "The tests allow for one level of groups. That does not suit strip plots, or plots that are split twice."
# The usual caveats are about predictions. These say what the same faults do to tests.
FOR_TESTS = {
    FAILED["rows"]: "There are few rows to measure the noise, so a real difference may not show as clear.",
    FAILED["skew"]: "The residuals lack the even pattern that the tests assume, so p-values are only rough.",
    FAILED["spread"]: "Some rows vary more than others, so some comparisons are too strict and others too lenient.",
    FAILED["dependence"]: "Related rows miss alike, so the differences may be less sure than the tests say.",
}


def chapters(findings: Result) -> tuple[Chapter, ...]:
    answer, *details = findings.sections[0].text.splitlines()
    figure = findings.figures["means"]
    names = min(len(figure.y.names or ()), MAX_NAMES_ON_A_PAGE)
    plot = Exhibit((PLOT,), figure, max(names * NAME_HEIGHT + AXIS_HEIGHT, LEAST_PLOT_HEIGHT))
    return (
        Chapter("Main finding", lead=answer, paragraphs=(" ".join(details),), tables=(findings.tables["tests"],)),
        Chapter("Means", tables=_leading_tables(findings)),
        Chapter("", exhibits=(plot,)),
    )


def other_means(findings: Result) -> Chapter:
    leading = {table.name for table in _leading_tables(findings)}
    return Chapter("Other means", tables=tuple(table for table in _tables(findings) if table.name not in leading))


def caveats(findings: Result) -> Chapter:
    faults = (FOR_TESTS.get(fault, fault) for fault in faults_of(findings))
    errors = GROUPS_ALONE if "group_sd" in findings.tables["design"].rows[0] else ONE_ERROR
    return Chapter("Caveats", points=(*faults, DESIGN_UNKNOWN, errors, SAME_KIND))


def _tables(findings: Result) -> list[Table]:
    """An interaction's come first, since it qualifies the means of its factors."""
    tables = [table for name, table in findings.tables.items() if name.startswith(("means:", "within:"))]
    return sorted(tables, key=lambda table: f"within:{_term_of(table)}" not in findings.tables)


def _leading_tables(findings: Result) -> tuple[Table, ...]:
    """Those of the clear terms, or all if none is clear."""
    clear = {row["variable"] for row in findings.tables["effects"].rows if row["clear"]}
    return tuple(table for table in _tables(findings) if not clear or _term_of(table) in clear)


def _term_of(table: Table) -> str:
    return table.name.partition(":")[2]
