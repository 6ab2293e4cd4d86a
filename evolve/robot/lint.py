"""Reads a task's code for what would make a score unrepeatable, or the engine slow."""

import datetime
import dis
import inspect
import math
import os
import random
import secrets
import sys
import time
import uuid
from annotationlib import Format
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from ...common.errors import InputError
from ...common.jit.fingerprint import fingerprint

USE_THE_KEY = "draw from uniform(key, n) with random=True in the Robot, or use the experiment's [reality]"
_BUILT_IN = str(Path(__file__).parents[1])
_CLOCKS = [
    getattr(time, name + unit)
    for name in ("time", "monotonic", "perf_counter", "process_time")
    for unit in ("", "_ns")
]
_ENTROPY = (os.urandom, uuid.uuid4, secrets.randbelow, datetime.datetime.now)
_EXITS = ("exit", "quit", "SystemExit")
_GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)
_SEEDABLE = (random.Random, np.random.RandomState, np.random.default_rng)
_SCALAR_ONLY = {"sin", "cos", "tan", "exp", "log", "pow", "power", "tanh", "hypot", "fmod", "mod"}
_SCALAR_ONLY |= {prefix + name for prefix in ("a", "arc") for name in ("sin", "cos", "tan", "tan2")}


class UnrepeatableError(InputError):
    """The task's scores would depend on more than the experiment."""


class Use(NamedTuple):
    """One instruction. Where it loads a global, `name` and `value` follow the dots: `np.random.rand`."""

    place: str
    operation: str
    name: str
    value: Any = None
    called_bare: bool = False


def place_of(function: Any) -> str:
    code = getattr(function, "__code__", None)
    return f"{code.co_filename}, line {code.co_firstlineno}" if code else ""


def is_built_in(function: Any) -> bool:
    return place_of(function).startswith(_BUILT_IN)


def signature_of(function: Any) -> inspect.Signature:
    """Annotations stay text, since evaluating them would load lazy imports and fail on undefined names."""
    return inspect.signature(function, annotation_format=Format.STRING)


def place_of_name(name: str, *functions: Any) -> str | None:
    return next((use.place for use in _uses_of(functions) if use.name == name), None)


def refuse_unrepeatable(*functions: Any) -> None:
    for use in _uses_of(functions):
        if use.operation == "STORE_GLOBAL":
            raise UnrepeatableError(
                f"{use.place}: the global {use.name} is changed, but all episodes share it; keep it in the state"
            )
        owner = getattr(use.value, "__self__", use.value)
        if isinstance(owner, _GENERATORS) or _is_unseeded(use) or _among(use.value, _CLOCKS):
            raise UnrepeatableError(f"{use.place}: {use.name} would make scores unrepeatable; {USE_THE_KEY}")


def refuse_exits(*functions: Any) -> None:
    """A command that ends with status 0 halfway would look like a pass."""
    for use in _uses_of(functions):
        is_builtin = use.operation == "LOAD_GLOBAL" and use.value is None
        if _among(use.value, (sys.exit, os._exit)) or (is_builtin and use.name in _EXITS):
            raise InputError(f"{use.place}: {use.name} would end evoflash; to end an episode, return done")


def refuse_unseeded_constants(code: CodeType, names: Mapping[str, Any]) -> None:
    """For a file's top level, which may draw constants once it has given a seed."""
    uses = _uses(code, names)
    for use in takewhile(lambda use: not use.name.endswith((".seed", "'__main__'")), uses):
        shared = use.name.split(".")[-2:-1] == ["random"] or names.get(use.name) is use.value
        if _is_unseeded(use) or (shared and isinstance(getattr(use.value, "__self__", None), _GENERATORS)):
            raise UnrepeatableError(
                f"{use.place}: {use.name} has no seed, so the robot would differ from run to run; "
                "draw from np.random.default_rng(1), or vary it with the experiment's [reality]"
            )


def looks_at_neighbours(function: Any) -> bool:
    """False only where the function plainly never uses its `left` and `right`."""
    code = getattr(function, "__code__", None)
    if code is None or code.co_argcount < 3:
        return function is not None
    used = [step.argval for step in dis.get_instructions(code) if step.opcode in dis.haslocal + dis.hasfree]
    names = {name for own in used for name in (own if isinstance(own, tuple) else [own])}
    return not names.isdisjoint(code.co_varnames[1:3])


def slow_spots(*functions: Any) -> Iterator[tuple[str, str]]:
    """The place and the cause of whatever keeps the engine from stepping many episodes at once."""
    for use in _uses_of(functions):
        last = use.name.rpartition(".")[2]
        if last in _SCALAR_ONLY and _among(use.value, [getattr(math, last, math), getattr(np, last, np)]):
            cure = "; sincos from evoflash.task does" if last in ("sin", "cos", "tan") else ""
            yield use.place, f"{use.name} does not vectorise{cure}"
        elif use.operation == "BINARY_OP" and use.name in ("%", "%="):
            yield use.place, "% does not vectorise; wrap from evoflash.task does"
        elif use.operation == "BUILD_LIST":
            yield use.place, "a list is allocated at each call and does not vectorise; a tuple does"


def _among(value: Any, known: Iterable[Any]) -> bool:
    return callable(value) and any(value == other for other in known)


def _is_unseeded(use: Use) -> bool:
    return _among(use.value, _ENTROPY) or (use.called_bare and _among(use.value, _SEEDABLE))


def _uses_of(functions: tuple[Any, ...]) -> Iterator[Use]:
    for function in fingerprint(*functions).functions:
        if is_built_in(function):
            continue
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        names = function.__globals__ | {name: cell.cell_contents for name, cell in cells}
        codes = [function.__code__]
        for code in codes:
            codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
            yield from _uses(code, names)


def _uses(code: CodeType, names: Mapping[str, Any]) -> Iterator[Use]:
    steps = [step for step in dis.get_instructions(code) if step.opname not in ("PUSH_NULL", "EXTENDED_ARG")]
    for index, step in enumerate(steps):
        place = f"{code.co_filename}, line {step.positions and step.positions.lineno}"
        if step.opname not in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF"):
            yield Use(place, step.opname, step.argrepr)
            continue
        name, value = step.argval, names.get(step.argval)
        while (after := steps[index + 1]).opname == "LOAD_ATTR":
            if not isinstance(value, ModuleType | type):
                break
            name, value, index = f"{name}.{after.argval}", getattr(value, after.argval, None), index + 1
        yield Use(place, step.opname, name, value, after.opname == "CALL" and not after.arg)
