"""Small files for the tests of reading, and a plain view of what was read."""

import io
import math
import zipfile

import openpyxl

from regsel_desktop.data.reading import ImportOptions, Source, read_table
from regsel_desktop.progress import Progress

NAMES = ["Plot", "Yield", "Rain", "Soil"]
ROWS = [
    ["a", 1204.5, 31, "clay"],
    ["b", 987.25, 44, "löss"],
    ["c", 1530.75, 27, "clay"],
    ["d", 1101.5, 52, "sand"],
    ["e", 1422.25, 38, "löss"],
    ["f", 860.5, 49, "sand"],
]
TABLE = [NAMES, *ROWS]
EXPECTED = {name: [row[index] for row in ROWS] for index, name in enumerate(NAMES)}


def as_text(rows, separator=",", end="\n"):
    lines = []
    for row in rows:
        texts = ["" if cell is None else str(cell) for cell in row]
        lines.append(separator.join(texts) + end)
    return "".join(lines)


def as_workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book)


def saved(book):
    """The bytes of an openpyxl workbook."""
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def as_ods(rows, beneath=""):
    """The bytes of an OpenDocument workbook, with the XML `beneath` after its rows."""

    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    table = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="Data">'
            f"{table}{beneath}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    return file.getvalue()


def imported(content, name="data.csv", **options):
    if isinstance(content, str):
        content = content.encode()
    source = Source(name, content)
    return read_table(source, ImportOptions(**options), Progress())


def read(content, name="data.csv", **options):
    """The dataset in a file with this content."""
    return imported(content, name, **options).dataset


def cells(dataset):
    """Each column as a list: numbers as floats, anything else as text, None where missing."""
    return {
        name: [_plain(column, value) for value in column.values.tolist()] for name, column in dataset.columns.items()
    }


def _plain(column, value):
    if math.isnan(value):
        return None
    return value if column.kind == "number" else column.text(value)


def warnings(dataset):
    """The codes of its warnings."""
    return [notice.code for notice in dataset.notices if notice.severity == "warning"]


def message(dataset, code):
    return next(notice.message for notice in dataset.notices if notice.code == code)
