"""Find the controls of a dialog that a test has not operated."""

from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QComboBox,
    QLineEdit,
    QListWidget,
    QTabBar,
    QWidget,
)

CONTROLS = (QAbstractButton, QAbstractSpinBox, QComboBox, QLineEdit, QListWidget, QTabBar)
INPUTS = (QEvent.Type.MouseButtonPress, QEvent.Type.KeyPress)


def is_part(widget):
    """Such as the line inside a spin box, or a table's corner."""
    parent = widget.parentWidget()
    return parent is not None and (isinstance(parent, (*CONTROLS, QAbstractItemView)) or is_part(parent))


def is_control(widget):
    return isinstance(widget, CONTROLS) and not is_part(widget)


def name_of(control):
    text = control.text() if isinstance(control, QAbstractButton) else ""
    return f"{type(control).__name__} {control.accessibleName() or text}"


class Controls(QObject):
    """Controls go by kind and name, so a test may open a dialog once for OK and once for Cancel."""

    def __init__(self):
        super().__init__()
        self._seen = set()
        self._operated = set()

    def watch(self, dialog):
        for control in filter(is_control, dialog.findChildren(QWidget)):
            self._seen.add(name_of(control))
            surface = control.viewport() if isinstance(control, QListWidget) else control
            surface.setProperty("control", name_of(control))
            surface.installEventFilter(self)
        return dialog

    def eventFilter(self, watched, event):
        if event.type() in INPUTS:
            self._operated.add(watched.property("control"))
        return False

    @property
    def untouched(self):
        assert self._seen
        return self._seen - self._operated
