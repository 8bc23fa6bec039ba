"""A report as plain data, from the same tables and figures that the panels show. Each format only lays it out."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from regsel_desktop.data.reading.options import SHOW_OPTIONS
from regsel_desktop.messages import Notice
from regsel_desktop.results.figures import Figure
from regsel_desktop.results.tables import Table

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
_SIGN_OF_A_SUM = re.compile(r"(?<=[−+])(?=[$£¥\u20a0-\u20c0])")
_AFTER_A_MINUS = re.compile(r"(?<=−) (?=\d)")
JOINER = "\ufeff"  # a no-break space of no width


class Remark(NamedTuple):
    """A notice as a report prints it."""

    is_warning: bool
    message: str

    def __str__(self) -> str:
        return f"Warning: {self.message}" if self.is_warning else f"Note: {self.message}"


@dataclass(frozen=True)
class Exhibit:
    """Some sentences with a small figure beside them. One that has a heading needs no caption."""

    paragraphs: tuple[str, ...]
    figure: Figure
    height: float  # of the figure, in inches
    heading: str = ""


@dataclass(frozen=True)
class Chapter:
    """What a report says under one heading, in the order of these fields."""

    heading: str
    lead: str = field(default="", kw_only=True)  # a finding, set to catch the eye
    paragraphs: tuple[str, ...] = ()
    exhibits: tuple[Exhibit, ...] = ()
    points: tuple[str, ...] = ()  # a bulleted list
    tables: tuple[Table, ...] = ()
    notices: tuple[Notice, ...] = ()
    equation: str = ""  # or a formula
    figures: tuple[Figure, ...] = ()

    @property
    def remarks(self) -> list[Remark]:
        """The notices, warnings first. How the file was read concerns a reader only if it went wrong."""
        notices = [notice for notice in self.notices if notice.severity == "warning" or notice.remedy != SHOW_OPTIONS]
        remarks = [Remark(notice.severity == "warning", notice.message) for notice in notices]
        return sorted(remarks, key=lambda remark: not remark.is_warning)

    @property
    def is_empty(self) -> bool:
        return self == Chapter(self.heading)


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    chapters: tuple[Chapter, ...]
    appendix: tuple[Chapter, ...] = ()  # it starts on a new page
    omissions: tuple[str, ...] = ()  # for the user who exports, and never printed: what was left out, and why


def legible(text: str) -> str:
    """XML, and so Word and Excel, cannot hold control characters."""
    return _UNPRINTABLE.sub(" ", text)


def unbroken(text: str) -> str:
    """For a paragraph that a program will break into lines: a sign stays with its number."""
    return _AFTER_A_MINUS.sub("\u00a0", _SIGN_OF_A_SUM.sub(JOINER, text))
