"""Small tables for tests."""

import uuid
from pathlib import Path

import numpy as np
import openpyxl

from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.data.column import Column, alphabetical
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.reading import ImportOptions, Source
from regsel_desktop.progress import Progress
from regsel_desktop.project.opening import import_table, start_project
from regsel_desktop.project.state import Settings

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "resources" / "examples"


def dataset(**columns):
    """Text makes a category, and None is missing."""

    def column(cells):
        if any(isinstance(cell, str) for cell in cells):
            levels = sorted(set(cells) - {None}, key=alphabetical)
            return Column(
                np.array([np.nan if cell is None else levels.index(cell) for cell in cells], float),
                "category",
                tuple(levels),
            )
        return Column(np.array(cells, dtype=float))

    return Dataset({name: column(cells) for name, cells in columns.items()}, uuid.uuid4().hex)


def cells(column):
    return [column.text(value) for value in column.values]


def table_from(text):
    return import_table(Source("table.csv", text.encode()), ImportOptions(), Progress())


def project_from(text, **settings):
    return start_project(table_from(text), Settings(**settings), Progress())


def example(name, **settings):
    return project_from((EXAMPLES / f"{name}.csv").read_text(encoding="utf-8"), **settings)


def analyse(name, data, **options):
    analysis = analysis_named(name)
    return analysis.run(data, analysis.options(**options), Progress())


def values(result, table, key):
    return [row.get(key) for row in result.tables[table].rows]


def notices(result):
    return {notice.code: notice.message for notice in result.notices}


def workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(list(row))
    book.save(path)
    return path


def workbook_of_sheets(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(list(row))
    book.save(path)
    return path


def noise_file(path, rows, columns):
    """A response that nothing explains, which makes for the longest searches."""
    names = ",".join(["y", *(f"x{i}" for i in range(columns))])
    np.savetxt(path, np.random.default_rng(0).normal(size=(rows, columns + 1)), "%.4f", ",", header=names, comments="")
    return path
