"""Notices and refusals, each with the button that resolves it."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QWidget

from regsel_desktop.actions import UseModel
from regsel_desktop.gui.kit import theme
from regsel_desktop.gui.kit.widgets import button, clear, column, frame, icon_button, label, row
from regsel_desktop.messages import Notice, Refusal, Remedy

ICONS = {
    "info": ("information-outline", theme.ICON_COLOUR),
    "warning": ("alert-outline", "#c98200"),
    "refusal": ("alert-circle-outline", "#e0483c"),
}
LONGEST = 600


def message_bar(role: str, message: str, *buttons: QWidget) -> QFrame:
    mark = label()
    mark.setPixmap(theme.icon(*ICONS[role]).pixmap(16, 16))
    layout = row(mark, label(message if len(message) <= LONGEST else f"{message[:LONGEST]}…", wrap=True), *buttons)
    layout.setContentsMargins(7, 3, 4, 3)
    layout.setStretch(1, 1)
    return frame(layout, role)


class NoticeList(QWidget):
    """Answers and warnings come first and always show. Beyond `most` lines, plain notes wait behind a button."""

    def __init__(self, on_remedy: Callable[[Remedy], object], most: int = 2) -> None:
        super().__init__()
        self._on_remedy, self._most, self._open = on_remedy, most, False
        self.notices: Sequence[Notice] = ()
        self.refusal: Refusal | None = None
        self._lines = column(spacing=3)
        self.setLayout(self._lines)
        self.hide()

    def show_notices(self, notices: Sequence[Notice], refusal: Refusal | None = None) -> None:
        if (notices, refusal) != (self.notices, self.refusal):
            self.notices, self.refusal = notices, refusal
            self._rebuild()

    def _rebuild(self) -> None:
        clear(self._lines)
        self.setVisible(bool(self.notices or self.refusal))
        if self.refusal:
            self._lines.addWidget(message_bar("refusal", str(self.refusal), *self._buttons(self.refusal.remedy)))
        ordered = sorted(dict.fromkeys(self.notices), key=lambda notice: notice.severity != "warning")
        # A notice that offers a model is the analysis's answer.
        vital = [n for n in ordered if n.remedy and isinstance(n.remedy.action, UseModel)] + [
            n for n in ordered[:4] if n.severity == "warning"
        ]
        always = list(dict.fromkeys([*vital, *ordered]))[: max(self._most, len(set(vital)))]
        folded = len(always)
        shown = always + [notice for notice in ordered if notice not in always] * self._open
        for notice in shown:
            buttons = self._buttons(notice.remedy)
            if notice is shown[-1] and len(ordered) > folded:
                buttons.append(button("Fewer" if self._open else f"{len(ordered) - folded} more", self._toggle, "link"))
            self._lines.addWidget(message_bar(notice.severity, notice.message, *buttons))

    def _buttons(self, remedy: Remedy | None) -> list[QWidget]:
        return [button(remedy.label[:50], partial(self._on_remedy, remedy), "link")] if remedy else []

    def _toggle(self) -> None:
        self._open = not self._open
        self._rebuild()


class Banner(QWidget):
    """A message across the top of the window, which takes nothing away from the work on screen."""

    def __init__(self) -> None:
        super().__init__()
        self.message = ""
        self._line = column()
        self.setLayout(self._line)
        self.hide()

    def say(self, role: str, message: str, *buttons: QWidget) -> None:
        clear(self._line)
        self.message = message
        close = icon_button("close", "Dismiss", self.dismiss)
        close.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._line.addWidget(message_bar(role, message, *buttons, close))
        self.show()

    def refuse(self, refusal: Refusal) -> None:
        self.say("refusal", str(refusal))

    def dismiss(self) -> None:
        self.message = ""
        self.hide()
