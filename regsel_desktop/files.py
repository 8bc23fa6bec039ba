"""Where RegSel's own files are, and how any file is written."""

import os
import platform
import shutil
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

import platformdirs

from regsel_desktop.messages import Refusal

_PACKAGE = Path(__file__).parent
# A wheel or a bundle holds the resources inside the package, and a checkout beside it.
RESOURCES = _PACKAGE / "resources" if (_PACKAGE / "resources").is_dir() else _PACKAGE.parent / "resources"
SHIPPED_KERNELS = _PACKAGE / "kernels"  # only the standalone app has it
MANUAL = RESOURCES.with_name("docs")
PROJECT_SUFFIX = ".regsel"
STATE_VARIABLE = "REGSEL_STATE"  # names a folder to use in place of the user's own
UNUSED_KERNEL_SECONDS = 30 * 24 * 3600
# Of a draft whose writer cannot be asked by a lock. Windows refuses to delete one that is still being written.
ABANDONED_DRAFT_SECONDS = 60 if sys.platform == "win32" else 24 * 3600
HOLD_WAIT_SECONDS = 2
FOLDER_WAIT_SECONDS = 2


def state_folder(name: str) -> Path:
    """Private to the user, because logs and recovery copies may hold data."""
    folder = Path(os.environ.get(STATE_VARIABLE) or platformdirs.user_state_path("RegSel", appauthor=False), name)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def log_path() -> Path:
    return state_folder("log") / "regsel.log"


def cache_path(name: str) -> Path:
    """For a file that can be made again, so the caller must bear with one that cannot be written."""
    folder = platformdirs.user_cache_path("RegSel", appauthor=False)
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder / name


def kernel_folder() -> Path | None:
    """The user's store of machine code for exactly this engine, or None if it cannot be written."""
    folder = platformdirs.user_cache_path("RegSel", appauthor=False) / "kernels" / engine_digest()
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


@cache
def engine_digest() -> str:
    """A kernel holds code from other files than its own, so a change to any of them makes all kernels stale."""
    import hashlib  # both are slow to load, and the window starts without them
    from importlib import metadata

    versions = [sys.platform, sys.implementation.cache_tag, *map(metadata.version, ("numba", "numpy"))]
    digest = hashlib.sha256(" ".join(versions).encode())
    for source in [_PACKAGE / "arrays.py", *sorted((_PACKAGE / "engine").rglob("*.py"))]:
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


@contextmanager
def replacing(path: Path, check: Callable[[], object] = lambda: None) -> Iterator[BinaryIO]:
    """Write a draft beside the file and then swap, so that a crash or a full disk leaves the earlier one whole.

    `check` may refuse the swap. No other RegSel on this computer swaps a file of that folder in between.
    """
    target = Path(os.path.realpath(path))
    draft = target.with_name(f"{_draft_prefix()}{os.urandom(6).hex()}.tmp")
    try:
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(0, "It is read-only")
        remove_abandoned_drafts(target.parent)
        with ExitStack() as cleanup:
            with _folder_lock(target.parent):  # or the draft could be taken for abandoned before it is locked
                file = draft.open("xb")
                cleanup.callback(_discard, draft)
                cleanup.enter_context(file)
                _try_lock(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
            with _folder_lock(target.parent):
                file.close()  # Windows moves no open file
                _swap(draft, target, check)
    except OSError as error:
        raise Refusal(
            f"{path.name} could not be written: {error.strerror or error}. Any earlier file is unchanged."
        ) from None


def _swap(draft: Path, target: Path, check: Callable[[], object]) -> None:
    def attempt() -> None:
        check()
        draft.replace(target)

    try:
        _outwaiting_holds(attempt)
    except PermissionError:
        if sys.platform != "win32" or not target.is_file():
            raise
        raise Refusal(
            f"{target.name} is open in another program, such as Excel or Word. "
            "Close it there and try again, or choose another name. The file is unchanged."
        ) from None


def _discard(draft: Path) -> None:
    with suppress(OSError):  # a later save removes it
        _outwaiting_holds(lambda: draft.unlink(missing_ok=True))


def _outwaiting_holds(change: Callable[[], None]) -> None:
    """Windows moves or deletes no file that is open, and virus scanners and indexers open each new one for a moment."""
    deadline = time.monotonic() + HOLD_WAIT_SECONDS
    while True:
        try:
            return change()
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.05)


def remove_abandoned_drafts(folder: Path) -> None:
    """Delete what killed saves have left. A living writer holds a lock on its draft."""
    with suppress(OSError), _folder_lock(folder) as is_locked:
        for draft in folder.glob(".regsel-*.tmp"):
            with suppress(OSError):
                if _is_abandoned(draft, trust_lock=is_locked and draft.name.startswith(_draft_prefix())):
                    draft.unlink()


def _draft_prefix() -> str:
    """Differs between computers, whose locks may not reach each other in a shared folder."""
    return f".regsel-{zlib.crc32(platform.node().encode(errors='replace')):08x}-"


def _is_abandoned(draft: Path, trust_lock: bool) -> bool:
    if not draft.is_file():
        return False
    if not trust_lock:
        return time.time() - draft.stat().st_mtime > ABANDONED_DRAFT_SECONDS
    with draft.open("r+b") as file:
        return _try_lock(file.fileno())


def _try_lock(descriptor: int, seconds: float = 0) -> bool:
    """Whether the lock was got. It lasts until the file is closed or the process dies."""
    if sys.platform == "win32":
        return False
    import fcntl

    deadline = time.monotonic() + seconds
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.005)
        except OSError:  # this file system has no locks
            return False
        else:
            return True


@contextmanager
def _folder_lock(folder: Path) -> Iterator[bool]:
    """Keep other writers waiting for a moment. Gives False where a folder cannot be locked."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError:
        descriptor = None
    try:
        yield descriptor is not None and _try_lock(descriptor, FOLDER_WAIT_SECONDS)
    finally:
        if descriptor is not None:
            os.close(descriptor)
