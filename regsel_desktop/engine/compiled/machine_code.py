"""Have numba compile a kernel, or read it from the store."""

import hashlib
import pickle
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from regsel_desktop.engine.compiled import store
from regsel_desktop.files import replacing
from regsel_desktop.messages import Refusal

store.shipped_folder()  # numba reads the processor's name as it is imported

import numba  # noqa: E402
from numba.core import caching, compiler, serialize  # noqa: E402
from numba.core.runtime import nrt  # noqa: E402

from regsel_desktop.engine.compiled import intrinsics  # noqa: E402, F401  (teaches numba the vectors)

_private: Any = (caching.NullCache, compiler.CompileResult, nrt.rtsys, serialize.dumps)
_NullCache, _CompileResult, _runtime, _pickled = _private
OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_MAKING = threading.Lock()
DISPATCHERS: dict[Callable[..., Any], Any] = {}


class _StoredKernel(_NullCache):  # type: ignore[misc, valid-type]
    """In place of numba's cache, which has one folder, goes by the source's place and date, and by macOS's version.

    A file's name says all that its code depends on, so several processes can fill the store at once.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def load_overload(self, signature: Any, context: Any) -> Any:
        for folder in store.folders_of(self._name):
            try:
                content = (folder / _file_name(signature, context)).read_bytes()
            except OSError:
                continue
            _runtime.initialize(context)  # numba's own cache loads the whole compiler here, which takes far longer
            return _CompileResult._rebuild(context, *pickle.loads(content))  # noqa: S301 (our own file)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        folder = store.own_folder()
        if folder is None or compiled.library.has_dynamic_globals:  # those are addresses in this process
            return
        with suppress(OSError, Refusal):  # it is then compiled again next time
            (folder / self._name).mkdir(parents=True, exist_ok=True)
            with replacing(folder / self._name / _file_name(signature, compiled.target_context)) as file:
                file.write(_pickled(compiled._reduce()))


def _file_name(signature: Any, context: Any) -> str:
    _, processor, features = context.codegen().magic_tuple()
    return hashlib.sha256(f"{signature} {processor} {features}".encode()).hexdigest()[:16] + store.SUFFIX


def dispatcher_for(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """numba's callable, which compiles for the types of its arguments. Every thread gets the same one."""
    with _MAKING:
        if function not in DISPATCHERS:
            DISPATCHERS[function] = numba.njit(**OPTIONS | options)(function)
            DISPATCHERS[function]._cache = _StoredKernel(store.name_of(function))
        return DISPATCHERS[function]
