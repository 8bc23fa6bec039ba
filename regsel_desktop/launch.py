"""The `regsel` command: the window, or with a command's name, that analysis in the terminal."""

import sys
from pathlib import Path


def main() -> int:
    arguments = sys.argv[1:]
    # Imported late, because each front end starts faster without the other.
    if not arguments or (len(arguments) == 1 and _names_a_file(arguments[0])):
        from regsel_desktop.gui.application import run_window

        return run_window(Path(arguments[0]) if arguments else None)
    from regsel_desktop.cli.main import run_command

    return run_command(arguments)


def _names_a_file(argument: str) -> bool:
    return bool(Path(argument).suffix) and not argument.startswith("-")
