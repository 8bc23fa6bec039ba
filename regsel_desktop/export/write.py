"""Write a project's report, in the format that the file's name asks for."""

import hashlib
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from regsel_desktop.export.results import ResultSource
from regsel_desktop.files import replacing
from regsel_desktop.messages import Refusal, listed
from regsel_desktop.progress import Progress
from regsel_desktop.project.opening import refuse_data_file
from regsel_desktop.project.state import Project

if TYPE_CHECKING:
    from regsel_desktop.export.figures import Picture
    from regsel_desktop.export.report.document import Document

FORMATS: dict[str, str] = {
    ".docx": "Word document",
    ".pdf": "PDF document",
    ".html": "Web page",
    ".xlsx": "Excel workbook",
    ".md": "Markdown",
    ".tex": "LaTeX",
    ".R": "R script that checks the numbers",
}
ROW_FORMATS = {".xlsx": FORMATS[".xlsx"], ".csv": "CSV text"}


def suffix_of(path: Path, suffixes: Collection[str], project: Project) -> str:
    """Which of the suffixes the path has. Refuses a path that an export must not write to."""
    suffix = next((each for each in suffixes if each.lower() == path.suffix.lower()), None)
    if suffix is None:
        raise Refusal(f"The name must end in one of {listed(suffixes)}, and {path.name} does not.")
    refuse_data_file(path, project)
    return suffix


def save(path: Path, content: bytes, progress: Progress) -> None:
    progress.check()
    with replacing(path) as file:
        file.write(content)


def write_report(path: Path, source: ResultSource, sections: Sequence[str]) -> list[str]:
    """Gives a line for each section that had to be left out, of which the document itself says nothing."""
    # The writers and their libraries load only now, so that other commands do not wait for them.
    from regsel_desktop.export.report.assembly import build_document

    suffix = suffix_of(path, FORMATS, source.project)
    if suffix == ".R":
        from regsel_desktop.export.r_script import script_of

        save(path, script_of(source, sections).encode("ascii"), source.progress)
        return []
    document = build_document(source, sections, whole=suffix == ".xlsx")
    save(path, _content(path, suffix, document, source.progress), source.progress)
    return list(document.omissions)


def _content(path: Path, suffix: str, document: "Document", progress: Progress) -> bytes:
    from regsel_desktop.export.formats import excel, html, markup, word
    from regsel_desktop.export.report import pages

    if suffix == ".xlsx":
        return excel.workbook_of(document, progress)
    dpi = 200 if suffix == ".html" else 300
    blocks = list(pages.blocks_of(document, progress, ".pdf" if suffix == ".tex" else ".png", dpi))
    if suffix == ".docx":
        return word.word_of(document.title, blocks, progress)
    if suffix == ".html":
        return html.html_of(document.title, blocks).encode()
    if suffix == ".pdf":
        from regsel_desktop.export.formats.pdf import pdf_of

        return pdf_of(document.title, html.html_of(document.title, blocks, for_qt=True), progress)
    if suffix == ".md":
        return markup.markdown_of(blocks, lambda picture: _store(path, picture, ".png", progress)).encode()
    return markup.latex_of(blocks, lambda picture: _store(path, picture, ".pdf", progress)).encode()


def _store(report: Path, picture: "Picture", suffix: str, progress: Progress) -> str:
    """A picture is named after its contents, so it can replace neither a user's file nor an earlier report's."""
    folder = report.with_name(f"{re.sub('[^A-Za-z0-9]+', '-', report.stem).strip('-') or 'report'}-figures")
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise Refusal(f"The folder {folder.name} could not be made: {error.strerror}. Nothing is changed.") from None
    name = f"{hashlib.sha256(picture.content).hexdigest()[:12]}{suffix}"
    save(folder / name, picture.content, progress)
    return f"{folder.name}/{name}"
