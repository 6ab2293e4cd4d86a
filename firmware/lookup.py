"""Finds a kind of board, an emulator or a flasher by its name, which is the name of its file."""

import pkgutil
from importlib import import_module
from pathlib import Path

from ..common.errors import InputError
from ..common.files import suggest


def find_class[Base](base: type[Base], folder: str, name: object, key: str) -> type[Base]:
    """Imports only that file. `key` says where the user wrote the name."""
    if found := classes_in(base, folder, only=str(name)):
        return found[str(name)]
    raise InputError(f"{key} cannot be {name!r}; {suggest(str(name), classes_in(base, folder))}")


def classes_in[Base](base: type[Base], folder: str, only: str | None = None) -> dict[str, type[Base]]:
    """By file name, the subclass of `base` that each file of a folder in `firmware/` defines, if any."""
    found = {}
    for file in pkgutil.iter_modules([Path(__file__).parent / folder]):
        if only in (None, file.name):
            module = import_module(f".{folder}.{file.name}", __package__)
            for value in vars(module).values():
                is_subclass = isinstance(value, type) and base in value.__mro__[1:]
                if is_subclass and value.__module__ == module.__name__:
                    found[file.name] = value
    return found
