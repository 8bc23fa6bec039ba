"""The decorators that compile a loop: `kernel`, and `entry` and `inlined` for loops that allocate nothing."""

from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import Any, TypeVar, cast

import numpy as np

from regsel_desktop.engine.compiled import interpreting, store

Function = TypeVar("Function", bound=Callable[..., Any])


class Kernel:
    """A function that runs as machine code, or as it is written where `interpreting` allows that.

    numba is imported only once machine code is needed.
    """

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        update_wrapper(self, function)
        self.name = store.name_of(function)
        self.is_loaded = False  # whether a call needs neither the compiler nor the disk
        # numba looks for these two when it pastes one kernel into another.
        self.py_func = function
        self.targetoptions = options

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        thread = interpreting.THREAD
        if thread.is_in_kernel:
            return self.interpreted(*arguments, **named)
        if thread.allowance and not self.is_loaded and not store.holds(self.name):
            return thread.allowance.run(self.name, lambda: self.interpreted(*arguments, **named))
        value = self._compiled(*arguments, **named)
        self.is_loaded = True
        return value

    @cached_property
    def interpreted(self) -> Callable[..., Any]:
        return interpreting.stoppable(self.py_func)

    @cached_property
    def _compiled(self) -> Any:
        from regsel_desktop.engine.compiled.machine_code import dispatcher_for

        return dispatcher_for(self.py_func, self.targetoptions)

    @property
    def _numba_type_(self) -> Any:
        """What numba takes it for when another kernel calls it."""
        return self._compiled._numba_type_


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Compile on first use, keep the result on disk, and let other threads run meanwhile. The options are numba's."""

    def decorate(function: Function) -> Function:
        return cast(Function, Kernel(function, options))

    return decorate


def in_place_of(function: Callable[..., Any]) -> Callable[[Callable[..., Any]], None]:
    """Interpret the decorated function instead of a kernel: for an innermost loop that one call of numpy can do."""

    def decorate(stand_in: Callable[..., Any]) -> None:
        cast(Kernel, function).interpreted = stand_in

    return decorate


def is_loaded(function: Callable[..., Any]) -> bool:
    """Whether a kernel can be called without compiling it or reading it from the disk."""
    return cast(Kernel, function).is_loaded


# Reference counts on array views would cost more than the arithmetic, so these kernels allocate nothing.
entry = kernel(_nrt=False)
# Part of an entry. It cannot be called from Python.
inlined = kernel(_nrt=False, no_cpython_wrapper=True, forceinline=True)
# Called only by other kernels, like the next, which may allocate even under an entry.
internal = kernel(_nrt=False, no_cpython_wrapper=True)
allocating = kernel(_nrt=True, no_cpython_wrapper=True)
# Pasted into its caller before compiling. Every level of calls would otherwise optimise all below it once more.
pasted = kernel(inline="always")
# A constant argument would otherwise have the callee compiled once more, for that very value.
any_int = cast(Callable[[int], int], np.int64)
