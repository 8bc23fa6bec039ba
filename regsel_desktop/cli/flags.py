"""Flags from an options class."""

import argparse
import typing
from collections.abc import Collection, Mapping
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ValidationError

from regsel_desktop.analyses.options import explain, type_of

Model = TypeVar("Model", bound=BaseModel)


def add_flags(
    parser: "argparse._ActionsContainer",
    options: type[BaseModel],
    arguments: Collection[str] = (),
    skip: Collection[str] = (),
) -> None:
    """Values stay text here, and pydantic converts and checks them."""
    fields = options.model_fields
    for name in arguments:
        many = typing.get_origin(fields[name].annotation) is tuple
        parser.add_argument(
            name,
            nargs=("+" if fields[name].is_required() else "*") if many else None,
            metavar=name.upper(),
            help=fields[name].description,
        )
    for name, field in fields.items():
        if name in arguments or name in skip:
            continue
        kind = type_of(field)
        settings: dict[str, Any] = {"metavar": name.rstrip("_").upper()}
        if kind is bool:
            settings = {"action": "store_true"}
        elif typing.get_origin(kind) is Literal:
            settings = {"choices": typing.get_args(kind), "type": type(typing.get_args(kind)[0])}
        elif typing.get_origin(kind) is tuple:
            settings |= {
                "action": "append",
                "nargs": 2 if typing.get_origin(typing.get_args(kind)[0]) is tuple else None,
            }
        text = (field.description or "") + (
            "" if field.default in (None, (), False) else f" (default: {field.default})"
        )
        flag = "--" + name.rstrip("_").replace("_", "-")
        parser.add_argument(flag, dest=name, default=None, help=text.replace("%", "%%"), **settings)


def read_flags(options: type[Model], given: Mapping[str, Any]) -> Model:
    try:
        return options.model_validate(
            {name: given[name] for name in options.model_fields if given.get(name) is not None}
        )
    except ValidationError as error:
        raise explain(error) from None
