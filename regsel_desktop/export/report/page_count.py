"""How many pages some chapters will take, judged before they are drawn, and on the generous side."""

import math
from collections.abc import Iterator, Sequence

from regsel_desktop.export.report.document import Chapter, Exhibit
from regsel_desktop.export.report.grids import SHORT_TABLE, PrintedTable, lines_of_rows, printed_tables
from regsel_desktop.export.report.pages import EXHIBIT_WIDTH, TEXT_WIDTH

# In inches, for whichever format sets them largest.
PAGE = 9.9
TITLE_LINE = 0.4
SUBTITLE = 0.4
HEADING = 0.5
LINE = 0.175
PARAGRAPH_GAP = 0.1
TABLE_LINE = 0.14
ROW_GAP = 0.07
LETTERS_PER_INCH = 14.5
LETTERS_IN_A_TITLE_LINE = 42
LEAD_SCALE = 1.3  # its type is larger, and so both wider and taller


def page_count(title: str, chapters: Sequence[Chapter]) -> int:
    """For the chapters of a brief, whose figures are all in exhibits."""
    pages = 1
    used = math.ceil(len(title) / LETTERS_IN_A_TITLE_LINE) * TITLE_LINE + SUBTITLE
    for chapter in chapters:
        heights = list(_unbroken_heights(chapter))
        if chapter.heading and heights:
            heights[0] += HEADING
        for height in heights:
            if used + height > PAGE:
                pages += 1
                used = 0
            used += height
    return pages


def _unbroken_heights(chapter: Chapter) -> Iterator[float]:
    """Of each piece that a page's end does not split."""
    if chapter.lead:
        yield _text_height(chapter.lead, TEXT_WIDTH / LEAD_SCALE) * LEAD_SCALE
    paragraphs = [_text_height(paragraph) for paragraph in chapter.paragraphs]
    others = [_exhibit_height(exhibit) for exhibit in chapter.exhibits]
    others += [_text_height(point, TEXT_WIDTH - 0.4) for point in chapter.points]
    for table in chapter.tables:
        for piece in printed_tables(table, 1):
            others += _table_heights(piece)
    if paragraphs and others:  # the words that introduce something stay with it
        others[0] += paragraphs.pop()
    yield from paragraphs
    yield from others


def _text_height(text: str, width: float = TEXT_WIDTH) -> float:
    return math.ceil(len(text) / (width * LETTERS_PER_INCH)) * LINE + PARAGRAPH_GAP


def _exhibit_height(exhibit: Exhibit) -> float:
    width = TEXT_WIDTH - EXHIBIT_WIDTH - 0.35  # a narrow column loses more at the ends of its lines
    text = sum(_text_height(paragraph, width) for paragraph in exhibit.paragraphs)
    figure = exhibit.height + PARAGRAPH_GAP
    if exhibit.heading:
        text += _text_height(exhibit.heading, width / LEAD_SCALE) + PARAGRAPH_GAP
    else:
        figure += _text_height(f"Figure 1. {exhibit.figure.caption}", EXHIBIT_WIDTH)
    return max(text, figure)


def _table_heights(table: PrintedTable) -> list[float]:
    rows = [lines * TABLE_LINE + ROW_GAP for lines in lines_of_rows(table)]
    rows[0] += _text_height(table.caption) + PARAGRAPH_GAP
    if table.note:
        rows[-1] += _text_height(table.note)
    if len(table.rows) <= SHORT_TABLE:
        return [sum(rows)]
    return [sum(rows[:4]), *rows[4:]]
