"""The decorators that compile a loop: `kernel`, and `entry` and `inlined` for loops that allocate nothing."""

from collections.abc import Callable
from typing import Any, Self, TypeVar, cast

import numba
import numpy as np

from regsel_desktop.files import kernel_folder

Function = TypeVar("Function", bound=Callable[..., Any])
FOLDER = kernel_folder()
_config: Any = numba.config


class Locator:
    """Tells numba where a kernel is kept.

    Its own locators go by the place of the source and, in a bundle, by the executable. So a moved app would compile
    again, and a bundle's two executables would each discard the other's kernels.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        assert FOLDER
        self._folder = FOLDER / function.__module__.split(".", 2)[-1].rpartition(".")[0]
        self._py_file = function.__code__.co_filename
        self._line = function.__code__.co_firstlineno

    @classmethod
    def from_function(cls, function: Callable[..., Any], _: str) -> Self:
        return cls(function)

    def ensure_cache_path(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)

    def get_cache_path(self) -> str:
        return str(self._folder)

    def get_source_stamp(self) -> str:
        return self._folder.parent.name

    def get_disambiguator(self) -> str:
        return str(self._line)


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Compile on first use, keep the result on disk, and let other threads run meanwhile."""

    def decorate(function: Function) -> Function:
        # Only for this moment, since a cluster's worker may hold other people's kernels too.
        usual = _config.CACHE_LOCATOR_CLASSES
        _config.CACHE_LOCATOR_CLASSES = f"{__name__}.{Locator.__name__}"
        try:
            return cast(Function, numba.njit(cache=bool(FOLDER), nogil=True, error_model="numpy", **options)(function))
        finally:
            _config.CACHE_LOCATOR_CLASSES = usual

    return decorate


# Reference counts on array views would cost more than the arithmetic, so these kernels allocate nothing.
entry = kernel(_nrt=False, no_cfunc_wrapper=True)
# Part of an entry. It cannot be called from Python.
inlined = kernel(_nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True, forceinline=True)
# Called only by other kernels, like the next, which may allocate even under an entry.
internal = kernel(_nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True)
allocating = kernel(_nrt=True, no_cfunc_wrapper=True, no_cpython_wrapper=True)
# Pasted into its caller before compiling. Every level of calls would otherwise optimise all below it once more.
pasted = kernel(inline="always")
# A constant argument would otherwise have the callee compiled once more, for that very value.
any_int = cast(Callable[[int], int], np.int64)
