"""Checks plain data against a pydantic model, and words the first complaint for a user."""

import re
from collections.abc import Collection, Mapping
from typing import Any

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
        # A misspelt key also shows up as a missing one; the misspelling is the cause.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        path = [str(part) for part in fault["loc"] if not _UNION_MEMBER.fullmatch(str(part))]
        key = ".".join([place, *path] if place else path)
        if fault["type"] == "extra_forbidden":
            hint = (
                f"; {suggest(str(fault['loc'][0]), [*beside, *model.model_fields])}"
                if len(fault["loc"]) == 1
                else ""
            )
            raise InputError(f"unknown key {key}{hint}") from error
        if fault["type"] == "missing":
            raise InputError(f"{key} is missing") from error
        reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "should")
        found = "" if fault["type"] == "value_error" else f", not {fault['input']!r:.60}"
        raise InputError(f"{key}: {reason}{found}" if key else reason) from error
