"""Copies of unsaved work, which outlive a crash."""

import uuid
from pathlib import Path

import platformdirs

from regsel_desktop.files import PROJECT_SUFFIX


def recovery_folder() -> Path:
    """Private to the user, because the copies hold the data."""
    folder = platformdirs.user_state_path("RegSel", appauthor=False) / "recovery"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def new_copy_path() -> Path:
    return recovery_folder() / f"{uuid.uuid4().hex}{PROJECT_SUFFIX}"


def copies() -> list[Path]:
    """The newest first, those of windows that are still open among them."""
    return sorted(recovery_folder().glob(f"*{PROJECT_SUFFIX}"), key=lambda path: -path.stat().st_mtime)
