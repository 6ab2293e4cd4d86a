"""Compiles plain Python functions to machine code with Numba, and keeps the result on disk.

Numba's own cache watches only the file of the outermost function, so it would serve old code after a
helper changed. Each function is therefore entered through a stub file named by its fingerprint.
"""

import ctypes
import inspect
import pickle
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from types import FrameType, ModuleType
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core.extending import register_jitable
from numpy.typing import DTypeLike, NDArray

from ..errors import InputError
from ..files import cache_folder, write_atomically
from ..interrupts import ctrl_c_put_off
from .fingerprint import fingerprint

# The start of a buffer. In plain Python each is a flat array.
type Int32s = Any
type Int64s = Any
type Floats = Any
type Float32s = Any

_ITEMS: dict[Any, type] = {Int32s: np.int32, Int64s: np.int64, Floats: np.float64, Float32s: np.float32}
_NUMBERS: dict[Any, Any] = {int: (numba.int64, ctypes.c_int64), float: (numba.float64, ctypes.c_double)}
# The engine's own code uses pointers, which have no bounds, so only a task's arrays pay for the check.
_OPTIONS = frozendict(forceinline=True, error_model="numpy", no_cfunc_wrapper=True, boundscheck=True)
_compiling = threading.Lock()


class Native(NamedTuple):
    address: int
    call: Callable[..., int]  # takes addresses and numbers in order, and releases the GIL
    parameters: dict[str, Any]  # each one's annotation

    def bind(self, **arguments: Any) -> Callable[[], int]:
        """The call, with all of its arguments given by name."""
        return self.bind_some()(**arguments)

    def bind_some(self, **first: Any) -> Callable[..., Callable[[], int]]:
        """For a call that is bound again and again: the result takes the other arguments."""
        known = self._checked(first)

        def bind(**rest: Any) -> Callable[[], int]:
            values = known | self._checked(rest)
            bound = partial(self.call, *[values[name] for name in self.parameters])
            vars(bound)["arrays"] = first, rest  # they must live as long as their addresses
            return bound

        return bind

    def _checked(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Arrays become addresses. A wrong one would corrupt memory."""
        values = dict(arguments)
        for name, value in arguments.items():
            if item := _ITEMS.get(self.parameters[name]):
                if value.dtype.type is not item or not value.flags.c_contiguous:
                    raise TypeError(f"{name} must be a contiguous array of {item.__name__}")
                values[name] = value.ctypes.data
        return values


def parameters_of(function: Callable[..., int]) -> dict[str, Any]:
    return {name: own.annotation for name, own in inspect.signature(function).parameters.items()}


@cache
def compile_native(function: Callable[..., int], salt: str = "") -> Native:
    """Each parameter must be annotated as int, float, Int32s, Int64s, Floats or Float32s."""
    parameters = parameters_of(function)
    code, helpers, _ = fingerprint(function, repr(parameters), salt, numba.__version__, _OPTIONS)
    homes = [helper.__module__ for helper in helpers]  # cached code imports them by name
    digest = fingerprint(code, *homes).digest
    arguments = ", ".join(f"a{index}" for index in range(len(parameters)))
    name = f"evoflash_native_{digest}"
    with _compiling:
        if name not in sys.modules:
            for helper in helpers:
                _allow_in_compiled_code(helper)
            source = f"def entry({arguments}):\n    return body({arguments})\n"
            with _importable(homes), ctrl_c_put_off(_is_under_llvm):
                _load(name, source, function, numba.int64(*map(_numba_type, parameters.values())))
    address = sys.modules[name].compiled.address
    return Native(address, prototype(parameters)(address), parameters)


def _is_under_llvm(frame: FrameType) -> bool:
    modules = (caller.f_globals.get("__name__", "") for caller, _ in traceback.walk_stack(frame))
    return any(module.startswith("llvmlite.binding") for module in modules)


def _numba_type(kind: Any) -> Any:
    return numba.types.CPointer(numba.from_dtype(_ITEMS[kind])) if kind in _ITEMS else _NUMBERS[kind][0]


def prototype(parameters: dict[str, Any]) -> Any:
    kinds = (ctypes.c_void_p if kind in _ITEMS else _NUMBERS[kind][1] for kind in parameters.values())
    return ctypes.CFUNCTYPE(ctypes.c_int64, *kinds)


@cache
def _allow_in_compiled_code(function: Callable[..., Any]) -> None:
    try:
        inspect.signature(function)  # as Numba does
    except NameError:  # an annotation names what only a type checker imports
        function.__annotations__ = {}
    register_jitable(**_OPTIONS)(function)


def check_indices_in(jitted: Iterable[Any]) -> None:
    """For a user's own `numba.njit` functions, whose cache on disk would also miss an edit to their helpers."""
    for function in jitted:
        if not function.targetoptions.get("boundscheck"):
            function.targetoptions["boundscheck"] = True
            function._cache.disable()
            function.recompile()


@contextmanager
def _importable(modules: list[str]) -> Iterator[None]:
    """The files beside a task file are not kept in `sys.modules`, where Numba's cache needs their names."""
    absent = set(modules) - set(sys.modules)
    sys.modules.update({name: ModuleType(name) for name in absent})
    try:
        yield
    finally:
        for name in absent:
            del sys.modules[name]


def _load(name: str, source: str, body: Callable[..., int], signature: Any) -> None:
    stub = cache_folder("native") / f"{name}.py"
    module: Any = ModuleType(name)
    module.body = body
    exec(compile(source, str(stub), "exec"), vars(module))
    sys.modules[name] = module  # Numba looks the module up when it loads from its cache
    try:
        try:
            if not stub.exists():
                write_atomically(stub, source)
            module.compiled = numba.cfunc(signature, cache=True, error_model="numpy")(module.entry)
        except InputError, OSError, RuntimeError, EOFError, pickle.UnpicklingError:
            # A power cut damaged the cache, or part of it is read-only. The next run renews it.
            with suppress(OSError):
                for file in [*stub.parent.glob(f"__pycache__/{name}.*"), stub]:
                    file.unlink()
            module.compiled = numba.cfunc(signature, error_model="numpy")(module.entry)
    except BaseException:
        del sys.modules[name]
        raise


def aligned_zeros(size: int, dtype: DTypeLike) -> NDArray[Any]:
    """A flat buffer that starts on a cache line."""
    spare = np.zeros(size + 16, dtype)
    start = -spare.ctypes.data % 64 // spare.itemsize
    return spare[start : start + size]
