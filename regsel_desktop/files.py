"""Where RegSel's own files are, and how any file is written."""

import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import platformdirs

from regsel_desktop.messages import Refusal

_PACKAGE = Path(__file__).parent
# A wheel or a bundle holds the resources inside the package, and a checkout beside it.
RESOURCES = _PACKAGE / "resources" if (_PACKAGE / "resources").is_dir() else _PACKAGE.parent / "resources"
MANUAL = RESOURCES.with_name("docs")
PROJECT_SUFFIX = ".regsel"
STATE_VARIABLE = "REGSEL_STATE"  # names a folder to use in place of the user's own
UNUSED_KERNEL_SECONDS = 30 * 24 * 3600


def state_folder(name: str) -> Path:
    """Private to the user, because logs and recovery copies may hold data."""
    folder = Path(os.environ.get(STATE_VARIABLE) or platformdirs.user_state_path("RegSel", appauthor=False), name)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def log_path() -> Path:
    return state_folder("log") / "regsel.log"


def kernel_folder() -> Path | None:
    """The user's store of machine code for exactly this engine, or None if it cannot be written."""
    folder = platformdirs.user_cache_path("RegSel", appauthor=False) / "kernels" / _engine_digest()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.utime(folder)
    except OSError:
        return None
    # By age, because another version of RegSel may be installed, or running, beside this one.
    for other in folder.parent.iterdir():
        with suppress(OSError):
            if time.time() - other.stat().st_mtime > UNUSED_KERNEL_SECONDS:
                shutil.rmtree(other)
    return folder if os.access(folder, os.W_OK) else None


def _engine_digest() -> str:
    """A kernel holds code from other files than its own, so a change to any of them makes all kernels stale."""
    import hashlib  # both are slow to load, and the window starts without them
    from importlib import metadata

    digest = hashlib.sha256(f"{sys.version} {metadata.version('numba')} {metadata.version('numpy')}".encode())
    for source in [_PACKAGE / "arrays.py", *sorted((_PACKAGE / "engine").rglob("*.py"))]:
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write beside the file and then swap, so that a crash or a full disk leaves the earlier one whole."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".regsel-{os.urandom(6).hex()}.tmp")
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
