"""Past a limit, a file is refused before it can take the memory that it asks for."""

import os
import subprocess
import sys
import zipfile

import openpyxl
import pytest

from tests.data.reading_support import EXPECTED, TABLE, as_ods, cells, read, saved

UNDER_A_CAP = """
import resource, sys
from pathlib import Path
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
from regsel_desktop.data.reading import ImportOptions, Source, read_table
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress
try:
    read_table(Source.from_path(Path(sys.argv[1])), ImportOptions(), Progress())
except Refusal as refusal:
    print(refusal)
"""


def sheet_with_table():
    book = openpyxl.Workbook()
    for row in TABLE:
        book.active.append(row)
    return book


def huge_file(path):
    with path.open("wb") as file:
        file.truncate(2_100_000_000)


def many_columns(path):
    path.write_text("x," * 20_000 + "\n" + "1," * 20_000)


def many_rows(path):
    path.write_text("x\n" + "1\n" * 20_000_001)


def many_cells(path):
    path.write_text(",".join(f"x{index}" for index in range(10_000)) + "\n" + "1,2\n" * 30_000)


def long_line(path):
    path.write_text("x," * 6_000_000)


def far_cell(path):
    book = sheet_with_table()
    book.active["AT1000000"] = "x"
    book.save(path)


def far_cell_in_ods(path):
    gap = '<table:table-row table:number-rows-repeated="1000000"><table:table-cell/></table:table-row>'
    far = '<table:table-cell table:number-columns-repeated="60"/>'
    far += '<table:table-cell office:value-type="float" office:value="1"/>'
    path.write_bytes(as_ods(TABLE, f"{gap}<table:table-row>{far}</table:table-row>"))


def huge_when_unpacked(path):
    sheet_with_table().save(path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("xl/sharedStrings2.xml", "")
        archive.getinfo("xl/sharedStrings2.xml").file_size = 2_100_000_000


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (huge_file, "2.1 GB"),
        (many_columns, "20,001 columns"),
        (many_rows, "20,000,002 rows"),
        (many_cells, "300,010,000 cells"),
        (long_line, "10,000,000 characters"),
        (far_cell, "row 1,000,000 and column AT"),
        (far_cell_in_ods, "empty rows"),
        (huge_when_unpacked, "unpacks to 2.1 GB"),
    ],
)
def test_limits_refuse_under_a_memory_cap(tmp_path, write, cause):
    path = tmp_path / "data"
    write(path)
    command = [sys.executable, "-c", UNDER_A_CAP, path]
    run = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    assert cause in run.stdout, run.stderr


def test_a_far_cell_that_is_only_formatted_does_no_harm():
    book = sheet_with_table()
    book.active["XFD1048576"].number_format = "0.00"
    assert cells(read(saved(book))) == EXPECTED


def test_the_package_imports_no_reader_until_one_is_needed():
    code = "import sys, regsel_desktop.data.reading; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "pyreadstat", "python_calamine", "chardet"} & set(loaded)
