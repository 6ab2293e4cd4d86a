"""Lets the compiled rollout call plain Python, as it would a compiled function."""

import ctypes
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from ....common.jit.compile import Floats, Int32s, Native, parameters_of, prototype

_ITEMS: dict[Any, Any] = {Floats: (ctypes.c_double, "d"), Int32s: (ctypes.c_int32, "i")}
_LONGER_THAN_ANY_BUFFER = 1 << 26


@lru_cache(maxsize=256)
def _view(address: int, kind: Any) -> Any:
    item, letter = _ITEMS[kind]
    return memoryview((item * _LONGER_THAN_ANY_BUFFER).from_address(address)).cast("B").cast(letter)


def as_native(function: Callable[..., int], failures: list[BaseException]) -> Native:
    """An exception cannot cross compiled code, so it is put in `failures` and the call returns 0."""
    parameters = parameters_of(function)

    def entry(*arguments: Any) -> int:
        try:
            pairs = zip(arguments, parameters.values(), strict=True)
            return function(*(_view(value, kind) if kind in _ITEMS else value for value, kind in pairs))
        except BaseException as error:
            failures.append(error)
            return 0

    callback = prototype(parameters)(entry)
    return Native(ctypes.cast(callback, ctypes.c_void_p).value or 0, callback, parameters)
