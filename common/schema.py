"""Checks plain data against a pydantic model, and words the first complaint for a user."""

import re
from collections.abc import Collection, Mapping
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from .errors import InputError
from .files import suggest

_UNION_MEMBER = re.compile(r"constrained-\w+|\w+\[.*\]")  # pydantic lists these among the keys


class Options(BaseModel):
    """A table of a user's file: no unknown keys, and no quiet conversion between types."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False, defer_build=True)


def validate[Model: BaseModel](
    model: type[Model], data: Mapping[str, Any], place: str = "", *, beside: Collection[str] = ()
) -> Model:
    """`place` names the table that `data` came from; keys in `beside` belong to another reader."""
    try:
        return model.model_validate({key: value for key, value in data.items() if key not in beside})
    except ValidationError as error:
        # Report an unknown key first: a misspelt key also shows up as a missing one.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        path = [str(part) for part in fault["loc"] if not _UNION_MEMBER.fullmatch(str(part))]
        key = ".".join([place, *path] if place else path)
        if fault["type"] == "extra_forbidden":
            *tables, unknown = map(str, fault["loc"])
            known = _keys_at(model, tables) if tables else [*beside, *model.model_fields]
            hint = f"; {suggest(unknown, known)}" if known else ""
            raise InputError(f"unknown key {key}{hint}") from error
        if fault["type"] == "missing":
            raise InputError(f"{key} is missing") from error
        reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "should")
        found = "" if fault["type"] == "value_error" else f", not {fault['input']!r:.60}"
        raise InputError(f"{key}: {reason}{found}" if key else reason) from error


def _keys_at(model: type[BaseModel], path: list[str]) -> list[str]:
    """The keys of a nested table; none if its model is one of several. An entry's name or index is passed over."""
    for key in path:
        if key in model.model_fields and (inner := _models_in(model.model_fields[key].annotation)):
            if len(inner) > 1:
                return []
            model = inner[0]
    return list(model.model_fields)


def _models_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for argument in get_args(annotation) for model in _models_in(argument)]
