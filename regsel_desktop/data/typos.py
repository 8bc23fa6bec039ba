"""Tell a misspelt level from a code that merely looks like another."""

import re

from regsel_desktop.data.column import folded

MIN_WORD_LENGTH = 4
MAX_LEVEL_LENGTH = 40
CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def is_typo(usual: str, rare: str, usual_rows: int, rare_rows: int) -> bool:
    """Whether one word has a letter added, lost, changed or swapped, in a level that is much rarer.

    Short words, abbreviations and digits differ on purpose, as in GasA and GasW.
    """
    if rare_rows * 4 > usual_rows or abs(len(usual) - len(rare)) > 1 or len(usual) > MAX_LEVEL_LENGTH:
        return False
    usual_words = _words(usual)
    rare_words = _words(rare)
    if len(usual_words) != len(rare_words):
        letters = "".join(usual_words)
        return letters == "".join(rare_words) and _is_word(letters)
    differing = [(right, wrong) for right, wrong in zip(usual_words, rare_words, strict=True) if right != wrong]
    if len(differing) != 1:
        return False
    right, wrong = differing[0]
    if not _is_word(right) or len(wrong) < MIN_WORD_LENGTH or not wrong.isalpha() or right[0] != wrong[0]:
        return False

    return _is_slip(right, wrong, usual_rows, rare_rows)


def _is_slip(right: str, wrong: str, usual_rows: int, rare_rows: int) -> bool:
    """Whether two different words are one keystroke apart."""
    at = 0  # the first letter that differs
    while right[at : at + 1] == wrong[at : at + 1]:
        at += 1
    is_added_or_lost = right[at:] == wrong[at + 1 :] or right[at + 1 :] == wrong[at:]
    is_swapped = right[at : at + 2] == wrong[at : at + 2][::-1] and right[at + 2 :] == wrong[at + 2 :]
    if is_added_or_lost or is_swapped:
        return True
    if right[at + 1 :] != wrong[at + 1 :]:
        return False
    # One changed letter is also how codes differ, above all the last, so it takes more to call it a slip.
    if at == len(right) - 1:
        return rare_rows == 1 and len(right) >= 6
    return rare_rows == 1 or rare_rows * 10 <= usual_rows


def _words(level: str) -> list[str]:
    return re.findall(r"[^\W_]+", folded(CASE_BOUNDARY.sub(" ", level)))


def _is_word(text: str) -> bool:
    has_vowel = not text.isascii() or re.search("[aeiouy]", text) is not None
    return len(text) >= MIN_WORD_LENGTH and text.isalpha() and has_vowel
