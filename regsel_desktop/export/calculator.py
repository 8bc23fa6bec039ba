"""The fitted equation as a workbook in which typing a row gives its prediction."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.analyses.fit import FitOptions
from regsel_desktop.analyses.fitting import Fit, fit_model
from regsel_desktop.analyses.predicting import MEDIAN, logged, predictors_of, training_range
from regsel_desktop.data.dataset import Column
from regsel_desktop.engine.collinearity import dependencies
from regsel_desktop.export.answers import Answers
from regsel_desktop.export.cell_formulas import EXCEL_EPOCH, Translator, constant
from regsel_desktop.export.excel import BOLD, RIGHT, Book, cell
from regsel_desktop.export.report import save, suffix_of
from regsel_desktop.messages import Refusal
from regsel_desktop.project.requests import request_for

COEFFICIENT_ROW, FIRST_ROW, ROWS = 4, 6, 20
LONGEST_FORMULA = 8192
HERE = "\0"  # stands for the number of the row
INPUT = PatternFill("solid", fgColor="FFF4DA")
HOW = "Type values in the shaded cells, and fill the last row down for more. #N/A marks a row that has no prediction."


def write_calculator(path: Path, answers: Answers) -> None:
    suffix_of(path, [".xlsx"], answers.project)
    options = request_for(answers.project, analysis_named("fit")).options
    assert isinstance(options, FitOptions)
    fit = fit_model(answers.project.data, options, answers.progress)
    model = fit.design.formula
    names = predictors_of(fit)
    outputs, workings = _formulas(fit, names)

    with Book() as book:
        header = [label for label, _ in outputs] + names + [label for label, _ in workings]
        widths = (min(max(len(label), 10) + 3, 30) for label in header)
        sheet = book.sheet("Predict", widths, frozen=f"{get_column_letter(len(outputs) + 1)}{FIRST_ROW}")
        sheet.append([cell(sheet, str(model), font=BOLD)])
        sheet.append([cell(sheet, HOW)])
        sheet.append([])
        estimates = np.nan_to_num(fit.padded(fit.estimates)).tolist()
        lead = [cell(sheet, "Coefficient", font=BOLD), *[None] * (len(outputs) + len(names) - 1)]
        sheet.append(lead + [cell(sheet, estimate) for estimate in estimates])
        sheet.append([cell(sheet, label, font=BOLD, alignment=RIGHT) for label in header])
        for row in range(FIRST_ROW, FIRST_ROW + ROWS):
            answers.progress.check()
            inputs = [_input(sheet, fit, name, row == FIRST_ROW) for name in names]
            before, after = ([f"={text}".replace(HERE, str(row)) for _, text in part] for part in (outputs, workings))
            sheet.append([*before, *inputs, *after])
        _add_levels(book, sheet, fit, names, len(outputs))
        notes = book.sheet("Notes", [120])
        for text in _notes(fit, names):
            notes.append([cell(notes, text)])
        save(path, book.content(), answers.progress)


def _formulas(fit: Fit, names: list[str]) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """The labelled formulas before the inputs and after them. One cell for each coefficient keeps each short."""
    frame, model, coefficients = fit.design.frame, fit.design.formula, fit.design.coefficients
    log = logged(model.response)
    first = 2 + bool(log)
    start = first + len(names)

    def at(column: int) -> str:
        return f"{get_column_letter(column)}{HERE}"

    translator = Translator(frame, {name: at(first + place) for place, name in enumerate(names)})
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
        products = [f"{constant(f)}*{at(start + place)}" for f, place in zip(factors, fit.places, strict=True) if f]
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
    outputs += [(f"Median {log[0]}", f"{constant(log[1])}^{at(1)}")] if log else []
    if names:  # Excel would take an empty cell for zero
        incomplete = f"COUNTBLANK({at(first)}:{at(start - 1)})"
        outputs, workings = ([(n, f'IF({incomplete}>0,"",{text})') for n, text in part] for part in (outputs, workings))
    for label, text in (*outputs, *workings):
        if len(text.replace(HERE, "00000")) > LONGEST_FORMULA:
            raise Refusal(
                f'The formula for "{label}" would be longer than the {LONGEST_FORMULA:,} characters of Excel.'
            )
    return outputs, workings


def _used(fit: Fit, name: str) -> Column:
    return fit.design.frame.data.columns[name].take(fit.design.frame.rows)


def _input(sheet: Any, fit: Fit, name: str, filled: bool) -> Any:
    """The example is the middle value of each column on its own, which is nobody's row."""
    column = _used(fit, name)
    made = WriteOnlyCell(sheet)
    if filled and len(values := np.sort(column.values[~column.missing])):
        middle = float(values[len(values) // 2])
        made = cell(
            sheet, column.text(middle) if column.kind == "category" else middle + EXCEL_EPOCH * (column.kind == "date")
        )
    made.fill, made.alignment = INPUT, RIGHT
    made.number_format = {"date": "yyyy-mm-dd", "category": "@"}.get(column.kind, "General")
    return made


def _add_levels(book: Book, sheet: Any, fit: Fit, names: list[str], before: int) -> None:
    """A menu in the input cells of each category."""
    columns = {name: _used(fit, name) for name in names}
    levels = {name: each.without_unused_levels().levels for name, each in columns.items() if each.kind == "category"}
    if not levels:
        return
    lists = book.sheet("Levels", [30])
    for row, (name, own) in enumerate(levels.items(), 1):
        lists.append([cell(lists, name, font=BOLD), *(cell(lists, level) for level in own)])
        menu = DataValidation("list", formula1=f"Levels!$B${row}:${get_column_letter(len(own) + 1)}${row}")
        letter = get_column_letter(before + names.index(name) + 1)
        menu.add(f"{letter}{FIRST_ROW}:{letter}{FIRST_ROW + ROWS - 1}")
        sheet.data_validations.append(menu)


def _notes(fit: Fit, names: list[str]) -> Iterator[str]:
    yield f"Fitted to {fit.design.frame.n:,} rows. The inputs are the columns as prepared, after every data step."
    yield from [MEDIAN] * bool(logged(fit.design.formula.response))
    yield from (notice.message for notice in fit.notices)
    for name in names:
        if not (column := fit.design.frame.data.columns[name]).is_factor:
            low, high = map(column.text, training_range(fit, name))
            yield f"{name} ran from {low} to {high}. Beyond that, a prediction is an extrapolation."
