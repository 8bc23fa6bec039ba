"""Tab moves in reading order. Qt's own order is that of creation, and panels are made whenever first shown."""

from collections.abc import Iterator
from functools import cmp_to_key

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget


def _reading_order(first: QWidget, second: QWidget) -> int:
    """Negative if the first is read before the second, and positive if after."""
    one = first.geometry()
    other = second.geometry()
    side_by_side = one.top() < other.bottom() and other.top() < one.bottom()
    if side_by_side:
        return one.left() - other.left()
    return one.top() - other.top()


def _has_a_place(widget: QWidget) -> bool:
    """A widget that is being hidden still marks the place from which the focus moves on."""
    window = widget.window()
    focused = window.focusWidget() or window
    return widget.isVisible() or widget.isAncestorOf(focused)


def _in_order(parent: QWidget) -> Iterator[QWidget]:
    """The widgets within it, depth first and in reading order."""
    children = [child for child in parent.children() if isinstance(child, QWidget)]
    placed = [child for child in children if _has_a_place(child) and not child.isWindow()]
    for child in sorted(placed, key=cmp_to_key(_reading_order)):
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
