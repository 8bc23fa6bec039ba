"""Colours and icons, in light and dark."""

import importlib.util
import json
from functools import cache
from pathlib import Path
from string import Template

from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtWidgets import QApplication, QMainWindow

from regsel_desktop.files import RESOURCES

# Each in light, then in dark.
COLOURS = {
    "window": ("#f2f4f7", "#16191e"),
    "card": ("#ffffff", "#20242b"),
    "stripe": ("#f5f7fa", "#272c35"),
    "line": ("#e2e6ec", "#313742"),
    "edge": ("#c8ced8", "#464e5c"),
    "text": ("#1b2230", "#e6e9ef"),
    "muted": ("#5b6575", "#a3acba"),
    "faint": ("#9aa3b1", "#6c7584"),
    "accent": ("#1f66d0", "#74abff"),
    "fill": ("#1f66d0", "#2f73d8"),
    "tint": ("#e7f0fd", "#26364f"),
    "selection": ("#d3e4fc", "#2c4670"),
    "marked": ("#ffe9b8", "#5a4718"),
    "caution": ("#fff4da", "#3d3319"),
    "danger": ("#fde9e7", "#452626"),
    "error": ("#c0271b", "#ff9088"),
    "veil": ("rgba(255, 255, 255, 170)", "rgba(32, 36, 43, 170)"),
}
SCHEMES = ("System", "Light", "Dark")
ICON_COLOUR = "#7d8696"  # legible on both, so icons need no redrawing


def is_dark() -> bool:
    return QApplication.palette().color(QPalette.ColorRole.Window).lightness() < 128


def colour(name: str) -> QColor:
    return QColor(COLOURS[name][is_dark()])


@cache
def _icon_font() -> tuple[str, dict[str, str]]:
    """Only QtAwesome's files are used: importing it doubles the start-up time, and on Windows installs its fonts."""
    package = importlib.util.find_spec("qtawesome")
    assert package and package.origin
    folder = Path(package.origin).parent / "fonts"
    font = next(folder.glob("materialdesignicons6-*.ttf"))
    names = next(folder.glob("materialdesignicons6-*.json"))
    (family,) = QFontDatabase.applicationFontFamilies(QFontDatabase.addApplicationFont(str(font)))
    return family, json.loads(names.read_bytes())


@cache
def icon(name: str, tint: str = ICON_COLOUR) -> QIcon:
    family, codes = _icon_font()
    made = QIcon()
    font = QFont(family)
    for mode, ink in ((QIcon.Mode.Normal, QColor(tint)), (QIcon.Mode.Disabled, QColor(125, 134, 150, 80))):
        for size in (16, 32, 64):
            picture = QPixmap(size, size)
            picture.fill(Qt.GlobalColor.transparent)
            font.setPixelSize(round(0.875 * size))
            with QPainter(picture) as painter:
                painter.setFont(font)
                painter.setPen(ink)
                painter.drawText(picture.rect(), Qt.AlignmentFlag.AlignCenter, chr(int(codes[name], 16)))
            made.addPixmap(picture, mode)
    return made


def chosen_scheme() -> str:
    return str(QSettings().value("theme", SCHEMES[0]))


def _chosen_colours() -> dict[str, str]:
    system_is_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    dark = {"Light": False, "Dark": True}.get(chosen_scheme(), system_is_dark)
    return {name: pair[dark] for name, pair in COLOURS.items()}


def style_sheet() -> str:
    """For the main window. Under a sheet of the application's, Qt restyles a widget each time that it is nested."""
    sheet = Template((RESOURCES / "style.qss").read_text(encoding="utf-8"))
    return sheet.substitute(_chosen_colours(), icons=(RESOURCES / "icons").as_posix())


def apply_theme(scheme: str | None = None) -> None:
    if scheme:
        QSettings().setValue("theme", scheme)
    colours = _chosen_colours()
    palette = QPalette(QColor(colours["card"]), QColor(colours["window"]))
    role = QPalette.ColorRole
    roles = {
        "text": (role.WindowText, role.Text, role.ButtonText),
        "card": (role.Base,),
        "fill": (role.Highlight, role.Accent),
        "accent": (role.Link,),
        "faint": (role.PlaceholderText,),
    }
    for name, parts in roles.items():
        for part in parts:
            palette.setColor(part, QColor(colours[name]))
    palette.setColor(role.HighlightedText, Qt.GlobalColor.white)
    QApplication.setPalette(palette)
    for window in QApplication.topLevelWidgets():
        if isinstance(window, QMainWindow):
            window.setStyleSheet(style_sheet())
