"""Reads the TOML of experiments, studies, robots and boards, so that a complaint says where to look."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from .errors import InputError
from .files import MAX_SOURCE_BYTES, PathLike, read_text
from .schema import Options, validate


def read_tables(file: PathLike) -> dict[str, Any]:
    text = read_text(file, MAX_SOURCE_BYTES)
    with naming_the_file(file):
        return tomllib.loads(text)


def validate_table[Model: Options](
    model: type[Model], table: Mapping[str, Any], file: PathLike, place: str = ""
) -> Model:
    with naming_the_file(file):
        return validate(model, table, place)


@contextmanager
def naming_the_file(file: PathLike, overrides: Sequence[str] = ()) -> Iterator[None]:
    try:
        yield
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{file} is not valid TOML: {error}") from error
    except InputError as error:
        raise InputError(f"{file}{' with --set' if overrides else ''}: {error}") from error
