"""The files that were opened last."""

import json
from pathlib import Path

from PySide6.QtCore import QSettings

MAX_RECENT_FILES = 10


def recent_files() -> list[Path]:
    return [Path(name) for name in json.loads(str(QSettings().value("recent", "[]")))]


def remember(path: Path) -> None:
    paths = list(dict.fromkeys([path.absolute(), *recent_files()]))[:MAX_RECENT_FILES]
    QSettings().setValue("recent", json.dumps([str(path) for path in paths]))


def last_folder() -> Path:
    return next((path.parent for path in recent_files()), Path.home())
