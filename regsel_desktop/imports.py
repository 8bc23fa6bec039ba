"""Spare the start of the program some imports that its libraries make and never use."""

import importlib.util
import sys

# scipy asks numpy for every name that it has, which would load these too, and take as long as numpy itself.
UNUSED_OF_NUMPY = ("f2py", "testing", "polynomial")


def defer_unused_imports() -> None:
    """Call it before scipy is imported. Each module still loads if anything is taken from it."""
    import numpy

    for name in UNUSED_OF_NUMPY:
        if f"numpy.{name}" in sys.modules:
            continue
        spec = importlib.util.find_spec(f"numpy.{name}")
        assert spec is not None and spec.loader is not None
        spec.loader = importlib.util.LazyLoader(spec.loader)
        module = importlib.util.module_from_spec(spec)
        sys.modules[spec.name] = module
        spec.loader.exec_module(module)
        setattr(numpy, name, module)
