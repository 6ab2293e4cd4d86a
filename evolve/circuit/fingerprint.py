"""Identifies a function by its code and by every helper and constant that it reaches."""

import hashlib
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any, NamedTuple

import numpy as np

_KNOWN_TO_NUMBA = sys.stdlib_module_names | {"numpy", "numba", "scipy"}


class Reach(NamedTuple):
    digest: str
    functions: list[FunctionType]


def reach(*roots: Any) -> Reach:
    """Reads the code as it was loaded, so that a file edited since cannot be mistaken for it."""
    functions: list[FunctionType] = []
    digest = hashlib.sha256()
    for part in _describe(roots, functions):
        digest.update(part.encode() + b"\0")
    return Reach(digest.hexdigest()[:32], functions)


def _describe(value: Any, functions: list[FunctionType]) -> Iterator[str]:
    if isinstance(value, FunctionType):
        if value in functions:
            yield f"function {functions.index(value)}"
        elif _is_library(value.__module__):
            yield value.__qualname__
        else:
            functions.append(value)
            yield from _describe((value.__code__, value.__defaults__, *_referenced(value)), functions)
    elif isinstance(value, CodeType):
        yield value.co_code.hex()
        yield from _describe((value.co_names, value.co_argcount, value.co_consts), functions)
    elif isinstance(value, tuple):
        yield f"tuple {len(value)} {getattr(value, '_fields', '')}"
        for item in value:
            yield from _describe(item, functions)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {value.tobytes().hex()}"
    elif isinstance(value, type):
        yield f"{value.__name__} {getattr(value, '_fields', '')} {getattr(value, '_field_defaults', '')}"
    elif isinstance(value, ModuleType):
        yield value.__name__
    elif isinstance(value, frozenset):
        yield repr(sorted(map(repr, value)))
    elif hasattr(value, "py_func"):  # already decorated with numba.njit
        yield from _describe(value.py_func, functions)
    elif hasattr(value, "_defn"):  # a Numba intrinsic
        yield Path(inspect.getfile(value._defn)).read_text(encoding="utf-8")
    else:
        yield repr(value)


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _KNOWN_TO_NUMBA


def _names(code: CodeType) -> list[str]:
    inner = [
        name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant)
    ]
    return [*code.co_names, *inner]


def _referenced(function: FunctionType) -> Iterator[Any]:
    names = _names(function.__code__)
    pending = _values(function.__globals__, names)
    pending += [cell.cell_contents for cell in function.__closure__ or ()]
    opened = []
    for value in pending:
        yield value
        if isinstance(value, ModuleType) and not _is_library(value.__name__) and value not in opened:
            opened.append(value)
            pending += _values(vars(value), names)


def _values(namespace: dict[str, Any], names: list[str]) -> list[Any]:
    """A lazy import is replaced by what it names, as its first use would do. Numba cannot type it before."""
    for name in names:
        if isinstance(lazy := namespace.get(name), LazyImportType):
            with suppress(ImportError):  # the code fails where it uses the name, if it ever does
                namespace[name] = lazy.resolve()
    return [namespace[name] for name in names if name in namespace]
