"""Put the script together: its helpers, a section for each analysis, and then the data."""

import textwrap
from collections.abc import Iterator, Sequence

from regsel_desktop import __version__
from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.analyses.options import Options, TestOptions
from regsel_desktop.data.expressions.nodes import Name
from regsel_desktop.export.report.brief_predictions import awaits_predictions
from regsel_desktop.export.results import ResultSource
from regsel_desktop.files import RESOURCES
from regsel_desktop.messages import Refusal, listed
from regsel_desktop.progress import Progress
from regsel_desktop.project.outline import BRIEF, FIT, PREDICTIONS, analyses_of
from regsel_desktop.rcode.checks import TESTS, Checks
from regsel_desktop.rcode.spelling import Speller, string
from regsel_desktop.rcode.time_columns import time_column_checks

HELPERS = (
    "compare.R",
    "models.R",
    "generalized.R",
    "mixed.R",
    "goodness.R",
    "forms.R",
    "means.R",
    "searches.R",
    "validation.R",
    "time.R",
)
HEAD = """\
# Written by RegSel {version}. This script redoes the analyses with standard packages, and compares each number with
# RegSel's. Run it with `Rscript FILE`: it ends with an error if any disagrees, and lists what it has not checked.
# The analyses follow the helpers. The data are at the end, with only the cells that the analyses use.
"""


def script_of(source: ResultSource, sections: Sequence[str]) -> str:
    speller = Speller(source.project.data)
    unchecked = ["The import and preparation of the data, and which rows each analysis uses."]
    if BRIEF in sections:
        unchecked.append("The brief's shares, effects and held-out accuracy, and any tests and means in it.")
    written: list[Checks] = []
    for name, heading in _checked(source, sections).items():
        checks = Checks(heading, speller, source.progress)
        try:
            _write_checks(checks, name, source)
        except Refusal as refusal:
            unchecked.append(f"{checks.title}: all. {refusal}")
        else:
            written.append(checks)
            unchecked += [f"{checks.title}: {what}." for what in dict.fromkeys(checks.unchecked)]
    if not written:
        raise Refusal("The report has no analysis that an R script can check. Add the fitted model to it.")
    in_time = time_column_checks(speller)
    if in_time:
        written.append(Checks("Dates and lags", speller, source.progress, list(in_time.values())))
        written[-1].frame = speller.frame
    if given := [str(node) for node in speller.aliases if not isinstance(node, Name) and node not in in_time]:
        unchecked.append(f"The values of {listed(given, 20)}, which are RegSel's.")
    return "\n".join(_lines(written, unchecked, speller, source.progress))


def _checked(source: ResultSource, sections: Sequence[str]) -> dict[str, str]:
    """The analyses to check, with their headings. The brief stands on the fitted model and its predictions."""
    keys = [key for key in sections if key != BRIEF]
    if BRIEF in sections:
        keys.append(FIT)
        if awaits_predictions(source.project):
            keys.append(PREDICTIONS)
    return analyses_of(keys)


def _write_checks(checks: Checks, name: str, source: ResultSource) -> None:
    check_in_r = analysis_named(name).check_in_r
    if check_in_r is None:
        raise Refusal("The script has no check of it.")
    request, result = source.get(name)
    checks.heed(result.notices)
    if isinstance(request.options, Options):
        checks.family = request.options.family
    options = request.settled_options(checks.progress)
    if isinstance(options, TestOptions) and options.se == "serial":
        checks.unchecked.append("the standard errors, tests and intervals, since R has no serial errors")
        checks.skipped = {*TESTS.split(), "df_denominator"}
        options = options.model_copy(update={"se": "classical"})
    check_in_r(checks, options, result)


def _lines(written: list[Checks], unchecked: list[str], speller: Speller, progress: Progress) -> Iterator[str]:
    yield HEAD.format(version=__version__)
    for helper in HELPERS:
        yield (RESOURCES / "templates" / "r" / helper).read_text(encoding="ascii")
    yield "# ---- The analyses ----\n"
    for node, alias in speller.aliases.items():
        name = node.name if isinstance(node, Name) else str(node)
        if name != alias:
            yield f"# {alias} is {string(name)}"
    held = speller.cells.held
    sections = []
    for checks in written:
        body = textwrap.indent("\n".join([checks.rows_line(held), *checks.lines]), "  ")
        sections.append(f"section({string(checks.title)}, {{\n{body}\n}})")
    yield "analyses <- expression("
    yield ",\n\n".join(sections)
    yield ")\n\nunchecked <- c(\n  " + ",\n  ".join(map(string, unchecked)) + "\n)\n"
    yield from speller.cells.source("data", progress)
    yield from speller.learning.source(progress)
    for checks in written:
        if checks.new:
            yield from checks.new.source("new", progress)
    yield "\neval(analyses)\nverdict(unchecked)\n"
