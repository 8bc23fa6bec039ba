"""A Word document, in Word's own styles so that it can be restyled."""

import io
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches, Mm, Pt, RGBColor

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
# The size, the space above and below, and the colour of each.
LOOKS = {
    "Normal": (10, 4, 4, "1B2230"),
    "Title": (22, 0, 4, "1B2230"),
    "Heading 1": (14, 18, 4, "1F66D0"),
    "Caption": (10, 10, 3, "1B2230"),
    "Table Text": (8.5, 1, 1, "1B2230"),
    "Table Number": (8.5, 1, 1, "1B2230"),
    "Picture": (10, 10, 4, "1B2230"),
    "Table Note": (8.5, 3, 2, "5B6575"),
    "Warning": (8.5, 3, 2, "8A4B00"),
}
TEXT_WIDTH = Mm(170)
SHORT_TABLE = 15  # rows that are not broken across pages
W = nsdecls("w")


def word_of(title: str, blocks: Iterable[Block], progress: Progress) -> bytes:
    document: Any = docx.Document()
    _set_up(document, title)
    leads = False
    for block in blocks:
        if isinstance(block, Passage):
            paragraph = document.add_paragraph(legible(block.text), STYLES[block.role])
            paragraph.paragraph_format.keep_with_next = (leads and len(block.text) < 500) or None
        elif isinstance(block, PrintedTable):
            _add_table(document, block, progress)
        else:
            picture = (
                document.add_paragraph(style="Picture")
                .add_run()
                .add_picture(io.BytesIO(block.content), Inches(block.width))
            )
            picture._inline.docPr.set("descr", legible(block.description))  # python-docx has no name for alt text
        leads = isinstance(block, Passage) and block.role == "heading"
    out = io.BytesIO()
    document.save(out)
    return out.getvalue()


def _set_up(document: Any, title: str) -> None:
    about = document.core_properties
    about.title, about.author, about.last_modified_by, about.comments = legible(title)[:255], "", "", ""
    about.created = about.modified = datetime.now(UTC)
    page = document.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(20)
    for name, (size, above, below, colour) in LOOKS.items():
        if name not in document.styles:
            document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = document.styles["Normal"]
        style = document.styles[name]
        style.font.size, style.font.color.rgb = Pt(size), RGBColor.from_string(colour)
        shape = style.paragraph_format
        shape.space_before, shape.space_after, shape.line_spacing = Pt(above), Pt(below), 1.0
    for fonts in document.styles.element.xpath("//w:rFonts"):  # the theme's fonts would win over a named one
        fonts.attrib.clear()
    document.styles["Normal"].font.name = document.styles["Title"].font.name = "Arial"
    document.styles["Table Text"].paragraph_format.left_indent = Pt(4)
    document.styles["Caption"].paragraph_format.keep_with_next = True
    document.styles["Table Number"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    foot = page.footer.paragraphs[0]
    foot.alignment = WD_ALIGN_PARAGRAPH.CENTER
    foot._p.append(parse_xml(f'<w:fldSimple {W} w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'))


def _rules(element: str, *sides: str) -> Any:
    lines = "".join(f'<w:{side} w:val="single" w:sz="6" w:color="1B2230"/>' for side in sides)
    return parse_xml(f"<w:{element} {W}>{lines}</w:{element}>")


def _add_table(document: Any, grid: PrintedTable, progress: Progress) -> None:
    document.add_paragraph(legible(grid.caption), "Caption")
    if grid.rows:
        table = document.add_table(0, len(grid.header))
        table.autofit = False
        layout = table._tbl.tblPr.xpath("w:tblLayout")[0]  # Word insists on the schema's order
        layout.addprevious(_rules("tblBorders", "top", "bottom"))
        margins = "".join(f'<w:{side} w:w="60" w:type="dxa"/>' for side in ("left", "right"))
        layout.addnext(parse_xml(f"<w:tblCellMar {W}>{margins}</w:tblCellMar>"))
        for column, share in zip(table.columns, grid.shares, strict=True):
            column.width = int(TEXT_WIDTH * share)
        # By id, since python-docx searches all styles each time that one is named.
        styles = [document.styles["Table Number" if numeric else "Table Text"].style_id for numeric in grid.numeric]
        for place, (line, strong) in enumerate(zip([grid.header, *grid.rows], [True, *grid.strong], strict=True)):
            progress.check()
            row = table.add_row()
            row._tr.get_or_add_trPr().append(parse_xml(f"<w:cantSplit {W}/>"))
            if not place:
                row._tr.trPr.append(parse_xml(f"<w:tblHeader {W}/>"))
            stays = (place < 3 or len(grid.rows) <= SHORT_TABLE) and (place < len(grid.rows) or bool(grid.note))
            for cell, text, style in zip(row.cells, line, styles, strict=True):
                paragraph = cell.paragraphs[0]
                paragraph._p.style = style
                paragraph.paragraph_format.keep_with_next = stays or None
                paragraph.add_run(legible(text)).bold = strong or None
                if not place:
                    cell._tc.get_or_add_tcPr().append(_rules("tcBorders", "bottom"))
    if grid.note:
        document.add_paragraph(legible(grid.note), "Table Note")
