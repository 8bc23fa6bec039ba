"""Tab moves in reading order. Qt's own order is that of creation, and panels are made whenever first shown."""

from collections.abc import Iterator
from functools import cmp_to_key

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget


def _reading_order(first: QWidget, second: QWidget) -> int:
    one = first.geometry()
    other = second.geometry()
    side_by_side = one.top() < other.bottom() and other.top() < one.bottom()
    return one.left() - other.left() if side_by_side else one.top() - other.top()


def _counts(widget: QWidget) -> bool:
    """A widget that is being hidden still marks the place from which the focus moves on."""
    return widget.isVisible() or widget.isAncestorOf(widget.window().focusWidget() or widget.window())


def _in_order(parent: QWidget) -> Iterator[QWidget]:
    shown = [child for child in parent.children() if isinstance(child, QWidget) and _counts(child)]
    for child in sorted((child for child in shown if not child.isWindow()), key=cmp_to_key(_reading_order)):
        yield child
        yield from _in_order(child)


def _takes_focus(widget: QWidget) -> bool:
    takes_tab = bool(widget.focusPolicy() & Qt.FocusPolicy.TabFocus)
    return widget.isVisible() and widget.isEnabled() and takes_tab and not widget.focusProxy()


def move_focus(window: QWidget, forward: bool) -> bool:
    """Gives whether any widget took the focus."""
    widgets = list(_in_order(window))
    if not forward:
        widgets.reverse()
    current = window.focusWidget()
    start = widgets.index(current) + 1 if current in widgets else 0
    for widget in widgets[start:] + widgets[:start]:
        if _takes_focus(widget):
            widget.setFocus(Qt.FocusReason.TabFocusReason if forward else Qt.FocusReason.BacktabFocusReason)
            return True
    return False
