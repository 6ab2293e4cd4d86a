"""Compiles plain Python functions to machine code with Numba, and keeps the result on disk.

Numba's own cache watches only the file of the outermost function, so it would serve old code after a
helper changed. Each function is therefore entered through a stub file named by its fingerprint.
"""

import ctypes
import importlib.util
import sys
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core.extending import register_jitable
from numpy.typing import DTypeLike, NDArray

from ...files import cache_folder, write_atomically
from .fingerprint import reach

Pointer = Any  # the start of a buffer; outside compiled code, a flat array

_KINDS = {
    "I": (numba.types.CPointer(numba.int32), ctypes.c_void_p),
    "F": (numba.types.CPointer(numba.float64), ctypes.c_void_p),
    "L": (numba.types.CPointer(numba.int64), ctypes.c_void_p),
    "i": (numba.int64, ctypes.c_int64),
    "f": (numba.float64, ctypes.c_double),
}
_compiling = threading.Lock()


class Native(NamedTuple):
    address: int
    call: Callable[..., int]  # takes addresses and numbers, and releases the GIL


@cache
def compile_native(function: Callable[..., int], kinds: str) -> Native:
    """`kinds` has a letter for each argument: I, L, F point to int32, int64, float64; i and f are numbers."""
    digest, helpers = reach(function, kinds, numba.__version__)
    arguments = ", ".join(f"a{index}" for index in range(len(kinds)))
    name = f"evoflash_native_{digest}"
    stub = cache_folder("native") / f"{name}.py"
    with _compiling:
        if name not in sys.modules:
            if not stub.exists():
                write_atomically(stub, f"def entry({arguments}):\n    return body({arguments})\n")
            for helper in helpers:
                _allow_in_compiled_code(helper)
            _load(name, str(stub), function, numba.int64(*(_KINDS[kind][0] for kind in kinds)))
    address = sys.modules[name].compiled.address
    return Native(address, prototype(kinds)(address))


def prototype(kinds: str) -> Any:
    return ctypes.CFUNCTYPE(ctypes.c_int64, *(_KINDS[kind][1] for kind in kinds))


@cache
def _allow_in_compiled_code(function: Callable[..., Any]) -> None:
    register_jitable(forceinline=True, error_model="numpy", no_cfunc_wrapper=True)(function)


def _load(name: str, stub: str, body: Callable[..., int], signature: Any) -> None:
    spec = importlib.util.spec_from_file_location(name, stub)
    assert spec is not None
    assert spec.loader is not None
    module: Any = importlib.util.module_from_spec(spec)
    module.body = body
    spec.loader.exec_module(module)
    sys.modules[name] = module
    try:
        module.compiled = numba.cfunc(signature, cache=True, error_model="numpy")(module.entry)
    except BaseException:
        del sys.modules[name]
        raise


def aligned_zeros(size: int, dtype: DTypeLike) -> NDArray[Any]:
    """A flat buffer that starts on a cache line."""
    spare = np.zeros(size + 16, dtype)
    start = -spare.ctypes.data % 64 // spare.itemsize
    return spare[start : start + size]
