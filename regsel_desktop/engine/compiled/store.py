"""Where machine code is kept: in the user's cache, and for a common processor inside the standalone app.

Each of those has a folder for the engine's version, in that one for each processor, and in that one for each kernel.
"""

import os
import platform
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from regsel_desktop.files import SHIPPED_KERNELS, engine_digest, kernel_folder

SUFFIX = ".code"


class Processor(NamedTuple):
    """In LLVM's words."""

    name: str
    baseline: str  # a feature that every computer of its architecture has
    features: tuple[str, ...] = ()  # those that the name implies and that some lack

    @property
    def variables(self) -> dict[str, str]:
        """The environment in which numba compiles for it, and uses nothing more of this computer's."""
        # An empty list of features would do, but Windows drops an empty variable.
        return {"NUMBA_CPU_NAME": self.name, "NUMBA_CPU_FEATURES": f"+{self.baseline}"}

    def runs_here(self) -> bool:
        from llvmlite import binding  # type: ignore[import-untyped]

        return all(binding.get_host_cpu_features().get(feature) for feature in self.features)


_X86_64_V2 = ("crc32", "cx16", "popcnt", "sahf", "sse3", "sse4.1", "sse4.2", "ssse3")
_X86_64_V3 = ("avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave")
X86_64_V3 = Processor("x86-64-v3", "sse2", _X86_64_V2 + _X86_64_V3)


def common_processor() -> Processor:
    """The one that the standalone app for this system is compiled for."""
    if platform.machine().lower() in ("x86_64", "amd64"):
        return X86_64_V3
    return Processor("apple-m1" if sys.platform == "darwin" else "generic", "neon")


@cache
def shipped_folder() -> Path | None:
    """The standalone app's own kernels, if there are some that this computer can run. Ask before numba is imported."""
    common = common_processor()
    if not SHIPPED_KERNELS.is_dir() or os.environ.get("NUMBA_CPU_NAME", common.name) != common.name:
        return None
    folder = SHIPPED_KERNELS / engine_digest() / common.name
    if not folder.is_dir() or not common.runs_here():
        return None
    os.environ.update(common.variables)
    return folder


@cache
def own_folder() -> Path | None:
    """The user's kernels for this processor. None if nothing can be kept."""
    from llvmlite import binding

    shipped_folder()  # which may name the processor
    folder = kernel_folder()
    return folder and folder / (os.environ.get("NUMBA_CPU_NAME") or binding.get_host_cpu_name())


def name_of(function: Callable[..., Any]) -> str:
    """A kernel's name in the store. It has no dots, for which macOS would take its folder for a bundle."""
    module = function.__module__.removeprefix("regsel_desktop.engine.")
    return f"{module}.{function.__name__}".replace(".", "-")


def folders_of(kernel: str) -> list[Path]:
    """Where a kernel may be, with a file for each set of its arguments' types."""
    return [folder / kernel for folder in (shipped_folder(), own_folder()) if folder]


def holds(kernel: str) -> bool:
    return any(any(folder.glob(f"*{SUFFIX}")) for folder in folders_of(kernel))
