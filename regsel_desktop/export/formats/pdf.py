"""A page of HTML as a PDF.

Qt sets it in a process of its own: that needs an application object, which a command lacks, and it holds Python's
lock for seconds, which would freeze the window.
"""

import sys
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QRectF, QSizeF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontDatabase,
    QGuiApplication,
    QPageLayout,
    QPageSize,
    QPainter,
    QPdfWriter,
    QTextBlock,
    QTextCursor,
    QTextDocument,
    QTextFormat,
)

from regsel_desktop.isolation import call_apart
from regsel_desktop.progress import Progress

FONTS = ["Segoe UI", "Helvetica Neue", "Arial", "Liberation Sans", "Nimbus Sans", "DejaVu Sans"]
HEADING_ANCHOR = "heading"  # as in templates/report.html
NEW_PAGE = QTextFormat.PageBreakFlag.PageBreak_AlwaysBefore
FOOT = 30  # pixels, at 96 to the inch
SHORT_TABLE = 500  # one up to this height is not broken across pages
TABLE_START = 90  # of a longer one, this much stays with its caption


def pdf_of(title: str, html: str, progress: Progress) -> bytes:
    import matplotlib

    spare_font = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")  # a server may have no fonts
    progress.report("Setting the pages")
    failure = "Qt could not set the pages of the PDF. Export to Word or HTML, and print from there."
    return call_apart(_set_in_application, (title, html, str(spare_font)), progress, failure)


def _set_in_application(title: str, html: str, spare_font: str) -> bytes:
    arguments = ["regsel"]
    if sys.platform == "linux":  # where there may be no display
        arguments += ["-platform", "offscreen"]
    application = QGuiApplication(arguments)
    QFontDatabase.addApplicationFont(spare_font)
    pages = _set(title, html)
    application.shutdown()
    return pages


def _set(title: str, html: str) -> bytes:
    out = QBuffer()
    out.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(out)
    writer.setTitle(title)
    writer.setCreator("RegSel")
    writer.setResolution(96)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF(20, 20, 20, 12), QPageLayout.Unit.Millimeter)
    _paint(_laid_out(html, writer), writer)
    return bytes(out.data().data())


def _font(points: int) -> QFont:
    font = QFont(FONTS, points)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return font


def _laid_out(html: str, writer: QPdfWriter) -> QTextDocument:
    """The page of HTML, broken into the writer's pages."""
    height = writer.height() - FOOT
    document = QTextDocument()
    document.documentLayout().setPaintDevice(writer)
    document.setUseDesignMetrics(True)
    document.setDefaultFont(_font(10))
    document.setDocumentMargin(3)  # a line that touches the edge would also be drawn, unseen, on the next page
    document.setHtml(html)
    document.setPageSize(QSizeF(writer.width(), height))
    _keep_together(document, height)
    return document


def _paint(document: QTextDocument, writer: QPdfWriter) -> None:
    """Each page, with its number at the foot."""
    width = document.pageSize().width()
    height = document.pageSize().height()
    painter = QPainter(writer)
    painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
    for page in range(document.pageCount()):
        if page > 0:
            writer.newPage()
        painter.save()
        painter.translate(0, -page * height)
        document.drawContents(painter, QRectF(0, page * height, width, height))
        painter.restore()
        painter.setFont(_font(8))
        painter.setPen(QColor("#5b6575"))
        foot = Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom
        painter.drawText(QRectF(0, height, width, FOOT), foot, f"Page {page + 1} of {document.pageCount()}")
    painter.end()


def _keep_together(document: QTextDocument, height: int) -> None:
    """Qt would leave a heading or a caption alone at the foot of a page, and part a figure from its words."""
    layout = document.documentLayout()

    def reach(block: QTextBlock) -> float:
        """How far down the page must go to hold this block's company."""
        following = block.next()
        if table := QTextCursor(following).currentTable():
            box = layout.frameBoundingRect(table)
            is_whole = box.height() < SHORT_TABLE or table.rows() == 1
            return box.bottom() if is_whole else box.top() + TABLE_START
        after = following.next()  # after the one paragraph that says what the section is about
        if QTextCursor(after).currentTable():
            return reach(following)
        if _is_heading(after) and QTextCursor(after.next()).currentTable():
            return reach(after)
        return layout.blockBoundingRect(following).bottom()

    block = document.begin()
    while block.next().isValid():
        table = QTextCursor(block).currentTable()
        if table is None and _is_heading(block):
            top = layout.blockBoundingRect(block).top()
            if reach(block) // height > top // height and top % height > height / 2:
                shape = block.blockFormat()
                shape.setPageBreakPolicy(NEW_PAGE)
                QTextCursor(block).setBlockFormat(shape)
        elif table and table.rows() == 1 and block.position() == table.firstPosition():
            box = layout.frameBoundingRect(table)
            if box.bottom() // height > box.top() // height:
                frame = table.format()
                frame.setPageBreakPolicy(NEW_PAGE)
                table.setFormat(frame)
        block = block.next()


def _is_heading(block: QTextBlock) -> bool:
    """Or a table's caption. Qt keeps no class of an element, so the page gives each of them an anchor."""
    if not block.isValid():
        return False
    return any(HEADING_ANCHOR in piece.format.toCharFormat().anchorNames() for piece in block.textFormats())
