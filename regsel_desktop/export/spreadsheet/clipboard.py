"""Cells as the clipboard carries them: HTML, which Word and Excel prefer, and tab-separated text."""

import csv
import html
import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from regsel_desktop.results.formatting import full_text, is_undefined, row_text
from regsel_desktop.results.tables import Cell, Field, Row

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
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
    cells = [list(zip((row.get(field.key) for field in fields), row_text(row, fields), strict=True)) for row in rows]
    return clip_of_cells([field.label for field in fields], cells, notes)


def clip_of_cells(header: Sequence[str], rows: Sequence[Sequence[Shown]], notes: Sequence[str] = ()) -> Clip:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows([map(inert, header)] * bool(header) + [(inert(value) for value, _ in row) for row in rows])
    writer.writerows([inert(note)] for note in notes)
    lines = ["".join(_cell("th", name, name) for name in header)] * bool(header)
    lines += ["".join(_cell("td", *shown) for shown in row) for row in rows]
    lines += [_cell("td", note, note).replace(" ", f' colspan="{len(header)}" ', 1) for note in notes]
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    page = (
        '<html xmlns:x="urn:schemas-microsoft-com:office:excel"><head><meta charset="utf-8"></head><body>'
        f'<table border="1" cellpadding="3" style="border-collapse:collapse">{body}</table></body></html>'
    )
    return Clip(text.getvalue(), page)


def _cell(tag: str, value: Cell, shown: str) -> str:
    """Word shows the rounded text. Excel takes every digit from x:num, and LibreOffice from sdval beside sdnum."""
    if (
        isinstance(value, int | float)
        and not isinstance(value, bool)
        and not is_undefined(value)
        and math.isfinite(value)
    ):
        marks = f'align="right" x:num="{full_text(value)}" sdval="{full_text(value)}" sdnum="1033;"'
    else:
        marks = 'align="left" style=\'mso-number-format:"\\@"\' sdnum="1033;0;@"'
    return f"<{tag} {marks}>{html.escape(shown)}</{tag}>"
