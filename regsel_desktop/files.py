"""Where RegSel's own files are, and how any file is written."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import platformdirs

from regsel_desktop.messages import Refusal

_PACKAGE = Path(__file__).parent
# A wheel or a bundle holds the resources inside the package, and a checkout beside it.
RESOURCES = _PACKAGE / "resources" if (_PACKAGE / "resources").is_dir() else _PACKAGE.parent / "resources"
MANUAL = RESOURCES.with_name("docs")
PROJECT_SUFFIX = ".regsel"


def state_folder(name: str) -> Path:
    """Private to the user, because logs and recovery copies may hold data."""
    folder = platformdirs.user_state_path("RegSel", appauthor=False) / name
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def log_path() -> Path:
    return state_folder("log") / "regsel.log"


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write beside the file and then swap, so that a crash or a full disk leaves the earlier one whole."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".regsel-{uuid.uuid4().hex[:12]}.tmp")
    try:
        try:
            if target.exists() and not os.access(target, os.W_OK):
                raise PermissionError(0, "It is read-only")
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise Refusal(
            f"{path.name} could not be written: {error.strerror or error}. Any earlier file is unchanged."
        ) from None
