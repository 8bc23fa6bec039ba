"""Finds R's names for variables, terms and coefficients in any text, and puts their labels in their place."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.evaluator import SHORTHANDS, Evaluator
from regsel_desktop.data.expressions.functions import FUNCTIONS
from regsel_desktop.data.expressions.nodes import NAME, Chain, Name, Node, Unary, quoted
from regsel_desktop.data.expressions.parser import parse_expression, parse_formula
from regsel_desktop.data.expressions.values import Basis
from regsel_desktop.design import labels
from regsel_desktop.design.coding import CONSTANT
from regsel_desktop.design.formula import MAX_MODEL_COLUMNS
from regsel_desktop.messages import Refusal

QUOTED = re.compile(r"`(?:[^`\\]|\\.)+`")
WORD = re.compile(NAME)
BRACKET_OR_QUOTED = re.compile(rf'''[()]|{QUOTED.pattern}|"(?:[^"\\]|\\.)*"''')
WORD_START = re.compile(r"(?<!\w)\S")
# What a sentence tells the user to type keeps R's spelling, up to the sentence's end.
TO_TYPE = re.compile(r"(?:[Ww]rite|as in) .*?(?:\.(?=\s|$)|$)")
MIN_LETTERS_IN_PROSE = 3  # of a name and of a lower-case level: `a` and `n` also spell a word


@dataclass(frozen=True)
class Found:
    """A name in a text: what to show for it, and where it ends."""

    label: str
    end: int


class Glossary:
    """Only what is made of the data's columns counts as a name, so other text stays as it is.

    `variables` are R's texts for those that are shown together, which therefore need different labels.
    """

    def __init__(self, data: Dataset, variables: Iterable[str] = (), in_full: bool = False) -> None:
        self._data = data
        self._variables = tuple(variables)
        self._in_full = in_full
        self._labels = labels.variable_labels(self._variables, data)
        self._endings: dict[str, dict[str, str]] = {}
        self._factors = [name for name, column in data.columns.items() if column.is_factor and quoted(name) == name]
        comparisons = [text for text in self._variables if isinstance(parse_expression(text), Chain | Unary)]
        self._comparisons = _any_of(comparisons)
        self._own_words = _any_of(name for name in data.columns if quoted(name) != name and name not in self._labels)
        self._factor_name = _any_of(self._factors)
        self.bins = _bin_labels(data, self._variables)
        self._bin_name = _any_of(self.bins)
        self._may_hold_names = _any_of(["`", "(", ":", *self._factors, *comparisons, *self.bins])

    def label(self, text: str) -> str:
        """The text with labels for names. One that is a whole formula is there to be typed, and so stays."""
        if not self._may_hold_names.search(text) or _is_formula(text):
            return text
        if self._match_own_words(text, 0) == len(text):
            return text
        whole = self._term_at(text, 0, in_prose=False)
        if whole and whole.end == len(text):
            return whole.label
        pieces = []
        done = 0
        for start in (found.start() for found in WORD_START.finditer(text)):
            if start >= done and (found := self._name_at(text, start)):
                pieces += [text[done:start], found.label]
                done = found.end
        return "".join(pieces) + text[done:]

    def distinct(self, texts: Iterable[str]) -> dict[str, str]:
        """The labels of those texts of one list that change. Different texts never come to read alike."""
        different = dict.fromkeys(texts)
        if all(self.label(text) == text for text in different):
            return {}
        # A column's name means the same with backticks and without.
        names = (text for text in different if not (text != quoted(text) and quoted(text) in different))
        in_full = Glossary(self._data, self._variables, in_full=True)
        shown = labels.distinct_labels(names, self.label, in_full.label)
        return {text: label for text, label in shown.items() if label != text}

    def _name_at(self, text: str, start: int) -> Found | None:
        """What begins at a word of a sentence: a name, or some text that must stay whole."""
        if to_type := TO_TYPE.match(text, start):
            return Found(to_type[0], to_type.end())
        if a_bin := self._bin_name.match(text, start):
            return Found(self.bins[a_bin[0]], a_bin.end())
        term = self._term_at(text, start, in_prose=True)
        end = self._match_own_words(text, start)
        if end > start and (term is None or end >= term.end):
            return Found(text[start:end], end)
        return term

    def _match_own_words(self, text: str, start: int) -> int:
        """The end of a column's name as its user wrote it, backticks or brackets and all; `start` if none is here."""
        found = self._own_words.match(text, start)
        return found.end() if found and _ends_word(text, found.end()) else start

    def _term_at(self, text: str, start: int, in_prose: bool) -> Found | None:
        if text.startswith(CONSTANT.name, start):
            return Found(labels.INTERCEPT, start + len(CONSTANT.name))
        term = self._part_at(text, start, in_prose)
        while term and text.startswith(":", term.end) and (part := self._part_at(text, term.end + 1, in_prose=False)):
            term = Found(term.label + labels.TIMES + part.label, part.end)
        return term

    def _part_at(self, text: str, start: int, in_prose: bool) -> Found | None:
        """The longest reading as a variable, alone or with a level or the number of a column after it."""
        readings = []
        for node, end in self._variables_at(text, start):
            if _ends_word(text, end):
                readings.append(Found(self._variable_label(node), end))
            if text[end : end + 1].strip():
                readings += self._with_endings(node, text, end, in_prose)
        return max(readings, key=lambda reading: reading.end, default=None)

    def _variables_at(self, text: str, start: int) -> list[tuple[Node, int]]:
        """Each variable whose text begins here, with its end."""
        ends = []
        if word := WORD.match(text, start):
            name = word[0].rstrip(".")
            if name in FUNCTIONS and text.startswith("(", word.end()):
                ends.append(_end_of_brackets(text, word.end()))
            if name in self._data.columns:
                ends.append(start + len(name))
        if self._factor_name.match(text, start):
            ends += [start + len(name) for name in self._factors if text.startswith(name, start)]
        ends += [found.end() for pattern in (QUOTED, self._comparisons) if (found := pattern.match(text, start))]
        return [(node, end) for end in dict.fromkeys(ends) if (node := self._variable(text[start:end]))]

    def _variable(self, text: str) -> Node | None:
        try:
            node = labels.variable_of(text, self._data)
        except Refusal:
            return None
        names = set(node.names())
        columns = names & self._data.columns.keys()
        return node if columns and names - columns <= SHORTHANDS.keys() else None

    def _variable_label(self, node: Node) -> str:
        if self._in_full:
            return labels.full_variable_label(node)
        return self._labels.get(str(node)) or labels.variable_label(node)

    def _with_endings(self, node: Node, text: str, start: int, in_prose: bool) -> list[Found]:
        """The coefficients of a variable whose names go on as the text does from `start`."""
        if str(node) not in self._endings:
            self._endings[str(node)] = self._coefficient_labels(node)
        return [
            Found(label, start + len(ending))
            for ending, label in self._endings[str(node)].items()
            if text.startswith(ending, start)
            and _ends_word(text, start + len(ending))
            and not (in_prose and _may_be_prose(node, ending))
        ]

    def _coefficient_labels(self, node: Node) -> dict[str, str]:
        """By what R puts after the variable's text to name each."""
        column = self._data.columns.get(node.name) if isinstance(node, Name) else None
        if column and not column.is_factor:
            return {}
        try:
            variable = Evaluator(self._data).variable(node)
        except Refusal:
            return {}
        label = self._variable_label(node)
        if isinstance(variable, Basis):
            suffixes = enumerate(variable.suffixes)
            return {suffix: labels.column_label(node, variable, index, label) for index, suffix in suffixes}
        levels = variable.levels if len(variable.levels) <= MAX_MODEL_COLUMNS else ()
        return {level: labels.level_label(label, variable.label(level)) for level in levels}


