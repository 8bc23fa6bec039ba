"""A Word document, in Word's own styles so that it can be restyled."""

import io
from collections.abc import Iterable, Sequence
from copy import deepcopy
from datetime import UTC, datetime
from functools import cache, partial
from typing import Any, NamedTuple

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Inches, Mm, Pt, RGBColor

from regsel_desktop.export.report.document import legible, unbroken
from regsel_desktop.export.report.grids import SHORT_TABLE, PrintedTable
from regsel_desktop.export.report.pages import TEXT_WIDTH, Block, Passage, PrintedFigure, Role, SideBySide
from regsel_desktop.progress import Progress

STYLES: dict[Role, str] = {
    "title": "Title",
    "subtitle": "Subtitle",
    "heading": "Heading 1",
    "appendix": "Heading 1",
    "subheading": "Heading 2",
    "lead": "Lead",
    "body": "Normal",
    "point": "List Bullet",
    "note": "Table Note",
    "warning": "Warning",
    "equation": "Equation",
}
INK = "1B2230"
MUTED = "5B6575"
ACCENT = "1F4E9C"


class Look(NamedTuple):
    """How a style sets its paragraphs, in points."""

    size: float
    above: float
    below: float
    colour: str = INK
    bold: bool = False
    spacing: float = 1.0  # of its lines


LOOKS = {
    "Normal": Look(10, above=0, below=6, spacing=1.08),
    "Title": Look(22, above=0, below=4, bold=True),
    "Subtitle": Look(9, above=0, below=10, colour=MUTED),
    "Heading 1": Look(14, above=14, below=5, colour=ACCENT, bold=True),
    "Heading 2": Look(11, above=10, below=3, bold=True),
    "Lead": Look(12, above=4, below=8, spacing=1.1),
    "List Bullet": Look(10, above=0, below=4, spacing=1.08),
    "Caption": Look(9, above=8, below=3, bold=True),
    "Figure Caption": Look(8.5, above=0, below=6, colour=MUTED),
    "Table Text": Look(8.5, above=1.5, below=1.5),
    "Table Number": Look(8.5, above=1.5, below=1.5),
    "Picture": Look(10, above=4, below=2),
    "Table Note": Look(8.5, above=3, below=3, colour=MUTED),
    "Warning": Look(8.5, above=3, below=3, colour="8A4B00"),
    "Equation": Look(8.5, above=3, below=6, colour=MUTED),
    "Footer": Look(8, above=0, below=0, colour=MUTED),
}
MAX_INTRODUCTION_LENGTH = 500  # a paragraph after a heading stays with what follows it, if it is shorter than this
W = nsdecls("w")


def word_of(title: str, blocks: Iterable[Block], progress: Progress) -> bytes:
    document: Any = docx.Document()
    _set_up(document, title)
    follows_heading = False
    for block in blocks:
        match block:
            case Passage():
                paragraph = _add_passage(document, block)
                if follows_heading and len(block.text) < MAX_INTRODUCTION_LENGTH:
                    paragraph.paragraph_format.keep_with_next = True
            case PrintedTable():
                _add_table(document, block, progress)
            case PrintedFigure():
                _part_from_table(document)
                _add_figure(document, block)
            case SideBySide():
                _add_side_by_side(document, block)
        follows_heading = isinstance(block, Passage) and STYLES[block.role].startswith("Heading")
    out = io.BytesIO()
    document.save(out)
    return out.getvalue()


def _set_up(document: Any, title: str) -> None:
    about = document.core_properties
    about.title = legible(title)[:255]
    about.author = about.last_modified_by = about.comments = ""
    about.created = about.modified = datetime.now(UTC)
    (mode,) = document.settings.element.xpath("w:compat/w:compatSetting[@w:name='compatibilityMode']")
    mode.set(qn("w:val"), "15")  # the template's is Word 2010's, which opens in Compatibility Mode
    page = document.sections[0]
    page.page_width = Mm(210)
    page.page_height = Mm(297)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(20)
    page.footer_distance = Mm(10)
    _set_styles(document.styles)
    foot = page.footer.paragraphs[0]
    foot.alignment = WD_ALIGN_PARAGRAPH.CENTER
    for words, field in (("Page ", "PAGE"), (" of ", "NUMPAGES")):
        foot.add_run(words)
        foot._p.append(parse_xml(f'<w:fldSimple {W} w:instr="{field}"><w:r><w:t>1</w:t></w:r></w:fldSimple>'))


