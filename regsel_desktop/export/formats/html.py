"""One HTML page that needs no other file."""

import base64
from collections.abc import Iterable
from functools import cache

import jinja2

from regsel_desktop.export.report.document import legible, unbroken
from regsel_desktop.export.report.pages import Block
from regsel_desktop.files import RESOURCES


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters["unbroken"] = unbroken
    environment.globals["base64"] = lambda content: base64.b64encode(content).decode()
    return environment.from_string((RESOURCES / "templates" / "report.html").read_text(encoding="utf-8"))


def html_of(title: str, blocks: Iterable[Block], for_qt: bool = False) -> str:
    return legible(_template().render(title=title, blocks=blocks, for_qt=for_qt))
