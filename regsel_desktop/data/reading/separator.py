"""Which character separates the cells of a text file, judged from its first lines."""

import re
from collections import Counter

from regsel_desktop.data.reading.source import PASTED
from regsel_desktop.data.reading.spelling import is_missing_code, is_number, tidy

_MARKS = ",;\t|"
_DECLARATION = re.compile(r'"?sep=(.)"?\1*')
_QUOTED_CELL = re.compile(r'"[^"]*"')


def detect_separator(file_name: str, first_lines: list[str]) -> str:
    """The separator. A single column gets one that leaves its cells whole."""
    if first_lines and (declared := _DECLARATION.fullmatch(first_lines[0].rstrip("\r\n"))):
        return declared[1]
    if file_name == PASTED:
        return "\t"

    name = file_name.lower()
    lines = _QUOTED_CELL.sub("x", "".join(first_lines)).splitlines() or [""]
    candidates = [mark for mark in _MARKS if _is_used(mark, lines)]
    if "\t" in candidates and name.endswith(".tsv"):
        return "\t"

    # Commas that the header lacks may be the decimal marks of numbers such as 1,5.
    commas_are_doubtful = candidates == [","] and "," not in lines[0]
    if commas_are_doubtful and all(_is_value(tidy(line)) for line in lines[1:]):
        return "\t"
    may_use_spaces = not name.endswith((".csv", ".tsv")) and all(len(line.split()) > 1 for line in lines)
    if may_use_spaces and (commas_are_doubtful or not candidates):
        candidates.append(" ")
    if len(candidates) < 2:
        return candidates[0] if candidates else ","
    return max(candidates, key=lambda mark: _tidiness(mark, candidates, lines))


def _is_used(mark: str, lines: list[str]) -> bool:
    """Whether the first line has it, or over a quarter of the lines do."""
    return mark in lines[0] or sum(mark in line for line in lines) > len(lines) / 4


def _is_value(cell: str) -> bool:
    return is_missing_code(cell) or is_number(cell)


def _tidiness(mark: str, candidates: list[str], lines: list[str]) -> int:
    """How many clean cells this mark makes in the rows of its usual length.

    A cell is clean if it holds no other candidate, or is a number such as 1,5.
    """
    clean_by_length: Counter[int] = Counter()
    for line in lines:
        cells = line.split() if mark == " " else [cell.strip() for cell in line.split(mark)]
        if len(cells) > 1:
            clean = [cell for cell in cells if not any(other in cell for other in candidates) or is_number(cell)]
            clean_by_length[len(cells)] += len(clean)
    return max(clean_by_length.values(), default=0)
