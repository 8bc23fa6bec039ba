"""Cells as the clipboard carries them: HTML, which Word and Excel prefer, and tab-separated text."""

import csv
import html
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from regsel_desktop.export.numbers import is_finite_number
from regsel_desktop.results.formatting import full_text, labelled_cells, row_text
from regsel_desktop.results.tables import Cell, Field, Row

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
TEXT_MARKS = 'align="left" style=\'mso-number-format:"\\@"\' sdnum="1033;0;@"'  # a cell that stays text
Shown = tuple[Cell, str]  # a value, and how it reads


@dataclass(frozen=True)
class Clip:
    text: str
    html: str


def inert(cell: Cell) -> str:
    """For plain text that a spreadsheet will read, where only an apostrophe stops text from being a formula."""
    text = full_text(cell)
    return f"'{text}" if isinstance(cell, str | list) and text.startswith(FORMULA_STARTS) else text


def clip_of_table(fields: Sequence[Field], rows: Iterable[Row], notes: Sequence[str] = ()) -> Clip:
    cells = [list(zip(labelled_cells(row, fields), row_text(row, fields), strict=True)) for row in rows]
    return clip_of_cells([field.label for field in fields], cells, notes)


def clip_of_cells(header: Sequence[str], rows: Sequence[Sequence[Shown]], notes: Sequence[str] = ()) -> Clip:
    return Clip(_as_text(header, rows, notes), _as_html(header, rows, notes))


def _as_text(header: Sequence[str], rows: Sequence[Sequence[Shown]], notes: Sequence[str]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    if header:
        writer.writerow(map(inert, header))
    writer.writerows([inert(value) for value, _ in row] for row in rows)
    writer.writerows([inert(note)] for note in notes)
    return text.getvalue()


def _as_html(header: Sequence[str], rows: Sequence[Sequence[Shown]], notes: Sequence[str]) -> str:
    lines = []
    if header:
        lines.append("".join(_cell("th", name, name) for name in header))
    for row in rows:
        lines.append("".join(_cell("td", value, shown) for value, shown in row))
    for note in notes:
        lines.append(f'<td colspan="{len(header)}" {TEXT_MARKS}>{html.escape(note)}</td>')
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    return (
        '<html xmlns:x="urn:schemas-microsoft-com:office:excel"><head><meta charset="utf-8"></head><body>'
        f'<table border="1" cellpadding="3" style="border-collapse:collapse">{body}</table></body></html>'
    )


def _cell(tag: str, value: Cell, shown: str) -> str:
    """Word shows the rounded text. Excel takes every digit from x:num, and LibreOffice from sdval beside sdnum."""
    if is_finite_number(value):
        marks = f'align="right" x:num="{full_text(value)}" sdval="{full_text(value)}" sdnum="1033;"'
    else:
        marks = TEXT_MARKS
    return f"<{tag} {marks}>{html.escape(shown)}</{tag}>"
