"""Put the script together: its helpers, a section for each analysis, and then the data."""

import textwrap
from collections.abc import Sequence

from regsel_desktop import __version__
from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.data.expressions.nodes import Name
from regsel_desktop.export.results import ResultSource
from regsel_desktop.files import RESOURCES
from regsel_desktop.messages import Refusal, listed
from regsel_desktop.project.outline import report_sections
from regsel_desktop.rcode.checks import Checks
from regsel_desktop.rcode.spelling import Speller, string

HELPERS = ("compare.R", "models.R", "searches.R", "validation.R")
HEAD = """\
# Written by RegSel {version}. This script redoes the analyses with standard packages, and compares each number with
# RegSel's. Run it with `Rscript FILE`: it ends with an error if any disagrees, and lists what it has not checked.
# The analyses follow the helpers. The data are at the end, with only the cells that the analyses use.
"""


def script_of(source: ResultSource, sections: Sequence[str]) -> str:
    speller, progress = Speller(source.project.data), source.progress
    headings: dict[str, str] = {}  # of each analysis's first section
    for key in sections:
        topic, name = report_sections()[key]
        if name:
            headings.setdefault(name, topic.heading)
    unchecked = ["The import and preparation of the data, and which rows each analysis uses."]
    written: list[Checks] = []
    for name, heading in headings.items():
        checks = Checks(heading, speller, progress)
        check_in_r = analysis_named(name).check_in_r
        try:
            if check_in_r is None:
                raise Refusal("The script has no check of it.")
            request, result = source.get(name)
            checks.heed(result.notices)
            check_in_r(checks, request.options, result)
        except Refusal as refusal:
            unchecked.append(f"{checks.title}: all. {refusal}")
        else:
            written.append(checks)
            unchecked += [f"{checks.title}: {what}." for what in dict.fromkeys(checks.unchecked)]
    if not written:
        raise Refusal("The report has no analysis that an R script can check. Add the fitted model to it.")
    if given := [str(node) for node in speller.aliases if not isinstance(node, Name)]:
        unchecked.append(f"The values of {listed(given, 20)}, which are RegSel's.")

    held = speller.cells.held
    bodies = [textwrap.indent("\n".join([checks.rows_line(held), *checks.lines]), "  ") for checks in written]
    renamed = ((node.name if isinstance(node, Name) else str(node), alias) for node, alias in speller.aliases.items())
    lines = [
        HEAD.format(version=__version__),
        *((RESOURCES / "templates" / "r" / name).read_text(encoding="ascii") for name in HELPERS),
        "# ---- The analyses ----\n",
        *(f"# {alias} is {string(name)}" for name, alias in renamed if name != alias),
        "analyses <- expression(",
        ",\n\n".join(f"section({string(c.title)}, {{\n{body}\n}})" for c, body in zip(written, bodies, strict=True)),
        ")\n\nunchecked <- c(\n  " + ",\n  ".join(map(string, unchecked)) + "\n)\n",
        *speller.cells.source("data", progress),
        *(line for checks in written if checks.new for line in checks.new.source("new", progress)),
        "\neval(analyses)\nverdict(unchecked)\n",
    ]
    return "\n".join(lines)
