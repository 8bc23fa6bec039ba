"""The names of a file's columns."""

from collections import Counter

from regsel_desktop.data.reading.options import warning
from regsel_desktop.messages import Notice


def letters(index: int) -> str:
    """A column as a spreadsheet names it: 0 is A, 26 is AA."""
    last = chr(ord("A") + index % 26)
    if index < 26:
        return last
    return letters(index // 26 - 1) + last


def column_names(written: dict[int, str]) -> tuple[list[str], list[Notice]]:
    """Names that are unique and not empty, from the header's text at each position."""
    taken = set(written.values())
    uses: Counter[str] = Counter()
    names = []
    notices = []
    for index, text in written.items():
        base = text or f"Column {letters(index)}"
        name = base
        uses[base] += 1
        if not text or uses[base] > 1:
            while name in taken:
                name = f"{base} ({max(uses[base], 2)})"
                if name in taken:
                    uses[base] += 1
            taken.add(name)
        if text and name != text:
            message = f"More than one column is called {text}. The one in column {letters(index)} is now {name}."
            notices += [warning("duplicate_name", message, column) for column in (text, name)]
        names.append(name)
    return names, notices
