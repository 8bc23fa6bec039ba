"""Ask for a file."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from regsel_desktop.gui.files.recent import last_folder
from regsel_desktop.gui.kit.widgets import ask


def file_to_open(parent: QWidget, title: str, suffixes: Iterable[str]) -> Path | None:
    kinds = f"Tables ({' '.join(f'*{suffix}' for suffix in suffixes)});;All files (*)"
    name, _ = QFileDialog.getOpenFileName(parent, title, str(last_folder()), kinds)
    return Path(name) if name else None


def file_to_save(parent: QWidget, stem: str, kinds: Mapping[str, str]) -> Path | None:
    """`kinds` names each suffix. The path ends in one of them."""
    filters = {f"{name} (*{suffix})": suffix for suffix, name in kinds.items()}
    first_suffix = next(iter(kinds))
    suggested = stem + first_suffix if len(kinds) == 1 else stem
    name, chosen = QFileDialog.getSaveFileName(parent, "Save as", str(last_folder() / suggested), ";;".join(filters))
    if not name:
        return None
    if Path(name).suffix.lower() in map(str.lower, kinds):
        return Path(name)
    path = Path(name + filters.get(chosen, first_suffix))
    # The dialog has asked only about the name as it was typed.
    if path.exists() and not ask(parent, f"{path.name} already exists.", "", "Replace"):
        return None
    return path
