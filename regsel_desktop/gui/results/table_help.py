"""The ? beside a table, which says how to read it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QMenu, QToolButton, QWidget, QWidgetAction

from regsel_desktop.gui.kit.help import show_manual
from regsel_desktop.gui.kit.widgets import action, column, frame, icon_button, label, with_menu
from regsel_desktop.results.tables import Table

HOW = "How to read this table"
WHY = "Why do other programs differ?"
MAX_COLUMNS_EXPLAINED = 12
WIDTH = 480


def help_text(table: Table) -> str:
    """The table's own help, or else what each of its columns means."""
    if table.help:
        return table.help
    explained = [field for field in table.fields if field.help and not field.is_input]
    return "\n".join(f"{field.label}: {field.help}" for field in explained[:MAX_COLUMNS_EXPLAINED])


def help_button(owner: QWidget, shown_table: Callable[[], Table]) -> QToolButton:
    def fill(menu: QMenu) -> None:
        table = shown_table()
        text = label(help_text(table), wrap=True)
        text.setFixedSize(WIDTH, text.heightForWidth(WIDTH))
        entry = QWidgetAction(menu)
        entry.setDefaultWidget(frame(column(text, margin=10)))
        menu.addAction(entry)
        if any(field.may_differ for field in table.fields):
            menu.addSeparator()
            action(menu, WHY, partial(show_manual, owner, "other-programs"), icon="book-open-outline")

    return with_menu(icon_button("help-circle-outline", HOW, None), fill)