def _bin_labels(data: Dataset, variables: Iterable[str]) -> dict[str, str]:
    """By R's name for each bin of a column or a variable. A name that two unlike bins share has none."""
    columns = list(data.columns.values())
    for text in (text for text in variables if "cut(" in text):
        with suppress(Refusal):
            columns.append(Evaluator(data).column(parse_expression(text)))
    pairs = {pair for column in columns for pair in column.labels.items()}
    meanings = Counter(name for name, _ in pairs)
    return {name: label for name, label in pairs if meanings[name] == 1}


def _any_of(texts: Iterable[str]) -> re.Pattern[str]:
    """A pattern for the longest of these texts that is at a place. With none, it matches nothing."""
    return re.compile("|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)")


def _ends_word(text: str, end: int) -> bool:
    following = text[end : end + 1]
    return not (following.isalnum() or following == "_")


def _end_of_brackets(text: str, opening: int) -> int:
    """Just past the bracket that closes this one, or `opening` if none does."""
    depth = 0
    for found in BRACKET_OR_QUOTED.finditer(text, opening):
        depth += {"(": 1, ")": -1}.get(found[0], 0)
        if depth == 0:
            return found.end()
    return opening


def _may_be_prose(node: Node, level: str) -> bool:
    """Whether the variable and the level together could be an ordinary word, or a name and a punctuation mark."""
    if not any(letter.isalnum() for letter in level):
        return True
    is_bare = isinstance(node, Name) and str(node) == node.name
    return is_bare and level[0].islower() and min(len(str(node)), len(level)) < MIN_LETTERS_IN_PROSE


def _is_formula(text: str) -> bool:
    if " ~ " not in text:
        return False
    try:
        parse_formula(text)
    except Refusal:
        return False
    return True
