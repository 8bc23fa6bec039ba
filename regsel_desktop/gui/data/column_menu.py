"""What can be done with one column, wherever it is shown."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

from PySide6.QtWidgets import QMenu

from regsel_desktop.actions import Wrapper
from regsel_desktop.data import steps
from regsel_desktop.data.expressions.nodes import Name
from regsel_desktop.design.formula import Term
from regsel_desktop.design.wrapping import TITLES
from regsel_desktop.gui.data.step_dialog import ask_for_step
from regsel_desktop.gui.kit.widgets import action
from regsel_desktop.gui.workbench import Workbench
from regsel_desktop.messages import Refusal
from regsel_desktop.project import terms
from regsel_desktop.project.renaming import refuse_leaving_out
from regsel_desktop.project.structure_choices import group_columns, time_columns
from regsel_desktop.project.time_terms import Offer, date_parts, lags_and_differences
from regsel_desktop.project.wrapping import wrap_columns

KIND_ICONS = {
    "number": "pound",
    "date": "calendar-outline",
    "category": "shape-outline",
    "logical": "toggle-switch-outline",
}
LAGS = "Add a lag or a difference"
Kind = Literal["number", "category", "date"]
KINDS: tuple[Kind, ...] = ("number", "category", "date")


def fill_column_menu(menu: QMenu, bench: Workbench, name: str, selected: Sequence[str] = ()) -> None:
    """If the column is among the `selected`, adding it and the changes of form or kind apply to all of those."""
    column = bench.project.data.columns.get(name)
    if column is None:
        return

    def dialog(text: str, step: type[steps.BaseStep], enabled: bool = True, **values: object) -> None:
        action(menu, text, partial(ask_for_step, bench, step, column=name, **values), enabled=enabled)

    respond = partial(bench.edit, "Set the response", lambda project: terms.set_response(project, Name(name)))
    action(menu, f"Use {name[:40]} as the response", respond, enabled=column.kind != "category")
    names = selected if name in selected else [name]
    added = [Term((Name(each),)) for each in names]
    action(menu, "Add to the model", partial(bench.edit, "Add terms", partial(terms.add_terms, terms=added)))
    add_form_actions(menu, bench, names)
    add_time_actions(menu, bench, name)
    menu.addSeparator()
    _add_structure_actions(menu, bench, name)
    menu.addSeparator()
    for kind in KINDS:
        if kind != column.kind and (kind != "date" or column.kind == "category"):
            action(
                menu,
                f"Treat as a {kind}",
                partial(_treat_as, bench, names, kind),
                icon=KIND_ICONS[kind],
            )
    dialog("Rename…", steps.Rename, name=name)
    dialog("Set the baseline…", steps.SetBaseline, column.is_factor)
    dialog("Reorder levels…", steps.OrderLevels, column.is_factor)
    dialog("Merge or rename levels…", steps.MergeLevels, column.is_factor)
    dialog("Bin into groups…", steps.Bin, column.kind == "number", name=f"{name}_group")
    dialog("Declare missing codes…", steps.DeclareMissing)
    action(menu, "Leave out the column", partial(_leave_out, bench, name))


def add_form_actions(menu: QMenu, bench: Workbench, names: Sequence[str]) -> None:
    """Curve, Fill blanks and Pool rare levels. Each is one edit, which passes over the columns that do not need it."""
    columns = [bench.project.data.columns[name] for name in names]
    applies: dict[Wrapper, bool] = {
        "ns": any(not column.is_factor for column in columns),
        "fill": any(column.missing_count for column in columns),
        "lump": any(column.kind == "category" for column in columns),
    }
    has_model = bench.project.settings.formula is not None
    for function, title in TITLES.items():
        wrap = partial(bench.edit, title, partial(wrap_columns, function=function, names=names))
        action(menu, title, wrap, enabled=has_model and applies[function])


def add_time_actions(menu: QMenu, bench: Workbench, name: str) -> None:
    """The parts of a date, or any other column's lags and differences, which first need Time."""
    project = bench.project
    if project.data.columns[name].kind == "date":
        _add_offers(menu.addMenu("Add a part of the date"), bench, date_parts(name))
    elif name in project.data.structure_columns:
        return
    elif project.data.time:
        _add_offers(menu.addMenu(LAGS), bench, lags_and_differences(project, name))
    elif times := time_columns(project.data):
        needs_time = menu.addMenu(LAGS)
        for time in times:
            action(needs_time, f"First set Time to {time[:40]}", partial(bench.set_time, time))


def _add_offers(menu: QMenu, bench: Workbench, offers: Sequence[Offer]) -> None:
    for title, term in offers:
        add = partial(bench.edit, "Add terms", partial(terms.add_terms, terms=[term]))
        action(menu, title, add, enabled=bench.project.settings.formula is not None)


def _add_structure_actions(menu: QMenu, bench: Workbench, name: str) -> None:
    data = bench.project.data
    if name == data.groups:
        action(menu, "Stop using as Groups", partial(bench.set_groups, None))
    elif name == data.time:
        action(menu, "Stop using as Time", partial(bench.set_time, None))
    else:
        action(menu, "Use as Groups", partial(bench.set_groups, name), enabled=name in group_columns(data))
        action(menu, "Use as Time", partial(bench.set_time, name), enabled=not data.columns[name].is_factor)


def _treat_as(bench: Workbench, names: Sequence[str], kind: Kind) -> None:
    columns = bench.project.data.columns
    changes = [steps.ChangeType(column=name, kind=kind) for name in names if columns[name].kind != kind]
    label = str(changes[0]) if len(changes) == 1 else f"Treat {len(changes)} columns as a {kind}"
    bench.change_steps(label, lambda earlier: (*earlier, *changes))


def _leave_out(bench: Workbench, name: str) -> None:
    try:
        refuse_leaving_out(bench.project.settings, name)
    except Refusal as refusal:
        bench.bridge.report(refusal)
    else:
        bench.add_step(steps.Drop(column=name))
