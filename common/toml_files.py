"""Reads TOML files whose tables nest, so that a misspelt key at any depth gets a suggestion."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args, get_origin

from .errors import InputError
from .files import read_text
from .schema import Options, validate


def read_tables(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(file))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{file} is not valid TOML: {error}") from error


def validate_table[Model: Options](
    model: type[Model], table: Mapping[str, Any], file: Path, place: str = ""
) -> Model:
    try:
        return _from_the_inside(model, table, place)
    except InputError as error:
        raise InputError(f"{file}: {error}") from error


def _from_the_inside[Model: Options](model: type[Model], table: Mapping[str, Any], place: str) -> Model:
    for key, field in model.model_fields.items():
        value, where = table.get(key), f"{place}.{key}".lstrip(".")
        for inner in (field.annotation, *get_args(field.annotation)):
            if isinstance(value, dict) and isinstance(inner, type) and issubclass(inner, Options):
                is_named = get_origin(field.annotation) is dict
                entries = (
                    {f"{where}.{name}": entry for name, entry in value.items()}
                    if is_named
                    else {where: value}
                )
                for entry_place, entry in entries.items():
                    if isinstance(entry, dict):
                        _from_the_inside(inner, entry, entry_place)
    return validate(model, table, place)