def _set_styles(styles: Any) -> None:
    for name, look in LOOKS.items():
        if name not in styles:
            styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = styles["Normal"]
        style = styles[name]
        style.font.size = Pt(look.size)
        style.font.bold = look.bold
        style.font.italic = False
        style.font.color.rgb = RGBColor.from_string(look.colour)
        style.paragraph_format.space_before = Pt(look.above)
        style.paragraph_format.space_after = Pt(look.below)
        style.paragraph_format.line_spacing = look.spacing
    for fonts in styles.element.xpath("//w:rFonts"):  # the theme's fonts would win over a named one
        fonts.attrib.clear()
    for packing in styles.element.xpath("//w:contextualSpacing"):  # it would take the space from between bullets
        packing.getparent().remove(packing)
    styles["Normal"].font.name = styles["Title"].font.name = "Arial"
    styles["Table Text"].paragraph_format.left_indent = Pt(4)
    styles["Caption"].paragraph_format.keep_with_next = True
    styles["Table Number"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT


def _add_passage(holder: Any, passage: Passage) -> Any:
    """`holder` is the document, or a cell of a table. Gives the paragraph."""
    paragraph = holder.add_paragraph(unbroken(legible(passage.text)), STYLES[passage.role])
    if passage.role == "appendix":
        paragraph.paragraph_format.page_break_before = True
    return paragraph


def _part_from_table(document: Any) -> None:
    """LibreOffice can end a page between a figure and its caption if the figure comes straight after a table."""
    if document.element.body.xpath("w:sectPr/preceding-sibling::*[1][self::w:tbl]"):
        gap = document.add_paragraph().paragraph_format
        gap.line_spacing = Pt(1)
        gap.space_after = Pt(0)


def _add_figure(holder: Any, figure: PrintedFigure) -> None:
    picture = figure.picture
    paragraph = holder.add_paragraph(style="Picture")
    shape = paragraph.add_run().add_picture(io.BytesIO(picture.content), Inches(picture.width))
    shape._inline.docPr.set("descr", legible(picture.description))  # python-docx has no name for alt text
    for side in ("distL", "distR"):  # left unsaid, LibreOffice adds a margin that pushes it out of its cell
        shape._inline.set(side, "0")
    if figure.caption:
        paragraph.paragraph_format.keep_with_next = True
        holder.add_paragraph(legible(figure.caption), "Figure Caption")


def _add_side_by_side(document: Any, block: SideBySide) -> None:
    """As a table of one row, without lines."""
    table = document.add_table(0, 2)
    table.autofit = False
    table._tbl.tblPr.xpath("w:tblLayout")[0].addnext(_cell_margins(0))
    table.columns[0].width = Inches(TEXT_WIDTH - block.figure.picture.width)
    table.columns[1].width = Inches(block.figure.picture.width)
    row = table.add_row()
    row._tr.get_or_add_trPr().append(parse_xml(f"<w:cantSplit {W}/>"))
    words, picture = row.cells
    for cell in row.cells:
        cell._tc.clear_content()
    for passage in block.passages:
        shape = _add_passage(words, passage).paragraph_format
        shape.right_indent = Pt(10)
        shape.keep_with_next = False  # a heading's style would tie each row to the next
    _add_figure(picture, block.figure)
    picture.paragraphs[0].paragraph_format.keep_with_next = False


def _cell_margins(twips: int) -> Any:
    """The XML element that pads a table's cells at their sides."""
    margins = "".join(f'<w:{side} w:w="{twips}" w:type="dxa"/>' for side in ("left", "right"))
    return parse_xml(f"<w:tblCellMar {W}>{margins}</w:tblCellMar>")


def _borders(element: str, *sides: str) -> Any:
    """The XML element that draws a line on these sides of a table or a cell."""
    lines = "".join(f'<w:{side} w:val="single" w:sz="6" w:color="{INK}"/>' for side in sides)
    return parse_xml(f"<w:{element} {W}>{lines}</w:{element}>")


def _add_table(document: Any, printed: PrintedTable, progress: Progress) -> None:
    document.add_paragraph(legible(printed.caption), "Caption")
    if printed.rows:
        _add_rows(document, printed, progress)
    if printed.note:
        document.add_paragraph(legible(printed.note), "Table Note")


def _empty_table(document: Any, shares: list[float]) -> Any:
    table = document.add_table(0, len(shares))
    table.autofit = False
    layout = table._tbl.tblPr.xpath("w:tblLayout")[0]  # Word insists on the schema's order
    layout.addprevious(_borders("tblBorders", "top", "bottom"))
    layout.addnext(_cell_margins(60))
    for column, share in zip(table.columns, shares, strict=True):
        column.width = Inches(TEXT_WIDTH * share)
    return table


def _add_rows(document: Any, printed: PrintedTable, progress: Progress) -> None:
    table = _empty_table(document, printed.shares)
    # python-docx takes long over a row, so each kind is made once and then copied.
    empty_row = cache(partial(_empty_row, document, table, printed.numeric))
    lines = zip([printed.header, *printed.rows], [True, *printed.strong], strict=True)
    for place, (line, is_strong) in enumerate(lines):
        progress.check()
        row = deepcopy(empty_row(place == 0, is_strong, _stays_with_next(printed, place)))
        for run, text, is_number in zip(list(row.iter(qn("w:r"))), line, printed.numeric, strict=True):
            run.text = legible(text if is_number else unbroken(text))
        table._tbl.append(row)


def _empty_row(
    document: Any, table: Any, numeric: Sequence[bool], is_header: bool, is_strong: bool, stays: bool
) -> Any:
    """The XML element of a row that is not yet in the table, with a run for the text of each cell."""
    row = table.add_row()
    row._tr.get_or_add_trPr().append(parse_xml(f"<w:cantSplit {W}/>"))
    if is_header:
        row._tr.trPr.append(parse_xml(f"<w:tblHeader {W}/>"))
    # By id, since python-docx searches all styles each time that one is named.
    text_style = document.styles["Table Text"].style_id
    number_style = document.styles["Table Number"].style_id
    for cell, is_number in zip(row.cells, numeric, strict=True):
        paragraph = cell.paragraphs[0]
        paragraph._p.style = number_style if is_number else text_style
        paragraph.paragraph_format.keep_with_next = stays or None
        paragraph.add_run().bold = is_strong or None
        if is_header:
            cell._tc.get_or_add_tcPr().append(_borders("tcBorders", "bottom"))
    table._tbl.remove(row._tr)
    return row._tr


def _stays_with_next(printed: PrintedTable, place: int) -> bool:
    """Whether no page may end after this row, where the header is row 0."""
    if place == len(printed.rows) and not printed.note:
        return False
    if place < 3 or len(printed.rows) <= SHORT_TABLE:
        return True
    return not any(printed.rows[place - 1][1:])  # the heading of a group of rows
