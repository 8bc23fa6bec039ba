"""Markdown and LaTeX. Both are given a function that stores a picture and says where."""

import re
from collections.abc import Callable, Iterable, Iterator

from regsel_desktop.export.figures import Picture
from regsel_desktop.export.report.document import legible
from regsel_desktop.export.report.grids import PrintedTable
from regsel_desktop.export.report.pages import Block, Passage, PrintedFigure, SideBySide

Store = Callable[[Picture], str]
MARKDOWN_ROLES = {
    "title": "# ",
    "heading": "## ",
    "appendix": "## ",
    "subheading": "### ",
    "point": "- ",
    "note": "> ",
    "warning": "> ",
}
ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
LATEX_ROLES = {
    "title": r"{\LARGE\bfseries %s\par}",
    "subtitle": r"{\small %s\par}",
    "heading": r"\section*{%s}",
    "appendix": r"\clearpage\section*{%s}",
    "subheading": r"\subsection*{%s}",
    "lead": r"{\large %s\par}",
    "body": "%s",
    "point": r"\begin{itemize}\item{}%s\end{itemize}",
    "equation": r"{\footnotesize %s\par}",
    "note": r"{\footnotesize %s\par}",
    "warning": r"{\footnotesize\bfseries %s\par}",
}
# What TeX would act on, and the symbols of RegSel's own text that pdfLaTeX does not know.
LATEX_SIGNS = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "_": r"\_\allowbreak{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\textquotedbl{}"}
    | {"`": r"\textasciigrave{}", "'": r"\textquotesingle{}", "−": "$-$", "√": r"$\surd$", "∞": r"$\infty$"}
    | {"α": r"$\alpha$", "λ": r"$\lambda$", "σ": r"$\sigma$", "Δ": r"$\Delta$", "→": r"$\rightarrow$"}
    | {"≥": r"$\geq$", "≤": r"$\leq$", "≈": r"$\approx$"}
)
PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage{iftex}
\ifPDFTeX\usepackage[T1]{fontenc}\usepackage{lmodern}\else\usepackage{fontspec}\fi
\usepackage[margin=2cm]{geometry}
\usepackage{array,booktabs,graphicx,longtable}
\setlength{\parindent}{0pt}\setlength{\parskip}{4pt}\setlength{\tabcolsep}{3pt}\setlength{\LTpost}{2pt}
\begin{document}\raggedright"""


def _stacked(blocks: Iterable[Block]) -> Iterator[Passage | PrintedTable | PrintedFigure]:
    """A figure that a page has beside its text goes below it."""
    for block in blocks:
        if isinstance(block, SideBySide):
            yield from block.passages
            yield block.figure
        else:
            yield block


def _one_line(text: str) -> str:
    return " ".join(legible(text).split())


def _markdown(text: str) -> str:
    """An underscore within a word, and < before a space, mean nothing to Markdown and stay readable."""
    marks = r"[\\`*\[\]|#~$^@&>]|<(?! )|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(marks, lambda found: ENTITIES.get(found[0], f"\\{found[0]}"), _one_line(text))


def markdown_of(blocks: Iterable[Block], store: Store) -> str:
    parts = []
    for block in _stacked(blocks):
        if isinstance(block, Passage):
            # A paragraph that starts like an item of a list gets a backslash.
            unlisted = re.sub(r"^(\d+(?=[.)] )|(?=[-+=]))", r"\1\\", _markdown(block.text))
            parts.append(MARKDOWN_ROLES.get(block.role, "") + unlisted)
        elif isinstance(block, PrintedTable):
            table = _markdown_table(block) if block.rows else ""
            parts += [f"**{_markdown(block.caption)}**", table, _markdown(block.note)]
        else:
            parts += [f"![{_markdown(block.picture.description)}]({store(block.picture)})", _markdown(block.caption)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _markdown_table(table: PrintedTable) -> str:
    header = [_markdown(label) for label in table.header]
    alignments = ["---:" if numeric else ":---" for numeric in table.numeric]
    lines = [header, alignments]
    for line, strong in zip(table.rows, table.strong, strict=True):
        lines.append([f"**{text}**" if strong and text else text for text in map(_markdown, line)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _latex(text: str) -> str:
    """Escaped, and with doubled hyphens and commas kept from merging into one sign."""
    return re.sub(r"([-,])(?=\1)", r"\1{}", _one_line(text).translate(LATEX_SIGNS))


def latex_of(blocks: Iterable[Block], store: Store) -> str:
    parts = [PREAMBLE]
    for block in _stacked(blocks):
        if isinstance(block, Passage):
            parts.append(LATEX_ROLES[block.role] % _latex(block.text))
        elif isinstance(block, PrintedTable):
            parts.append("\n".join(_latex_table(block)) if block.rows else rf"\textbf{{{_latex(block.caption)}}}")
            if block.note:
                parts.append(LATEX_ROLES["note"] % _latex(block.note))
        else:
            picture = rf"\includegraphics[width={block.picture.width}in]{{{store(block.picture)}}}"
            parts.append(rf"\nopagebreak\parbox{{\linewidth}}{{{picture}\par\footnotesize {_latex(block.caption)}}}")
    return "\n\n".join([*parts, "\\end{document}\n"])


def _latex_table(table: PrintedTable) -> Iterator[str]:
    def row(line: list[str], strong: bool) -> str:
        return " & ".join(rf"\textbf{{{text}}}" if strong else text for text in map(_latex, line)) + r" \\"

    columns = "".join(
        rf">{{\ragged{'left' if numeric else 'right'}\arraybackslash}}p{{\dimexpr{share:.3f}\linewidth-2\tabcolsep}}"
        for numeric, share in zip(table.numeric, table.shares, strict=True)
    )
    yield rf"{{\footnotesize\begin{{longtable}}[l]{{{columns}}}"
    yield rf"\multicolumn{{{len(table.header)}}}{{l}}{{\normalsize\bfseries {_latex(table.caption)}}} \\*"
    yield rf"\toprule {row(table.header, True)} \midrule\endhead"
    yield from map(row, table.rows, table.strong)
    yield r"\bottomrule\end{longtable}}"
