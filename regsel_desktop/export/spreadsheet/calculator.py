"""The fitted equation as a workbook in which typing a row gives its prediction."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.analyses.inference.coefficients import FitOptions
from regsel_desktop.analyses.shared.fitting import fit_model, own_notices
from regsel_desktop.analyses.shared.predictions import MEDIAN
from regsel_desktop.data.dataset import Column
from regsel_desktop.engine.linear.collinearity import dependencies
from regsel_desktop.export.formats.excel import BOLD, RIGHT, Book, cell
from regsel_desktop.export.results import ResultSource
from regsel_desktop.export.spreadsheet.cell_formulas import EXCEL_EPOCH, Translator, constant, derived_cell
from regsel_desktop.export.write import save, suffix_of
from regsel_desktop.messages import Refusal, listed
from regsel_desktop.models.controls import Controls, controls_of
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.prediction import logarithm_of, predictors_of
from regsel_desktop.project.requests import request_for

COEFFICIENT_ROW, FIRST_ROW, ROWS = 4, 6, 20
LONGEST_FORMULA = 8192
HERE = "\0"  # stands for the number of the row
INPUT = PatternFill("solid", fgColor="FFF4DA")
HOW = "Type values in the shaded cells, and fill the last row down for more. #N/A marks a row that has no prediction."


@dataclass(frozen=True)
class Layout:
    """The columns of the sheet, from the left. All but the inputs are pairs of a label and a formula."""

    outputs: list[tuple[str, str]]
    inputs: dict[str, Column]  # in the rows used
    derived: list[tuple[str, str]]
    workings: list[tuple[str, str]]  # these begin with one for each coefficient


def write_calculator(path: Path, source: ResultSource) -> None:
    suffix_of(path, [".xlsx"], source.project)
    options = request_for(source.project, analysis_named("fit")).options
    assert isinstance(options, FitOptions)
    fit = fit_model(source.project.data, options, source.progress)
    model = fit.design.formula
    layout = _layout(fit)
    before, after = layout.outputs, layout.derived + layout.workings

    with Book() as book:
        header = [label for label, _ in before] + list(layout.inputs) + [label for label, _ in after]
        widths = (min(max(len(label), 10) + 3, 30) for label in header)
        sheet = book.sheet("Predict", widths, frozen=f"{get_column_letter(len(before) + 1)}{FIRST_ROW}")
        sheet.append([cell(sheet, str(model), font=BOLD)])
        sheet.append([cell(sheet, HOW)])
        sheet.append([])
        estimates = np.nan_to_num(fit.padded(fit.estimates)).tolist()
        lead = [cell(sheet, "Coefficient", font=BOLD), *[None] * (len(header) - len(layout.workings) - 1)]
        sheet.append(lead + [cell(sheet, estimate) for estimate in estimates])
        sheet.append([cell(sheet, label, font=BOLD, alignment=RIGHT) for label in header])
        for row in range(FIRST_ROW, FIRST_ROW + ROWS):
            source.progress.check()
            inputs = [_input(sheet, column, row == FIRST_ROW) for column in layout.inputs.values()]
            left, right = ([f"={text}".replace(HERE, str(row)) for _, text in part] for part in (before, after))
            sheet.append([*left, *inputs, *right])
        _add_levels(book, sheet, layout.inputs, len(before))
        notes = book.sheet("Notes", [120])
        for text in _notes(fit, layout):
            notes.append([cell(notes, text)])
        save(path, book.content(), source.progress)


def _layout(fit: Fit) -> Layout:
    """Columns that share a source are worked out from it, so that they cannot be typed at odds with each other."""
    data, names = fit.design.frame.data, predictors_of(fit)
    try:
        return _layout_for(fit, controls_of(data, names))
    except Refusal:  # Excel cannot work one of them out, so they are typed
        return _layout_for(fit, Controls(data.lineage, {name: data.lineage.current[name] for name in names}, ()))


def _layout_for(fit: Fit, controls: Controls) -> Layout:
    """One cell for each coefficient keeps each formula short."""
    frame, model, coefficients = fit.design.frame, fit.design.formula, fit.design.coefficients
    lineage = controls.lineage
    log = logarithm_of(model.response)
    first = 3 if log else 2
    places = [*controls.places.values(), *controls.followers]
    start = first + len(places)

    def at(column: int) -> str:
        return f"{get_column_letter(column)}{HERE}"

    cells = {place: at(column) for column, place in enumerate(places, first)}
    derived = [(lineage.origins[place].name, derived_cell(lineage, place, cells)) for place in controls.followers]
    translator = Translator(
        frame.data, frame.memory, {name: cells[lineage.current[name]] for name in predictors_of(fit)}
    )
    node_of = {str(node): node for node in model.variables}
    workings = []
    for regressor in coefficients:
        parts = (
            translator.value(node_of[part.variable], part.index)
            if part.use == "value"
            else translator.is_level(node_of[part.variable], frame.column(part.variable).levels[part.index])
            for part in regressor.parts
        )
        workings.append((regressor.name, "*".join([*parts, "1"])))
    for name in dict.fromkeys(name for term in model.terms for name in term.names if name in frame.levels):
        tests = (translator.is_level(node_of[name], frame.column(name).levels[code]) for code in frame.levels[name])
        workings.append((f"Known level of {name}", "+".join(["0", *tests])))
    for column, factors in zip(*dependencies(fit.solution), strict=True):
        products = [
            f"{constant(f)}*{at(start + place)}" for f, place in zip(factors, fit.estimable_index, strict=True) if f
        ]
        own, sizes = at(start + column + model.intercept), "".join(f"+ABS({product})" for product in products)
        test = f"(ABS({'-'.join([own, *products])})<=0.000001*(ABS({own}){sizes}))*1"
        workings.append((f"Estimable {fit.design.regressors[column].name}", test))

    left, right, last = start, start + len(coefficients) - 1, start + len(workings) - 1
    fixed = f"${get_column_letter(left)}${COEFFICIENT_ROW}:${get_column_letter(right)}${COEFFICIENT_ROW}"
    total = "+".join(
        [f"SUMPRODUCT({fixed},{at(left)}:{at(right)})" if coefficients else "0", *map(translator.value, model.offsets)]
    )
    if last > right:
        total = f"IF(PRODUCT({at(right + 1)}:{at(last)})=1,{total},NA())"
    outputs = [(f"Predicted {model.response}", total)]
    outputs += [(f"Median {log.argument}", f"{constant(log.base)}^{at(1)}")] if log else []
    if controls.places:  # Excel would take an empty cell for zero
        incomplete = f"COUNTBLANK({at(first)}:{at(first + len(controls.places) - 1)})"
        outputs, derived, workings = (
            [(label, f'IF({incomplete}>0,"",{text})') for label, text in part] for part in (outputs, derived, workings)
        )
    for label, text in (*outputs, *derived, *workings):
        if len(text.replace(HERE, "00000")) > LONGEST_FORMULA:
            raise Refusal(
                f'The formula for "{label}" would be longer than the {LONGEST_FORMULA:,} characters of Excel.'
            )
    inputs = {name: controls.column(name).take(frame.rows) for name in controls.places}
    return Layout(outputs, inputs, derived, workings)


def _input(sheet: Any, column: Column, filled: bool) -> Any:
    """The example is the middle value of each column on its own, which is nobody's row."""
    made = WriteOnlyCell(sheet)
    if filled and len(values := np.sort(column.values[~column.missing])):
        middle = float(values[len(values) // 2])
        if column.kind == "date":
            middle += EXCEL_EPOCH
        made = cell(sheet, column.text(middle) if column.kind == "category" else middle)
    made.fill, made.alignment = INPUT, RIGHT
    made.number_format = {"date": "yyyy-mm-dd", "category": "@"}.get(column.kind, "General")
    return made


def _add_levels(book: Book, sheet: Any, columns: dict[str, Column], before: int) -> None:
    """A menu in the input cells of each category."""
    levels = {name: each.without_unused_levels().levels for name, each in columns.items() if each.kind == "category"}
    if not levels:
        return
    lists = book.sheet("Levels", [30])
    for row, (name, own) in enumerate(levels.items(), 1):
        lists.append([cell(lists, name, font=BOLD), *(cell(lists, level) for level in own)])
        menu = DataValidation("list", formula1=f"Levels!$B${row}:${get_column_letter(len(own) + 1)}${row}")
        letter = get_column_letter(before + list(columns).index(name) + 1)
        menu.add(f"{letter}{FIRST_ROW}:{letter}{FIRST_ROW + ROWS - 1}")
        sheet.data_validations.append(menu)


def _notes(fit: Fit, layout: Layout) -> Iterator[str]:
    yield f"Fitted to {fit.design.frame.n:,} rows. The inputs are the columns as prepared by the data steps."
    if layout.derived:
        yield f"Worked out from the inputs: {listed(label for label, _ in layout.derived)}."
    if logarithm_of(fit.design.formula.response):
        yield MEDIAN
    yield from (notice.message for notice in (*fit.design.frame.notices, *own_notices(fit)))
    for name, column in layout.inputs.items():
        if not column.is_factor:
            low, high = column.text(np.fmin.reduce(column.values)), column.text(np.fmax.reduce(column.values))
            yield f"{name} ran from {low} to {high}. Beyond that, a prediction is an extrapolation."
