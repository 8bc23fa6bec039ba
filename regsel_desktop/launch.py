"""The `regsel` command: the window, or with a command's name, that analysis in the terminal."""

import gc
import io
import os
import sys
from pathlib import Path

from regsel_desktop.imports import defer_unused_imports

NO_DISPLAY = "regsel: the window needs a display, and there is none. `regsel --help` lists what works without one."


def main() -> int:
    """Run the program, and give its exit status."""
    _supply_streams()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # engine.threads sets that limit too, but only once the threads exist
    if getattr(sys, "frozen", False):
        import multiprocessing

        multiprocessing.freeze_support()  # a bundle's child processes are this same program, and end in here
    arguments = sys.argv[1:]
    testing = arguments == ["self-test"]
    opens_a_file = len(arguments) == 1 and _names_a_file(arguments[0])
    # Imported late, because each front end starts faster without the other.
    if arguments and not testing and not opens_a_file:
        return _run_command(arguments)
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        print(NO_DISPLAY, file=sys.stderr)  # Qt would abort, and blame a missing library
        return 1
    if testing:
        from regsel_desktop.gui.self_test.run import run_self_test

        return run_self_test()
    from regsel_desktop.gui.application import run_window

    return run_window(Path(arguments[0]) if arguments else None)


def _run_command(arguments: list[str]) -> int:
    """What is imported lives until the end, so the cycle collector need not go through it again and again."""
    gc.disable()
    defer_unused_imports()
    from regsel_desktop.cli.main import run_command

    gc.freeze()
    gc.enable()
    status = run_command(arguments)
    gc.freeze()  # or the exit would collect it all
    return status


def _supply_streams() -> None:
    """Output is UTF-8, since the code page that Windows gives a file or a pipe has no minus sign."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # in a windowed program on Windows, and libraries take them for granted
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _names_a_file(argument: str) -> bool:
    """A bare word that names no file is a command, perhaps mistyped."""
    is_word = Path(argument).stem == argument
    return not argument.startswith("-") and (not is_word or os.path.isfile(argument))  # noqa: PTH113 (never raises)
