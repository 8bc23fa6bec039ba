"""A Word document, in Word's own styles so that it can be restyled."""

import io
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, NamedTuple

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches, Mm, Pt, RGBColor

from regsel_desktop.export.figures import Picture
from regsel_desktop.export.report.document import legible
from regsel_desktop.export.report.grids import PrintedTable
from regsel_desktop.export.report.pages import Block, Passage
from regsel_desktop.progress import Progress

STYLES = {
    "title": "Title",
    "subtitle": "Table Note",
    "heading": "Heading 1",
    "body": "Normal",
    "note": "Table Note",
    "warning": "Warning",
}


class Look(NamedTuple):
    """How a style sets its paragraphs, in points."""

    size: float
    above: float
    below: float
    colour: str = "1B2230"


LOOKS = {
    "Normal": Look(10, above=4, below=4),
    "Title": Look(22, above=0, below=4),
    "Heading 1": Look(14, above=18, below=4, colour="1F66D0"),
    "Caption": Look(10, above=10, below=3),
    "Table Text": Look(8.5, above=1, below=1),
    "Table Number": Look(8.5, above=1, below=1),
    "Picture": Look(10, above=10, below=4),
    "Table Note": Look(8.5, above=3, below=2, colour="5B6575"),
    "Warning": Look(8.5, above=3, below=2, colour="8A4B00"),
}
MAX_LEAD_LENGTH = 500  # a paragraph after a heading stays with what follows it, if it is shorter than this
TEXT_WIDTH = Mm(170)
SHORT_TABLE = 15  # rows that are not broken across pages
W = nsdecls("w")


def word_of(title: str, blocks: Iterable[Block], progress: Progress) -> bytes:
    document: Any = docx.Document()
    _set_up(document, title)
    follows_heading = False
    for block in blocks:
        if isinstance(block, Passage):
            paragraph = document.add_paragraph(legible(block.text), STYLES[block.role])
            is_lead = follows_heading and len(block.text) < MAX_LEAD_LENGTH
            paragraph.paragraph_format.keep_with_next = is_lead or None  # None leaves it to the style
        elif isinstance(block, PrintedTable):
            _add_table(document, block, progress)
        else:
            _add_picture(document, block)
        follows_heading = isinstance(block, Passage) and block.role == "heading"
    out = io.BytesIO()
    document.save(out)
    return out.getvalue()


def _set_up(document: Any, title: str) -> None:
    about = document.core_properties
    about.title = legible(title)[:255]
    about.author = about.last_modified_by = about.comments = ""
    about.created = about.modified = datetime.now(UTC)
    page = document.sections[0]
    page.page_width = Mm(210)
    page.page_height = Mm(297)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(20)
    _set_styles(document.styles)
    foot = page.footer.paragraphs[0]
    foot.alignment = WD_ALIGN_PARAGRAPH.CENTER
    foot._p.append(parse_xml(f'<w:fldSimple {W} w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'))


def _set_styles(styles: Any) -> None:
    for name, look in LOOKS.items():
        if name not in styles:
            styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = styles["Normal"]
        style = styles[name]
        style.font.size = Pt(look.size)
        style.font.color.rgb = RGBColor.from_string(look.colour)
        style.paragraph_format.space_before = Pt(look.above)
        style.paragraph_format.space_after = Pt(look.below)
        style.paragraph_format.line_spacing = 1.0
    for fonts in styles.element.xpath("//w:rFonts"):  # the theme's fonts would win over a named one
        fonts.attrib.clear()
    styles["Normal"].font.name = styles["Title"].font.name = "Arial"
    styles["Table Text"].paragraph_format.left_indent = Pt(4)
    styles["Caption"].paragraph_format.keep_with_next = True
    styles["Table Number"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT


def _add_picture(document: Any, picture: Picture) -> None:
    run = document.add_paragraph(style="Picture").add_run()
    shape = run.add_picture(io.BytesIO(picture.content), Inches(picture.width))
    shape._inline.docPr.set("descr", legible(picture.description))  # python-docx has no name for alt text


def _borders(element: str, *sides: str) -> Any:
    """The XML element that draws a line on these sides of a table or a cell."""
    lines = "".join(f'<w:{side} w:val="single" w:sz="6" w:color="1B2230"/>' for side in sides)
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
    margins = "".join(f'<w:{side} w:w="60" w:type="dxa"/>' for side in ("left", "right"))
    layout.addnext(parse_xml(f"<w:tblCellMar {W}>{margins}</w:tblCellMar>"))
    for column, share in zip(table.columns, shares, strict=True):
        column.width = int(TEXT_WIDTH * share)
    return table


def _add_rows(document: Any, printed: PrintedTable, progress: Progress) -> None:
    table = _empty_table(document, printed.shares)
    # By id, since python-docx searches all styles each time that one is named.
    styles = [document.styles["Table Number" if numeric else "Table Text"].style_id for numeric in printed.numeric]
    lines = zip([printed.header, *printed.rows], [True, *printed.strong], strict=True)
    for place, (line, strong) in enumerate(lines):
        progress.check()
        is_header = place == 0
        row = table.add_row()
        row._tr.get_or_add_trPr().append(parse_xml(f"<w:cantSplit {W}/>"))
        if is_header:
            row._tr.trPr.append(parse_xml(f"<w:tblHeader {W}/>"))
        stays = _stays_with_next(printed, place)
        for cell, text, style in zip(row.cells, line, styles, strict=True):
            paragraph = cell.paragraphs[0]
            paragraph._p.style = style
            paragraph.paragraph_format.keep_with_next = stays or None
            paragraph.add_run(legible(text)).bold = strong or None
            if is_header:
                cell._tc.get_or_add_tcPr().append(_borders("tcBorders", "bottom"))


def _stays_with_next(printed: PrintedTable, place: int) -> bool:
    """Whether no page may end after this row, where the header is row 0."""
    if place == len(printed.rows) and not printed.note:
        return False
    return place < 3 or len(printed.rows) <= SHORT_TABLE
