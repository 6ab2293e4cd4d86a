"""Identifies a function by its code and by every helper and constant that it reaches."""

import hashlib
import inspect
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from enum import EnumType
from pathlib import Path
from types import CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any, NamedTuple

import numpy as np

LIBRARY_FOLDERS = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_KNOWN_TO_NUMBA = sys.stdlib_module_names | {"numpy", "numba", "scipy"}


class Fingerprint(NamedTuple):
    digest: str
    functions: list[FunctionType]
    jitted: list[Any]  # those that are already decorated with numba.njit


def fingerprint(*roots: Any) -> Fingerprint:
    """Reads the code as it was loaded, so that a file edited since cannot be mistaken for it."""
    found, digest = Fingerprint("", [], []), hashlib.sha256()
    for part in _describe(roots, found):
        digest.update(part.encode(errors="backslashreplace") + b"\0")
    return found._replace(digest=digest.hexdigest()[:32])


def _describe(value: Any, found: Fingerprint) -> Iterator[str]:
    if isinstance(value, FunctionType):
        if value in found.functions:
            yield f"function {found.functions.index(value)}"
        elif _is_library(value.__module__, value.__code__.co_filename):
            yield f"{value.__module__}.{value.__qualname__}"
        else:
            found.functions.append(value)
            defaults = (value.__defaults__, *(value.__kwdefaults__ or {}).values())
            yield from _describe((value.__code__, defaults, *_referenced(value)), found)
    elif isinstance(value, CodeType):
        yield value.co_code.hex()
        yield from _describe((value.co_names, value.co_argcount, value.co_consts), found)
    elif isinstance(value, tuple):
        yield f"tuple {len(value)} {getattr(value, '_fields', '')}"
        for item in value:
            yield from _describe(item, found)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, EnumType):
        yield f"{value.__name__} {dict(value.__members__)}"
    elif isinstance(value, type):
        yield f"{value.__name__} {getattr(value, '_fields', '')} {getattr(value, '_field_defaults', '')}"
    elif isinstance(value, ModuleType):
        yield value.__name__
    elif isinstance(value, frozenset):
        yield repr(sorted(map(repr, value)))
    elif hasattr(value, "_defn"):  # a Numba intrinsic; a traced one lists its files
        for file in getattr(value._defn, "sources", [Path(inspect.getfile(value._defn))]):
            yield file.read_text(encoding="utf-8")
    elif type(value).__module__.startswith("numba.") and hasattr(value, "__wrapped__"):  # njit, vectorize...
        options = {
            key: own for key, own in getattr(value, "targetoptions", {}).items() if key != "boundscheck"
        }
        yield f"{type(value).__name__} {sorted(options.items())} {getattr(value, 'types', '')}"
        found.jitted.extend([value] if hasattr(value, "recompile") else [])
        yield from _describe(value.__wrapped__, found)
    else:
        yield repr(value)


def _is_library(module: str | None, file: str | None) -> bool:
    """The name alone does not tell, since a user's file may be called wave.py."""
    is_known = (module or "").partition(".")[0] in _KNOWN_TO_NUMBA
    return is_known and (file or "<").startswith(("<", *LIBRARY_FOLDERS))


def _names(code: CodeType) -> list[str]:
    inner = [
        name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant)
    ]
    return [*code.co_names, *inner]


def _referenced(function: FunctionType) -> Iterator[Any]:
    """Its globals, and those attributes of modules that have a name which the function mentions."""
    names = _names(function.__code__)
    pending = _values(function.__globals__, names)
    pending += [cell.cell_contents for cell in function.__closure__ or ()]
    opened = []
    for value in pending:
        yield value
        is_new_module = isinstance(value, ModuleType) and value not in opened
        if is_new_module and not _is_library(value.__name__, vars(value).get("__file__")):
            opened.append(value)
            pending += _values(vars(value), names)


def _values(namespace: dict[str, Any], names: list[str]) -> list[Any]:
    """A lazy import is replaced by what it names, as its first use would do. Numba cannot type it before."""
    for name in names:
        if isinstance(lazy := namespace.get(name), LazyImportType):
            with suppress(ImportError):  # the code fails where it uses the name, if it ever does
                namespace[name] = lazy.resolve()
    return [namespace[name] for name in names if name in namespace]
