"""Analyses ask a fit for what they need, so that they serve every kind of model."""

import ast

from tests.support import ROOT

PACKAGE = ROOT / "regsel_desktop"


def test_no_analysis_reads_a_least_squares_solution():
    paths = [*(PACKAGE / "analyses").rglob("*.py"), *(PACKAGE / "rcode").rglob("*.py")]
    assert paths
    offenders = [
        f"{path.relative_to(PACKAGE)}:{node.lineno}"
        for path in paths
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Attribute) and node.attr == "solution"
    ]
    assert offenders == []
