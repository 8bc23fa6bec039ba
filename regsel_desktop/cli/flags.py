"""Flags from an options class."""

import argparse
import typing
from collections.abc import Collection, Mapping
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from regsel_desktop.analyses.options import explain, type_of

OptionsT = TypeVar("OptionsT", bound=BaseModel)


def add_flags(
    parser: "argparse._ActionsContainer",
    options: type[BaseModel],
    arguments: Collection[str] = (),
    skip: Collection[str] = (),
) -> None:
    """Values stay text here, and pydantic converts and checks them."""
    fields = options.model_fields
    for name in arguments:
        field = fields[name]
        parser.add_argument(name, nargs=_count_of(field), metavar=name.upper(), help=field.description)
    for name, field in fields.items():
        if name in arguments or name in skip:
            continue
        text = field.description or ""
        if field.default not in (None, (), False):
            text += f" (default: {field.default})"
        parser.add_argument(
            flag_of(name), dest=name, default=None, help=text.replace("%", "%%"), **_parsing(name, field)
        )


def flag_of(option: str) -> str:
    """`max_terms` is `--max-terms`, and `lambda_` is `--lambda`."""
    return "--" + option.rstrip("_").replace("_", "-")


def _count_of(field: FieldInfo) -> str | None:
    """How many values an argument takes, as argparse writes it. None is exactly one."""
    if typing.get_origin(field.annotation) is not tuple:
        return None
    return "+" if field.is_required() else "*"


def _parsing(name: str, field: FieldInfo) -> dict[str, Any]:
    """The keywords that tell argparse how to read a flag of this type."""
    kind = type_of(field)
    metavar = name.rstrip("_").upper()
    if kind is bool:
        return {"action": "store_true"}
    if typing.get_origin(kind) is Literal:
        choices = typing.get_args(kind)
        return {"choices": choices, "type": type(choices[0])}
    if typing.get_origin(kind) is tuple:
        takes_pairs = typing.get_origin(typing.get_args(kind)[0]) is tuple
        return {"metavar": metavar, "action": "append", "nargs": 2 if takes_pairs else None}
    return {"metavar": metavar}


def given_flags(given: argparse.Namespace) -> dict[str, Any]:
    """The flags and arguments that have a value, by their options' names."""
    return {name: value for name, value in vars(given).items() if value is not None}


def read_flags(options: type[OptionsT], given: Mapping[str, Any]) -> OptionsT:
    """The options that the flags give. Flags that are not options of this class are passed over."""
    values = {name: given[name] for name in options.model_fields if given.get(name) is not None}
    try:
        return options.model_validate(values)
    except ValidationError as error:
        raise explain(error) from None
